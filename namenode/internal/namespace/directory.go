package namespace

import (
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

func (t Tree) mkdir(r *fspb.MkdirRequest, result *fspb.Result) error {
	at, err := t.resolveMaking(r.Path, r.Parents, func(spot) uint32 { return r.Mode })
	switch {
	case err != nil:
	case at.node == nil:
		at.node, err = t.makeDirectory(at, r.Mode)
	case !r.Parents || !at.node.Directory:
		err = fault.Exist
	}
	if err == nil {
		result.Status = at.node.status()
	}
	return err
}

// resolveMaking is resolve, but with parents set it creates the directories that are missing on the way.
func (t Tree) resolveMaking(path string, parents bool, mode func(spot) uint32) (spot, error) {
	if !parents {
		return t.resolve(path)
	}
	return t.walk(path, func(missing spot) (*inode, error) {
		return t.makeDirectory(missing, mode(missing)|0o300) // the owner must be able to go on
	})
}

func (t Tree) makeDirectory(at spot, mode uint32) (*inode, error) {
	if err := t.require(at.dir, write); err != nil {
		return nil, err
	}
	dir := t.newInode(at.dir, at.name, mode)
	dir.Directory = true
	t.link(at.dir, at.name, dir)
	return dir, t.charge(t.lineage(at.dir), t.usage(dir))
}

func (t Tree) rename(r *fspb.RenameRequest) error {
	from, err := t.find(r.Source)
	if err != nil {
		return err
	}
	if err := t.mayUnlink(from); err != nil {
		return err
	}
	to, err := t.resolve(r.Target)
	switch {
	case err != nil:
		return err
	case to.node != nil && !r.Replace:
		return fault.Exist
	case to.node != nil && to.node.id == from.node.id:
		return nil
	case from.node.Directory && slices.ContainsFunc(t.lineage(to.dir), func(n *inode) bool { return n.id == from.node.id }):
		return fault.Invalid.Errorf("is a subdirectory of itself")
	}
	if err := t.vacate(to, from.node.Directory); err != nil {
		return err
	}
	t.unlink(from.dir, from.node)
	t.link(to.dir, to.name, from.node)
	return t.move(t.usage(from.node), from.dir, to.dir)
}

// mayTake says whether the caller may give a name to a file or to a directory, in place of whatever has it now.
func (t Tree) mayTake(at spot, directory bool) error {
	switch {
	case at.node == nil:
		return t.require(at.dir, write)
	case at.node.Directory && !directory:
		return fault.IsDirectory
	case !at.node.Directory && directory:
		return fault.NotDirectory
	case directory && !t.isEmpty(at.node):
		return fault.NotEmpty
	}
	return t.mayUnlink(at)
}

// vacate is mayTake, and deletes what has the name.
func (t Tree) vacate(at spot, directory bool) error {
	err := t.mayTake(at, directory)
	if err == nil && at.node != nil {
		t.unlink(at.dir, at.node)
		t.discard(at.node)
	}
	return err
}
