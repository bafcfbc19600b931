package resourcemanager_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// replaceLeader stops the leader, and restarts it if it is the only member.
func (c *cluster) replaceLeader() {
	var leader int
	minicluster.Eventually(c, "a member leads", func() bool {
		leader = slices.IndexFunc(c.ResourceManagers, func(d *minicluster.Daemon) bool {
			_, info := c.get("http://" + d.Web + "/ws/v1/cluster/info")
			return strings.Contains(info, `"haState":"ACTIVE"`)
		})
		return leader >= 0
	})
	if c.ResourceManagers[leader].Stop(); len(c.ResourceManagers) == 1 {
		minicluster.Restart(c.ResourceManagers...)
	}
}

func TestContainersCarryOnUnderANewLeader(t *testing.T) {
	for _, members := range []int{1, 3} {
		t.Run(fmt.Sprint(members, " members"), func(t *testing.T) {
			c := start(t, minicluster.Size{ResourceManagers: members, NodeManagers: 1}, conf.Settings{conf.NodeMemory.Name: "128"})
			app := c.submit(c.submission(announced))
			m := c.playMaster(app)
			worker := m.run(c.script(`until [ -e $SHARED/go ]; do sleep 0.02; done; exit 7`))
			c.written("runs")
			m.ask(small, 1)
			c.replaceLeader()
			c.watch(app, func(r *yarnpb.Report) bool { return strings.Contains(r.Waiting, "no room") })
			c.must(os.WriteFile(filepath.Join(c.shared, "go"), nil, 0o600))
			m.expectExit(worker, 7, "")
			if id := next(c, m.grants).Container.Id; id == worker.Id || id == m.container {
				t.Errorf("%s is used twice", id)
			}
			c.must(m.Finish(c.ctx, true, nil))
			if report := c.await(app, yarnpb.State_SUCCEEDED); report.Attempt != 1 || c.written("runs") != "run" {
				t.Errorf("got %v after the runs %q", report, c.written("runs"))
			}
			if c.submission(idle).Application == app {
				t.Errorf("%s is used twice", app)
			}
		})
	}
}

// attach plays a node manager, so that the test decides when it reports, and what.
func (c *cluster) attach(running ...*yarnpb.Container) yarnpb.Nodes_AttachClient {
	conn, err := rpc.Dial(nil, c.ResourceManagers[0].Service)
	c.must(err)
	c.Cleanup(func() { conn.Close() })
	stream, err := yarnpb.NewNodesClient(conn).Attach(c.ctx)
	c.must(err)
	c.must(stream.Send(&yarnpb.NodeUpdate{Node: &yarnpb.Node{Address: running[0].Node, Capacity: running[0].Size}, Running: running}))
	return stream
}

func TestNewLeaderSettlesContainersThatNodesReportLateOrNever(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1, NodeManagers: 2}, conf.Settings{conf.NodeMemory.Name: "1024", conf.NodeExpiry.Name: "5s"})
	s := c.submission(announced)
	s.MasterSize = &yarnpb.Resource{MemoryMb: 1024}
	m := c.playMaster(c.submit(s))
	c.written("runs")
	kept, released, lost := m.run(c.script(idle)), m.run(c.script(idle)), m.run(c.script(idle))
	c.ResourceManagers[0].Stop()
	c.NodeManagers[slices.IndexFunc(c.NodeManagers, func(d *minicluster.Daemon) bool { return d.Service == lost.Node })].Stop()
	minicluster.Restart(c.ResourceManagers...)
	next(c, m.sessions)
	m.Release(released.Id)
	m.SetStatus(&yarnpb.Status{Progress: 0.5})
	c.watch(s.Application, func(r *yarnpb.Report) bool { return r.Status.GetProgress() > 0 })

	for node := c.attach(kept, released); ; {
		order, err := node.Recv()
		if c.must(err); len(order.Stop) > 0 {
			if order.Stop[0].Container != released.Id {
				t.Fatalf("got %v, want %s stopped", order, released.Id)
			}
			break
		}
	}
	m.expectExit(lost, yarn.ExitAborted, "no node manager has reported it")
	if c.must(m.Finish(c.ctx, true, nil)); len(m.exits) > 0 {
		t.Errorf("also got %v", <-m.exits)
	}
}

func TestOnlyTheLastApplicationsToEndAreRemembered(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.KeptApplications.Name: "2"})
	long, short := c.submit(c.submission(idle)), c.submit(c.submission(idle))
	ended := c.kill(short).FinishedMs
	minicluster.Eventually(t, "the clock has moved", func() bool { return time.Now().UnixMilli() > ended })
	c.kill(long)
	c.replaceLeader()
	c.await(short, yarnpb.State_KILLED)
	c.kill(c.submit(c.submission(idle)))
	minicluster.Eventually(t, "the first to end is forgotten", func() bool {
		_, err := c.apps.Kill(c.ctx, short, "")
		return errors.Is(err, fault.NotExist)
	})
	if report := c.await(long, yarnpb.State_KILLED); report.Status.Diagnostics != "enough" {
		t.Errorf("got %v", report)
	}
}
