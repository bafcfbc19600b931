package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

// Who may take from whom. A loser is left better off than the taker was, or is the younger of two that are stuck,
// so nothing is taken back and forth.

// kept is the share by which an account gives: without what it is about to lose or has only been promised.
func (s *Scheduler) kept(a *account, less Resource) float64 {
	return a.used.minus(a.doomed).minus(less).shareOf(s.offer)
}

// expected is the share by which an account takes: with all that it has or has been promised.
func (s *Scheduler) expected(a *account, more Resource) float64 {
	return a.used.plus(a.claimed).plus(more).shareOf(s.offer)
}

// isDonor reports whether an application might have to give way to the demand. It is judged before anything is taken from it.
func (s *search) isDonor(a *app) bool {
	if a.judgedIn != s.serial {
		q, taker := a.queue, s.demand.app
		// Small differences within a queue even out as containers end, and are not worth lost work.
		unfair := q == taker.queue && q.PreemptableWithin && !q.FIFO && a.priority <= taker.priority &&
			s.kept(&a.account, nothing) > 2*s.expected(&taker.account, nothing)
		a.judgedIn, a.mustGive = s.serial, a.containers > 0 && (unfair || s.owes(q, taker.queue) || blocksForever(a, s.demand, s.stuckIn))
	}
	return a.mustGive
}

// mayHaveDonors is a quick test for a whole leaf.
func (s *search) mayHaveDonors(q *queue) bool {
	return s.stuckIn != nil || q == s.demand.app.queue || s.owes(q, s.demand.app.queue)
}

func (s *search) hasDonors() bool {
	return slices.ContainsFunc(s.leaves, func(q *queue) bool { return s.mayHaveDonors(q) && slices.ContainsFunc(q.apps, s.isDonor) })
}

// donor is an application with the share by which it gives. Those with the least right to their room come first.
type donor struct {
	*app
	rank float64
}

func (d donor) before(o donor) bool {
	return cmp.Or(cmp.Compare(d.priority, o.priority), cmp.Compare(o.rank, d.rank), cmp.Compare(o.serial, d.serial)) < 0
}

func (donor) moveTo(int) {} // only the first is ever removed

// donors yields them all in order. Most searches end with the first few, so the rest are never sorted.
func (s *search) donors(yield func(*app) bool) {
	leaves := slices.DeleteFunc(slices.Clone(s.leaves), func(q *queue) bool { return !s.mayHaveDonors(q) })
	slices.SortStableFunc(leaves, func(a, b *queue) int { return cmp.Compare(s.level(b), s.level(a)) })
	found := &s.ranking
	for _, q := range leaves {
		found.items = found.items[:0]
		for _, a := range slices.Backward(q.apps) { // the newest win ties, and so need not be moved up
			if s.isDonor(a) {
				found.add(donor{a, s.rank(a)})
			}
		}
		for ; len(found.items) > 0; found.remove(0) {
			if !yield(found.items[0].app) {
				return
			}
		}
	}
}

// owes reports whether one leaf is above its guarantee at the cost of another: of that itself, or of a queue above it.
func (s *Scheduler) owes(giver, taker *queue) bool {
	above, below := fork(giver, taker)
	if above == below || !giver.Preemptable || below.levelAt(s.expected(&below.account, nothing)) >= 1-rounding {
		return false
	}
	for q := giver; q != above.parent; q = q.parent {
		if q.levelAt(s.kept(&q.account, nothing)) <= 1+rounding {
			return false
		}
	}
	return true
}

// blocksForever reports whether an application must give up its master to an older one,
// because a queue holds nothing but masters that wait for each other's room.
func blocksForever(a *app, d *demand, stuckIn *queue) bool {
	allowed := a.queue.Preemptable && (a.queue != d.app.queue || a.queue.PreemptableWithin)
	return stuckIn != nil && allowed && stuckIn.contains(a.queue) && seniority(d.app, a) < 0 &&
		slices.ContainsFunc(a.demands, func(other *demand) bool { return other.total > 0 && !other.sleeping })
}

// ground is why a container may be taken.
type ground int

const (
	groundless ground = iota
	guarantee
	fairness
	deadlock
)

// groundToTake judges one container of a donor.
func (s *Scheduler) groundToTake(p *Placement, d *demand, stuckIn *queue) ground {
	giver, taker := p.app, d.app
	switch above, below := fork(giver.queue, taker.queue); {
	case p.Master && giver.hasWorkers(promised):
	case p.Master && blocksForever(giver, d, stuckIn):
		return deadlock
	case above != below:
		left, had := above.levelAt(s.kept(&above.account, p.Size)), below.levelAt(s.expected(&below.account, nothing))
		if s.owes(giver.queue, taker.queue) && left > had+rounding {
			return guarantee
		}
	case !p.Master:
		left := s.kept(&giver.account, p.Size)
		if left > s.expected(&taker.account, nothing) && left >= s.expected(&taker.account, d.Size) {
			return fairness
		}
	}
	return groundless
}

func (g ground) explain(taker *app) string {
	switch g {
	case guarantee:
		return fmt.Sprintf("it was preempted for %s, since its own queue was above its guarantee and %s was not", taker.name, taker.queue.Path)
	case fairness:
		return fmt.Sprintf("it was preempted for %s, which held less than half as much of the queue %s", taker.name, taker.queue.Path)
	}
	return fmt.Sprintf("it was preempted for the older %s, since masters left no room for any work", taker.name)
}
