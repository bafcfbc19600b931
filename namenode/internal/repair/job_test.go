package repair

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

const stamp, length = 5, 100

// world is one block, and datanodes that do as they are told.
type world struct {
	Health
	nodes  []*blocks.Node
	rotten map[string]bool // replicas that are damaged, whether or not anybody knows
	broken map[string]bool // datanodes that fail every task
}

// parse reads datanodes such as "A:has B:has,down C". Each has less free space than the next.
func parse(replication int, datanodes string) *world {
	w := &world{rotten: map[string]bool{}, broken: map[string]bool{}}
	w.Duty = namespace.Duty{Block: &fspb.Block{Id: 16, Stamp: stamp, Length: length}, Replication: replication}
	for i, text := range strings.Fields(datanodes) {
		name, list, _ := strings.Cut(text, ":")
		node := &blocks.Node{Datanode: &fspb.Datanode{Id: name, Address: name + ":1"}, Space: &fspb.Space{Free: int64(length + i)}}
		node.Attached, node.Listed, w.nodes = true, true, append(w.nodes, node)
		holds := func(stamp uint64, length int64, corrupt bool) {
			w.Replicas = append(w.Replicas, blocks.Replica{Node: node, Stamp: stamp, Length: length, Corrupt: corrupt})
		}
		for word := range strings.SplitSeq(list, ",") {
			switch word {
			case "has", "rotten", "corrupt":
				holds(stamp, length, word == "corrupt")
				w.rotten[name] = word != "has"
			case "stale":
				holds(stamp-1, length, false)
			case "unfinished":
				holds(stamp, 0, false)
			case "later":
				holds(stamp+1, 2*length, false)
			case "down", "dead":
				node.Attached, node.Dead = false, word == "dead"
			case "leaving":
				node.Service = fspb.DatanodeRecord_DECOMMISSIONING
			case "resting":
				node.Service = fspb.DatanodeRecord_ENTERING_MAINTENANCE
			case "full":
				node.Space.Free = 0
			case "broken":
				w.broken[name] = true
			default:
				node.Rack = word
			}
		}
	}
	return w
}

func (w *world) isSound(r blocks.Replica) bool {
	return r.Current(w.Block, false) && !w.rotten[r.Node.Id]
}

func (w *world) carryOut(step *Step) (verb string, err error) {
	name := step.Node.Id
	at := slices.IndexFunc(w.Replicas, func(r blocks.Replica) bool { return r.Node.Id == name })
	if w.broken[name] {
		err = errors.New("broken")
	}
	switch {
	case step.Task.GetVerify():
		if err == nil && w.rotten[name] {
			w.Replicas[at].Corrupt, err = true, fault.Corrupt
		}
		return "verify", err
	case step.Task.GetDrop():
		if err == nil {
			w.Replicas = slices.Delete(w.Replicas, at, at+1)
		}
		return "drop", err
	}
	if !slices.ContainsFunc(step.Task.GetFetch().Sources, func(source *fspb.Datanode) bool { return !w.rotten[source.Id] }) {
		err = fault.Corrupt
	}
	if err == nil {
		node := w.nodes[slices.IndexFunc(w.nodes, func(n *blocks.Node) bool { return n.Id == name })]
		w.Replicas = slices.DeleteFunc(w.Replicas, func(r blocks.Replica) bool { return r.Node == node })
		w.Replicas, w.rotten[name] = append(w.Replicas, blocks.Replica{Node: node, Stamp: stamp, Length: length}), false
	}
	return "fetch", err
}

// run returns the steps of a job, with a mark on those that fail.
func (w *world) run(job *Job, after func(*Step)) string {
	var steps []string
	for step := job.Next(w.Health, NewCluster(w.nodes)); step != nil && len(steps) < 100; step = job.Next(w.Health, NewCluster(w.nodes)) {
		verb, err := w.carryOut(step)
		if job.Finish(step, err); err != nil {
			verb += "!"
		}
		if steps = append(steps, verb+" "+step.Node.Id); after != nil {
			after(step)
		}
	}
	return strings.Join(steps, ", ")
}

