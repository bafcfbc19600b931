package datanode_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/durable/simdisk"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/test/minicluster"
)

func (n *node) checkRefuses(reason string) {
	n.t.Helper()
	if err := n.start(); err == nil || !strings.Contains(err.Error(), reason) {
		n.t.Errorf("its start gives %v, and should say %q", err, reason)
	}
}

func listing(dirs ...string) conf.Settings {
	return conf.Settings{conf.DataDirs.Name: strings.Join(dirs, ","), conf.Heartbeat.Name: "10ms"}
}

func upload(fsys *client.FS, name string, data []byte) error {
	return fsys.Upload(name, bytes.NewReader(data), client.CreateOptions{})
}

// spread puts replicas until each volume has some.
func (n *node) spread() (blocks []*fspb.Block) {
	for id := uint64(1); ; id++ {
		blocks = append(blocks, n.put(id, 1, []int64{small, large}[id%2]))
		before := n.view().beats
		n.await("its heart beats", func(v view) bool { return v.beats > before })
		if !slices.ContainsFunc(n.view().volumes, func(v *fspb.Volume) bool { return v.Space.Used == 0 }) {
			return blocks
		}
	}
}

func TestDatanodeOutlivesOneVolumeAndKeepsWhatTheLastHad(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir()}
	n := newNode(t, listing(dirs...))
	var broken [2]atomic.Bool
	n.disk.Before = func(call durable.Call) error {
		for i, dir := range dirs {
			if call.Op == durable.OpSync && strings.HasPrefix(call.Path, dir) && broken[i].CompareAndSwap(true, false) {
				return syscall.EIO
			}
		}
		return nil
	}
	must(t, n.start())
	blocks := n.spread()
	id := uint64(1000)
	fail := func(volume int) {
		for broken[volume].Store(true); broken[volume].Load(); id++ {
			_ = n.write(&fspb.Block{Id: id, Stamp: 1, Length: 1}) // it fails if it goes there
		}
		n.await("the volume is out", func(v view) bool { return strings.Contains(v.volumes[volume].Failure, "input/output error") })
	}
	fail(0)
	left := slices.DeleteFunc(slices.Clone(blocks), func(block *fspb.Block) bool { return !n.view().has(block) })
	if n.checkHolds(left...); len(left) == 0 || len(left) == len(blocks) {
		t.Errorf("%d of %d replicas are still reported", len(left), len(blocks))
	}
	blocks = append(blocks, n.put(999, 1, large))
	response, err := http.Get("http://" + n.at.Web)
	must(t, err)
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "datanode-1 is out of use") || !strings.Contains(string(page), "In use") {
		t.Errorf("its page is %s", page)
	}
	minicluster.Eventually(t, "one volume is enough to be ready", func() bool { return daemon.Probe(t.Context(), n.at.Web, daemon.ReadyPath) == nil })

	fail(1)
	if err := daemon.Probe(t.Context(), n.at.Web, daemon.ReadyPath); err == nil || !strings.Contains(err.Error(), "no sound volume") {
		t.Errorf("without a volume, its readiness is %v", err)
	}
	if err := n.write(&fspb.Block{Id: id, Stamp: 1}); err == nil || !strings.Contains(err.Error(), "is out of use") {
		t.Errorf("without a volume, a write gets %v", err)
	}
	if o := n.order(1, drop(blocks[0]))(); len(o.view.replicas) > 0 || o.view.space.Free > 0 {
		t.Errorf("without a volume, it reports %+v", o.view)
	}
	must(t, n.start())
	n.checkHolds(blocks...)
}

func TestStartWithAnUnmountedVolumeIsRefused(t *testing.T) {
	kept, lost := t.TempDir(), t.TempDir()
	n := startNode(t, listing(kept, "[SSD]file://"+lost))
	blocks := n.spread()
	n.stop()
	volume, away := filepath.Join(lost, "datanode-1"), filepath.Join(t.TempDir(), "away")
	must(t, os.Rename(volume, away))
	n.checkRefuses(volume + " is missing; mount its disk")

	n.settings[conf.FailedVolumes.Name] = "1"
	must(t, n.start())
	if v := n.view(); v.volumes[1].Failure == "" || len(v.replicas) == 0 || len(v.replicas) == len(blocks) {
		t.Errorf("when that is tolerated, it reports %+v", v)
	}
	n.stop()
	delete(n.settings, conf.FailedVolumes.Name)
	n.checkRefuses("is missing")

	must(t, os.Rename(away, volume))
	must(t, n.start())
	n.checkHolds(blocks...)

	n.stop()
	must(t, errors.Join(os.RemoveAll(volume), os.Mkdir(volume, 0o700))) // as the refusal says for a new disk
	must(t, n.start())
	if v := n.view().volumes[1]; v.Failure != "" || v.Space.Used > 0 || v.Space.Free == 0 {
		t.Errorf("the new volume is %v", v)
	}
}

