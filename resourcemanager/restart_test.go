package resourcemanager_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/nodemanager"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// until is a script that waits for the test to open a gate.
func until(gate string) string { return "until [ -e $SHARED/" + gate + " ]; do sleep 0.01; done; " }

func (c *cluster) open(gate string) { c.must(os.WriteFile(filepath.Join(c.shared, gate), nil, 0o600)) }

func (c *cluster) awaitContainers(count int) {
	c.Helper()
	minicluster.Eventually(c, "the node runs as many containers as it should", func() bool { return len(nodemanager.Processes(c.NodeManagers[0].Dir)) == count })
}

func TestNodeManagerTakesOverItsContainers(t *testing.T) {
	for _, leader := range []string{"the same leader", "a new leader"} {
		t.Run(leader, func(t *testing.T) {
			c := start(t, oneOfEach, nil)
			app := c.submit(c.submission(idle))
			m := c.playMaster(app)
			m.expectExit(m.run(c.script("echo 8 >$LOCAL_DIRS/status; exit 1")), 1, "")
			early := m.run(c.script(until("first") + "echo why >&2; exit 7"))
			late := m.run(c.script("echo run >>$SHARED/runs; " + until("second") + "test -s $HADOOP_CONF_DIR/core-site.xml && exit $(cat $LOCAL_DIRS/status)"))
			released := m.run(c.script(idle))
			c.awaitContainers(4)

			c.NodeManagers[0].StepAway()
			c.open("first")
			c.awaitContainers(3)
			if leader == "a new leader" {
				c.replaceLeader()
				next(c, m.sessions)
			}
			minicluster.Restart(c.NodeManagers...)
			m.expectExit(early, 7, "why")

			c.NodeManagers[0].StepAway()
			m.Release(released.Id)
			minicluster.Restart(c.NodeManagers...)
			m.expectExit(released, yarn.ExitAborted, "released")
			c.open("second")
			m.expectExit(late, 8, "")
			c.must(m.Finish(c.ctx, true, nil))
			if report := c.await(app, yarnpb.State_SUCCEEDED); report.Attempt != 1 || c.written("runs") != "run" || len(m.exits) > 0 {
				t.Errorf("got %v after the runs %q, with %d more exits", report, c.written("runs"), len(m.exits))
			}
			minicluster.Eventually(t, "the application's files are gone", func() bool {
				left, _ := filepath.Glob(filepath.Join(c.NodeManagers[0].Dir, "*", app))
				return len(left) == 0
			})
		})
	}
}

func TestContainerThatWasFetchingItsFilesStartsAfterARestart(t *testing.T) {
	c := start(t, withFileSystem, nil)
	c.must(c.FS(c.ClientConfig(nil)).Upload("/empty", strings.NewReader(""), client.CreateOptions{}))
	m := c.playMaster(c.submit(c.submission(idle)))
	c.Namenodes[0].Stop()
	launch := c.script("test -f side && exit 5")
	launch.Files = []*yarnpb.LocalFile{{Name: "side", Path: "/empty"}}
	container := m.run(launch)
	c.NodeManagers[0].StepAway()
	minicluster.Restart(c.NodeManagers[0], c.Namenodes[0])
	m.expectExit(container, 5, "")
}

func TestContainersOfANodeThatComesBackTooLateHaveEnded(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.NodeExpiry.Name: "250ms"})
	s := c.submission(announced)
	c.submit(s)
	c.written("runs")
	c.ResourceManagers[0].Stop()
	c.NodeManagers[0].StepAway()
	c.awaitContainers(0)
	minicluster.Restart(c.ResourceManagers[0], c.NodeManagers[0])
	c.watch(s.Application, func(r *yarnpb.Report) bool { return r.Attempt == 2 && r.State == yarnpb.State_RUNNING })
}

func TestNodeManagerThatIsStoppedSaysSo(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.NodeExpiry.Name: "1h"})
	c.submit(c.submission("trap '' TERM; " + idle))
	c.awaitContainers(1)
	c.NodeManagers[0].Stop()
	if left := nodemanager.Processes(c.NodeManagers[0].Dir); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	minicluster.Eventually(t, "the node has shut down", func() bool {
		reply, err := c.apps.Nodes(c.ctx)
		return err == nil && reply.Nodes[0].State == yarnpb.NodeReport_SHUTDOWN
	})
}
