package datanode_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/test/minicluster"
)

var writeFixture = flag.Bool("write-fixture", false, "write the directory of the current format; never that of a released one")

const (
	fixture     = "testdata/format-1"
	fixtureTerm = 7
)

var (
	finalizedInFixture = []*fspb.Block{
		{Id: 16, Stamp: 1}, {Id: 32, Stamp: 2, Length: small}, {Id: 1<<40 + 48, Stamp: 1 << 41, Length: 256<<10 + 100},
	}
	openInFixture    = []*fspb.Block{{Id: 64, Stamp: 3, Length: small}, {Id: 80, Stamp: 4, Length: 63_000}}
	deletedInFixture = &fspb.Block{Id: 96, Stamp: 5, Length: 10}
)

func makeFixture(t *testing.T) {
	n := startNode(t, nil)
	for _, block := range append(finalizedInFixture, deletedInFixture) {
		n.put(block.Id, block.Stamp, block.Length)
	}
	for _, block := range openInFixture {
		w, err := n.begin(block)
		must(t, err)
		data := contents(block)
		if len(data) > small { // the large one has a tail that its header does not cover
			must(t, errors.Join(w.Write(data[:len(data)-600]), w.Flush(nil, true)))
			data = data[len(data)-600:]
		}
		must(t, errors.Join(w.Write(data), w.Flush(nil, false)))
		w.Abort()
	}
	must(t, n.order(fixtureTerm, drop(deletedInFixture))().err)
	n.stop()
	must(t, errors.Join(os.RemoveAll(fixture), os.CopyFS(fixture, os.DirFS(n.dir))))
}

func TestDirectoryOfFormat1IsRead(t *testing.T) {
	if *writeFixture {
		makeFixture(t)
	}
	for _, summarized := range []bool{true, false} {
		n := newNode(t, nil)
		must(t, os.CopyFS(n.dir, os.DirFS(fixture)))
		if !summarized {
			must(t, os.Remove(filepath.Join(n.dir, "pack/0000000001.summary")))
		}
		minicluster.Eventually(t, "no other run of this test has the fixture's id", func() bool {
			err := n.start()
			if err != nil && !strings.Contains(err.Error(), "running datanode") {
				t.Fatal(err)
			}
			return err == nil
		})
		if listed := n.view().replicas; len(listed) != len(finalizedInFixture)+len(openInFixture) {
			t.Errorf("it lists %+v", listed)
		}
		n.checkHolds(finalizedInFixture...)
		for _, block := range openInFixture {
			if data, err := n.read(block); err != nil || !slices.Equal(data, contents(block)) || !n.view().has(&fspb.Block{Id: block.Id, Stamp: block.Stamp}) {
				t.Errorf("the open block %v gives %d bytes and %v", block, len(data), err)
			}
		}
		if o := n.order(fixtureTerm-1, admit(true))(); !errors.Is(o.err, fault.Superseded) {
			t.Errorf("an order of an earlier term gets %v", o.err)
		}
		for _, block := range finalizedInFixture {
			must(t, n.order(fixtureTerm, verify(block))().err)
		}
		n.stop()
	}
}

func TestDirectoryOfALaterFormatIsRefused(t *testing.T) {
	for _, name := range []string{"identity.json", "volume.json"} {
		n := startNode(t, nil)
		n.stop()
		path := filepath.Join(n.dir, name)
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.Replace(string(text), `"format": 1`, `"format": 2`, 1)), 0o600))
		n.checkRefuses("is in format 2")
	}
}
