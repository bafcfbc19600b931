package e2e

import (
	"testing"

	"github.com/gdfs/gdfs/test/realcluster"
)

func TestWorkerEndsWithEitherDaemon(t *testing.T) {
	c := realcluster.NewHome(t)
	begin := func() *realcluster.Command {
		worker := c.Begin("exec gdfs worker -D fs.defaultFS=hdfs://" + c.Host + ":9000 -D yarn.resourcemanager.address=" + c.Host + ":8032")
		c.Eventually("both daemons run", "gdfs health --live datanode && gdfs health --live nodemanager")
		return worker
	}
	worker := begin()
	worker.PressCtrlC()
	worker.Succeeds()
	c.Matches(c.Must("gjps"), `^\d+ Jps\n$`)

	worker = begin()
	c.Kill("DataNode")
	if r := worker.Wait(); r.Status != 1 {
		t.Errorf("it has exited with %d", r.Status)
	} else {
		c.Matches(r.Err, "the datanode has ended, with signal: killed\n$")
	}
	c.Matches(c.Must("gjps"), `^\d+ Jps\n$`)
}

func TestWorkersWaitUntilTheirHomeHasMasters(t *testing.T) {
	t.Parallel()
	c := realcluster.NewHome(t)
	for _, command := range []string{"gyarn node -list", "gyarn run -- true", "gyarn rmadmin -members"} {
		c.Refuses(command, "has no scheduler; start one with `gyarn start`")
	}
	daemons := []*realcluster.Command{c.Begin("exec gdfs worker 2>said")}
	c.Eventually("both say why they wait", "grep 'no namenode and names none; run .gdfs namenode' said && grep 'no resourcemanager and names none' said")
	daemons = append(daemons, c.Begin("exec gdfs namenode"), c.Begin("exec gyarn resourcemanager"))
	c.Eventually("both have joined", "gdfs dfsadmin -report | grep 'Live datanodes (1)' && gyarn node -list | grep RUNNING")
	c.Equal(c.Must("gyarn run -- echo text"), "text\n")
	for _, daemon := range daemons {
		daemon.PressCtrlC()
		daemon.Succeeds()
	}
}

func TestCopyOfTheCredentialFollowsRenewalsAndReplacesNothingElse(t *testing.T) {
	c := realcluster.NewHome(t)
	const copied = "gdfs credentials init --copy node.pem && cmp node.pem $GDFS_HOME/credentials/own.pem && [[ $(stat -c %a node.pem) == 600 ]]"
	c.Must(copied + " && gdfs credentials renew && " + copied)
	c.Refuses("gdfs credentials init --copy $GDFS_HOME/credentials/authority.pem", "is no node's credential of this cluster")
	c.Refuses("GDFS_HOME=other gdfs credentials init --copy node.pem", "is no node's credential of this cluster")
}
