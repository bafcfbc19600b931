package scheduler

import (
	"cmp"
	"slices"
	"time"
)

const (
	// shallowSearch is how many containers a search may always look at. One that looks at more in vain must be paid for
	// with time, so that a large cluster is not combed at every review: by all searches, and far longer by its own demand's.
	shallowSearch = 32
	restOfAll     = 2 * time.Millisecond
	restOfDemand  = 50 * time.Millisecond

	// usualTenants is how many containers of one node a search can list without allocating.
	usualTenants = 16
)

// search looks for the containers whose end would make room for one of a demand.
type search struct {
	*Scheduler
	serial   uint64
	demand   *demand
	shunned  func(*node) bool
	stuckIn  *queue // holds only masters, which are in the demand's way
	masters  bool   // they may be taken
	deep     bool
	looked   int // at how many containers
	cutShort bool
}

// failure is the last search for a demand of a line that has found nothing, in the review that is under way.
type failure struct {
	searched, hadDonors bool
	priority            int32
}

// wouldSearchInVain judges a demand further back in the line, which has no more right, but may know of nodes that it has cleared before.
func (f failure) wouldSearchInVain(d *demand) bool {
	return f.searched && f.priority == d.app.priority && (!f.hadDonors || len(d.recalled) == 0)
}

// preemptFor claims room for a demand at the cost of others, if it has the right and the container would then fit.
func (s *Scheduler) preemptFor(d *demand, o obstacle) bool {
	l := d.line
	typical := len(d.avoided) == 0 && o.kind != userLimit // and so those behind it would fail as well
	if o.kind != noRoom && o.kind != queueMaximum && o.kind != userLimit || l.wouldSearchInVain(d) {
		return false
	}
	var stuckIn *queue
	if !d.Master && o.kind != userLimit && !o.scope.hasWorkers(held) && len(d.claims) == 0 {
		stuckIn = o.scope
	}
	deep := !s.now.Before(s.nextDeepSearch) && !s.now.Before(d.nextDeepSearch)
	ofWorkers := search{Scheduler: s, serial: s.nextSerial(), demand: d, shunned: s.shunned(d), stuckIn: stuckIn, deep: deep}
	hasDonors := ofWorkers.hasDonors()
	if hasDonors {
		ofAll := ofWorkers
		ofAll.serial, ofAll.masters = s.nextSerial(), true
		if ofWorkers.run() || !ofWorkers.cutShort && ofAll.run() {
			return true
		}
		if looked := time.Duration(ofWorkers.looked); deep && looked > shallowSearch {
			s.nextDeepSearch, d.nextDeepSearch = s.now.Add(looked*restOfAll), s.now.Add(looked*restOfDemand)
		}
	}
	if typical && stuckIn == nil {
		l.failure = failure{searched: true, hadDonors: hasDonors, priority: d.app.priority}
	}
	return false
}

func (s *search) run() bool {
	before := len(s.victims)
	var n *node
	if s.getUnderLimits() {
		n = s.findNode(s.victims[before:])
	}
	if n == nil {
		s.spareFrom(before)
		return false
	}
	// A small container that was taken first may be needless after a large one.
	for i := len(s.victims) - 2; i >= before; i-- {
		p := s.victims[i]
		if s.countDoomed(p, -1); s.fits(n) && s.limitObstacle(s.demand, promised).kind == none {
			s.victims = slices.Delete(s.victims, i, i+1)
		} else {
			s.countDoomed(p, +1)
		}
	}
	for _, p := range s.victims[before:] {
		s.rerank(p.app)
	}
	s.addClaim(&claim{demand: s.demand, node: n})
	return true
}

// candidates yields the containers of the donors, the newest of each first.
func (s *search) candidates(yield func(*Placement) bool) {
	for a := range s.donors {
		for p := a.newest; p != nil; p = p.older {
			if p.doomed {
				continue
			}
			s.looked++
			if s.cutShort = !s.deep && s.looked > shallowSearch; s.cutShort || !yield(p) {
				return
			}
		}
	}
}

func (s *search) ground(p *Placement) ground {
	if p.doomed || !s.isDonor(p.app) || p.Master && !s.masters {
		return groundless
	}
	return s.groundToTake(p, s.demand, s.stuckIn)
}

func (s *search) take(p *Placement) {
	if g := s.ground(p); g != groundless {
		p.ground, p.taker = g, s.demand.app
		s.doom(p)
	}
}

