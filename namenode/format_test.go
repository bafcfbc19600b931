package namenode_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/admin"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/test/minicluster"
)

var writeFixture = flag.Bool("write-fixture", false, "write the directory of the current format; never that of a released one")

const (
	fixtureDir     = "testdata/format-2"
	fixtureListing = fixtureDir + ".txt"
)

// stored is a cluster of one namenode, whose directory is the subject.
type stored struct {
	*testing.T
	*minicluster.Cluster
}

func (c stored) must(errs ...error) {
	c.Helper()
	if err := errors.Join(errs...); err != nil {
		c.Fatal(err)
	}
}

func (c stored) console(out io.Writer) *admin.Console {
	console, err := admin.Dial(c.Settings, out, func(string) {})
	c.must(err)
	console.User = conf.Account()
	c.Cleanup(console.Close)
	return console
}

// listing describes every name, with all that is stored of it, and then every block.
func (c stored) listing() string {
	var text, report strings.Builder
	fsys := c.FS(c.ClientConfig(nil))
	c.must(fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		info, infoErr := fsys.Info(name)
		usage, usageErr := fsys.Usage(name)
		c.must(err, infoErr, usageErr)
		fmt.Fprintf(&text, "%q %d %v %s:%s %d %d %dx%d open=%v %v\n", name, info.ID(), info.Mode(), info.Owner(), info.Group(),
			info.ModTime().UnixMilli(), info.AccessTime().UnixMilli(), info.Replication(), info.BlockSize(), info.BeingWritten(), usage)
		return nil
	}))
	_ = c.console(&report).Fsck(c.Context(), "/", admin.FsckOptions{Files: true, Blocks: true}) // which misses the replicas
	return text.String() + strings.Join(regexp.MustCompile(`blk_\d+_\d+ len=\d+`).FindAllString(report.String(), -1), "\n") + "\n"
}

func TestDirectoryOfFormat1HoldsItsWholeNamespace(t *testing.T) {
	t.Parallel() // it mostly waits for a datanode that never comes
	if *writeFixture {
		stored{t, minicluster.Start(t, minicluster.Size{Namenodes: 1, Datanodes: 1}, conf.Settings{conf.BlockSize.Name: "512"})}.writeFixture()
	}
	c := stored{t, minicluster.New(t, minicluster.Size{Namenodes: 1}, nil)}
	want, err := os.ReadFile(fixtureListing)
	c.must(err, os.CopyFS(c.Namenodes[0].Dir, os.DirFS(fixtureDir)))
	c.Start()
	if got := c.listing(); got != string(want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	c.CompareNamenodes() // which reads every record
	c.must(c.FS(c.ClientConfig(nil)).Rename("early", "late/early"))
}

// writeFixture leaves the directory as a kill does: with part of the namespace in the database, and the rest only in the log.
func (c stored) writeFixture() {
	fsys, namenode := c.FS(c.ClientConfig(nil)), c.Namenodes[0]
	fill := func(dir string) {
		at := func(name string) string { return dir + "/" + name }
		for _, name := range []string{"appended", "cut", "joined", "part", "deleted", "moved"} {
			c.must(fsys.Upload(at(name), strings.NewReader(strings.Repeat("x", 700)), client.CreateOptions{Parents: true}))
		}
		appender, err := fsys.Append(at("appended"))
		open, openErr := fsys.Create(at("open"))
		c.must(err, openErr)
		_, err = io.WriteString(appender, "more")
		_, openErr = io.WriteString(open, strings.Repeat("x", 600))
		c.must(err, openErr, appender.Close(), open.Flush(), fsys.Truncate(at("cut"), 100), fsys.Concat(at("joined"), at("part")),
			fsys.Remove(at("deleted")), fsys.MkdirAll(at("a/b"), 0o750), fsys.Rename(at("moved"), at("a/b/naïve name")),
			fsys.Chown(at("a"), "ann", "staff"), fsys.Chmod(at("a"), fs.ModeSticky|0o777), fsys.SetReplication(at("cut"), 2),
			fsys.Chtimes(at("cut"), time.UnixMilli(1), time.UnixMilli(2)), fsys.SetNameQuota(dir, 100), fsys.SetSpaceQuota(at("a"), 1<<20))
	}
	// Files are kept without the zeros that they were made with, but for a page of them.
	keep := func(pattern string) {
		paths, err := filepath.Glob(filepath.Join(namenode.Dir, pattern))
		c.must(err)
		for _, path := range paths {
			contents, err := os.ReadFile(path)
			length := min(len(contents), (len(bytes.TrimRight(contents, "\x00"))/4096+2)*4096)
			c.must(err, os.WriteFile(fixtureDir+strings.TrimPrefix(path, namenode.Dir), contents[:length], 0o644))
		}
	}
	c.must(os.RemoveAll(fixtureDir), os.MkdirAll(fixtureDir+"/log", 0o755))
	fill("early")
	c.must(c.console(io.Discard).SaveNamespace(c.Context()))
	namenode.Stop()
	keep("state.db")
	minicluster.Restart(namenode)
	fill("late")
	c.must(os.WriteFile(fixtureListing, []byte(c.listing()), 0o644))
	namenode.Stop()
	keep("identity.json")
	keep("log/*")
}
