package scheduler

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	seeds     = flag.Int("seeds", 30, "how many random histories to play")
	firstSeed = flag.Uint64("seed", 1, "of the first of those")
)

// history makes random calls, and checks each outcome against books of its own.
type history struct {
	*testing.T
	*rand.Rand
	s   *Scheduler
	now time.Time

	nodes     map[string]Resource
	closed    map[string]bool
	apps      map[string]App
	asks      map[ask]int
	avoids    map[ask]string
	running   []*Placement
	reclaimed map[*Placement]time.Time
	stopping  []*Placement
	waiting   map[string]string
}

type ask struct {
	app string
	Kind
}

var (
	randomLeaves = []string{"root.p.x", "root.p.y", "root.q", "root.r"}
	randomKinds  = []Kind{
		{Size: Resource{1024, 1}}, {Priority: 1, Size: Resource{1024, 1}}, {Priority: 1, Size: Resource{3000, 1}}, {Priority: 2, Size: Resource{256, 2}},
		{Priority: 3, Size: Resource{6000, 3}},
	}
	randomMasters = []Kind{{Size: Resource{512, 0}, Master: true}, {Size: Resource{1536, 1}, Master: true}}
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func forEachHistory(t *testing.T, test func(*history)) {
	for i := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed=", *firstSeed+i), func(t *testing.T) {
			h := &history{
				T: t, Rand: rand.New(rand.NewPCG(*firstSeed+i, 0)), s: New(planOf(t)), now: start, nodes: map[string]Resource{}, closed: map[string]bool{},
				apps: map[string]App{}, asks: map[ask]int{}, avoids: map[ask]string{}, reclaimed: map[*Placement]time.Time{}, waiting: map[string]string{},
			}
			h.configure()
			for range 400 {
				for range 1 + h.IntN(3) {
					h.act()
				}
				h.now = h.now.Add(pick(h.Rand, 0, 0, 100*time.Millisecond, time.Second, 3*time.Second))
				h.schedule()
			}
			test(h)
		})
	}
}

func (h *history) configure() {
	settings := []string{"root.queues=p,q,r", "root.p.queues=x,y"}
	for _, q := range append(randomLeaves, "root.p") {
		settings = append(settings, q+".capacity="+pick(h.Rand, "0w", "1w", "1w", "3w"))
		for _, option := range []string{
			"maximum-capacity=60", "user-limit-factor=1", "minimum-user-limit-percent=30", "ordering-policy=fifo", "disable_preemption=true",
		} {
			if h.IntN(5) == 0 {
				settings = append(settings, q+"."+option)
			}
		}
	}
	h.s.Configure(planOf(h, settings...))
}

func (h *history) act() {
	node, name := fmt.Sprint("n", h.IntN(12)), fmt.Sprint("a", h.IntN(8))
	_, hasNode := h.nodes[node]
	_, hasApp := h.apps[name]
	switch dice := h.IntN(100); {
	case !hasNode && dice < 20 || dice == 20 && h.used(func(p *Placement) bool { return p.Node == node }) == nothing:
		h.nodes[node], h.closed[node] = Resource{1024 * (1 + h.Int64N(8)), 1 + h.Int64N(6)}, false
		h.s.AddNode(node, "host-"+node[:2], pick(h.Rand, "/r1", "/r2", ""), h.nodes[node])
	case dice == 21:
		h.s.RemoveNode(node)
		h.release(func(p *Placement) bool { return p.Node == node })
		delete(h.nodes, node)
	case dice < 25:
		h.closed[node] = h.IntN(3) == 0
		h.s.SetClosed(node, h.closed[node])
	case dice == 25:
		h.configure()
	case !hasApp:
		h.apps[name] = App{pick(h.Rand, randomLeaves...), pick(h.Rand, "ann", "bob"), int32(h.IntN(5) / 4)}
		h.s.AddApp(name, h.apps[name])
		h.ask(ask{name, pick(h.Rand, randomMasters...)}, 1)
	case dice < 28:
		h.end(name)
	case dice < 65:
		a := ask{name, pick(h.Rand, randomKinds...)}
		h.ask(a, h.IntN(8))
		h.avoids[a] = pick(h.Rand, "", "", node)
		h.s.Avoid(name, a.Kind, slices.DeleteFunc([]string{h.avoids[a]}, func(n string) bool { return n == "" }))
		h.s.Prefer(name, a.Kind, Preference{pick(h.Rand, fmt.Sprint("host-n", h.IntN(10)), "/r1", "/r2"), int32(h.IntN(3))})
	case dice < 80:
		h.release(func(p *Placement) bool { return slices.Contains(h.stopping, p) })
	default:
		h.release(func(p *Placement) bool { return !p.Master && h.IntN(10) == 0 })
	}
}

