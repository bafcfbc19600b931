// Package blocks knows which datanodes are attached and which replicas they hold. This is soft state:
// each namenode learns it from the datanodes' reports, and none of it is stored.
package blocks

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
)

// slot numbers a datanode, from 1.
type slot uint16

// holders are the datanodes with the newest version of a block that any has reported. It has no pointers,
// so the collector does not scan the map, however many millions it holds.
type holders struct {
	stamp  uint64
	length int64
	slots  [4]slot // filled from the left; any more are in Map.overflow
}

// Node is a datanode that has attached at some time.
type Node struct {
	*fspb.Datanode
	Attached  bool
	Listed    bool // it has reported all its replicas since it attached
	FreeBytes int64
}

// Map holds the locations of all replicas.
type Map struct {
	// Changed fires after each report.
	Changed wake.Signal

	mu       sync.RWMutex
	sessions []*Session // the latest of each datanode, by slot-1
	blocks   map[uint64]holders
	overflow map[uint64][]slot
}

// NewMap returns an empty map.
func NewMap() *Map { return &Map{blocks: map[uint64]holders{}, overflow: map[uint64][]slot{}} }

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
	for _, replica := range report.Replicas {
		m.add(replica, s.slot)
	}
	for _, id := range report.Removed {
		m.remove(id, s.slot)
	}
	s.node.Listed, s.node.FreeBytes = s.node.Listed || report.ListedAll, report.FreeBytes
	return nil
}

func (m *Map) slots(id uint64, h *holders) []slot {
	if free := slices.Index(h.slots[:], 0); free >= 0 {
		return h.slots[:free]
	}
	return slices.Concat(h.slots[:], m.overflow[id])
}

func (m *Map) store(id, stamp uint64, length int64, slots []slot) {
	h := holders{stamp: stamp, length: length}
	if rest := slots[copy(h.slots[:], slots):]; len(rest) > 0 {
		m.overflow[id] = slices.Clone(rest)
	} else {
		delete(m.overflow, id)
	}
	if len(slots) > 0 {
		m.blocks[id] = h
	} else {
		delete(m.blocks, id)
	}
}

func (m *Map) add(replica *fspb.Block, holder slot) {
	switch h := m.blocks[replica.Id]; cmp.Or(cmp.Compare(replica.Stamp, h.stamp), cmp.Compare(replica.Length, h.length)) {
	case 1:
		m.store(replica.Id, replica.Stamp, replica.Length, []slot{holder})
	case 0:
		if slots := m.slots(replica.Id, &h); !slices.Contains(slots, holder) {
			m.store(replica.Id, h.stamp, h.length, append(slots, holder))
		}
	}
}

func (m *Map) remove(id uint64, holder slot) {
	h := m.blocks[id]
	slots := m.slots(id, &h)
	if i := slices.Index(slots, holder); i >= 0 {
		m.store(id, h.stamp, h.length, slices.Delete(slots, i, i+1))
	}
}

// Locate returns the attached datanodes that hold exactly this version of a block.
func (m *Map) Locate(block *fspb.Block) (nodes []*fspb.Datanode) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	h := m.blocks[block.Id]
	if h.stamp != block.Stamp || h.length != block.Length {
		return nil
	}
	for _, holder := range m.slots(block.Id, &h) {
		if node := m.sessions[holder-1].node; node.Attached {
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
		h := m.blocks[id]
		for _, holder := range m.slots(id, &h) {
			doomed[holder] = append(doomed[holder], &fspb.Block{Id: id, Stamp: h.stamp})
		}
	}
	for holder, replicas := range doomed {
		if s := m.sessions[holder-1]; s.node.Attached {
			s.Orders.Push(&fspb.Order{Cluster: cluster, Term: term, Delete: replicas})
		}
	}
}
