package fold

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
)

// run folds keys with their positions, which shows any value that is lost, doubled or given to another key.
func run(table *Table[int64], limit int, keys []string) (sums map[string]int64, passed int) {
	sums = map[string]int64{}
	table.Reset(limit, func(key []byte, value int64) {
		sums[string(key)] += value
		passed++
	})
	add := Adder[[]byte](table)
	for i, key := range keys {
		add([]byte(key), int64(i))
	}
	table.Flush()
	return sums, passed
}

func add(a, b int64) int64 { return a + b }

func TestTableAgreesWithAMap(t *testing.T) {
	table := New(add) // shared, as by the tasks of a worker
	for seed := range uint64(18) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, want := make([]string, 30_000), map[string]int64{}
		for i := range keys {
			// Of every length around that of a slot, and differing only in NULs at the end.
			n := random.IntN([]int{3, 2000, 1 << 30}[seed%3])
			keys[i] = fmt.Sprint(n)[:n%2*len(fmt.Sprint(n))] + strings.Repeat("\x00", n%23+n%1999/1998*9000)
			want[keys[i]] += int64(i)
		}
		limit := []int{1, 100 << 10, 1 << 30}[seed/3%3]
		got, passed := run(table, limit, keys)
		if !maps.Equal(got, want) || table.Absorbed != int64(len(keys)-passed) {
			t.Fatalf("seed %d: %d keys, want %d; %d passed on and %d absorbed of %d", seed, len(got), len(want), passed, table.Absorbed, len(keys))
		}
		if limit == 1<<30 && passed != len(want) {
			t.Errorf("seed %d: with room for all, %d records were passed on for %d keys", seed, passed, len(want))
		}
		if _, again := run(New(add), limit, keys); again != passed {
			t.Errorf("seed %d: a new table passed on %d records and a used one %d", seed, again, passed)
		}
	}
}

// Floats, for one, give the same sum only in the same order.
func TestEachKeysValuesAreFoldedInTheirOrder(t *testing.T) {
	chain := func(a, b int64) int64 { return 31*a + b }
	random, keys, want := rand.New(rand.NewPCG(1, 0)), make([]string, 300_000), map[string]int64{}
	for i := range keys {
		n := random.IntN(1 + i/2) // which is enough for slots and long keys whose memory is given back when they grow
		keys[i] = fmt.Sprintf("%0*d", n%24+n/24%2*200, n)
		want[keys[i]] = chain(want[keys[i]], int64(i))
	}
	if got, _ := run(New(chain), 1<<30, keys); !maps.Equal(got, want) {
		t.Errorf("the values of %d keys are not those of the %d wanted", len(got), len(want))
	}
}

func TestTableStepsAsideWhenKeysDoNotRepeat(t *testing.T) {
	keys := make([]string, 2*verdictKeys)
	for i := range keys {
		keys[i] = fmt.Sprint(i)
	}
	table := New(add)
	if sums, _ := run(table, 1<<30, keys); len(sums) != len(keys) || !table.bypassed || len(table.slots) > 2*verdictKeys {
		t.Errorf("%d of %d keys; bypassed: %v, with %d slots", len(sums), len(keys), table.bypassed, len(table.slots))
	}
}

func BenchmarkFold(b *testing.B) {
	for name, format := range map[string]string{"words": "w%x", "URLs": "https://www.example.com/catalog/item/%d.html"} {
		b.Run(name, func(b *testing.B) {
			ranks, keys := rand.NewZipf(rand.New(rand.NewPCG(1, 0)), 1.1, 1, 1<<20), make([][]byte, 1<<21)
			for i := range keys {
				keys[i] = fmt.Appendf(nil, format, ranks.Uint64())
			}
			table := New(add)
			give := Adder[[]byte](table)
			for b.Loop() {
				table.Reset(1<<30, func([]byte, int64) {})
				for _, key := range keys {
					give(key, 1)
				}
				table.Flush()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/record")
		})
	}
}
