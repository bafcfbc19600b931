package blocks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

var config = Config{StaleAfter: 3, DeadAfter: 10, Streams: 1}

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
	random, m := rand.New(rand.NewPCG(seed, 0)), NewMap(config)
	var sessions [8]*Session // more than fit beside a block
	var holds [3]map[string]bool
	for b := range holds {
		holds[b] = map[string]bool{}
	}
	for step := range 5000 {
		n, b := random.IntN(len(sessions)), random.IntN(len(holds))
		// The second block's length and the third's stamp do not fit beside it.
		block, report := &fspb.Block{Id: uint64(b), Stamp: 1 + uint64(b/2)<<40, Length: 1 + int64(b%2)<<40}, new(fspb.Report)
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
		case roll < 8:
			report.Corrupt = []uint64{block.Id}
		default:
			report.Replicas, holds[b][fmt.Sprint(n)] = []*fspb.Block{block}, true
		}
		err := sessions[n].Report(report)
		if got, want := ids(m.Locate(block, false)), slices.Sorted(maps.Keys(holds[b])); err != nil || !slices.Equal(got, want) {
			t.Fatalf("step %d: block %d is on %v (%v), want %v", step, b, got, err, want)
		}
	}
}

func TestOnlyCurrentReplicasOnAttachedNodesAreOfferedOrDeleted(t *testing.T) {
	m := NewMap(config)
	old, current := &fspb.Block{Id: 1, Stamp: 1, Length: 9}, &fspb.Block{Id: 1, Stamp: 2, Length: 5}
	var sessions []*Session
	for n, replica := range []*fspb.Block{old, current, old, current} {
		sessions = append(sessions, attach(t, m, n))
		if err := sessions[n].Report(&fspb.Report{Replicas: []*fspb.Block{replica}}); err != nil {
			t.Fatal(err)
		}
	}
	sessions[3].Detach()
	if got := fmt.Sprint(ids(m.Locate(current, false)), ids(m.Locate(current, true))); got != "[1] [1]" {
		t.Errorf("the current version, closed and open, is on %s", got)
	}
	m.OrderDelete(Authority{"cluster", 7}, []uint64{1, 2})
	orders := sessions[1].Orders.Drain()
	if len(orders) != 1 || orders[0].Term != 7 || len(orders[0].Delete) != 1 || orders[0].Delete[0].Stamp != 2 || sessions[3].Orders.Drain() != nil {
		t.Errorf("got the orders %v, want one for the attached holder that names term and stamp", orders)
	}
}

func TestOnlyTicksAgeADatanode(t *testing.T) {
	m := NewMap(config)
	s := attach(t, m, 1)
	if err := cmp.Or(m.Enrol(&fspb.DatanodeRecord{Datanode: datanode(2)}), m.Enrol(&fspb.DatanodeRecord{Datanode: datanode(3), Dead: true})); err != nil {
		t.Fatal(err)
	}
	check := func(when, want string) {
		t.Helper()
		var got []string
		for _, n := range m.Nodes() {
			state := n.Id
			for _, flag := range []struct {
				set  bool
				name string
			}{{n.Up(), " up"}, {n.Awaited, " awaited"}, {n.Stale && !n.Dead, " stale"}, {n.Dead, " dead"}} {
				if flag.set {
					state += flag.name
				}
			}
			got = append(got, state)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", when, got, want)
		}
	}
	check("at first", "1 up awaited, 2 awaited, 3 dead")
	m.Tick(9)
	check("after some silence", "1 up awaited stale, 2 awaited stale, 3 dead")
	if err := s.Report(&fspb.Report{ListedAll: true}); err != nil {
		t.Fatal(err)
	}
	m.Tick(1)
	check("after the expiry", "1 up, 2 dead, 3 dead")
	s.Detach()
	if _, err := m.Attach(&fspb.Datanode{Id: "4", Address: datanode(1).Address}); err != nil {
		t.Fatal(err)
	}
	check("with another at the first one's address", "2 dead, 3 dead, 4 up awaited")
}

func TestTasksTakeTurnsAndEndWithTheirSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewMap(config)
		s, results := attach(t, m, 1), make(chan error, 2)
		for range 2 {
			go func() {
				results <- m.Run(t.Context(), Authority{}, "1", &fspb.Task{Work: &fspb.Task_Verify{Verify: true}})
			}()
		}
		synctest.Wait()
		orders := s.Orders.Drain()
		if len(orders) != 1 {
			t.Fatalf("a datanode with one stream has the orders %v", orders)
		}
		if err := s.Report(&fspb.Report{Outcomes: []*fspb.Outcome{{Task: orders[0].Task.Id, Error: fault.Encode(fault.Corrupt)}}}); err != nil {
			t.Fatal(err)
		}
		if err := <-results; !errors.Is(err, fault.Corrupt) {
			t.Errorf("the first task ended with %v", err)
		}
		synctest.Wait()
		if next := attach(t, m, 1); !errors.Is(<-results, fault.Unavailable) || next.Orders.Drain() != nil {
			t.Error("the second task has outlived its session")
		}
	})
}

func TestCopyOfADatanodeOnAnotherHostCannotTakeItsPlaceWhileItAnswers(t *testing.T) {
	m := NewMap(config)
	original, twin := attach(t, m, 1), &fspb.Datanode{Id: datanode(1).Id, Address: datanode(2).Address}
	if _, err := m.Attach(twin); !errors.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), datanode(1).Address) {
		t.Fatalf("the copy gets %v", err)
	}
	if err := original.Report(new(fspb.Report)); err != nil {
		t.Fatal(err)
	}
	m.Tick(config.StaleAfter)
	if _, err := m.Attach(twin); err != nil {
		t.Errorf("a datanode whose disks have moved to another host gets %v", err)
	}
}

func BenchmarkAHundredDatanodesAttachAgainAmongAMillionBlocks(b *testing.B) {
	m := NewMap(config)
	s, _ := m.Attach(datanode(0))
	for stamp := range uint64(1e6) {
		_ = s.Report(&fspb.Report{Replicas: []*fspb.Block{{Id: stamp << 4, Stamp: stamp, Length: 1}}})
	}
	attachAll := func() {
		var all sync.WaitGroup
		for n := range 100 {
			all.Go(func() { _, _ = m.Attach(datanode(1 + n)) })
		}
		all.Wait()
	}
	for attachAll(); b.Loop(); {
		attachAll()
	}
}
