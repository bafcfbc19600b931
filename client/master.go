package client

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// heartbeatInterval is how often a master shows that it is alive. Nothing else waits for that.
const heartbeatInterval = 500 * time.Millisecond

// Master is the session of an application's master with the resource manager. It remembers what it has been told,
// and says it again to a new leader. It is safe for concurrent use.
type Master struct {
	applications *Applications
	attempt      yarn.AttemptID

	mu        sync.Mutex
	outbox    *wake.Queue[*yarnpb.MasterUpdate] // of the current connection
	asks      map[askKey]*yarnpb.Ask
	held      map[string]bool
	status    *yarnpb.Status
	inSession bool
}

type askKey struct {
	priority      int32
	memory, cores int64
	location      string
}

// NewMaster returns the session of the master in whose container this process runs. Call Run to connect it.
func (a *Applications) NewMaster() (*Master, error) {
	container, err := yarn.ParseContainer(os.Getenv(yarn.ContainerVariable))
	if err != nil {
		return nil, fmt.Errorf("a master must run in a container, with $%s set: %w", yarn.ContainerVariable, err)
	}
	return &Master{
		applications: a, attempt: container.Attempt,
		outbox: wake.NewQueue[*yarnpb.MasterUpdate](), asks: map[askKey]*yarnpb.Ask{}, held: map[string]bool{},
	}, nil
}

// Attempt says which of the application's masters this is, from 1.
func (m *Master) Attempt() int { return int(m.attempt.Number) }

// Run passes each allocation to handle, until ctx ends or this master has been replaced.
func (m *Master) Run(ctx context.Context, handle func(*yarnpb.Allocation)) error {
	return m.applications.managers.Stay(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := yarnpb.NewMastersClient(conn).Allocate(ctx)
		if err != nil {
			return err
		}
		outbox := m.reconnect()
		defer m.disconnect()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			for wake.Sleep(ctx, heartbeatInterval) {
				outbox.Push(&yarnpb.MasterUpdate{})
			}
		}()
		return rpc.Duplex(ctx, stream.Recv, func(allocation *yarnpb.Allocation) error {
			m.note(allocation)
			handle(allocation)
			return nil
		}, rpc.Forward(outbox, stream.Send))
	})
}

func (m *Master) reconnect() *wake.Queue[*yarnpb.MasterUpdate] {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.outbox, m.inSession = wake.NewQueue[*yarnpb.MasterUpdate](), true
	m.outbox.Push(&yarnpb.MasterUpdate{
		Attempt: m.attempt.String(), Held: slices.Collect(maps.Keys(m.held)), Asks: slices.Collect(maps.Values(m.asks)), Status: m.status,
	})
	return m.outbox
}

func (m *Master) disconnect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inSession = false
}

func (m *Master) note(allocation *yarnpb.Allocation) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, grant := range allocation.Granted {
		m.held[grant.Container.Id] = true
	}
	var heard []string
	for _, exit := range allocation.Exited {
		delete(m.held, exit.Container)
		heard = append(heard, exit.Container)
	}
	if len(heard) > 0 {
		m.outbox.Push(&yarnpb.MasterUpdate{Heard: heard})
	}
}

// Ask sets how many more containers are wanted. Ask again after a grant: one that crosses an ask is surplus, to be released.
func (m *Master) Ask(asks ...*yarnpb.Ask) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ask := range asks {
		m.asks[askKey{ask.Priority, ask.Size.GetMemoryMb(), ask.Size.GetVcores(), ask.Location}] = ask
	}
	m.outbox.Push(&yarnpb.MasterUpdate{Asks: asks})
}

// Release gives a container back, and stops it if it runs.
func (m *Master) Release(container string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.held, container)
	m.outbox.Push(&yarnpb.MasterUpdate{Release: []string{container}})
}

// SetStatus tells the application's watchers how it is going.
func (m *Master) SetStatus(status *yarnpb.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.status = status; m.inSession { // the next begins with the latest, so an outage piles none up
		m.outbox.Push(&yarnpb.MasterUpdate{Status: status})
	}
}

// Start has a granted container's node run it. Its exit comes as an allocation.
func (m *Master) Start(ctx context.Context, grant *yarnpb.Grant, launch *yarnpb.Launch) error {
	conn, err := rpc.Dial(m.applications.credential, grant.Container.Node)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = yarnpb.NewContainersClient(conn).Start(ctx, &yarnpb.StartRequest{Grant: grant, Launch: launch})
	return fault.FromGRPC(err)
}

// Finish ends the application, and with it all its containers, this one too.
func (m *Master) Finish(ctx context.Context, succeeded bool, status *yarnpb.Status) error {
	request := &yarnpb.FinishRequest{Attempt: m.attempt.String(), Succeeded: succeeded, Status: status}
	return m.applications.managers.Stay(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := yarnpb.NewMastersClient(conn).Finish(ctx, request)
		return err
	})
}

// Exit statuses that no process gave.
const (
	ExitAborted     = yarn.ExitAborted     // released, or lost with its node
	ExitPreempted   = yarn.ExitPreempted   // its room was taken back for another queue
	ExitOutOfMemory = yarn.ExitOutOfMemory // its processes held more than its size
	ExitExcessLogs  = yarn.ExitExcessLogs  // it logged more than a container may
	ExitNotStarted  = yarn.ExitNotStarted  // its files could not be fetched, or its command could not be run
)

// ErrSuperseded ends the session of a master that has been replaced, or whose application has ended.
var ErrSuperseded error = fault.Superseded

// IsBlameless reports whether a container was taken from its application, and so has not failed and can be run again.
func IsBlameless(exit *yarnpb.Exit) bool { return yarn.IsBlameless(exit.Status) }

// AnyLocation is the location of the ask that gives the total for a priority and a size.
const AnyLocation = yarn.AnyLocation
