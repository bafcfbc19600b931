package sorter

import (
	"math/rand/v2"
	"testing"
)

func (p *Pool) size() (bytes int) {
	for _, slab := range p.slabs {
		bytes += len(slab)
	}
	return bytes
}

func TestPoolHandsOutNoByteTwice(t *testing.T) {
	var p Pool
	random := rand.New(rand.NewPCG(4, 0))
	for range 3 {
		p.Reset()
		var taken [][]byte
		total := 0
		for i := range 60 {
			b := p.take(1 + random.IntN(1<<(10+random.IntN(12))))
			b[0], b[len(b)-1] = byte(i), byte(i)
			taken, total = append(taken, b), total+len(b)
		}
		for i, b := range taken {
			if b[0] != byte(i) || b[len(b)-1] != byte(i) || cap(b) != len(b) {
				t.Fatalf("piece %d, of %d bytes, overlaps another", i, len(b))
			}
		}
		if p.Used() < total || p.Used() > 2*total {
			t.Errorf("%d bytes count as %d", total, p.Used())
		}
	}
}

func TestPoolKeepsItsMemoryUntilThatIsNeededElsewhere(t *testing.T) {
	var p Pool
	fill := func() {
		for p.Reset(); p.Used() < 32<<20; {
			p.take(frameSize + 1)
		}
		p.Trim()
	}
	if allocations := testing.AllocsPerRun(2, fill); allocations > 0 {
		t.Errorf("a task like the last makes %v allocations", allocations)
	}
	full := p.size()
	p.Reset()
	if p.take(16 << 20); p.size() > full-16<<20 {
		t.Errorf("%d of %d bytes stay beside a record of 16 MiB", p.size(), full)
	}
	p.Reset()
	p.take(1)
	if p.Trim(); p.size() > smallestSlab {
		t.Errorf("%d bytes stay for a task that holds one", p.size())
	}
}
