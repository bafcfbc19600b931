package client_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/test/minicluster"
)

// replicaFile returns the data file of the one large replica that d holds.
func (c cluster) replicaFile(d *minicluster.Daemon) string {
	c.Helper()
	paths, _ := filepath.Glob(filepath.Join(d.Dir, "blocks", "*", "blk_*[0-9]"))
	if len(paths) != 1 {
		c.Fatalf("%s holds %q, want one replica", d.Dir, paths)
	}
	return paths[0]
}

func (c cluster) flip(d *minicluster.Daemon, offset int) {
	data, err := os.ReadFile(c.replicaFile(d))
	c.must(err)
	data[offset] ^= 1
	c.must(os.WriteFile(c.replicaFile(d), data, 0o600))
}

func TestReadPiecesTogetherDamagedReplicas(t *testing.T) {
	c, data := start(t, 1, 3, nil), noise(4*packet)
	c.put("/f", data, client.CreateOptions{Replication: 3})
	c.flip(c.Datanodes[0], 1000)
	c.flip(c.Datanodes[1], 2*packet)
	c.must(os.Truncate(c.replicaFile(c.Datanodes[2]), 3*packet+5))
	for _, fsys := range c.readers() {
		for range 5 { // the order of replicas is random
			c.wantFile(fsys, "/f", data)
		}
	}
}

func TestReadOfAChunkDamagedEverywhereNamesItsOffset(t *testing.T) {
	c, data := start(t, 1, 3, nil), noise(4*packet)
	c.put("/f", data, client.CreateOptions{Replication: 3})
	for _, d := range c.Datanodes {
		c.flip(d, 5130)
	}
	for way, fsys := range c.readers() {
		got, err := readFile(fsys, "/f")
		c.wantError(way, err, client.ErrCorrupt)
		if text := fmt.Sprint(err); !bytes.Equal(got, data[:5120]) || !strings.Contains(text, "read /f:") || !strings.Contains(text, "offset 5120") {
			t.Errorf("%s: got %d bytes and %v, want the sound 5120, and the file and offset named", way, len(got), err)
		}
	}
}

func TestLocalReadsAtRandomAskTheDatanodeOnceAndAreStillVerified(t *testing.T) {
	c, data := start(t, 1, 1, nil), noise(4*packet)
	c.put("/f", data, client.CreateOptions{})
	file, err := c.fsys.OpenFile("/f")
	c.must(err)
	defer file.Close()
	readAt := func(offset, length int) error {
		got := make([]byte, length)
		_, err := file.ReadAt(got, int64(offset))
		if err == nil && !bytes.Equal(got, data[offset:offset+length]) {
			return fmt.Errorf("wrong bytes at %d", offset)
		}
		return err
	}
	c.must(readAt(0, 1))
	c.flip(c.Datanodes[0], 1000)
	path := c.replicaFile(c.Datanodes[0])
	c.must(os.Rename(path, path+".aside")) // so that the datanode cannot serve it
	var readers errgroup.Group
	for i := range 16 {
		readers.Go(func() error { return readAt(1024+i*777, 1<<i+i*packet/8) })
	}
	c.must(readers.Wait())
	c.wantError("a damaged chunk", readAt(900, 200), client.ErrCorrupt)
}

func TestShortenedReplicaIsCorruptNotUnavailable(t *testing.T) {
	c := start(t, 1, 1, nil)
	for _, suffix := range []string{"", ".sums"} {
		c.put("/f", noise(4*packet), client.CreateOptions{})
		path := c.replicaFile(c.Datanodes[0]) + suffix
		info, err := os.Stat(path)
		c.must(err)
		c.must(os.Truncate(path, info.Size()-1))
		for way, fsys := range c.readers() {
			c.wantError(way+" "+path, second(fs.ReadFile(fsys, "f")), client.ErrCorrupt)
		}
		c.must(c.fsys.Remove("/f"))
		minicluster.Eventually(t, "the replica's files are gone", func() bool { return second(os.Stat(path)) != nil })
	}
}

func TestReadsAndWritesGoRoundAStoppedDatanode(t *testing.T) {
	c, data := start(t, 1, 3, nil), noise(8*1024)
	options := client.CreateOptions{Replication: 3, BlockSize: 1024}
	c.put("/before", data, options)
	// These have been told of the datanode, at whichever place in their lists.
	opened, err := c.fsys.OpenFile("/before")
	c.must(err)
	defer opened.Close()
	var writers []*client.Writer
	for i := range 12 {
		writers = append(writers, c.begin(c.fsys, fmt.Sprint(i), nil, options))
	}
	c.Datanodes[1].Stop()
	if got, err := io.ReadAll(opened); err != nil || !bytes.Equal(got, data) {
		t.Errorf("read %d bytes, with error %v", len(got), err)
	}
	for i, w := range writers {
		c.must(second(w.Write(data[:2000])))
		c.must(w.Close())
		c.wantFile(c.fsys, fmt.Sprint(i), data[:2000])
	}
}

