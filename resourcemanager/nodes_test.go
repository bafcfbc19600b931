package resourcemanager_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// playedNode is the test, in the role of a node manager with room for four small containers.
type playedNode struct {
	yarnpb.Nodes_AttachClient
	c      *cluster
	goAway context.CancelFunc
}

const playedAddress = "played:1"

// playNode attaches with what hello says of containers.
func (c *cluster) playNode(hello *yarnpb.NodeUpdate) *playedNode {
	c.Helper()
	conn, err := rpc.Dial(nil, c.ResourceManagers[0].Service)
	c.must(err)
	c.Cleanup(func() { conn.Close() })
	ctx, cancel := context.WithCancel(c.ctx)
	n := &playedNode{c: c, goAway: cancel}
	n.Nodes_AttachClient, err = yarnpb.NewNodesClient(conn).Attach(ctx)
	c.must(err)
	hello.Node = &yarnpb.Node{Address: playedAddress, Capacity: &yarnpb.Resource{MemoryMb: 4 * small.MemoryMb}}
	c.must(n.Send(hello))
	_, err = n.Recv()
	c.must(err)
	return n
}

func (n *playedNode) expectStop(container *yarnpb.Container) *yarnpb.Exit {
	n.c.Helper()
	order, err := n.Recv()
	for err == nil && order.Forget != nil {
		order, err = n.Recv()
	}
	if n.c.must(err); len(order.Stop) != 1 || order.Stop[0].Container != container.Id {
		n.c.Fatalf("got %v, want %s stopped", order, container.Id)
	}
	return order.Stop[0]
}

func (c *cluster) awaitNode(address string, state yarnpb.NodeReport_State) (report *yarnpb.NodeReport) {
	c.Helper()
	minicluster.Eventually(c, address+" is "+state.String(), func() bool {
		reply, err := c.apps.Nodes(c.ctx)
		c.must(err)
		i := slices.IndexFunc(reply.Nodes, func(r *yarnpb.NodeReport) bool { return r.Node.Address == address && r.State == state })
		if i >= 0 {
			report = reply.Nodes[i]
		}
		return i >= 0
	})
	return report
}

// besideAMaster starts a master that fills the only real node.
func besideAMaster(t *testing.T, expiry string) (c *cluster, app string, m *master) {
	c = start(t, oneOfEach, conf.Settings{conf.NodeMemory.Name: "64", conf.NodeExpiry.Name: expiry})
	app = c.submit(c.submission(idle))
	return c, app, c.playMaster(app)
}

func TestNodeThatComesBackIsToldWhatItMissedAndItsRoomReturnsOnce(t *testing.T) {
	c, app, m := besideAMaster(t, "1h")
	node := c.playNode(&yarnpb.NodeUpdate{})
	kept, released, ended, unstarted := m.obtain(small).Container, m.obtain(small).Container, m.obtain(small).Container, m.obtain(small).Container
	node.goAway()
	c.awaitNode(playedAddress, yarnpb.NodeReport_AWAY)
	m.Release(released.Id)
	m.SetStatus(&yarnpb.Status{Progress: 0.5})
	c.watch(app, func(r *yarnpb.Report) bool { return r.Status.GetProgress() > 0 })

	news := &yarnpb.NodeUpdate{Running: []*yarnpb.Container{kept, released}, Exited: []*yarnpb.Exit{{Container: ended.Id, Status: 7}}}
	c.playNode(news).expectStop(released)
	m.expectExit(ended, 7, "")
	m.expectExit(unstarted, yarn.ExitAborted, "has come back without it")
	node = c.playNode(news) // which the master must not hear twice
	c.must(node.Send(&yarnpb.NodeUpdate{Exited: []*yarnpb.Exit{node.expectStop(released)}}))
	m.expectExit(released, yarn.ExitAborted, "released")
	if report := c.awaitNode(playedAddress, yarnpb.NodeReport_RUNNING); report.Containers != 1 || !proto.Equal(report.Used, small) {
		t.Errorf("got %v", report)
	}
	m.ask(small, 4)
	report := c.watch(app, func(r *yarnpb.Report) bool { return r.Waiting != "" })
	if report.Usage.Containers != 5 {
		t.Errorf("got %v, want the master and a full node", report)
	}
}

