package nodemanager

import (
	"context"
	"crypto/hmac"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// application is what a node has of one. It is guarded by the manager's lock.
type application struct {
	id          yarn.ApplicationID
	dir         string
	containers  map[string]*container
	exits       map[string]*yarnpb.Exit // kept for the next leader, until their master has heard of them
	spent       spent
	serviceData map[string]string // the latest, by service
	witnesses   []string          // containers whose records must stay, to tell the next node manager of the application and its services' data
	running     sync.WaitGroup
	equipment   equipment // has a lock of its own
}

// hasEnded judges a container that does not run.
func (a *application) hasEnded(container string) bool {
	return a.exits[container] != nil || a.spent.has(container)
}

type container struct {
	*yarnpb.Container
	app       *application
	launch    *yarnpb.Launch
	record    record
	inherited bool          // from an earlier node manager
	expiry    time.Duration // how long it may outlive its node manager
	cancel    context.CancelCauseFunc
	verdict   *yarnpb.Exit // what to report, once it has ended or been told to
	done      chan struct{}
}

// containerService is the front door for application masters.
type containerService struct {
	yarnpb.UnimplementedContainersServer
	m *manager
}

func (s containerService) Start(ctx context.Context, request *yarnpb.StartRequest) (*yarnpb.StartReply, error) {
	if err := requireSibling(ctx, request.Grant.GetContainer().GetId()); err != nil {
		return nil, err
	}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	return &yarnpb.StartReply{}, s.m.start(request)
}

// requireSibling admits those who may start, stop and ask about a container.
func requireSibling(ctx context.Context, containerID string) error {
	id, _ := yarn.ParseContainer(containerID) // a malformed one is of no application
	return yarn.RequireContainer(ctx, id.Attempt.Application)
}

// stopForMaster ends a container at its master's wish, or keeps it from ever starting. It returns at once.
func (m *manager) stopForMaster(containerID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stop(&yarnpb.Exit{Container: containerID, Status: yarn.ExitStopped, Diagnostics: "its master stopped it"})
}

// stateOf returns a container that runs or is being started, or else its exit. Both are nil if the node knows neither.
func (m *manager) stateOf(containerID string) (*yarnpb.Container, *yarnpb.Exit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id, _ := yarn.ParseContainer(containerID) // a malformed one is of no application
	app := m.apps[id.Attempt.Application]
	if app == nil {
		return nil, nil
	}
	if c := app.containers[containerID]; c != nil {
		return c.Container, nil
	}
	return nil, app.exits[containerID]
}

// applicationOf returns the application of a container, or nil if it has ended. The caller holds the lock, as for all below.
func (m *manager) applicationOf(containerID string) *application {
	parsed, err := yarn.ParseContainer(containerID)
	id := parsed.Attempt.Application
	if _, ended := m.ended[id]; err != nil || ended {
		return nil
	}
	if m.apps[id] == nil {
		m.apps[id] = &application{
			id: id, dir: filepath.Join(m.Dir, appsDir, id.String()), containers: map[string]*container{}, exits: map[string]*yarnpb.Exit{},
			serviceData: map[string]string{},
		}
	}
	return m.apps[id]
}

// start returns at once; all that follows is reported as the container's exit. Repeating it does nothing.
func (m *manager) start(request *yarnpb.StartRequest) error {
	granted := request.Grant.GetContainer()
	if m.grantKey == nil || !hmac.Equal(request.Grant.GetSignature(), yarn.Sign(m.grantKey, granted)) {
		return fault.Superseded.Errorf("%s was not granted by the current resource manager", granted.GetId())
	}
	app := m.applicationOf(granted.Id)
	switch {
	case app != nil && app.containers[granted.Id] != nil:
		return nil
	case app == nil || app.hasEnded(granted.Id):
		return fault.Superseded.Errorf("%s has ended", granted.Id)
	case len(request.Launch.GetCommand()) == 0:
		return fault.Invalid.Errorf("%s has no command", granted.Id)
	}
	c := &container{Container: granted, app: app, launch: request.Launch, record: recordOf(m.Dir, app.id.String(), granted.Id)}
	if err := c.record.write(startFile, request); err != nil {
		m.report(app, m.notStarted(c.Id, err))
		return nil
	}
	m.beginServices(app, c.Id, c.launch)
	m.supervise(c)
	return nil
}

func (m *manager) beginServices(app *application, container string, launch *yarnpb.Launch) {
	isWitness := len(app.witnesses) == 0
	for _, service := range m.services {
		if data, uses := launch.ServiceData[service.Name()]; uses {
			service.Begin(app.id, app.sharedDir(), data)
			last, begun := app.serviceData[service.Name()]
			app.serviceData[service.Name()], isWitness = string(data), isWitness || !begun || last != string(data)
		}
	}
	if isWitness {
		app.witnesses = append(app.witnesses, container)
	}
}

// supervise runs a container, and reports its exit.
func (m *manager) supervise(c *container) {
	ctx, cancel := context.WithCancelCause(m.life)
	c.cancel, c.expiry, c.done = cancel, m.expiry, make(chan struct{})
	c.app.containers[c.Id] = c
	c.app.running.Add(1)
	m.tasks.Go(func() {
		defer close(c.done)
		defer c.app.running.Done()
		defer cancel(nil)
		exit := m.run(ctx, c)
		if exit == nil {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(c.app.containers, c.Id)
		m.report(c.app, m.decide(c, exit))
	})
}

// decide settles what is reported of a container, by this node manager or a later one. The first word holds.
func (m *manager) decide(c *container, exit *yarnpb.Exit) *yarnpb.Exit {
	if c.verdict == nil {
		c.verdict = exit
		if err := c.record.write(exitFile, exit); err != nil {
			m.Log.Warn("cannot record a container's exit", "container", c.Id, "error", err)
		}
	}
	return c.verdict
}

func (m *manager) report(app *application, exit *yarnpb.Exit) {
	if app != nil {
		app.exits[exit.Container] = exit
	}
	m.countExit(exit.Status)
	m.exits.Push(exit)
	m.exited.Broadcast()
}

// stop ends a container, or keeps it from ever starting.
func (m *manager) stop(exit *yarnpb.Exit) {
	switch app := m.applicationOf(exit.Container); {
	case app != nil && app.containers[exit.Container] != nil:
		c := app.containers[exit.Container]
		m.decide(c, exit)
		c.cancel(nil)
	case app == nil || !app.hasEnded(exit.Container):
		m.report(app, exit)
	}
}

// revoke keeps a container from ever starting, unless it has.
func (m *manager) revoke(exit *yarnpb.Exit) {
	if app := m.applicationOf(exit.Container); app == nil || app.containers[exit.Container] == nil {
		m.stop(exit)
	}
}

// end stops an application's containers, and then removes its files.
func (m *manager) end(id yarn.ApplicationID) {
	app := m.apps[id]
	if m.ended[id] = time.Now(); app == nil {
		return
	}
	delete(m.apps, id)
	for _, c := range app.containers {
		c.cancel(nil)
	}
	m.tasks.Go(func() {
		if app.running.Wait(); isRestart(m.life) { // the next node manager must find what still runs
			return
		}
		for _, service := range m.services {
			service.End(id)
		}
		m.retireLogs(id)
		app.equipment.hold(nil)
		if err := errors.Join(removeTree(app.dir), os.RemoveAll(filepath.Join(m.Dir, recordsDir, id.String()))); err != nil {
			m.Log.Warn("cannot remove an application's files", "error", err)
		}
		m.cache.forget(id)
	})
}
