package e2e

import (
	"net"
	"testing"
)

func TestNoClusterIsRunning(t *testing.T) {
	c := newHome(t)
	c.must("gdfs start && gyarn start && gyarn stop && " + makeInput + " && gdfs dfs -put input /")
	c.refuses("gyarn jar wordcount /input /output", "no resource manager is running at .*; start one with `gyarn start`")
	c.equal(c.must("gdfs dfs -ls -C /"), "/input\n")
	c.must("gdfs stop")
	for _, command := range []string{"gdfs dfs -ls / /a /b", "gdfs dfs -put input /x", "gyarn jar wordcount /input /output"} {
		c.refuses(command, "no namenode is running at .*; start one with `gdfs start`")
	}
}

func TestNoWorkerIsRunning(t *testing.T) {
	c := newCluster(t, 1, 1)
	c.must(makeInput + " && gdfs dfs -put input /")
	c.kill("NodeManager")
	c.eventually("the node manager is missed", `grep -q "has left" "$GDFS_HOME/logs/resourcemanager-1.log"`)
	c.refuses("gyarn jar wordcount /input /output", "no node manager is running; start one with `gyarn start`")
	c.kill("DataNode")
	c.eventually("the datanode is missed", `grep -q "has left" "$GDFS_HOME/logs/namenode-1.log"`)
	c.refuses("gdfs dfs -put input /other", "no datanode can take a block: .* is down. `gdfs start`")
	c.refuses("gdfs dfs -cat /input", "`/input': no running datanode has blk_.*`gdfs start`")
	c.equal(c.must("gdfs dfs -ls -C /"), "/input\n")
}

func TestPortInUse(t *testing.T) {
	c := newHome(t)
	squatter, err := net.Listen("tcp", c.host+":9866")
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	c.refuses("gdfs start", `datanode-1 cannot listen on \S+:9866: address already in use; .*--free-ports.*dfs.datanode.address`)
	c.matches(c.must("gjps"), `^\d+ Jps\n$`)
	c.refuses("gdfs datanode", `cannot listen on \S+:9866: address already in use; .*dfs.datanode.address`)
	c.refuses("gdfs start -D gdfs.host=0.0.0.0", "not a loopback address")
	c.must("gdfs start --free-ports")
}

func TestBadJobsAreRefusedBeforeAnythingRuns(t *testing.T) {
	c := newCluster(t, 1, 1)
	c.must(makeInput + " && gdfs dfs -put input / && gdfs dfs -mkdir -p /taken/sub && gdfs dfs -put input /taken")
	for command, pattern := range map[string]string{
		"gyarn jar wordcount /nowhere /output":                                  "Input path does not exist: hdfs://.*/nowhere; .*-put",
		"gyarn jar wordcount /input /taken":                                     "Output directory hdfs://.*/taken already exists; .*-rm -r /taken",
		"gyarn jar wordcount /input /input/below":                               "not a directory: /input",
		"gyarn jar wordcount /taken /output":                                    "holds a directory, /taken/sub; .*recursive=true",
		"gyarn jar wordcount file:///input /output":                             "not in the cluster's file system",
		"gyarn jar wordcount /input":                                            "Usage: wordcount",
		"gyarn jar wordcont /input /output":                                     "did you mean wordcount",
		"gyarn jar ./input /input /output":                                      "not a Go executable",
		"gyarn jar app.jar /input /output":                                      "Java jar",
		"gyarn jar wordcount -D mapreduce.job.reduces=x /input /output":         "mapreduce.job.reduces cannot be \"x\": give a whole number",
		"gyarn jar wordcount -Dmapreduce.map.memory.mb=99999999 /input /output": "no node has room for more than",
		"gdfs sart": "did you mean start",
	} {
		c.refuses(command, pattern)
	}
	c.equal(c.must("gdfs dfs -ls -R -C /"), "/input\n/taken\n/taken/input\n/taken/sub\n")
	c.must(`! test -e "$GDFS_HOME/logs/userlogs"`)
}

func TestCtrlCDuringPut(t *testing.T) {
	c := newHome(t)
	c.must("gdfs start && echo old > old && gdfs dfs -put old /file && mkfifo pipe")
	// The writer of the pipe outlives the interrupt, so the put cannot have seen the end of its input.
	feeder := c.begin("exec > pipe; head -c 3000000 /dev/zero; sleep 1000")
	put := c.begin("exec gdfs dfs -D dfs.blocksize=1m -put -f - /file < pipe")
	const replicas = `find "$GDFS_HOME/datanode-1/blocks" -type f | grep -q .`
	c.eventually("the put is under way", replicas)
	put.pressCtrlC()
	r := put.wait()
	feeder.cancel()
	feeder.wait()
	if r.status != 130 {
		t.Errorf("exit status %d, want 130", r.status)
	}
	c.matches(r.err, `^put: interrupted; no partial file is left; [^\n]*\n$`)
	c.equal(c.must("gdfs dfs -ls -C / && gdfs dfs -cat /file"), "/file\nold\n")
	c.eventually("its blocks are deleted", "! "+replicas)
}

func TestCtrlCDuringJob(t *testing.T) {
	c := newCluster(t, 1, 1)
	job := c.beginHeldJob("map", "")
	c.matches(c.must("gjps"), `\d+ MRAppMaster\n`, `\d+ YarnChild\n`)
	job.pressCtrlC()
	r := job.wait()
	if r.status != 130 {
		t.Errorf("exit status %d, want 130", r.status)
	}
	c.matches(r.err, `interrupted: job_\d+_0001 was killed and left no output; [^\n]*\n$`)
	c.equal(c.must("gdfs dfs -ls -C /"), "/in\n")
	c.eventually("its containers and their files have gone", `! gjps | grep -E 'MRAppMaster|YarnChild' && test -z "$(ls "$GDFS_HOME/nodemanager-1/apps")"`)
}
