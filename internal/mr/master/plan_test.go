package master

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	minicluster.Main(m)
}

// world is the effects of a plan: what the resource manager and the containers have been told.
type world struct {
	t          *testing.T
	plan       *plan
	asks       map[askKey]int
	containers map[string]*fakeContainer // until they are released
	granted    int
	avoid      map[int32][]string // by priority
	journal    []*mrpb.Journal
	status     *mrpb.JobStatus
}

type askKey struct {
	priority int32
	location string
}

type fakeContainer struct {
	host    string
	task    *mrpb.Task
	outputs []*mrpb.MapOutput // announced to that task
}

func rackOf(host string) string { return "/" + host[:1] }

// newJob has one map for each host.
func newJob(reduces int32, settings conf.Settings, hosts ...string) *mrpb.Job {
	job := &mrpb.Job{Id: "job_1_0001", Partitions: reduces, Settings: settings}
	for _, host := range hosts {
		job.Splits = append(job.Splits, &mrpb.Split{Hosts: []string{host}, Racks: []string{rackOf(host)}, Ranges: []*mrpb.Range{{Length: 100}}})
	}
	return job
}

func newWorld(t *testing.T, job *mrpb.Job) *world {
	w := &world{t: t, asks: map[askKey]int{}, containers: map[string]*fakeContainer{}, avoid: map[int32][]string{}}
	w.plan = newPlan(job, 1, "/staging", w)
	w.plan.settle()
	return w
}

func (w *world) Ask(asks ...*yarnpb.Ask) {
	for _, ask := range asks {
		w.asks[askKey{ask.Priority, ask.Location}] = int(ask.Count)
		if ask.Location == yarn.AnyLocation {
			w.avoid[ask.Priority] = ask.Avoid
		}
	}
}

func (w *world) SetStatus(status *yarnpb.Status) {
	w.status = new(mrpb.JobStatus)
	if err := proto.Unmarshal(status.Detail, w.status); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) record(entry *mrpb.Journal) { w.journal = append(w.journal, entry) }
func (w *world) launch(grant *yarnpb.Grant) {
	w.containers[grant.Container.Id] = &fakeContainer{host: port.Host(grant.Container.Node)}
}
func (w *world) release(container string) { delete(w.containers, container) }

func (w *world) send(container string, order *mrpb.WorkerOrder) {
	c := w.containers[container]
	if order.Task != nil {
		*c = fakeContainer{host: c.host, task: order.Task}
	}
	c.outputs = append(c.outputs, order.Outputs...)
}

func (w *world) avoids(priority int32, host string) bool {
	return slices.Contains(w.avoid[priority], host) || slices.Contains(w.avoid[priority], host+":1")
}

// grant gives a container on a host, as a last resort if that is avoided.
func (w *world) grant(phase *phase, host string) string {
	return w.grantAs(phase.priority, phase.size, host, w.avoids(phase.priority, host))
}

// grantAs counts the asks down, as the resource manager does.
func (w *world) grantAs(priority int32, size *yarnpb.Resource, host string, lastResort bool) string {
	w.granted++
	for _, key := range []askKey{{priority, yarn.AnyLocation}, {priority, host}, {priority, rackOf(host)}} {
		w.asks[key] = max(0, w.asks[key]-1)
	}
	c := &yarnpb.Container{Id: fmt.Sprint("c", w.granted), Node: host + ":1", Rack: rackOf(host), Size: size, Priority: priority}
	w.allocate(&yarnpb.Allocation{Granted: []*yarnpb.Grant{{Container: c, LastResort: lastResort}}})
	return c.Id
}

// replaceMaster starts another master, which finds those entries of the journal that are kept.
func (w *world) replaceMaster(kept func(i int) bool) {
	journal := new(mrpb.Journal)
	for i, entry := range w.journal {
		if kept(i) {
			extend(journal, entry)
		}
	}
	clear(w.asks)
	clear(w.containers)
	w.plan = newPlan(w.plan.job, w.plan.master+1, "/staging", w)
	w.plan.restore(journal)
	w.plan.settle()
}

func (w *world) allocate(allocation *yarnpb.Allocation) {
	w.plan.allocated(allocation)
	w.plan.settle()
}

func (w *world) exit(container string, status int32) {
	w.allocate(&yarnpb.Allocation{Exited: []*yarnpb.Exit{{Container: container, Status: status, Diagnostics: "last words"}}})
}

func (w *world) update(container string, update *mrpb.WorkerUpdate) {
	w.plan.updated(container, update)
	w.plan.settle()
}

var tasksDone = counter.Name{Group: "test", Name: "tasks"}

