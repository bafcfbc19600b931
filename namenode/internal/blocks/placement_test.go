package blocks

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

func fitNodes(count int) (nodes []*Node) {
	for n := range count {
		nodes = append(nodes, &Node{Datanode: datanode(n), Standing: Standing{Attached: true, Listed: true}, Space: &fspb.Space{Capacity: 512, Free: 512}})
	}
	return nodes
}

func TestPlacementPassesOverUnfitNodesAndSaysWhy(t *testing.T) {
	nodes := fitNodes(10)
	nodes[0].Attached, nodes[1].Listed, nodes[2].Space.Free = false, false, 511
	nodes[4].Service, nodes[5].Service = fspb.DatanodeRecord_DECOMMISSIONING, fspb.DatanodeRecord_IN_MAINTENANCE
	nodes[6].Space, nodes[6].Volumes, nodes[7].Stale = nil, []*fspb.Volume{{Failure: "input/output error"}}, true
	need := Need{Replicas: 3, BlockSize: 512, Client: Client{Host: "127.0.0.9"}, Excluded: map[string]string{"3": "refused"}}
	for range 20 {
		if got, err := Place(nodes, need); err != nil || !slices.Equal(ids(got), []string{"8", "9"}) || got[0].Id != "9" {
			t.Fatalf("got %v (%v), want the client's node and then the other fit one", got, err)
		}
	}
	if got, err := Place(nodes[:8], need); len(got) != 1 {
		t.Errorf("got %v (%v), want the stale node, since there is no other", got, err)
	}
	_, err := Place(nodes[:7], need)
	for _, reason := range []string{
		".0:1 is down", ".1:1 is still starting", ".2:1 has 511 bytes free", ".3:1 failed this writer (refused)",
		".4:1 is decommissioned", ".5:1 is in maintenance", ".6:1 has lost its disk (input/output error)",
	} {
		if !errors.Is(err, fault.NoRoom) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%v does not say %q", err, reason)
		}
	}
}

func TestPipelineLeavesItsRackOnceAndSharesNoHost(t *testing.T) {
	nodes := fitNodes(12)
	for i, node := range nodes { // 3 racks of 2 hosts with 2 datanodes each
		node.Rack, node.Address = fmt.Sprint("/rack", i/4), fmt.Sprintf("127.0.0.%d:%d", i/2, i)
	}
	seen := map[string]bool{}
	for range 500 {
		got, err := Place(nodes, Need{Replicas: 4, Client: Client{Host: "127.0.0.99", Rack: "/rack1"}})
		if err != nil || got[0].Rack != "/rack1" || got[1].Rack == got[0].Rack || got[2].Rack != got[1].Rack {
			t.Fatalf("got %v (%v), want the writer's rack and then twice another", got, err)
		}
		for i, node := range got {
			if inRack, onHost := Neighbours(node, got[:i]); inRack > 1 || onHost > 0 {
				t.Fatalf("%v crowds a rack or a host", got)
			}
			seen[node.Id] = true
		}
	}
	if len(seen) != len(nodes) {
		t.Errorf("only %v were ever chosen", seen)
	}
}

func TestReadersGetTheNearestSoundReplicaFirst(t *testing.T) {
	var replicas []Replica
	for _, node := range fitNodes(6) {
		replicas = append(replicas, Replica{Node: node})
	}
	replicas[0].Corrupt, replicas[1].Node.Stale, replicas[2].Node.Service = true, true, fspb.DatanodeRecord_DECOMMISSIONING
	replicas[4].Node.Rack = "/near"
	var got string
	for _, r := range BestFirst(1, replicas, Client{"127.0.0.5", "/near"}) {
		got += r.Node.Id
	}
	if got != "543210" {
		t.Errorf("got the order %s", got)
	}
}

func TestReadersOfOneHostAskTheHeadOfThePipelineWhichVariesWithTheBlock(t *testing.T) {
	var replicas []Replica
	nodes, heads := fitNodes(3), map[string]int{}
	for _, node := range nodes {
		node.Address, replicas = "127.0.0.1:"+node.Id, append(replicas, Replica{Node: node})
	}
	for block := range uint64(300) {
		pipeline, err := Place(nodes, Need{Block: block << 4, Replicas: 3})
		if first := BestFirst(block<<4, replicas, Client{})[0].Node; err != nil || first.Id != pipeline[0].Id {
			t.Fatalf("block %d was written to %v, and is read from %s: %v", block, pipeline, first.Id, err)
		}
		heads[pipeline[0].Id]++
	}
	for _, node := range nodes {
		if heads[node.Id] < 70 {
			t.Errorf("the heads were %v", heads)
		}
	}
}

func BenchmarkPlace(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(count, " datanodes"), func(b *testing.B) {
			nodes := fitNodes(count)
			for i, node := range nodes {
				node.Rack, node.Address = fmt.Sprint("/rack", i/40), fmt.Sprintf("10.0.%d.%d:9866", i/40, i%40)
			}
			for b.Loop() {
				if _, err := Place(nodes, Need{Replicas: 3, Client: Client{Host: "10.0.1.7", Rack: "/rack1"}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
