package blocks

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Need is what a block asks of the datanodes that are to get new replicas of it.
type Need struct {
	Block     uint64
	Replicas  int
	BlockSize int64
	Client    Client
	Beside    []*fspb.Datanode  // those that have it already
	Excluded  map[string]string // datanode id: why
}

// Place chooses a pipeline, which is shorter than asked for if datanodes are few. As in Hadoop, the first replica is near the
// writer, the second in another rack, and the third beside the second, so that a block outlives a rack and crosses only once.
// If there is no datanode at all, the error says why each was passed over.
func Place(nodes []*Node, need Need) ([]*fspb.Datanode, error) {
	fit := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return !need.fits(n) })
	if len(fit) == 0 {
		return nil, need.refusal(nodes)
	}
	return need.choose(fit), nil
}

// Place chooses among all datanodes.
func (m *Map) Place(need Need) ([]*fspb.Datanode, error) {
	if fit := m.NodesWhere(need.fits); len(fit) > 0 {
		return need.choose(fit), nil
	}
	return Place(m.Nodes(), need) // for the reasons; it looks again, since one may have become fit meanwhile
}

// choose uses up fit.
func (need Need) choose(fit []*Node) []*fspb.Datanode {
	if slices.ContainsFunc(fit, func(n *Node) bool { return !n.Stale }) { // a shorter pipeline is mended later; a stuck one holds up its writer
		fit = slices.DeleteFunc(fit, func(n *Node) bool { return n.Stale })
	}
	shuffle(fit)
	chosen := slices.Clone(need.Beside)
	for range min(len(fit), need.Replicas) {
		best, least := 0, math.MaxInt
		for i, node := range fit {
			if cost := need.cost(node, chosen); cost < least {
				best, least = i, cost
			}
		}
		chosen, fit = append(chosen, fit[best].Datanode), slices.Delete(fit, best, best+1)
	}
	pipeline := chosen[len(need.Beside):]
	cachedFirst(need.Block, pipeline, func(node *fspb.Datanode) *fspb.Datanode { return node })
	return pipeline
}

func (need Need) cost(node *Node, chosen []*fspb.Datanode) int {
	if len(chosen) == 0 {
		return need.Client.distance(node.Datanode)
	}
	inRack, onHost := Neighbours(node.Datanode, chosen)
	switch {
	case len(chosen) == 2 && inRack == 1 && node.Rack == chosen[1].Rack:
		return 3 * onHost
	case inRack == len(chosen):
		return 3*onHost + 2 + inRack
	}
	return 3*onHost + 1 + inRack
}

// Neighbours counts those of others that would fail together with a datanode.
func Neighbours(node *fspb.Datanode, others []*fspb.Datanode) (inRack, onHost int) {
	for _, other := range others {
		if other.Rack == node.Rack {
			if inRack++; port.Host(other.Address) == port.Host(node.Address) {
				onHost++
			}
		}
	}
	return inRack, onHost
}

func (need Need) fits(node *Node) bool { return need.objection(node) == "" }

func (need Need) objection(node *Node) string {
	why, excluded := need.Excluded[node.Id]
	failed := func(v *fspb.Volume) bool { return v.Failure != "" }
	switch {
	case slices.ContainsFunc(need.Beside, func(holder *fspb.Datanode) bool { return holder.Id == node.Id }):
		return "has the block already"
	case node.InMaintenance():
		return "is in maintenance"
	case !node.InService():
		return "is decommissioned"
	case !node.Up():
		return "is down"
	case excluded:
		return "failed this writer (" + why + ")"
	case !node.Listed:
		return "is still starting"
	case node.Space.GetFree() >= need.BlockSize:
		return ""
	case node.Space.GetCapacity() == 0 && slices.ContainsFunc(node.Volumes, failed):
		return "has lost its disk (" + node.Volumes[slices.IndexFunc(node.Volumes, failed)].Failure + ")"
	}
	return fmt.Sprintf("has %d bytes free, and a block may need %d", node.Space.GetFree(), need.BlockSize)
}

func (need Need) refusal(nodes []*Node) error {
	if len(nodes) == 0 {
		return fault.NoRoom.Errorf("no datanode is running; start one with `gdfs start`")
	}
	var reasons []string
	remedy := "`gdfs dfsadmin -report` shows their state"
	for _, node := range nodes {
		if reasons = append(reasons, node.Address+" "+need.objection(node)); !node.Up() && node.InService() {
			remedy = "`gdfs start` restarts those that are down"
		}
	}
	return fault.NoRoom.Errorf("no datanode can take a block: %s. %s", strings.Join(reasons, "; "), remedy)
}

func (c Client) distance(node *fspb.Datanode) int {
	switch {
	case isAt(node, c.Host):
		return 0
	case node.Rack == c.Rack:
		return 1
	}
	return 2
}

// BestFirst puts replicas in the order in which to read them: the nearest first, and those that are equal at random, to spread
// the load. A corrupt one comes last, since it may still have the only sound copy of some chunk.
func BestFirst(block uint64, replicas []Replica, reader Client) []Replica {
	rank := func(r Replica) int {
		switch {
		case r.Corrupt:
			return 5
		case r.Node.Stale:
			return 4
		case !r.Node.InService():
			return 3
		}
		return reader.distance(r.Node.Datanode)
	}
	shuffle(replicas)
	cachedFirst(block, replicas, func(r Replica) *fspb.Datanode { return r.Node.Datanode })
	slices.SortStableFunc(replicas, func(a, b Replica) int { return cmp.Compare(rank(a), rank(b)) })
	return replicas
}

// cachedFirst has the datanodes of each host trade places, into an order that depends on the block alone. They share a page cache,
// which keeps only the replica that is first in the pipeline, and so readers must ask for that one.
func cachedFirst[T any](block uint64, items []T, nodeOf func(T) *fspb.Datanode) {
	lot := func(node *fspb.Datanode) uint64 {
		return rand.NewPCG(block, uint64(crc32.ChecksumIEEE([]byte(node.Id)))).Uint64()
	}
	for i := range items {
		for j := i + 1; j < len(items); j++ {
			if a, b := nodeOf(items[i]), nodeOf(items[j]); a.Rack == b.Rack && port.Host(a.Address) == port.Host(b.Address) && lot(b) < lot(a) {
				items[i], items[j] = items[j], items[i]
			}
		}
	}
}

func shuffle[T any](items []T) {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