func TestExitFromAnotherNodeThanTheContainersFreesNothing(t *testing.T) {
	c, app, m := besideAMaster(t, "1h")
	node := c.playNode(&yarnpb.NodeUpdate{})
	own := m.obtain(small).Container
	c.must(node.Send(&yarnpb.NodeUpdate{Exited: []*yarnpb.Exit{{Container: m.container, Status: yarn.ExitStopped}, {Container: own.Id, Status: 7}}}))
	m.expectExit(own, 7, "")
	if held, err := c.apps.Containers(c.ctx, app); err != nil || len(held) != 1 || held[0].Id != m.container {
		t.Errorf("got %v, %v; want the master alone", held, err)
	}
}

func TestOnlyFailuresAreKeptWithAllTheirDiagnostics(t *testing.T) {
	c, app, m := besideAMaster(t, "1h")
	node, long := c.playNode(&yarnpb.NodeUpdate{}), strings.Repeat("log ", 1000)
	heard, held := m.obtain(small).Container, []string{m.obtain(small).Container.Id, m.obtain(small).Container.Id}
	c.must(node.Send(&yarnpb.NodeUpdate{Exited: []*yarnpb.Exit{{Container: heard.Id, Diagnostics: long}}}))
	m.expectExit(heard, 0, long)
	m.leave()
	c.must(node.Send(&yarnpb.NodeUpdate{Exited: []*yarnpb.Exit{{Container: held[0], Diagnostics: long}, {Container: held[1], Status: 1, Diagnostics: long}}}))
	c.watch(app, func(r *yarnpb.Report) bool { return r.Usage.GetContainers() == 1 })
	conn, err := rpc.Dial(nil, c.leaderAddress())
	c.must(err)
	defer conn.Close()
	session, err := yarnpb.NewMastersClient(conn).Allocate(c.ctx)
	c.must(err)
	id, err := yarn.ParseContainer(m.container)
	c.must(errors.Join(err, session.Send(&yarnpb.MasterUpdate{Attempt: id.Attempt.String(), Held: held})))
	welcome, err := session.Recv()
	if c.must(err); len(welcome.Exited) != 2 {
		t.Fatalf("got %d exits", len(welcome.Exited))
	}
	for _, exit := range welcome.Exited {
		if whole := exit.Diagnostics == long; whole != (exit.Status != 0) {
			t.Errorf("the status %d is kept with %d bytes", exit.Status, len(exit.Diagnostics))
		}
	}
}

func TestNodeThatLeavesInItsFirstWordIsRefused(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1}, nil)
	conn, err := rpc.Dial(nil, c.leaderAddress())
	c.must(err)
	defer conn.Close()
	stream, err := yarnpb.NewNodesClient(conn).Attach(c.ctx)
	c.must(err)
	running := &yarnpb.Container{Id: yarn.ContainerID{Number: 1}.String(), Node: playedAddress, Size: small}
	c.must(stream.Send(&yarnpb.NodeUpdate{Node: &yarnpb.Node{Address: playedAddress, Capacity: small}, Running: []*yarnpb.Container{running}, Leaving: true}))
	_, err = stream.Recv()
	c.expectRefusal(fault.FromGRPC(err), "cannot leave")
}

func TestNodeThatStaysAwayIsLost(t *testing.T) {
	c, _, m := besideAMaster(t, "250ms")
	node := c.playNode(&yarnpb.NodeUpdate{})
	lost := m.obtain(small).Container
	node.goAway()
	m.expectExit(lost, yarn.ExitAborted, conf.NodeExpiry.Name)
	c.awaitNode(playedAddress, yarnpb.NodeReport_LOST)
	c.playNode(&yarnpb.NodeUpdate{Running: []*yarnpb.Container{lost}}).expectStop(lost)
}

