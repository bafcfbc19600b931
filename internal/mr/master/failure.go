package master

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// tick is the plan's unit of patience. Counting ticks means that nothing times out because the master was paused.
	tick = 250 * time.Millisecond

	exitTicks    = 8 // how long the exit of a worker that has hung up is waited for, since that has the cause
	starvedTicks = 4 // how long maps wait for room before a reducer gives way

	maxFailures = 20 // that a status lists
	maxCause    = 8 << 10

	// maxAttempts ends a job whose attempts keep being killed through no fault of their own, and keeps their numbers apart.
	maxAttempts = 500
)

// fail ends an attempt that counts against its task. Its container is not trusted with another.
func (p *plan) fail(w *worker, cause string, hopeless bool) {
	p.charge(w)
	p.dismiss(w)
	p.blame(w.task, cause, yarn.LogsURL(w.Container), hopeless)
}

func (p *plan) blame(t *task, cause, logs string, hopeless bool) {
	slog.Warn("failed", "attempt", t.attempt, "cause", cause)
	cause = cause[:min(len(cause), maxCause)]
	t.become(pending)
	p.counters[t.phase.names.failed]++
	if t.failures++; t.failures == 1 {
		t.firstCause = cause
	}
	if len(p.failures) < maxFailures && !hopeless {
		p.failures = append(p.failures, &mrpb.Failure{Attempt: t.attempt, Cause: cause, LogsUrl: logs})
	}
	switch {
	case p.failure != nil:
	case hopeless:
		p.failure = errors.New(cause)
	case t.failures >= t.phase.maxAttempts:
		p.failure = fmt.Errorf("%s was the last of %d failed attempts of its task; the first cause: %s", t.attempt, t.failures, t.firstCause)
	}
}

// kill ends an attempt that does not count against its task.
func (p *plan) kill(w *worker, why string) {
	t := w.task
	slog.Info("killed", "attempt", t.attempt, "why", why)
	p.charge(w)
	p.dismiss(w)
	t.become(pending)
	if p.counters[t.phase.names.killed]++; t.attempts >= maxAttempts && p.failure == nil {
		p.failure = fmt.Errorf("a task has been started %d times; the last time, %s", t.attempts, why)
	}
}

func (p *plan) exited(exit *yarnpb.Exit) {
	switch w := p.workers[exit.Container]; {
	case w == nil:
	case exit.Status == yarn.ExitAborted:
		p.kill(w, exit.Diagnostics)
	default:
		p.fail(w, "its container ended before it did: "+exit.Diagnostics, false)
	}
}

func (p *plan) disconnected(container string) {
	if w := p.workers[container]; w != nil {
		w.hungUp, w.silentTicks = true, 0
	}
}

// lost runs a map again whose output a reducer could not fetch.
func (p *plan) lost(attempt, why string) {
	if i := slices.IndexFunc(p.maps.tasks, func(t *task) bool { return t.attempt == attempt && t.state == done }); i >= 0 {
		p.blame(p.maps.tasks[i], "its output could not be fetched: "+why, "", false)
	}
}

// restartReduces follows a map whose second output differs from its first. Were some reducers to keep the old
// and others to fetch the new, records would be lost or doubled.
func (p *plan) restartReduces(changed *task) {
	for _, w := range p.workers {
		if w.task.phase == p.reduces {
			p.kill(w, changed.attempt+" has given other output than the attempt before it")
		}
	}
	for _, t := range p.reduces.tasks {
		if t.state == done {
			t.become(pending)
		}
	}
}

func (p *plan) tick() {
	timeout := time.Duration(conf.TaskTimeout.Get(p.job.Settings)) * time.Millisecond
	var reducer *worker // the one with least to lose
	for _, w := range p.workers {
		waitsForMaps := w.task.phase == p.reduces && p.maps.done < len(p.maps.tasks)
		if waitsForMaps && !w.hungUp {
			if w.silentTicks = 0; reducer == nil || w.task.progress < reducer.task.progress {
				reducer = w
			}
			continue
		}
		switch w.silentTicks++; {
		case w.hungUp && w.silentTicks > exitTicks:
			p.fail(w, "its container has hung up", false)
		case timeout > 0 && time.Duration(w.silentTicks-1)*tick > timeout:
			p.fail(w, fmt.Sprintf("it has neither read nor written a record for %v; if that is normal, raise %s", timeout, conf.TaskTimeout.Name), false)
		}
	}
	if p.starvedTicks++; reducer == nil || p.maps.running > 0 || p.maps.waiting() == 0 {
		p.starvedTicks = 0
	} else if p.starvedTicks > starvedTicks {
		p.starvedTicks = 0
		p.kill(reducer, "it gives way to a map that has no room")
	}
}