func TestReadOutlivesItsConnectionToTheOnlyReplica(t *testing.T) {
	c, data := start(t, 1, 1, nil), noise(24<<20) // more than the sockets hold
	c.put("/f", data, client.CreateOptions{})
	f, err := c.readers()["tcp"].OpenFile("/f")
	c.must(err)
	defer f.Close()
	c.must(second(f.Read(make([]byte, 1))))
	c.Datanodes[0].Stop()
	minicluster.Restart(c.Datanodes[0])
	if rest, err := io.ReadAll(f); err != nil || !bytes.Equal(rest, data[1:]) {
		t.Errorf("read %d more bytes, with error %v", len(rest), err)
	}
}

func TestWorkGoesOnWhenTheLeaderStops(t *testing.T) {
	for _, namenodes := range []int{1, 3} {
		t.Run(fmt.Sprint(namenodes, " namenodes"), func(t *testing.T) {
			c, data := start(t, namenodes, 1, nil), noise(3000)
			open := c.begin(c.fsys, "/open", data[:1500], client.CreateOptions{BlockSize: 1024})
			var leader int
			minicluster.Eventually(t, "a namenode leads", func() bool {
				leader = slices.IndexFunc(c.Namenodes, func(d *minicluster.Daemon) bool {
					role, _ := replicated.RoleOf(t.Context(), nil, d.Service)
					return role == "leader"
				})
				return leader >= 0
			})
			// Each of these calls would fail if it were applied twice.
			const workers, files = 8, 10
			var work errgroup.Group
			progress := make(chan error, workers*files)
			for worker := range workers {
				work.Go(func() (err error) {
					for i := 0; i < files && err == nil; i++ {
						name := fmt.Sprint("/", worker, "-", i)
						if err = c.fsys.Upload(name+".new", bytes.NewReader(data), client.CreateOptions{BlockSize: 2048}); err == nil {
							err = c.fsys.RenameNew(name+".new", name)
						}
						progress <- err
					}
					return err
				})
			}
			c.must(<-progress)
			if c.Namenodes[leader].Stop(); namenodes == 1 {
				minicluster.Restart(c.Namenodes[leader])
			}
			c.must(work.Wait())
			c.must(second(open.Write(data[1500:])))
			c.must(open.Close())
			names := c.names("/")
			if len(names) != workers*files+1 {
				t.Errorf("there are %d files, want %d", len(names), workers*files+1)
			}
			for _, name := range names {
				c.wantFile(c.fsys, name, data)
			}
			c.awaitReplicas(fmt.Sprint(2*workers*files + 3))
		})
	}
}

func TestSilentWriterLosesItsFiles(t *testing.T) {
	c := start(t, 1, 1, conf.Settings{conf.LeaseLimit.Name: "1"})
	options, data := client.CreateOptions{BlockSize: 2 * packet}, noise(3*packet)
	renewed := c.begin(c.fsys, "/renewed", data, options)
	silent := c.FS(c.ClientConfig(conf.Settings{conf.LeaseLimit.Name: "100000"})) // so it never renews
	listed := c.begin(silent, "/listed", data, options)
	options.Atomic = true
	unlisted := c.begin(silent, "/unlisted", data, options)
	c.must(listed.Flush())
	minicluster.Eventually(t, "the silent writer's file is closed", func() bool {
		info, err := c.fsys.Info("/listed")
		return err == nil && !info.BeingWritten()
	})
	c.awaitReplicas("4") // two blocks of each, less those of the unlisted file
	for _, w := range []*client.Writer{listed, unlisted} {
		if err := w.Close(); err == nil || !strings.Contains(err.Error(), "silent for too long") {
			t.Errorf("the late close gave %v", err)
		}
	}
	c.must(renewed.Close())
	c.wantFile(c.fsys, "/listed", data)
	c.wantError("the unlisted file", second(c.fsys.Stat("/unlisted")), fs.ErrNotExist)
}

func TestDatanodeThatCannotProveItsClusterIsRefusedAndKeepsItsReplicas(t *testing.T) {
	c, data := start(t, 1, 1, nil), noise(2*packet)
	c.put("/f", data, client.CreateOptions{})
	namenode, datanode := c.Namenodes[0], c.Datanodes[0]
	for _, lost := range []struct{ path, want string }{
		{namenode.Dir, "Nothing was deleted"},
		{filepath.Join(datanode.Dir, "identity.json"), "but no identity.json"},
	} {
		datanode.Stop()
		namenode.Stop()
		c.must(os.Rename(lost.path, lost.path+".away"))
		minicluster.Restart(namenode)
		datanode.Launch()
		if err := datanode.Await(); err == nil || !strings.Contains(err.Error(), lost.want) {
			t.Fatalf("without %s, the datanode started with %v", lost.path, err)
		}
		namenode.Stop()
		c.must(os.RemoveAll(lost.path))
		c.must(os.Rename(lost.path+".away", lost.path))
	}
	minicluster.Restart(namenode, datanode)
	c.wantFile(c.fsys, "/f", data)
}

func TestFirstCallToAStoppedClusterSaysHowToStartIt(t *testing.T) {
	c := start(t, 1, 0, nil)
	c.Namenodes[0].Stop()
	_, err := c.fsys.Stat("/")
	if c.wantError("stat", err, client.ErrUnavailable); !strings.Contains(fmt.Sprint(err), "no namenode is running") {
		t.Errorf("got %v", err)
	}
}
