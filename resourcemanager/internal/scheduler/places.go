package scheduler

import (
	"cmp"
	"slices"
	"strings"
)

// golden spreads consecutive numbers evenly over the high bits of their products with it.
const golden = 0x9e3779b97f4a7c15

// place is a host or a rack.
type place struct {
	hash    uint32
	isRack  bool
	wanted  int       // by how many demands
	room    Resource  // of a host: the most memory and the most cores of its nodes
	wanters []*demand // of a host
	nodes   []*node
	first   [1]*node // holds that list while it can, which spares most hosts a miss of the cache
	stamp   uint64   // of the last tidying of hopes that has kept it
	name    string

	open  pool    // of a rack, which is seldom searched, and so brought up to date only then
	moved []*node // since
}

func (s *Scheduler) place(name string) *place {
	p := s.places[name]
	if p == nil {
		p = &place{name: name, isRack: strings.HasPrefix(name, "/"), hash: uint32(s.nextSerial() * golden >> 32)}
		p.nodes, s.places[name] = p.first[:0], p
	}
	return p
}

func (s *Scheduler) forgetIfUnused(places ...*place) {
	for _, p := range places {
		if p.wanted == 0 && len(p.nodes) == 0 {
			delete(s.places, p.name)
		}
	}
}

func (p *place) measureHost() {
	p.room = nothing
	for _, n := range p.nodes {
		p.room = p.room.atLeast(n.room)
	}
}

// roomiest returns a node here that has room for a container and is not shunned, or nil.
func (p *place) roomiest(size Resource, shunned func(*node) bool) (best *node) {
	if p.isRack {
		for _, n := range p.moved {
			if n.moved = false; !n.closed {
				p.open.put(&n.inRack, n.room)
			}
		}
		p.moved = p.moved[:0]
		return p.open.roomiest(size, shunned)
	}
	if !p.room.holds(size) {
		return nil
	}
	for _, n := range p.nodes {
		if n.room.holds(size) && (shunned == nil || !shunned(n)) {
			best = roomier(best, n)
		}
	}
	return best
}

func (p *place) isWorthAwaiting(size Resource, shunned func(*node) bool) bool {
	return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.couldHold(size) && (shunned == nil || !shunned(n)) })
}

// roomier takes nil for either.
func roomier(a, b *node) *node {
	if a == nil || b != nil && cmp.Or(cmp.Compare(a.room.Cores, b.room.Cores), cmp.Compare(a.room.MemoryMB, b.room.MemoryMB), cmp.Compare(b.serial, a.serial)) < 0 {
		return b
	}
	return a
}
