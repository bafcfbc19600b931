package resourcemanager_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// rest sends "METHOD PATH [BODY]" to a member, and returns the status and what lies at some paths of the reply, such as apps.app.0.id.
func (c *cluster) rest(member int, line string, paths ...string) string {
	c.Helper()
	words := strings.SplitN(line+" ", " ", 3)
	request, err := http.NewRequestWithContext(c.ctx, words[0], "http://"+c.ResourceManagers[member].Web+"/ws/v1/cluster"+words[1], strings.NewReader(words[2]))
	c.must(err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	c.must(err)
	defer response.Body.Close()
	var reply any
	c.must(json.NewDecoder(response.Body).Decode(&reply))
	text := strconv.Itoa(response.StatusCode)
	for _, path := range paths {
		value := reply
		for step := range strings.SplitSeq(path, ".") {
			object, _ := value.(map[string]any)
			array, _ := value.([]any)
			value = object[step]
			if i, err := strconv.Atoi(step); err == nil && i < len(array) {
				value = array[i]
			}
		}
		text += fmt.Sprint(" ", value)
	}
	return text
}

func (c *cluster) expectREST(member int, line, paths, pattern string) {
	c.Helper()
	if got := c.rest(member, line, strings.Fields(paths)...); !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
		c.Errorf("%s: %s\n got %s\nwant %s", line, paths, got, pattern)
	}
}

// startWithOneWaiting returns an application that fills the only node, and one that waits.
func startWithOneWaiting(t *testing.T, members int) (c *cluster, running, waiting string) {
	c = start(t, minicluster.Size{ResourceManagers: members, NodeManagers: 1}, conf.Settings{conf.NodeMemory.Name: "100"})
	s := c.submission(idle)
	s.Name, s.Type = `"first" <b>`, "SLEEP"
	running = c.await(c.submit(s), yarnpb.State_RUNNING).Application
	waiting = c.submit(c.submission(idle))
	c.watch(waiting, func(r *yarnpb.Report) bool { return r.Waiting != "" })
	return c, running, waiting
}

func TestEveryMemberServesTheRESTAPI(t *testing.T) {
	c, running, waiting := startWithOneWaiting(t, 3)
	node := c.NodeManagers[0].Service
	var roles string
	for member := range c.ResourceManagers {
		roles += c.rest(member, "GET /info", "clusterInfo.haState")
		c.expectREST(member, "GET /apps/"+running, "app.name app.state app.finalStatus app.allocatedMB", `200 "first" <b> RUNNING UNDEFINED 64`)
		c.expectREST(member, "GET /apps/"+waiting+"/", "app.state app.diagnostics", "200 ACCEPTED Waiting: .+")
		c.expectREST(member, "GET /nodes/"+node, "node.state node.usedMemoryMB node.availMemoryMB", "200 RUNNING 64 36")
	}
	if strings.Count(roles, "ACTIVE") != 1 || strings.Count(roles, "STANDBY") != 2 {
		t.Errorf("the members say %s", roles)
	}
	c.expectREST(0, "GET /nodes?states=running,LOST", "nodes.node.0.id", "200 "+node)
	c.expectREST(0, "GET /nodes?states=LOST", "nodes", `200 map\[\]`)

	c.expectREST(1, "PUT /apps/"+running+`/state {"state":"RUNNING"}`, "state", "200 RUNNING")
	c.expectREST(1, "PUT /apps/"+waiting+`/state?user.name=ann {"state":"KILLED","diagnostics":"too late"}`, "state", "200 KILLED")
	c.expectREST(2, "GET /apps/"+waiting+"/state", "state", "200 KILLED")
	c.expectREST(0, "GET /apps/"+waiting, "app.diagnostics app.allocatedMB", "200 ann killed it through the REST API: too late -1")
	for query, want := range map[string]string{
		"": running + " " + waiting, "limit=1": running + " <nil>", "states=killed,FAILED": waiting + " <nil>", "state=RUNNING": running + " <nil>",
		"finalStatus=UNDEFINED": running + " <nil>", "applicationTypes=sleep,x": running + " <nil>", "finishedTimeBegin=1": waiting + " <nil>",
		"name=%22first%22+%3Cb%3E": running + " <nil>", "user=nobody-at-all": "<nil> <nil>", "startedTimeEnd=1": "<nil> <nil>", "queue=none": "<nil> <nil>",
	} {
		c.expectREST(0, "GET /apps?"+query, "apps.app.0.id apps.app.1.id", "200 "+want)
	}
}

