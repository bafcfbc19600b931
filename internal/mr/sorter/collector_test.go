package sorter

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

type shape struct {
	name       string
	partitions int
	value      int
	key        func(dst []byte, random *rand.Rand, i int) []byte
}

func randomBytes(dst []byte, random *rand.Rand, _ int) []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(dst, random.Uint64()), 0)
}

var shapes = []shape{
	{"records", 1, 90, randomBytes},
	{"records", 6, 90, randomBytes},
	{"records", 60, 90, randomBytes},
	{"records", 500, 90, randomBytes},
	{"distinct words", 2, 8, func(dst []byte, random *rand.Rand, _ int) []byte {
		for range 12 {
			dst = append(dst, byte('a'+random.IntN(26)))
		}
		return dst
	}},
	{"frequent words", 2, 1, func(dst []byte, random *rand.Rand, _ int) []byte {
		n := random.IntN(2 << random.IntN(19))
		return fmt.Appendf(dst, "%x%.*s", n, n%7, "suffix")
	}},
	{"URLs", 2, 8, func(dst []byte, random *rand.Rand, _ int) []byte {
		return fmt.Appendf(dst, "https://www.example.com/catalog/%02d/products/item/%07d.html", random.IntN(23), random.IntN(1e7))
	}},
	{"sorted", 1, 40, func(dst []byte, _ *rand.Rand, i int) []byte { return fmt.Appendf(dst, "row%09d", i) }},
}

// keys returns as many as make records of so many bytes.
func (s shape) keys(size int) (keys [][]byte) {
	random, all := rand.New(rand.NewPCG(1, 0)), make([]byte, 0, size+100)
	for start := 0; start+len(keys)*s.value < size; start = len(all) {
		all = s.key(all, random, len(keys))
		keys = append(keys, slices.Clip(all[start:]))
	}
	return keys
}

// BenchmarkCollect is one map without a combiner.
func BenchmarkCollect(b *testing.B) {
	for _, s := range shapes {
		b.Run(fmt.Sprintf("%s in %d", s.name, s.partitions), func(b *testing.B) {
			const size = 128 << 20
			var c Collector
			keys, value, dir := s.keys(size), make([]byte, s.value), b.TempDir()
			b.SetBytes(size)
			for b.Loop() {
				c.Reset(&Spills{Dir: dir, Partitions: s.partitions, Width: 64, Beat: func() {}}, 400<<20)
				for _, key := range keys {
					c.Add(key, value)
				}
				run, err := c.Finish()
				if err != nil {
					b.Fatal(err)
				}
				os.Remove(run.Path)
			}
		})
	}
}
