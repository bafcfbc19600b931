package scheduler

import (
	"slices"
	"time"
)

const (
	// neglect is how long an application with nothing but its master is passed by smaller asks, even by those that rank higher.
	neglect = 30 * time.Second

	// firstLease is how long a reservation lasts without gaining anything. It ends because the containers that it waits for
	// may be waiting for the room that it keeps idle. The next lasts twice as long.
	firstLease = 30 * time.Second

	// nodesPerReservation limits how much of a large cluster is kept idle.
	nodesPerReservation = 10

	// candidates is how many nodes are compared for a reservation.
	candidates = 64
)

// starvation is what a demand knows of being passed over.
type starvation struct {
	overtaker      *app // got a smaller container that this demand should have had first
	neglected      bool
	claims         []*claim
	reserves       int // how many of those are reservations
	nextDeepSearch time.Time
	recalled       []*node // of its claims before this review, which it keeps to

	gathered Resource  // by its first reservation, at the last review
	gained   time.Time // when that last grew
	lapses   int
}

func (d *demand) recall() {
	for _, c := range d.claims {
		if c.node != nil {
			d.recalled = append(d.recalled, c.node)
		}
	}
}

// notePassing keeps, for the next review, the placements that are likeliest to have passed a larger ask.
func (s *Scheduler) notePassing(p *Placement) {
	for q := p.app.queue; q != nil; q = q.parent {
		i := slices.IndexFunc(q.passers, func(other *Placement) bool { return other.Size == p.Size && other.Master == p.Master })
		if i < 0 {
			q.passers = append(q.passers, p)
		} else if s.compare(p.app, q.passers[i].app) >= 0 {
			q.passers[i] = p
		}
	}
}

// noteOvertaking finds the demands that are too large for the room which keeps going to others.
func (s *Scheduler) noteOvertaking() {
	s.unchoosy, s.leastLaggard = nil, s.whole
	for d := range s.demands {
		d.lag = 0
		switch o := s.obstacle(d, d.view()); o.kind {
		case noRoom, queueMaximum, userLimit, mastersMemory:
			for q, found := d.app.queue, false; !found && q != o.scope.parent; q = q.parent {
				found = slices.ContainsFunc(q.passers, func(p *Placement) bool { return s.checkOvertaken(d, o, p) })
				if found && o.kind == noRoom && s.isLarge(d) {
					s.noteLag(d)
				}
			}
		}
	}
	s.forgetPassers()
}

func (s *Scheduler) forgetPassers() {
	s.gaps = s.gaps[:0]
	for _, q := range s.queues {
		q.passers = nil
	}
}

func (s *Scheduler) checkOvertaken(d *demand, o obstacle, by *Placement) bool {
	a, other := d.app, by.app
	if by.serial < d.serial || by.Size.holds(d.Size) || o.kind == userLimit && other.user != a.user || o.kind == mastersMemory && !by.Master {
		return false
	}
	outranked := a.queue == other.queue && (a.queue.FIFO || a.priority != other.priority)
	neglected := !outranked && !a.hasWorkers(held) && !a.preempted && s.now.Sub(d.served) >= neglect
	ahead := s.compare(a, other) < 0 || a == other && d.Priority < by.Priority
	// One that keeps getting containers, and is within a few of the other, needs no help.
	suffers := s.now.Sub(d.served) >= reviewInterval || a.queue == other.queue && s.expected(&a.account, d.Size.times(3)) < s.share(&other.account)
	// Nor does one that fits most gaps, and has only let them pass.
	if !neglected && (!ahead || !suffers || o.kind == noRoom && len(d.avoided) == 0 && !s.isLarge(d)) {
		return false
	}
	d.overtaker, d.neglected = other, neglected
	return true
}

// reserve makes a reservation for a demand that has been overtaken, and further ones until it would have caught up.
func (s *Scheduler) reserve(d *demand, o obstacle) bool {
	switch {
	case d.overtaker == nil || len(d.claims) == d.total || o.kind == mastersCores || o.kind == userShare:
		return false
	case s.reservations > len(s.nodes)/nodesPerReservation:
		return false
	case d.reserves > 0 && (o.kind != noRoom || s.compare(d.app, d.overtaker) >= 0):
		return false
	}
	c := &claim{demand: d, reserved: true}
	if o.kind == noRoom || o.kind == none {
		if c.node = s.nodeToReserve(d); c.node == nil {
			return false
		}
		c.gathered = c.node.room.atMost(d.Size)
	} else {
		c.gathered = o.scope.used.times(-1)
	}
	if d.reserves == 0 && s.hasLapsed(d, c.gathered) {
		return false
	}
	s.addClaim(c)
	return true
}

// endReservations follows a grant. It ends them all if the demand has caught up, and otherwise one under a limit, which is used up.
func (s *Scheduler) endReservations(d *demand) {
	if d.overtaker == nil {
		return
	}
	if d.neglected = false; s.compare(d.app, d.overtaker) >= 0 {
		d.overtaker = nil
	}
	for _, c := range slices.Backward(d.claims) {
		if c.reserved && (d.overtaker == nil || c.node == nil) {
			s.dropClaim(c)
		}
	}
}

func (s *Scheduler) hasLapsed(d *demand, gathered Resource) bool {
	if d.gained.Before(d.served) || gathered.atLeast(d.gathered) != d.gathered {
		d.gained, d.gathered = s.now, gathered
	}
	if s.now.Sub(d.gained) < firstLease<<d.lapses {
		return false
	}
	d.overtaker, d.neglected, d.gained, d.lapses = nil, false, time.Time{}, d.lapses+1
	return true
}

// nodeToReserve returns one that the demand has had, or else one that lacks little, if possible on a host that it wants.
func (s *Scheduler) nodeToReserve(d *demand) (best *node) {
	shunned := s.shunned(d)
	suits := func(n *node) bool {
		return n.reservation == nil && n.couldHold(d.Size) && (shunned == nil || !shunned(n))
	}
	if i := slices.IndexFunc(d.recalled, suits); i >= 0 {
		best, d.recalled = d.recalled[i], d.recalled[i+1:]
		return best
	}
	if s.all.roomiest(d.Size, nil) == nil {
		return nil
	}
	compared, least := 0, 0.0
	for n := range s.open.nodes() {
		if !suits(n) {
			continue
		}
		cost := d.Size.minus(n.room).shareOf(d.Size)
		if d.hosts.count(n.host) == 0 {
			cost++
		}
		if best == nil || cost < least {
			best, least = n, cost
		}
		if compared++; compared == candidates {
			break
		}
	}
	return best
}
