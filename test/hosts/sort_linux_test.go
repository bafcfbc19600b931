//go:build hosts

package hosts

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/gdfs/gdfs/test/minicluster"
)

func sortThroughFaults(c cluster) {
	client, others := c.workers[0], slices.Clone(c.workers[1:])
	client.Must("gyarn jar teragen -D dfs.replication=5 300000 /in 2>generated") // so that the links slow only the shuffle and the output
	checksum, _ := strconv.ParseUint(regexp.MustCompile(`\d+`).FindString(client.Must("grep CHECKSUM= generated")), 10, 64)
	c.first.Must("gdfs haadmin -transitionToActive nn1 && gyarn rmadmin -transitionToActive rm1")

	// Slow links keep the job from ending before the faults.
	for _, w := range c.workers {
		w.Must("tc qdisc add dev inside0 root tbf rate 4mbit burst 64k latency 50ms")
	}
	sorting := client.Begin("gyarn jar terasort -D mapreduce.job.reduces=5 -D mapreduce.input.fileinputformat.split.maxsize=1000000 /in /out")
	var cut *Host
	minicluster.Eventually(c.t, "a map has left output on another worker", func() bool {
		i := slices.IndexFunc(others, func(w *Host) bool {
			return w.Begin("sleep 0.05; [[ $(find $GDFS_HOME/nodemanager-1 -name file.out.index) ]]").Wait().Status == 0
		})
		if i >= 0 {
			cut = others[i]
			others = slices.Delete(others, i, i+1)
		}
		return i >= 0
	})
	// The first master leads both groups, and was the only one when the workers joined.
	heal, lost := c.Cut(c.first, cut), others[0]
	lost.PowerOff()
	client.Must("! gdfs dfs -test -e /out")
	for _, w := range append(others[1:], client, cut) {
		w.Must("tc qdisc delete dev inside0 root")
	}
	sorting.Succeeds()
	heal()
	client.Equal(client.Must("gyarn jar teravalidate /out /report && gdfs dfs -cat '/report/part*'"), fmt.Sprintf("checksum\t%x\n", checksum))

	former := lost.IP
	if lost.Boot(); lost.IP == former {
		client.Fatal("it has its old address")
	}
	lost.Must("gdfs start && gyarn start")
	c.awaitWorkers(5)
	client.Matches(client.Must("echo all | gdfs dfs -D dfs.replication=5 -put - /all && gdfs fsck /all -files -blocks"), "Live_repl=5")
	client.Matches(client.Must("gdfs fsck /"), "HEALTHY")
}
