//go:build interop

package interop

import (
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/test/realcluster"
)

// holder prints the process id of a datanode that has a replica in files of its own: the first of them, or the last.
func holder(which string) string {
	return `$(gjps -l | grep -w "$(ls -d "$GDFS_HOME"/datanode-*/blocks/*/blk_* | grep -o 'datanode-[0-9]*' | sort -u | ` + which + ` -1)" | cut -d' ' -f1)`
}

func TestWriterOutlivesARollingRestart(t *testing.T) {
	restart := func(n string) string {
		return `run pid=$(gjps -l | grep -w datanode-` + n + ` | cut -d' ' -f1) && kill $pid && while gjps | grep -q "^$pid "; do :; done && gdfs start >/dev/null`
	}
	each(t, javaClients, 1, func(c *realcluster.Cluster, take steps) {
		got := take("create /f", "write 300001", "flush", restart("1"), "write 700", "flush", restart("2"), "write 700", "flush",
			restart("3"), "write 700", "flush", "blocks /", "close", "cat /f")
		c.Matches(got[:20], `^0\+\d+ x3\n`) // while it is open, and so has not been repaired
		same(c, got[len(got)-302101:], input[:302101])
	})
}

func TestSpareJoinsThePipelineOfAWriterWithHadoopsPolicy(t *testing.T) {
	each(t, javaClients, 1, func(c *realcluster.Cluster, take steps) {
		c.Must("gdfs start --datanodes 5")
		if err := conf.UpdateDir(conf.Dir(c.Home), conf.Settings{"dfs.client.block.write.replace-datanode-on-failure.policy": "DEFAULT"}); err != nil {
			c.Fatal(err)
		}
		got := take("create /f", "write 300001", "flush", "run kill -9 "+holder("head"), "write 700", "flush", "blocks /", "close", "cat /f")
		c.Matches(got[:20], `^0\+\d+ x3\n`)
		same(c, got[len(got)-300701:], input[:300701])
		got = take("append /f", "run kill -9 "+holder("tail"), "write 9", "flush", "blocks /", "close", "cat /f")
		c.Matches(got[:20], `^0\+\d+ x3\n`)
		same(c, got[len(got)-300710:], input[:300701]+input[:9])
	})
}

func TestDamageThatJavaFindsIsMended(t *testing.T) {
	each(t, javaClients, 1, func(c *realcluster.Cluster, take steps) {
		c.Must("gdfs dfs -put input /f")
		// The replicas of one host are read in an order that the block decides, so only the first one's damage is met.
		replica := `"$(gjps -l | grep -wF ` + take("nearest /f") + ` | cut -d' ' -f4)"/blocks/*/blk_*[0-9]`
		c.Must(`replica=$(ls ` + replica + `) && printf damage | dd of="$replica" bs=1 seek=1000 conv=notrunc status=none`)
		same(c, take("read /f 900 200"), input[900:1100])
		c.Eventually("the replica is mended", "cmp -s input "+replica)
	})
}