func TestStartOnACopiedOrForeignDirectoryOrOneInUseIsRefused(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	n := startNode(t, listing(dir))
	block := n.put(1, 1, small)

	twin := newNode(t, nil)
	must(t, os.CopyFS(twin.dir, os.DirFS(n.dir)))
	twin.checkRefuses("a copy of the directory of a running datanode")

	stranger := newNode(t, listing(dir))
	stranger.checkRefuses("is in use by another datanode")
	n.stop()
	stranger.checkRefuses("belongs to datanode " + n.view().self.Id)

	must(t, os.CopyFS(copied, os.DirFS(dir)))
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(dir, link))
	for second, reason := range map[string]string{copied: "is a copy of", link: "is listed twice", dir: "is listed twice"} {
		n.settings = n.settings.With(listing(dir, second))
		n.checkRefuses(reason)
	}
	n.settings = n.settings.With(listing(copied)) // a volume may move
	must(t, n.start())
	n.checkHolds(block)

	n.stop()
	must(t, os.Remove(filepath.Join(copied, "datanode-1/volume.json")))
	n.checkRefuses("holds replicas but no volume.json")
}

func TestListingDirectoriesHidesNothingStoredBefore(t *testing.T) {
	n, dir := startNode(t, nil), t.TempDir()
	before := n.put(1, 1, large)
	n.settings = n.settings.With(listing(dir))
	must(t, n.start())
	after := n.put(2, 1, large)
	n.checkHolds(before, after)
	_, err := os.Stat(filepath.Join(dir, "datanode-1/blocks/00/blk_2"))
	must(t, err)
}

func TestDatanodesOfOneHostShareTheirSettings(t *testing.T) {
	dirs := []string{t.TempDir(), t.TempDir()}
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1, Datanodes: 3}, listing(dirs...))
	must(t, upload(cluster.FS(cluster.ClientConfig(nil)), "/f", make([]byte, large)))
	if replicas, _ := filepath.Glob(filepath.Join(filepath.Dir(dirs[0]), "*/datanode-?/blocks/*/*.sums")); len(replicas) != 3 {
		t.Errorf("the replicas are %q", replicas)
	}
}

func TestPowerCutKeepsWhatAClientHasSyncedOnANewVolume(t *testing.T) {
	n := newNode(t, nil)
	disk := n.simulate()
	dir := filepath.Join(disk.Dir, "disk")
	must(t, errors.Join(n.disk.MkdirAll(dir), n.disk.Mkdir(filepath.Join(dir, "datanode-1")))) // as a person would, with no sync
	n.settings = n.settings.With(listing(dir))
	must(t, n.start())
	closed, open := []*fspb.Block{n.put(1, 1, small), n.put(2, 1, large)}, &fspb.Block{Id: 3, Stamp: 1, Length: 100_000}
	w, err := n.begin(open)
	must(t, err)
	must(t, errors.Join(w.Write(contents(open)), w.Flush(nil, true)))
	image := disk.Cut(simdisk.Always(simdisk.Nothing))
	w.Abort()

	n.restartFrom(disk, image)
	n.checkHolds(closed...)
	if data, err := n.read(open); err != nil || !slices.Equal(data, contents(open)) {
		t.Errorf("the open replica gives %d bytes and %v", len(data), err)
	}
}

func TestFullDiskFailsWritesWithItsReasonButNotReadsOrDeletes(t *testing.T) {
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1}, conf.Settings{conf.Heartbeat.Name: "100ms"})
	n := newNode(t, cluster.Settings)
	disk := n.simulate()
	must(t, n.start())
	fsys := cluster.FS(cluster.ClientConfig(nil))
	data := contents(&fspb.Block{Length: large})
	must(t, errors.Join(upload(fsys, "/kept", data), upload(fsys, "/removed", data)))

	disk.Fill(true)
	refusal := fmt.Sprint(upload(fsys, "/refused", data)) // from the namenode, if a report has come first
	if !strings.Contains(refusal, n.at.Service) || !strings.Contains(refusal, "disk is full") && !strings.Contains(refusal, " 0 bytes free") {
		t.Errorf("a write gets %s", refusal)
	}
	if got, err := fs.ReadFile(fsys, "kept"); err != nil || !slices.Equal(got, data) {
		t.Errorf("a read gets %d bytes and %v", len(got), err)
	}
	must(t, fsys.Remove("/removed"))
	minicluster.Eventually(t, "the replica is deleted", func() bool {
		replicas, _ := filepath.Glob(filepath.Join(n.dir, "blocks/*/*.sums"))
		return len(replicas) == 1
	})

	disk.Fill(false)
	minicluster.Eventually(t, "writes resume", func() bool { return upload(fsys, "/resumed", data) == nil })
}
