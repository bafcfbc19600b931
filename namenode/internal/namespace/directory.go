package namespace

import (
	"slices"

	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

func (t Tree) mkdir(r *fspb.MkdirRequest, result *fspb.Result) error {
	at, err := t.resolveMaking(r.Path, r.Parents, func(spot) uint32 { return r.Mode })
	switch {
	case err != nil:
	case at.node == nil:
		var made chain
		if at.node, err = made.extend(t, at, r.Mode); err == nil {
			err = made.count(t)
		}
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
	var made chain
	at, err := t.walk(path, func(missing spot) (*inode, error) {
		return made.extend(t, missing, mode(missing)|0o300) // the owner must be able to go on
	})
	if err != nil {
		return at, err
	}
	return at, made.count(t)
}

// chain is new directories, each in the one before. They are counted together, since counting each in all that are above it
// would take a time that grows with the square of the depth.
type chain struct {
	dirs    []*inode
	revises bool
}

func (c *chain) extend(t Tree, at spot, mode uint32) (*inode, error) {
	if err := t.require(at.dir, write); err != nil {
		return nil, err
	}
	dir := t.newInode(at.dir, at.name, mode)
	dir.Directory = true
	c.dirs, c.revises = append(c.dirs, dir), c.revises || t.entryRevises(at.dir)
	t.link(at.dir, at.name, dir)
	return dir, nil
}

func (c *chain) count(t Tree) error {
	if len(c.dirs) == 0 {
		return nil
	}
	for i, dir := range c.dirs[:len(c.dirs)-1] {
		sums := emptySums
		sums.directories = int64(len(c.dirs) - 1 - i)
		t.saveSums(dir.id, sums)
	}
	if c.revises {
		t.revise(t.parent(c.dirs[0]))
	}
	return t.charge(t.above(c.dirs[0]), usage{directories: int64(len(c.dirs))})
}

func (t Tree) rename(r *fspb.RenameRequest, survey *fspb.Survey, result *fspb.Result) error {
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
	if dfspath.InTrash(r.Target) && !dfspath.InTrash(r.Source) { // the superuser is going to delete it in the caller's place
		if may, err := t.mayEmpty(from.node, survey, result); !may {
			return err
		}
	}
	if err := t.vacate(to, from.node.Directory); err != nil {
		return err
	}
	if from.node.Directory && !t.isEmpty(from.node) { // a survey may have passed its new place, or not reached its old one
		t.revise(from.dir)
		t.revise(to.dir)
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

// vacate is mayTake, and deletes what has the name. The caller goes on to link something there.
func (t Tree) vacate(at spot, directory bool) error {
	if err := t.mayTake(at, directory); err != nil {
		return err
	}
	if at.node != nil {
		t.unlink(at.dir, at.node)
		t.discard(at.node)
	}
	if t.entryRevises(at.dir) {
		t.revise(at.dir)
	}
	return nil
}
