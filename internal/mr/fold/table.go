// Package fold combines the values of equal keys in a hash table, so that a map with few distinct keys sorts little.
//
// The cost of such a table is its cache misses. So a short key lives in its slot, where one miss finds key and
// value together, and keys are looked up in batches, whose misses overlap.
package fold

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/gdfs/gdfs/internal/hugepage"
	"github.com/gdfs/gdfs/internal/word"
)

const (
	// inlineLength is the longest key that fits in a slot, beside one byte for its length.
	inlineLength = 15
	longTag      = 0xff << 56

	batchSize    = 256
	initialSlots = 1 << 10

	// verdictKeys is how many distinct keys the table takes before it judges whether they repeat enough to be worth it.
	verdictKeys = 1 << 18
)

// slot holds a short key as its bytes, and its length plus one in the top byte of high.
// For a long key, low is its hash and high is longTag, its length and its offset in Table.long.
// A high of 0 marks an empty slot.
type slot[V any] struct {
	low, high uint64
	value     V
}

// Table folds values that hold no pointers. What it cannot keep, it passes on.
type Table[V any] struct {
	combine func(a, b V) V
	pass    func(key []byte, value V)
	limit   int // bytes, with those that growing needs for a moment

	slots []slot[V]
	shift uint // takes a hash to an index
	keys  int
	long  []byte
	seeds [2]uint64
	seed  maphash.Seed

	batch    [batchSize]slot[V]
	homes    [batchSize]uint64
	batched  int
	folded   int64 // values merged into another since the table was last empty
	Absorbed int64 // the same, in this task
	bypassed bool
	touched  uint64 // keeps the loads that only fetch slots from being optimized away
}

// New returns an empty table.
func New[V any](combine func(a, b V) V) *Table[V] {
	t := &Table[V]{combine: combine, seeds: [2]uint64{rand.Uint64(), rand.Uint64()}, seed: maphash.MakeSeed()}
	t.resize(initialSlots)
	return t
}

// Reset begins a task, in which the table uses at most limit bytes. pass must copy the key.
func (t *Table[V]) Reset(limit int, pass func(key []byte, value V)) {
	if t.keys > 0 {
		clear(t.slots)
	}
	t.limit, t.pass, t.keys, t.long, t.batched, t.folded, t.Absorbed, t.bypassed = limit, pass, 0, t.long[:0], 0, 0, 0, false
}

// Add takes a record.
func (t *Table[V]) Add(key []byte, value V) {
	if len(key) > inlineLength || t.bypassed {
		t.addLong(key, value)
		return
	}
	low, high := word.Load(key)
	t.batch[t.batched%batchSize] = slot[V]{low, high | uint64(len(key)+1)<<56, value}
	if t.batched++; t.batched == batchSize {
		t.addBatch()
	}
}

func (t *Table[V]) hash(low, high uint64) uint64 {
	a, b := bits.Mul64(low^t.seeds[0], high^t.seeds[1])
	return (a ^ b) * 0x9e3779b97f4a7c15
}

func (t *Table[V]) addBatch() {
	batch, slots, mask, shift := t.batch[:t.batched], t.slots, uint64(len(t.slots)-1), t.shift&63
	t.batched = 0
	homes := t.homes[:len(batch)]
	for i := range batch {
		homes[i] = t.hash(batch[i].low, batch[i].high) >> shift
	}
	var touched uint64
	for _, home := range homes { // no branch depends on these loads, so the processor runs many side by side
		touched += slots[home].high
	}
	t.touched = touched
	added := 0
	for i := range batch {
		record := &batch[i]
		for at := homes[i]; ; at = (at + 1) & mask {
			s := &slots[at]
			if (s.high^record.high)|(s.low^record.low) == 0 {
				s.value = t.combine(s.value, record.value)
				break
			}
			if s.high == 0 {
				*s = *record
				added++
				break
			}
		}
	}
	t.count(added, len(batch)-added)
}

const (
	offsetBits = 32
	maxLong    = 1<<(56-offsetBits) - 1
)

func (t *Table[V]) longKey(high uint64) []byte {
	return t.long[uint32(high):][:high>>offsetBits&maxLong]
}

func (t *Table[V]) addLong(key []byte, value V) {
	if t.bypassed || len(key) > min(maxLong, t.limit/16) {
		t.pass(key, value)
		return
	}
	hash, mask := maphash.Bytes(t.seed, key), uint64(len(t.slots)-1)
	for at := hash >> t.shift; ; at = (at + 1) & mask {
		switch s := &t.slots[at]; {
		case s.low == hash && s.high >= longTag && string(t.longKey(s.high)) == string(key):
			s.value = t.combine(s.value, value)
			t.folded++
			return
		case s.high == 0:
			*s = slot[V]{hash, longTag | uint64(len(key))<<offsetBits | uint64(len(t.long)), value}
			t.long = append(t.long, key...)
			t.count(1, 0)
			return
		}
	}
}

// count notes new keys and makes room for more. Whether it passes records on depends on their number alone, never on
// the seeds or on a size left by an earlier task, so a map that is run again gives the same output.
func (t *Table[V]) count(added, folded int) {
	t.keys, t.folded = t.keys+added, t.folded+int64(folded)
	if added == 0 {
		return
	}
	wanted := max(initialSlots, 1<<bits.Len(uint((t.keys+batchSize)*3/2)))
	full := (wanted*int(unsafe.Sizeof(slot[V]{}))*3/2 + 2*len(t.long)) > t.limit
	switch futile := t.folded < int64(t.keys)/4; {
	case full || futile && t.keys >= verdictKeys:
		t.drain()
		if t.bypassed = futile; futile {
			t.passBatch()
		}
	case wanted > len(t.slots):
		t.resize(wanted)
	}
}

func (t *Table[V]) resize(size int) {
	old := t.slots
	t.slots, t.shift = hugepage.Make[slot[V]](size), uint(64-bits.TrailingZeros(uint(size)))
	for _, s := range old {
		if s.high == 0 {
			continue
		}
		hash := s.low
		if s.high < longTag {
			hash = t.hash(s.low, s.high)
		}
		at := hash >> t.shift
		for t.slots[at].high != 0 {
			at = (at + 1) & uint64(size-1)
		}
		t.slots[at] = s
	}
}

// Flush passes on all that the table holds.
func (t *Table[V]) Flush() {
	t.addBatch()
	t.drain()
}

func (t *Table[V]) drain() {
	if t.keys > 0 {
		t.passAll(t.slots)
	}
	t.keys, t.long, t.folded, t.Absorbed = 0, t.long[:0], 0, t.Absorbed+t.folded
}

func (t *Table[V]) passBatch() {
	t.passAll(t.batch[:t.batched])
	t.batched = 0
}

func (t *Table[V]) passAll(slots []slot[V]) {
	var short [16]byte
	for i := range slots {
		switch s := &slots[i]; {
		case s.high == 0:
			continue
		case s.high >= longTag:
			t.pass(t.longKey(s.high), s.value)
		default:
			binary.LittleEndian.PutUint64(short[:], s.low)
			binary.LittleEndian.PutUint64(short[8:], s.high)
			t.pass(short[:short[inlineLength]-1], s.value)
		}
		slots[i] = slot[V]{}
	}
}
