package nodemanager

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// stayAttached keeps a session with the leading resource manager. Containers run on between sessions.
func (m *manager) stayAttached(ctx context.Context) error {
	addresses, err := conf.Managers(m.Settings)
	if err != nil {
		return err
	}
	managers, err := rpc.NewGroup(rpc.GroupConfig{Addresses: addresses, Credential: m.Credential})
	if err != nil {
		return err
	}
	defer managers.Close()
	managers.KeepUp()
	complained := map[string]bool{} // since the last session
	ready := sync.OnceFunc(m.Ready)
	m.Log.Info("looking for the resource manager", "addresses", addresses)
	err = managers.Stay(ctx, func(attempt context.Context, conn *grpc.ClientConn) error {
		ctx, hangUp := context.WithCancelCause(context.WithoutCancel(attempt))
		defer hangUp(nil)
		defer context.AfterFunc(attempt, func() {
			if m.life.Err() != nil && !isRestart(m.life) {
				wake.Sleep(ctx, farewellPatience)
			}
			hangUp(context.Cause(attempt))
		})()
		stream, err := yarnpb.NewNodesClient(conn).Attach(ctx)
		if err != nil {
			if !complained[conn.Target()] && attempt.Err() == nil {
				complained[conn.Target()] = true
				m.Log.Info("waiting for a resource manager", "address", conn.Target(), "reason", fault.FromGRPC(err))
			}
			return err
		}
		defer m.attached.Store(false)
		hello, exits := m.beginSession()
		_ = stream.Send(hello) // Recv has any error
		return rpc.Duplex(ctx, stream.Recv, func(order *yarnpb.NodeOrder) error {
			m.obey(order)
			if order.GrantKey != nil {
				m.Log.Info("attached", "resourcemanager", conn.Target())
				m.attached.Store(true)
				ready()
			}
			return nil
		}, func(ctx context.Context) error { return m.sendUpdates(ctx, stream, exits) })
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// farewellPatience is how long a node manager that stops has to end its containers and be heard saying so.
const farewellPatience = 2 * time.Second

// sendUpdates is the sending direction of a session. The exits that a stop causes go with the word that the node is
// leaving, so that their room is not offered again.
func (m *manager) sendUpdates(session context.Context, stream yarnpb.Nodes_AttachClient, exits *wake.Queue[*yarnpb.Exit]) error {
	for m.life.Err() == nil {
		select {
		case <-session.Done():
			return nil
		case <-m.life.Done():
		case <-exits.Ready():
		case <-m.health.changed:
		}
		if m.life.Err() == nil {
			if err := stream.Send(&yarnpb.NodeUpdate{Exited: exits.Drain(), Trouble: m.health.trouble.Load()}); err != nil {
				return err
			}
		}
	}
	if isRestart(m.life) || !m.exited.Until(session, farewellPatience, m.isEmpty) {
		return nil
	}
	return cmp.Or(stream.Send(&yarnpb.NodeUpdate{Exited: exits.Drain(), Leaving: true}), stream.CloseSend())
}

func (m *manager) isEmpty() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, app := range m.apps {
		if len(app.containers) > 0 {
			return false
		}
	}
	return true
}

// beginSession describes the node in full, since anything said to the last leader may have been lost with it.
// Nothing can start between that description and the new session's key.
func (m *manager) beginSession() (*yarnpb.NodeUpdate, *wake.Queue[*yarnpb.Exit]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.grantKey, m.exits = nil, wake.NewQueue[*yarnpb.Exit]()
	hello := &yarnpb.NodeUpdate{Node: m.self, Trouble: m.health.trouble.Load()}
	for id, app := range m.apps {
		hello.Applications = append(hello.Applications, id.String())
		for _, c := range app.containers {
			hello.Running = append(hello.Running, c.Container)
		}
		for _, exit := range app.exits {
			hello.Exited = append(hello.Exited, exit)
		}
	}
	shorten(hello.Exited)
	return hello, m.exits
}

// shorten replaces exits with ones that fit in a message together. Each quotes its logs, and a large job leaves thousands.
func shorten(exits []*yarnpb.Exit) {
	for i, exit := range exits {
		if share := rpc.MaxMessage / 4 / len(exits); len(exit.Diagnostics) > share {
			exits[i] = proto.CloneOf(exit)
			exits[i].Diagnostics = exit.Diagnostics[:share]
		}
	}
}

func (m *manager) obey(order *yarnpb.NodeOrder) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if order.GrantKey != nil {
		m.grantKey, m.expiry = order.GrantKey, cmp.Or(time.Duration(order.ExpiryMs)*time.Millisecond, m.expiry)
	}
	if order.TokenKey != nil {
		m.tokenKey.Store(&order.TokenKey)
		m.keyed.Broadcast()
	}
	for _, request := range order.Start {
		if err := m.start(request); err != nil {
			m.exits.Push(&yarnpb.Exit{Container: request.Grant.GetContainer().GetId(), Status: yarn.ExitNotStarted, Diagnostics: err.Error()})
		}
	}
	for _, exit := range order.Stop {
		m.stop(exit)
	}
	for _, exit := range order.Revoke {
		m.revoke(exit)
	}
	if order.Forget != nil {
		m.forget(order.Forget)
	}
	for _, name := range order.Ended {
		if id, err := yarn.ParseApplication(name); err == nil {
			m.end(id)
		}
	}
}
