package datanode_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/durable/simdisk"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// flip changes one byte of a replica, wherever that is kept.
func (n *node) flip(block *fspb.Block, offset int) {
	flipped := 0
	must(n.t, filepath.WalkDir(n.dir, func(path string, _ fs.DirEntry, err error) error {
		stored, _ := os.ReadFile(path) // or it is a directory
		if at := bytes.Index(stored, contents(block)[offset:offset+16]); at >= 0 {
			f, err := os.OpenFile(path, os.O_WRONLY, 0)
			must(n.t, err)
			defer f.Close()
			flipped++
			_, err = f.WriteAt([]byte{^stored[at]}, int64(at))
			return err
		}
		return err
	}))
	if flipped == 0 {
		n.t.Fatalf("block %v is nowhere", block)
	}
}

func (n *node) simulate() *simdisk.Disk {
	disk := simdisk.New(n.t)
	n.dir, n.disk = filepath.Join(disk.Dir, "datanode-1"), disk.Seam()
	return disk
}

func (n *node) restartFrom(disk *simdisk.Disk, image simdisk.Image) {
	n.stop()
	must(n.t, image.Restore(disk.Dir))
	n.disk = durable.Disk{}
	must(n.t, n.start())
}

func TestVerifyVouchesOnlyForASoundAndCurrentReplica(t *testing.T) {
	n := startNode(t, nil)
	sound, damaged, open := n.put(1, 5, large), n.put(2, 5, small), &fspb.Block{Id: 3, Stamp: 5}
	n.flip(damaged, 1000)
	w, err := n.begin(open)
	must(t, err)
	defer w.Abort()
	must(t, errors.Join(w.Write([]byte("open")), w.Flush(nil, true)))
	for i, c := range []struct {
		block *fspb.Block
		want  error
	}{
		{sound, nil}, {&fspb.Block{Id: 1, Stamp: 4, Length: 1}, nil}, {damaged, fault.Corrupt}, {open, fault.Busy}, {nil, fault.NotExist},
		{&fspb.Block{Id: 1, Stamp: 6}, fault.NotExist}, {&fspb.Block{Id: 1, Stamp: 5, Length: large + 1}, fault.Invalid},
	} {
		if o := n.order(1, verify(c.block))(); !errors.Is(o.err, c.want) || c.block == damaged && !o.view.replicas[2].corrupt {
			t.Errorf("case %d: got %+v, want %v", i, o, c.want)
		}
	}
	for _, relist := range []func(){n.hangUp, func() { must(t, n.start()) }} {
		if relist(); !n.view().replicas[2].corrupt || !n.view().has(sound) {
			t.Errorf("a fresh listing is %+v", n.view().replicas)
		}
	}
}

func TestFetchMendsAReplicaFromChunksThatSurviveSomewhere(t *testing.T) {
	n, other := startNode(t, nil), startNode(t, nil)
	for id, size := range map[uint64]int64{1: small, 2: large} {
		block := n.put(id, 5, size)
		other.put(id, 5, size)
		n.flip(block, 0)
		other.flip(block, 1100)
		n.order(1, verify(block))()
		if o := n.order(1, fetch(block, other))(); !errors.Is(o.err, fault.Corrupt) || !o.view.replicas[id].corrupt {
			t.Errorf("from one damaged source: %+v", o)
		}
		if o := n.order(1, fetch(block, other, n))(); o.err != nil || !o.view.has(block) {
			t.Errorf("from two: %+v", o)
		}
		must(t, n.start())
		n.checkHolds(block)
	}
	if files, _ := filepath.Glob(filepath.Join(n.dir, "blocks/*/*")); len(files) != 2 {
		t.Errorf("one large replica has the files %q", files)
	}
}