func TestSteps(t *testing.T) {
	for _, c := range []struct {
		name        string
		replication int
		datanodes   string
		job         Job
		want        string
	}{
		{"healthy", 2, "A:has B:has C", Job{}, ""},
		{"a datanode that is down is waited for", 2, "A:has B:has,down C", Job{}, ""},
		{"a dead one is not", 2, "A:has B:has,dead C", Job{}, "fetch C"},
		{"too few datanodes", 10, "A:has B C:full", Job{}, "fetch B"},
		{"a target fails", 2, "A:has,/1 B:broken,/2 C:/1", Job{}, "fetch! B, fetch C"},
		{"corrupt is mended in place", 2, "A:has B:corrupt C", Job{}, "fetch B, verify A"},
		{"and leads to the next", 3, "A:has B:corrupt C:rotten", Job{}, "fetch B, verify A, verify! C, fetch C"},
		{"or elsewhere", 2, "A:has B:corrupt,full C", Job{}, "fetch C, verify A, drop B"},
		{"all corrupt: none is dropped", 2, "A:corrupt B:corrupt,full C D", Job{}, "fetch! A"},
		{"stale is no source, and stays while no current one is live", 1, "A:stale B:has,dead C", Job{}, ""},
		{"stale goes once one is", 1, "A:stale B:has", Job{}, "verify B, drop A"},
		{"unfinished is stale", 2, "A:has B:unfinished", Job{}, "fetch B"},
		{"surplus goes from the fullest", 2, "A:has B:has C:has", Job{}, "verify B, verify C, drop A"},
		{"the survivor must be sound", 1, "A:has B:rotten", Job{}, "verify! B, verify A, drop B"},
		{"and must answer", 1, "A:has B:has,broken", Job{}, "verify! B"},
		{"one that is down is no survivor", 1, "A:has B:has,down", Job{}, ""},
		{"a later stamp is never dropped", 1, "A:later B:later", Job{}, ""},
		{"one rack", 2, "A:has,/1 B:has,/1 C:/1 D:/2", Job{}, "fetch D, verify B, drop A"},
		{"trimming keeps two racks", 2, "A:has,/1 B:has,/2 C:has,/2", Job{}, "verify A, verify C, drop B"},
		{"decommission copies, and drops nothing", 2, "A:has,leaving B:has C", Job{}, "fetch C"},
		{"with nothing to copy it verifies", 1, "A:has,leaving B:has", Job{}, "verify B"},
		{"and mends", 1, "A:has,leaving B:rotten", Job{}, "verify! B, fetch B"},
		{"maintenance copies nothing", 2, "A:has,resting,dead B:has C", Job{}, ""},
		{"but for a last replica", 1, "A:has,resting B", Job{}, "fetch B"},
		{"a false complaint", 2, "A:has B:has", Job{Doubted: []string{"B"}}, "verify B"},
		{"a true one", 2, "A:has B:rotten", Job{Doubted: []string{"B"}}, "verify! B, fetch B, verify A"},
		{"a move", 2, "A:has B:has C", Job{Move: &Move{From: "B", To: "C"}}, "fetch C, drop B"},
		{"a move that fails", 2, "A:has B:has C:broken", Job{Move: &Move{From: "B", To: "C"}}, "fetch! C"},
	} {
		if got := parse(c.replication, c.datanodes).run(&c.job, nil); got != c.want {
			t.Errorf("%s: with %s, got %q, want %q", c.name, c.datanodes, got, c.want)
		}
	}
}

func TestJobsEndAndNeverLeaveABlockWorseOff(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for range 20_000 {
		var datanodes string
		for n := range 1 + random.IntN(7) {
			datanodes += fmt.Sprintf(" N%d:%s,%s,%s", n, pick("has", "has", "has", "rotten", "corrupt", "stale", "later", "/0", "/0"),
				pick("/0", "/0", "/0", "/0", "/0", "/0", "down", "dead", "leaving", "resting", "full", "broken"), pick("/1", "/1", "/2"))
		}
		w := parse(1+random.IntN(4), datanodes)
		soundAndLive := func() int {
			return len(slices.DeleteFunc(w.in(live), func(r blocks.Replica) bool { return !w.isSound(r) }))
		}
		for round := 0; ; round++ {
			job, least := new(Job), min(w.Replication, soundAndLive())
			if round == 0 {
				job.Move = &Move{From: pick("N0", "N1"), To: pick("N2", "N3")}
			}
			steps := w.run(job, func(step *Step) {
				if soundAndLive() < least {
					t.Fatalf("replication %d with%s: %v has left %d sound replicas", w.Replication, datanodes, step, soundAndLive())
				}
			})
			w.Witness = cmp.Or(job.NewWitness(w.Health), w.Witness)
			if strings.Count(steps, ",") > 50 || round > 20 && !job.Failed() {
				t.Fatalf("replication %d with%s never settles: %s", w.Replication, datanodes, steps)
			}
			if steps == "" || round > 20 {
				break
			}
		}
	}
}

