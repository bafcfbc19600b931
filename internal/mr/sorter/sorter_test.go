package sorter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/compression"
	"github.com/gdfs/gdfs/internal/fault"
)

type pair struct{ key, value string }

// randomPairs makes keys that share prefixes of every length, end in NULs, repeat, and now and then outgrow a chunk.
func randomPairs(random *rand.Rand, n int) []pair {
	stems := []string{"", "a", "sevenby", "eightbyt", strings.Repeat("long stem ", 30)}
	pairs := make([]pair, n)
	for i := range pairs {
		key := []byte(stems[random.IntN(len(stems))])
		for range random.IntN(10) {
			key = append(key, "\x00\x01a\xff"[random.IntN(4)])
		}
		if random.IntN(5000) == 0 {
			key = append(bytes.Repeat([]byte("k"), smallestSlab), key...)
		}
		pairs[i] = pair{string(key), fmt.Sprint(i, ";")}
	}
	return pairs
}

func concatenate(dst, a, b []byte) []byte { return append(append(dst, a...), b...) }

func collect(t *testing.T, c *Collector, spills *Spills, limit int, pairs []pair) (Run, []byte) {
	t.Helper()
	spills.Dir, spills.Beat = t.TempDir(), func() {}
	c.Reset(spills, limit)
	for _, p := range pairs {
		c.Add([]byte(p.key), []byte(p.value))
	}
	run, err := c.Finish()
	if err != nil {
		t.Fatal(err)
	}
	contents, err := os.ReadFile(run.Path)
	if left, _ := os.ReadDir(spills.Dir); err != nil || len(left) != 1 {
		t.Fatalf("%d files are left, %v", len(left), err)
	}
	return run, contents
}

func readAll(t *testing.T, r *Reader) (pairs []pair) {
	t.Helper()
	for r.Next() {
		pairs = append(pairs, pair{string(r.Key()), string(r.Value())})
	}
	if r.Err() != nil {
		t.Fatal(r.Err())
	}
	return pairs
}

func sorted(pairs []pair) []pair {
	return slices.SortedStableFunc(slices.Values(pairs), func(a, b pair) int { return cmp.Compare(a.key, b.key) })
}

func combined(sorted []pair) (groups []pair) {
	for _, p := range sorted {
		if n := len(groups) - 1; n >= 0 && groups[n].key == p.key {
			groups[n].value += p.value
		} else {
			groups = append(groups, p)
		}
	}
	return groups
}

func TestCollectorIsAStableSortWhateverItsLimits(t *testing.T) {
	var c Collector // shared, as by the tasks of a worker
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		pairs := randomPairs(random, []int{0, 1, 40, 3000, 30_000}[seed%5])
		spills := &Spills{Partitions: 1 + random.IntN(4), Width: 2 + random.IntN(3)}
		if seed%2 == 0 {
			spills.Combine = concatenate
		}
		if codec := int(seed % 13); codec < len(compression.Codecs) {
			spills.Codec = compression.Codecs[codec]
		}
		run, contents := collect(t, &c, spills, []int{1, 1 << 30}[seed%3/2], pairs)
		for partition, span := range run.Segments {
			want := sorted(slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return Partition([]byte(p.key), spills.Partitions) != partition }))
			if spills.Combine != nil {
				want = combined(want)
			}
			if got := readAll(t, readMemory(contents[span.Offset:][:span.Length])); !slices.Equal(got, want) {
				t.Fatalf("seed %d: partition %d has %d records, not the %d wanted in their order", seed, partition, len(got), len(want))
			}
		}
	}
}

// Each input is large enough for a bucket to burst, and some for those that it bursts into.
func TestBurstsKeepTheOrderWhateverTheKeysDoLater(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 0))
	const n = 6 * burstCount
	var c Collector
	for name, key := range map[string]func(i int) string{
		"rising":  func(i int) string { return fmt.Sprintf("row%07d", i) },
		"falling": func(i int) string { return fmt.Sprint(n - i) },
		"one":     func(i int) string { return "the one key"[:11-i/(n-9)] },
		"off the stem": func(i int) string {
			key := []byte("a stem of some length/" + strconv.Itoa(random.IntN(5000)))
			if i > burstCount && i%3 == 0 {
				key[random.IntN(len(key))] = byte(random.Uint32())
				key = key[:random.IntN(len(key))]
			}
			return string(key)
		},
		"some too large to share": func(i int) string {
			return strings.Repeat("x", i%97/96*(largestChunk/8-20+random.IntN(30))) + strconv.Itoa(random.IntN(n))
		},
	} {
		pairs := make([]pair, n)
		for i := range pairs {
			pairs[i] = pair{key(i), strconv.Itoa(i)}
		}
		_, contents := collect(t, &c, &Spills{Partitions: 1}, 1<<30, pairs)
		if !slices.Equal(readAll(t, readMemory(contents)), sorted(pairs)) {
			t.Errorf("%s: the records are not those wanted in their order", name)
		}
		if c.arena.reset(1); cap(c.arena.entries) > 2*burstCount {
			t.Errorf("%s: room for %d entries is kept, which no limit counts", name, cap(c.arena.entries))
		}
	}
}

// The worst is with 8 partitions, each of which has just burst into buckets that are nearly empty.
func TestMemoryStaysInProportionToTheRecords(t *testing.T) {
	for _, partitions := range []int{1, 8, 1000} {
		var a arena
		a.reset(partitions)
		const records, size = 10 * burstCount, 22
		random, key := rand.New(rand.NewPCG(6, 0)), make([]byte, 10)
		for i := range records {
			a.add(i%partitions, randomBytes(key[:0], random, i), key)
		}
		if a.memory() > records*size*5/2 {
			t.Errorf("in %d partitions, %d bytes take %d", partitions, records*size, a.memory())
		}
	}
}

