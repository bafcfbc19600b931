package scheduler

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
)

var (
	update = flag.Bool("update", false, "rewrite what the scenarios expect")
	start  = time.Unix(1000, 0)
)

// planOf takes key=value, where a key without a prefix is one of capacity-scheduler.xml.
func planOf(t testing.TB, pairs ...string) *capacity.Plan {
	t.Helper()
	settings := conf.Settings{}
	for _, pair := range pairs {
		if !strings.HasPrefix(pair, "yarn.") && !strings.HasPrefix(pair, "gdfs.") {
			pair = "yarn.scheduler.capacity." + pair
		}
		if err := settings.Set(pair); err != nil {
			t.Fatal(err)
		}
	}
	plan, err := capacity.Parse(settings)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// TestScenarios plays the files of testdata. An indented line is the output of the command above it.
//
//	set KEY=VALUE...                      adds to the settings
//	node NAME MB CORES [rack=R]           on a host of that name
//	close|open|remove NODE
//	app NAME [queue=Q] [user=U] [priority=N] [master=MB,CORES]
//	ask APP COUNT MB CORES [priority=N] [avoid=NODE] [HOST=COUNT] [/RACK=COUNT]
//	adopt APP NODE MB CORES
//	release CONTAINER...                  which are called a1, a2... and a0 if a master
//	end APP                               and release all that it holds
//	run [DURATION]                        schedules; preempted containers end at once
//	why APP                               says why it waits
//	queues | headroom APP | largest QUEUE
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sc := &scenario{T: t, s: New(planOf(t)), now: start, held: map[string]*Placement{}, granted: map[string]int{}, told: map[string]Notice{}}
			for line := range strings.Lines(string(want)) {
				if !strings.HasPrefix(line, " ") {
					sc.out.WriteString(line)
					command, _, _ := strings.Cut(line, "#")
					sc.play(strings.Fields(command))
				}
			}
			if got := sc.out.String(); *update {
				err = os.WriteFile(path, []byte(got), 0o644)
			} else if got != string(want) {
				err = fmt.Errorf("to see the difference, run this test with -update; it went:\n%s", got)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

type scenario struct {
	*testing.T
	s        *Scheduler
	now      time.Time
	settings []string
	held     map[string]*Placement
	granted  map[string]int
	told     map[string]Notice
	out      strings.Builder
}

func (sc *scenario) say(format string, args ...any) { fmt.Fprintf(&sc.out, "  "+format+"\n", args...) }

func (sc *scenario) number(text string) int {
	n, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil {
		sc.Fatal(err)
	}
	return n
}

func (sc *scenario) size(words []string) Resource {
	return Resource{int64(sc.number(words[0])), int64(sc.number(words[1]))}
}

func (sc *scenario) play(words []string) {
	if len(words) == 0 {
		return
	}
	s, args, options := sc.s, words[1:], map[string]string{}
	for _, word := range args {
		key, value, _ := strings.Cut(word, "=")
		options[key] = value
	}
	switch words[0] {
	case "set":
		sc.settings = append(sc.settings, args...)
		s.Configure(planOf(sc, sc.settings...))
	case "node":
		s.AddNode(args[0], args[0], options["rack"], sc.size(args[1:]))
	case "close", "open":
		s.SetClosed(args[0], words[0] == "close")
	case "remove":
		s.RemoveNode(args[0])
	case "app":
		sc.submit(args[0], options)
	case "ask":
		kind := Kind{Priority: int32(sc.number(options["priority"])), Size: sc.size(args[2:])}
		s.Ask(args[0], kind, sc.number(args[1]))
		s.Avoid(args[0], kind, strings.Fields(options["avoid"]))
		for _, word := range args[4:] {
			if key, value, _ := strings.Cut(word, "="); key != "priority" && key != "avoid" {
				s.Prefer(args[0], kind, Preference{key, int32(sc.number(value))})
			}
		}
	case "adopt":
		p := &Placement{App: args[0], Node: args[1], Kind: Kind{Size: sc.size(args[2:])}}
		s.Occupy(p)
		sc.hold(p)
	case "release":
		for _, name := range args {
			s.Release(sc.held[name])
		}
	case "end":
		s.RemoveApp(args[0])
		for _, p := range sc.held {
			if p.App == args[0] {
				s.Release(p)
			}
		}
	case "run":
		duration, err := time.ParseDuration(append(args, "0s")[0])
		if err != nil {
			sc.Fatal(err)
		}
		sc.run(sc.now.Add(duration))
	case "why":
		sc.say("%s", cmp.Or(sc.told[args[0]].Waiting, "it does not wait"))
	case "queues":
		for _, q := range s.Queues() {
			sc.say("%s: guaranteed %v, allowed %v, used %v, reserved %v, wanted %v; %d running, %d waiting", q.Path,
				brief(q.Guaranteed), brief(q.Allowed), brief(q.Used), brief(q.Reserved), brief(q.Wanted), q.Running, q.Waiting)
		}
	case "headroom":
		sc.say("%v", s.Headroom(args[0]))
	case "largest":
		sc.say("%v", s.Largest(args[0]))
	default:
		sc.Fatalf("%q is not a command", words)
	}
}

func brief(r Resource) string { return fmt.Sprintf("%d/%d", r.MemoryMB, r.Cores) }

func (sc *scenario) submit(name string, options map[string]string) {
	master := Kind{Size: sc.size(strings.Split(cmp.Or(options["master"], "0,0"), ",")), Master: true}
	q, err := sc.s.Plan().Place(options["queue"], capacity.Submitter{User: options["user"]})
	if err == nil {
		err = sc.s.Admit(q.Path, master.Size, sc.now)
	}
	if err != nil {
		sc.say("refused: %v", err)
		return
	}
	sc.s.AddApp(name, App{q.Path, options["user"], int32(sc.number(options["priority"]))})
	if options["master"] != "" {
		sc.s.Ask(name, master, 1)
	}
}

func (sc *scenario) hold(p *Placement) {
	if p.Container = p.App + "0"; !p.Master {
		sc.granted[p.App]++
		p.Container = fmt.Sprint(p.App, sc.granted[p.App])
	}
	sc.held[p.Container] = p
}

func (sc *scenario) run(until time.Time) {
	for {
		outcome := sc.s.Schedule(sc.now)
		sc.tell(outcome)
		switch {
		case len(outcome.Preempted) > 0:
		case outcome.Again.IsZero() || outcome.Again.After(until):
			sc.now = until
			return
		default:
			sc.now = outcome.Again
		}
	}
}

func (sc *scenario) tell(outcome Outcome) {
	list := func(what string, placements []*Placement) {
		for _, p := range placements {
			if what += " " + p.Container + "@" + p.Node; p.LastResort {
				what += "(last resort)"
			}
		}
		if len(placements) > 0 {
			sc.say("%v: %s", sc.now.Sub(start), what)
		}
	}
	for _, p := range outcome.Placed {
		sc.hold(p)
	}
	list("placed", outcome.Placed)
	list("reclaimed", outcome.Reclaimed)
	for _, p := range outcome.Preempted {
		sc.say("%v: stopped %s: %s", sc.now.Sub(start), p.Container, p.Why())
		sc.s.Release(p)
	}
	for _, r := range outcome.Refused {
		sc.say("%v: refused %d of %s: %s", sc.now.Sub(start), r.Count, r.App, r.Reason)
	}
	for _, n := range outcome.Notices {
		if n.OthersWait != sc.told[n.App].OthersWait {
			sc.say("%v: others wait for %s: %v", sc.now.Sub(start), n.App, n.OthersWait)
		}
		sc.told[n.App] = n
	}
}
