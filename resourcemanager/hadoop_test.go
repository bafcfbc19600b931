package resourcemanager_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func (c *cluster) dial(address string) net.Conn {
	c.Helper()
	conn, err := net.Dial("tcp", address)
	c.must(err)
	c.Cleanup(func() { conn.Close() })
	deadline, _ := c.ctx.Deadline()
	c.must(conn.SetDeadline(deadline))
	return conn
}

func (c *cluster) leaderAddress() string { return c.LeaderAmong(c.ResourceManagers).Service }

// hadoopCall makes one call on a connection of its own, without a token.
func (c *cluster) hadoopCall(address, user, protocol, method string, request, reply proto.Message) error {
	rpc, err := hadooprpc.NewClient(c.dial(address), user, protocol)
	c.must(err)
	return rpc.Invoke(hadooprpc.Call{}, method, request, reply)
}

func (c *cluster) clientCall(method string, request, reply proto.Message) error {
	return c.hadoopCall(c.leaderAddress(), "ana", hadoopyarn.ClientProtocol, method, request, reply)
}

func (c *cluster) expectException(err error, class string) {
	c.Helper()
	if e, ok := errors.AsType[*hadooprpc.Exception](err); !ok || !strings.HasSuffix(e.Class, class) {
		c.Fatalf("got %v, want %s", err, class)
	}
}

// javaMaster is the test, in the role of a master that speaks Hadoop's protocols.
type javaMaster struct {
	c     *cluster
	app   *hadooppb.ApplicationID
	token *hadooppb.Token
	rpc   *hadooprpc.Client
	last  int32
}

func (c *cluster) hadoopSubmission() *hadooppb.SubmissionContext {
	var fresh hadooppb.NewApplicationReply
	c.must(c.clientCall("getNewApplication", &hadooppb.Empty{}, &fresh))
	return &hadooppb.SubmissionContext{Application: fresh.Application, MasterSize: hadoopyarn.Resource(small), Master: &hadooppb.LaunchContext{
		Commands: []string{"cp $HADOOP_TOKEN_FILE_LOCATION " + c.shared + "/$CONTAINER_ID; echo $CONTAINER_ID >" + c.shared + "/master;", idle},
	}}
}

// submitJava returns a master that has yet to connect.
func (c *cluster) submitJava() *javaMaster {
	c.Helper()
	s := c.hadoopSubmission()
	c.must(c.clientCall("submitApplication", &hadooppb.SubmitRequest{Submission: s}, &hadooppb.Empty{}))
	m := &javaMaster{c: c, app: s.Application}
	m.readToken()
	return m
}

func (m *javaMaster) readToken() {
	encoded, err := os.ReadFile(filepath.Join(m.c.shared, m.c.written("master")))
	m.c.must(errors.Join(err, os.Remove(filepath.Join(m.c.shared, "master"))))
	credentials, err := hadoopyarn.ParseCredentials(encoded)
	m.c.must(err)
	m.token = credentials.Tokens[0].Token
}

func (m *javaMaster) name() string { return hadoopyarn.ApplicationOf(m.app).String() }

func (m *javaMaster) connect(address string) (err error) {
	m.rpc, err = hadooprpc.NewTokenClient(m.c.dial(address), m.token, hadoopyarn.MasterProtocol)
	return err
}

func (m *javaMaster) register() *javaMaster {
	m.c.Helper()
	m.c.must(m.connect(m.c.leaderAddress()))
	m.c.must(m.rpc.Invoke(hadooprpc.Call{}, "registerApplicationMaster", &hadooppb.RegisterRequest{Host: new("here"), Port: new(int32(7))}, &hadooppb.RegisterReply{}))
	m.last = 0
	return m
}

func (m *javaMaster) allocate(r *hadooppb.AllocateRequest) (*hadooppb.AllocateReply, error) {
	reply := new(hadooppb.AllocateReply)
	r.LastReply = &m.last
	err := m.rpc.Invoke(hadooprpc.Call{}, "allocate", r, reply)
	if err == nil {
		m.last = reply.GetNumber()
	}
	return reply, err
}

