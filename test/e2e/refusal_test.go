package e2e

import (
	"fmt"
	"net"
	"testing"

	"github.com/gdfs/gdfs/test/realcluster"
)

func TestNoClusterIsRunning(t *testing.T) {
	c := realcluster.NewHome(t)
	c.Must("gdfs start && gyarn start && gyarn stop && " + makeInput + " && gdfs dfs -put input /")
	c.Refuses("gyarn jar wordcount /input /output", "no resource manager is running at .*; run `gyarn start`")
	c.Equal(c.Must("gdfs dfs -ls -C /"), "/input\n")
	c.Must("gdfs stop")
	for _, command := range []string{"gdfs dfs -ls / /a /b", "gdfs dfs -put input /x", "gyarn jar wordcount /input /output"} {
		c.Refuses(command, "no namenode is running at .*; run `gdfs start`")
	}
}

func TestNoWorkerIsRunning(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	c.Must(makeInput + " && gdfs dfs -put input /")
	c.Must(fmt.Sprint("kill ", c.PIDs("NodeManager")[0]))
	c.Eventually("the node manager is missed", `grep -q "has left" "$GDFS_HOME/logs/resourcemanager-1.log"`)
	c.Refuses("gyarn jar wordcount /input /output", "no node manager is running; start one with `gyarn start`")
	c.Kill("DataNode")
	c.Eventually("the datanode is missed", `grep -q "has left" "$GDFS_HOME/logs/namenode-1.log"`)
	const impatient = "gdfs dfs -D dfs.client.datanode-restart.timeout=1ms "
	c.Refuses(impatient+"-put input /other", "no datanode can take a block: .* is down. `gdfs start`")
	c.Refuses(impatient+"-cat /input", "`/input': no running datanode has blk_.*`gdfs start`")
	c.Equal(c.Must("gdfs dfs -ls -C /"), "/input\n")
}

func TestPortInUse(t *testing.T) {
	c := realcluster.NewHome(t)
	squatter, err := net.Listen("tcp", c.Host+":9866")
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	c.Refuses("gdfs start", `datanode-1 cannot listen on \S+:9866: address already in use; .*--free-ports.*dfs.datanode.address`)
	c.Matches(c.Must("gjps"), `^\d+ Jps\n$`)
	c.Refuses("gdfs datanode", `cannot listen on \S+:9866: address already in use; .*dfs.datanode.address`)
	c.Refuses("gdfs start -D gdfs.host=0.0.0.0", "not a loopback address")
	c.Must("gdfs start --free-ports")
}

func TestBadJobsAreRefusedBeforeAnythingRuns(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	c.Must(makeInput + " && gdfs dfs -put input / && gdfs dfs -mkdir -p /taken/sub && gdfs dfs -put input /taken")
	for command, pattern := range map[string]string{
		"gyarn jar wordcount /nowhere /output":                                  "Input path does not exist: hdfs://.*/nowhere; .*-put",
		"gyarn jar wordcount /input /taken":                                     "Output directory hdfs://.*/taken already exists; .*-rm -r /taken",
		"gyarn jar wordcount /input /input/below":                               "not a directory: /input",
		"gyarn jar wordcount /taken /output":                                    "holds a directory, /taken/sub; .*recursive=true",
		"gyarn jar wordcount file:///input /output":                             "not in the cluster's file system",
		"gyarn jar wordcount /input":                                            "Usage: wordcount",
		"gyarn jar wordcont /input /output":                                     "did you mean wordcount",
		"gyarn jar ./input /input /output":                                      "not a Go executable; .*gyarn streaming",
		"gyarn jar . /input /output":                                            "has no .go files",
		"gyarn job -lsit":                                                       "did you mean -list",
		"gyarn job -kill 7":                                                     "7 is not an id such as job_",
		"gyarn job -kill job_1_0001":                                            "application_1_0001",
		"gyarn jar app.jar /input /output":                                      "the jar app.jar does not exist",
		"gyarn jar wordcount -D mapreduce.job.reduces=x /input /output":         "mapreduce.job.reduces cannot be \"x\": give a whole number",
		"gyarn jar wordcount -Dmapreduce.map.memory.mb=99999999 /input /output": "no node has room for more than",
		"gdfs sart": "did you mean start",
	} {
		c.Refuses(command, pattern)
	}
	c.Equal(c.Must("gdfs dfs -ls -R -C /"), "/input\n/taken\n/taken/input\n/taken/sub\n")
	c.Must(`! test -e "$GDFS_HOME/logs/userlogs"`)
}

func TestCtrlCDuringPut(t *testing.T) {
	c := realcluster.NewHome(t)
	c.Must("gdfs start && echo old > old && gdfs dfs -put old /file && mkfifo pipe")
	// The writer of the pipe outlives the interrupt, so the put cannot have seen the end of its input.
	feeder := c.Begin("exec > pipe; head -c 3000000 /dev/zero; sleep 1000")
	put := c.Begin("exec gdfs dfs -D dfs.blocksize=1m -put -f - /file < pipe")
	const replicas = `find "$GDFS_HOME/datanode-1/blocks" -type f | grep -q .`
	c.Eventually("the put is under way", replicas)
	put.PressCtrlC()
	r := put.Wait()
	feeder.Kill()
	feeder.Wait()
	if r.Status != 130 {
		t.Errorf("exit status %d, want 130", r.Status)
	}
	c.Matches(r.Err, `^put: interrupted; no partial file is left; [^\n]*\n$`)
	c.Equal(c.Must("gdfs dfs -ls -C / && gdfs dfs -cat /file"), "/file\nold\n")
	c.Eventually("its blocks are deleted", "! "+replicas)
}

func TestCtrlCDuringJob(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	job := beginFaulty(c, "map", "")
	job.held("map")
	c.Matches(c.Must("gjps"), `\d+ MRAppMaster\n`, `\d+ YarnChild\n`)
	job.PressCtrlC()
	job.logs(`interrupted: job_\d+_0001 was killed and left no output; [^\n]*\n$`)
	job.fails(130)
}

func TestJobIsKilledByItsID(t *testing.T) {
	c := realcluster.New(t, 1, 1)
	job := beginFaulty(c, "map", "")
	job.held("map")
	id := job.await("log", `Running job: (\w+)\n`)[1]
	c.Equal(c.Must("gyarn job -kill "+id), "Killed job "+id+"\n")
	c.Matches(job.fails(1), "ran `gyarn job -kill`")

	job = beginFaulty(c, "map", "")
	job.held("map")
	job.succeeds()
	id = job.await("log", `Submitted application (\w+)\n`)[1]
	c.Equal(c.Must("gyarn application -kill "+id), "Application "+id+" has already finished, in the state SUCCEEDED\n")
	c.Must("gdfs dfs -test -e /out/_SUCCESS")
}

func TestStartRefusesBadQueues(t *testing.T) {
	c := realcluster.NewHome(t)
	c.Must(`gdfs start && echo '<configuration><property name="yarn.scheduler.capacity.root.lab.capacity" value="10"/></configuration>' ` +
		`>"$GDFS_HOME/conf/capacity-scheduler.xml"`)
	c.Refuses("gyarn start", "conf/capacity-scheduler.xml: yarn.scheduler.capacity.root.lab.capacity is about the unknown queue root.lab")
	c.Equal(fmt.Sprint(c.PIDs("ResourceManager")), "[]")
}
