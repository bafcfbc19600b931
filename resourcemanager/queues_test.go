package resourcemanager_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/test/minicluster"
)

const queueKeys = "yarn.scheduler.capacity."

// queueFile takes key=value, with the keys short of their prefix.
func queueFile(pairs ...string) string {
	text := "<?xml version=\"1.0\"?>\n<configuration>\n"
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		text += fmt.Sprintf("<property>\n<name>%s</name>\n<value>\n%s\n</value>\n</property>\n", queueKeys+key, value)
	}
	return text + "</configuration>\n"
}

func (c *cluster) writeQueues(text string) {
	dir := c.ResourceManagers[0].ConfDir()
	c.must(os.MkdirAll(dir, 0o755))
	c.must(os.WriteFile(filepath.Join(dir, capacity.FileName), []byte(text), 0o644))
}

func (c *cluster) refreshQueues(text string) error {
	c.writeQueues(text)
	_, err := c.apps.RefreshQueues(c.ctx)
	return err
}

func (c *cluster) expectQueues(want string) {
	c.Helper()
	reports, err := c.apps.Queues(c.ctx)
	c.must(err)
	var got []string
	for _, q := range reports[1:] {
		got = append(got, fmt.Sprintf("%s %.0f%%", q.Path, 100*q.Capacity))
	}
	if strings.Join(got, ", ") != want {
		c.Fatalf("the queues are %q, want %q", got, want)
	}
}

func (c *cluster) submitTo(queue string) string {
	c.Helper()
	s := c.submission(announced)
	s.Queue = queue
	return c.submit(s)
}

