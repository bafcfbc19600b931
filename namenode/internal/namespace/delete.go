package namespace

import (
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// freeStep bounds the work of one FreeGarbage command, and so how long it holds up other calls.
const freeStep = 1000

// delete unlinks at once, whatever the size of the tree. What it cannot free at once, it leaves to FreeGarbage.
func (t Tree) delete(r *fspb.DeleteRequest, survey *fspb.Survey, result *fspb.Result) error {
	at, err := t.find(r.Path)
	if err != nil {
		return err
	}
	if err := t.mayUnlink(at); err != nil {
		return err
	}
	if at.node.Directory && !r.Recursive && !t.isEmpty(at.node) {
		return fault.NotEmpty
	}
	if may, err := t.mayEmpty(at.node, survey, result); !may {
		return err
	}
	n := at.node
	t.unlink(at.dir, n)
	if t.credit(t.above(n), t.usage(n)); !t.freeAtOnce(n, result) {
		t.leave(n)
	}
	return nil
}

// discard makes garbage of an inode that no entry points to.
func (t Tree) discard(n *inode) {
	t.credit(t.above(n), t.usage(n))
	t.leave(n)
}

// leave hands an inode that no directory counts to FreeGarbage.
func (t Tree) leave(n *inode) {
	n.Parent = 0
	t.save(n)
	t.tx.Put(key(garbagePrefix, n.id), nil)
}

// HasGarbage reports whether a FreeGarbage command has anything to do.
func (t Tree) HasGarbage() bool { return len(t.tx.Keys(garbagePrefix, 1)) > 0 }

func (t Tree) freeGarbage(result *fspb.Result) {
	budget := freeStep
	for _, id := range t.tx.Keys(garbagePrefix, budget) {
		n := t.inode(decodeID(id))
		if n == nil {
			return // damage, which has stopped the member
		}
		free := t.freeFile
		if n.Directory {
			free = t.freeDirectory
		}
		parts := free(n, budget, result)
		if parts == budget {
			return
		}
		t.tx.Delete(key(garbagePrefix, n.id))
		if budget -= 1 + parts; budget == 0 {
			return
		}
	}
}

// freeFile removes up to limit blocks of a file, and returns how many. If they are fewer, it removes the file too.
func (t Tree) freeFile(file *inode, limit int, result *fspb.Result) int {
	extents := t.tx.Keys(key(extentPrefix, file.id), limit)
	if t.freeExtents(file, extents, result); len(extents) < limit {
		if file.Writer != nil {
			t.release(file, result)
		}
		t.tx.Delete(key(inodePrefix, file.id))
	}
	return len(extents)
}

func (t Tree) freeExtents(file *inode, offsets []string, result *fspb.Result) {
	for _, offset := range offsets {
		extent := key(extentPrefix, file.id) + offset
		t.freeBlock(decodeID(t.tx.Get(extent)), result)
		t.tx.Delete(extent)
	}
}

// freeDirectory is freeFile for a directory's entries. It notes where it has stopped, or the next step would wade through their tombstones.
func (t Tree) freeDirectory(dir *inode, limit int, result *fspb.Result) int {
	garbage := key(garbagePrefix, dir.id)
	var names []string
	var children []uint64
	for name, entry := range t.tx.Scan(key(entryPrefix, dir.id), string(t.tx.Get(garbage))) {
		if names, children = append(names, name), append(children, decodeID(entry)); len(names) == limit {
			break
		}
	}
	for i, name := range names {
		t.tx.Delete(entryKey(dir.id, name))
		if child := t.inode(children[i]); child != nil && !t.freeAtOnce(child, result) {
			t.tx.Put(key(garbagePrefix, child.id), nil)
		}
	}
	if len(names) == limit {
		t.tx.Put(garbage, []byte(names[limit-1]))
	} else {
		t.dropDirectory(dir)
	}
	return len(names)
}

// freeAtOnce frees an empty directory or a closed file of at most one block, and reports whether n was such.
func (t Tree) freeAtOnce(n *inode, result *fspb.Result) bool {
	if n.Directory {
		empty := t.isEmpty(n)
		if empty {
			t.dropDirectory(n)
		}
		return empty
	}
	extents := t.tx.Keys(key(extentPrefix, n.id), 2)
	if n.Writer != nil || len(extents) > 1 {
		return false
	}
	t.freeExtents(n, extents, result)
	t.tx.Delete(key(inodePrefix, n.id))
	return true
}

func (t Tree) dropDirectory(dir *inode) {
	t.tx.Delete(key(usagePrefix, dir.id))
	t.tx.Delete(key(inodePrefix, dir.id))
}
