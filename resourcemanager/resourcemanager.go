// Package resourcemanager shares the node managers' memory and cores among applications. It knows nothing of what they do.
//
// Only applications are replicated (store.go). Nodes, containers and asks belong to the leader, and a new leader learns
// them from node managers and masters as they attach, so running containers carry on through a failover.
package resourcemanager

import (
	"context"
	"sync/atomic"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/audit"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/console"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/metrics"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/raftpb"
	"github.com/gdfs/gdfs/proto/tokenpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/rest"
)

// Format is the version of all that a resource manager stores.
const Format = 2

// Service is something that every member, leader or not, does for the applications of one type, such as telling their history.
type Service interface {
	Type() string
	// Protocols are served on the member's port. Hadoop's clients are also sent there in place of a master that has no address.
	Protocols() hadooprpc.Protocols
	Run(ctx context.Context) error
}

// Plugin makes a member's Service.
type Plugin func(daemon.Config) (Service, error)

type manager struct {
	daemon.Config
	group  *replicated.Group
	leader atomic.Pointer[leader] // of the latest term, which may have ended
	audit  *audit.Log
	calls  *metrics.Calls
	tally  tally
}

// Main returns the daemon. Its console has view, which may be nil.
func Main(view console.View, plugins ...Plugin) daemon.Main {
	return func(ctx context.Context, config daemon.Config) error {
		members, err := conf.Managers(config.Settings)
		if err != nil {
			return err
		}
		if members, err = conf.CheckMember(members, config.Advertised.Service); err != nil {
			return err
		}
		apps, err := client.NewApplications(client.Config{Settings: config.Settings, Credential: config.Credential, Patient: true})
		if err != nil {
			return err
		}
		defer apps.Close()
		m := &manager{Config: config}
		var services []Service
		for _, plugin := range plugins {
			service, err := plugin(config)
			if err != nil {
				return err
			}
			services = append(services, service)
		}
		ports := daemon.NewPorts(config)
		m.audit, m.calls = ports.Audit, ports.Calls
		m.group, err = replicated.Open(replicated.Config{
			Dir: config.Dir, Kind: "resourcemanager", Format: Format, Address: config.Advertised.Service, Members: members,
			Machine: apply, Lead: m.lead, Raft: ports.Mux.Listener(port.Raft), Server: ports.GRPC, Credential: config.Credential, Log: config.Log,
			Published: conf.Settings{conf.ManagerWebAddress.Name: config.Advertised.Web},
			Admit: func(ctx context.Context, _ *raftpb.OperatorRequest) error {
				return yarn.CallerOf(ctx, config).RequireAdministrator()
			},
			Audit: m.audit,
		})
		if err != nil {
			return err
		}
		ports.Readiness, ports.Collectors = m.group.Readiness, []daemon.Collector{m.group.Collect, m.collect}
		yarnpb.RegisterApplicationsServer(ports.GRPC, m.applications())
		yarnpb.RegisterMastersServer(ports.GRPC, masterService{m: m})
		yarnpb.RegisterQueuesServer(ports.GRPC, m.queues())
		yarnpb.RegisterNodesServer(ports.GRPC, nodeService{m: m})
		yarnpb.RegisterClusterServer(ports.GRPC, m.cluster())
		tokenpb.RegisterTokensServer(ports.GRPC, m.delegations())
		rest.Register(ports.Web, apps, m.group.Role)
		pages := console.New(console.Config{
			Settings: config.Settings, Credential: config.Credential,
			Daemon: "Resource manager", Address: config.Advertised.Service, Opening: "/applications", View: view,
		}, ports.Web)
		defer pages.Close()
		ports.WebEntry = pages
		loops := []func(context.Context) error{m.group.Run, m.serveHadoop(ports.Mux.Listener(port.Hadoop), services)}
		for _, service := range services {
			loops = append(loops, service.Run)
		}
		return ports.Serve(ctx, append(loops, config.ReadyWhen(m.group.Ready()))...)
	}
}

// asLeader runs a call if this member leads, with a context that ends when it no longer does.
func asLeader[T any](ctx context.Context, m *manager, call func(context.Context, *leader) (T, error)) (reply T, err error) {
	if _, err := m.group.Leading(ctx); err != nil {
		return reply, err
	}
	l := m.leader.Load()
	ctx, cancel := l.term.Bind(ctx)
	defer cancel()
	return call(ctx, l)
}