func TestDigestFollowsTheRecordsAndNotTheSpills(t *testing.T) {
	pairs := randomPairs(rand.New(rand.NewPCG(1, 0)), 20_000)
	digest := func(limit int) uint64 {
		run, _ := collect(t, new(Collector), &Spills{Partitions: 3, Width: 2}, limit, pairs)
		return run.Digest
	}
	first := digest(1 << 30)
	if digest(1) != first {
		t.Error("spilling has changed the digest")
	}
	if pairs[77].value += "!"; digest(1<<30) == first {
		t.Error("a changed value has not changed the digest")
	}
}

func TestGroupsMergeDiskAndMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	spills := &Spills{Dir: t.TempDir(), Partitions: 1, Width: 2, Beat: func() {}}
	var all []pair
	var inMemory []*Reader
	var pool Pool
	for i := range 9 {
		pairs := randomPairs(random, 500*i)
		all = append(all, pairs...)
		run, contents := collect(t, new(Collector), &Spills{Partitions: 1, Width: 2}, 1<<30, pairs)
		switch {
		case i < 3:
			spills.Adopt(run.Path, int64(len(contents)), run.largestFrame)
		case i < 6:
			if err := spills.Merge([]*Reader{readMemory(contents)}); err != nil {
				t.Fatal(err)
			}
		default:
			held, err := pool.Hold(bytes.NewReader(contents), int64(len(contents)))
			if err != nil {
				t.Fatal(err)
			}
			inMemory = append(inMemory, held)
		}
	}
	groups, err := spills.Groups(inMemory)
	if err != nil {
		t.Fatal(err)
	}
	defer groups.Close()
	want := combined(sorted(all))
	for i := 0; groups.Next(); i++ {
		values, read := "", []int{0, 1, len(all)}[i%3] // a reducer need not read them all
		for range read {
			value, ok := groups.Value()
			if values += string(value); !ok {
				break
			}
		}
		if string(groups.Key) != want[i].key || !strings.HasPrefix(want[i].value, values) || read > 1 && values != want[i].value {
			t.Fatalf("group %d is %.40q with %.40q, want %.40q", i, groups.Key, values, want[i])
		}
	}
	if groups.Err() != nil || groups.Keys != int64(len(want)) || groups.Records != int64(len(all)) || groups.Progress() != 1 {
		t.Errorf("%d of %d keys, %d of %d records, progress %v, %v", groups.Keys, len(want), groups.Records, len(all), groups.Progress(), groups.Err())
	}
}

func TestAnyDamageToASegmentIsFound(t *testing.T) {
	pairs := randomPairs(rand.New(rand.NewPCG(3, 0)), 9)
	_, plain := collect(t, new(Collector), &Spills{Partitions: 1}, 1<<30, pairs)
	_, packed := collect(t, new(Collector), &Spills{Partitions: 1, Codec: compression.ForName(".snappy")}, 1<<30, pairs)
	if len(packed) >= len(plain) {
		t.Errorf("%d bytes are compressed to %d", len(plain), len(packed))
	}
	checkDamageIsFound(t, plain)
	checkDamageIsFound(t, packed)
}

func checkDamageIsFound(t *testing.T, segment []byte) {
	for i := range segment {
		flipped := bytes.Clone(segment)
		flipped[i] ^= 0x80
		for _, damaged := range [][]byte{flipped, segment[:i]} {
			if _, err := new(Pool).Hold(bytes.NewReader(damaged), int64(len(segment))); !errors.Is(err, fault.Corrupt) {
				t.Fatalf("holding a segment that is damaged at byte %d: %v", i, err)
			}
		}
		for name, r := range map[string]*Reader{
			"flipped": readMemory(flipped), "cut": ReadStream(bytes.NewReader(segment[:i]), int64(len(segment))),
		} {
			if m := newMerger([]*Reader{r}); m.top != nil || !errors.Is(m.err, fault.Corrupt) {
				t.Fatalf("%s at byte %d: %v", name, i, m.err)
			}
		}
	}
}

func TestPartitionIsHadoops(t *testing.T) {
	// (Text.hashCode() & Integer.MAX_VALUE) % 3, as the parts of a real run have it.
	for key, want := range map[string]int{"gulls": 0, "tide": 0, "42": 1, "café": 1, "渡口": 1, "The": 2, "nobody": 2} {
		if got := Partition([]byte(key), 3); got != want {
			t.Errorf("%q goes to part %d, want %d", key, got, want)
		}
	}
	random, hash := rand.New(rand.NewPCG(1, 0)), int32(1)
	for key := []byte{}; len(key) < 200; {
		if got, want := Partition(key, 1_000_003), int(hash&math.MaxInt32%1_000_003); got != want {
			t.Fatalf("%x goes to part %d, and by one byte at a time to %d", key, got, want)
		}
		key = append(key, byte(random.Uint32()))
		hash = 31*hash + int32(int8(key[len(key)-1]))
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(appendRecord(nil, []byte("key"), bytes.Repeat([]byte("v"), 200)))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		_ = readMemory(encoded).Verify()
		if keyAt, valueAt, end := measure(encoded); end <= len(encoded) {
			key, value := encoded[keyAt:valueAt], encoded[valueAt:end]
			if again := appendRecord(nil, key, value); len(again) != recordSize(key, value) || len(again) > end {
				t.Errorf("%q is written as %q, whose size is given as %d", encoded[:end], again, recordSize(key, value))
			}
		}
	})
}
