package transfer

import (
	"sync"
	"time"

	"github.com/gdfs/gdfs/proto/fspb"
)

// maxHandles bounds the descriptors that one reader holds, at two for each. It covers a file of 32 GiB.
const maxHandles = 256

// Handles keeps the files of local replicas open between reads, so that a read at random costs no trip to the datanode.
// It lets go of each after IdleTimeout, since the space of a deleted replica is not free until then.
// The zero value is ready to use, and a nil one keeps nothing.
type Handles struct {
	mu   sync.Mutex
	kept map[replicaKey]handle
}

type replicaKey struct {
	node         string
	block, stamp uint64
}

func keyOf(node *fspb.Datanode, block *fspb.Block) replicaKey {
	return replicaKey{node.Id, block.Id, block.Stamp}
}

type handle struct {
	replica *Replica
	expiry  *time.Timer
}

// get returns the replica if it reaches end, or nil. The caller must close it.
func (h *Handles) get(key replicaKey, end int64) *Replica {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.kept[key].replica; r != nil && r.Length >= end {
		return r.share()
	}
	return nil
}

func (h *Handles) add(key replicaKey, r *Replica) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.release(key); len(h.kept) == maxHandles {
		return
	}
	if h.kept == nil {
		h.kept = map[replicaKey]handle{}
	}
	h.kept[key] = handle{r.share(), time.AfterFunc(IdleTimeout, func() { h.forget(key) })}
}

func (h *Handles) forget(key replicaKey) {
	if h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.release(key)
	}
}

func (h *Handles) release(key replicaKey) {
	if kept, found := h.kept[key]; found {
		kept.expiry.Stop()
		kept.replica.Close()
		delete(h.kept, key)
	}
}

// Close lets go of all. Reads that are under way go on.
func (h *Handles) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key := range h.kept {
		h.release(key)
	}
}
