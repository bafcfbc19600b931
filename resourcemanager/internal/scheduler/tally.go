package scheduler

import "iter"

// tally counts places. It is a hash table with linear probing, where a look-up misses the cache once. In a map it does so
// up to four times, and a container costs some twenty look-ups.
type tally struct {
	slots []slot // a power of two, of which at most three quarters are used
	size  int
}

type slot struct {
	place *place // nil if the slot is free
	hash  uint32 // the place's
	count int32
}

// find returns the index of a place's slot, or else of the free one that it would take.
func (t *tally) find(p *place, hash uint32) int {
	mask := len(t.slots) - 1
	i := int(hash) & mask
	for t.slots[i].place != p && t.slots[i].place != nil {
		i = (i + 1) & mask
	}
	return i
}

func (t *tally) count(p *place) int32 {
	if t.size == 0 {
		return 0
	}
	return t.slots[t.find(p, p.hash)].count
}

// touch reads the slot at which a search for a place begins.
func (t *tally) touch(p *place) int32 {
	if len(t.slots) == 0 {
		return 0
	}
	return t.slots[int(p.hash)&(len(t.slots)-1)].count
}

// set removes a place whose count is not above 0. It returns the change in size.
func (t *tally) set(p *place, count int32) (change int) {
	if count > 0 && 4*t.size >= 3*len(t.slots) {
		t.grow()
	} else if len(t.slots) == 0 {
		return 0
	}
	switch i := t.find(p, p.hash); {
	case count > 0:
		if t.slots[i].place == nil {
			change = +1
		}
		t.slots[i] = slot{p, p.hash, count}
	case t.slots[i].place != nil:
		t.free(i)
		change = -1
	}
	t.size += change
	return change
}

func (t *tally) grow() {
	old := t.slots
	t.slots = make([]slot, max(4, 2*len(old)))
	for _, s := range old {
		if s.place != nil {
			t.slots[t.find(s.place, s.hash)] = s
		}
	}
}

// free closes a gap with the later slots that a search would no longer reach.
func (t *tally) free(gap int) {
	mask := len(t.slots) - 1
	for i := (gap + 1) & mask; t.slots[i].place != nil; i = (i + 1) & mask {
		if fromHome := (i - int(t.slots[i].hash)) & mask; fromHome >= (i-gap)&mask {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = slot{}
}

// places yields all. The tally must not change meanwhile.
func (t *tally) places() iter.Seq[*place] {
	return func(yield func(*place) bool) {
		for _, s := range t.slots {
			if s.place != nil && !yield(s.place) {
				return
			}
		}
	}
}
