package e2e

import (
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/test/realcluster"
)

func TestClusterWithFilesIsSecuredAndKeepsThem(t *testing.T) {
	t.Parallel()
	c := realcluster.NewHome(t)
	c.Must("gdfs start --namenodes 3 && echo kept | gdfs dfs -put - /file")
	c.Refuses("gdfs credentials init", "namenode-1 is running; run `gyarn stop` and `gdfs stop` first")
	c.Must("gdfs stop && gdfs credentials init && gdfs start && gyarn start && gdfs restart")
	c.Equal(c.Must("gdfs dfs -cat /file"), "kept\n")
	c.Matches(c.Must("gjps -l"), "NameNode .* leader", "ResourceManager .* leader")
	c.Equal(c.Must("cd $GDFS_HOME/credentials && stat -c %a . *.pem"), "700\n600\n600\n")
	c.Refuses("gdfs dfs -D gdfs.credential= -ls /", "without a credential")

	before := c.Must("cat $GDFS_HOME/credentials/*.pem")
	c.Equal(c.Must("gdfs credentials init >/dev/null && cat $GDFS_HOME/credentials/*.pem"), before)

	alice := c.As("alice")
	alice.Matches(alice.Must("echo hers | gdfs dfs -put - file && gdfs dfs -ls file"), " alice ")
	alice.Matches(alice.Must("gdfs fsck file"), "'/user/alice/file' is HEALTHY")
	alice.Refuses("gdfs dfs -rm /file", "Permission denied")
	alice.Refuses("gdfs datanode", "a daemon needs a node's")
}

func TestCredentialsAreIssuedListedAndRenewed(t *testing.T) {
	t.Parallel()
	c := realcluster.NewHome(t)
	c.Refuses("gdfs credentials issue --user bob", "`gdfs credentials init` makes")
	c.Refuses("gdfs start --trust 10.0.0.0/8", "only a cluster with credentials")
	c.Refuses("gdfs start -D gdfs.bind.host=0.0.0.0", "not a loopback address.*gdfs credentials init")
	c.Must("gdfs credentials init && gdfs credentials issue --user bob && gdfs credentials issue --node w1,10.1.2.3,*.example --days 2 -o w.pem")
	c.Matches(c.Must("gdfs credentials list"), `node `+c.Host+`\n.* user bob\n.* node w1,\*.example,10.1.2.3\n$`)
	for script, why := range map[string]string{
		"issue --user bob": "bob.pem exists", "issue": "give one of", "issue --user a --node b": "give one of", "issue --user 'a b'": "no user's name",
		"issue --node w:9000": "without a port", "issue --node 0.0.0.0": "is no host", "issue --user a --days 0": "from 1 to",
		"show $GDFS_HOME/conf/core-site.xml": "not a whole credential", "renew bob.pem --node w": "takes no --node", "init other": "does not name other",
	} {
		c.Refuses("gdfs credentials "+script, why)
	}
	former := c.Must("gdfs credentials show w.pem")
	if renewed := c.Must("gdfs credentials renew w.pem >/dev/null && gdfs credentials show w.pem"); renewed == former {
		t.Errorf("it is as it was:\n%s", renewed)
	}
	c.Matches(c.Must("gdfs credentials renew --days 3 && gdfs start --trust 10.0.0.0/8 && gdfs getconf -confKey gdfs.trusted.networks"),
		"Warning: the credential .* ends on", "10.0.0.0/8\n$")
	c.Matches(c.Must("cat $GDFS_HOME/logs/datanode-1.log"), "WARN.*ends on")
	c.Must("gdfs credentials renew && gdfs dfs -ls / && ! gdfs start | grep Warning")
}