func TestFetchReplacesAStaleReplicaAndSparesANewerOne(t *testing.T) {
	n, source := startNode(t, nil), startNode(t, nil)
	n.put(1, 4, large)
	newer := n.put(2, 6, small)
	replaced, added, empty := source.put(1, 5, small), source.put(3, 5, large), source.put(4, 5, 0)
	for _, block := range []*fspb.Block{replaced, added, empty} {
		if o := n.order(1, fetch(block, source))(); o.err != nil || !o.view.has(block) {
			t.Errorf("block %v: %+v", block, o)
		}
	}
	if o := n.order(1, fetch(source.put(2, 5, small), source))(); !errors.Is(o.err, fault.Invalid) {
		t.Errorf("over a later stamp: %v", o.err)
	}
	if o := n.order(1, drop(&fspb.Block{Id: 2, Stamp: 5}))(); o.err != nil {
		t.Error(o.err)
	}
	n.checkHolds(replaced, added, empty, newer)
	if o := n.order(1, drop(added))(); o.err != nil || o.view.has(added) {
		t.Errorf("after a drop: %+v", o)
	}
}

func TestFetchesShareTheBandwidth(t *testing.T) {
	n, source := startNode(t, conf.Settings{conf.FetchBandwidth.Name: "4m"}), startNode(t, nil)
	first, second, begun := source.put(1, 1, large), source.put(2, 1, large), time.Now()
	a, b := n.order(1, fetch(first, source)), n.order(1, fetch(second, source))
	must(t, errors.Join(a().err, b().err))
	if least := (2*large - transfer.PacketSize) * time.Second / (4 << 20); time.Since(begun) < least {
		t.Errorf("they took %v, and the limit allows no less than %v", time.Since(begun), least)
	}
}

func TestReadOfAShortenedReplicaHasItReported(t *testing.T) {
	n := startNode(t, nil)
	block := n.put(1, 1, large)
	must(t, os.Truncate(filepath.Join(n.dir, "blocks/00/blk_1"), large-1))
	if _, err := n.read(block); !errors.Is(err, fault.Corrupt) {
		t.Errorf("the read gives %v", err)
	}
	n.await("it is reported", func(v view) bool { return v.replicas[1].corrupt })
}

func TestScannerReportsDamage(t *testing.T) {
	n := startNode(t, conf.Settings{conf.ScanPeriod.Name: "10ms"})
	n.flip(n.put(1, 1, small), 0)
	n.await("it is reported", func(v view) bool { return v.replicas[1].corrupt })
}

func TestAdmitFollowsTheReportOfEachStartedReplica(t *testing.T) {
	n, source := startNode(t, nil), startNode(t, nil)
	w, err := n.begin(&fspb.Block{Id: 1, Stamp: 1})
	must(t, err)
	defer w.Abort()
	closed := n.order(1, admit(false))
	must(t, n.order(1, fetch(source.put(2, 1, small), source))().err)
	if err := n.write(&fspb.Block{Id: 3, Stamp: 1}); err == nil || !strings.Contains(err.Error(), "takes no new replica") {
		t.Errorf("a new replica gets %v", err)
	}
	must(t, errors.Join(w.Write([]byte("late")), w.Flush(nil, false)))
	if o := closed(); o.err != nil || o.view.replicas[1].stamp != 1 {
		t.Errorf("the outcome is %+v", o)
	}
	must(t, n.order(1, admit(true))().err)
	n.put(3, 1, small)
}

func TestDeposedLeaderIsRefusedAfterAPowerCut(t *testing.T) {
	n := newNode(t, nil)
	disk := n.simulate()
	must(t, n.start())
	block := n.put(1, 1, small)
	must(t, n.order(7, verify(block))().err)
	image := disk.Cut(simdisk.Always(simdisk.Nothing))
	for range 2 {
		n.delete(6, block)
		if o := n.order(6, drop(block))(); !errors.Is(o.err, fault.Superseded) {
			t.Errorf("its drop gets %v", o.err)
		}
		n.checkHolds(block)
		n.restartFrom(disk, image)
	}
	n.current().orders.Push(&fspb.Order{Cluster: "another", Term: 9, Delete: []*fspb.Block{block}})
	must(t, n.order(7, verify(block))().err)
}

