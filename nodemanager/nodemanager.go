// Package nodemanager runs containers: it fetches their files, starts their commands, keeps their logs,
// and tells the resource manager when they exit. It knows nothing of what they do.
//
// Containers run under keepers, and carry on while it is away. Nothing in its directory is synced:
//
//	apps/APPLICATION/shared/           for all the application's containers, until it ends
//	apps/APPLICATION/conf/             in a secured cluster, their settings and credential
//	apps/APPLICATION/CONTAINER/        a container's working directory
//	containers/APPLICATION/CONTAINER/  a container's record
//	attendance                         locked while it runs; holds the id of the boot in which those were written
//	cache/                             files and unpacked archives, by user and cache key
//	conf/                              in an open cluster, the node's settings, for its containers
//	keepers.log                        empty, unless a keeper has failed
package nodemanager

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gdfs/gdfs/internal/buildid"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/nodemanager/internal/cgroup"
	"github.com/gdfs/gdfs/nodemanager/internal/keeper"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Service is something that a node does for applications beyond their containers' lives, such as serving map output.
type Service interface {
	// Name is the key of the service's data in a container's launch.
	Name() string
	// Protocol is how the service's connections are told apart on the node's service port.
	Protocol() port.Protocol
	Serve(ctx context.Context, listener net.Listener) error
	// Begin is called for each container that has data for the service. dir is the one that the application's
	// containers share, so nothing in it can be trusted.
	Begin(app yarn.ApplicationID, dir string, data []byte)
	End(app yarn.ApplicationID)
}

type manager struct {
	daemon.Config
	self        *yarnpb.Node
	home        string // which holds Dir
	logDir      string
	confinement confinement
	services    []Service
	cache       *cache
	health      health
	oldLogs     oldLogs
	keepers     keeper.Pool
	cgroups     cgroup.Group    // beneath which containers get theirs
	tasks       sync.WaitGroup  // containers, and clean-ups
	life        context.Context // ends when the daemon stops
	exited      wake.Signal     // after each container
	attached    atomic.Bool     // to the leading resource manager

	tokenKey atomic.Pointer[[]byte] // of masters' tokens, from the resource manager
	keyed    wake.Signal

	publishing sync.Mutex
	published  atomic.Pointer[conf.Settings] // as containers have them

	mu       sync.Mutex
	apps     map[yarn.ApplicationID]*application
	ended    map[yarn.ApplicationID]time.Time // lately, so that a start that comes late is refused
	expiry   time.Duration                    // how long the resource manager waits for the node
	grantKey []byte                           // nil while no resource manager is attached
	exits    *wake.Queue[*yarnpb.Exit]        // for the current session

	exitCounts map[string]int64 // by reason; guarded by mu
}

// Main returns the daemon, which keeps container logs under logDir.
func Main(logDir string, services ...Service) daemon.Main {
	return func(ctx context.Context, config daemon.Config) error {
		m := &manager{
			Config: config, home: filepath.Dir(config.Dir), logDir: logDir, services: services, health: health{changed: make(chan struct{}, 1)},
			keepers: keeper.Pool{Log: filepath.Join(config.Dir, "keepers.log")}, expiry: conf.NodeExpiry.Get(config.Settings),
			apps: map[yarn.ApplicationID]*application{}, ended: map[yarn.ApplicationID]time.Time{}, exits: wake.NewQueue[*yarnpb.Exit](),
			exitCounts: map[string]int64{},
		}
		if err := m.prepare(ctx); err != nil {
			return err
		}
		attendance, err := keeper.Attend(filepath.Join(m.Dir, attendanceFile))
		if err != nil {
			return err
		}
		defer attendance.Close()
		releaseCgroups := m.chooseLimits()
		var stop context.CancelCauseFunc
		m.life, stop = context.WithCancelCause(ctx)
		defer func() {
			stop(daemon.ErrRestart) // unless it has been stopped: a failure is no reason to end containers
			m.tasks.Wait()
			if m.keepers.Close(); !isRestart(m.life) {
				releaseCgroups()
			}
		}()
		if err := m.keepers.Warm(); err != nil {
			m.Log.Warn("cannot start a keeper for containers", "error", err)
		}
		m.checkDisks()
		m.takeOver()
		ports := daemon.NewPorts(config)
		ports.Readiness, ports.Collectors = m.readiness, []daemon.Collector{m.collect}
		yarnpb.RegisterContainersServer(ports.GRPC, containerService{m: m})
		yarnpb.RegisterLogsServer(ports.GRPC, logService{m: m})
		m.registerPages(ports.Web)
		loops := []func(context.Context) error{m.stayAttached, m.tidy, m.watchLogs, m.expireLogs, m.watchDisks, m.renewCredentials}
		loops = append(loops, hadooprpc.ServeWithTokens(ports.Mux.Listener(port.Hadoop), m.Log, m.hadoopProtocols().Counted(ports.Calls), m.passwords()))
		for _, service := range services {
			listener := ports.Mux.Listener(service.Protocol())
			loops = append(loops, func(ctx context.Context) error { return service.Serve(ctx, listener) })
		}
		return ports.Serve(m.life, loops...)
	}
}

func (m *manager) prepare(ctx context.Context) error {
	m.Settings = m.Settings.With(conf.Settings{conf.Host.Name: port.Host(m.Advertised.Service)})
	if err := errors.Join(m.chooseConfinement(), m.forgetLastBoot(), m.publishSettings(m.Settings)); err != nil {
		return err
	}
	rack, err := m.Rack(ctx)
	if err != nil {
		return err
	}
	program, err := buildid.Of(buildid.Self)
	m.self = &yarnpb.Node{
		Address: m.Advertised.Service, WebAddress: m.Advertised.Web, Capacity: capacity(m.Settings),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, Program: program, Rack: rack,
	}
	if err == nil {
		m.cache, err = openCache(filepath.Join(m.Dir, "cache"), int64(conf.NodeCacheSize.Get(m.Settings))<<20)
	}
	return err
}

// The least that a node offers by default, so that a master and an executor fit on any laptop.
const (
	leastMemoryMB = 4096
	leastCores    = 2
)

func capacity(s conf.Settings) *yarnpb.Resource {
	sharers := conf.NodesPerHost.Get(s)
	memory := cmp.Or(conf.NodeMemory.Get(s), max(leastMemoryMB, hostMemoryMB()*3/4/sharers))
	cores := cmp.Or(conf.NodeCores.Get(s), max(leastCores, runtime.GOMAXPROCS(0)/sharers))
	return &yarnpb.Resource{MemoryMb: int64(memory), Vcores: int64(cores)}
}

// tidy forgets applications that ended long ago.
func (m *manager) tidy(ctx context.Context) error {
	for wake.Sleep(ctx, time.Hour) {
		m.mu.Lock()
		maps.DeleteFunc(m.ended, func(_ yarn.ApplicationID, at time.Time) bool { return time.Since(at) > time.Hour })
		m.mu.Unlock()
	}
	return nil
}