func TestUnhealthyNodeKeepsItsContainersAndGetsNoMore(t *testing.T) {
	c, app, m := besideAMaster(t, "1h")
	node := c.playNode(&yarnpb.NodeUpdate{})
	m.obtain(small)
	c.must(node.Send(&yarnpb.NodeUpdate{Trouble: new("its disk is full")}))
	if report := c.awaitNode(playedAddress, yarnpb.NodeReport_UNHEALTHY); report.Reason != "its disk is full" || report.Containers != 1 {
		t.Errorf("got %v", report)
	}
	m.ask(small, 1)
	c.watch(app, func(r *yarnpb.Report) bool { return r.Waiting != "" })
	c.must(node.Send(&yarnpb.NodeUpdate{Trouble: new("")}))
	next(c, m.grants)
}

func (c *cluster) exclude(change *yarnpb.ExcludeRequest) {
	c.Helper()
	_, err := c.apps.Exclude(c.ctx, change)
	c.must(err)
}

func TestDecommissionWaitsForApplicationsAndOutlastsTheLeader(t *testing.T) {
	c := start(t, oneOfEach, nil)
	address := c.NodeManagers[0].Service
	first := c.submit(c.submission(idle))
	c.await(first, yarnpb.State_RUNNING)
	c.exclude(&yarnpb.ExcludeRequest{Add: []string{port.Host(address)}, PatienceMs: -1})
	c.replaceLeader()
	if report := c.awaitNode(address, yarnpb.NodeReport_DECOMMISSIONING); !strings.Contains(report.Reason, first) {
		t.Errorf("got %v", report)
	}
	second := c.submit(c.submission(idle))
	c.kill(first)
	c.awaitNode(address, yarnpb.NodeReport_DECOMMISSIONED)
	c.watch(second, func(r *yarnpb.Report) bool { return r.State == yarnpb.State_ACCEPTED && r.Waiting != "" })
	if _, err := c.apps.Exclude(c.ctx, &yarnpb.ExcludeRequest{Remove: []string{address}}); !errors.Is(err, fault.Invalid) {
		t.Errorf("taking back one node of an excluded host got %v", err)
	}
	c.exclude(&yarnpb.ExcludeRequest{RemoveOthers: true})
	c.await(second, yarnpb.State_RUNNING)
}

func TestDecommissionWithADeadlineMovesAMasterWithoutBlame(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1, NodeManagers: 2}, nil)
	app := c.submit(c.submission(idle))
	address := c.await(app, yarnpb.State_RUNNING).Master.Node
	c.exclude(&yarnpb.ExcludeRequest{Add: []string{address}, PatienceMs: 100})
	c.watch(app, func(r *yarnpb.Report) bool { return r.State == yarnpb.State_RUNNING && r.Master.Node != address })
	c.awaitNode(address, yarnpb.NodeReport_DECOMMISSIONED)
}

func TestNewLeaderMissesANodeThatHasDiedButNotOneThatWasStopped(t *testing.T) {
	c, app, m := besideAMaster(t, "2s")
	c.playNode(&yarnpb.NodeUpdate{})
	m.obtain(small)
	other := c.submit(c.submission(idle))
	c.await(other, yarnpb.State_RUNNING) // which is stored after the first one's new node
	c.NodeManagers[0].Stop()
	c.awaitNode(c.NodeManagers[0].Service, yarnpb.NodeReport_SHUTDOWN)
	c.replaceLeader()
	c.awaitNode(playedAddress, yarnpb.NodeReport_LOST)
	if report := c.kill(app); !slices.Contains(report.Nodes, playedAddress) {
		t.Errorf("its logs would not be looked for on %s: %v", playedAddress, report)
	}
	c.exclude(&yarnpb.ExcludeRequest{Add: []string{playedAddress}})
	c.awaitNode(playedAddress, yarnpb.NodeReport_DECOMMISSIONED)
	if reply, err := c.apps.Nodes(c.ctx); err != nil || len(reply.Nodes) != 1 {
		t.Errorf("got %v, %v", reply, err)
	}
}