func TestOrderIsRefusedIfItsTermCannotBeStored(t *testing.T) {
	n := newNode(t, nil)
	disk := n.simulate()
	must(t, n.start())
	block := n.put(1, 1, small)
	disk.Hook(func(call durable.Call) error {
		if call.Op == durable.OpSync && filepath.Base(call.Path) == "term" {
			return syscall.EIO
		}
		return nil
	})
	if o := n.order(7, drop(block))(); o.err == nil {
		t.Error("it has obeyed")
	}
	disk.Hook(nil)
	must(t, n.order(7, verify(block))().err)
	if stored := disk.Cut(simdisk.Always(simdisk.Nothing))["datanode-1/term"]; stored[7] != 7 {
		t.Errorf("the disk has the term %x", stored)
	}
}

// holdRemovals makes each wait until release is called, and closes reached at the first.
func (n *node) holdRemovals() (reached <-chan struct{}, release func()) {
	first, released := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(first) })
	n.disk.Before = func(call durable.Call) error {
		if call.Op == durable.OpRemove && strings.HasPrefix(filepath.Base(call.Path), "blk_") {
			reach()
			<-released
		}
		return nil
	}
	release = sync.OnceFunc(func() { close(released) })
	n.t.Cleanup(release)
	return first, release
}

func TestSlowDeletesHoldUpNeitherHeartbeatsNorWrites(t *testing.T) {
	n := newNode(t, conf.Settings{conf.Heartbeat.Name: "5ms"})
	reached, _ := n.holdRemovals()
	must(t, n.start())
	n.delete(1, n.put(1, 1, large))
	<-reached
	n.put(2, 1, large)
	before := n.view().beats
	n.await("its heart beats", func(v view) bool { return v.beats > before+2 })
}

func TestNewTermWaitsForADeleteUnderWay(t *testing.T) {
	n := newNode(t, conf.Settings{conf.Heartbeat.Name: "5ms"})
	reached, release := n.holdRemovals()
	must(t, n.start())
	first, second := n.put(1, 1, large), n.put(2, 1, large)
	dropped := n.order(1, drop(first))
	<-reached
	admitted, before := n.order(2, admit(false)), n.view().beats
	n.await("its heart beats", func(v view) bool { return v.beats > before+5 })
	n.put(3, 1, small)
	release()
	must(t, errors.Join(dropped().err, admitted().err))
	n.checkHolds(second)
}

func TestOrdersDieWithTheirStream(t *testing.T) {
	n, source := startNode(t, conf.Settings{conf.FetchBandwidth.Name: "1k"}), startNode(t, nil)
	old := n.put(1, 1, large)
	n.order(1, fetch(source.put(1, 2, large), source))
	must(t, n.order(1, verify(old))().err)
	n.hangUp() // it attaches again only once the fetch has ended
	n.checkHolds(old)
	if files, _ := filepath.Glob(filepath.Join(n.dir, "blocks/*/*")); len(files) != 2 {
		t.Errorf("one replica has the files %q", files)
	}
}

func TestRackComesFromTheSettingOrTheScript(t *testing.T) {
	n := startNode(t, conf.Settings{conf.Rack.Name: "left"})
	if rack := n.view().self.Rack; rack != "/left" {
		t.Errorf("its rack is %q", rack)
	}
	script := filepath.Join(t.TempDir(), "topology")
	n.settings[conf.TopologyScript.Name] = script
	host, _, _ := strings.Cut(n.at.Service, ":")
	for body, refusal := range map[string]string{`echo "/of-$1"`: "", "echo no table >&2; exit 3": "exit status 3 no table", "true": "it must print one name"} {
		must(t, os.WriteFile(script, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
		if refusal != "" {
			n.checkRefuses(refusal)
		} else if must(t, n.start()); n.view().self.Rack != "/of-"+host {
			t.Errorf("its rack is %q", n.view().self.Rack)
		}
	}
}