// pollUntil sends a request and then empty ones, and returns the sum of the replies once that is enough.
func (m *javaMaster) pollUntil(r *hadooppb.AllocateRequest, enough func(*hadooppb.AllocateReply) bool) *hadooppb.AllocateReply {
	m.c.Helper()
	sum := new(hadooppb.AllocateReply)
	minicluster.Eventually(m.c, "the master has its news", func() bool {
		reply, err := m.allocate(r)
		m.c.must(err)
		proto.Merge(sum, reply)
		r = new(hadooppb.AllocateRequest)
		return enough(sum)
	})
	return sum
}

func hadoopAsk(size *yarnpb.Resource, count int32, requestID int64) *hadooppb.ResourceRequest {
	return &hadooppb.ResourceRequest{Location: new(yarn.AnyLocation), Size: hadoopyarn.Resource(size), Count: &count, RequestId: &requestID}
}

func asking(asks ...*hadooppb.ResourceRequest) *hadooppb.AllocateRequest {
	return &hadooppb.AllocateRequest{Asks: asks}
}

func (m *javaMaster) obtain() *hadooppb.Container {
	m.c.Helper()
	return m.pollUntil(asking(hadoopAsk(small, 1, 0)), func(r *hadooppb.AllocateReply) bool { return len(r.Granted) > 0 }).Granted[0]
}

func (m *javaMaster) awaitExit() *hadooppb.ContainerStatus {
	m.c.Helper()
	return m.pollUntil(asking(), func(r *hadooppb.AllocateReply) bool { return len(r.Exited) > 0 }).Exited[0]
}

func (m *javaMaster) atNode(container *hadooppb.Container, method string, request, reply proto.Message) {
	m.c.Helper()
	attempt, _ := hadoopyarn.MasterOf(m.token.Identifier)
	m.c.must(m.c.hadoopCall(container.Token.GetService(), attempt.String(), hadoopyarn.ContainerProtocol, method, request, reply))
}

func (m *javaMaster) start(container *hadooppb.Container, command string) (failures []*hadooppb.ContainerFailure) {
	m.c.Helper()
	var reply hadooppb.StartContainersReply
	start := &hadooppb.StartContainersRequest_Start{Token: container.Token, Launch: &hadooppb.LaunchContext{Commands: []string{command}}}
	m.atNode(container, "startContainers", &hadooppb.StartContainersRequest{Starts: []*hadooppb.StartContainersRequest_Start{start}}, &reply)
	return reply.Failures
}

func (m *javaMaster) report() *hadooppb.ApplicationReport {
	m.c.Helper()
	var reply hadooppb.ApplicationReply
	m.c.must(m.c.clientCall("getApplicationReport", &hadooppb.ApplicationRequest{Application: m.app}, &reply))
	return reply.Report
}

func (m *javaMaster) finish(state hadooppb.Final_State) error {
	return m.rpc.Invoke(hadooprpc.Call{}, "finishApplicationMaster", &hadooppb.FinishRequest{State: &state}, &hadooppb.Done{})
}

func TestHadoopMasterRunsAndStopsOnlyItsOwnContainers(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m, other := c.submitJava(), c.submitJava()
	if r := m.report(); r.GetState() != hadooppb.ApplicationReport_ACCEPTED || r.GetUser() != "ana" || r.Diagnostics == nil {
		t.Errorf("before its master has registered, got %v", r)
	}
	container := m.register().obtain()
	c.await(m.name(), yarnpb.State_RUNNING)
	if r := m.report(); r.GetHost() != "here" || r.GetPort() != 7 {
		t.Errorf("got %v", r)
	}
	altered := proto.CloneOf(container)
	altered.Token.Password[0]++
	if failures := m.start(altered, idle); len(failures) != 1 {
		t.Error("a container has started with a wrong token")
	}
	m.start(container, "echo $USER >"+c.shared+"/user; "+idle)
	if user := c.written("user"); user != "ana" {
		t.Errorf("it runs as %s", user)
	}
	ids, stopped, statuses := &hadooppb.ContainersRequest{Ids: []*hadooppb.ContainerID{container.Id}}, new(hadooppb.StopContainersReply), new(hadooppb.ContainerStatusesReply)
	other.atNode(container, "stopContainers", ids, stopped)
	m.atNode(container, "getContainerStatuses", ids, statuses)
	if len(stopped.Failures) != 1 || statuses.Statuses[0].GetState() != hadooppb.ContainerStatus_RUNNING {
		t.Errorf("another master's stop gave %v and %v", stopped, statuses)
	}
	m.atNode(container, "stopContainers", ids, stopped)
	if exit := m.awaitExit(); exit.GetExitStatus() != yarn.ExitStopped || !proto.Equal(exit.Id, container.Id) {
		t.Errorf("got %v", exit)
	}
}

