package blocks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Need is what a new block asks of its datanodes.
type Need struct {
	Replicas   int
	BlockSize  int64
	ClientHost string
	Excluded   map[string]string // datanode id: why
}

// Place chooses a pipeline, which is shorter than asked for if datanodes are few.
// If there is none at all, the error says why each was passed over.
func Place(nodes []Node, need Need) ([]*fspb.Datanode, error) {
	var fit []*fspb.Datanode
	var reasons []string
	for _, node := range nodes {
		if reason := need.objection(node); reason != "" {
			reasons = append(reasons, node.Address+" "+reason)
		} else {
			fit = append(fit, node.Datanode)
		}
	}
	switch {
	case len(nodes) == 0:
		return nil, fault.NoRoom.Errorf("no datanode is running; start one with `gdfs start`")
	case len(fit) == 0:
		return nil, fault.NoRoom.Errorf("no datanode can take a block: %s. `gdfs start` restarts those that are down", strings.Join(reasons, "; "))
	}
	NearestFirst(fit, need.ClientHost)
	return fit[:min(len(fit), need.Replicas)], nil
}

func (need Need) objection(node Node) string {
	why, excluded := need.Excluded[node.Id]
	switch {
	case !node.Attached:
		return "is down"
	case excluded:
		return "failed this writer (" + why + ")"
	case !node.Listed:
		return "is still starting"
	case node.Space.GetFree() < need.BlockSize:
		return fmt.Sprintf("has %d bytes free, and a block may need %d", node.Space.GetFree(), need.BlockSize)
	}
	return ""
}

// NearestFirst puts nodes in random order, to spread the load, but with one on the client's host in front.
func NearestFirst(nodes []*fspb.Datanode, clientHost string) {
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	if near := slices.IndexFunc(nodes, func(n *fspb.Datanode) bool { return port.Host(n.Address) == clientHost }); near > 0 {
		nodes[0], nodes[near] = nodes[near], nodes[0]
	}
}