func (w *world) finish(container string, digest uint64) {
	result := &mrpb.TaskResult{Digest: digest, Counters: counter.Set{tasksDone: 1}.List()}
	if worker := w.plan.workers[container]; worker != nil && worker.task.phase == w.plan.last() {
		result.Files = []string{"part"}
	}
	w.update(container, &mrpb.WorkerUpdate{Result: result})
}

func (w *world) fail(container, cause string) {
	w.update(container, &mrpb.WorkerUpdate{Result: &mrpb.TaskResult{Error: cause}})
}

func (w *world) tick(count int) {
	for range count {
		w.plan.tick()
		w.plan.settle()
	}
}

// runs checks the end of the id of a container's attempt. A container that has been released runs "".
func (w *world) runs(container, want string) {
	w.t.Helper()
	got := ""
	if c := w.containers[container]; c != nil {
		got = strings.TrimPrefix(c.task.Attempt, "attempt_1_0001_")
	}
	if got != want {
		w.t.Fatalf("%s runs %q, want %q", container, got, want)
	}
}

func (w *world) asksFor(maps, reduces int) {
	w.t.Helper()
	if w.asks[askKey{mapPriority, yarn.AnyLocation}] != maps || w.asks[askKey{reducePriority, yarn.AnyLocation}] != reduces {
		w.t.Fatalf("the asks are %v, want %d maps and %d reduces", w.asks, maps, reduces)
	}
}

func (w *world) counts(want counter.Set) {
	w.t.Helper()
	for name, value := range want {
		if got := w.plan.total()[name]; got != value {
			w.t.Fatalf("%s is %d, want %d", name.Name, got, value)
		}
	}
}

func (w *world) failedWith(want string) {
	w.t.Helper()
	if !w.plan.over() || w.plan.failure == nil || !strings.Contains(w.plan.failure.Error(), want) {
		w.t.Fatalf("the job's failure is %v, want %q", w.plan.failure, want)
	}
}

func TestOneContainerRunsItsHostsMapsAndThenTheReduce(t *testing.T) {
	w := newWorld(t, newJob(1, nil, "b", "b"))
	c := w.grant(w.plan.maps, "b")
	for _, want := range []string{"m_000000_0", "m_000001_0", "r_000000_0"} {
		w.runs(c, want)
		w.finish(c, 0)
	}
	w.runs(c, "")
	w.counts(counter.Set{counter.DataLocalMaps: 2, tasksDone: 3})
	if got := w.plan.results(); !w.plan.over() || len(got) != 1 || got[0].Source != "attempt_1_0001_r_000000_0.0" || got[0].Name != "part" {
		t.Errorf("the results are %q", got)
	}
}

func TestContainerIsReleasedWhenOthersWaitOrItHasTheWrongSize(t *testing.T) {
	w := newWorld(t, newJob(1, conf.Settings{conf.ReduceMemory.Name: "2048"}, "a", "a"))
	for _, othersWait := range []bool{true, false} {
		c := w.grant(w.plan.maps, "a")
		w.allocate(&yarnpb.Allocation{OthersWait: &othersWait})
		w.finish(c, 0)
		w.runs(c, "")
	}
	w.asksFor(0, 1)
}

func TestReducersAreHeldWhileMapsWait(t *testing.T) {
	w := newWorld(t, newJob(2, nil, "a"))
	w.asksFor(1, 0)
	c := w.grant(w.plan.maps, "a")
	w.asksFor(0, 0) // the map may be quick, and hand its container on
	w.plan.tick()
	w.plan.settle()
	w.asksFor(0, 2)
	w.fail(c, "oops")
	w.asksFor(1, 0)
	w.runs(w.grant(w.plan.reduces, "a"), "m_000000_1") // a grant that crossed the ask
}

func TestJobFailsWithTheFirstCauseAfterTheLastAttempt(t *testing.T) {
	w := newWorld(t, newJob(1, nil, "a"))
	for i := range 4 {
		if w.plan.over() {
			t.Fatalf("it is over after %d attempts", i)
		}
		c := w.grant(w.plan.maps, "a")
		if i == 0 {
			w.exit(c, 0) // an exit without a result is no success
		}
		w.fail(c, "a later cause")
		w.runs(c, "")
	}
	w.failedWith("last words")
	w.counts(counter.Set{counter.FailedMaps: 4})
}

func TestHopelessFailureIsNotRetried(t *testing.T) {
	w := newWorld(t, newJob(1, nil, "a"))
	w.update(w.grant(w.plan.maps, "a"), &mrpb.WorkerUpdate{Result: &mrpb.TaskResult{Error: "bad input", Hopeless: true}})
	w.failedWith("bad input")
}

