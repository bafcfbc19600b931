//go:build hosts

package hosts

import (
	"fmt"
	"testing"
)

// The first time, the first host's datanode has just read the hosts file. The second time, it has a connection to the former address.
func TestWriteReachesAWorkerThatIsJustBackAtAnotherAddress(t *testing.T) {
	n := NewNetwork(t)
	first, worker := n.Host("first"), n.Host("worker")
	first.Must("gdfs credentials init first && gdfs credentials issue --node worker && gdfs start")
	worker.Must("gdfs join first --credential " + first.Dir + "/worker.pem")
	first.Must("gdfs restart")
	for round := range 2 {
		worker.PowerOff()
		worker.Boot()
		worker.Must("gdfs start")
		first.Matches(first.Must(fmt.Sprintf("echo text | gdfs dfs -put - /%d && gdfs fsck /%[1]d -files -blocks", round)), "Live_repl=2")
	}
}
