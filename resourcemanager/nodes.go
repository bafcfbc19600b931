package resourcemanager

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// nodeService is the front door for node managers.
type nodeService struct {
	yarnpb.UnimplementedNodesServer
	m *manager
}

// node is a node manager from when it first attaches until it leaves, or has been away for too long.
type node struct {
	*yarnpb.Node
	link       *link         // nil while it is away
	absence    time.Duration // so far
	trouble    string        // why it can take no containers, in its own words
	since      time.Time     // of the last change to link or trouble
	containers map[string]*container
}

// link is one session of a node manager.
type link struct {
	orders   *wake.Queue[*yarnpb.NodeOrder]
	grantKey []byte // new for each session, so a grant that the scheduler has forgotten cannot be started
	tokenKey []byte // as the node has been told it; nil in an open cluster
	hangUp   context.CancelCauseFunc
}

// order is dropped if the node is away. When that attaches again, the leader works out what it still must do.
func (n *node) order(order *yarnpb.NodeOrder) {
	if n != nil && n.link != nil {
		n.link.orders.Push(order)
	}
}

func (s nodeService) Attach(stream yarnpb.Nodes_AttachServer) error {
	hello, err := stream.Recv()
	if err != nil {
		return err
	}
	if err := checkSize(hello.Node.GetCapacity()); err != nil {
		return err
	}
	if hello.Leaving {
		return fault.Invalid.Errorf("a node manager cannot leave before it has attached")
	}
	_, err = asLeader(stream.Context(), s.m, func(ctx context.Context, l *leader) (any, error) {
		if err := l.enrol(hello.Node); err != nil {
			return nil, err
		}
		session := &link{orders: wake.NewQueue[*yarnpb.NodeOrder](), grantKey: []byte(rand.Text())}
		ctx, session.hangUp = context.WithCancelCause(ctx)
		defer session.hangUp(nil)
		n := l.attach(session, hello)
		err := rpc.Duplex(ctx, stream.Recv, func(update *yarnpb.NodeUpdate) error {
			if update.Leaving {
				if err := l.discharge(n.Address); err != nil {
					return err
				}
			}
			defer l.lock()()
			if n.link == session {
				l.hear(n, update)
			}
			return nil
		}, rpc.Forward(session.orders, stream.Send))
		defer l.lock()()
		if n.link == session && l.term.Context().Err() == nil {
			l.Log.Warn("a node manager is away", "address", n.Address, "reason", err)
			n.link, n.since = nil, time.Now()
			l.review(n)
		}
		return nil, err
	})
	return err
}

// attach settles every difference between what a node has and what this leader thinks that it has.
func (l *leader) attach(session *link, hello *yarnpb.NodeUpdate) *node {
	defer l.lock()()
	n := l.enlist(hello.Node)
	n.link, session.tokenKey = session, l.nodeTokenKey(n.Address)
	welcome := &yarnpb.NodeOrder{GrantKey: session.grantKey, TokenKey: session.tokenKey, ExpiryMs: conf.NodeExpiry.Get(l.Settings).Milliseconds()}
	for _, name := range hello.Applications {
		if app := l.running[name]; app != nil && !app.hasEnded() {
			app.visit(n.Address)
		} else {
			welcome.Ended = append(welcome.Ended, name)
		}
	}
	n.order(welcome)
	l.hear(n, hello)
	running := map[string]bool{}
	for _, c := range hello.Running {
		running[c.Id] = true
		l.adopt(n, c)
	}
	for id := range n.containers {
		if !running[id] { // and with the old key it never will be
			l.giveUp(id, "its node manager, "+n.Address+", has come back without it")
		}
	}
	for _, app := range l.running {
		if app.record.Master.GetNode() == n.Address {
			l.checkMaster(app)
		}
	}
	l.review(n)
	l.Log.Info("a node manager has attached", "address", n.Address, "containers", len(hello.Running))
	return n
}

// enlist returns a node without a link, which has the containers of any that was at its address. Its size may have changed.
func (l *leader) enlist(description *yarnpb.Node) *node {
	n := &node{Node: description, since: time.Now(), containers: map[string]*container{}}
	if old := l.nodes[n.Address]; old != nil {
		old.hangUp(fault.Unavailable.Errorf("it has attached again"))
		n.containers = old.containers
	}
	l.nodes[n.Address] = n
	delete(l.departed, n.Address)
	l.scheduler.AddNode(n.Address, port.Host(n.Address), n.Rack, resourceOf(n.Capacity))
	return n
}

func (n *node) hangUp(why error) {
	if n.link != nil {
		n.link.hangUp(why)
		n.link = nil
	}
}

// hear takes in a node's news. The caller holds the lock, as for all below.
func (l *leader) hear(n *node, update *yarnpb.NodeUpdate) {
	for _, exit := range update.Exited {
		// A node reports whatever a master tells it to stop, but only the container's own knows that it has ended.
		if c := l.containers[exit.Container]; c == nil || c.Node == n.Address || l.nodes[c.Node].link == nil {
			l.exited(exit, n.Address)
		}
	}
	if update.Trouble != nil && *update.Trouble != n.trouble {
		n.trouble, n.since = *update.Trouble, time.Now()
		l.Log.Warn("a node's health has changed", "address", n.Address, "trouble", n.trouble)
		l.review(n)
	}
	if update.Leaving {
		l.dismiss(n, yarnpb.NodeReport_SHUTDOWN, "it has been stopped")
	}
}

// review tells the scheduler whether a node takes new containers.
func (l *leader) review(n *node) {
	_, excluded := l.deadlineOf(n.Address)
	l.scheduler.SetClosed(n.Address, n.link == nil || n.trouble != "" || excluded)
}

// expireNode counts a tick of a node's absence.
func (l *leader) expireNode(n *node, expiry time.Duration) (expired bool) {
	if n.link != nil {
		return false
	}
	if n.absence += livenessTick; n.absence > expiry {
		l.dismiss(n, yarnpb.NodeReport_LOST, fmt.Sprintf("it was away for longer than %s (%v)", conf.NodeExpiry.Name, expiry))
	}
	return n.absence > expiry
}

// dismiss removes a node, and gives up its containers.
func (l *leader) dismiss(n *node, state yarnpb.NodeReport_State, why string) {
	n.hangUp(fault.Unavailable.Errorf("%s", why))
	for id := range n.containers {
		l.giveUp(id, "it was lost with its node manager, "+n.Address+": "+why)
	}
	l.scheduler.RemoveNode(n.Address)
	delete(l.nodes, n.Address)
	l.departed[n.Address] = departure(n.Node, state, why, time.Now().UnixMilli())
	l.Log.Info("a node manager has left", "address", n.Address, "reason", why)
}