func TestAbortedContainersAreNotChargedButAreBounded(t *testing.T) {
	w := newWorld(t, newJob(1, nil, "a"))
	for i := 0; i < 2*maxAttempts && !w.plan.over(); i++ {
		c := w.grant(w.plan.maps, "a")
		w.plan.disconnected(c)
		w.tick(exitTicks)
		w.exit(c, yarn.ExitAborted)
	}
	w.counts(counter.Set{counter.KilledMaps: maxAttempts, counter.FailedMaps: 0})
	w.failedWith("last words")
}

func TestLostMapRunsAgainAndRestartsReducersOnlyIfItsOutputDiffers(t *testing.T) {
	for digest, restarted := range []int{0, 3} {
		w := newWorld(t, newJob(3, nil, "a"))
		first := w.grant(w.plan.maps, "a")
		w.finish(first, 0)
		second, third := w.grant(w.plan.reduces, "a"), w.grant(w.plan.reduces, "a")
		w.finish(first, 0)
		for _, c := range []string{second, third} {
			w.update(c, &mrpb.WorkerUpdate{LostOutput: w.containers[c].outputs[0].Attempt})
		}
		w.asksFor(1, 0)
		w.allocate(&yarnpb.Allocation{OthersWait: new(true)})
		w.finish(w.grant(w.plan.maps, "b"), uint64(digest))
		w.asksFor(0, restarted)
		w.counts(counter.Set{counter.FailedMaps: 1, counter.FailedReduces: 0})
		if c := w.containers[second]; (c == nil) != (restarted > 0) || c != nil && c.outputs[1].Node != "b:1" {
			t.Errorf("with digest %d, a running reducer is left with %+v", digest, c)
		}
	}
}

func TestReducerWithLeastToLoseGivesWayToAStarvedMap(t *testing.T) {
	w := newWorld(t, newJob(2, nil, "a"))
	mapper, ahead, behind := w.grant(w.plan.maps, "a"), w.grant(w.plan.reduces, "a"), w.grant(w.plan.reduces, "a")
	w.update(ahead, &mrpb.WorkerUpdate{Progress: 0.2})
	w.tick(3 * starvedTicks)
	w.exit(mapper, yarn.ExitAborted)
	w.tick(starvedTicks)
	w.runs(behind, "r_000001_0")
	w.tick(1)
	w.runs(behind, "")
	w.runs(ahead, "r_000000_0")
	w.asksFor(1, 0)
	w.counts(counter.Set{counter.KilledReduces: 1, counter.FailedReduces: 0})
}

func TestSilentTaskTimesOutUnlessItWaitsForMaps(t *testing.T) {
	w := newWorld(t, newJob(1, conf.Settings{conf.TaskTimeout.Name: "1000", conf.MapAttempts.Name: "1"}, "a"))
	mapper, reducer := w.grant(w.plan.maps, "a"), w.grant(w.plan.reduces, "a")
	for range 5 {
		w.update(mapper, &mrpb.WorkerUpdate{})
		w.tick(4)
	}
	w.runs(mapper, "m_000000_0")
	w.tick(2)
	w.failedWith(conf.TaskTimeout.Name)
	w.runs(reducer, "r_000000_0")
}

func TestWorkerThatHangsUpFailsEvenIfNoExitIsReported(t *testing.T) {
	w := newWorld(t, newJob(1, conf.Settings{conf.MapAttempts.Name: "1"}, "a"))
	w.plan.disconnected(w.grant(w.plan.maps, "a"))
	w.tick(exitTicks + 1)
	w.failedWith("hung up")
}

func TestNumberOfReducersFollowsTheWork(t *testing.T) {
	const reducerShare = 64 << 20
	for output, want := range map[int64][]int32{ // of each of two maps: the first reducer's partitions
		1: {0, 1, 2, 3, 4, 5}, reducerShare: {0, 2, 4}, reducerShare + 1: {0, 3}, 2 * reducerShare: {0}, 99 * reducerShare: {0},
	} {
		job := newJob(6, nil, "a", "a")
		job.ReducersFollowWork = true
		w := newWorld(t, job)
		c := w.grant(w.plan.maps, "a")
		for range 2 {
			w.update(c, &mrpb.WorkerUpdate{Result: &mrpb.TaskResult{Counters: counter.Set{counter.MapMaterializedBytes: output}.List()}})
		}
		if got := w.containers[c].task.Partitions; !slices.Equal(got, want) {
			t.Errorf("after %d bytes from each map, the first reducer takes %v, want %v", output, got, want)
		}
		w.asksFor(0, 6/len(want)-1)
	}
}
