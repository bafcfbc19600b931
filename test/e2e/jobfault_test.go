package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/test/realcluster"
)

var faultText, faultCounts = prose(40_000, 500)

// faultyJob is the command that counts the words of /in, in four maps and two reducers.
func faultyJob(options, output string) string {
	return fmt.Sprintf("exec gyarn jar $(which faulty) -D mapreduce.input.fileinputformat.split.maxsize=10100 -D mapreduce.job.reduces=2 %s /in %s",
		options, output)
}

func putFaultText(c *realcluster.Cluster) {
	c.Helper()
	c.Write("in", faultText)
	c.Must("gdfs dfs -put -f in /in")
}

// beginHeldJob returns once a task of that phase waits for the file "gate".
func beginHeldJob(c *realcluster.Cluster, phase, options string) *realcluster.Command {
	c.Helper()
	putFaultText(c)
	job := c.Begin(faultyJob(fmt.Sprintf(`-D hold=%s -D gate="$PWD/gate" %s`, phase, options), "/out"))
	c.Eventually("a task has reached the gate", "test -e gate.reached")
	return job
}

func TestJobRidesThrough(t *testing.T) {
	for _, fault := range []struct {
		name, phase string
		each        int
		strike      func(c *realcluster.Cluster)
		logged      string
	}{
		{"killed maps", "map", 1, func(c *realcluster.Cluster) { c.Kill("YarnChild") }, `_m_\d+_0, Status : FAILED\n.*signal 9`},
		{"killed reducers", "reduce", 1, func(c *realcluster.Cluster) { c.Kill("YarnChild") }, `_r_\d+_0, Status : FAILED\n.*signal 9`},
		{"a killed master", "reduce", 1, func(c *realcluster.Cluster) { c.Kill("MRAppMaster") }, "attempt 2 starts the job over"},
		{"deleted map output", "reduce", 1, func(c *realcluster.Cluster) {
			c.Must(`rm -r "$GDFS_HOME"/nodemanager-1/apps/*/output`)
			c.Kill("YarnChild")
		}, "its output could not be fetched"},
		{"damaged map output", "reduce", 1, func(c *realcluster.Cluster) {
			c.Must(`for f in "$GDFS_HOME"/nodemanager-1/apps/*/output/*/file.out; do printf XX | dd of="$f" bs=1 seek=100 conv=notrunc; done`)
			c.Kill("YarnChild")
		}, "its output could not be fetched: .*damaged"},
		{"the loss of both leaders and a datanode", "map", 3, func(c *realcluster.Cluster) { c.Kill(" leader |datanode-1") }, `Launched map tasks=4\n`},
		{"the loss of two node managers", "reduce", 3, func(c *realcluster.Cluster) { c.Kill("nodemanager-[12]") }, "completed successfully"},
		{"a restart of every daemon", "map", 1, func(c *realcluster.Cluster) {
			c.Kill("Node|Manager")
			c.Must("gdfs start && gyarn start")
		}, "attempt 2 starts the job over"},
	} {
		t.Run(fault.name, func(t *testing.T) {
			c := realcluster.New(t, fault.each, fault.each)
			job := beginHeldJob(c, fault.phase, "")
			fault.strike(c)
			c.Must("touch gate")
			log := job.Succeeds().Err
			c.Matches(log, fault.logged)
			c.Equal(results(c, "/out"), faultCounts)
			if got, want := counter(log, "Map output records"), len(strings.Fields(string(faultText))); got != want {
				t.Errorf("Map output records=%d, want %d", got, want)
			}
			c.Equal(c.Must("gdfs dfs -ls -R -C /"), "/in\n/out\n/out/_SUCCESS\n/out/part-r-00000\n/out/part-r-00001\n")
		})
	}
}

func TestMasterLostWithItsNodeIsNotCharged(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	job := beginHeldJob(c, "map", "-D mapreduce.am.max-attempts=1")
	c.Kill("NodeManager")
	c.Must("gyarn start && touch gate")
	c.Matches(job.Succeeds().Err, "attempt 2 starts the job over")
	c.Equal(results(c, "/out"), faultCounts)
}

func TestMapThatGivesOtherOutputWhenRunAgain(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	job := beginHeldJob(c, "reduce", "-D scatter=true")
	// Both reducers have fetched once both have created their files. One of them keeps what it has; the other must fetch again.
	c.Eventually("both reducers have fetched", `test $(gdfs dfs -ls -C '/_job*/master-1/attempt_*' | wc -l) = 2`)
	c.Must(`rm -r "$GDFS_HOME"/nodemanager-1/apps/*/output`)
	reducers := c.PIDs("YarnChild")
	c.Kill(fmt.Sprintf("^%d ", reducers[len(reducers)-1]))
	c.Must("touch gate")
	job.Succeeds()
	c.Equal(c.Must(`gdfs dfs -cat '/out/part-r-*' | awk '{n[$1] += $2} END {for (w in n) print w "\t" n[w]}' | LC_ALL=C sort`), faultCounts)
}

func TestMisbehavingTasks(t *testing.T) {
	shared := realcluster.New(t, 1, 1)
	putFaultText(shared)
	for fault, cause := range map[string]string{
		"panic": `panic: the map has panicked\nmain.misbehave`,
		"error": `the map has failed, at the line of /in that ends at byte \d+`,
		"exit":  `exited with status 0; the end of its stderr:\n(.*\n)*the map's last words`,
	} {
		t.Run(fault, func(t *testing.T) {
			c := shared.In(t)
			c.Matches(c.Begin(faultyJob("-D fault="+fault, "/"+fault)).Succeeds().Err, "Status : FAILED\n.*"+cause, "Failed map tasks=1\n")
			c.Equal(results(c, "/"+fault), faultCounts)

			r := c.Begin(faultyJob("-D always=true -D fault="+fault, "/never")).Wait()
			if r.Status != 1 {
				t.Errorf("exit status %d, want 1", r.Status)
			}
			c.Matches(r.Err, "failed with state FAILED", "last of 4 failed attempts of its task; the first cause: .*"+cause)
			c.Refuses("gdfs dfs -ls '/{never,_job*}'", "No such file")
		})
	}
	r := shared.Begin(faultyJob("-D fault=hang -D mapreduce.task.timeout=500 -D mapreduce.map.maxattempts=1", "/never")).Wait()
	shared.Matches(r.Err, "left no output: .*neither read nor written a record for 500ms.*mapreduce.task.timeout")
}

func TestOutputThatAppearsDuringTheJobIsLeftAlone(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	job := beginHeldJob(c, "reduce", "")
	c.Must("gdfs dfs -mkdir /out && touch gate")
	c.Matches(job.Wait().Err, "left no output: /out was created by someone else")
	c.Equal(c.Must("gdfs dfs -ls -R -C /"), "/in\n/out\n")
}

func TestInputThatIsReplacedDuringTheJobFailsIt(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	job := beginHeldJob(c, "map", "-D mapreduce.input.fileinputformat.split.maxsize=200")
	c.Must("gdfs dfs -put -f in /in && touch gate")
	c.Matches(job.Wait().Err, "left no output: .*input /in: .*(deleted|replaced)")
	c.Equal(c.Must("gdfs dfs -ls -R -C /"), "/in\n")
}
