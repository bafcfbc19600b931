package scheduler

import (
	"cmp"
	"iter"
	"slices"
)

// pool finds a node with enough of both cores and memory. It has a shelf for each number of cores, which are few,
// and each shelf is a heap by memory.
type pool struct {
	shelves []*shelf // most cores first
}

type shelf struct {
	cores int64
	heap[entry]
}

// seat is a node's place in one pool.
type seat struct {
	node  *node
	shelf *shelf // nil while it is not in the pool
	at    int
}

// entry has all that orders a seat, since following the pointer would miss the cache.
type entry struct {
	memoryMB int64
	serial   uint64
	*seat
}

func (e entry) moveTo(index int) { e.at = index }

func (e entry) before(o entry) bool {
	return e.memoryMB > o.memoryMB || e.memoryMB == o.memoryMB && e.serial < o.serial
}

// put adds or moves a seat.
func (p *pool) put(s *seat, amount Resource) {
	p.remove(s)
	i, found := slices.BinarySearchFunc(p.shelves, amount.Cores, func(sh *shelf, cores int64) int { return cmp.Compare(cores, sh.cores) })
	if !found {
		p.shelves = slices.Insert(p.shelves, i, &shelf{cores: amount.Cores})
	}
	s.shelf = p.shelves[i]
	s.shelf.add(entry{amount.MemoryMB, s.node.serial, s})
}

func (p *pool) remove(s *seat) {
	if s.shelf != nil {
		s.shelf.remove(s.at)
		s.shelf = nil
	}
}

// roomiest returns the node with the most cores, and then memory, of those that hold a size and are not shunned. It may be nil.
func (p *pool) roomiest(size Resource, shunned func(*node) bool) *node {
	for _, sh := range p.shelves {
		if sh.cores < size.Cores {
			break
		}
		if len(sh.items) == 0 || sh.items[0].memoryMB < size.MemoryMB {
			continue
		}
		if best := sh.best(0, size.MemoryMB, shunned); best != nil {
			return best.node
		}
	}
	return nil
}

// best searches the part of the heap below i, and goes deeper only past nodes that are shunned.
func (sh *shelf) best(i int, memoryMB int64, shunned func(*node) bool) *entry {
	if i >= len(sh.items) || sh.items[i].memoryMB < memoryMB {
		return nil
	}
	if shunned == nil || !shunned(sh.items[i].node) {
		return &sh.items[i]
	}
	left, right := sh.best(2*i+1, memoryMB, shunned), sh.best(2*i+2, memoryMB, shunned)
	if left == nil || right != nil && right.before(*left) {
		return right
	}
	return left
}

// nodes yields all, roughly the roomiest first. The pool must not change meanwhile.
func (p *pool) nodes() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, sh := range p.shelves {
			for _, s := range sh.items {
				if !yield(s.node) {
					return
				}
			}
		}
	}
}

// count returns how many nodes there are, and how many of them have fewer cores than given.
func (p *pool) count(cores int64) (all, fewer int) {
	for _, sh := range p.shelves {
		if all += len(sh.items); sh.cores < cores {
			fewer += len(sh.items)
		}
	}
	return all, fewer
}

// appendTops appends the largest amount of each shelf.
func (p *pool) appendTops(tops []Resource) []Resource {
	for _, sh := range p.shelves {
		if len(sh.items) > 0 {
			tops = append(tops, Resource{sh.items[0].memoryMB, sh.cores})
		}
	}
	return tops
}

// most returns the most memory and the most cores, which need not be of one node.
func (p *pool) most() (most Resource) {
	for _, top := range p.appendTops(nil) {
		most = most.atLeast(top)
	}
	return most
}