func TestHomesJoinBeforeThereIsASchedulerAndOutliveTheFirst(t *testing.T) {
	t.Parallel()
	first := realcluster.NewSecuredHome(t)
	first.Must("gdfs start --datanodes 0 -D dfs.replication=1")
	join := func(flags string) *realcluster.Cluster {
		c := realcluster.NewHome(t)
		first.Must("gdfs credentials issue --node " + c.Host + " -o " + c.Dir + "/node.pem")
		c.Matches(c.Must("gdfs join "+first.Host+" --credential node.pem "+flags), "The cluster has no scheduler")
		return c
	}
	worker := join("")
	worker.Refuses("gyarn start", "no scheduler yet; run `gyarn start` on its first host")
	join("--namenode --no-workers")
	join("--namenode --no-workers")
	first.Must("gyarn start --nodemanagers 0")
	first.Refuses("gdfs join "+first.Host+" --credential $GDFS_HOME/credentials/own.pem", "has founded a cluster")
	worker.Matches(worker.Must("gyarn start && gyarn node -list"), worker.Host+":8041")

	worker.Eventually("it lists three namenodes", "gdfs getconf -confKey dfs.ha.namenodes.gdfs | grep ',.*,'")
	first.Must("gdfs stop")
	worker.Equal(worker.Must("gdfs restart >&2 && echo text | gdfs dfs -put - /file && gdfs dfs -cat /file"), "text\n")
}

func TestSlipsInJoiningAreExplained(t *testing.T) {
	t.Parallel()
	first, user, node := realcluster.NewSecured(t, 1, 1), realcluster.NewHome(t), realcluster.NewHome(t)
	first.Equal(first.Begin("gdfs credentials issue --user ann -o "+user.Dir+"/ann.pem").Succeeds().Err, "")
	first.Matches(first.Begin("gdfs credentials issue --user root").Succeeds().Err, "warning: root is the superuser")
	first.Must("gdfs credentials issue --node " + node.Host + " -o " + node.Dir + "/node.pem")
	for port, what := range map[string]string{":9866": "a worker's", ":8041": "a worker's", ":8032": "a resource manager's", ":9870": "a web", ":9864": "a web"} {
		node.Refuses("gdfs join "+first.Host+port+" --credential node.pem", port+" is "+what+" port; give the service port of a namenode, as a rule 9000")
	}
	user.Must("GDFS_HOME=other gdfs credentials init")
	user.Refuses("gdfs join "+first.Host+" --credential other/credentials/own.pem", "own.pem is for another cluster than that at "+first.Host)
	node.Matches(node.Must("gdfs join "+first.Host+" --credential node.pem"), "Warning: dfs.replication is 1, .*-D dfs.replication=N")

	user.Must("gdfs join " + first.Host + " --credential ann.pem")
	first.Must("gdfs credentials revoke --user ann")
	user.Matches(diagnosis(user, "gdfs doctor", "credential"), "FAIL +credential .* has been revoked")

	first.Must("gyarn stop && gdfs stop")
	user.Refuses("gdfs dfs -ls /", "no namenode is running at .*; ask the cluster's owner to run `gdfs start` there")
	user.Refuses("gyarn node -list", "ask the cluster's owner to run `gyarn start` there")
	node.Refuses("gdfs dfs -ls /", "run `gdfs start` on each host that has one")
}

func TestExpiredCredentialSignsNothing(t *testing.T) {
	t.Parallel()
	c := realcluster.NewSecuredHome(t)
	authority, err := auth.ParseAuthority([]byte(c.Must("cat $GDFS_HOME/credentials/authority.pem")))
	if err != nil {
		t.Fatal(err)
	}
	file, err := authority.IssueUser("ann", time.Now().Add(-time.Second))
	if err != nil {
		t.Fatal(err)
	}
	c.Write("ann.pem", file)
	c.Must("mv ann.pem $GDFS_HOME/credentials/own.pem")
	c.Refuses("gdfs console", "own.pem has expired; .*`gdfs credentials renew`")
	c.Refuses("gdfs token --web", "own.pem has expired")
	diagnosis(c, "gdfs doctor", "credential")
}
