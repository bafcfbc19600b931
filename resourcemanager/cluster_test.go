package resourcemanager_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestMain(m *testing.M) {
	minicluster.Main(m)
}

const (
	idle = "exec sleep 600"

	// announced is for a master that must outlive its leader. An application is RUNNING before its node has heard of the master,
	// and a leader that stops just then leaves the next to start another.
	announced = "echo run >>$SHARED/runs; " + idle
)

var (
	oneOfEach = minicluster.Size{ResourceManagers: 1, NodeManagers: 1}
	small     = &yarnpb.Resource{MemoryMb: 64}
)

// cluster runs shell scripts as containers. They share the directory $SHARED with the test.
type cluster struct {
	*minicluster.Cluster
	*testing.T
	ctx    context.Context
	apps   *client.Applications
	shared string
}

func start(t *testing.T, size minicluster.Size, settings conf.Settings) *cluster {
	c := &cluster{T: t, shared: t.TempDir(), Cluster: minicluster.Start(t, size, settings)}
	ctx, cancel := context.WithTimeout(t.Context(), minicluster.Patience)
	t.Cleanup(cancel)
	apps, err := client.NewApplications(c.ClientConfig(nil))
	c.must(err)
	t.Cleanup(func() { apps.Close() })
	c.ctx, c.apps = ctx, apps
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) script(text string) *yarnpb.Launch {
	return &yarnpb.Launch{Command: []string{"sh", "-c", text}, Environment: map[string]string{"SHARED": c.shared}}
}

func (c *cluster) submission(script string) *yarnpb.Submission {
	c.Helper()
	reply, err := c.apps.New(c.ctx)
	c.must(err)
	return &yarnpb.Submission{Application: reply.Application, Master: c.script(script), MasterSize: small, MaxAttempts: 1}
}

func (c *cluster) submit(s *yarnpb.Submission) string {
	c.Helper()
	_, err := c.apps.Submit(c.ctx, s)
	c.must(err)
	return s.Application
}

func (c *cluster) kill(app string) *yarnpb.Report {
	c.Helper()
	report, err := c.apps.Kill(c.ctx, app, "enough")
	c.must(err)
	return report
}

func (c *cluster) watch(app string, until func(*yarnpb.Report) bool) (report *yarnpb.Report) {
	c.Helper()
	var err error
	for report, err = range c.apps.Watch(c.ctx, app) {
		if c.must(err); until(report) {
			return report
		}
	}
	c.Fatalf("it has ended as %v", report)
	return nil
}

func (c *cluster) await(app string, state yarnpb.State) *yarnpb.Report {
	c.Helper()
	return c.watch(app, func(r *yarnpb.Report) bool { return r.State == state })
}

// written waits for a script to write whole lines to a file in $SHARED.
func (c *cluster) written(name string) string {
	c.Helper()
	var text []byte
	minicluster.Eventually(c, name+" is written", func() bool {
		text, _ = os.ReadFile(filepath.Join(c.shared, name))
		return strings.HasSuffix(string(text), "\n")
	})
	return strings.TrimSpace(string(text))
}

func (c *cluster) get(url string) (status int, body string) {
	c.Helper()
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	c.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.must(err)
	return response.StatusCode, string(text)
}

// master is the test, in the role of an application's master.
type master struct {
	*client.Master
	c         *cluster
	container string
	sessions  chan struct{}
	grants    chan *yarnpb.Grant
	exits     chan *yarnpb.Exit
	reclaimed chan string
	refusals  chan *yarnpb.Refusal
	ended     chan error
	leave     func() // ends its session, and waits for that
}

func (c *cluster) playMaster(app string) *master {
	c.Helper()
	m := &master{
		c: c, container: path.Base(c.await(app, yarnpb.State_RUNNING).MasterLogsUrl),
		sessions: make(chan struct{}, 99), grants: make(chan *yarnpb.Grant, 99), exits: make(chan *yarnpb.Exit, 99), ended: make(chan error, 1),
		reclaimed: make(chan string, 99), refusals: make(chan *yarnpb.Refusal, 99),
	}
	// An application is RUNNING a moment before its master's container starts, and no real master can act so early.
	minicluster.Eventually(c, "a node has the master's container", func() bool {
		return slices.ContainsFunc(c.NodeManagers, func(node *minicluster.Daemon) bool {
			_, err := os.Stat(filepath.Join(node.Dir, "containers", app, m.container))
			return err == nil
		})
	})
	c.Setenv(yarn.ContainerVariable, m.container)
	var err error
	m.Master, err = c.apps.NewMaster()
	c.must(err)
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(c.ctx)
	m.leave = func() { cancel(); running.Wait() }
	c.Cleanup(m.leave)
	running.Go(func() {
		m.ended <- m.Run(ctx, func(a *yarnpb.Allocation) {
			if a.OthersWait != nil {
				m.sessions <- struct{}{}
			}
			for _, grant := range a.Granted {
				m.grants <- grant
			}
			for _, exit := range a.Exited {
				m.exits <- exit
			}
			for _, container := range a.Reclaimed {
				m.reclaimed <- container
			}
			for _, refusal := range a.Refused {
				m.refusals <- refusal
			}
		})
	})
	next(c, m.sessions)
	return m
}

func next[T any](c *cluster, from <-chan T) (item T) {
	c.Helper()
	select {
	case item = <-from:
	case <-c.ctx.Done():
		c.Fatalf("no %T has come", item)
	}
	return item
}

func (m *master) ask(size *yarnpb.Resource, count int32) {
	m.Ask(&yarnpb.Ask{Size: size, Location: yarn.AnyLocation, Count: count})
}

func (m *master) obtain(size *yarnpb.Resource) *yarnpb.Grant {
	m.c.Helper()
	m.ask(size, 1)
	defer m.ask(size, 0)
	return next(m.c, m.grants)
}

func (m *master) run(launch *yarnpb.Launch) *yarnpb.Container {
	m.c.Helper()
	grant := m.obtain(small)
	m.c.must(m.Start(m.c.ctx, grant, launch))
	return grant.Container
}

func (m *master) expectExit(container *yarnpb.Container, status int32, diagnostics string) {
	m.c.Helper()
	if exit := next(m.c, m.exits); exit.Container != container.Id || exit.Status != status || !strings.Contains(exit.Diagnostics, diagnostics) {
		m.c.Fatalf("got %v, want %s to exit with %d and %q", exit, container.Id, status, diagnostics)
	}
}
