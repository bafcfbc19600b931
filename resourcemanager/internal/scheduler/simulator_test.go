package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// load describes a simulated cluster and its jobs.
type load struct {
	nodes, jobs  int
	capacities   []Resource
	nodesPerRack int
	settings     []string
	sizes        []Resource // of tasks
	replicas     int
	tasks        func(*rand.Rand) int // of a job
	taskTime     time.Duration        // on average
	tick         time.Duration
	nodeLossOdds int // one in so many ticks replaces a node; 0 for none
}

// simulator plays the masters and nodes of a cluster around the real scheduler. A job that ends is followed by another.
type simulator struct {
	testing.TB
	load
	*rand.Rand
	s     *Scheduler
	ticks int

	hosts   []*simulatedNode
	byName  map[string]*simulatedNode
	active  map[string]*job
	started int
	running map[*Placement]*task
	ends    map[int][]*Placement // by tick

	calls                    []func() // for the scheduler, so that its time can be told from the simulator's
	spent                    time.Duration
	placed, local, preempted int
	eventByEvent             bool // Schedule follows every container's end
}

type simulatedNode struct {
	name, rack     string
	capacity, free Resource
	placements     map[*Placement]bool
}

type job struct {
	name, queue string
	kind        Kind
	master      *Placement
	began       int // the tick
	tasks       int // that are not done
	used        Resource
	pending     map[string]int     // by host and rack, and in all
	waiting     map[string][]*task // likewise; some have been taken
	stale       map[string]bool
}

type task struct {
	job     *job
	places  []string
	pending bool
}

const anywhere = "*"

func newSimulator(t testing.TB, l load, seed uint64) *simulator {
	sim := &simulator{
		TB: t, load: l, Rand: rand.New(rand.NewPCG(seed, 0)), s: New(planOf(t, l.settings...)),
		byName: map[string]*simulatedNode{}, active: map[string]*job{}, running: map[*Placement]*task{}, ends: map[int][]*Placement{},
	}
	for i := range l.nodes {
		size := pick(sim.Rand, l.capacities...)
		n := &simulatedNode{fmt.Sprint("n", i), fmt.Sprint("/r", i/l.nodesPerRack), size, size, map[*Placement]bool{}}
		sim.hosts, sim.byName[n.name] = append(sim.hosts, n), n
		sim.s.AddNode(n.name, n.name, n.rack, size)
	}
	for i := range l.jobs {
		sim.submit(sim.s.leaves[i%len(sim.s.leaves)].Path)
	}
	return sim
}

func (sim *simulator) call(f func()) { sim.calls = append(sim.calls, f) }

func (sim *simulator) submit(queue string) {
	sim.started++
	j := &job{
		name: fmt.Sprint("job", sim.started), queue: queue, began: sim.ticks, kind: Kind{Size: pick(sim.Rand, sim.sizes...)}, tasks: sim.tasks(sim.Rand),
		pending: map[string]int{}, waiting: map[string][]*task{}, stale: map[string]bool{},
	}
	sim.active[j.name] = j
	sim.call(func() {
		sim.s.AddApp(j.name, App{Queue: queue, User: "u"})
		sim.s.Ask(j.name, Kind{Size: Resource{MemoryMB: 512}, Master: true}, 1)
	})
}

func (sim *simulator) newTask(j *job) *task {
	t, seen := &task{job: j, places: []string{anywhere}}, map[string]bool{}
	for hosts := 0; hosts < sim.replicas; {
		if n := pick(sim.Rand, sim.hosts...); !seen[n.name] {
			if t.places, hosts = append(t.places, n.name), hosts+1; !seen[n.rack] {
				t.places = append(t.places, n.rack)
			}
			seen[n.name], seen[n.rack] = true, true
		}
	}
	return t
}

func (t *task) setPending(pending bool) {
	j := t.job
	t.pending = pending
	for _, place := range t.places {
		if j.stale[place] = true; pending {
			j.pending[place]++
			j.waiting[place] = append(j.waiting[place], t)
		} else {
			j.pending[place]--
		}
	}
}

// tell sends the counts that have changed, in the order of a task's places so that a seed decides all.
func (sim *simulator) tell(j *job, places ...string) {
	var preferences []Preference
	for _, place := range places {
		if !j.stale[place] {
			continue
		}
		delete(j.stale, place)
		if count := j.pending[place]; place == anywhere {
			sim.call(func() { sim.s.Ask(j.name, j.kind, count) })
		} else {
			preferences = append(preferences, Preference{place, int32(count)})
		}
	}
	if len(preferences) > 0 {
		sim.call(func() { sim.s.Prefer(j.name, j.kind, preferences...) })
	}
}

