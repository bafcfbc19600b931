package resourcemanager

import (
	"context"
	"maps"
	"net"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/yarnprotocol"
)

// serveHadoop returns the loop that answers Hadoop's clients and masters.
func (m *manager) serveHadoop(listener net.Listener, services []Service) func(context.Context) error {
	door := yarnprotocol.New(yarnprotocol.Manager{
		Settings: m.Settings, Alone: func() bool { return len(m.group.Addresses()) <= 1 && len(conf.ManagerIDs.Get(m.Settings)) <= 1 },
		Applications: m.applications(), Masters: masterService{m: m}, Cluster: m.cluster(), Queues: m.queues(),
		Secret: m.secretOf, Largest: m.largest, Begin: m.beginPolledSession, Store: m.storeNews,
	})
	protocols := door.Protocols()
	for _, service := range services {
		maps.Copy(protocols, service.Protocols())
		door.StandIn(service.Type(), m.Advertised.Service)
	}
	return hadooprpc.ServeWithTokens(listener, m.Log, protocols.Counted(m.calls), m.passwords(door.Password))
}

func (m *manager) secretOf(ctx context.Context, name string) ([]byte, error) {
	return asLeader(ctx, m, func(_ context.Context, l *leader) ([]byte, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		app, err := l.find(name)
		if err != nil {
			return nil, err
		}
		return app.record.Secret, l.checkMasterTokens(app.record)
	})
}

func (m *manager) largest(ctx context.Context, queue string) (*yarnpb.Resource, error) {
	return asLeader(ctx, m, func(ctx context.Context, l *leader) (*yarnpb.Resource, error) {
		l.awaitNodes(ctx)
		l.mu.Lock()
		defer l.mu.Unlock()
		return wireResource(l.scheduler.Largest(queue)), nil
	})
}

// beginPolledSession opens a session that outlives the call.
func (m *manager) beginPolledSession(ctx context.Context, first *yarnpb.MasterUpdate) (*yarnprotocol.Session, error) {
	return asLeader(ctx, m, func(ctx context.Context, l *leader) (_ *yarnprotocol.Session, err error) {
		if first.Held, err = l.holdings(first.Attempt); err != nil {
			return nil, err
		}
		open, hangUp := context.WithCancelCause(l.term.Context())
		s, err := l.beginSession(ctx, first, hangUp)
		if err != nil {
			hangUp(err)
			return nil, err
		}
		return &yarnprotocol.Session{Open: open, Update: s.update, News: s.outbox, Outlook: s.outlook}, nil
	})
}

func (s *session) outlook() yarnprotocol.Outlook {
	l := s.l
	l.mu.Lock()
	defer l.mu.Unlock()
	hosts := map[string]bool{}
	for address := range l.nodes {
		hosts[port.Host(address)] = true
	}
	outlook := yarnprotocol.Outlook{Headroom: wireResource(l.scheduler.Headroom(s.app.name())), Hosts: len(hosts)}
	for _, address := range s.app.nodes {
		if l.nodes[address] == nil && (l.recovered || l.departed[address] != nil) {
			outlook.Gone = append(outlook.Gone, address)
		}
	}
	return outlook
}
