package replica

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
)

const stamp = 5

// disk is a store, with what it should hold.
type disk struct {
	*testing.T
	dir   string
	store *Store
	want  map[uint64][]byte
}

func newDisk(t *testing.T) *disk {
	d := &disk{T: t, dir: t.TempDir(), want: map[uint64][]byte{}}
	d.open()
	t.Cleanup(func() { d.store.Close() })
	return d
}

func (d *disk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *disk) open() {
	store, err := Open(d.dir, "salt", slog.New(slog.DiscardHandler))
	d.must(err)
	d.store = store
}

func (d *disk) reopen() {
	d.Helper()
	d.store.Close()
	d.open()
	d.check()
}

func pattern(id uint64, size int) []byte {
	return bytes.Repeat([]byte{byte(id), 'g', 'd', 'f', 'R', byte(id >> 8), 1}, size/7+1)[:size]
}

func (d *disk) begin(id uint64, data []byte) *Writer {
	w, err := d.store.Create(id, stamp)
	d.must(err)
	for packet := range slices.Chunk(data, 128<<10) {
		d.must(w.Append(w.info.Length, transfer.AppendSums(nil, packet), packet))
	}
	return w
}

func (d *disk) put(id uint64, data []byte) {
	w := d.begin(id, data)
	d.must(errors.Join(w.Finalize(), w.Close()))
	d.want[id] = data
}

func (d *disk) delete(id uint64) {
	d.must(d.store.Delete([]Info{{ID: id, Stamp: stamp}}))
	delete(d.want, id)
}

func (d *disk) check() {
	d.Helper()
	if replicas, _ := d.store.Usage(); replicas != len(d.want) {
		d.Errorf("it holds %d replicas, want %v", replicas, slices.Sorted(maps.Keys(d.want)))
	}
	for id, want := range d.want {
		r, err := d.store.Open(id, stamp)
		d.must(err)
		data, _ := io.ReadAll(io.NewSectionReader(r.Data, r.DataOffset, r.Length))
		sums, _ := io.ReadAll(io.NewSectionReader(r.Sums, r.SumsOffset, transfer.SumsLength(r.Length)))
		if r.Close(); !bytes.Equal(data, want) || !bytes.Equal(sums, transfer.AppendSums(nil, want)) {
			d.Errorf("replica %d has the wrong data or checksums", id)
		}
	}
}

func (d *disk) edit(path string, change func([]byte) []byte) {
	contents, err := os.ReadFile(path)
	d.must(err)
	d.must(os.WriteFile(path, change(contents), 0o600))
}

func TestReplicasAndDeletesOutliveARestart(t *testing.T) {
	d := newDisk(t)
	for id, size := range []int{0, 1, 513, packLimit, packLimit + 1, writeBackStep + packLimit + 1, 7, 2 * packLimit} {
		d.put(uint64(id), pattern(uint64(id), size))
	}
	d.delete(6)
	d.delete(7)
	d.check()
	d.reopen()
}

func TestStampsAndOffsetsAreChecked(t *testing.T) {
	d := newDisk(t)
	d.put(1, pattern(1, 10))
	d.must(d.store.Delete([]Info{{ID: 1, Stamp: stamp - 1}}))
	w := d.begin(2, pattern(2, 10))
	_, newer := d.store.Open(1, stamp+1)
	_, finalized := d.store.Create(1, stamp)
	_, beingWritten := d.store.Create(2, stamp)
	for i, c := range []struct{ err, want error }{
		{newer, fault.NotExist}, {finalized, fault.Exist}, {beingWritten, fault.Exist},
		{w.Append(10, nil, nil), fault.Invalid}, {w.Append(512, nil, nil), fault.Invalid},
	} {
		if !errors.Is(c.err, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.err, c.want)
		}
	}
	d.check()
}

func TestDamageInThePackCostsOnlyItsOwnRecord(t *testing.T) {
	size := int(recordSize(1000))
	for name, c := range map[string]struct {
		lost   uint64
		damage func([]byte) []byte
	}{
		"torn body":      {2, func(b []byte) []byte { return b[:len(b)-1] }},
		"torn header":    {2, func(b []byte) []byte { return b[:2*size+10] }},
		"flipped length": {1, func(b []byte) []byte { b[size+27] ^= 1; return b }},
		"flipped magic":  {0, func(b []byte) []byte { b[0] ^= 1; return b }},
		// As when a user stores a segment: a record that is sound, but not in its place.
		"copied record": {1, func(b []byte) []byte { return slices.Concat(b[:size], b[:size], b[2*size:], b[size:2*size]) }},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDisk(t)
			for id := range uint64(3) {
				d.put(id, pattern(id, 1000))
			}
			d.edit(d.store.pack.path(1), c.damage)
			delete(d.want, c.lost)
			d.reopen()
			d.put(9, pattern(9, 1000))
			d.reopen()
		})
	}
}

func TestCompactionKeepsTheLiveAndRevivesNothing(t *testing.T) {
	d := newDisk(t)
	const count = 3 * segmentSize / packLimit / 2
	for id := range uint64(count) {
		d.put(id, pattern(id, packLimit))
	}
	changes := wake.NewQueue[Change]()
	d.store.Watch(changes)
	for id := range uint64(count) {
		if id%10 != 0 {
			d.delete(id)
		}
	}
	d.check()
	if _, err := os.Stat(d.store.pack.path(1)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the oldest segment is still there: %v", err)
	}
	if got := changes.Drain(); len(got) != count-len(d.want) {
		t.Errorf("%d changes were reported, want just the %d deletes", len(got), count-len(d.want))
	}
	d.reopen()
}

func TestUnfinishedLargeReplicaIsRemoved(t *testing.T) {
	d := newDisk(t)
	d.must(d.begin(1, pattern(1, 2*packLimit)).Close())
	d.begin(2, pattern(2, writeBackStep+packLimit)).files.close() // the process ends
	d.reopen()
	if left, _ := filepath.Glob(filepath.Join(d.dir, FilesDir, "*", "*")); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestDamagedHeaderOrStrayFileDeletesNothing(t *testing.T) {
	d := newDisk(t)
	d.put(1, pattern(1, 2*packLimit))
	d.put(2, pattern(2, 2*packLimit))
	d.must(os.WriteFile(d.store.files.dataPath(1)+sumsSuffix+".bak", nil, 0o600))
	d.edit(d.store.files.dataPath(2)+sumsSuffix, func(b []byte) []byte { b[20] ^= 1; return b })
	delete(d.want, 2)
	d.reopen()
	_, err := os.Stat(d.store.files.dataPath(2))
	d.must(err)
}

func FuzzParsePack(f *testing.F) {
	p := &pack{salt: []byte("salt"), log: slog.New(slog.DiscardHandler)}
	sound := p.appendRecord(nil, record{Change{Info: Info{1, 1, 3}}, []byte("sums"), []byte("abc")}, place{1, 0})
	sound = p.appendRecord(sound, record{Change: Change{Info{ID: 1}, true}}, place{1, uint32(len(sound))})
	f.Add(sound)
	f.Add(sound[:35])
	f.Add(p.appendHeader(nil, Change{Info: Info{Length: -1}}, place{1, 0}))
	f.Fuzz(func(t *testing.T, contents []byte) {
		for _, found := range p.parse(1, contents) {
			if !bytes.HasPrefix(contents[found.place.offset:], p.appendRecord(nil, found.record, found.place)) {
				t.Fatalf("the record %v is not what lies at its place", found)
			}
		}
	})
}
