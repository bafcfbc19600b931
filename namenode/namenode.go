// Package namenode serves the file system's namespace, and knows where the blocks are.
//
// The rules live in three layers. Package namespace is the replicated state machine. Package blocks is what
// datanodes have reported. The leader joins the two: it serves each fspb.Call (operations.go) and fspb.AdminCall (admin.go),
// and carries out what package repair decides (mend.go). A front door only translates to those calls.
package namenode

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gdfs/gdfs/internal/audit"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/console"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/metrics"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/webhdfs"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/clientprotocol"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Format is the version of all that a namenode stores.
const Format = 2

type namenode struct {
	daemon.Config
	started time.Time
	ticked  atomic.Int64 // see uptime
	group   *replicated.Group
	blocks  *blocks.Map
	dialer  transfer.Dialer        // to datanodes, for recovery
	leader  atomic.Pointer[leader] // of the latest term, which may have ended
	elected wake.Signal            // fires when that is replaced

	audit                  *audit.Log
	calls                  *metrics.Calls
	goodSteps, failedSteps atomic.Int64 // of repair
}

// Main returns the daemon. Its console has view, which may be nil.
func Main(view console.View) daemon.Main {
	return func(ctx context.Context, config daemon.Config) error { return run(ctx, config, view) }
}

func run(ctx context.Context, config daemon.Config, view console.View) error {
	members, err := conf.Namenodes(config.Settings)
	if err != nil {
		return err
	}
	if members, err = conf.CheckMember(members, config.Advertised.Service); err != nil {
		return err
	}
	n := &namenode{Config: config, started: time.Now(), blocks: blocks.NewMap(limits(config.Settings))}
	n.dialer.Credential = config.Credential
	defer n.dialer.Close()
	config.Settings = n.ownSettings(members)
	ports := daemon.NewPorts(config)
	n.audit, n.calls = ports.Audit, ports.Calls
	n.group, err = replicated.Open(replicated.Config{
		Dir: config.Dir, Kind: "namenode", Format: Format, Address: config.Advertised.Service, Members: members,
		CallLifetime: conf.RetryLifetime.Get(config.Settings), Reserve: conf.NamenodeReserve.Get(config.Settings),
		Machine: namespace.Apply, Lead: n.lead, Raft: ports.Mux.Listener(port.Raft), Server: ports.GRPC, Credential: config.Credential, Log: config.Log,
		Published: n.published(), Admit: n.admitOperator, Audit: n.audit,
	})
	if err != nil {
		return err
	}
	ports.Readiness, ports.Collectors = n.group.Readiness, []daemon.Collector{n.group.Collect, n.collect}
	fspb.RegisterNamenodeServer(ports.GRPC, callService{n: n})
	fspb.RegisterDatanodesServer(ports.GRPC, datanodeService{n: n})
	fspb.RegisterHostsServer(ports.GRPC, hostService{n: n})
	fspb.RegisterAdminServer(ports.GRPC, adminService{n: n})
	pages := console.New(console.Config{
		Settings: n.ownSettings(members), Credential: n.Credential, Daemon: "Namenode", Address: config.Advertised.Service, Opening: "/overview", View: view,
	}, ports.Web)
	defer pages.Close()
	rest := webhdfs.NewServer(n.ownSettings(members), n.Credential, pages)
	defer rest.Close()
	ports.WebEntry = rest
	hadoop := hadooprpc.ServeWithTokens(ports.Mux.Listener(port.Hadoop), config.Log, hadooprpc.Protocols{
		clientprotocol.Name: clientprotocol.Namenode{Settings: config.Settings, Identify: n.identify, Serve: n.serve, Administer: n.administer}.Service,
	}, n.serveDelegations(ports.GRPC))
	return ports.Serve(ctx, n.group.Run, n.keepTime, hadoop, config.ReadyWhen(n.group.Ready()))
}

// ownSettings lead a client to this namenode's group. A lone one may have been given another address than fs.defaultFS has.
func (n *namenode) ownSettings(members []string) conf.Settings {
	if len(members) > 1 {
		return n.Settings
	}
	return n.Settings.With(conf.DescribeNamenodes([]conf.Endpoints{n.Advertised}))
}

// leading returns the leader if that is this member, and otherwise an error that says where to go.
func (n *namenode) leading(ctx context.Context) (*leader, error) {
	if _, err := n.group.Leading(ctx); err != nil {
		return nil, err
	}
	return n.leader.Load(), nil
}

// view reads this member's namespace, which may lag.
func view[T any](n *namenode, read func(namespace.Tree) T) (result T, err error) {
	err = n.group.View(func(tx *replicated.Tx) error {
		result = read(namespace.Open(tx, nil))
		return nil
	})
	return result, err
}
