// Package worker is the process that Hadoop calls YarnChild: it runs the tasks that its master sends, one after another.
package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/compression"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/mr/sorter"
	"github.com/gdfs/gdfs/internal/mr/store"
	"github.com/gdfs/gdfs/internal/mr/streaming"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// beatInterval is how often a task that moves says so.
const beatInterval = 200 * time.Millisecond

type worker struct {
	jobs       mr.Jobs
	credential *auth.Credential // for the shuffle
	updates    *wake.Queue[*mrpb.WorkerUpdate]
	outputs    *wake.Queue[*mrpb.MapOutput] // for the running reduce

	spec     *mrpb.Job
	store    store.Store
	exchange exchange
	dir      string // has the side files, and room to spill

	// Kept from task to task, for the memory that they hold.
	job       mr.Job
	lines     format.Reader
	collector sorter.Collector
}

// inContainer returns a worker for the container in which this process runs.
func inContainer(jobs mr.Jobs) *worker {
	return &worker{jobs: jobs, exchange: shuffled{}, dir: ".", updates: wake.NewQueue[*mrpb.WorkerUpdate]()}
}

// Main works for the master at address until that hangs up. The process must then exit, since a task may still be running.
func Main(ctx context.Context, jobs mr.Jobs, address string) error {
	credential, err := auth.LoadOwn()
	if err != nil {
		return err
	}
	conn, err := rpc.Dial(credential, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := mrpb.NewTasksClient(conn).Work(ctx)
	if err != nil {
		return fmt.Errorf("reach the master: %w", fault.FromGRPC(err))
	}
	w := inContainer(jobs)
	w.updates.Push(&mrpb.WorkerUpdate{Container: os.Getenv(yarn.ContainerVariable), Ticket: os.Getenv(mr.TicketVariable)})
	err = rpc.Duplex(ctx, stream.Recv, func(order *mrpb.WorkerOrder) error { return w.obey(ctx, order) }, rpc.Forward(w.updates, stream.Send))
	if errors.Is(err, fault.Unavailable) {
		return nil // the master has no more work, or is gone
	}
	return err
}

func (w *worker) obey(ctx context.Context, order *mrpb.WorkerOrder) error {
	if order.Job != nil {
		w.spec = order.Job
		fsys, err := mr.OpenFS(w.spec)
		if err != nil {
			return err
		}
		w.store = store.Cluster(fsys, w.spec.Settings)
		if w.credential, err = auth.LoadOwn(); err != nil {
			return err
		}
	}
	if order.Task != nil { // which comes only after the last one's result
		w.outputs = wake.NewQueue[*mrpb.MapOutput]()
		a := &attempt{worker: w, ctx: ctx, order: order.Task, outputs: w.outputs}
		go func() { w.updates.Push(&mrpb.WorkerUpdate{Result: a.run()}) }()
	}
	w.outputs.Push(order.Outputs...)
	return nil
}

// attempt is one run of one task.
type attempt struct {
	*worker
	mr.Task
	ctx      context.Context
	order    *mrpb.Task
	outputs  *wake.Queue[*mrpb.MapOutput]
	spills   *sorter.Spills
	progress func() float32
	digest   uint64
	written  []*output
}

func (a *attempt) run() *mrpb.TaskResult {
	slog.Info("starting", "attempt", a.order.Attempt)
	began := time.Now()
	result, err := a.perform(func(update *mrpb.WorkerUpdate) { a.updates.Push(update) })
	if err != nil {
		slog.Error("failed", "attempt", a.Attempt, "error", err)
		return &mrpb.TaskResult{Error: err.Error(), Hopeless: errors.Is(err, fault.Invalid)}
	}
	slog.Info("done", "attempt", a.Attempt, "took", time.Since(began))
	return result
}

func (a *attempt) perform(report func(*mrpb.WorkerUpdate)) (*mrpb.TaskResult, error) {
	a.Task = mr.Task{
		Context: a.ctx, Attempt: a.order.Attempt, Split: a.order.Split, Index: int(a.order.Index), Partitions: int(a.spec.Partitions), Dir: a.dir,
		Settings: conf.Settings(a.spec.Settings).With(a.order.Split.GetSettings()), Counters: counter.Set{}, Output: a.output,
	}
	a.Pulse.OnBeat = func() { report(&mrpb.WorkerUpdate{Progress: a.progress(), Status: a.Status}) }
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	go func() {
		for wake.Sleep(ctx, beatInterval) {
			a.Pulse.Ask()
		}
		a.Pulse.Ask() // which is how a task in the client's process learns that it must stop
	}()
	cpuBefore := cpuTime()
	work, memory, peak := a.runMap, conf.MapMemory, counter.PeakMapMemory
	if a.order.Split == nil {
		work, memory, peak = a.runReduce, conf.ReduceMemory, counter.PeakReduceMemory
		a.job, a.lines = nil, format.Reader{} // it needs the memory that maps have left
	}
	if err := a.guard(work, memory); err != nil {
		return nil, err
	}
	a.Counters[counter.CPUMillis] += (cpuTime() - cpuBefore).Milliseconds()
	a.Counters[counter.PhysicalMemory], a.Counters[peak] = residentMemory()
	return &mrpb.TaskResult{Counters: a.Counters.List(), Digest: a.digest, Files: a.fileNames()}, nil
}

func (w *worker) newJob() (mr.Job, error) {
	if w.spec.Name == streaming.JobName {
		return new(streaming.Job), nil
	}
	return w.jobs(w.spec.Name)
}

// stopped is the panic that unwinds a task which cannot be killed.
type stopped struct{ cause error }

// guard runs work with its scratch space, and turns a panic of the user's code into an error.
func (a *attempt) guard(work func() error, container conf.Key[int]) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stopped:
			err = cause.cause
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, userFrames(debug.Stack()))
		}
	}()
	a.Memory = mr.RecordMemory(a.Settings, container)
	if a.job == nil {
		if a.job, err = a.newJob(); err != nil {
			return err
		}
	}
	a.spills = &sorter.Spills{Partitions: 1, Width: conf.MergeWidth.Get(a.Settings), Memory: a.Memory / 4, Combine: a.job.Combine(), Beat: a.Pulse.Beat}
	if conf.CompressShuffle.Get(a.Settings) {
		a.spills.Codec = compression.ForName(conf.ShuffleCodec.Get(a.Settings))
	}
	if a.spills.Dir, err = os.MkdirTemp(a.dir, "spills"); err != nil {
		return err
	}
	defer os.RemoveAll(a.spills.Dir) // or else it goes with the container
	defer a.abortOutputs()
	if err := work(); err != nil {
		return err
	}
	tally := a.spills.Tally
	a.Counters[counter.SpilledRecords] += tally.Records
	a.Counters[counter.CombineInputRecords] += tally.CombineIn
	a.Counters[counter.CombineOutputRecords] += tally.CombineOut
	a.Counters[counter.LocalBytesRead] += tally.BytesRead
	a.Counters[counter.LocalBytesWritten] += tally.BytesWritten
	return a.Counters.Check()
}

// userFrames cuts a stack down to the calls between the engine's and the panic.
func userFrames(stack []byte) []byte {
	if _, below, found := bytes.Cut(stack, []byte("\npanic(")); found {
		stack = below[bytes.IndexByte(below, '\n')+1:]
		stack = stack[bytes.IndexByte(stack, '\n')+1:]
	}
	stack, _, _ = bytes.Cut(stack, []byte("github.com/gdfs/gdfs/internal/mr/worker."))
	return bytes.TrimSpace(stack)
}
