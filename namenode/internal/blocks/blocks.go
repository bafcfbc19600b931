// Package blocks knows which datanodes are attached and which replicas they hold. This is soft state:
// each namenode learns it from the datanodes' reports, and none of it is stored.
package blocks

import (
	"math"
	"slices"
	"sync"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
)

// slot numbers a datanode, from 1.
type slot uint16

// version is what a datanode says of its replica. The length is 0 while that is open.
type version struct {
	stamp  uint64
	length int64
}

type replica struct {
	version
	holder slot
}

// holders are up to four datanodes whose replicas of a block agree, which is nearly always all of them.
// It has no pointers, so the collector does not scan the map, however many millions it holds.
type holders struct {
	version
	slots [4]slot // filled from the left
}

// Node is a datanode that has attached at some time.
type Node struct {
	*fspb.Datanode
	Attached bool
	Listed   bool // it has reported all its replicas since it attached
	Space    *fspb.Space
}

// Map holds the locations of all replicas.
type Map struct {
	// Changed fires after each report.
	Changed wake.Signal

	mu       sync.RWMutex
	sessions []*Session // the latest of each datanode, by slot-1
	blocks   map[uint64]holders
	others   map[uint64][]replica // those that holders has no place for
}

// NewMap returns an empty map.
func NewMap() *Map { return &Map{blocks: map[uint64]holders{}, others: map[uint64][]replica{}} }

// Session is one attachment of a datanode.
type Session struct {
	Orders *wake.Queue[*fspb.Order]

	m    *Map
	slot slot
	node Node
}

// Attach starts a session, which replaces any earlier one of that datanode and all that it reported.
func (m *Map) Attach(datanode *fspb.Datanode) (*Session, error) {
	s := &Session{Orders: wake.NewQueue[*fspb.Order](), m: m, node: Node{Datanode: datanode, Attached: true}}
	m.mu.Lock()
	defer m.mu.Unlock()
	known := slices.IndexFunc(m.sessions, func(old *Session) bool { return old.node.Id == datanode.Id })
	if known < 0 {
		if len(m.sessions) == math.MaxUint16 {
			return nil, fault.NoRoom.Errorf("a namenode takes at most %d datanodes", math.MaxUint16)
		}
		m.sessions = append(m.sessions, s)
		s.slot = slot(len(m.sessions))
		return s, nil
	}
	m.sessions[known].node.Attached = false
	m.sessions[known], s.slot = s, slot(known+1)
	m.each(func(id uint64) {
		if s.node.Attached {
			m.remove(id, s.slot)
		}
	})
	return s, nil
}

// each visits every block. The caller holds mu, which each lets go of now and then so that calls are not held up.
func (m *Map) each(visit func(id uint64)) {
	visited := 0
	for id := range m.blocks {
		visit(id)
		if visited++; visited%10_000 == 0 {
			m.mu.Unlock()
			m.mu.Lock()
		}
	}
}

// Detach ends the session. Its replicas are offered to nobody until the datanode reports them again.
func (s *Session) Detach() {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.node.Attached = false
}

// Report takes in what the datanode says.
func (s *Session) Report(report *fspb.Report) error {
	m := s.m
	defer m.Changed.Broadcast()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !s.node.Attached {
		return fault.Unavailable.Errorf("the datanode has attached again")
	}
	for _, r := range report.Replicas {
		m.store(r.Id, append(m.without(r.Id, s.slot), replica{version{r.Stamp, r.Length}, s.slot}))
	}
	for _, id := range report.Removed {
		m.remove(id, s.slot)
	}
	s.node.Listed, s.node.Space = s.node.Listed || report.ListedAll, report.Space
	return nil
}

func (m *Map) replicas(id uint64) []replica {
	h, all := m.blocks[id], make([]replica, 0, len(holders{}.slots))
	for _, holder := range h.slots {
		if holder != 0 {
			all = append(all, replica{h.version, holder})
		}
	}
	return append(all, m.others[id]...)
}

func (m *Map) without(id uint64, holder slot) []replica {
	return slices.DeleteFunc(m.replicas(id), func(r replica) bool { return r.holder == holder })
}

func (m *Map) remove(id uint64, holder slot) { m.store(id, m.without(id, holder)) }

func (m *Map) store(id uint64, replicas []replica) {
	delete(m.others, id)
	if len(replicas) == 0 {
		delete(m.blocks, id)
		return
	}
	h, filled := holders{version: replicas[0].version}, 0
	for _, r := range replicas {
		if r.version == h.version && filled < len(h.slots) {
			h.slots[filled] = r.holder
			filled++
		} else {
			m.others[id] = append(m.others[id], r)
		}
	}
	m.blocks[id] = h
}

// Locate returns the attached datanodes that have all of a closed block. A truncated one has longer replicas.
func (m *Map) Locate(block *fspb.Block) []*fspb.Datanode {
	return m.locate(block.Id, func(v version) bool { return v.stamp == block.Stamp && v.length >= block.Length })
}

// LocateOpen returns those that have an open block, whose replicas take each new stamp before the namespace does.
func (m *Map) LocateOpen(block *fspb.Block) []*fspb.Datanode {
	return m.locate(block.Id, func(v version) bool { return v.stamp >= block.Stamp && (v.length == 0 || v.length >= block.Length) })
}

func (m *Map) locate(id uint64, current func(version) bool) (nodes []*fspb.Datanode) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, r := range m.replicas(id) {
		if node := m.sessions[r.holder-1].node; node.Attached && current(r.version) {
			nodes = append(nodes, node.Datanode)
		}
	}
	return nodes
}

// Nodes lists the datanodes.
func (m *Map) Nodes() []Node {
	m.mu.RLock()
	defer m.mu.RUnlock()
	nodes := make([]Node, len(m.sessions))
	for i, s := range m.sessions {
		nodes[i] = s.node
	}
	return nodes
}

// Space sums the disks of the attached datanodes.
func (m *Map) Space() *fspb.Space {
	total := new(fspb.Space)
	for _, node := range m.Nodes() {
		if node.Attached {
			total.Capacity += node.Space.GetCapacity()
			total.Used += node.Space.GetUsed()
			total.Free += node.Space.GetFree()
		}
	}
	return total
}

// IDs lists every block that has a replica.
func (m *Map) IDs() []uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	ids := make([]uint64, 0, len(m.blocks))
	m.each(func(id uint64) { ids = append(ids, id) })
	return ids
}

// OrderDelete tells the attached holders of these blocks to delete them. They stay in the map until that is reported.
func (m *Map) OrderDelete(cluster string, term uint64, ids []uint64) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	doomed := map[slot][]*fspb.Block{}
	for _, id := range ids {
		for _, r := range m.replicas(id) {
			doomed[r.holder] = append(doomed[r.holder], &fspb.Block{Id: id, Stamp: r.stamp})
		}
	}
	for holder, replicas := range doomed {
		if s := m.sessions[holder-1]; s.node.Attached {
			s.Orders.Push(&fspb.Order{Cluster: cluster, Term: term, Delete: replicas})
		}
	}
}
