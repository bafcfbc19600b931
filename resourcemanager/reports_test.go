package resourcemanager_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func TestListIsPagedFilteredAndInOrder(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1}, nil)
	s := c.submission(idle)
	s.Name = strings.Repeat("n", 200<<10) // so that the list fits no one message
	first, err := yarn.ParseApplication(s.Application)
	c.must(err)
	var all []string
	for i := range int64(90) {
		s.Application, s.Type = yarn.ApplicationID{Time: first.Time, Sequence: 9950 + i}.String(), []string{"SPARK", "MAPREDUCE"}[min(i, 1)]
		all = append(all, c.submit(s))
	}
	c.kill(all[1])
	for request, want := range map[*yarnpb.ListRequest][]string{
		{}:                         all,
		{Types: []string{"spark"}}: all[:1],
		{States: []yarnpb.State{yarnpb.State_KILLED}}: all[1:2],
		{User: "nobody"}: nil,
	} {
		reports, err := c.apps.List(c.ctx, request)
		c.must(err)
		if !slices.EqualFunc(reports, want, func(r *yarnpb.Report, id string) bool { return r.Application == id }) {
			t.Errorf("%v has got %d reports, want %v", request, len(reports), want)
		}
	}
}

func TestUsageAndNodesAreKeptAfterTheEndAndARestart(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1, NodeManagers: 2}, nil)
	app := c.submit(c.submission(idle))
	m := c.playMaster(app)
	m.run(c.script(idle))
	held, err := c.apps.Containers(c.ctx, app)
	if c.must(err); len(held) != 2 {
		t.Errorf("got %v", held)
	}
	running := c.watch(app, func(r *yarnpb.Report) bool { return r.Usage.MemoryMbMs > 0 })
	c.must(m.Finish(c.ctx, false, nil))
	c.replaceLeader()
	ended := c.await(app, yarnpb.State_FAILED)
	most := (ended.FinishedMs - ended.SubmittedMs + 1) * 2 * small.MemoryMb
	if spent := ended.Usage.MemoryMbMs; spent < running.Usage.MemoryMbMs || spent > most || ended.Usage.Containers != 0 ||
		running.Usage.Held.MemoryMb != 2*small.MemoryMb || len(ended.Nodes) != 2 || !ended.FinishedByMaster {
		t.Errorf("got %v and then %v", running, ended)
	}
}

func TestMasterMayRegisterInALaterSessionAndLinger(t *testing.T) {
	c := start(t, oneOfEach, nil)
	app := c.submit(c.submission(`until [ -e $SHARED/go ]; do sleep 0.02; done; echo "$LOCAL_DIRS" >$SHARED/lingered`))
	m := c.playMaster(app)
	running, ended := m.run(c.script(idle)), m.run(c.script(until("end")+"exit 7"))
	m.leave()
	c.open("end")
	c.watch(app, func(r *yarnpb.Report) bool { return r.Usage.GetContainers() == 2 })

	conn, err := rpc.Dial(nil, c.ResourceManagers[0].Service)
	c.must(err)
	defer conn.Close()
	id, _ := yarn.ParseContainer(m.container)
	session, err := yarnpb.NewMastersClient(conn).Allocate(c.ctx)
	c.must(err)
	c.must(session.Send(&yarnpb.MasterUpdate{Attempt: id.Attempt.String(), Held: []string{running.Id, ended.Id}, Registration: &yarnpb.Registration{Port: 99}}))
	if welcome, err := session.Recv(); err != nil || len(welcome.Exited) != 1 || welcome.Exited[0].Container != ended.Id {
		t.Fatalf("got %v, %v; want the exit of %s alone, and %s left to run", welcome, err, ended.Id, running.Id)
	}
	if r := c.watch(app, func(r *yarnpb.Report) bool { return r.Registration.GetPort() == 99 }); r.Usage.Containers != 2 {
		t.Errorf("got %v", r)
	}
	request := &yarnpb.FinishRequest{Attempt: id.Attempt.String(), Succeeded: true, LingerMs: time.Minute.Milliseconds(), Url: "http://history"}
	if r, err := yarnpb.NewMastersClient(conn).Finish(c.ctx, request); err != nil || r.Registration.Url != request.Url {
		t.Fatalf("got %v, %v", r, err)
	}
	minicluster.Eventually(t, "the master alone is left", func() bool {
		held, _ := c.apps.Containers(c.ctx, app)
		return len(held) == 1 && held[0].Id == m.container
	})
	c.must(os.WriteFile(filepath.Join(c.shared, "go"), nil, 0o600))
	dir := c.written("lingered")
	minicluster.Eventually(t, "its files are gone", func() bool {
		_, err := os.Stat(dir)
		return os.IsNotExist(err)
	})
}
