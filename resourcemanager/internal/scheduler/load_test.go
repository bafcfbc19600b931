package scheduler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
)

// large has 10,000 nodes that are kept full by 1,000 jobs in 20 queues. Each task prefers three hosts and their racks.
func large() load {
	l := load{
		nodes: 10_000, jobs: 1000, nodesPerRack: 40, capacities: []Resource{{16384, 8}, {24576, 8}, {32768, 12}},
		sizes:    []Resource{{1024, 1}, {1536, 1}, {2048, 1}, {4096, 1}, {6144, 2}},
		replicas: 3, tasks: func(r *rand.Rand) int { return 100 + r.IntN(500) }, taskTime: 20 * time.Second,
		tick: 10 * time.Millisecond, nodeLossOdds: 100, settings: []string{"root.queues=a,b,c,d"},
	}
	for i, parent := range []string{"root.a", "root.b", "root.c", "root.d"} {
		l.settings = append(l.settings, fmt.Sprintf("%s.capacity=%dw", parent, 3+i), parent+".queues=v,w,x,y,z", parent+".v.capacity=30")
	}
	return l
}

func TestLargeClusterIsSharedFairlyAndNeverOverCommitted(t *testing.T) {
	l := large()
	l.tick = 100 * time.Millisecond
	sim := newSimulator(t, l, 1)
	sim.run(30 * time.Second)

	var whole, used Resource
	for _, n := range sim.hosts {
		whole, used = whole.plus(n.capacity), used.plus(n.capacity.minus(n.free))
	}
	held, backlogged := map[string]Resource{}, map[string][]float64{}
	for _, j := range sim.active {
		if held[j.queue] = held[j.queue].plus(j.used); j.pending[anywhere] > 20 && sim.ticks-j.began > 50 { // it has had 5 s to get its share
			backlogged[j.queue] = append(backlogged[j.queue], j.used.shareOf(whole))
		}
	}
	t.Logf("%d placed, %d of them local, %d preempted; %.1f%% in use", sim.placed, sim.local, sim.preempted, 100*used.shareOf(whole))
	if used.shareOf(whole) < 0.95 {
		t.Errorf("only %v of %v are in use", used, whole)
	}
	for _, q := range sim.s.leaves {
		if share := held[q.Path].shareOf(whole); math.Abs(share/q.Guarantee-1) > 0.1 {
			t.Errorf("%s holds %.4f of the cluster, and is guaranteed %.4f", q.Path, share, q.Guarantee)
		}
		if index := jain(backlogged[q.Path]); !(index > 0.95) {
			t.Errorf("the shares of the jobs that wait in %s have a fairness index of %.3f: %.5f", q.Path, index, backlogged[q.Path])
		}
	}
}

// jain returns 1 for equal shares, and 1/n if one of n has all.
func jain(shares []float64) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum, squares = sum+share, squares+share*share
	}
	return sum * sum / (float64(len(shares)) * squares)
}

func TestMapsAreLocalOnABusyClusterOfFiveNodes(t *testing.T) {
	for _, taskTime := range []time.Duration{300 * time.Millisecond, 3 * time.Second, 10 * time.Second} {
		for _, most := range []int{10, 100} {
			sim := newSimulator(t, load{
				nodes: 5, jobs: 6, nodesPerRack: 5, capacities: []Resource{{8192, 2}}, sizes: []Resource{{1024, 1}}, replicas: 2,
				tasks: func(r *rand.Rand) int { return 1 + r.IntN(most) }, taskTime: taskTime, tick: taskTime / 30,
			}, 1)
			sim.run(200 * taskTime)
			maps := sim.placed - sim.started
			t.Logf("jobs of up to %d tasks of %v: %d of %d are local, and %d preempted", most, taskTime, sim.local, maps, sim.preempted)
			if sim.local*100 < 95*maps || maps < 1700 { // of the 2000 that ten slots could run
				t.Fail()
			}
		}
	}
}

// BenchmarkPlacement measures a cluster that is full already, so each container waits for another's end. Its rate is by the
// processor time of the scheduler's calls, for asks, preferences and releases too; ns/op includes the simulated masters and nodes.
func BenchmarkPlacement(b *testing.B) {
	for _, c := range []struct {
		name         string
		taskTime     time.Duration
		eventByEvent bool
	}{{"tasks of 1s", time.Second, false}, {"tasks of 20s", 20 * time.Second, false}, {"one event at a time", time.Second, true}} {
		b.Run(c.name, func(b *testing.B) {
			runtime.LockOSThread()
			l := large()
			l.taskTime = c.taskTime
			sim := newSimulator(b, l, 1)
			sim.run(2 * c.taskTime)
			sim.spent, sim.placed, sim.local, sim.eventByEvent = 0, 0, 0, c.eventByEvent
			for wanted := 1; b.Loop(); wanted++ {
				for sim.placed < wanted {
					sim.step()
				}
			}
			b.ReportMetric(float64(sim.placed)/sim.spent.Seconds(), "containers/s")
			b.ReportMetric(100*float64(sim.local)/float64(sim.placed), "%local")
		})
	}
}
