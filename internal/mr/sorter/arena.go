package sorter

import "encoding/binary"

const (
	chunkBits = 18
	chunkSize = 1 << chunkBits
)

// location is a record's chunk, and its offset there.
type location uint32

// arena holds records in chunks, so that it grows without copying.
type arena struct {
	chunks  [][]byte
	free    [][]byte
	size    int  // of the chunks in use
	touched byte // keeps the loads of touch from being optimized away
}

func (a *arena) add(key, value []byte) location {
	most, last := 2*binary.MaxVarintLen32+len(key)+len(value), len(a.chunks)-1
	if last < 0 || len(a.chunks[last])+most > chunkSize {
		a.grow(most)
		last++
	}
	at := location(last<<chunkBits | len(a.chunks[last]))
	a.chunks[last] = appendRecord(a.chunks[last], key, value)
	return at
}

func (a *arena) grow(least int) {
	var chunk []byte
	if n := len(a.free); n > 0 && least <= chunkSize {
		chunk, a.free = a.free[n-1], a.free[:n-1]
	} else {
		chunk = make([]byte, 0, max(least, chunkSize))
	}
	a.chunks, a.size = append(a.chunks, chunk), a.size+cap(chunk)
}

func (a *arena) record(at location) (key, value []byte) {
	key, value, _, _ = cutRecord(a.chunks[at>>chunkBits][at%chunkSize:])
	return key, value
}

// touchBatch is about how many cache misses are worth having in flight.
const touchBatch = 128

// touch brings records into the cache. No branch depends on these loads, so the processor runs many side by side.
func (a *arena) touch(entries []entry) {
	var touched byte
	for _, e := range entries {
		touched += a.chunks[e.location>>chunkBits][e.location%chunkSize]
	}
	a.touched = touched
}

func (a *arena) reset() {
	for _, chunk := range a.chunks {
		if cap(chunk) == chunkSize {
			a.free = append(a.free, chunk[:0])
		}
	}
	clear(a.chunks)
	a.chunks, a.size = a.chunks[:0], 0
}
