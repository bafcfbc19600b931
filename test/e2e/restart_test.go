package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestFilesSurvive(t *testing.T) {
	for _, each := range []int{1, 3} {
		t.Run(fmt.Sprint(each, " of each daemon"), func(t *testing.T) {
			c := newCluster(t, each, each)
			addresses := func() string { return c.must(`gjps -l | grep -E 'Node|Manager' | cut -d' ' -f2,3`) }
			before := addresses()
			for round, end := range []func(){
				func() { c.must("gyarn stop && gdfs stop") },
				func() { c.kill("Node|Manager") },
				func() { c.kill("Node|Manager") }, // again, on what recovery has left
			} {
				dir := fmt.Sprint("tree/", round)
				c.must("mkdir -p " + dir)
				random := rand.NewChaCha8([32]byte{byte(round)})
				for _, size := range []int{0, 1, 513, 256 << 10, 256<<10 + 1, 3<<20 + 7} {
					contents := make([]byte, size)
					_, _ = random.Read(contents)
					c.write(fmt.Sprint(dir, "/", size), contents)
				}
				c.must(fmt.Sprintf("gdfs dfs -mkdir -p /tree && gdfs dfs -D dfs.blocksize=1m -put %s /tree", dir))
				c.must(fmt.Sprintf("mv %s/1 %[1]s/moved && gdfs dfs -mv /%[1]s/1 /%[1]s/moved && rm %[1]s/513 && gdfs dfs -rm /%[1]s/513", dir))
				end()
				c.must("gdfs start && gyarn start")
				c.equal(addresses(), before)
				c.must("rm -rf back && gdfs dfs -get /tree back && diff -r tree back")
			}
			c.must(makeInput + " && gdfs dfs -put input / && gyarn jar wordcount /input /output")
			c.equal(c.must("gdfs dfs -cat /output/part-r-00000"), counted)
		})
	}
}

func TestStartRestartsOnlyWhatIsDown(t *testing.T) {
	c := newHome(t)
	c.must("gdfs start --datanodes 2 && " + makeInput + " && gdfs dfs -put input /")
	namenode := fmt.Sprint(c.pids("NameNode"))
	c.kill("datanode-2")
	c.equal(c.must("gdfs dfs -cat /input"), c.must("cat input"))
	c.matches(c.must("gdfs start"), "namenode-1 is running already", "datanode-1 is running already", "Starting datanode-2")
	c.equal(fmt.Sprint(c.pids("NameNode")), namenode)
	c.refuses("gdfs start --datanodes 1", "has 2 datanodes, and cannot shrink")
	c.refuses("gdfs start --namenodes 2", "must be 1, 3 or 5")
	c.refuses("gdfs start --namenodes 3", "run .*`gdfs stop` first")
	c.refuses("gdfs namenode", "namenode-1 is running already, as process")
}

func TestOneNamenodeGrowsToThree(t *testing.T) {
	c := newHome(t)
	c.must("gdfs start && " + makeInput + " && gdfs dfs -put input / && gdfs stop && gdfs start --namenodes 3")
	c.kill("namenode-1")
	c.equal(c.must("gdfs dfs -put input /again && gdfs dfs -cat /input /again"), c.must("cat input input"))
}

func TestLostNamenodeDirectoryCostsNoReplica(t *testing.T) {
	c := newHome(t)
	c.must("gdfs start && " + makeInput + ` && gdfs dfs -put input / && gdfs stop && mv "$GDFS_HOME/namenode-1" away`)
	c.refuses("gdfs start", `datanode-1 cannot start: its replicas belong to cluster CID-\w+, but the namenode at \S+ serves cluster CID-\w+`)
	c.must(`gdfs stop && rm -r "$GDFS_HOME/namenode-1" && mv away "$GDFS_HOME/namenode-1" && gdfs start`)
	c.equal(c.must("gdfs dfs -cat /input"), c.must("cat input"))
}

func TestTutorialSettingsAreHonoured(t *testing.T) {
	c := newHome(t)
	c.must(fmt.Sprintf(`printf '\xef\xbb\xbf<configuration>\r\n<!-- mine -->\r\n<property><name>dfs.replication</name><value>2</value></property>\r\n`+
		`</configuration>\r\n' > "$GDFS_HOME/conf/hdfs-site.xml" && gdfs start --datanodes 3 -D fs.defaultFS=hdfs://%s:8020`, c.host))
	c.matches(c.must("gjps -l"), `NameNode \S+:8020 `)
	c.matches(c.must(makeInput+" && gdfs dfs -put input hdfs://"+c.host+":8020/ && gdfs dfs -ls /input"), `^-rw-r--r--   2 `)
	c.must(`grep -q mine "$GDFS_HOME/conf/hdfs-site.xml"`)
}
