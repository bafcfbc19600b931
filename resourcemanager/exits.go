package resourcemanager

import (
	"strings"

	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// An exit is kept, by its node and by the leader, until its master has heard of it. For all in this file the caller holds the leader's lock.

type keptExit struct {
	*yarnpb.Exit
	node  string // that has reported it; "" for a container that has been given up, and may yet be reported as running
	heard bool
}

// exited frees a container's room and tells whoever was waiting for it. It may be told more than once.
func (l *leader) exited(exit *yarnpb.Exit, reporter string) {
	c := l.containers[exit.Container]
	if c != nil {
		if l.untrack(c); c.lingers {
			l.nodes[c.Node].order(&yarnpb.NodeOrder{Ended: []string{c.app.name()}})
		}
		if c.app != nil && exit.Status == yarn.ExitPreempted {
			c.app.meter.preempted++
		}
	}
	id, err := yarn.ParseContainer(exit.Container)
	app := l.running[id.Attempt.Application.String()]
	if err != nil || app == nil || app.attempt != id.Attempt {
		return
	}
	if exit.Container == app.master {
		app.master = ""
		app.events.Push(event{masterExit: exit})
		return
	}
	kept := app.exits[exit.Container]
	if kept == nil {
		kept = &keptExit{Exit: abridged(exit)}
		app.exits[exit.Container] = kept
		switch s := app.session; {
		case s == nil:
		case c != nil || s.unreported[exit.Container]:
			delete(s.unreported, exit.Container)
			s.outbox.Push(&yarnpb.Allocation{Exited: []*yarnpb.Exit{exit}})
		default: // the node has not learnt that yet
			kept.heard = true
		}
	}
	if reporter != "" {
		kept.node = reporter
	}
	if kept.heard {
		l.heard(app, exit.Container)
	}
}

// giveUp counts a container as aborted, without its node's word for that.
func (l *leader) giveUp(container, why string) {
	l.exited(&yarnpb.Exit{Container: container, Status: yarn.ExitAborted, Diagnostics: why}, "")
}

// heard notes that a master needs an exit no longer. A node that is away meanwhile will report it again.
func (l *leader) heard(app *application, container string) {
	kept := app.exits[container]
	if kept == nil {
		return
	}
	if kept.heard = true; kept.node == "" {
		return
	}
	delete(app.exits, container)
	if n := l.nodes[kept.node]; n != nil {
		forget := &yarnpb.Forget{Container: container}
		for _, c := range n.containers {
			if c.app == app {
				forget.Granted = append(forget.Granted, c.Id)
			}
		}
		n.order(&yarnpb.NodeOrder{Forget: forget})
	}
}

// abridged returns what is kept of an exit. A large job has a great many that succeed, and each quotes its logs.
func abridged(exit *yarnpb.Exit) *yarnpb.Exit {
	const keptOfSuccess = 256
	if exit.Status != 0 || len(exit.Diagnostics) <= keptOfSuccess {
		return exit
	}
	return &yarnpb.Exit{Container: exit.Container, Diagnostics: strings.Clone(exit.Diagnostics[:keptOfSuccess])}
}
