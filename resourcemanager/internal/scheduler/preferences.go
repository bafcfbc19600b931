package scheduler

import (
	"cmp"
	"slices"
)

// choices is among how many of its preferred hosts with room a demand takes the roomiest.
const choices = 4

// preferences are where a demand would like its containers.
type preferences struct {
	// hopes has every wanted host with room, and may have others and repeats. A host that is found full is dropped, and added
	// again when it gains room, so a demand does not look at its thousands of full hosts for each container.
	hopes []*place
	next  int    // of hopes; they take turns, which spreads the load
	hoped uint64 // after which call of Schedule they were last weeded

	hosts, racks wishes
}

type wishes struct {
	tally
	worthy *place // the last that was worth waiting for
	vain   uint64 // the call of Schedule in which none was worth waiting for
}

func (d *demand) wishesFor(p *place) *wishes {
	if p.isRack {
		return &d.racks
	}
	return &d.hosts
}

// Preference is how many containers an application would like on one host, or in one /rack.
type Preference struct {
	Location string
	Count    int32
}

// Prefer sets some of the preferences for a kind of container.
func (s *Scheduler) Prefer(name string, kind Kind, preferences ...Preference) {
	d := s.demand(name, kind)
	if d == nil {
		return
	}
	for batch := range slices.Chunk(preferences, touchBatch) {
		places := make([]*place, len(batch), touchBatch) // a constant capacity keeps it on the stack
		for i, preference := range batch {
			places[i] = s.place(preference.Location)
		}
		s.touch(d, places)
		for i, p := range places {
			s.prefer(d, p, max(0, batch[i].Count))
		}
		s.forgetIfUnused(places...) // only now, since a batch may name one twice
	}
}

const touchBatch = 16

// touch brings into the cache what prefer will need. Here the misses overlap; there, each would wait for the last.
func (s *Scheduler) touch(d *demand, places []*place) {
	for _, p := range places {
		s.touched += d.wishesFor(p).touch(p)
		if n := len(p.wanters); n > 0 && p.wanters[0] == p.wanters[n-1] { // only to load both ends
			s.touched++
		}
	}
}

// prefer sets one count. The caller forgets the place if nothing else uses it.
func (s *Scheduler) prefer(d *demand, p *place, count int32) {
	w := d.wishesFor(p)
	switch change := w.set(p, count); {
	case change > 0:
		if p.wanted++; !p.isRack {
			p.wanters = append(p.wanters, d)
			s.hope(d, p)
		}
		s.wake(d)
	case change < 0:
		if p.wanted--; !p.isRack {
			i, last := slices.Index(p.wanters, d), len(p.wanters)-1
			p.wanters[i], p.wanters[last] = p.wanters[last], nil
			p.wanters = p.wanters[:last]
		}
		if w.worthy == p {
			w.worthy = nil
		}
		if w.size == 0 {
			s.wake(d)
		}
	}
}

// countDown follows a grant.
func (s *Scheduler) countDown(d *demand, n *node) {
	for _, p := range []*place{n.host, n.rack} {
		if count := d.wishesFor(p).count(p); count > 0 {
			s.prefer(d, p, count-1)
		}
	}
}

func (s *Scheduler) clearPreferences(d *demand) {
	for _, w := range []*wishes{&d.hosts, &d.racks} {
		for _, p := range slices.Collect(w.places()) {
			s.prefer(d, p, 0)
			s.forgetIfUnused(p)
		}
	}
}

// hope has a demand look at a host that it wants, if that has room.
func (s *Scheduler) hope(d *demand, host *place) {
	if !host.room.holds(d.Size) {
		return
	}
	if s.weedHopes(d); len(d.hopes) > 2*d.hosts.size {
		stamp := s.nextSerial()
		d.hopes = slices.DeleteFunc(d.hopes, func(p *place) bool {
			if p.stamp == stamp || !p.room.holds(d.Size) || d.hosts.count(p) == 0 {
				return true
			}
			p.stamp = stamp
			return false
		})
	}
	d.hopes = append(d.hopes, host)
	s.wake(d)
}

// weedHopes drops all that are older than the end of the last Schedule, if that left no room for the demand anywhere.
// So on a full cluster, where room is taken as soon as it comes free, no demand looks at the hosts that it has missed.
func (s *Scheduler) weedHopes(d *demand) {
	if d.hoped != s.calls && !slices.ContainsFunc(s.leftOver, func(room Resource) bool { return room.holds(d.Size) }) {
		d.hopes = d.hopes[:0]
	}
	d.hoped = s.calls
}

// renewHopes is for when hosts that were dropped may do after all.
func (s *Scheduler) renewHopes(d *demand) {
	d.hoped = s.calls
	d.hopes = slices.SortedFunc(d.hosts.places(), func(a, b *place) int { return cmp.Compare(a.name, b.name) })
	s.wake(d)
}

// announce tells demands of the places that have gained room for them.
func (s *Scheduler) announce() {
	for _, n := range s.gained {
		s.serveLaggards(n)
	}
	for _, n := range s.gained {
		if n.hasGained = false; n.least.holds(n.room) { // it has been taken or claimed again
			continue
		}
		for _, d := range n.host.wanters {
			if !n.least.holds(d.Size) {
				s.hope(d, n.host)
			}
		}
		s.wakeRackSleepers(n.rack)
	}
	s.gained = s.gained[:0]
}

// onHost returns a node with room on a host that the demand wants, or nil.
func (d *demand) onHost(shunned func(*node) bool) (best *node) {
	for found := 0; found < min(choices, len(d.hopes)); {
		if d.next >= len(d.hopes) {
			d.next = 0
		}
		host := d.hopes[d.next]
		if n := host.roomiest(d.Size, shunned); n != nil && d.hosts.count(host) > 0 {
			best, found, d.next = roomier(best, n), found+1, d.next+1
		} else {
			last := len(d.hopes) - 1
			d.hopes[d.next], d.hopes = d.hopes[last], d.hopes[:last]
		}
	}
	return best
}

// inRack does the same for racks. It goes through the nodes with room, which a full cluster has few of, until it would be quicker to ask each rack.
func (s *Scheduler) inRack(d *demand, shunned func(*node) bool) *node {
	looks := d.racks.size
	best := s.open.roomiest(d.Size, func(n *node) bool {
		if looks--; looks < 0 {
			return false // ends the search, whose result is then not used
		}
		return d.racks.count(n.rack) == 0 || shunned != nil && shunned(n)
	})
	if looks >= 0 {
		return best
	}
	best = nil
	for rack := range d.racks.places() {
		best = roomier(best, rack.roomiest(d.Size, shunned))
	}
	return best
}
