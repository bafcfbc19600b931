package master

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// effects is how a plan acts on the world. No method may block.
type effects interface {
	Ask(asks ...*yarnpb.Ask)
	SetStatus(status *yarnpb.Status)
	launch(grant *yarnpb.Grant)
	send(container string, order *mrpb.WorkerOrder)
	release(container string)
	record(entry *mrpb.Journal)
}

// plan decides what runs where. Tell it of events, and call settle after each batch of them.
type plan struct {
	effects
	job        *mrpb.Job
	master     int
	dir        string // where attempts write
	now        time.Time
	othersWait bool

	maps, reduces *phase
	reducesHeld   bool               // they are not asked for yet
	workers       map[string]*worker // by container
	outputs       map[string]*task   // the maps that are done, by attempt
	input         uint64             // the digest of every map's last output
	nodes         nodes
	backups       backups
	starvedTicks  int
	kept          int // tasks from earlier masters

	counters counter.Set // the master's own
	seen     counter.Set // of every attempt that has succeeded, to hold the job to its limit
	failures []*mrpb.Failure
	failure  error // of the job
	annals   annals
	reported progress
	hasAged  bool // by a tick
	ticked   bool // since the last report was considered
}

// worker is a container. It always has a task: one that gets none is released.
type worker struct {
	*yarnpb.Container
	attempt
	lastResort bool // it was granted although its node is avoided
	heard      bool // it has started, and called
	hungUp     bool
	reclaimed  bool // the resource manager wants it back
}

func newPlan(job *mrpb.Job, master int, dir string, effects effects) *plan {
	p := &plan{effects: effects, job: job, master: master, dir: dir, workers: map[string]*worker{}, counters: counter.Set{}, seen: counter.Set{}}
	p.outputs, p.nodes = map[string]*task{}, newNodes(job.Settings)
	p.maps, p.reduces = newPhases(job.Settings)
	for _, split := range job.Splits {
		p.maps.add(split)
	}
	if !job.ReducersFollowWork || job.Partitions == 1 || len(job.Splits) == 0 { // or else the first map decides
		p.addReduces(int(job.Partitions))
	}
	return p
}

func (p *plan) addReduces(count int) {
	for range count {
		p.reduces.add(nil)
	}
}

// sizeReduces settles the number of reducers, if that was left to the first map and it is done.
func (p *plan) sizeReduces(first *task) {
	if len(p.reduces.tasks) == 0 && p.last() == p.reduces && first.state == done {
		p.addReduces(p.reducersFor(first))
	}
}

// reducersFor estimates the shuffle from the first map.
func (p *plan) reducersFor(first *task) int {
	var input int64
	for _, split := range p.job.Splits {
		input += format.Length(split.Ranges)
	}
	counters := counter.Set{}
	counters.Merge(first.success.Result.Counters)
	shuffle := float64(counters[counter.MapMaterializedBytes]) * float64(input) / float64(format.Length(first.split.Ranges))
	return mr.ReducersFor(p.job.Settings, shuffle, int(p.job.Partitions))
}

// last returns the phase that writes the output.
func (p *plan) last() *phase {
	if p.job.Partitions == 0 {
		return p.maps
	}
	return p.reduces
}

func (p *plan) over() bool {
	last := p.last()
	return p.failure != nil || last.done == len(last.tasks) && (last == p.maps || last.done > 0)
}

// results returns the files of the output. A map that has reducers may have written named ones.
func (p *plan) results() (files []*mrpb.Commit_File) {
	for _, t := range slices.Concat(p.maps.tasks, p.reduces.tasks) {
		for i, name := range t.success.GetResult().GetFiles() {
			files = append(files, &mrpb.Commit_File{Source: mr.AttemptFile(t.success.Attempt, i), Name: name})
		}
	}
	return files
}

// settle tells the resource manager what the events have changed.
func (p *plan) settle() {
	// Reducers that waited for maps in the only room that those could run in would wait forever.
	// Until the first tick, the first map may yet end and hand its container on, which spares a small job the start of a process.
	if held := p.maps.waiting() > 0 || !p.hasAged && p.maps.done == 0 && p.maps.running > 0; held != p.reducesHeld {
		p.reducesHeld, p.reduces.stale[yarn.AnyLocation] = held, true
	}
	avoid, changed := p.nodes.avoided()
	if changed {
		p.maps.stale[yarn.AnyLocation], p.reduces.stale[yarn.AnyLocation] = true, true
	}
	if asks := slices.Concat(p.maps.asks(false, avoid), p.reduces.asks(p.reducesHeld, avoid), p.backupAsks(avoid)); len(asks) > 0 {
		p.Ask(asks...)
	}
	p.report()
}

func (p *plan) allocated(allocation *yarnpb.Allocation) {
	if allocation.OthersWait != nil {
		p.othersWait = *allocation.OthersWait
	}
	for _, grant := range allocation.Granted {
		w := &worker{Container: grant.Container, lastResort: grant.LastResort}
		p.nodes.meet(w.Node)
		// The resource manager has counted these down, whichever task the container gets.
		for _, phase := range []*phase{p.maps, p.reduces} {
			if phase.priority == w.Priority {
				phase.stale[yarn.AnyLocation], phase.stale[port.Host(w.Node)], phase.stale[w.Rack] = true, true, true
			}
		}
		if w.Priority == backupPriority {
			p.backupGranted(w)
		}
		if t := p.taskFor(w); t == nil {
			p.release(w.Id)
		} else {
			p.workers[w.Id] = w
			p.launch(grant)
			p.begin(w, t)
		}
	}
	for _, exit := range allocation.Exited {
		p.exited(exit)
	}
	for _, container := range allocation.Reclaimed {
		p.reclaim(container)
	}
	for _, refusal := range allocation.Refused {
		p.deny(refusal)
	}
}

