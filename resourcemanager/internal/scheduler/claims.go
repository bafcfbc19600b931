package scheduler

import "slices"

// claim keeps room for one container of a demand from all others: under the limits of its queue and user, and on a node.
type claim struct {
	demand *demand
	node   *node // nil for a reservation that only a limit calls for
	at     int

	reserved bool     // it waits for containers to end by themselves
	gathered Resource // what a reservation had when it was made, which no later claim on its node may use
	follows  *claim   // the reservation that its node had
}

func (c *claim) moveTo(index int) { c.at = index }

func (s *Scheduler) addClaim(c *claim) {
	s.claims.add(c)
	c.demand.claims = append(c.demand.claims, c)
	if n := c.node; n != nil {
		if c.follows, n.claims = n.reservation, append(n.claims, c); c.reserved {
			n.reservation = c
		}
		s.ripen(n)
	}
	s.countClaim(c, +1)
	s.rerank(c.demand.app)
}

func (s *Scheduler) dropClaim(c *claim) {
	isIt := func(other *claim) bool { return other == c }
	s.claims.remove(c.at)
	c.demand.claims = slices.DeleteFunc(c.demand.claims, isIt)
	if n := c.node; n != nil {
		if n.claims = slices.DeleteFunc(n.claims, isIt); c.reserved {
			n.reservation, c.gathered = nil, nothing
		}
	}
	s.countClaim(c, -1)
}

// dropClaims cuts one of the lists that dropClaim keeps down to its first few.
func (s *Scheduler) dropClaims(claims []*claim, keep int) {
	for i := len(claims) - 1; i >= keep; i-- {
		s.dropClaim(claims[i])
	}
}

func (s *Scheduler) countClaim(c *claim, sign int) {
	d := c.demand
	if c.reserved {
		d.reserves += sign
		s.reservations += sign
	}
	s.round++
	s.post(d.app, c.node, d.Master, ledger{claimed: d.Size.times(sign)})
}

// ripen notes that a node's claims may have their room.
func (s *Scheduler) ripen(n *node) {
	if !n.ripe && len(n.claims) > 0 {
		n.ripe, s.ripe = true, append(s.ripe, n)
	}
}

// serveClaims grants those whose room has come free.
func (s *Scheduler) serveClaims() {
	nodes := s.ripe
	s.ripe = nil
	for _, n := range nodes {
		n.ripe = false
		for _, c := range slices.Clone(n.claims) {
			switch {
			case !slices.Contains(n.claims, c) || !c.available().holds(c.demand.Size):
			case s.limitObstacle(c.demand, held).kind != none:
				s.ripen(n)
			default:
				s.dropClaim(c)
				s.grant(c.demand, n)
			}
		}
	}
}

func (c *claim) available() Resource {
	if c.follows != nil {
		return c.node.free().minus(c.follows.gathered)
	}
	return c.node.free()
}
