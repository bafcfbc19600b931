package master

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/shuffle"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// launchPatience is how long a node manager may take to accept a container.
const launchPatience = 4 * time.Second

// containers are the effects of a plan whose workers are processes on the nodes.
type containers struct {
	mrpb.UnimplementedTasksServer
	*master
	address string // of the Tasks service
	lines   map[string]*line
}

// line is the way to one worker. Its context ends when that is released.
type line struct {
	ctx    context.Context
	hangUp context.CancelCauseFunc
	orders *wake.Queue[*mrpb.WorkerOrder]
	ticket string // known to the worker's node alone. Any node can make a container's credential, and a master cannot tell which are revoked
}

var errReleased = fault.Unavailable.Errorf("the container has been released")

func (m *master) newLine() *line {
	l := &line{orders: wake.NewQueue[*mrpb.WorkerOrder](), ticket: rand.Text()}
	l.ctx, l.hangUp = context.WithCancelCause(m.ctx)
	l.orders.Push(&mrpb.WorkerOrder{Job: &mrpb.Job{
		Id: m.job.Id, Name: m.job.Name, Settings: m.job.Settings, Partitions: m.job.Partitions, ShuffleKey: m.job.ShuffleKey,
	}})
	return l
}

func newContainers(m *master) (c *containers, serve func() error, err error) {
	settings, err := conf.Load()
	if err != nil {
		return nil, nil, err
	}
	credential, err := auth.Load(settings)
	if err != nil {
		return nil, nil, err
	}
	host := os.Getenv(yarn.HostVariable)
	listener, err := port.ListenFor(settings, net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, nil, err
	}
	_, number, _ := net.SplitHostPort(listener.Addr().String())
	c = &containers{master: m, address: net.JoinHostPort(host, number), lines: map[string]*line{}}
	server := rpc.NewServer()
	mrpb.RegisterTasksServer(server, c)
	return c, func() error {
		return rpc.ServeAlone(m.ctx, server, listener, port.Gate{Credential: credential}, slog.Default())
	}, nil
}

func (c *containers) launch(grant *yarnpb.Grant) {
	id := grant.Container.Id
	c.lines[id] = c.newLine()
	launch := mr.Launch("YarnChild", c.job, int(grant.Container.Size.MemoryMb), mr.WorkerCommand, c.address)
	launch.Environment[mr.TicketVariable] = c.lines[id].ticket
	launch.ServiceData, launch.MemorySetting = shuffle.ServiceData(c.job.Id, c.job.ShuffleKey), eitherMemory
	go func() {
		ctx, cancel := context.WithTimeout(c.ctx, launchPatience)
		defer cancel()
		if err := c.Start(ctx, grant, launch); err != nil {
			why, silent := fmt.Sprintf("%s did not start it: %v", grant.Container.Node, err), !errors.Is(err, fault.Superseded)
			c.events.Push(func() { c.plan.refused(id, why, silent) })
		}
	}()
}

func (c *containers) send(container string, order *mrpb.WorkerOrder) {
	c.lines[container].orders.Push(order)
}

// release also hangs up, which ends a worker even if its node manager is paused.
func (c *containers) release(container string) {
	if l := c.lines[container]; l != nil {
		l.hangUp(errReleased)
		delete(c.lines, container)
	}
	c.Release(container)
}

// Work serves one worker.
func (c *containers) Work(stream mrpb.Tasks_WorkServer) error {
	own, _ := yarn.ParseContainer(os.Getenv(yarn.ContainerVariable)) // as NewMaster has
	if err := yarn.RequireContainer(stream.Context(), own.Attempt.Application); err != nil {
		return err
	}
	hello, err := stream.Recv()
	if err != nil {
		return err
	}
	container, found := hello.Container, make(chan *line, 1)
	c.events.Push(func() { found <- c.lines[container] })
	var l *line
	select {
	case l = <-found:
	case <-stream.Context().Done():
	}
	if l == nil {
		return errReleased
	}
	if !hmac.Equal([]byte(hello.Ticket), []byte(l.ticket)) {
		return fault.Permission.Errorf("only the process in %s may work as that container", container)
	}
	defer c.events.Push(func() { c.plan.disconnected(container) })
	tell := func(update *mrpb.WorkerUpdate) error {
		c.events.Push(func() { c.plan.updated(container, update) })
		return nil
	}
	_ = tell(hello)
	return rpc.Duplex(l.ctx, stream.Recv, tell, rpc.Forward(l.orders, stream.Send))
}
