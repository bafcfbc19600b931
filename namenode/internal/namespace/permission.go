package namespace

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
)

// access is the three bits of a mode.
type access uint32

const (
	execute access = 1 << iota
	write
	read
)

func (a access) String() string {
	return [...]string{"NONE", "EXECUTE", "WRITE", "WRITE_EXECUTE", "READ", "READ_EXECUTE", "READ_WRITE", "ALL"}[a]
}

func (t Tree) require(n *inode, wanted access) error {
	granted := access(n.Mode)
	switch {
	case t.caller.GetSuperuser():
		return nil
	case t.caller.GetUser() == n.Owner:
		granted >>= 6
	case slices.Contains(t.caller.GetGroups(), n.Group):
		granted >>= 3
	}
	if granted&wanted == wanted {
		return nil
	}
	return fault.Permission.Errorf("Permission denied: user=%s, access=%v, inode=%s", t.caller.GetUser(), wanted, t.describe(n))
}

// describe puts an inode as Hadoop's refusals do.
func (t Tree) describe(n *inode) string {
	mode := []byte(fs.FileMode(n.Mode).Perm().String())
	if n.Directory {
		mode[0] = 'd'
	}
	if n.Mode&sticky != 0 {
		mode[9] = "Tt"[n.Mode&1]
	}
	return fmt.Sprintf(`"%s":%s:%s:%s`, t.pathOf(n), n.Owner, n.Group, mode)
}

func (t Tree) owns(n *inode) bool { return t.caller.GetSuperuser() || t.caller.GetUser() == n.Owner }

// mayUnlink says whether the caller may take an existing name out of its directory.
func (t Tree) mayUnlink(at spot) error {
	if at.dir == nil {
		return fault.Invalid.Errorf("the root directory cannot be removed or renamed")
	}
	if err := t.require(at.dir, write); err != nil {
		return err
	}
	if at.dir.Mode&sticky != 0 && !t.owns(at.dir) && !t.owns(at.node) {
		return fault.Permission.Errorf("Permission denied by sticky bit: user=%s, path=%s, parent=%s", t.caller.GetUser(), t.describe(at.node), t.describe(at.dir))
	}
	return nil
}

// mayEmpty says whether the caller could remove everything below dir one entry at a time.
func (t Tree) mayEmpty(dir *inode) error {
	if t.caller.GetSuperuser() {
		return nil
	}
	for name, entry := range t.tx.Scan(key(entryPrefix, dir.id), "") {
		if err := t.require(dir, read|write|execute); err != nil {
			return err
		}
		if isDirectory := entry[8] == 1; !isDirectory && dir.Mode&sticky == 0 {
			continue
		}
		child := t.inode(decodeID(entry))
		if child == nil {
			continue
		}
		if err := t.mayUnlink(spot{dir, name, child}); err != nil {
			return err
		}
		if err := t.mayEmpty(child); err != nil {
			return err
		}
	}
	return nil
}
