// Package fold combines the values of equal keys in a hash table, so that a map with few distinct keys sorts little.
//
// The cost of such a table is its cache misses. So a short key lives in its slot, where one miss finds key and
// value together, and keys are looked up in batches, whose misses overlap.
package fold

import (
	"encoding/binary"
	"hash/maphash"
	"math"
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

	shorts, longs batch[V]
	waiting       []byte // the keys of longs, whose offsets are into this
	homes         [batchSize]uint64
	hits, misses  [batchSize]uint8

	folded   int64 // values merged into another since the table was last empty
	Absorbed int64 // the same, in this task
	KeyBytes int64 // of all records of this task
	bypassed bool
	touched  uint64 // keeps the loads that only fetch slots from being optimized away
}

// batch holds records that have not been looked up yet.
type batch[V any] struct {
	records [batchSize]slot[V]
	count   uint
}

func (b *batch[V]) take() []slot[V] {
	records := b.records[:b.count]
	b.count = 0
	return records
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
	t.limit, t.pass, t.keys, t.long, t.waiting = limit, pass, 0, t.long[:0], t.waiting[:0]
	t.shorts.count, t.longs.count, t.folded, t.Absorbed, t.KeyBytes, t.bypassed = 0, 0, 0, 0, 0, false
}

// Adder returns the function that gives a table a record. It is no method, so that it can have the very type that its caller
// needs: at this rate, one more call for each record matters.
//
//go:noinline // or else what the function calls is not inlined
func Adder[K ~[]byte, V any](t *Table[V]) func(key K, value V) {
	return func(key K, value V) {
		if t.KeyBytes += int64(len(key)); len(key) > inlineLength || t.bypassed {
			t.addLong(key, value)
			return
		}
		low, high := word.Load(key)
		record := &t.shorts.records[t.shorts.count%batchSize]
		record.low, record.high, record.value = low, high|uint64(len(key)+1)<<56, value
		if t.shorts.count++; t.shorts.count == batchSize {
			t.foldShorts()
		}
	}
}

func (t *Table[V]) hash(low, high uint64) uint64 {
	a, b := bits.Mul64(low^t.seeds[0], high^t.seeds[1])
	return (a ^ b) * 0x9e3779b97f4a7c15
}

// touch brings both ends of slots into the cache. No branch depends on these loads, so the processor runs many side by side:
// the fewer the instructions between them, the more, which is why no bounds are checked. A home is a hash's top bits.
func (t *Table[V]) touch(homes []uint64) {
	var touched uint64
	first, size := unsafe.Pointer(unsafe.SliceData(t.slots)), unsafe.Sizeof(slot[V]{})
	for _, home := range homes {
		s := unsafe.Add(first, uintptr(home)*size)
		touched += *(*uint64)(s) + *(*uint64)(unsafe.Add(s, size-8))
	}
	t.touched = touched
}

func (t *Table[V]) foldShorts() {
	records := t.shorts.take()
	homes, shift := t.homes[:len(records)], t.shift&63
	for i := range records {
		homes[i] = t.hash(records[i].low, records[i].high) >> shift
	}
	t.touch(homes)
	hits := t.sift(len(records))
	t.foldHits(t.hits[:hits])
	added := t.foldMisses(t.misses[:len(records)-hits])
	t.count(added, len(records)-added)
}

// sift lists the records whose keys are in their home slots, and the others. Which are cannot be predicted, so it does not branch.
func (t *Table[V]) sift(records int) (hits int) {
	slots := t.slots
	for i, home := range t.homes[:records] {
		s, record := &slots[home], &t.shorts.records[i]
		_, hit := bits.Sub64((s.high^record.high)|(s.low^record.low), 1, 0)
		t.hits[uint8(hits)], t.misses[uint8(i-hits)] = uint8(i), uint8(i)
		hits += int(hit)
	}
	return hits
}

func (t *Table[V]) foldHits(hits []uint8) {
	for _, i := range hits {
		s := &t.slots[t.homes[i]]
		s.value = t.combine(s.value, t.shorts.records[i].value)
	}
}

