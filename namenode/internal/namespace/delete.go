package namespace

import (
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// freeStep bounds the work of one FreeGarbage command, and so how long it holds up other calls.
const freeStep = 1000

// smallFile bounds the blocks that a delete frees by itself. A short file may have many, after a concat.
const smallFile = 8

// delete unlinks at once, whatever the size of the tree. It frees a small closed file too, and leaves all else to FreeGarbage.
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
	if t.unlink(at.dir, n); n.Directory || n.Writer != nil || n.Length > n.BlockSize {
		t.discard(n)
		return nil
	}
	t.credit(t.above(n), t.usage(n))
	if t.free(n, smallFile, result) == smallFile {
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
		parts := t.free(n, budget, result)
		if parts == budget {
			return
		}
		t.tx.Delete(key(garbagePrefix, n.id))
		if budget -= 1 + parts; budget == 0 {
			return
		}
	}
}

// free removes up to limit entries or blocks of n, and returns how many. If they are fewer, it removes n too.
func (t Tree) free(n *inode, limit int, result *fspb.Result) int {
	prefix := key(extentPrefix, n.id)
	if n.Directory {
		prefix = key(entryPrefix, n.id)
	}
	parts := t.tx.Keys(prefix, limit)
	for _, part := range parts {
		if value := t.tx.Get(prefix + part); n.Directory {
			t.tx.Put(key(garbagePrefix, decodeID(value)), nil)
		} else {
			t.freeBlock(decodeID(value), result)
		}
		t.tx.Delete(prefix + part)
	}
	if len(parts) < limit {
		if n.Writer != nil {
			t.release(n, result)
		}
		if n.Directory {
			t.tx.Delete(key(usagePrefix, n.id))
		}
		t.tx.Delete(key(inodePrefix, n.id))
	}
	return len(parts)
}
