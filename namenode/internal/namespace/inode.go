package namespace

import (
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

type inode struct {
	id uint64
	fspb.Inode
	up *inode // its parent, if that has been read
}

// inode returns nil if there is none of that id.
func (t Tree) inode(id uint64) *inode {
	encoded := t.tx.Get(key(inodePrefix, id))
	if encoded == nil {
		return nil
	}
	n := &inode{id: id}
	if !decodePlainInode(encoded, &n.Inode) && !t.tx.Decode(encoded, &n.Inode) {
		return nil
	}
	return n
}

func (t Tree) save(n *inode) { t.tx.Store(key(inodePrefix, n.id), &n.Inode) }

func (n *inode) status() *fspb.FileStatus {
	return &fspb.FileStatus{
		Id: n.id, Name: n.Name, Directory: n.Directory, Length: n.Length, Mode: n.Mode, Owner: n.Owner, Group: n.Group,
		ModifiedMs: n.ModifiedMs, AccessedMs: n.AccessedMs, Replication: n.Replication, BlockSize: n.BlockSize, Open: n.Writer != nil,
	}
}

// newInode returns an unsaved inode that belongs to the caller and, as in BSD, to its directory's group.
func (t Tree) newInode(parent *inode, name string, mode uint32) *inode {
	return &inode{id: t.nextInodeID(), up: parent, Inode: fspb.Inode{
		Parent: parent.id, Name: name, Mode: mode, Owner: t.caller.GetUser(), Group: parent.Group, ModifiedMs: t.tx.Now(),
	}}
}

func entryKey(parent uint64, name string) string { return key(entryPrefix, parent) + name }

// child returns nil if dir has no entry of that name.
func (t Tree) child(dir *inode, name string) *inode {
	entry := t.tx.Get(entryKey(dir.id, name))
	if entry == nil {
		return nil
	}
	n := t.inode(decodeID(entry))
	if n != nil {
		n.up = dir
	}
	return n
}

func (t Tree) isEmpty(dir *inode) bool { return len(t.tx.Keys(key(entryPrefix, dir.id), 1)) == 0 }

// link enters n in dir under name, and saves both.
func (t Tree) link(dir *inode, name string, n *inode) {
	entry := append(encodeID(n.id), 0)
	if n.Directory {
		entry[8] = 1
	}
	t.tx.Put(entryKey(dir.id, name), entry)
	n.Parent, n.Name = dir.id, name
	t.save(n)
	t.touch(dir)
}

// unlink takes n out of dir.
func (t Tree) unlink(dir, n *inode) {
	t.tx.Delete(entryKey(dir.id, n.Name))
	t.touch(dir)
}

func (t Tree) touch(dir *inode) {
	if dir.ModifiedMs != t.tx.Now() {
		dir.ModifiedMs = t.tx.Now()
		t.save(dir)
	}
}

// spot is where a path leads: a name in a directory, and the inode of that name, if any. The root has no directory.
type spot struct {
	dir  *inode
	name string
	node *inode
}

// resolve follows a path whose last name need not exist.
func (t Tree) resolve(path string) (spot, error) {
	return t.walk(path, func(spot) (*inode, error) { return nil, fault.NotExist })
}

// walk is resolve with a say in what happens where a directory on the way is missing.
func (t Tree) walk(path string, missing func(spot) (*inode, error)) (at spot, err error) {
	if err := checkPath(path); err != nil {
		return at, err
	}
	if at.node = t.inode(rootID); at.node == nil {
		return at, fault.Corrupt.Errorf("the namespace has no root")
	}
	for name, rest := "", path[1:]; rest != ""; {
		if name, rest, _ = strings.Cut(rest, "/"); at.node == nil {
			if at.node, err = missing(at); err != nil {
				return at, err
			}
		}
		if !at.node.Directory {
			return at, fault.NotDirectory.Errorf("Parent path is not a directory: %s", t.pathOf(at.node))
		}
		if err := t.require(at.node, execute); err != nil {
			return at, err
		}
		at = spot{dir: at.node, name: name, node: t.child(at.node, name)}
	}
	return at, nil
}

// find follows a path that must exist.
func (t Tree) find(path string) (spot, error) {
	at, err := t.resolve(path)
	if err == nil && at.node == nil {
		err = fault.NotExist
	}
	return at, err
}

// parent returns nil for the root, and for what has been deleted.
func (t Tree) parent(n *inode) *inode {
	if n.up == nil || n.up.id != n.Parent {
		n.up = t.inode(n.Parent)
	}
	return n.up
}

// lineage returns n and the directories above it up to the root, or nil if it or one of them has been deleted.
func (t Tree) lineage(n *inode) (line []*inode) {
	for line = make([]*inode, 0, 8); n != nil; n = t.parent(n) {
		if line = append(line, n); n.id == rootID {
			return line
		}
	}
	return nil
}

func (t Tree) pathOf(n *inode) string {
	var names []string
	for _, ancestor := range slices.Backward(t.lineage(n)) {
		if ancestor.id != rootID {
			names = append(names, ancestor.Name)
		}
	}
	return "/" + strings.Join(names, "/")
}
