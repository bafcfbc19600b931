package scheduler

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTallyAgreesWithAMap(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		places := make([]*place, 1+r.IntN(100))
		for i := range places {
			places[i] = &place{hash: r.Uint32N(16) - 8} // so that they collide, at both ends of the table
		}
		var got tally
		want := map[*place]int32{}
		for range 1000 {
			p, count, before := pick(r, places...), r.Int32N(3), len(want)
			if want[p] = count; count == 0 {
				delete(want, p)
			}
			change := got.set(p, count)
			differs := func(p *place) bool { return got.count(p) != want[p] }
			if change != len(want)-before || got.size != len(want) || len(slices.Collect(got.places())) != len(want) || slices.ContainsFunc(places, differs) {
				t.Fatalf("seed %d: %+v after a change of %d, and not %v", seed, got, change, want)
			}
		}
	}
}
