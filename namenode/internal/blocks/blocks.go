// Package blocks knows which datanodes are attached and which replicas they hold. This is soft state:
// each namenode learns it from the datanodes' reports, and none of it is stored.
package blocks

import (
	"slices"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Config says how datanodes are judged and driven.
type Config struct {
	StaleAfter, DeadAfter time.Duration // of silence
	Streams               int           // tasks that one datanode takes part in at once
	Room                  int64         // free space that is worth a NodesChanged when it comes or goes
}

// Map holds the locations of all replicas.
type Map struct {
	// Changed fires after each report.
	Changed wake.Signal
	// NodesChanged fires when a datanode becomes more or less able to hold replicas.
	NodesChanged wake.Signal

	config   Config
	sweeping sync.Mutex // taken before mu
	mu       sync.RWMutex
	sessions []*Session // the latest of each datanode, by slot-1
	slots    map[string]slot
	index    index
	unswept  []slot // of sessions that have been replaced, and whose replicas are still in the index
	lastTask uint64
}

// NewMap returns an empty map.
func NewMap(config Config) *Map {
	return &Map{config: config, slots: map[string]slot{}, index: newIndex()}
}

// Replica is what a datanode has said of its copy of a block.
type Replica struct {
	Node    *Node
	Stamp   uint64
	Length  int64 // 0 while it is open
	Corrupt bool
}

// Current reports whether the replica has missed no write to the block. A truncated block has longer replicas. They take each new
// stamp before the namespace does, and keep a later one if it is restored from a backup: the bytes that it knows are still theirs,
// also if the append that has been lost with the rest has left them open.
func (r Replica) Current(block *fspb.Block, open bool) bool {
	return r.Stamp >= block.Stamp && (r.Length >= max(1, block.Length) || r.Length == 0 && (open || r.Stamp > block.Stamp))
}

// Replicas returns all that is known of a block, also on datanodes that are down.
func (m *Map) Replicas(id uint64) []Replica {
	m.mu.RLock()
	defer m.mu.RUnlock()
	stored := m.index.get(id)
	replicas := make([]Replica, len(stored))
	for i, r := range stored {
		replicas[i] = Replica{m.sessions[r.holder-1].node, r.stamp, r.length, r.corrupt}
	}
	return replicas
}

// Reachable returns the current replicas of a block on the datanodes that are up.
func (m *Map) Reachable(block *fspb.Block, open bool) []Replica {
	return slices.DeleteFunc(m.Replicas(block.Id), func(r Replica) bool { return !r.Node.Up() || !r.Current(block, open) })
}

// Locate returns the datanodes of those replicas.
func (m *Map) Locate(block *fspb.Block, open bool) []*fspb.Datanode {
	return Holders(m.Reachable(block, open))
}

// Holders returns the datanodes of replicas.
func Holders(replicas []Replica) (nodes []*fspb.Datanode) {
	for _, r := range replicas {
		nodes = append(nodes, r.Node.Datanode)
	}
	return nodes
}

// IDs lists every block that has a replica, in no order.
func (m *Map) IDs() []uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	ids := make([]uint64, 0, len(m.index.blocks))
	m.each(func(id uint64, _ holders) { ids = append(ids, id) })
	return ids
}

// each visits every block. The caller holds mu, which each lets go of now and then so that calls are not held up.
func (m *Map) each(visit func(uint64, holders)) {
	visited := 0
	for id, h := range m.index.blocks {
		visit(id, h)
		if visited++; visited%10_000 == 0 {
			m.mu.Unlock()
			m.mu.Lock()
		}
	}
}
