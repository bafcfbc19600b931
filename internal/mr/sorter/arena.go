package sorter

import (
	"slices"
)

const (
	// writeAhead is how much of a bucket's room is brought into the cache at once. Stores would wait for its lines one by one.
	writeAhead = 1024

	// Chunks grow with their bucket up to this size, of which a record may take an eighth.
	largestChunk = 8 << 10

	// The memory that it takes to keep track of a chunk, and to sort a record.
	chunkCost, entryCost = 64, 32
)

// chunk holds records, one after another.
type chunk struct {
	records []byte
	next    int32 // in its list; 0 at the end
	alone   bool  // it was made for its one record, which is too large to share
}

// bucket holds records in the order in which they came, until it bursts.
type bucket struct {
	fork        *fork
	tail        []byte // the latest records, which are in no chunk yet, and room for more
	first, last int32
	count       int
}

// arena holds a collector's records.
type arena struct {
	Pool
	partitions []bucket
	chunks     []chunk  // the first stands for none
	free       [][]byte // left by buckets that have burst
	largest    int      // count of any bucket

	entries, spare []entry
	counts         [1 << widestDigit]int32
	touched        byte // keeps the loads of touch from being optimized away
}

func (a *arena) reset(partitions int) {
	a.Reset()
	clear(a.partitions)
	clear(a.chunks)
	clear(a.free[:cap(a.free)])
	a.partitions, a.chunks = slices.Grow(a.partitions[:0], partitions)[:partitions], append(a.chunks[:0], chunk{})
	a.free, a.largest = a.free[:0], 0
	if cap(a.entries) > 2*burstCount { // they were for a hot key, and memory would no longer count them
		a.entries, a.spare = nil, nil
	}
}

// memory returns what it takes to hold the records and to sort them.
func (a *arena) memory() int { return a.used + len(a.chunks)*chunkCost + a.largest*entryCost }

func (a *arena) add(partition int, key, value []byte) {
	b, depth := &a.partitions[partition], 0
	for ; b.fork != nil; depth++ {
		b = b.fork.child(key)
	}
	if size := recordSize(key, value); size > largestChunk/8 {
		a.seal(b)
		a.link(b, a.newChunk(appendRecord(a.take(size)[:0], key, value), true))
	} else {
		a.reserve(b, size)
		if end := len(b.tail) + size; len(b.tail) == 0 || len(b.tail)^end >= writeAhead {
			a.touched = touchLines(b.tail[len(b.tail):min(end+writeAhead, cap(b.tail))])
		}
		b.tail = appendRecord(b.tail, key, value)
	}
	b.count++
	if a.largest = max(a.largest, b.count); b.count == burstCount<<(2*depth&63) && depth < deepestFork {
		a.burst(b)
	}
}

// reserve makes room in a bucket's tail.
func (a *arena) reserve(b *bucket, size int) {
	if size > cap(b.tail)-len(b.tail) {
		a.renew(b, size)
	}
}

func (a *arena) renew(b *bucket, size int) {
	for a.seal(b); len(a.free) > 0; {
		if b.tail, a.free = a.free[len(a.free)-1][:0], a.free[:len(a.free)-1]; size <= cap(b.tail) {
			return
		}
	}
	b.tail = a.take(min((b.count/2+4)*size, largestChunk))[:0]
}

// seal makes a chunk of the records in a bucket's tail.
func (a *arena) seal(b *bucket) {
	if len(b.tail) > 0 {
		a.link(b, a.newChunk(slices.Clip(b.tail), false))
		b.tail = b.tail[len(b.tail):]
	}
}

func (a *arena) newChunk(records []byte, alone bool) int32 {
	a.chunks = append(a.chunks, chunk{records: records, alone: alone})
	return int32(len(a.chunks) - 1)
}

func (a *arena) link(b *bucket, chunk int32) {
	if b.first == 0 {
		b.first = chunk
	} else {
		a.chunks[b.last].next = chunk
	}
	b.last, a.chunks[chunk].next = chunk, 0
}

// list returns an entry for each record of a sealed bucket. They are valid until the next call.
func (a *arena) list(b *bucket) []entry {
	if b.count > cap(a.entries) {
		a.entries, a.spare = nil, nil
		a.release(a.largest * entryCost)
		a.entries, a.spare = make([]entry, a.largest), make([]entry, a.largest)
	}
	entries := a.entries[:0]
	for at := b.first; at != 0; at = a.chunks[at].next {
		c := &a.chunks[at]
		if c.alone {
			keyAt, valueAt, _ := measure(c.records)
			entries = append(entries, entry{prefix: prefixOf(c.records[keyAt:valueAt]), chunk: at})
			continue
		}
		a.touched = touchLines(c.records)
		for records, start := c.records, 0; start < len(records); {
			keyAt, valueAt, end := measure(records[start:])
			entries = append(entries, entry{prefixOf(records[start+keyAt : start+valueAt]), at, uint16(start), uint16(start + end)})
			start += end
		}
	}
	return entries
}

func (a *arena) record(e entry) []byte {
	if e.end == 0 {
		return a.chunks[e.chunk].records
	}
	return a.chunks[e.chunk].records[e.start:e.end]
}

func (a *arena) key(e entry) []byte {
	record := a.record(e)
	keyAt, valueAt, _ := measure(record)
	return record[keyAt:valueAt]
}

// write writes the records of a bucket, or of those that it has burst into, in order.
func (a *arena) write(b *bucket, w *writer) {
	if b.fork != nil {
		for i := range b.fork.children {
			a.write(&b.fork.children[i], w)
		}
		return
	}
	a.seal(b)
	entries := a.list(b)
	a.sort(entries, a.spare[:len(entries)], 0)
	for batch := range slices.Chunk(entries, touchBatch) {
		a.touch(batch)
		for _, e := range batch {
			w.write(a.record(e))
		}
	}
}

const (
	cacheLine = 64

	// touchBatch is about how many records' cache misses are worth having in flight.
	touchBatch = 128
)

// touch brings both ends of records into the nearest cache. No branch depends on these loads, so the processor runs many side by side.
func (a *arena) touch(entries []entry) {
	var touched byte
	for _, e := range entries {
		record := a.record(e)
		touched += record[0] + record[len(record)/2] + record[len(record)-1]
	}
	a.touched = touched
}

func touchLines(b []byte) (sum byte) {
	for i := 0; i < len(b); i += cacheLine {
		sum += b[i]
	}
	return sum
}
