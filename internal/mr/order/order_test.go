package order

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
)

func TestPartitionIsTheNumberOfBoundsUpToTheKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	randomKey := func() []byte { // many share 8 bytes, or differ only in zeros at the end
		key := bytes.Repeat([]byte{"\x00\xff"[random.IntN(2)]}, random.IntN(10))
		for range random.IntN(4) {
			key = append(key, "\x00a\xff"[random.IntN(3)])
		}
		return key
	}
	for partitions := 1; partitions < 70; partitions++ {
		var sample Sample
		for range 200 {
			sample.Add(randomKey())
		}
		bounds := sample.Bounds(partitions, false)
		partition := bounds.Partitioner()
		for range 200 {
			key, want := randomKey(), 0
			for want < len(bounds) && bytes.Compare(bounds[want].Key, key) <= 0 {
				want++
			}
			if got := partition(key); got != want {
				t.Fatalf("%q goes to partition %d of %v, want %d", key, got, bounds, want)
			}
		}
	}
}

func TestFrequentKeysAreSpreadEvenlyAndInOrder(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		frequent := []string{"", "5", "55555", "a"}[random.IntN(4):]
		partitions, keys := 8+random.IntN(8), make([]string, 20_000)
		var sample Sample
		for i := range keys {
			if keys[i] = strconv.Itoa(random.Int()); i%3 > 0 {
				keys[i] = frequent[i%len(frequent)]
			}
			sample.Add([]byte(keys[i]))
		}
		settings := conf.Settings{}
		sample.Bounds(partitions, true).Save(settings)
		bounds, err := Load(settings)
		if err != nil {
			t.Fatal(err)
		}
		parts, partition := make([][]string, partitions), bounds.Partitioner()
		for _, key := range keys {
			p := partition([]byte(key))
			parts[p] = append(parts[p], key)
		}
		for p, part := range parts {
			if slices.Sort(part); len(part) > len(keys)/partitions*5/4 {
				t.Errorf("seed %d: partition %d of %d has %d of %d keys", seed, p, partitions, len(part), len(keys))
			}
		}
		if !slices.IsSorted(slices.Concat(parts...)) {
			t.Errorf("seed %d: the parts are out of order", seed)
		}
	}
}