func (t *Table[V]) foldMisses(misses []uint8) (added int) {
	slots, mask := t.slots, uint64(len(t.slots)-1)
	for _, i := range misses {
		record := &t.shorts.records[i]
		for at := t.homes[i]; ; at = (at + 1) & mask {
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
	return added
}

const (
	offsetBits = 32
	maxLong    = 1<<(56-offsetBits) - 1

	// mostWaiting is how many bytes of long keys end a batch early.
	mostWaiting = 64 << 10
)

// keyIn returns a long key, given the high of its slot.
func keyIn(keys []byte, high uint64) []byte { return keys[uint32(high):][:high>>offsetBits&maxLong] }

func (t *Table[V]) addLong(key []byte, value V) {
	if t.bypassed || len(key) > min(maxLong, t.limit/16) {
		t.pass(key, value)
		return
	}
	t.longs.records[t.longs.count] = slot[V]{maphash.Bytes(t.seed, key), longTag | uint64(len(key))<<offsetBits | uint64(len(t.waiting)), value}
	t.waiting = append(t.waiting, key...)
	if t.longs.count++; t.longs.count == batchSize || len(t.waiting) > mostWaiting {
		t.foldLongs()
	}
}

func (t *Table[V]) foldLongs() {
	records, slots, mask := t.longs.take(), t.slots, uint64(len(t.slots)-1)
	homes := t.homes[:len(records)]
	for i := range records {
		homes[i] = records[i].low >> t.shift
	}
	t.touch(homes)
	for i := range records { // on to the likely slot, so that its key can be touched too
		for slots[homes[i]].low != records[i].low && slots[homes[i]].high != 0 {
			homes[i] = (homes[i] + 1) & mask
		}
	}
	for _, at := range homes {
		if high := slots[at].high; high >= longTag {
			key := keyIn(t.long, high)
			t.touched += uint64(key[0] + key[len(key)-1])
		}
	}
	t.reserveLong(len(t.waiting))
	added := 0
	for i := range records {
		record := &records[i]
		key := keyIn(t.waiting, record.high)
		for at := homes[i]; ; at = (at + 1) & mask {
			s := &slots[at]
			if s.low == record.low && s.high >= longTag && string(keyIn(t.long, s.high)) == string(key) {
				s.value = t.combine(s.value, record.value)
				break
			}
			if s.high == 0 {
				*s = slot[V]{record.low, record.high&^math.MaxUint32 | uint64(len(t.long)), record.value}
				t.long = append(t.long, key...)
				added++
				break
			}
		}
	}
	t.waiting = t.waiting[:0]
	t.count(added, len(records)-added)
}

// reserveLong makes room for more bytes of long keys. Left to append, they would be copied five times over, into small pages.
func (t *Table[V]) reserveLong(bytes int) {
	if old := t.long; len(old)+bytes > cap(old) {
		t.long = append(hugepage.Make[byte](max(len(old)+bytes, min(2*cap(old), t.limit/2+2*mostWaiting)))[:0], old...)
		hugepage.Free(old[:cap(old)])
	}
}

// count notes new keys and makes room for more. Whether it passes records on depends on their number alone, never on
// the seeds or on a size left by an earlier task, so a map that is run again gives the same output,
// but for the rounding of floats that are combined across spills.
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
			t.passAll(t.shorts.take(), nil)
			t.passAll(t.longs.take(), t.waiting)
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
	hugepage.Free(old)
}

// Flush passes on all that the table holds.
func (t *Table[V]) Flush() {
	t.foldShorts()
	t.foldLongs()
	t.drain()
}

func (t *Table[V]) drain() {
	if t.keys > 0 {
		t.passAll(t.slots, t.long)
	}
	t.keys, t.long, t.folded, t.Absorbed = 0, t.long[:0], 0, t.Absorbed+t.folded
}

func (t *Table[V]) passAll(slots []slot[V], longKeys []byte) {
	var short [16]byte
	for i := range slots {
		switch s := &slots[i]; {
		case s.high == 0:
			continue
		case s.high >= longTag:
			t.pass(keyIn(longKeys, s.high), s.value)
		default:
			binary.LittleEndian.PutUint64(short[:], s.low)
			binary.LittleEndian.PutUint64(short[8:], s.high)
			t.pass(short[:short[inlineLength]-1], s.value)
		}
		slots[i] = slot[V]{}
	}
}