func (h *history) ask(a ask, count int) {
	h.asks[a] = count
	h.s.Ask(a.app, a.Kind, count)
}

func (h *history) end(name string) {
	h.s.RemoveApp(name)
	h.release(func(p *Placement) bool { return p.App == name })
	maps.DeleteFunc(h.asks, func(a ask, _ int) bool { return a.app == name })
	maps.DeleteFunc(h.avoids, func(a ask, _ string) bool { return a.app == name })
	delete(h.apps, name)
	delete(h.waiting, name)
}

// release asks again for what was preempted, as a master would.
func (h *history) release(ends func(*Placement) bool) {
	h.running = slices.DeleteFunc(h.running, func(p *Placement) bool {
		if !ends(p) {
			return false
		}
		h.s.Release(p)
		if i := slices.Index(h.stopping, p); i >= 0 {
			h.stopping = slices.Delete(h.stopping, i, i+1)
			h.ask(ask{p.App, p.Kind}, h.asks[ask{p.App, p.Kind}]+1)
		}
		return true
	})
}

func (h *history) used(by func(*Placement) bool) (sum Resource) {
	for _, p := range h.running {
		if by(p) {
			sum = sum.plus(p.Size)
		}
	}
	return sum
}

func (h *history) usedIn(q *queue) Resource {
	return h.used(func(p *Placement) bool { return q.contains(h.s.queues[h.apps[p.App].Queue]) })
}

func (h *history) free(node string) Resource {
	return h.nodes[node].minus(h.used(func(p *Placement) bool { return p.Node == node }))
}

func (h *history) schedule() (again time.Time) {
	outcome := h.s.Schedule(h.now)
	for _, p := range outcome.Placed {
		h.checkPlaced(p)
	}
	for _, p := range outcome.Reclaimed {
		if h.reclaimed[p] = h.now; !h.s.queues[h.apps[p.App].Queue].Preemptable {
			h.Fatalf("%+v is reclaimed from a queue that is exempt", p)
		}
	}
	for _, p := range outcome.Preempted {
		if told := h.reclaimed[p]; told.IsZero() || h.now.Sub(told) < h.s.plan.Grace || slices.Contains(h.stopping, p) || !slices.Contains(h.running, p) {
			h.Fatalf("%+v is preempted at %v, and was reclaimed at %v", p, h.now, told)
		}
		h.stopping = append(h.stopping, p)
	}
	for _, r := range outcome.Refused {
		if a := (ask{r.App, r.Kind}); h.asks[a] != r.Count || h.couldEverRun(a) {
			h.Fatalf("%+v, of %d asks, on %v", r, h.asks[a], h.nodes)
		}
		delete(h.asks, ask{r.App, r.Kind})
	}
	for _, n := range outcome.Notices {
		h.waiting[n.App] = n.Waiting
	}
	h.checkWaiting(outcome.Again)
	for _, q := range h.s.queues {
		if q.used != h.usedIn(q) || q.doomed != nothing {
			h.Fatalf("%s has %+v, and its containers %v", q.Path, q.ledger, h.usedIn(q))
		}
	}
	return outcome.Again
}

