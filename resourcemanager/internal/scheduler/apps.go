package scheduler

import (
	"cmp"
	"slices"
	"time"
)

// App describes an application.
type App struct {
	Queue    string // the path of a leaf
	User     string
	Priority int32 // higher is sooner
}

// Kind is what asks are counted by.
type Kind struct {
	Priority int32 // lower is sooner
	Size     Resource
	Master   bool
}

type app struct {
	name     string
	queue    *queue
	user     *user
	priority int32
	serial   uint64
	account
	demands []*demand // by priority

	newest    *Placement // the head of a list of all its placements
	master    *Placement
	preempted bool   // it has lost a container since it last got one
	judgedIn  uint64 // the last search that has asked whether it is a donor
	mustGive  bool   // the answer

	reason  reason
	waiting string // that in words
	told    Notice
}

// demand is the open asks of one kind. What is read of each that wants a host, when that gains room, comes first.
type demand struct {
	Kind
	standing
	preferences

	lag     float64 // above 0 while it has first call on gaps
	app     *app
	total   int
	avoided []string  // nodes and hosts
	opened  time.Time // since when total has been above 0
	serial  uint64    // as of then
	served  time.Time // when it was opened or last got a container

	patience
	starvation
}

// AddApp adds an application without asks, which Admit has let in.
func (s *Scheduler) AddApp(name string, description App) {
	a := &app{name: name, priority: description.Priority, serial: s.nextSerial(), told: Notice{App: name}}
	a.join(s.queues[description.Queue], description.User)
	s.apps[name], s.arrived = a, append(s.arrived, a)
}

// RemoveApp drops an application's asks. Its placements stay until they are released.
func (s *Scheduler) RemoveApp(name string) {
	if a := s.apps[name]; a != nil {
		s.ClearAsks(name)
		a.leave()
		delete(s.apps, name)
		s.arrived = slices.DeleteFunc(s.arrived, func(other *app) bool { return other == a })
	}
}

// ClearAsks drops an application's asks. Its next master, or session, is taken to know of nobody who waits.
func (s *Scheduler) ClearAsks(name string) {
	a := s.apps[name]
	if a == nil {
		return
	}
	for _, d := range a.demands {
		s.setTotal(d, 0)
		s.clearPreferences(d)
	}
	a.demands, a.told.OthersWait = nil, false
}

// Ask sets how many more containers of a kind an application wants.
func (s *Scheduler) Ask(name string, kind Kind, total int) {
	if d := s.demand(name, kind); d != nil {
		s.setTotal(d, max(0, total))
	}
}

// Avoid names the nodes, or their hosts, that those may have only if no other could ever hold one.
func (s *Scheduler) Avoid(name string, kind Kind, nodes []string) {
	if d := s.demand(name, kind); d != nil && !slices.Equal(d.avoided, nodes) {
		d.avoided = slices.Clone(nodes)
		s.dropClaims(d.claims, 0)
		s.renewHopes(d)
	}
}

// demand returns nil for an application that has been removed.
func (s *Scheduler) demand(name string, kind Kind) *demand {
	if a := s.apps[name]; a != nil {
		return a.demand(kind)
	}
	return nil
}

func (a *app) demand(kind Kind) *demand {
	for _, d := range a.demands {
		if d.Kind == kind {
			return d
		}
	}
	d := &demand{Kind: kind, app: a, standing: standing{appPriority: a.priority}}
	a.demands = append(a.demands, d)
	slices.SortStableFunc(a.demands, func(x, y *demand) int { return cmp.Compare(x.Priority, y.Priority) })
	return d
}

func (s *Scheduler) setTotal(d *demand, total int) {
	before, a := d.total, d.app
	d.total = total
	for q := a.queue; q != nil; q = q.parent {
		q.wanted = q.wanted.plus(d.Size.times(total - before))
	}
	s.dropClaims(d.claims, total)
	switch {
	case before == 0 && total > 0:
		if a.user.asks++; a.user.asks == 1 {
			a.queue.askers++
		}
		d.serial, s.fresh = s.nextSerial(), append(s.fresh, d)
		s.lineUp(d)
	case before > 0 && total == 0:
		if a.user.asks--; a.user.asks == 0 {
			a.queue.askers--
		}
		s.withdraw(d)
		d.lag, d.patience, d.starvation = 0, patience{}, starvation{}
	}
}

// openFresh gives the time to the demands that have been opened without one.
func (s *Scheduler) openFresh() {
	for _, d := range s.fresh {
		d.opened, d.served = s.now, s.now
		s.refuseIfHopeless(d)
	}
	s.fresh = nil
}

func (d *demand) avoids(n *node) bool {
	return slices.Contains(d.avoided, n.name) || slices.Contains(d.avoided, n.host.name)
}

// shunned returns the test for the nodes that a demand keeps off. It is nil if there are none, or if it would wait for the others forever.
func (s *Scheduler) shunned(d *demand) func(*node) bool {
	if len(d.avoided) > 0 && s.all.roomiest(d.Size, func(n *node) bool { return d.avoids(n) || !n.couldHold(d.Size) }) != nil {
		return d.avoids
	}
	return nil
}
