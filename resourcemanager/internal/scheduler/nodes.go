package scheduler

import (
	"cmp"
	"slices"
	"time"
)

// defaultRack is that of a node which names none.
const defaultRack = "/default-rack"

type node struct {
	name       string
	serial     uint64
	host, rack *place
	capacity   Resource
	room       Resource  // neither used nor claimed; none while it is closed
	least      Resource  // while hasGained, the least room that it has had since it was last announced
	missed     time.Time // since when it has been among the departed
	closed     bool      // to new containers

	hasGained, ripe, moved bool // it is in the list of that name

	account
	tenants     bag[tenant]
	claims      []*claim
	reservation *claim // among those
	searched    uint64 // the last search or census that has looked at it

	inOpen, inRack, inAll seat
}

func (n *node) free() Resource { return n.capacity.minus(n.used) }

// couldHold reports whether a container would fit once all that can be waited for has ended.
func (n *node) couldHold(size Resource) bool {
	return !n.closed && n.capacity.minus(n.masters.used).holds(size)
}

// AddNode adds a node that is open. One that is known already keeps its placements.
func (s *Scheduler) AddNode(name, host, rack string, capacity Resource) {
	n := s.nodes[name]
	if n == nil {
		n = &node{name: name, serial: s.nextSerial(), closed: true}
		n.inOpen.node, n.inRack.node, n.inAll.node = n, n, n
		s.firstCame = s.firstCame || len(s.nodes) == 0
		s.nodes[name] = n
		s.forgetDeparted(func(old *node) bool { return old.name == name })
	} else {
		s.unlist(n)
		s.discount(n)
	}
	n.host, n.rack, n.capacity = s.place(host), s.place(cmp.Or(rack, defaultRack)), capacity
	n.host.nodes, n.rack.nodes = append(n.host.nodes, n), append(n.rack.nodes, n)
	s.whole = s.whole.plus(capacity)
	s.all.put(&n.inAll, capacity)
	s.SetClosed(name, false)
}

// SetClosed says whether a node takes no new containers. Those that it has keep their room.
func (s *Scheduler) SetClosed(name string, closed bool) {
	n := s.nodes[name]
	if n == nil || n.closed == closed {
		return
	}
	if n.closed, s.resized = closed, true; closed {
		s.dropClaims(n.claims, 0)
		s.offer, n.room, n.least = s.offer.minus(n.capacity), nothing, nothing
		s.open.remove(&n.inOpen)
		n.rack.open.remove(&n.inRack)
		n.host.measureHost()
		for _, d := range n.host.wanters { // it may be what they wait for
			s.wake(d)
		}
		s.wakeRackSleepers(n.rack)
	} else {
		s.offer = s.offer.plus(n.capacity)
		s.reseat(n)
	}
}

// RemoveNode removes a node, and releases its placements. For a while, no ask that it could hold is refused.
func (s *Scheduler) RemoveNode(name string) {
	if n := s.nodes[name]; n != nil {
		s.unlist(n)
		for len(n.tenants) > 0 {
			s.Release(n.tenants[0].Placement)
		}
		delete(s.nodes, name)
		s.departed = append(s.departed, n)
	}
}

func (s *Scheduler) unlist(n *node) {
	s.SetClosed(n.name, true)
	isIt := func(other *node) bool { return other == n }
	n.moved, n.rack.moved = false, slices.DeleteFunc(n.rack.moved, isIt)
	for _, p := range []*place{n.host, n.rack} {
		p.nodes = slices.DeleteFunc(p.nodes, isIt)
		s.forgetIfUnused(p)
	}
}

// discount stops counting a node among those that could hold a container.
func (s *Scheduler) discount(n *node) {
	s.whole = s.whole.minus(n.capacity)
	s.all.remove(&n.inAll)
}

func (s *Scheduler) forgetDeparted(forget func(*node) bool) {
	s.departed = slices.DeleteFunc(s.departed, func(n *node) bool {
		if !forget(n) {
			return false
		}
		s.discount(n)
		return true
	})
}

// reseat follows a change in a node's account.
func (s *Scheduler) reseat(n *node) {
	before, room := n.room, n.free().minus(n.claimed).atLeast(nothing)
	if n.closed || room == before && n.inOpen.shelf != nil {
		return
	}
	n.room = room
	s.open.put(&n.inOpen, room)
	if !n.moved {
		n.moved, n.rack.moved = true, append(n.rack.moved, n)
	}
	n.host.measureHost()
	if n.hasGained {
		n.least = n.least.atMost(room)
	} else if !before.holds(room) {
		n.hasGained, n.least, s.gained = true, before, append(s.gained, n)
	}
}