func TestOnlySuccessOfAHadoopMasterIsReportedAsSuccess(t *testing.T) {
	c := start(t, oneOfEach, nil)
	for said, want := range map[hadooppb.Final_State]hadooppb.Final_State{
		hadooppb.Final_SUCCEEDED: hadooppb.Final_SUCCEEDED, hadooppb.Final_KILLED: hadooppb.Final_KILLED,
		hadooppb.Final_FAILED: hadooppb.Final_FAILED, hadooppb.Final_UNDEFINED: hadooppb.Final_FAILED,
	} {
		m := c.submitJava().register()
		c.must(errors.Join(m.finish(said), m.finish(hadooppb.Final_SUCCEEDED))) // the first verdict stands
		if r := m.report(); r.GetState() != hadooppb.ApplicationReport_FINISHED || r.GetFinalState() != want {
			t.Errorf("%v gave %v", said, r)
		}
		_, err := m.allocate(asking())
		c.expectException(err, "ApplicationAttemptNotFoundException")
	}
}

func TestHadoopMasterNeedsItsOwnToken(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m, other := c.submitJava(), c.submitJava()
	c.expectException(c.hadoopCall(c.leaderAddress(), "ana", hadoopyarn.MasterProtocol, "allocate", asking(), &hadooppb.Empty{}), "AccessControlException")
	own, _ := hadoopyarn.MasterOf(m.token.Identifier)
	for _, identifier := range [][]byte{
		other.token.Identifier, []byte("\xff"),
		hadoopyarn.MasterToken(yarn.AttemptID{Application: own.Application, Number: 2}, nil).Identifier,
		hadoopyarn.MasterToken(yarn.AttemptID{Number: 1}, nil).Identifier,
	} {
		wrong := &javaMaster{c: c, token: &hadooppb.Token{Identifier: identifier, Password: m.token.Password}}
		c.expectException(wrong.connect(c.leaderAddress()), "InvalidToken")
	}
}

func TestReplacedHadoopMasterIsToldToQuit(t *testing.T) {
	c := start(t, oneOfEach, nil)
	old := c.submitJava().register()
	master := &hadooppb.Container{Id: hadoopyarn.ContainerID(c.await(old.name(), yarnpb.State_RUNNING).Master.Id), Token: &hadooppb.Token{Service: &c.NodeManagers[0].Service}}
	old.atNode(master, "stopContainers", &hadooppb.ContainersRequest{Ids: []*hadooppb.ContainerID{master.Id}}, &hadooppb.Empty{})
	next := &javaMaster{c: c, app: old.app}
	next.readToken()
	_, err := old.allocate(asking())
	c.expectException(err, "ApplicationAttemptNotFoundException")
	c.expectException(old.finish(hadooppb.Final_SUCCEEDED), "ApplicationAttemptNotFoundException")
	next.register().obtain()
}

func TestRepeatedPollGetsTheSameGrantsUnderTheirRequestIDs(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m := c.submitJava().register()
	var ids []int64
	for request := asking(hadoopAsk(small, 2, 7), hadoopAsk(small, 1, 8)); len(ids) < 3; request = asking() {
		first, err := m.allocate(request)
		c.must(err)
		m.last--
		if again, err := m.allocate(request); err != nil || !proto.Equal(first, again) || len(first.NodeTokens) != min(1, len(first.Granted)) {
			t.Fatalf("got %v, and then %v, %v", first, again, err)
		}
		for _, container := range first.Granted {
			ids = append(ids, container.GetRequestId())
		}
	}
	if held := m.report().Usage.GetContainers(); held != 4 || !slices.Equal(ids, []int64{7, 7, 8}) {
		t.Errorf("it holds %d containers, for the requests %v", held, ids)
	}
	m.last += 5
	_, err := m.allocate(asking())
	c.expectException(err, "InvalidApplicationMasterRequestException")
}