// couldEverRun errs on the side of no.
func (h *history) couldEverRun(a ask) bool {
	besideAnyMaster := func(n Resource) bool { return n.minus(randomMasters[1].Size).atLeast(nothing).holds(a.Size) }
	return h.s.queues[h.apps[a.app].Queue].Limit == 1 && slices.ContainsFunc(slices.Collect(maps.Values(h.nodes)), besideAnyMaster)
}

func (h *history) checkPlaced(p *Placement) {
	a := ask{p.App, p.Kind}
	if h.asks[a]--; h.asks[a] < 0 || h.closed[p.Node] || !h.free(p.Node).holds(p.Size) || p.LastResort != (h.avoids[a] == p.Node) {
		h.Fatalf("placed %+v in %v, leaving %d asks", p, h.free(p.Node), h.asks[a])
	}
	for q := h.s.queues[h.apps[p.App].Queue]; q != nil; q = q.parent {
		if q.Maximum < 1 && !q.limit.minus(h.usedIn(q)).holds(p.Size) {
			h.Fatalf("placed %+v in %s, which has %v of %v", p, q.Path, h.usedIn(q), q.limit)
		}
	}
	h.running = append(h.running, p)
}

// checkWaiting holds that every wait has a reason, and that room is idle only for a limit, a claim or a preference.
func (h *history) checkWaiting(again time.Time) {
	waits := map[string]bool{}
	for a, count := range h.asks {
		if count == 0 {
			continue
		}
		waits[a.app] = true
		d := h.s.demand(a.app, a.Kind)
		if again.IsZero() || d.total != count {
			h.Fatalf("%+v is asked for %d times, not %d, and the next call is due at %v", a, count, d.total, again)
		}
		for name := range h.nodes {
			usable := !h.closed[name] && h.avoids[a] != name && h.free(name).minus(h.s.nodes[name].claimed).holds(a.Size)
			wanted := d.hosts.count(h.s.nodes[name].host) > 0 && h.avoids[a] == "" || d.awaitsRack && d.racks.count(h.s.nodes[name].rack) > 0
			if usable && (!d.sleeping || wanted) && h.s.limitObstacle(d, promised).kind == none {
				h.Fatalf("%+v waits because %q, and %s has %v", a, h.waiting[a.app], name, h.free(name))
			}
		}
	}
	for name := range h.apps {
		if waits[name] != (h.waiting[name] != "") {
			h.Fatalf("%s waits: %v, because %q", name, waits[name], h.waiting[name])
		}
	}
}

func TestRandomHistoryKeepsTheRulesAndLeavesNothing(t *testing.T) {
	forEachHistory(t, func(h *history) {
		for name := range h.apps {
			h.end(name)
		}
		for name := range h.nodes {
			h.s.RemoveNode(name)
		}
		h.schedule()
		h.now = h.now.Add(absence)
		s := h.s
		if again := h.schedule(); !again.IsZero() || s.root.account != (account{}) || len(s.places)+len(s.sizes)+len(s.claims)+s.reservations > 0 || s.offer != nothing || s.whole != nothing {
			h.Errorf("again at %v, with %+v", again, s)
		}
		for _, q := range s.queues {
			if len(q.lines)+len(q.users)+len(q.apps)+q.askers+q.applications > 0 || q.wanted != nothing {
				h.Errorf("left over: %+v", q)
			}
		}
	})
}

func TestPreemptionEndsWhenNothingElseHappens(t *testing.T) {
	forEachHistory(t, func(h *history) {
		giveUp := h.now.Add(20 * time.Minute)
		for last := h.now; h.now.Sub(last) < 2*time.Minute; h.now = h.now.Add(2 * time.Second) {
			h.release(func(p *Placement) bool { return slices.Contains(h.stopping, p) })
			if h.schedule(); len(h.stopping) > 0 {
				last = h.now
			}
			if h.now.After(giveUp) {
				h.Fatalf("containers are still being preempted, the last at %v", last)
			}
		}
	})
}
