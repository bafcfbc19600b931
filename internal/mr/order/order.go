// Package order divides keys into ranges, so that a job's parts in the order of their names are one sorted whole.
package order

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/word"
)

// Bound is where a partition begins.
type Bound struct {
	Key []byte
	// Lot, if it is not 0, divides the records of Key itself. Each draws a lot, and those below this stay in an earlier partition.
	Lot uint16
}

// Bounds holds that of each partition but the first, in order.
type Bounds []Bound

// Partitioner returns a function that gives the partition of a record's key. The same keys in the same order get the same partitions.
func (b Bounds) Partitioner() func(key []byte) int {
	heads := slices.Repeat([]uint64{math.MaxUint64}, 1<<bits.Len(uint(len(b))))
	for i, bound := range b {
		heads[i] = word.Head(bound.Key)
	}
	var lot uint16
	return func(key []byte) int {
		head, below := word.Head(key), 0
		for step := len(heads) / 2; step > 0; step /= 2 { // a binary search without a branch to mispredict
			_, less := bits.Sub64(heads[below+step-1], head, 0)
			below += step & -int(less)
		}
		if heads[below] != head {
			return below
		}
		lot += lotStep
		return below + sort.Search(len(b)-below, func(i int) bool {
			order := bytes.Compare(key, b[below+i].Key)
			return order < 0 || order == 0 && lot < b[below+i].Lot
		})
	}
}

// lotStep is the golden section of all lots, so that any stretch of draws covers them evenly.
const lotStep = 40503

// setting carries the bounds from the client to the maps.
const setting = "gdfs.mapreduce.partition.bounds"

// Save puts the bounds in a job's settings.
func (b Bounds) Save(settings conf.Settings) {
	var text []byte
	for _, bound := range b {
		text = append(hex.AppendEncode(text, binary.BigEndian.AppendUint16(bytes.Clone(bound.Key), bound.Lot)), ',')
	}
	settings[setting] = string(text)
}

// Load undoes Save.
func Load(settings conf.Settings) (b Bounds, err error) {
	fields := strings.Split(settings[setting], ",")
	for _, field := range fields[:len(fields)-1] {
		bound, err := hex.DecodeString(field)
		end := len(bound) - 2
		if err != nil || end < 0 {
			return nil, fault.Invalid.Errorf("%s is the engine's own, and cannot be set", setting)
		}
		b = append(b, Bound{bound[:end], binary.BigEndian.Uint16(bound[end:])})
	}
	return b, nil
}

const (
	maxKeys = 400_000
	// maxKeyLength bounds the memory of a sample. Any start of a key is as right a bound as all of it, if less even.
	maxKeyLength = 128
	// leastSpread is how often a key must be in a sample for it to be worth dividing.
	leastSpread = 100
)

// Sample holds a fair share of the keys that it is given. The zero value is empty.
type Sample struct {
	keys   [][]byte
	seen   int
	random rand.PCG
}

// Add copies a key.
func (s *Sample) Add(key []byte) {
	key = key[:min(len(key), maxKeyLength)]
	if s.seen++; len(s.keys) < maxKeys {
		s.keys = append(s.keys, bytes.Clone(key))
	} else if i := s.random.Uint64() % uint64(s.seen); i < maxKeys {
		s.keys[i] = bytes.Clone(key)
	}
}

// Len returns how many keys it holds.
func (s *Sample) Len() int { return len(s.keys) }

// Bounds gives each partition about as many records. Equal keys stay together, so a key that is more than a share
// makes one partition larger, and the others share what is left. The last partitions are empty if there are too few keys.
// With spread, such a key is divided instead.
func (s *Sample) Bounds(partitions int, spread bool) (b Bounds) {
	slices.SortFunc(s.keys, bytes.Compare)
	fair := len(s.keys) / partitions
	for from := 0; partitions > 1 && from < len(s.keys); partitions-- {
		cut := from + (len(s.keys)-from)/partitions
		key := s.keys[cut]
		start, _ := slices.BinarySearchFunc(s.keys, key, bytes.Compare)
		end := cut + sort.Search(len(s.keys)-cut, func(i int) bool { return !bytes.Equal(s.keys[cut+i], key) })
		if spread && end-start > max(fair, leastSpread) && len(key) < maxKeyLength {
			b, from = append(b, Bound{key, uint16((cut - start) << 16 / (end - start))}), cut
			continue
		}
		if start <= from || end-cut <= cut-start && end < len(s.keys) { // the nearer end of the run of equal keys
			start = end
		}
		if from = start; from < len(s.keys) {
			b = append(b, Bound{Key: s.keys[from]})
		}
	}
	return b
}
