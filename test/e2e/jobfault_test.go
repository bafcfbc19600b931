package e2e

import (
	"fmt"
	"strings"
	"testing"
)

var faultText, faultCounts = prose(40_000, 500)

// faultyJob is the command that counts the words of /in, in four maps and two reducers.
func faultyJob(options, output string) string {
	return fmt.Sprintf("exec gyarn jar $(which faulty) -D mapreduce.input.fileinputformat.split.maxsize=10100 -D mapreduce.job.reduces=2 %s /in %s",
		options, output)
}

func (c *cluster) putFaultText() {
	c.Helper()
	c.write("in", faultText)
	c.must("gdfs dfs -put -f in /in")
}

// beginHeldJob returns once a task of that phase waits for the file "gate".
func (c *cluster) beginHeldJob(phase, options string) *command {
	c.Helper()
	c.putFaultText()
	job := c.begin(faultyJob(fmt.Sprintf(`-D hold=%s -D gate="$PWD/gate" %s`, phase, options), "/out"))
	c.eventually("a task has reached the gate", "test -e gate.reached")
	return job
}

func TestJobRidesThrough(t *testing.T) {
	for _, fault := range []struct {
		name, phase string
		each        int
		strike      func(c *cluster)
		logged      string
	}{
		{"killed maps", "map", 1, func(c *cluster) { c.kill("YarnChild") }, `_m_\d+_0, Status : FAILED\n.*signal 9`},
		{"killed reducers", "reduce", 1, func(c *cluster) { c.kill("YarnChild") }, `_r_\d+_0, Status : FAILED\n.*signal 9`},
		{"a killed master", "reduce", 1, func(c *cluster) { c.kill("MRAppMaster") }, "attempt 2 starts the job over"},
		{"deleted map output", "reduce", 1, func(c *cluster) {
			c.must(`rm -r "$GDFS_HOME"/nodemanager-1/apps/*/output`)
			c.kill("YarnChild")
		}, "its output could not be fetched"},
		{"damaged map output", "reduce", 1, func(c *cluster) {
			c.must(`for f in "$GDFS_HOME"/nodemanager-1/apps/*/output/*/file.out; do printf XX | dd of="$f" bs=1 seek=100 conv=notrunc; done`)
			c.kill("YarnChild")
		}, "its output could not be fetched: .*damaged"},
		{"the loss of both leaders and a datanode", "map", 3, func(c *cluster) { c.kill(" leader |datanode-1") }, `Launched map tasks=4\n`},
		{"the loss of two node managers", "reduce", 3, func(c *cluster) { c.kill("nodemanager-[12]") }, "completed successfully"},
		{"a restart of every daemon", "map", 1, func(c *cluster) {
			c.kill("Node|Manager")
			c.must("gdfs start && gyarn start")
		}, "attempt 2 starts the job over"},
	} {
		t.Run(fault.name, func(t *testing.T) {
			c := newCluster(t, fault.each, fault.each)
			job := c.beginHeldJob(fault.phase, "")
			fault.strike(c)
			c.must("touch gate")
			log := job.succeeds().err
			c.matches(log, fault.logged)
			c.equal(c.results("/out"), faultCounts)
			if got, want := counter(log, "Map output records"), len(strings.Fields(string(faultText))); got != want {
				t.Errorf("Map output records=%d, want %d", got, want)
			}
			c.equal(c.must("gdfs dfs -ls -R -C /"), "/in\n/out\n/out/_SUCCESS\n/out/part-r-00000\n/out/part-r-00001\n")
		})
	}
}

func TestMapThatGivesOtherOutputWhenRunAgain(t *testing.T) {
	c := newCluster(t, 1, 1)
	job := c.beginHeldJob("reduce", "-D scatter=true")
	// Both reducers have fetched once both have created their files. One of them keeps what it has; the other must fetch again.
	c.eventually("both reducers have fetched", `test $(gdfs dfs -ls -C '/_job*/master-1/attempt_*' | wc -l) = 2`)
	c.must(`rm -r "$GDFS_HOME"/nodemanager-1/apps/*/output`)
	reducers := c.pids("YarnChild")
	c.kill(fmt.Sprintf("^%d ", reducers[len(reducers)-1]))
	c.must("touch gate")
	job.succeeds()
	c.equal(c.must(`gdfs dfs -cat '/out/part-r-*' | awk '{n[$1] += $2} END {for (w in n) print w "\t" n[w]}' | LC_ALL=C sort`), faultCounts)
}

func TestMisbehavingTasks(t *testing.T) {
	shared := newCluster(t, 1, 1)
	shared.putFaultText()
	for fault, cause := range map[string]string{
		"panic": `panic: the map has panicked\nmain.misbehave`,
		"error": "the map has failed",
		"exit":  `exited with status 0; the end of its stderr:\n(.*\n)*the map's last words`,
	} {
		t.Run(fault, func(t *testing.T) {
			c := shared.in(t)
			c.matches(c.begin(faultyJob("-D fault="+fault, "/"+fault)).succeeds().err, "Status : FAILED\n.*"+cause, "Failed map tasks=1\n")
			c.equal(c.results("/"+fault), faultCounts)

			r := c.begin(faultyJob("-D always=true -D fault="+fault, "/never")).wait()
			if r.status != 1 {
				t.Errorf("exit status %d, want 1", r.status)
			}
			c.matches(r.err, "failed with state FAILED", "last of 4 failed attempts of its task; the first cause: .*"+cause)
			c.refuses("gdfs dfs -ls '/{never,_job*}'", "No such file")
		})
	}
	r := shared.begin(faultyJob("-D fault=hang -D mapreduce.task.timeout=500 -D mapreduce.map.maxattempts=1", "/never")).wait()
	shared.matches(r.err, "left no output: .*neither read nor written a record for 500ms.*mapreduce.task.timeout")
}

func TestOutputThatAppearsDuringTheJobIsLeftAlone(t *testing.T) {
	c := newCluster(t, 1, 1)
	job := c.beginHeldJob("reduce", "")
	c.must("gdfs dfs -mkdir /out && touch gate")
	c.matches(job.wait().err, "left no output: /out was created by someone else")
	c.equal(c.must("gdfs dfs -ls -R -C /"), "/in\n/out\n")
}

func TestInputThatIsReplacedDuringTheJobFailsIt(t *testing.T) {
	c := newCluster(t, 1, 1)
	job := c.beginHeldJob("map", "-D mapreduce.input.fileinputformat.split.maxsize=200")
	c.must("gdfs dfs -put -f in /in && touch gate")
	c.matches(job.wait().err, "left no output: .*input /in: .*(deleted|replaced)")
	c.equal(c.must("gdfs dfs -ls -R -C /"), "/in\n")
}