func TestQueueServesTheMostEndangeredFirstAndOneJobABlock(t *testing.T) {
	q := NewQueue()
	for block, datanodes := range []string{"A:has B:has C:has D:has", "A:has B:has", "A:has B:has C:corrupt", "A:has B:has,dead"} {
		q.Add(uint64(block), parse(3, datanodes).Urgency())
	}
	q.Add(2, lastCopy)
	take := func(limit int) (taken []uint64, jobs []*Job) {
		for block, job := q.Take(limit); job != nil; block, job = q.Take(limit) {
			taken, jobs = append(taken, block), append(jobs, job)
		}
		return taken, jobs
	}
	expect := func(when string, limit int, want ...uint64) []*Job {
		t.Helper()
		taken, jobs := take(limit)
		if !slices.Equal(taken, want) {
			t.Fatalf("%s: took %v, want %v", when, taken, want)
		}
		return jobs
	}
	jobs := expect("at first", 3, 3, 2, 1)
	q.Add(2, lastCopy)
	expect("while block 2 is worked on", 9, 0)
	q.Done(2)
	expect("afterwards", 9, 2)
	for _, pause := range []int{1, 2, 4} {
		jobs[0].Finish(&Step{Node: &fspb.Datanode{}}, errors.New("failed"))
		q.Done(3)
		for range pause {
			q.Add(3, short)
			expect("during a pause", 9)
			q.Tick(firstPause)
		}
		jobs = expect("after a pause", 9, 3)
	}
}

func TestBalancingSettlesWithinItsThreshold(t *testing.T) {
	w := parse(2, "A:/1 B:/2 C:/1 D:/2 E:/3")
	var all []Health
	for i, node := range w.nodes {
		node.Space = &fspb.Space{Capacity: int64(1+i/4) * 1000 * length, Free: 1000 * length}
	}
	for id := range uint64(600) {
		h := Health{Duty: namespace.Duty{Block: &fspb.Block{Id: id, Stamp: stamp, Length: length}, Replication: 2}}
		for _, node := range w.nodes[:2] {
			h.Replicas, node.Space.Used = append(h.Replicas, blocks.Replica{Node: node, Stamp: stamp, Length: length}), node.Space.Used+length
		}
		all = append(all, h)
	}
	byID := func(id string) *blocks.Node { return w.nodes[id[0]-'A'] }
	for round := 0; NewBalance(w.nodes, 10).Left() > 0; round++ {
		if round == 5 {
			t.Fatalf("%d bytes are left after %d rounds", NewBalance(w.nodes, 10).Left(), round)
		}
		plan := NewBalance(w.nodes, 10)
		for _, h := range all {
			if move, helps := plan.Consider(h); helps {
				h.Replicas[slices.IndexFunc(h.Replicas, func(r blocks.Replica) bool { return r.Node.Id == move.From })].Node = byID(move.To)
				byID(move.From).Space.Used -= length
				byID(move.To).Space.Used += length
			}
			if h.Replicas[0].Node.Rack == h.Replicas[1].Node.Rack {
				t.Fatalf("block %d has been moved into one rack", h.Id)
			}
		}
	}
	for _, node := range w.nodes {
		if share := 100 * node.Space.Used / node.Space.Capacity; share < 10 || share > 30 {
			t.Errorf("%s is %d%% full, and the mean is 20%%", node.Id, share)
		}
	}
}

func BenchmarkLookingAtAHealthyBlockAmongAThousandDatanodes(b *testing.B) {
	datanodes := "A:has,/1 B:has,/1 C:has,/1"
	for n := range 997 {
		datanodes += fmt.Sprintf(" N%d:/1", n)
	}
	w := parse(3, datanodes)
	for _, node := range w.nodes {
		node.Space = &fspb.Space{Capacity: 100 * length, Used: rand.Int64N(length)}
	}
	b.Run("repair", func(b *testing.B) {
		for cluster := NewCluster(w.nodes); b.Loop(); {
			new(Job).Next(w.Health, cluster)
		}
	})
	b.Run("balance", func(b *testing.B) {
		for plan := NewBalance(w.nodes, 10); b.Loop(); {
			plan.Consider(w.Health)
		}
	})
}
