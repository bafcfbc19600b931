package replicated

import (
	"hash/maphash"
	"sync"
)

// Most commands read the same few keys, such as the directories at the top of a tree, and look in vain for a retry record
// in the same two places. Applying is serial, so sparing it those searches is what bounds the rate of changes.

// recent holds the current values of some keys that have been used. Readers fill it too: the state stands still while any runs.
type recent struct {
	seed  maphash.Seed
	slots [4096]recentSlot
}

type recentSlot struct {
	mu    sync.Mutex
	key   string
	value []byte // nil if the key is absent
}

const (
	// maxRecent bounds the memory of a slot.
	maxRecent = 1 << 9

	// maxRemembered is how many keys one read adds, so that a listing displaces few.
	maxRemembered = 32
)

func newRecent() *recent { return &recent{seed: maphash.MakeSeed()} }

func (r *recent) lock(key string) *recentSlot {
	slot := &r.slots[maphash.String(r.seed, key)%uint64(len(r.slots))]
	slot.mu.Lock()
	return slot
}

func (r *recent) get(key string) (value []byte, found bool) {
	if r == nil {
		return nil, false
	}
	slot := r.lock(key)
	defer slot.mu.Unlock()
	return slot.value, slot.key == key
}

// put keeps key and value.
func (r *recent) put(key string, value []byte) {
	slot := r.lock(key)
	defer slot.mu.Unlock()
	if slot.key, slot.value = key, value; len(key)+len(value) > maxRecent {
		slot.key, slot.value = "", nil
	}
}

func (r *recent) forget(key string) {
	slot := r.lock(key)
	defer slot.mu.Unlock()
	slot.key, slot.value = "", nil
}

// gap is a range in which the database has no keys. below is nil past the last one.
type gap struct{ above, below []byte }

// gaps are some that one transaction has met. One that it meets again moves towards the front.
type gaps [4]gap

func (g *gaps) hold(key string) bool {
	for i, gap := range g {
		if gap.above != nil && string(gap.above) < key && (gap.below == nil || key < string(gap.below)) {
			front := max(0, i-1)
			g[i], g[front] = g[front], gap
			return true
		}
	}
	return false
}

// add takes the place of the last, so that a gap that is met once does not displace one that is met often.
func (g *gaps) add(met gap) {
	i := 0
	for i < len(g)-1 && g[i].above != nil {
		i++
	}
	g[i] = met
}
