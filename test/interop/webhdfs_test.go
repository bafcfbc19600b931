//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/gdfs/gdfs/test/realcluster"
)

// startWeb puts the web address of one of three namenodes in $WEB. It is the last, which follows at first.
func startWeb(t *testing.T) *realcluster.Cluster {
	c := start(t, 3)
	c.Env = append(c.Env, "WEB="+strings.TrimSpace(c.Must("gdfs getconf -confKey dfs.namenode.http-address.gdfs.nn3")))
	return c
}

func TestWebHDFSWithCurl(t *testing.T) {
	c := startWeb(t)
	const curl = `curl -sS -L --noproxy '*' "http://$WEB/webhdfs/v1"`
	c.Equal(c.Must(curl+`'/a%20b/f?op=CREATE' -T input -w '%{http_code}'`), "201")
	c.Must("echo more | " + curl + `'/a%20b/f?op=APPEND' -X POST --data-binary @-`)
	same(c, c.Must(curl+`'/a%20b/f?op=OPEN'`), input+"more\n")
	same(c, c.Must("gdfs dfs -cat '/a b/f'"), input+"more\n")
	c.Matches(c.Must(curl+`'/a%20b/f?op=CREATE' -T input -w '%{http_code}'`), `"exception":"FileAlreadyExistsException".*\n403$`)
}

func TestWebHDFSWithPython(t *testing.T) {
	for _, library := range []string{"hdfs", "fsspec"} {
		t.Run(library, func(t *testing.T) {
			c := startWeb(t)
			c.Must(`no_proxy='*' ` + peer + `python "$MODULE"/test/interop/testdata/webhdfs_clients.py ` + library + " $WEB")
			c.Matches(c.Must("gdfs dfs -ls /"), `^Found 1 items\n-rw------- .* /from-python\n$`)
			c.Equal(c.Must("gdfs dfs -cat /from-python"), "hello, world")
		})
	}
}

func TestWebHDFSWithJavaShells(t *testing.T) {
	for _, java := range []string{"java2", "java3"} {
		t.Run(java, func(t *testing.T) {
			c := startWeb(t)
			dfs := peer + java + " org.apache.hadoop.fs.FsShell -fs webhdfs://$WEB "
			c.Must(dfs + "-mkdir -p /a/b && " + dfs + "-put input /a/f && " + dfs + "-appendToFile input /a/f && " + dfs + "-mv /a/f /a/b")
			c.Matches(c.Must(dfs+"-ls -R /a"), `(?m)^-rw-r--r--   3 \S+ supergroup +8388608 .* /a/b/f$`)
			same(c, c.Must(dfs+"-cat /a/b/f"), input+input)
			same(c, c.Must(dfs+"-tail /a/b/f"), input[len(input)-1024:])
			c.Matches(c.Must(dfs+"-checksum /a/b/f"), `MD5-of-0MD5-of-512CRC32C\t[0-9a-f]{56}\n`)
			c.Must(dfs + "-rm -r /a")
			c.Refuses(dfs+"-cat /a", "No such file or directory")
		})
	}
}
