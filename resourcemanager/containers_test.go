package resourcemanager_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestExitSaysHowAContainerEnded(t *testing.T) {
	t.Setenv("PRIVATE", "the node manager's")
	c := start(t, oneOfEach, nil)
	m := c.playMaster(c.submit(c.submission(idle)))
	m.expectExit(m.run(c.script(`test -z "$PRIVATE" -a "${PWD##*/}" = "$CONTAINER_ID"`)), 0, "status 0")
	m.expectExit(m.run(c.script(`echo why >&2; exit 3`)), 3, "why")
	m.expectExit(m.run(c.script(`kill -9 $$`)), 137, "signal 9")
	m.expectExit(m.run(&yarnpb.Launch{Command: []string{"./absent"}}), yarn.ExitNotStarted, "absent")
	released := m.run(c.script(idle))
	m.Release(released.Id)
	m.expectExit(released, yarn.ExitAborted, "released")
}

func TestFilesAreLocalizedAndCached(t *testing.T) {
	c := start(t, minicluster.Size{Namenodes: 1, Datanodes: 1, ResourceManagers: 1, NodeManagers: 1}, nil)
	fsys := c.FS(c.ClientConfig(nil))
	c.must(fsys.Upload("/program", strings.NewReader("#!/bin/sh\nexit 5\n"), client.CreateOptions{}))
	m := c.playMaster(c.submit(c.submission(idle)))
	with := func(name, key string, executable bool) *yarnpb.Container {
		file := &yarnpb.LocalFile{Name: name, Path: "/program", CacheKey: key, Executable: executable}
		return m.run(&yarnpb.Launch{Command: []string{"bin/program"}, Files: []*yarnpb.LocalFile{file}})
	}
	m.expectExit(with("bin/program", "", true), 5, "")
	m.expectExit(with("bin/program", "key", false), yarn.ExitNotStarted, "permission denied")
	m.expectExit(with("bin/program", "key", true), 5, "")
	m.expectExit(with("bin/../../program", "", true), yarn.ExitNotStarted, "leads out")
	c.must(fsys.Remove("/program"))
	m.expectExit(with("bin/program", "key", true), 5, "")
	m.expectExit(with("bin/program", "another key", true), yarn.ExitNotStarted, "/program")
}

func TestFileThatHasChangedSinceItWasNamedIsNotLocalized(t *testing.T) {
	c := start(t, minicluster.Size{Namenodes: 1, Datanodes: 1, ResourceManagers: 1, NodeManagers: 1}, nil)
	fsys := c.FS(c.ClientConfig(nil))
	c.must(fsys.Upload("/side", strings.NewReader("old"), client.CreateOptions{}))
	info, err := fsys.Info("/side")
	c.must(err)
	m := c.playMaster(c.submit(c.submission(idle)))
	withLength := func(length int64) *yarnpb.Container {
		launch := c.script("exit 5")
		launch.Files = []*yarnpb.LocalFile{{Name: "side", Path: "/side", FileId: info.ID(), Length: length}}
		return m.run(launch)
	}
	m.expectExit(withLength(3), 5, "")
	m.expectExit(withLength(2), yarn.ExitNotStarted, "/side has changed")
	c.must(fsys.Remove("/side"))
	c.must(fsys.Upload("/side", strings.NewReader("new"), client.CreateOptions{}))
	m.expectExit(withLength(3), yarn.ExitNotStarted, "/side has changed")
}

func TestGrantStartsOneContainerAsItWasGranted(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m := c.playMaster(c.submit(c.submission(idle)))
	grant := m.obtain(small)
	for name, alter := range map[string]func(*yarnpb.Grant){
		"signature": func(g *yarnpb.Grant) { g.Signature = nil },
		"id":        func(g *yarnpb.Grant) { g.Container.Id += "1" },
		"user":      func(g *yarnpb.Grant) { g.Container.User += "2" },
		"size":      func(g *yarnpb.Grant) { g.Container.Size.MemoryMb++ },
	} {
		altered := proto.CloneOf(grant)
		if alter(altered); !errors.Is(m.Start(c.ctx, altered, c.script(idle)), fault.Superseded) {
			t.Errorf("a grant with another %s is not refused", name)
		}
	}
	c.must(m.Start(c.ctx, grant, c.script(idle)))
	c.must(m.Start(c.ctx, grant, c.script("exit 1")))
	m.Release(grant.Container.Id)
	m.expectExit(grant.Container, yarn.ExitAborted, "")
	if err := m.Start(c.ctx, grant, c.script(idle)); !errors.Is(err, fault.Superseded) {
		t.Errorf("a spent grant got %v", err)
	}
}

func TestContainersOfALostNodeAreAbortedAndItsRoomReturnsWithIt(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1, NodeManagers: 2}, conf.Settings{conf.NodeMemory.Name: "64"})
	app := c.submit(c.submission(idle))
	m := c.playMaster(app)
	lost, node := m.run(c.script(idle)), c.NodeManagers[0]
	if node.Service != lost.Node {
		node = c.NodeManagers[1]
	}
	node.Stop()
	m.expectExit(lost, yarn.ExitAborted, "node manager")
	m.ask(small, 1)
	c.watch(app, func(r *yarnpb.Report) bool { return strings.Contains(r.Waiting, "of 1 nodes, 1 lack memory") })
	minicluster.Restart(node)
	if grant := next(c, m.grants); grant.Container.Node != lost.Node {
		t.Errorf("got %v", grant)
	}
}

func TestGrantThatIsNotUsedExpires(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.GrantExpiry.Name: "2s", conf.NodeMemory.Name: "192"})
	m := c.playMaster(c.submit(c.submission(idle)))
	used, unused := m.run(c.script(until("go")+"exit 4")), m.obtain(small)
	m.expectExit(unused.Container, yarn.ExitAborted, conf.GrantExpiry.Name)
	if err := m.Start(c.ctx, unused, c.script(idle)); !errors.Is(err, fault.Superseded) {
		t.Errorf("an expired grant got %v", err)
	}
	m.expectExit(m.run(c.script("exit 3")), 3, "") // in its room
	c.open("go")
	m.expectExit(used, 4, "")
}

func TestNodeForgetsExitsThatTheMasterHasHeardOf(t *testing.T) {
	c := start(t, oneOfEach, nil)
	app := c.submit(c.submission(idle))
	m := c.playMaster(app)
	early, spent := m.obtain(small), m.obtain(small)
	c.must(m.Start(c.ctx, spent, c.script("exit 1")))
	m.expectExit(spent.Container, 1, "")
	for range 5 {
		m.expectExit(m.run(c.script("exit 2")), 2, "")
	}
	minicluster.Eventually(c, "only the master's record is left", func() bool {
		records, err := os.ReadDir(filepath.Join(c.NodeManagers[0].Dir, "containers", app))
		return err == nil && len(records) == 1
	})
	if err := m.Start(c.ctx, spent, c.script(idle)); !errors.Is(err, fault.Superseded) {
		t.Errorf("a forgotten container's grant got %v", err)
	}
	c.must(m.Start(c.ctx, early, c.script("exit 3")))
	m.expectExit(early.Container, 3, "")
}
