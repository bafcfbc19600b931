package sorter

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

// BenchmarkGroups is one reducer that holds the output of 8 maps.
func BenchmarkGroups(b *testing.B) {
	for _, s := range slices.CompactFunc(slices.Clone(shapes), func(a, b shape) bool { return a.name == b.name }) {
		b.Run(s.name, func(b *testing.B) {
			const size, maps = 64 << 20, 8
			keys, value, outputs := s.keys(size), bytes.Repeat([]byte("v"), s.value), make([][]byte, maps)
			for i := range outputs {
				var c Collector
				c.Reset(&Spills{Dir: b.TempDir(), Partitions: 1, Beat: func() {}}, size)
				for _, key := range keys[i*len(keys)/maps : (i+1)*len(keys)/maps] {
					c.Add(key, value)
				}
				run, err := c.Finish()
				if err == nil {
					outputs[i], err = os.ReadFile(run.Path)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.SetBytes(size)
			for b.Loop() {
				var sources []*Reader
				for _, output := range outputs {
					sources = append(sources, readMemory(output))
				}
				groups := newGroups(sources, nil)
				for groups.Next() {
					continue
				}
				if groups.Records != int64(len(keys)) {
					b.Fatalf("%d of %d records: %v", groups.Records, len(keys), groups.Err())
				}
			}
		})
	}
}
