package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
)

const (
	// settling is for how long after the first node has come a larger one is still expected.
	settling = 5 * time.Second

	// absence is for how long a node that has left is expected back.
	absence = 10 * time.Minute
)

// presumed is the node that is expected while none is known to be the largest. It is Hadoop's default for the largest container.
var presumed = Resource{8192, 4}

// Refusal is a kind of ask that has been dropped, because it could never be met.
type Refusal struct {
	App string
	Kind
	Count  int
	Reason string
}

func (k Kind) describe() string {
	if k.Master {
		return fmt.Sprintf("its master's container of %v", k.Size)
	}
	return fmt.Sprintf("a container of %v", k.Size)
}

// dateNodes gives the time to the comings and goings that have had none, and gives up on nodes that stay away.
func (s *Scheduler) dateNodes() {
	if s.firstCame {
		s.firstCame, s.settled = false, s.now.Add(settling)
	}
	for i := len(s.departed) - 1; i >= 0 && s.departed[i].missed.IsZero(); i-- {
		s.departed[i].missed = s.now
	}
	if overdue := func(n *node) bool { return s.now.Sub(n.missed) >= absence }; len(s.departed) > 0 && overdue(s.departed[0]) {
		s.forgetDeparted(overdue)
	}
}

func (s *Scheduler) knowsAllNodes(now time.Time) bool {
	return len(s.nodes) > 0 && !s.firstCame && !now.Before(s.settled)
}

// Admit returns why a leaf of the plan cannot take another application with a master of some size, or nil.
func (s *Scheduler) Admit(path string, master Resource, now time.Time) error {
	leaf := s.queues[path]
	for q := leaf; q != nil; q = q.parent {
		if bound := q.MaxApplications; int64(q.applications) >= bound.Most {
			return fault.NoRoom.Errorf("the queue %s has %d applications, and takes no more; try later, or raise %s", q.Path, q.applications, bound.Key)
		}
	}
	if why := s.hopeless(leaf, Kind{Size: master, Master: true}, nil, now); why != "" {
		return fault.Invalid.Errorf("the application can never start: %s", why)
	}
	return nil
}

// maxKinds bounds an application's demands, at all of which each of its asks and placements looks.
const maxKinds = 1000

// AdmitKind returns why an application cannot ask for another kind, or nil. It makes room by forgetting those of which it wants none.
func (s *Scheduler) AdmitKind(name string, kind Kind) error {
	a := s.apps[name]
	if a == nil || len(a.demands) < maxKinds || slices.ContainsFunc(a.demands, func(d *demand) bool { return d.Kind == kind }) {
		return nil
	}
	a.demands = slices.DeleteFunc(a.demands, func(d *demand) bool { return d.total+d.hosts.size+d.racks.size == 0 })
	if len(a.demands) >= maxKinds {
		return fault.Invalid.Errorf("an application can wait for containers of at most %d priorities and sizes at once; use fewer", maxKinds)
	}
	return nil
}

func (s *Scheduler) refuseIfHopeless(d *demand) {
	if d.total == 0 {
		return
	}
	if why := s.hopeless(d.app.queue, d.Kind, d.app.master, s.now); why != "" {
		s.outcome.Refused = append(s.outcome.Refused, Refusal{d.app.name, d.Kind, d.total, why})
		s.setTotal(d, 0)
	}
}

// hopeless says why a container would not fit even if nothing ran but its application's master, or returns "".
func (s *Scheduler) hopeless(leaf *queue, kind Kind, master *Placement, now time.Time) string {
	size := kind.Size
	switch {
	case size.MemoryMB > leaf.MaxMemoryMB.Most:
		return fmt.Sprintf("%s has more than the %d MB that %s allows", kind.describe(), leaf.MaxMemoryMB.Most, leaf.MaxMemoryMB.Key)
	case size.Cores > leaf.MaxCores.Most:
		return fmt.Sprintf("%s has more than the %d vcores that %s allows", kind.describe(), leaf.MaxCores.Most, leaf.MaxCores.Key)
	case !s.knowsAllNodes(now):
		return ""
	case s.all.roomiest(size, nil) == nil:
		return s.largerThanAnyNode(kind)
	}
	var beside Resource
	if master != nil && !kind.Master {
		beside = master.Size
		if s.all.roomiest(size, func(n *node) bool { return n == master.node && !n.capacity.minus(beside).holds(size) }) == nil {
			return fmt.Sprintf("%s does not fit beside its master's %v on the only node that is large enough, which has %v; ask for less, or raise %s",
				kind.describe(), beside, master.node.capacity, nodeSetting(size.plus(beside), master.node.capacity))
		}
	}
	for q := leaf; q != nil; q = q.parent {
		if limit := s.whole.part(q.Limit); q.Maximum < 1 && !limit.minus(beside).holds(size) {
			return fmt.Sprintf("%s would take the queue %s past its maximum of %v, even if no other application ran; ask for less, or raise %s",
				kind.describe(), q.Path, limit, q.Key(capacity.MaximumKey))
		}
	}
	return ""
}

func (s *Scheduler) largerThanAnyNode(kind Kind) string {
	most := s.all.most()
	return fmt.Sprintf("%s is larger than any node, of which none has more than %v; ask for less, or raise %s",
		kind.describe(), most, nodeSetting(kind.Size, most))
}

// nodeSetting returns the key that makes a node large enough.
func nodeSetting(size, node Resource) string {
	if size.Cores > node.Cores {
		return conf.NodeCores.Name
	}
	return conf.NodeMemory.Name
}

// Largest returns the most memory and the most cores that a container in a queue can have. With any other name, it is of any queue.
func (s *Scheduler) Largest(name string) Resource {
	q, most := s.root.Queue, s.all.most()
	if leaf, err := s.plan.Leaf(name); err == nil {
		q = leaf
	}
	if len(s.nodes) == 0 {
		most = presumed
	} else {
		most = most.atMost(s.whole.part(q.Limit))
	}
	return most.atMost(Resource{q.MaxMemoryMB.Most, q.MaxCores.Most})
}
