package sorter

import (
	"bytes"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gdfs/gdfs/internal/word"
)

// Sorting a large heap of records costs a cache miss whenever it looks at one. So the arena deals them, as they come,
// into buckets by ranges of their keys. It only ever appends to those, and each is then sorted and written from the cache.
// Each partition begins as one bucket, and one that fills bursts into several, as in a burst trie.
const (
	// The buckets that a burst makes. Each that is being filled takes some of the cache, so the partitions share mostBuckets.
	leastFanout, greatestFanout, mostBuckets = 16, 256, 512

	// A fork looks a key's child up by a digit of so many bits.
	forkDigit = 12

	// A bucket bursts at this many records, and at four times as many for each fork above it.
	burstCount = 32 << 10

	// deepestFork stops input that is sorted already from making a chain of forks.
	deepestFork = 3

	burstSample = 4 * greatestFanout
	longestStem = 256
)

// fork leads to the buckets that one has burst into.
type fork struct {
	stem     []byte // that most of its keys begin with
	least    uint64 // of most of their prefixes after the stem
	shift    int    // takes the excess over that to a digit
	byDigit  [1 << forkDigit]uint8
	children []bucket
}

func (f *fork) child(key []byte) *bucket {
	if len(f.stem) > 0 {
		switch {
		case bytes.HasPrefix(key, f.stem):
			key = key[len(f.stem):]
		case string(key) < string(f.stem):
			return &f.children[0]
		default:
			return &f.children[len(f.children)-1]
		}
	}
	prefix := prefixOf(key)
	if prefix < f.least {
		return &f.children[0]
	}
	return &f.children[f.byDigit[min((prefix-f.least)>>(f.shift&63), 1<<forkDigit-1)]]
}

func (a *arena) burst(b *bucket) {
	a.seal(b)
	f := a.newFork(b)
	for at := b.first; at != 0; {
		c := a.chunks[at]
		for rest := c.records; len(rest) > 0; {
			keyAt, valueAt, end := measure(rest)
			child := f.child(rest[keyAt:valueAt])
			if child.count++; c.alone {
				a.seal(child)
				a.link(child, at)
			} else {
				a.reserve(child, end)
				child.tail = append(child.tail, rest[:end]...)
			}
			rest = rest[end:]
		}
		if at = c.next; !c.alone {
			a.free = append(a.free, c.records)
		}
	}
	*b, a.used = bucket{fork: f}, a.used+int(unsafe.Sizeof(*f))+len(f.children)*int(unsafe.Sizeof(*b))
}

// newFork divides the keys of a bucket evenly, as far as a sample tells.
func (a *arena) newFork(b *bucket) *fork {
	var sample [burstSample][]byte
	entries := a.list(b)
	for i := range sample {
		sample[i] = a.key(entries[i*len(entries)/burstSample])
	}
	stem := sample[0][:min(len(sample[0]), longestStem)]
	for _, key := range sample {
		stem = stem[:word.Shared(stem, key)]
	}
	var prefixes [burstSample]uint64
	for i, key := range sample {
		prefixes[i] = prefixOf(key[len(stem):])
	}
	slices.Sort(prefixes[:])
	fanout := min(max(mostBuckets/len(a.partitions), leastFanout), greatestFanout)
	usual := prefixes[burstSample/fanout : burstSample-burstSample/fanout]
	f := &fork{stem: bytes.Clone(stem), least: usual[0], children: make([]bucket, fanout)}
	f.shift = max(0, bits.Len64(usual[len(usual)-1]-f.least)-forkDigit)
	below := 0
	for digit := range f.byDigit {
		for below < len(usual) && (usual[below]-f.least)>>f.shift < uint64(digit) {
			below++
		}
		f.byDigit[digit] = uint8(1 + below*(fanout-2)/len(usual))
	}
	return f
}
