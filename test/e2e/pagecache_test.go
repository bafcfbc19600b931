package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/test/realcluster"
)

func TestDataIsDroppedFromThePageCacheBehindItsUser(t *testing.T) {
	if _, err := exec.LookPath("fincore"); err != nil {
		t.Skip("util-linux's fincore is not installed")
	}
	c := realcluster.New(t, 1, 2)
	if c.Must(`stat -f -c %T "$GDFS_HOME"`) == "tmpfs\n" {
		t.Skip("the page cache is all that this file system has")
	}
	const blocks = `$(find "$GDFS_HOME" -name 'blk_*' -size +20M)`
	drops := func(command string, mostMiB int) {
		t.Helper()
		c.Must(command)
		cached, err := strconv.Atoi(strings.TrimSpace(c.Must("fincore -bno RES " + blocks + " | awk '{ sum += $1 } END { print int(sum / 2^20) }'")))
		if err != nil || cached > mostMiB {
			t.Errorf("%s leaves %d MiB in the page cache: %v", command, cached, err)
		}
	}
	c.Must("seq -f '%0999.0f' 40000 >sorted && tac sorted >in")
	drops("gdfs dfs -D dfs.replication=2 -put in /in && for i in 1 2 3 4 5; do gdfs dfs -cat /in | cmp - in || exit; done", 40) // one copy
	c.Must("gdfs dfs -rm /in && until [ -z \"" + blocks + "\" ]; do sleep 0.01; done")
	drops("gdfs dfs -D dfs.replication=2 -D dfs.client.cache.drop.behind.writes=true -put in /in", 2)
	const read = "gdfs dfs -D dfs.client.cache.drop.behind.reads=true "
	drops(read+"-cat /in | cmp - in", 2)
	drops("gyarn jar sort -D gdfs.mapreduce.cache.drop.behind=true -r 1 /in /out", 16) // the sampler's reads stay
	drops(read+"-D dfs.client.read.shortcircuit=false -cat /out/part-r-00000 | cmp - sorted", 24)
}