func TestHadoopMasterRegistersAgainWithANewLeader(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 3, NodeManagers: 1}, nil)
	m := c.submitJava().register()
	container := m.obtain()
	m.start(container, "echo >"+c.shared+"/up; until test -e "+c.shared+"/go; do sleep 0.01; done; exit 3")
	c.written("up")
	old := c.LeaderAmong(c.ResourceManagers)
	c.ResourceManagers = minicluster.Without(c.ResourceManagers, old)
	c.expectException(m.connect(c.ResourceManagers[0].Service), "StandbyException")
	old.Stop()
	c.must(m.connect(c.leaderAddress()))
	_, err := m.allocate(asking())
	c.expectException(err, "ApplicationMasterNotRegisteredException")
	if later := m.register().obtain(); hadoopyarn.ContainerOf(later.Id).Epoch == 0 {
		t.Errorf("got %v", later)
	}
	c.must(os.WriteFile(filepath.Join(c.shared, "go"), nil, 0o600))
	if exit := m.awaitExit(); exit.GetExitStatus() != 3 || !proto.Equal(exit.Id, container.Id) {
		t.Errorf("got %v", exit)
	}
}

// rejoin does as Hadoop's library does when it meets a new leader.
func (m *javaMaster) rejoin() {
	m.c.Helper()
	m.c.must(m.connect(m.c.leaderAddress()))
	_, err := m.allocate(asking())
	m.c.expectException(err, "ApplicationMasterNotRegisteredException")
	m.register()
}

func TestHadoopMasterHearsOfEachExitOnceThroughAFailover(t *testing.T) {
	for _, replyIsLost := range []bool{false, true} {
		c := start(t, oneOfEach, nil)
		m := c.submitJava().register()
		before, after := m.obtain(), m.obtain()
		m.start(after, "until test -e "+c.shared+"/go; do sleep 0.01; done")
		m.start(before, "true")
		m.awaitExit()
		want := []int64{after.Id.GetNumber()}
		if replyIsLost {
			m.last--
			want = []int64{before.Id.GetNumber(), after.Id.GetNumber()}
		}
		c.replaceLeader()
		m.rejoin()
		c.awaitNode(c.NodeManagers[0].Service, yarnpb.NodeReport_RUNNING)
		c.open("go")
		var got []int64
		m.pollUntil(asking(), func(r *hadooppb.AllocateReply) bool {
			got = nil
			for _, exit := range r.Exited {
				got = append(got, exit.Id.GetNumber())
			}
			return slices.Contains(got, after.Id.GetNumber())
		})
		if !slices.Equal(got, want) {
			t.Errorf("with its last reply lost: %v, it has heard of %v, and not %v", replyIsLost, got, want)
		}
	}
}

func TestHadoopMasterHearsOfTheContainersOfANodeThatDiedWithTheLeader(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.NodeMemory.Name: "64", conf.NodeExpiry.Name: "3s"})
	m := c.submitJava().register()
	c.playNode(&yarnpb.NodeUpdate{})
	lost := m.obtain()
	c.replaceLeader()
	m.rejoin()
	if exit := m.awaitExit(); exit.GetExitStatus() != yarn.ExitAborted || !proto.Equal(exit.Id, lost.Id) {
		t.Errorf("got %v", exit)
	}
}

func TestHadoopMasterHearsOfALostNodeOnce(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.NodeMemory.Name: "64", conf.NodeExpiry.Name: "500"})
	m := c.submitJava().register()
	node := c.playNode(&yarnpb.NodeUpdate{})
	m.obtain()
	node.goAway()
	news := m.pollUntil(asking(), func(r *hadooppb.AllocateReply) bool { return len(r.Exited) > 0 && len(r.ChangedNodes) > 0 })
	again, err := m.allocate(asking())
	if lost := news.ChangedNodes[0]; err != nil || len(again.ChangedNodes) > 0 || lost.GetState() != hadooppb.NodeReport_LOST || lost.Node.GetHost() != "played" {
		t.Errorf("got %v, and then %v, %v", news, again, err)
	}
}

func TestHadoopMastersBlacklistHoldsForLaterAsks(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m := c.submitJava().register()
	c.playNode(&yarnpb.NodeUpdate{})
	_, err := m.allocate(&hadooppb.AllocateRequest{Blacklist: &hadooppb.AllocateRequest_Blacklist{Add: []string{"played"}}})
	c.must(err)
	if got := m.obtain(); got.Node.GetHost() == "played" {
		t.Errorf("got %v", got)
	}
	_, err = m.allocate(&hadooppb.AllocateRequest{Blacklist: &hadooppb.AllocateRequest_Blacklist{
		Add: []string{hadoopyarn.NodeID(c.NodeManagers[0].Service).GetHost()}, Remove: []string{"played"},
	}})
	c.must(err)
	if got := m.obtain(); got.Node.GetHost() != "played" {
		t.Errorf("got %v", got)
	}
}

