package scheduler

// The gap that a large container leaves is soon split among small ones, and a reservation takes long to make another.
// So a large demand that has been overtaken has first call on a gap that fits it, whichever queue's turn it is.

// gapSample is how many gaps are kept for the next review.
const gapSample = 64

// noteGap follows a container's end.
func (s *Scheduler) noteGap(n *node) {
	if len(s.gaps) < gapSample {
		s.gaps = append(s.gaps, n.room)
	}
}

// isLarge reports whether a demand fits at most half of the gaps that have opened since the last review.
func (s *Scheduler) isLarge(d *demand) bool {
	fits := 0
	for _, gap := range s.gaps {
		if gap.holds(d.Size) {
			fits++
		}
	}
	return 2*fits <= len(s.gaps)
}

// lagOf returns the fraction of its overtaker's share that a demand lacks.
func (s *Scheduler) lagOf(d *demand) float64 {
	a, other := d.app, d.overtaker
	if other == nil || s.compare(a, other) >= 0 {
		return 0
	}
	if x, y := fork(a.queue, other.queue); x != y {
		return 1 - s.level(x)/s.level(y)
	}
	if a.queue.FIFO || a.priority != other.priority {
		return 1
	}
	return 1 - s.share(&a.account)/s.share(&other.account)
}

// noteLag gives a demand first call until the next review, or until it has caught up.
func (s *Scheduler) noteLag(d *demand) {
	if d.lag = s.lagOf(d); d.lag == 0 {
		return
	}
	if s.leastLaggard = s.leastLaggard.atMost(d.Size); d.hosts.size+d.racks.size == 0 {
		s.unchoosy = append(s.unchoosy, d)
	}
}

// serveLaggards offers a node's room to those that have first call and would like it, the furthest behind first.
func (s *Scheduler) serveLaggards(n *node) {
	for d := s.furthestBehind(n); d != nil; d = s.furthestBehind(n) {
		if d.lag = s.lagOf(d); s.limitObstacle(d, promised).kind != none {
			d.lag = 0
		}
		if d.lag > 0 {
			s.wake(d)
			d.patience = patience{}
			s.grant(d, n)
		}
	}
}

func (s *Scheduler) furthestBehind(n *node) (furthest *demand) {
	if !n.room.holds(s.leastLaggard) {
		return nil
	}
	most := 0.0
	for _, demands := range [...][]*demand{n.host.wanters, s.unchoosy} {
		for _, d := range demands {
			if d.lag > most && n.room.holds(d.Size) && !d.avoids(n) {
				furthest, most = d, d.lag
			}
		}
	}
	return furthest
}
