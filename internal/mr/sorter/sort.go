package sorter

import (
	"math/bits"
	"slices"

	"github.com/gdfs/gdfs/internal/word"
)

// prefixLength is how many bytes of a key one prefix holds.
const prefixLength = 7

// prefixOf returns a number that orders keys as far as their first 7 bytes do. Its last byte is the key's length, up to 8.
// So keys with equal prefixes are equal, unless that byte is 8.
func prefixOf(key []byte) uint64 {
	return word.Head(key)&^0xff | uint64(min(len(key), prefixLength+1))
}

func continues(prefix uint64) bool { return byte(prefix) > prefixLength }

// entry stands for a record while it is sorted, so that sorting seldom touches the record.
type entry struct {
	prefix     uint64
	chunk      int32
	start, end uint16 // both 0 for a record that is alone there
}

const (
	// insertionLimit is the size below which a pass of radix sort costs more than it saves.
	insertionLimit = 24

	widestDigit = 12 // bits
)

// sort orders entries whose keys agree in their first depth bytes, and whose prefixes hold the bytes after those.
// It is a stable radix sort from the most significant bit that differs. spare is as long as entries.
func (a *arena) sort(entries, spare []entry, depth int) {
	if len(entries) <= insertionLimit {
		a.insertionSort(entries, depth)
		return
	}
	differing := differingBits(entries)
	if differing == 0 {
		if !continues(entries[0].prefix) {
			return
		}
		depth = a.deepen(entries, depth)
		if differing = differingBits(entries); differing == 0 {
			return
		}
	}
	width := min(bits.Len(uint(len(entries)))+1, widestDigit)
	shift := max(0, bits.Len64(differing)-width) & 63
	a.distribute(entries, spare, shift, width)

	// Short runs of one digit are sorted together, which spares finding where each ends.
	sorted := 0
	for start := 0; start+insertionLimit < len(entries); {
		digit, end := entries[start].prefix>>shift, start+insertionLimit
		if entries[end].prefix>>shift != digit {
			start++
			continue
		}
		for end < len(entries) && entries[end].prefix>>shift == digit {
			end++
		}
		a.insertionSort(entries[sorted:start], depth)
		a.sort(entries[start:end], spare[start:end], depth)
		sorted, start = end, end
	}
	a.insertionSort(entries[sorted:], depth)
}

func differingBits(entries []entry) (differing uint64) {
	first := entries[0].prefix
	for i := range entries {
		differing |= entries[i].prefix ^ first
	}
	return differing
}

// distribute orders entries by the digit of so many bits that lies shift bits up in their prefixes.
func (a *arena) distribute(entries, spare []entry, shift, width int) {
	counts, mask := &a.counts, uint64(1<<width-1)&(1<<widestDigit-1)
	shift &= 63
	clear(counts[:mask+1])
	for i := range entries {
		counts[entries[i].prefix>>shift&mask]++
	}
	var total int32
	for digit, count := range counts[:mask+1] {
		counts[digit], total = total, total+count
	}
	for i := range entries {
		next := &counts[entries[i].prefix>>shift&mask]
		spare[*next] = entries[i]
		*next++
	}
	copy(entries, spare)
}

// deepen moves entries with equal prefixes on to the first byte in which any of their keys differ, and returns where that is.
// Their prefixes are then equal only if their keys are.
func (a *arena) deepen(entries []entry, depth int) int {
	depth += prefixLength
	for shared := lookAhead; shared == lookAhead; depth += shared {
		shared = a.shared(entries, depth)
	}
	for batch := range slices.Chunk(entries, touchBatch) {
		if len(entries) > touchBatch {
			a.touch(batch)
		}
		for i := range batch {
			batch[i].prefix = prefixOf(a.key(batch[i])[depth:])
		}
	}
	return depth
}

// lookAhead bounds what is wasted on keys that agree, before one is found that does not.
const lookAhead = 128

// shared returns in how many bytes from depth on all keys agree, up to lookAhead.
func (a *arena) shared(entries []entry, depth int) int {
	stem := a.key(entries[0])[depth:]
	stem = stem[:min(len(stem), lookAhead)]
	for rest := entries[1:]; len(rest) > 0 && len(stem) > 0; rest = rest[1:] {
		if len(rest)%touchBatch == 0 {
			a.touch(rest[:touchBatch])
		}
		stem = stem[:word.Shared(stem, a.key(rest[0])[depth:])]
	}
	return len(stem)
}

// insertionSort is sort for entries that are each near their place.
func (a *arena) insertionSort(entries []entry, depth int) {
	for i := 1; i < len(entries); i++ {
		if entries[i].prefix >= entries[i-1].prefix {
			continue
		}
		e, j := entries[i], i
		for ; j > 0 && e.prefix < entries[j-1].prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	for end := 1; end < len(entries); end++ {
		if prefix, start := entries[end].prefix, end-1; prefix == entries[start].prefix && continues(prefix) {
			for end < len(entries) && entries[end].prefix == prefix {
				end++
			}
			a.insertionSort(entries[start:end], a.deepen(entries[start:end], depth))
		}
	}
}