func TestRESTRefusalsAreHadoopsExceptions(t *testing.T) {
	c := start(t, oneOfEach, nil)
	app := c.await(c.submit(c.submission(idle)), yarnpb.State_RUNNING).Application
	for line, want := range map[string]string{
		"GET /apps/application_1_0001":                          "404 NotFoundException .*does not know application_1_0001",
		"GET /apps/7":                                           "400 BadRequestException .*not an id.*",
		"GET /apps?states=DONE":                                 "400 BadRequestException .*give some of ALL,NEW.*",
		"GET /apps?limit=0":                                     "400 BadRequestException limit cannot be .*",
		"GET /apps?startedTimeBegin=5&startedTimeEnd=4":         "400 BadRequestException startedTimeEnd cannot be .*",
		"GET /nodes/nowhere:1":                                  "404 NotFoundException no node manager is at .*",
		"POST /apps/new-application":                            "404 NotFoundException POST .* is not served.*",
		"PUT /apps/" + app + "/state KILLED":                    "400 BadRequestException the body must be .*",
		"PUT /apps/" + app + `/state {"state":"FINISHED"}`:      "400 BadRequestException .*only to KILLED",
		`PUT /apps/application_1_0001/state {"state":"KILLED"}`: "404 NotFoundException .*",
	} {
		c.expectREST(0, line, "RemoteException.exception RemoteException.message", want)
	}
	c.expectREST(0, "GET /apps/"+app+"/state", "state", "200 RUNNING")
}

// register has the master of a running application give the address of its pages, and a progress that JSON cannot hold.
func (c *cluster) register(url string) *yarnpb.Report {
	c.Helper()
	report := c.await(c.submit(c.submission(idle)), yarnpb.State_RUNNING)
	conn, err := rpc.Dial(nil, c.ResourceManagers[0].Service)
	c.must(err)
	c.Cleanup(func() { conn.Close() })
	session, err := yarnpb.NewMastersClient(conn).Allocate(c.ctx)
	c.must(err)
	id, _ := yarn.ParseContainer(path.Base(report.MasterLogsUrl))
	c.must(session.Send(&yarnpb.MasterUpdate{
		Attempt: id.Attempt.String(), Registration: &yarnpb.Registration{Url: url}, Status: &yarnpb.Status{Progress: float32(math.NaN())},
	}))
	return c.watch(report.Application, func(r *yarnpb.Report) bool { return r.Registration.GetUrl() == url })
}

func TestTrackingURLLeadsToTheMastersPagesWhileItRuns(t *testing.T) {
	c := start(t, oneOfEach, nil)
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "own %q", r.URL) }))
	defer own.Close()
	report := c.register(strings.TrimPrefix(own.URL, "http://") + "/ui")
	for below, want := range map[string]string{"": `own "/ui"`, "jobs/?id=1": `own "/ui/jobs/?id=1"`} {
		if _, body := c.get(report.TrackingUrl + below); body != want {
			t.Errorf("got %s, want %s", body, want)
		}
	}
	c.expectREST(0, "GET /apps/"+report.Application, "app.progress", "200 0")
	c.kill(report.Application)
	if _, body := c.get(report.TrackingUrl); !strings.Contains(body, "Killed") || strings.Contains(body, own.URL) {
		t.Errorf("after a kill:\n%s", body)
	}
	if _, body := c.get(c.register("javascript://x/%0aalert(1)").TrackingUrl); !strings.Contains(body, "Running") || strings.Contains(body, "alert(1)") {
		t.Errorf("with a script for an address:\n%s", body)
	}
}
