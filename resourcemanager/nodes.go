package resourcemanager

import (
	"context"
	"crypto/rand"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/scheduler"
)

// nodeService is the front door for node managers.
type nodeService struct {
	yarnpb.UnimplementedNodesServer
	m *manager
}

// node is a node manager for as long as one session lasts.
type node struct {
	*yarnpb.Node
	orders   *wake.Queue[*yarnpb.NodeOrder]
	grantKey []byte // new for each session, so a grant that the scheduler has forgotten cannot be started
	hangUp   context.CancelCauseFunc
}

func (s nodeService) Attach(stream yarnpb.Nodes_AttachServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if err := checkSize(first.Node.GetCapacity()); err != nil {
		return err
	}
	_, err = asLeader(stream.Context(), s.m, func(ctx context.Context, l *leader) (any, error) {
		n := &node{Node: first.Node, orders: wake.NewQueue[*yarnpb.NodeOrder](), grantKey: []byte(rand.Text())}
		ctx, n.hangUp = context.WithCancelCause(ctx)
		defer n.hangUp(nil)
		l.attach(n, first)
		err := rpc.Duplex(ctx, stream.Recv, func(update *yarnpb.NodeUpdate) error {
			defer l.lock()()
			for _, exit := range update.Exited {
				l.exited(exit)
			}
			return nil
		}, rpc.Forward(n.orders, stream.Send))
		// When the term is what ended, the node's containers are fine, and the next leader adopts them.
		if l.term.Context().Err() == nil {
			defer l.lock()()
			l.detach(n, err)
		}
		return nil, err
	})
	return err
}

func (l *leader) attach(n *node, hello *yarnpb.NodeUpdate) {
	defer l.lock()()
	if old := l.nodes[n.Address]; old != nil {
		l.detach(old, fault.Unavailable.Errorf("it has attached again"))
	}
	l.nodes[n.Address] = n
	l.scheduler.AddNode(n.Address, port.Host(n.Address), resourceOf(n.Capacity))
	welcome := &yarnpb.NodeOrder{GrantKey: n.grantKey}
	for _, name := range hello.Applications {
		if app := l.running[name]; app != nil && app.attempt.Number > 0 {
			app.nodes[n.Address] = true
		} else {
			welcome.Ended = append(welcome.Ended, name)
		}
	}
	n.orders.Push(welcome)
	for _, running := range hello.Running {
		l.adopt(n, running)
	}
	for _, exit := range hello.Exited {
		l.exited(exit)
	}
	for _, app := range l.running {
		if app.record.Master.GetNode() == n.Address {
			l.checkMaster(app)
		}
	}
	l.Log.Info("a node manager has attached", "address", n.Address, "containers", len(hello.Running))
}

// adopt counts the room of a container that is running already. One that this leader or its master has given up is stopped.
func (l *leader) adopt(n *node, running *yarnpb.Container) {
	id, err := yarn.ParseContainer(running.Id)
	if err != nil || running.Node != n.Address || l.containers[running.Id] != nil {
		return
	}
	name := id.Attempt.Application.String()
	app := l.running[name]
	kind := scheduler.Kind{Size: resourceOf(running.Size), Master: app != nil && app.master == running.Id}
	c := &container{Container: running, id: id, room: scheduler.Placement{App: name, Node: n.Address, Kind: kind}}
	l.containers[c.Id] = c
	l.scheduler.Occupy(c.room)
	switch {
	case app == nil || app.attempt != id.Attempt || app.exits[c.Id] != nil:
		l.stop(c, "the resource manager has given it up")
	case app.session == nil || kind.Master:
	case app.session.unreported[c.Id]:
		delete(app.session.unreported, c.Id)
	default:
		l.stop(c, "its master has released it")
	}
}

// detach removes a node, and gives up its containers. The caller holds the lock.
func (l *leader) detach(n *node, why error) {
	if l.nodes[n.Address] != n {
		return
	}
	n.hangUp(why)
	for _, c := range l.containers {
		if c.Node == n.Address {
			l.exited(&yarnpb.Exit{Container: c.Id, Status: yarn.ExitAborted, Diagnostics: "it was lost with its node manager, " + n.Address})
		}
	}
	l.scheduler.RemoveNode(n.Address)
	delete(l.nodes, n.Address)
	l.Log.Info("a node manager has left", "address", n.Address, "reason", why)
}
