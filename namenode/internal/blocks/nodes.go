package blocks

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Node is a datanode at one moment. It never changes.
type Node struct {
	*fspb.Datanode
	Standing
	Space       *fspb.Space
	Volumes     []*fspb.Volume
	Replicas    int64
	LastContact time.Time // for people only

	// Times are summed from ticks, so that neither a pause of this process nor a step of its clock counts.
	silent, unlisted time.Duration
}

// Standing is all that decides what a datanode's replicas count for, and whether it can take more.
type Standing struct {
	Service  fspb.DatanodeRecord_Service
	Session  int // counts its attachments
	Attached bool
	Listed   bool // it has reported all its replicas since it last attached
	Awaited  bool // it has not, and until it does nobody knows which blocks lack a replica
	Stale    bool // it has missed some heartbeats
	Dead     bool
	Gone     bool // another datanode has its address, or an operator has given it up
	roomy    bool
}

// Up reports whether the datanode can be asked for something.
func (s Standing) Up() bool { return s.Attached && !s.Dead }

// InService reports whether no operator has asked the datanode to leave.
func (s Standing) InService() bool { return s.Service == fspb.DatanodeRecord_IN_SERVICE }

// InMaintenance includes entering it.
func (s Standing) InMaintenance() bool {
	return s.Service == fspb.DatanodeRecord_ENTERING_MAINTENANCE || s.Service == fspb.DatanodeRecord_IN_MAINTENANCE
}

// Leaving reports whether the datanode is on its way out of service.
func (s Standing) Leaving() bool {
	return s.Service == fspb.DatanodeRecord_DECOMMISSIONING || s.Service == fspb.DatanodeRecord_ENTERING_MAINTENANCE
}

// update replaces the session's Node with a changed copy. The caller holds the lock.
func (s *Session) update(change func(*Node)) {
	n, limits := *s.node, s.m.config
	change(&n)
	n.Stale, n.Dead = n.silent >= limits.StaleAfter, n.silent >= limits.DeadAfter || n.Gone
	n.Awaited = !n.Listed && !n.Dead && n.unlisted < limits.DeadAfter && n.Service != fspb.DatanodeRecord_DECOMMISSIONED
	n.roomy = n.Space.GetFree() >= limits.Room
	if n.Standing != s.node.Standing {
		s.m.NodesChanged.Broadcast()
	}
	s.node = &n
}

// sessionOf returns the latest session of a datanode, or makes one that has ended. The caller holds the lock.
func (m *Map) sessionOf(datanode *fspb.Datanode) (*Session, error) {
	if known := m.slots[datanode.Id]; known != 0 {
		return m.sessions[known-1], nil
	}
	if len(m.sessions) == math.MaxUint16 {
		return nil, fault.NoRoom.Errorf("a namenode takes at most %d datanodes", math.MaxUint16)
	}
	s := m.newSession(slot(len(m.sessions)+1), &Node{Datanode: datanode})
	s.end()
	m.sessions, m.slots[datanode.Id] = append(m.sessions, s), s.slot
	return s, nil
}

// Enrol takes in what the namespace has recorded of a datanode, which need not have attached.
func (m *Map) Enrol(record *fspb.DatanodeRecord) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, err := m.sessionOf(record.Datanode)
	if err != nil {
		return err
	}
	s.update(func(n *Node) {
		if n.Service = record.Service; n.Session == 0 {
			n.Gone = slices.ContainsFunc(m.sessions, func(other *Session) bool { return other.node.Attached && other.node.Address == n.Address })
			if record.Dead {
				n.silent = max(n.silent, m.config.DeadAfter)
			}
		}
	})
	return nil
}

// Forget gives up on a datanode that is down. Should it return after all, it is taken for a new one.
func (m *Map) Forget(id string) {
	m.updateAll(func(n *Node) { n.Gone = n.Gone || n.Id == id && !n.Attached })
}

// Tick lets some time pass.
func (m *Map) Tick(elapsed time.Duration) {
	m.updateAll(func(n *Node) {
		if n.silent += elapsed; !n.Listed {
			n.unlisted += elapsed
		}
	})
}

// StopAwaiting gives up on the listings that have not come.
func (m *Map) StopAwaiting() {
	m.updateAll(func(n *Node) {
		if !n.Listed {
			n.unlisted = m.config.DeadAfter
		}
	})
}

func (m *Map) updateAll(change func(*Node)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sessions {
		s.update(change)
	}
}

// Nodes lists the datanodes, but for those that are gone.
func (m *Map) Nodes() []*Node { return m.NodesWhere(func(n *Node) bool { return !n.Gone }) }

// NodesWhere lists some of the datanodes.
func (m *Map) NodesWhere(match func(*Node) bool) (nodes []*Node) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, s := range m.sessions {
		if match(s.node) {
			nodes = append(nodes, s.node)
		}
	}
	return nodes
}

// Awaited lists the datanodes whose replicas are not known yet.
func (m *Map) Awaited() []*Node { return m.NodesWhere(func(n *Node) bool { return n.Awaited }) }

// First returns a datanode that matches, or nil.
func (m *Map) First(match func(*Node) bool) *Node {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, s := range m.sessions {
		if match(s.node) {
			return s.node
		}
	}
	return nil
}

// Complete reports whether no datanode is awaited.
func (m *Map) Complete() bool { return m.First(func(n *Node) bool { return n.Awaited }) == nil }

// Listing reports whether some datanode is in the middle of listing its replicas.
func (m *Map) Listing() bool {
	return m.First(func(n *Node) bool { return n.Awaited && n.Attached && !n.Stale }) != nil
}

// Client is where a reader or writer runs.
type Client struct{ Host, Rack string }

// ClientAt takes a host's rack from a datanode on it.
func (m *Map) ClientAt(host string) Client {
	if n := m.First(func(n *Node) bool { return isAt(n.Datanode, host) }); n != nil {
		return Client{host, n.Rack}
	}
	return Client{Host: host}
}

// isAt parses few addresses, since most differ within their first bytes.
func isAt(node *fspb.Datanode, host string) bool {
	return strings.HasPrefix(strings.TrimPrefix(node.Address, "["), host) && port.Host(node.Address) == host
}

// Space sums the disks of the datanodes that are up. One that is out of service offers no room.
func (m *Map) Space() *fspb.Space {
	total := new(fspb.Space)
	for _, node := range m.NodesWhere((*Node).Up) {
		if total.Used += node.Space.GetUsed(); node.InService() {
			total.Capacity += node.Space.GetCapacity()
			total.Free += node.Space.GetFree()
		} else {
			total.Capacity += node.Space.GetUsed()
		}
	}
	return total
}