// getUnderLimits takes containers, on any node, until the demand's queues and user may have another.
func (s *search) getUnderLimits() bool {
	d := s.demand
	isUnder := func() bool { return s.limitObstacle(d, promised).kind == none }
	if isUnder() {
		return true
	}
	for a := range s.donors {
		for p := a.newest; p != nil; p = p.older {
			o := s.limitObstacle(d, promised)
			helps := o.kind == queueMaximum && o.scope.contains(a.queue) || o.kind == userLimit && a.user == d.app.user
			if !helps {
				break
			}
			s.take(p)
		}
	}
	return isUnder()
}

// findNode prefers a node that needs no further victim, then one whose victims have been told,
// then that of the newest container: on a host that the demand wants, if that is among the first few.
func (s *search) findNode(taken []*Placement) *node {
	d := s.demand
	if n := s.open.roomiest(d.Size, s.shunned); n != nil {
		return n
	}
	for _, p := range taken {
		if s.suits(p.node) && s.fits(p.node) {
			return p.node
		}
	}
	for i, n := range d.recalled {
		if s.clear(n) {
			d.recalled = slices.Delete(d.recalled, i, i+1)
			return n
		}
	}
	clears := func(p *Placement) bool {
		return p.node.searched != s.serial && s.ground(p) != groundless && s.clear(p.node)
	}
	for p := range s.candidates {
		if d.hosts.size == 0 || s.looked >= shallowSearch {
			break
		} else if d.hosts.count(p.node.host) > 0 && clears(p) {
			return p.node
		}
	}
	s.looked = 0
	for p := range s.candidates {
		if clears(p) {
			return p.node
		}
	}
	return nil
}

func (s *search) suits(n *node) bool {
	return !n.closed && n.capacity.holds(s.demand.Size) && (s.shunned == nil || !s.shunned(n))
}

// prospect returns a node's room once its victims have gone. What a reservation has yet to gather is not theirs to give.
func (n *node) prospect() Resource {
	room := n.capacity.minus(promised(&n.ledger))
	if r := n.reservation; r != nil {
		return room.plus(r.demand.Size).minus(r.gathered)
	}
	return room
}

func (s *search) fits(n *node) bool { return n.prospect().holds(s.demand.Size) }

// clear takes containers on a node until the demand's fits, or takes none.
func (s *search) clear(n *node) bool {
	if n.searched == s.serial || !s.suits(n) {
		return false
	}
	n.searched = s.serial
	ofDonors, most := make([]*Placement, 0, usualTenants), n.prospect()
	for _, t := range n.tenants {
		if s.isDonor(t.app) {
			ofDonors, most = append(ofDonors, t.Placement), most.plus(t.Size)
		}
	}
	if !most.holds(s.demand.Size) {
		return false
	}
	before := len(s.victims)
	slices.SortFunc(ofDonors, expendability)
	for _, p := range ofDonors {
		if s.fits(n) {
			break
		}
		if p.Size.Cores > 0 || n.prospect().MemoryMB < s.demand.Size.MemoryMB {
			s.take(p)
		}
	}
	if !s.fits(n) {
		s.spareFrom(before)
		return false
	}
	return true
}

// expendability puts masters last, those that have been told first, and otherwise the newest, which have done least.
func expendability(p, q *Placement) int {
	class := func(p *Placement) int {
		switch {
		case p.Master:
			return 2
		case p.warned.IsZero():
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(class(p), class(q)), cmp.Compare(q.serial, p.serial))
}

func (s *Scheduler) doom(p *Placement) {
	s.victims = append(s.victims, p)
	s.countDoomed(p, +1)
}

func (s *Scheduler) spareFrom(i int) {
	for _, p := range s.victims[i:] {
		s.countDoomed(p, -1)
	}
	s.victims = s.victims[:i]
}

func (s *Scheduler) countDoomed(p *Placement, sign int) {
	p.doomed = sign > 0
	s.post(p.app, p.node, p.Master, ledger{doomed: p.Size.times(sign)})
}

// sentence ends a review: it spares those of the last that are no longer needed, warns new victims, and stops those whose grace is over.
func (s *Scheduler) sentence(earlier []*Placement) {
	for _, p := range earlier {
		if !p.doomed {
			p.warned = time.Time{}
		}
	}
	for _, p := range s.victims {
		s.countDoomed(p, -1)
		if p.stopped {
			continue
		}
		if p.warned.IsZero() {
			p.warned = s.now
			s.outcome.Reclaimed = append(s.outcome.Reclaimed, p)
		}
		if due := p.warned.Add(s.plan.Grace); !s.now.Before(due) {
			p.stopped, p.app.preempted = true, true
			s.outcome.Preempted = append(s.outcome.Preempted, p)
		} else if due.Before(s.nextReview) {
			s.nextReview = due
		}
	}
}

// Why says for whom and on what ground a container has been reclaimed.
func (p *Placement) Why() string { return p.ground.explain(p.taker) }
