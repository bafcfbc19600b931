package scheduler

import (
	"fmt"
	"strings"

	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
)

// reason is all that the words for a wait depend on, so that they are written only when they change.
type reason struct {
	obstacle
	ask        Kind
	settings   *capacity.Queue // of the scope
	limit      Resource
	user       string
	nodes      census
	reserving  bool
	preempting bool
}

// census says why each node has no room for a container.
type census struct{ all, lackMemory, lackCores, claimed, avoided, closed int }

func (s *Scheduler) reasonOf(d *demand, censuses map[Resource]census) reason {
	r := reason{ask: d.Kind, reserving: d.reserves > 0, preempting: len(d.claims) > d.reserves}
	switch {
	case len(s.nodes) == 0:
		return reason{obstacle: obstacle{kind: noNodes}}
	case s.all.roomiest(d.Size, nil) == nil:
		return reason{obstacle: obstacle{kind: tooLarge}, ask: d.Kind, limit: s.all.most()}
	case s.offer == nothing:
		r.obstacle = obstacle{noRoom, s.root}
	default:
		r.obstacle = s.obstacle(d, d.view())
	}
	switch r.kind {
	case none:
		r.obstacle = obstacle{preferredBusy, s.root}
	case queueMaximum:
		r.limit = r.scope.limit
	case userLimit, userShare:
		r.limit, r.user = r.scope.userLimit, d.app.user.name
	case noRoom:
		if r.nodes = censuses[d.Size]; len(d.avoided) > 0 {
			r.nodes = s.census(d)
		} else if r.nodes.all == 0 {
			r.nodes = s.census(d)
			censuses[d.Size] = r.nodes
		}
	}
	r.settings = r.scope.Queue
	return r
}

// census counts by the shelves of the pool, and looks only at the nodes that are avoided or claimed.
func (s *Scheduler) census(d *demand) census {
	open, lackCores := s.open.count(d.Size.Cores)
	c := census{all: len(s.nodes), closed: len(s.nodes) - open, lackCores: lackCores, lackMemory: open - lackCores}
	stamp := s.nextSerial()
	move := func(n *node, to *int) {
		if n == nil || n.closed || n.searched == stamp {
			return
		}
		if *to++; n.room.Cores < d.Size.Cores {
			c.lackCores--
		} else {
			c.lackMemory--
		}
		n.searched = stamp
	}
	if s.shunned(d) != nil {
		for _, name := range d.avoided {
			move(s.nodes[name], &c.avoided)
			if host := s.places[name]; host != nil && !host.isRack {
				for _, n := range host.nodes {
					move(n, &c.avoided)
				}
			}
		}
	}
	for _, claim := range s.claims {
		switch n := claim.node; {
		case n == nil:
		case n.free().holds(d.Size):
			move(n, &c.claimed)
		case n.free().Cores >= d.Size.Cores:
			move(n, &c.lackMemory)
		}
	}
	return c
}

func (s *Scheduler) explain(r reason) string {
	what, q := r.ask.describe(), r.settings
	var why string
	switch r.kind {
	case none:
		return ""
	case noNodes:
		return "no node manager is running; start one with `gyarn start`"
	case tooLarge:
		return s.largerThanAnyNode(r.ask)
	case preferredBusy:
		return fmt.Sprintf("%s waits a moment for a host or rack that has its data (%s)", what, conf.LocalityDelay.Name)
	case mastersMemory, mastersCores:
		share := fmt.Sprintf("%.4g%% of the memory", 100*q.MasterShare)
		if r.kind == mastersCores {
			share = fmt.Sprintf("%.4g%% of the vcores", 100*max(leastMasterCores, q.MasterShare))
		}
		why = fmt.Sprintf("with the masters of other applications, %s would take more than %s of the queue %s; raise %s",
			what, share, q.Path, q.Key(capacity.MasterShareKey))
	case queueMaximum:
		why = fmt.Sprintf("%s would take the queue %s past its maximum of %v; raise %s", what, q.Path, r.limit, q.Key(capacity.MaximumKey))
	case userLimit:
		why = fmt.Sprintf("%s would take %s past the user limit of the queue %s, which is %v, and %.4g%% of that for masters; raise %s",
			what, r.user, q.Path, r.limit, 100*q.MasterShare, q.Key(capacity.UserFactorKey))
	case userShare:
		why = fmt.Sprintf("%s holds a user's share of the queue %s while other users wait; raise %s", r.user, q.Path, q.Key(capacity.UserMinimumKey))
	case noRoom:
		why = fmt.Sprintf("no room for %s: %v", what, r.nodes)
	}
	switch {
	case r.preempting:
		why += "; room is being taken back from other applications"
	case r.reserving:
		why += "; room that comes free is reserved for it"
	}
	return why
}

func (c census) String() string {
	text := fmt.Sprintf("of %d nodes, %d lack memory and %d lack vcores", c.all, c.lackMemory, c.lackCores)
	if c.claimed > 0 {
		text += fmt.Sprintf(", %d have room that is reserved for another ask", c.claimed)
	}
	if c.closed > 0 {
		text += fmt.Sprintf(", %d are away, unhealthy or being decommissioned (see `gyarn node -list -all`)", c.closed)
	}
	if c.avoided > 0 {
		text += fmt.Sprintf(", and the application keeps off %d", c.avoided)
	}
	var keys []string
	if c.lackMemory > 0 {
		keys = append(keys, conf.NodeMemory.Name)
	}
	if c.lackCores > 0 {
		keys = append(keys, conf.NodeCores.Name)
	}
	if len(keys) > 0 {
		text += "; add nodes, or raise " + strings.Join(keys, " and ")
	}
	return text
}
