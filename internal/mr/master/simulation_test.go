package master

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

var hosts = []string{"a", "b", "c"}

// simulation plays a small cluster on which containers die or stall, map output is lost,
// masters die with parts of their journals, and maps give other output each time.
type simulation struct {
	*world
	random  *rand.Rand
	slots   int
	faults  int                         // still to come
	digests map[string]uint64           // by map attempt, while its output can be fetched
	fetched map[string]map[int32]uint64 // by reduce attempt and map
	stalled map[string]bool             // containers
}

func TestJobWithRandomFaultsEndsWithConsistentOutput(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 200 {
		settings := conf.Settings{
			conf.MapAttempts.Name: "100", conf.ReduceAttempts.Name: "100", conf.TaskTimeout.Name: "20000",
			conf.ReduceMemory.Name: []string{"1024", "2048"}[random.IntN(2)],
		}
		job := newJob(1+random.Int32N(4), settings, slices.Repeat(hosts, 3)[:random.IntN(9)]...)
		job.ReducersFollowWork = random.IntN(4) == 0
		s := &simulation{newWorld(t, job), random, 1 + random.IntN(5), random.IntN(30), map[string]uint64{}, map[string]map[int32]uint64{}, map[string]bool{}}
		for steps := 0; !s.plan.over(); steps++ {
			if steps > 200_000 {
				t.Fatalf("the job is stuck, with asks %v and %d of %d slots taken", s.asks, len(s.containers), s.slots)
			}
			s.step()
			s.checkAsks()
		}
		if s.plan.failure != nil || len(s.containers) > s.plan.maps.running*2 { // a map may be running again for no reducer
			t.Fatalf("the job has left %d containers; failure: %v", len(s.containers), s.plan.failure)
		}
		s.counts(counter.Set{tasksDone: int64(len(job.Splits) + len(s.plan.results()))})
		for _, m := range s.plan.maps.tasks {
			if used := s.fetched[s.plan.reduces.tasks[0].success.Attempt][int32(m.index)]; used != m.success.Result.Digest {
				t.Fatalf("the counters are those of %s, whose output was not used", m.success.Attempt)
			}
		}
		for _, file := range s.plan.results() {
			if got, first := s.fetched[strings.TrimSuffix(file.Source, ".0")], s.fetched[s.plan.reduces.tasks[0].success.Attempt]; len(got) != len(job.Splits) || !maps.Equal(got, first) {
				t.Fatalf("%s was made from %v, and the first result from %v", file, got, first)
			}
		}
	}
}

func (s *simulation) step() {
	ids := slices.Sorted(maps.Keys(s.containers))
	switch roll := s.random.IntN(10); {
	case roll == 0:
		s.tick(1)
		s.allocate(&yarnpb.Allocation{OthersWait: new(s.random.IntN(3) == 0)})
	case roll < 4 && len(ids) < s.slots && s.asks[askKey{backupPriority, yarn.AnyLocation}] > 0:
		s.grantAs(backupPriority, s.plan.backups.asked.Size, hosts[s.random.IntN(len(hosts))], s.random.IntN(2) == 0)
	case roll < 4 && len(ids) < s.slots:
		// Now and then a grant crosses the ask that withdraws it.
		if phase := []*phase{s.plan.maps, s.plan.reduces}[s.random.IntN(2)]; roll == 1 || s.asks[askKey{phase.priority, yarn.AnyLocation}] > 0 {
			s.grant(phase, hosts[s.random.IntN(len(hosts))])
		}
	case len(ids) == 0:
	case roll == 4 && s.faults > 0:
		s.faults--
		s.harm(ids[s.random.IntN(len(ids))])
	default:
		s.work(ids[s.random.IntN(len(ids))])
	}
}

func (s *simulation) harm(id string) {
	switch kept := slices.Sorted(maps.Keys(s.digests)); {
	case len(kept) > 0 && s.random.IntN(2) == 0:
		delete(s.digests, kept[s.random.IntN(len(kept))])
	case s.random.IntN(4) == 0:
		s.replaceMaster(func(int) bool { return s.random.IntN(8) > 0 })
	case s.random.IntN(3) == 0:
		s.stalled[id] = true
	case s.random.IntN(2) == 0:
		s.exit(id, yarn.ExitAborted)
	default:
		s.fail(id, "oops")
	}
}

func (s *simulation) work(id string) {
	c := s.containers[id]
	attempt := c.task.Attempt
	if s.fetched[attempt] == nil {
		s.fetched[attempt] = map[int32]uint64{}
	}
	switch fetched := s.fetched[attempt]; {
	case s.stalled[id]:
	case c.task.Split != nil:
		s.digests[attempt] = 1 + s.random.Uint64N(2)
		s.finish(id, s.digests[attempt])
	case len(fetched) == int(c.task.Maps):
		s.finish(id, 0)
	case len(c.outputs) > 0:
		output := c.outputs[0]
		switch c.outputs = c.outputs[1:]; {
		case fetched[output.Map] != 0:
		case s.digests[output.Attempt] != 0:
			fetched[output.Map] = s.digests[output.Attempt]
		default:
			s.update(id, &mrpb.WorkerUpdate{LostOutput: output.Attempt, LostNode: s.random.IntN(4) == 0})
		}
	}
}

// checkAsks recounts what the resource manager should have been told.
func (s *simulation) checkAsks() {
	want := map[askKey]int{}
	early := !s.plan.hasAged && s.plan.maps.done == 0 && len(s.plan.maps.tasks) > 0
	for _, t := range slices.Concat(s.plan.maps.tasks, s.plan.reduces.tasks) {
		if t.state == pending && (t.split != nil || !early && want[askKey{mapPriority, yarn.AnyLocation}] == 0) {
			for _, location := range t.locations() {
				want[askKey{t.phase.priority, location}]++
			}
		}
	}
	if slow := s.plan.backups.wanted; slow != nil && s.plan.gain(slow) > 0 {
		want[askKey{backupPriority, yarn.AnyLocation}] = 1
	}
	if maps.DeleteFunc(s.asks, func(_ askKey, count int) bool { return count == 0 }); !maps.Equal(s.asks, want) {
		s.t.Fatalf("the asks are %v, want %v", s.asks, want)
	}
}
