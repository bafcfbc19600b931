package scheduler

import (
	"slices"
	"time"
)

// Placement is one container's room.
type Placement struct {
	App, Node string
	Kind
	LastResort bool          // the ask avoids the node
	Container  string        // for the caller, to know it by
	Waited     time.Duration // since its application last had no such ask open

	app          *app
	node         *node // nil once it has been released
	at           int   // among its node's
	serial       uint64
	older, newer *Placement // of its application

	doomed  bool // by the review that is under way
	ground  ground
	taker   *app
	warned  time.Time // since when it has been reclaimed
	stopped bool      // it has been preempted
}

// tenant is a placement in its node's list. It repeats the application, so that a search can pass over most placements without loading them.
type tenant struct {
	*Placement
	app *app
}

func (t tenant) moveTo(index int) { t.at = index }

// Occupy takes room for a container that Schedule did not place, such as one of an earlier leader. Its node must have been added.
func (s *Scheduler) Occupy(p *Placement) {
	a := s.apps[p.App]
	if a == nil { // it has ended, and its containers are ending
		a = &app{queue: s.root, user: new(user)}
	}
	s.occupy(p, a, s.nodes[p.Node])
}

func (s *Scheduler) occupy(p *Placement, a *app, n *node) {
	p.app, p.node, p.serial = a, n, s.nextSerial()
	if p.older, p.newer, a.newest = a.newest, nil, p; p.older != nil {
		p.older.newer = p
	}
	if p.Master {
		a.master = p
	}
	n.tenants.add(tenant{p, a})
	s.post(a, n, p.Master, ledger{containers: 1, used: p.Size})
	s.rerank(a)
}

// Release gives a container's room back. It may be told more than once.
func (s *Scheduler) Release(p *Placement) {
	a, n := p.app, p.node
	if n == nil {
		return
	}
	if p.older != nil {
		p.older.newer = p.newer
	}
	if p.newer != nil {
		p.newer.older = p.older
	} else {
		a.newest = p.older
	}
	if a.master == p {
		a.master = nil
	}
	p.node, p.older, p.newer = nil, nil, nil
	n.tenants.remove(p.at)
	s.post(a, n, p.Master, ledger{containers: -1, used: p.Size.times(-1)})
	s.rerank(a)
	s.ripen(n)
	s.noteGap(n)
}

// placeAll gives out room: first what has been claimed, then the rest in order.
func (s *Scheduler) placeAll() {
	for again := true; again; {
		before := len(s.outcome.Placed)
		s.serveClaims()
		s.announce()
		someWereSetAside := s.serve(s.anyLineFits, s.lineCanMove, s.placeOne)
		// A user's share grows with what the others hold, and a placement may have made a claim needless.
		again = someWereSetAside && len(s.outcome.Placed) > before || len(s.gained) > 0
	}
}

// anyLineFits spares a full cluster the look at every queue.
func (s *Scheduler) anyLineFits() bool {
	return slices.ContainsFunc(s.sizes, func(size sized) bool { return s.open.roomiest(size.Resource, nil) != nil })
}

// lineCanMove reports whether nothing stands in the way of the first demand of a line that would stop all behind it too.
func (s *Scheduler) lineCanMove(d *demand) bool {
	return s.open.roomiest(d.Size, nil) != nil && s.queueObstacle(d, d.view()).kind == none
}

func (s *Scheduler) placeOne(d *demand) {
	if s.userObstacle(d, d.view()).kind != none {
		s.setAside(d)
		return
	}
	shunned := s.shunned(d)
	anywhere := s.open.roomiest(d.Size, shunned)
	if anywhere == nil {
		s.setAside(d)
	} else if n := s.nearest(d, anywhere, shunned); n != nil {
		s.grant(d, n)
	}
}

func (s *Scheduler) grant(d *demand, n *node) {
	a := d.app
	p := &Placement{App: a.name, Node: n.name, Kind: d.Kind, LastResort: d.avoids(n), Waited: s.now.Sub(d.opened)}
	s.outcome.Placed = append(s.outcome.Placed, p)
	s.countDown(d, n)
	s.setTotal(d, d.total-1)
	s.occupy(p, a, n)
	d.served, a.preempted = s.now, false
	s.endReservations(d)
	s.notePassing(p)
}
