package master

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// tick is the plan's unit of patience. Counting ticks means that nothing times out because the master was paused.
	tick = 250 * time.Millisecond

	exitTicks    = 8                       // how long the exit of a worker that has hung up is waited for, since that has the cause
	startTicks   = int(time.Minute / tick) // the least that a container gets to fetch its files and start
	starvedTicks = 4                       // how long maps wait for room before a reducer gives way

	maxFailures = 20 // that a status lists
	maxCause    = 8 << 10

	// maxAttempts ends a job whose attempts keep being killed through no fault of their own, and keeps their numbers apart.
	maxAttempts = 500
)

// exhausted is the failure of a job one of whose tasks has used up its attempts.
type exhausted struct {
	attempt    string            // the last
	container  *yarnpb.Container // in which that failed; nil if its output was lost
	failures   int
	firstCause string
}

func (e exhausted) Error() string {
	return fmt.Sprintf("%s was the last of %d failed attempts of its task; the first cause: %s", e.attempt, e.failures, e.firstCause)
}

// abandon ends an attempt that has not succeeded. Its container is not trusted with another.
func (p *plan) abandon(w *worker) {
	p.end(w)
	p.dismiss(w)
	if len(w.task.runners) == 0 {
		w.task.become(pending)
	}
}

// fail ends an attempt that counts against its task and its node.
func (p *plan) fail(w *worker, cause string, hopeless bool) {
	p.abandon(w)
	w.entry.Conclude(mrpb.Attempt_FAILED, cause)
	p.nodes.failed(w.Node)
	p.blame(w.task, w.Container, &mrpb.Failure{Attempt: w.name, Cause: cause, LogsUrl: yarn.LogsURL(w.Container)}, hopeless)
}

func (p *plan) blame(t *task, in *yarnpb.Container, failure *mrpb.Failure, hopeless bool) {
	slog.Warn("failed", "attempt", failure.Attempt, "cause", failure.Cause)
	failure.Cause = failure.Cause[:min(len(failure.Cause), maxCause)]
	p.counters[t.phase.names.failed]++
	if t.failures++; t.failures == 1 {
		t.firstCause = failure.Cause
	}
	if len(p.failures) < maxFailures && !hopeless {
		p.failures = append(p.failures, failure)
	}
	switch {
	case p.failure != nil:
	case hopeless:
		p.failure = errors.New(failure.Cause)
	case t.failures >= t.phase.maxAttempts:
		p.failure = exhausted{failure.Attempt, in, t.failures, t.firstCause}
	}
}

// kill ends an attempt that does not count against its task.
func (p *plan) kill(w *worker, why string) {
	p.abandon(w)
	w.entry.Conclude(mrpb.Attempt_KILLED, why)
	p.excuse(w.task, w.name, why)
}

func (p *plan) excuse(t *task, attempt, why string) {
	slog.Info("killed", "attempt", attempt, "why", why)
	if p.counters[t.phase.names.killed]++; t.attempts >= maxAttempts && p.failure == nil {
		p.failure = fmt.Errorf("a task has been started %d times; the last time, %s", t.attempts, why)
	}
}

func (p *plan) exited(exit *yarnpb.Exit) {
	switch w := p.workers[exit.Container]; {
	case w == nil:
	case yarn.IsBlameless(exit.Status):
		p.kill(w, exit.Diagnostics)
	case exit.Status == yarn.ExitOutOfMemory: // only the master knows which kind of task the container had come to
		p.fail(w, strings.Replace(exit.Diagnostics, eitherMemory, w.task.phase.memory, 1), false)
	case exit.Status == yarn.ExitNotStarted:
		p.nodes.ban(w.Node)
		p.fail(w, exit.Diagnostics, false)
	default:
		p.fail(w, "its container ended before it did: "+exit.Diagnostics, false)
	}
}

// reclaim lets a container's task use what time it has left, unless that only waits for maps.
func (p *plan) reclaim(container string) {
	if w := p.workers[container]; w != nil {
		if w.reclaimed = true; p.waitsForMaps(w) {
			p.kill(w, "it gives way to another application")
		}
	}
}

func (p *plan) waitsForMaps(w *worker) bool {
	return w.task.phase == p.reduces && p.maps.done < len(p.maps.tasks) && !w.hungUp
}

// deny ends a job whose tasks can never have containers.
func (p *plan) deny(refusal *yarnpb.Refusal) {
	for _, phase := range []*phase{p.maps, p.reduces} {
		if refusal.Ask.GetPriority() == phase.priority && p.failure == nil {
			p.failure = fmt.Errorf("%s; the job sets that size with %s", refusal.Reason, phase.memory)
		}
	}
}