func (j *job) take(places ...string) (_ *task, from string) {
	for _, place := range places {
		for list := j.waiting[place]; len(list) > 0; list = list[1:] {
			if t := list[0]; t.pending {
				j.waiting[place] = list[1:]
				t.setPending(false)
				return t, place
			}
		}
	}
	return nil, ""
}

func (sim *simulator) start(p *Placement) {
	j, n := sim.active[p.App], sim.byName[p.Node]
	if n.free = n.free.minus(p.Size); n.free.MemoryMB < 0 || n.free.Cores < 0 {
		sim.Fatalf("%+v over-commits its node, which is left with %v", p, n.free)
	}
	n.placements[p], j.used = true, j.used.plus(p.Size)
	if sim.placed++; p.Master {
		var places []string
		for range j.tasks - j.pending[anywhere] {
			t := sim.newTask(j)
			t.setPending(true)
			places = append(places, t.places...)
		}
		j.master = p
		sim.tell(j, places...)
		return
	}
	t, from := j.take(n.name, n.rack, anywhere)
	if t == nil {
		sim.Fatalf("%+v was not asked for", p)
	} else if from == n.name {
		sim.local++
	}
	j.stale[n.name], j.stale[n.rack] = true, true // the scheduler has counted those down
	sim.tell(j, t.places...)
	sim.tell(j, n.name, n.rack)
	end := sim.ticks + 1 + int((0.5+sim.Float64())*float64(sim.taskTime/sim.tick))
	sim.running[p], sim.ends[end] = t, append(sim.ends[end], p)
}

func (sim *simulator) release(p *Placement) {
	j, n := sim.active[p.App], sim.byName[p.Node]
	n.free, j.used = n.free.plus(p.Size), j.used.minus(p.Size)
	delete(n.placements, p)
	delete(sim.running, p)
	sim.call(func() { sim.s.Release(p) })
}

func (sim *simulator) finish(p *Placement) {
	if sim.running[p] == nil {
		return
	}
	j := sim.active[p.App]
	sim.release(p)
	if j.tasks--; j.tasks == 0 {
		sim.release(j.master)
		sim.call(func() { sim.s.RemoveApp(j.name) })
		delete(sim.active, j.name)
		sim.submit(j.queue)
	}
}

func (sim *simulator) kill(p *Placement) {
	t := sim.running[p]
	if t == nil {
		sim.Fatalf("%+v is killed, but is no task that runs", p)
	}
	sim.release(p)
	t.setPending(true)
	sim.tell(t.job, t.places...)
}

// replaceNode has a node without masters leave with its containers, and return empty.
func (sim *simulator) replaceNode() {
	n := pick(sim.Rand, sim.hosts...)
	for p := range n.placements {
		if p.Master {
			return
		}
	}
	for p := range n.placements {
		sim.kill(p)
	}
	sim.call(func() {
		sim.s.RemoveNode(n.name)
		sim.s.AddNode(n.name, n.name, n.rack, n.capacity)
	})
}

// threadTime leaves out what other processes take of a busy host.
func threadTime() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts) // fails only for an unknown clock
	return time.Duration(ts.Nano())
}

func (sim *simulator) schedule() {
	began := threadTime()
	for _, call := range sim.calls {
		call()
	}
	outcome := sim.s.Schedule(start.Add(time.Duration(sim.ticks) * sim.tick))
	sim.spent += threadTime() - began
	sim.calls = sim.calls[:0]
	for _, p := range outcome.Placed {
		sim.start(p)
	}
	for _, p := range outcome.Preempted {
		sim.preempted++
		sim.kill(p)
	}
	if len(outcome.Refused) > 0 {
		sim.Fatalf("refused %+v", outcome.Refused)
	}
}

func (sim *simulator) step() {
	sim.ticks++
	for _, p := range sim.ends[sim.ticks] {
		if sim.finish(p); sim.eventByEvent {
			sim.schedule()
		}
	}
	delete(sim.ends, sim.ticks)
	if sim.nodeLossOdds > 0 && sim.IntN(sim.nodeLossOdds) == 0 {
		sim.replaceNode()
	}
	sim.schedule()
}

func (sim *simulator) run(duration time.Duration) {
	for range duration / sim.tick {
		sim.step()
	}
}
