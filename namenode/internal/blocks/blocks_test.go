package blocks

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

func datanode(n int) *fspb.Datanode {
	return &fspb.Datanode{Id: fmt.Sprint(n), Address: fmt.Sprintf("127.0.0.%d:1", n)}
}

func attach(t *testing.T, m *Map, n int) *Session {
	s, err := m.Attach(datanode(n))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ids(nodes []*fspb.Datanode) (ids []string) {
	for _, node := range nodes {
		ids = append(ids, node.Id)
	}
	slices.Sort(ids)
	return ids
}

func TestLocationsAgreeWithAModel(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	random, m := rand.New(rand.NewPCG(seed, 0)), NewMap()
	var sessions [8]*Session // more than fit beside a block
	var holds [3]map[string]bool
	for b := range holds {
		holds[b] = map[string]bool{}
	}
	for step := range 5000 {
		n, b := random.IntN(len(sessions)), random.IntN(len(holds))
		block, report := &fspb.Block{Id: uint64(b), Stamp: 1, Length: 1}, new(fspb.Report)
		switch roll := random.IntN(20); {
		case sessions[n] == nil || roll == 0:
			old := sessions[n]
			if sessions[n] = attach(t, m, n); old != nil && old.Report(&fspb.Report{Replicas: []*fspb.Block{block}}) == nil {
				t.Fatalf("step %d: a replaced session may still report", step)
			}
			for _, holders := range holds {
				delete(holders, fmt.Sprint(n))
			}
		case roll < 6:
			report.Removed = []uint64{block.Id}
			delete(holds[b], fmt.Sprint(n))
		default:
			report.Replicas, holds[b][fmt.Sprint(n)] = []*fspb.Block{block}, true
		}
		err := sessions[n].Report(report)
		if got, want := ids(m.Locate(block)), slices.Sorted(maps.Keys(holds[b])); err != nil || !slices.Equal(got, want) {
			t.Fatalf("step %d: block %d is on %v (%v), want %v", step, b, got, err, want)
		}
	}
}

func TestOnlyCurrentReplicasOnAttachedNodesAreOfferedOrDeleted(t *testing.T) {
	m := NewMap()
	old, current := &fspb.Block{Id: 1, Stamp: 1, Length: 9}, &fspb.Block{Id: 1, Stamp: 2, Length: 5}
	var sessions []*Session
	for n, replica := range []*fspb.Block{old, current, old, current} {
		sessions = append(sessions, attach(t, m, n))
		if err := sessions[n].Report(&fspb.Report{Replicas: []*fspb.Block{replica}}); err != nil {
			t.Fatal(err)
		}
	}
	sessions[3].Detach()
	if got := fmt.Sprint(ids(m.Locate(current)), ids(m.LocateOpen(current))); got != "[1] [1]" {
		t.Errorf("the current version, closed and open, is on %s", got)
	}
	m.OrderDelete("cluster", 7, []uint64{1, 2})
	orders := sessions[1].Orders.Drain()
	if len(orders) != 1 || orders[0].Term != 7 || len(orders[0].Delete) != 1 || orders[0].Delete[0].Stamp != 2 || sessions[3].Orders.Drain() != nil {
		t.Errorf("got the orders %v, want one for the attached holder that names term and stamp", orders)
	}
}

func TestPlacementPassesOverUnfitNodesAndSaysWhy(t *testing.T) {
	nodes := []Node{
		{datanode(1), false, true, &fspb.Space{Free: 512}}, {datanode(2), true, false, &fspb.Space{Free: 512}}, {datanode(3), true, true, &fspb.Space{Free: 511}}, {datanode(4), true, true, &fspb.Space{Free: 512}},
		{datanode(5), true, true, &fspb.Space{Free: 512}}, {datanode(6), true, true, &fspb.Space{Free: 512}},
	}
	need := Need{Replicas: 3, BlockSize: 512, ClientHost: "127.0.0.6", Excluded: map[string]string{"4": "refused"}}
	for range 20 {
		if got, err := Place(nodes, need); err != nil || !slices.Equal(ids(got), []string{"5", "6"}) || got[0].Id != "6" {
			t.Fatalf("got %v (%v), want the client's node and then the other fit one", got, err)
		}
	}
	_, err := Place(nodes[:4], need)
	for _, reason := range []string{".1:1 is down", ".2:1 is still starting", ".3:1 has 511 bytes free", ".4:1 failed this writer (refused)"} {
		if !errors.Is(err, fault.NoRoom) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%v does not say %q", err, reason)
		}
	}
}