func TestImpossibleHadoopAskIsRefusedUntilItIsWithdrawn(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m := c.submitJava().register()
	strict, labelled, gpu := hadoopAsk(small, 1, 0), hadoopAsk(small, 1, 0), hadoopAsk(small, 1, 0)
	strict.RelaxLocality, labelled.NodeLabel = new(false), new("fast")
	gpu.Size.Amounts = []*hadooppb.Resource_Amount{{Name: new("yarn.io/gpu"), Value: new(int64(1))}}
	for _, ask := range []*hadooppb.ResourceRequest{strict, labelled, gpu} {
		_, err := m.allocate(asking(ask))
		c.expectException(err, "InvalidResourceRequestException")
	}
	huge := &yarnpb.Resource{MemoryMb: 1 << 30}
	_, err := m.allocate(asking(hadoopAsk(huge, 1, 0)))
	for range 2 {
		for err == nil {
			_, err = m.allocate(asking())
		}
		c.expectException(err, "InvalidResourceRequestException")
		err = nil
	}
	m.pollUntil(asking(hadoopAsk(huge, 0, 0), hadoopAsk(small, 1, 0)), func(r *hadooppb.AllocateReply) bool { return len(r.Granted) > 0 })
}

func TestHadoopMasterThatInsistsOnTheImpossibleFails(t *testing.T) {
	c := start(t, oneOfEach, nil)
	m := c.submitJava().register()
	for request := asking(hadoopAsk(&yarnpb.Resource{MemoryMb: 1 << 30}, 1, 0)); m.report().GetFinalState() == hadooppb.Final_UNDEFINED; request = asking() {
		_, _ = m.allocate(request) // as MapReduce does
	}
	if r := m.report(); r.GetFinalState() != hadooppb.Final_FAILED || !strings.Contains(r.GetDiagnostics(), "1073741824") {
		t.Errorf("got %v", r)
	}
}

// A client with several managers would retry an IOException for a quarter of an hour.
func TestRefusalsOfHadoopsClientsAreYARNsExceptions(t *testing.T) {
	c := start(t, oneOfEach, nil)
	unmanaged, lost := c.hadoopSubmission(), c.hadoopSubmission()
	unmanaged.Unmanaged, lost.Queue = new(true), new("nowhere")
	for _, s := range []*hadooppb.SubmissionContext{nil, unmanaged, lost} {
		c.expectException(c.clientCall("submitApplication", &hadooppb.SubmitRequest{Submission: s}, &hadooppb.Empty{}), ".YarnException")
	}
	for _, method := range []string{"getApplicationReport", "forceKillApplication", "getApplicationAttempts", "getContainers"} {
		c.expectException(c.clientCall(method, &hadooppb.Empty{}, &hadooppb.Empty{}), "ApplicationNotFoundException")
	}
	c.expectException(c.clientCall("moveApplicationAcrossQueues", &hadooppb.Empty{}, &hadooppb.Empty{}), "YARNFeatureNotEnabledException")
}

func TestHadoopsClientsFindAQueueAsOursDo(t *testing.T) {
	c := start(t, minicluster.Size{ResourceManagers: 1}, nil)
	c.must(c.refreshQueues(queueFile("root.queues=a,b", "root.a.queues=x,y", "root.b.queues=x")))
	ask := func(name string) (*hadooppb.QueueInfo, error) {
		reply := new(hadooppb.QueueReply)
		err := c.clientCall("getQueueInfo", &hadooppb.QueueRequest{Name: &name, WithChildren: new(true)}, reply)
		return reply.Queue, err
	}
	if queue, err := ask("a"); err != nil || queue.GetPath() != "root.a" || len(queue.Children) != 2 || queue.Children[1].GetName() != "y" {
		t.Errorf("got %v, %v", queue, err)
	}
	if queue, err := ask("z"); err != nil || queue != nil {
		t.Errorf("got %v, %v; want an empty reply", queue, err)
	}
	_, err := ask("x")
	c.expectException(err, "YarnException")
}
