//go:build interop

package interop

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
)

// TestJavaShellTranscripts replays what Hadoop 3.4.2's shell did on Apache HDFS, with that shell on gdfs.
func TestJavaShellTranscripts(t *testing.T) {
	shared := start(t, 1)
	files, err := filepath.Glob("../e2e/testdata/dfs/*.t")
	if err != nil || len(files) == 0 {
		t.Fatal("no transcripts", err)
	}
	for i, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			shared.In(t).Replay(file, peer+"java3 org.apache.hadoop.fs.FsShell", i)
		})
	}
}

func TestOldJavaShell(t *testing.T) {
	c := start(t, 3)
	const dfs = peer + "java2 org.apache.hadoop.fs.FsShell "
	c.Must(dfs + "-put input /f && " + killLeader)
	c.Matches(c.Must(dfs+"-ls / && "+dfs+"-df && "+dfs+"-rm /f"), `(?m)^-rw-r--r--   3 \S+ supergroup +4194304 .* /f$`, `hdfs://gdfs +[1-9]`, "Deleted /f")
}

func TestDebiansClient(t *testing.T) {
	c := start(t, 3)
	const hdfs = peer + "hdfs-cli "
	c.Must(hdfs + "mkdir -p /a/b && " + hdfs + "put input /a/b/f && " + killLeader)
	c.Must(hdfs + "mv /a/b/f /a/g && " + hdfs + "chmod 600 /a/g && " + hdfs + "chown ana:staff /a/g && " + hdfs + "rm -r /a/b")
	c.Matches(c.Must(hdfs+"ls -l /a"), `^-rw------- +ana +staff +4194304 .* g\n$`)
	same(c, c.Must(hdfs+"cat /a/g"), input)
	c.Must(hdfs + "truncate 1000 /a/g")
	same(c, c.Must(hdfs+"tail -c 10 /a/g"), input[990:1000])
	c.Matches(c.Must(hdfs+"du -s /a"), `^1000 +/a`)
}

func TestRclone(t *testing.T) {
	c := start(t, 3)
	settings, err := conf.ReadDir(conf.Dir(c.Home))
	if err != nil {
		t.Fatal(err)
	}
	namenodes, err := conf.Namenodes(settings)
	if err != nil {
		t.Fatal(err)
	}
	c.Env = append(c.Env, "RCLONE_HDFS_NAMENODE="+strings.Join(namenodes, ","), "RCLONE_HDFS_USERNAME="+conf.Account())
	const rclone = peer + "rclone "
	c.Must(`mkdir -p tree/sub && cp input tree/big && echo one >"tree/sub/a b" && touch -d 2020-01-02T03:04:05Z tree/old`)
	c.Must(rclone + "copy tree :hdfs:/tree && " + killLeader)
	c.Must(`echo three >"tree/sub/a b" && mv tree/big tree/moved && ` + rclone + "sync tree :hdfs:/tree")
	c.Equal(c.Must(rclone+"lsf -R --files-only --format ps :hdfs:/tree | sort"), "moved;4194304\nold;0\nsub/a b;6\n")
	c.Matches(c.Must("gdfs dfs -ls /tree/old"), "2020-01-02 03:04")
	c.Must(rclone + "copy :hdfs:/tree back && diff -r tree back && " + rclone + "purge :hdfs:/tree")
	c.Equal(c.Must("gdfs dfs -ls /"), "")
}