func (c *cluster) expectRefusal(err error, words ...string) {
	c.Helper()
	for _, word := range words {
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), word) {
			c.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func TestQueueBelowItsGuaranteePreemptsTheNewestProcess(t *testing.T) {
	testPreemption(t, "b", "above its guarantee")
}

func TestNewcomerPreemptsTheNewestProcessOfItsQueue(t *testing.T) {
	testPreemption(t, "a", "less than half as much")
}

// testPreemption has an application in queue a hold both cores, and never give one back.
func testPreemption(t *testing.T, takersQueue, why string) {
	c := start(t, oneOfEach, conf.Settings{
		conf.NodeMemory.Name: "4096", conf.NodeCores.Name: "2", conf.PreemptionGrace.Name: "100", queueKeys + "root.queues": "a,b",
	})
	task := &yarnpb.Resource{MemoryMb: 64, Vcores: 1}
	greedyApp := c.submitTo("a")
	greedy := c.playMaster(greedyApp)
	var containers []*yarnpb.Container
	var pids []int
	for i := range 2 {
		grant := greedy.obtain(task)
		c.must(greedy.Start(c.ctx, grant, c.script(fmt.Sprintf("echo $$ >$SHARED/%d; %s", i, idle))))
		pid, err := strconv.Atoi(c.written(strconv.Itoa(i)))
		c.must(err)
		containers, pids = append(containers, grant.Container), append(pids, pid)
	}

	c.playMaster(c.submitTo(takersQueue)).obtain(task)
	if reclaimed := next(c, greedy.reclaimed); reclaimed != containers[1].Id {
		t.Errorf("%s was reclaimed, of %v", reclaimed, containers)
	}
	greedy.expectExit(containers[1], yarn.ExitPreempted, why)
	if older, newer := syscall.Kill(pids[0], 0), syscall.Kill(pids[1], 0); older != nil || newer == nil {
		t.Errorf("a signal to the older process gives %v, and to the newer %v", older, newer)
	}
	if report := c.kill(greedyApp); report.Usage.GetPreempted() != 1 || report.Queue != "root.a" {
		t.Errorf("got %v", report)
	}
}

func TestRefreshTakesAGoodFileAndKeepsTheQueuesAfterABadOne(t *testing.T) {
	c := start(t, oneOfEach, nil)
	c.expectQueues("root.default 100%")
	for share, save := range map[int]func(string) string{
		10: strings.Clone,
		20: func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		30: func(text string) string { return "\ufeff" + text },
	} {
		c.must(c.refreshQueues(save(queueFile("root.queues=a,\nb", fmt.Sprint("root.a.capacity=", share)))))
		c.expectQueues(fmt.Sprintf("root.a %d%%, root.b %d%%", share, 100-share))
	}
	c.must(c.refreshQueues(queueFile("root.queues=a,b")))
	app := c.submitTo("a")
	for text, want := range map[string]string{
		queueFile("root.queues=a,b", "root.a.capacity=60", "root.b.capacity=60"): queueKeys + "root.b.capacity brings",
		queueFile("root.queues=a,b", "root.c.capacity=10"):                       queueKeys + "root.c.capacity is about the unknown queue",
		queueFile("root.queues=b"):                                               queueKeys + "root.queues leaves no queue root.a for applications, but " + app,
		queueFile("root.queues=a,b", "root.a.queues=x"):                          queueKeys + "root.a.queues leaves no queue root.a",
		"<configuration><property>":                                              "should be UTF-8 XML",
	} {
		c.expectRefusal(c.refreshQueues(text), capacity.FileName, want)
		c.expectQueues("root.a 50%, root.b 50%")
	}

	c.must(c.refreshQueues(queueFile("root.queues=a,b", "root.a.state=STOPPED")))
	for queue, want := range map[string]string{"a": "is stopped", "c": `no queue "c"`, "root": "holds other queues", "": `no queue "default"`} {
		s := c.submission(idle)
		s.Queue = queue
		_, err := c.apps.Submit(c.ctx, s)
		c.expectRefusal(err, want, "root.b")
	}
	c.kill(app)
	c.must(c.refreshQueues(queueFile("root.queues=b")))
	c.expectQueues("root.b 100%")
}

func TestNewLeaderKeepsTheStoredQueuesUnlessItsOwnWillDo(t *testing.T) {
	c := start(t, oneOfEach, nil)
	c.must(c.refreshQueues(queueFile("root.queues=a,b")))
	app := c.submitTo("a")
	c.written("runs")
	for _, step := range []struct{ file, want string }{
		{"not XML", "root.a 50%, root.b 50%"},
		{queueFile("root.queues=b"), "root.a 50%, root.b 50%"},
		{queueFile("root.queues=a,c", "root.a.capacity=10"), "root.a 10%, root.c 90%"},
		{queueFile("root.queues=a", "root.a.capacity=101"), "root.a 10%, root.c 90%"},
	} {
		c.ResourceManagers[0].Stop()
		c.writeQueues(step.file)
		minicluster.Restart(c.ResourceManagers[0])
		c.expectQueues(step.want)
	}
	c.playMaster(app).obtain(small)
}

func TestFirstLeaderWithABadFileSaysWhy(t *testing.T) {
	manager := minicluster.New(t, oneOfEach, conf.Settings{queueKeys + "root.default.capacity": "101"}).ResourceManagers[0]
	manager.Launch()
	if err := manager.Wait(); err == nil || !strings.Contains(err.Error(), "yarn-site.xml: "+queueKeys+"root.default.capacity") {
		t.Errorf("it ended with %v", err)
	}
}

func TestAskThatCanNeverFitIsRefused(t *testing.T) {
	c := start(t, oneOfEach, conf.Settings{conf.NodeMemory.Name: "1024", conf.LargestMemory.Name: "4096"})
	submit := func(memoryMB int64) (string, error) {
		s := c.submission(idle)
		s.MasterSize = &yarnpb.Resource{MemoryMb: memoryMB}
		_, err := c.apps.Submit(c.ctx, s)
		return s.Application, err
	}
	_, err := submit(4097)
	c.expectRefusal(err, conf.LargestMemory.Name)
	early, err := submit(2048) // accepted if a larger node may still come

	m := c.playMaster(c.submit(c.submission(idle)))
	m.ask(&yarnpb.Resource{MemoryMb: 2048}, 3)
	if r := next(c, m.refusals); r.Ask.Count != 3 || r.Ask.Size.MemoryMb != 2048 || !strings.Contains(r.Reason, "larger than any node") {
		t.Errorf("got %v", r)
	}
	if err == nil {
		err = fault.Invalid.Errorf("%s", c.await(early, yarnpb.State_FAILED).Status.Diagnostics)
	}
	c.expectRefusal(err, "larger than any node", conf.NodeMemory.Name)
	_, err = submit(2048)
	c.expectRefusal(err, "can never start", "larger than any node")
}

func TestOnlyKindsThatAreStillWantedCountAgainstTheirLimit(t *testing.T) {
	c, app, m := besideAMaster(t, "1h")
	askForKinds := func(first, kinds, count int32) {
		var asks []*yarnpb.Ask
		for priority := range kinds {
			asks = append(asks, &yarnpb.Ask{Priority: first + priority, Size: small, Location: "elsewhere", Count: count})
		}
		m.Ask(asks...)
	}
	askForKinds(0, 2500, 0)
	askForKinds(2500, 1000, 1)
	askForKinds(2500, 1000, 2)
	m.SetStatus(&yarnpb.Status{Progress: 0.5})
	c.watch(app, func(r *yarnpb.Report) bool { return r.Status.GetProgress() > 0 })
	askForKinds(0, 1, 1)
	c.expectRefusal(next(c, m.ended), "at most 1000 priorities and sizes")
}
