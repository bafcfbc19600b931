package scheduler

import (
	"time"
)

const (
	// reviewInterval is also how long a demand waits before room is claimed for it.
	reviewInterval = 500 * time.Millisecond

	// maxClaims bounds the work of one review.
	maxClaims = 1000
)

func (s *Scheduler) reviewIsDue() bool { return !s.nextReview.IsZero() && !s.now.Before(s.nextReview) }

// planReview keeps reviews going while anything waits.
func (s *Scheduler) planReview() {
	if s.root.wanted == nothing && len(s.victims) == 0 {
		s.nextReview = time.Time{}
		s.forgetPassers()
		return
	}
	if s.nextReview.IsZero() {
		s.nextReview = s.now.Add(reviewInterval)
	}
	s.callAgain(s.nextReview)
}

// review plans all claims afresh, by serving the demands in their usual order as if each claim were a container already and
// each victim gone. So a container is preempted only if every review during its grace has found that necessary.
func (s *Scheduler) review() {
	s.nextReview = s.now.Add(reviewInterval)
	s.noteOvertaking()
	for d := range s.demands {
		s.renewPatience(d)
		if d.recall(); d.overtaker != nil || len(d.claims) > 0 {
			s.wake(d)
		}
	}
	s.dropClaims(s.claims, 0)
	warned := s.victims
	s.planning, s.victims = true, nil
	for _, p := range warned {
		if p.stopped && p.node != nil {
			s.doom(p)
		}
	}
	s.rerankAll()
	for d := range s.demands {
		if s.refuseIfHopeless(d); d.neglected {
			s.reserve(d, s.obstacle(d, promised))
		}
	}
	for _, q := range s.leaves {
		for _, l := range q.lines {
			l.failure = failure{}
		}
	}
	s.serve(func() bool { return len(s.claims) < maxClaims }, func(*demand) bool { return true }, s.claimFor)
	s.planning = false
	s.sentence(warned)
	s.rerankAll()
	for d := range s.demands {
		d.recalled = nil
	}
}

// demands yields those that are open.
func (s *Scheduler) demands(yield func(*demand) bool) {
	for _, a := range s.arrived {
		for _, d := range a.demands {
			if d.total > 0 && !yield(d) {
				return
			}
		}
	}
}

// claimFor makes one more claim for a demand, or sets it aside.
func (s *Scheduler) claimFor(d *demand) {
	if len(d.claims) == d.total || s.now.Sub(d.opened) < reviewInterval {
		s.setAside(d)
		return
	}
	switch o := s.obstacle(d, promised); {
	case o.kind == none: // the room was claimed for one that deserves it less
		s.addClaim(&claim{demand: d, node: s.open.roomiest(d.Size, s.shunned(d))})
	case !s.preemptFor(d, o) && !s.reserve(d, o):
		s.setAside(d)
	}
}