// eitherMemory is what a node manager advises raising when a worker outgrows its container.
var eitherMemory = conf.MapMemory.Name + " or " + conf.ReduceMemory.Name

// refused follows a node that has not taken a container, or with silent set has not even answered.
func (p *plan) refused(container, why string, silent bool) {
	if w := p.workers[container]; w != nil {
		if p.kill(w, why); silent {
			p.nodes.ban(w.Node)
		}
	}
}

func (p *plan) disconnected(container string) {
	if w := p.workers[container]; w != nil {
		w.hungUp, w.silentTicks = true, 0
	}
}

// lost runs a map again whose output a reducer could not fetch. If its node does not answer, so it does with all maps there.
func (p *plan) lost(update *mrpb.WorkerUpdate) {
	t := p.outputs[update.LostOutput]
	if t == nil {
		return
	}
	cause := "its output could not be fetched: " + update.LostBecause
	p.forget(t)
	t.winner.Conclude(mrpb.Attempt_FAILED, cause)
	p.blame(t, nil, &mrpb.Failure{Attempt: update.LostOutput, Cause: cause}, false)
	node := t.success.Node
	if !update.LostNode {
		p.nodes.failed(node)
		return
	}
	p.nodes.ban(node)
	for _, other := range p.maps.tasks {
		if other.state == done && other.success.Node == node {
			p.forget(other)
			other.winner.Conclude(mrpb.Attempt_KILLED, cause)
			p.excuse(other, other.success.Attempt, update.LostBecause)
		}
	}
	for _, w := range p.workers {
		if w.task.phase == p.maps && w.Node == node {
			p.kill(w, update.LostBecause)
		}
	}
}

func (p *plan) forget(t *task) {
	delete(p.outputs, t.success.Attempt)
	t.become(pending)
}

// restartReduces follows a map whose second output differs from its first. Were some reducers to keep the old
// and others to fetch the new, records would be lost or doubled.
func (p *plan) restartReduces(changed *task) {
	why := changed.success.Attempt + " has given other output than the attempt before it"
	for _, w := range p.workers {
		if w.task.phase == p.reduces {
			p.kill(w, why)
		}
	}
	for _, t := range p.reduces.tasks {
		if t.state == done {
			t.success = nil
			t.winner.Conclude(mrpb.Attempt_KILLED, why)
			t.become(pending)
		}
	}
}

func (p *plan) timeout() time.Duration {
	return time.Duration(conf.TaskTimeout.Get(p.job.Settings)) * time.Millisecond
}

func (p *plan) tick() {
	p.ticked, p.hasAged = true, true
	p.nodes.tick()
	timeout := p.timeout()
	var idle []*worker // reducers that wait for maps
	for _, w := range p.workers {
		if p.waitsForMaps(w) {
			w.ticks, w.silentTicks, idle = 0, 0, append(idle, w)
			continue
		}
		w.ticks++
		switch w.silentTicks++; {
		case w.hungUp && w.silentTicks > exitTicks:
			p.fail(w, "its container has hung up", false)
		case !w.heard && w.silentTicks <= startTicks:
		case timeout > 0 && time.Duration(w.silentTicks-1)*tick > timeout:
			cause := fmt.Sprintf("it has neither read nor written a record for %v; if that is normal, raise %s", timeout, conf.TaskTimeout.Name)
			if p.job.Uber { // nothing can stop it but the end of this process
				cause = w.name + " runs inside the master, and " + cause
			}
			p.fail(w, cause, p.job.Uber)
		}
	}
	p.speculate()
	p.makeRoom(idle)
}

// makeRoom has idle reducers give way to maps, those with least to lose first, until they hold no more than the maps do.
func (p *plan) makeRoom(idle []*worker) {
	wanted := min(p.maps.waiting(), (len(idle)-p.maps.running+1)/2)
	if w := p.backups.wanted; w != nil && w.task.phase == p.maps && p.isStalled(w) {
		wanted = min(1, len(idle))
	}
	if p.starvedTicks++; wanted <= 0 {
		p.starvedTicks = 0
	} else if p.starvedTicks > starvedTicks {
		p.starvedTicks = 0
		slices.SortFunc(idle, func(a, b *worker) int {
			return cmp.Or(cmp.Compare(a.progress, b.progress), cmp.Compare(b.name, a.name))
		})
		for _, w := range idle[:wanted] {
			p.kill(w, "it gives way to a map that has no room")
		}
	}
}