// taskFor returns what a container should run next, or nil.
func (p *plan) taskFor(w *worker) *task {
	if p.nodes.avoids(w.Node) && !w.lastResort {
		return nil
	}
	if t := p.backupFor(w); t != nil {
		return t
	}
	phase := p.maps
	if phase.waiting() == 0 {
		phase = p.reduces
	}
	if w.Size.MemoryMb != phase.size.MemoryMb {
		return nil
	}
	return phase.next(w.Container)
}

func (p *plan) begin(w *worker, t *task) {
	// Each master numbers its attempts from a new thousand, as in Hadoop, so no name is used twice.
	number := 1000*(p.master-1) + t.attempts
	name := fmt.Sprintf("attempt_%s_%s_%06d_%d", strings.TrimPrefix(p.job.Id, "job_"), t.phase.letter, t.index, number)
	w.attempt = attempt{task: t, name: name, started: p.now, size: format.Length(t.split.GetRanges()) + t.split.GetRows()}
	w.entry = p.enter(w, number)
	t.attempts++
	if t.runners = append(t.runners, w); len(t.runners) > 1 {
		p.backupBegun()
	}
	t.become(running)
	p.counters[t.phase.names.launched]++
	slog.Info("starting", "attempt", name, "logs", yarn.LogsURL(w.Container))
	order := &mrpb.WorkerOrder{Task: &mrpb.Task{Attempt: name, Split: t.split, Index: int32(t.index), Output: p.dir + "/" + name}}
	var outputs []*mrpb.MapOutput
	if t.phase == p.reduces {
		order.Task.Maps = int32(len(p.maps.tasks))
		for partition := t.index; partition < int(p.job.Partitions); partition += len(p.reduces.tasks) {
			order.Task.Partitions = append(order.Task.Partitions, int32(partition))
		}
		for _, m := range p.maps.tasks {
			if m.state == done {
				outputs = append(outputs, m.output())
			}
		}
	} else {
		p.counters[t.localityCounter(w.Container)]++
	}
	p.send(w.Id, order)
	for some := range slices.Chunk(outputs, outputsPerOrder) {
		p.send(w.Id, &mrpb.WorkerOrder{Outputs: some})
	}
}

// outputsPerOrder keeps a message below a megabyte.
const outputsPerOrder = 10_000

func (t *task) output() *mrpb.MapOutput {
	return &mrpb.MapOutput{Map: int32(t.index), Attempt: t.success.Attempt, Node: t.success.Node}
}

func (p *plan) updated(container string, update *mrpb.WorkerUpdate) {
	w := p.workers[container]
	if w == nil {
		return
	}
	w.heard, w.silentTicks = true, 0
	switch result := update.Result; {
	case update.LostOutput != "":
		p.lost(update)
	case result == nil:
		w.progress, w.status, w.size = max(w.progress, update.Progress), update.Status, max(w.size, update.FetchedBytes)
	case result.Error != "":
		p.fail(w, result.Error, result.Hopeless)
	default:
		p.succeed(w, result)
	}
}

func (p *plan) succeed(w *worker, result *mrpb.TaskResult) {
	t := w.task
	p.end(w)
	w.won(result)
	for _, other := range slices.Clone(t.runners) {
		p.kill(other, w.name+" has finished first")
	}
	p.nodes.succeeded(w.Node)
	t.phase.peers.add(&w.attempt)
	success := &mrpb.Success{Reduce: t.phase == p.reduces, Index: int32(t.index), Attempt: w.name, Node: w.Node, Result: result, Input: p.reduceInput()}
	p.accept(t, success)
	if t.index == 0 {
		p.sizeReduces(t)
	}
	p.record(&mrpb.Journal{Successes: []*mrpb.Success{success}, Counters: p.counters.List(), Reduces: int32(len(p.reduces.tasks))})
	// It strays no further from the data than it has. Whether to wait for a better host is for the scheduler to judge.
	if next := p.taskFor(w); next != nil && !p.othersWait && !w.reclaimed && next.distanceFrom(w.Container) <= t.distanceFrom(w.Container) {
		p.begin(w, next)
	} else {
		p.dismiss(w)
	}
}

// accept makes an attempt's work the task's, and tells the reducers of a map's output.
func (p *plan) accept(t *task, success *mrpb.Success) {
	before := t.success
	t.success = success
	t.become(done)
	if p.seen.Merge(success.Result.Counters); p.failure == nil {
		p.failure = p.seen.Check()
	}
	if t.phase == p.last() {
		return
	}
	p.outputs[success.Attempt] = t
	p.input += digestOf(success) - digestOf(before)
	if before != nil && digestOf(before) != digestOf(success) {
		p.restartReduces(t)
	}
	order := &mrpb.WorkerOrder{Outputs: []*mrpb.MapOutput{t.output()}}
	for _, w := range p.workers {
		if w.task.phase == p.reduces {
			p.send(w.Id, order)
		}
	}
}

// end takes an attempt, however it has gone, off its task and counts its time.
func (p *plan) end(w *worker) {
	t := w.task
	t.runners = slices.DeleteFunc(t.runners, func(other *worker) bool { return other == w })
	if p.backups.wanted == w {
		p.backups.wanted = nil
	}
	w.entry.End = p.now.UnixMilli()
	names, millis := t.phase.names, p.now.Sub(w.started).Milliseconds()
	p.counters[names.millis] += millis
	p.counters[names.coreMillis] += millis * w.Size.Vcores
	p.counters[names.mbMillis] += millis * w.Size.MemoryMb
}

func (p *plan) dismiss(w *worker) {
	delete(p.workers, w.Id)
	p.release(w.Id)
}
