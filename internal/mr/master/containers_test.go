package master

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// applicant says hello, and hangs up once it has been told the job.
type applicant struct {
	mrpb.Tasks_WorkServer
	ctx   context.Context
	hello *mrpb.WorkerUpdate
	told  chan struct{}
}

func (a *applicant) Context() context.Context { return a.ctx }

func (a *applicant) Send(*mrpb.WorkerOrder) error { close(a.told); return nil }

func (a *applicant) Recv() (*mrpb.WorkerUpdate, error) {
	if hello := a.hello; hello != nil {
		a.hello = nil
		return hello, nil
	}
	<-a.told
	return nil, io.EOF
}

func TestOnlyTheWorkerThatWasStartedIsToldTheJob(t *testing.T) {
	const application, worker = "application_1_0001", "container_1_0001_01_000002"
	t.Setenv(yarn.ContainerVariable, "container_1_0001_01_000001")
	sibling := auth.Peer{Role: auth.User, Name: "alice", Application: application, Encrypted: true}
	for name, test := range map[string]struct {
		peer             auth.Peer
		ticketless, told bool
	}{
		"its container":                 {peer: sibling, told: true},
		"the owner of an open cluster":  {peer: auth.Owner, told: true},
		"a stranger":                    {},
		"its user":                      {peer: auth.Peer{Role: auth.User, Name: "alice", Encrypted: true}},
		"another application":           {peer: auth.Peer{Role: auth.User, Name: "alice", Application: "application_1_0002", Encrypted: true}},
		"a node":                        {peer: auth.Peer{Role: auth.Node, Encrypted: true}},
		"a container that a node makes": {peer: sibling, ticketless: true},
	} {
		m := &master{ctx: t.Context(), job: new(mrpb.Job), events: wake.NewQueue[func()]()}
		c := &containers{master: m, lines: map[string]*line{worker: m.newLine()}}
		a := &applicant{ctx: auth.WithPeer(t.Context(), test.peer), hello: &mrpb.WorkerUpdate{Container: worker}, told: make(chan struct{})}
		if !test.ticketless {
			a.hello.Ticket = c.lines[worker].ticket
		}
		go func() {
			if events := m.events.Take(t.Context()); len(events) > 0 {
				events[0]() // finds the line; the others are for the plan
			}
		}()
		if err := c.Work(a); errors.Is(err, fault.Permission) == test.told || (len(c.lines[worker].orders.Drain()) == 0) != test.told {
			t.Errorf("%s gets %v", name, err)
		}
	}
}
