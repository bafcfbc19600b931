package replicated

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	bolt "go.etcd.io/bbolt"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

var (
	flips     = flag.Int("flips", 300, "how many bits each test of random damage flips, one at a time")
	fixedSeed = flag.Uint64("seed", 0, "repeats a random test")
)

func newRandom(t *testing.T) *rand.Rand {
	seed := cmp.Or(*fixedSeed, rand.Uint64())
	t.Log("seed", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// sampleKey is long, so that a few hundred make a tree of three levels.
func sampleKey(n int) string { return fmt.Sprintf("%04d", n) + strings.Repeat("k", 250) }

const (
	sampleKeys = 400
	samplePage = 4096 // whatever the host's is
)

// threeLevels are the numbers of changes in the flushes that make such a tree.
var threeLevels = []int{1000, 300, 20, 20}

// revise sets or deletes some keys, in the store and in its model.
func revise(s *store, model map[string]string, random *rand.Rand, count int) error {
	return errors.Join(s.update(func(tx *Tx) {
		s.applied++
		for range count {
			if key := sampleKey(random.IntN(sampleKeys)); random.IntN(4) == 0 {
				tx.Delete(key)
				delete(model, key)
			} else {
				model[key] = fmt.Sprint(s.applied)
				tx.Put(key, []byte(model[key]))
			}
		}
	}), s.flush())
}

// agrees makes each read on its own, and fails the test if one is wrong. It returns the first damage that any has met.
func agrees(t *testing.T, s *store, model map[string]string) (first error) {
	t.Helper()
	check := func(what, want string, read func(*Tx) string) {
		var got string
		_, damage := s.view(func(tx *Tx) error { got = read(tx); return nil })
		if first = cmp.Or(first, damage); damage == nil && got != want {
			t.Errorf("%.20s gave %.20q, want %.20q", what, got, want)
		}
	}
	var pairs []string
	for n := range sampleKeys {
		key := sampleKey(n)
		check(key, model[key], func(tx *Tx) string { return string(tx.Get(key)) })
		if value, has := model[key]; has {
			pairs = append(pairs, key+"="+value)
		}
	}
	check("the scan", strings.Join(pairs, ""), func(tx *Tx) string { return strings.Join(scan(tx, "", ""), "") })
	return first
}

// openRepeatable opens a store that takes its lowest free pages first, not random ones, so that a seed gives one file.
func openRepeatable(t *testing.T, dir string) *store {
	blank, err := openBolt(filepath.Join(dir, stateFile), bolt.Options{PageSize: samplePage})
	must(t, err)
	must(t, blank.close())
	s, err := openStore(plainDisk(dir))
	must(t, err)
	must(t, s.db.close())
	s.db, err = openBolt(s.path, bolt.Options{FreelistType: bolt.FreelistArrayType, InitialMmapSize: 1 << 30})
	must(t, err)
	return s
}

// sampleDatabase returns a file whose free pages hold old versions, what it held at each index, and where its structure lies.
func sampleDatabase(t *testing.T, random *rand.Rand, revisions ...int) (file []byte, models map[uint64]map[string]string, structure []int) {
	s := openRepeatable(t, t.TempDir())
	defer s.close()
	model, models := map[string]string{}, map[uint64]map[string]string{}
	for _, count := range revisions {
		must(t, s.setSnapshotMark(&raftpb.Snapshot{Index: s.applied + 1}))
		must(t, revise(s, model, random, count))
		models[s.applied] = maps.Clone(model)
	}
	file, err := os.ReadFile(s.path)
	must(t, err)
	must(t, s.db.View(func(tx *bolt.Tx) error {
		size := s.db.Info().PageSize
		file = file[:tx.Size()]
		for id := range len(file) / size {
			page, err := tx.Page(id)
			must(t, err)
			length := map[string]int{"meta": 80, "freelist": 16 + 8*page.Count, "leaf": 48, "branch": 16 + 16*page.Count}[page.Type]
			if id == int(tx.Cursor().Bucket().Root()) {
				length = 250
			}
			for offset := range length {
				structure = append(structure, id*size+offset)
			}
			for i := 0; page.Type == "branch" && i < page.Count; i++ { // the digits of each key
				element := id*size + pageHeader + i*branchElement
				key := element + int(native.Uint32(file[element:]))
				structure = append(structure, key, key+1, key+2, key+3)
			}
		}
		return nil
	}))
	return file, models, structure
}

func TestFlippedBitInTheDatabaseIsNamedOrHarmless(t *testing.T) {
	t.Parallel()
	random, dir := newRandom(t), t.TempDir()
	file, models, structure := sampleDatabase(t, random, threeLevels...)
	named := 0
	for flip := range *flips {
		offset, bit := structure[random.IntN(len(structure))], random.IntN(8)
		if flip%4 == 0 {
			offset = random.IntN(len(file))
		}
		file[offset] ^= 1 << bit
		must(t, os.WriteFile(filepath.Join(dir, stateFile), file, 0o600))
		file[offset] ^= 1 << bit
		s, err := openStore(plainDisk(dir))
		if err == nil {
			model := maps.Clone(models[s.applied]) // a damaged meta page leaves the commit before, and the log has the rest
			err = agrees(t, s, model)
			// A flush that gets past the damage must not make it look sound.
			err = cmp.Or(revise(s, model, random, 20), agrees(t, s, model), err)
			must(t, s.close())
		}
		if err != nil {
			named++
		}
		if t.Failed() || err != nil && (!errors.Is(err, fault.Corrupt) || !strings.Contains(err.Error(), stateFile)) {
			t.Fatalf("bit %d of byte %d: %v", bit, offset, err)
		}
	}
	if t.Log(named, "flips were named"); named < *flips/4 {
		t.Error("too few flips have hit anything")
	}
}

func TestTruncatedDatabaseIsNamed(t *testing.T) {
	random, dir := newRandom(t), t.TempDir()
	file, models, _ := sampleDatabase(t, random, threeLevels...)
	path := filepath.Join(dir, stateFile)
	for _, length := range []int{1, 100, 4096, 5000, 8192, 16384, len(file) / 2, len(file) - 1} {
		must(t, os.WriteFile(path, file[:length], 0o600))
		if _, err := openStore(plainDisk(dir)); !errors.Is(err, fault.Corrupt) {
			t.Errorf("cut to %d bytes, it opens with %v", length, err)
		}
	}
	for _, length := range []int64{16384, 0} { // while it is mapped
		must(t, os.WriteFile(path, file, 0o600))
		s, err := openStore(plainDisk(dir))
		must(t, err)
		must(t, os.Truncate(path, length))
		if err := agrees(t, s, models[s.applied]); !errors.Is(err, fault.Corrupt) {
			t.Errorf("cut to %d bytes while it is open, reads give %v", length, err)
		}
		if err := revise(s, map[string]string{}, random, 20); !errors.Is(err, fault.Corrupt) {
			t.Errorf("cut to %d bytes while it is open, a flush gives %v", length, err)
		}
		s.close()
	}
}

// readLog returns every entry of a stopped member's log, with its term and vote.
func readLog(t *testing.T, dir string) (contents []string, err error) {
	state, err := openStore(plainDisk(dir))
	must(t, err)
	defer state.close()
	log, err := openLog(t.Context(), state, 1024, hclog.NewNullLogger())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	first, _ := log.FirstIndex()
	last, _ := log.LastIndex()
	for index := first; index <= last && err == nil; index++ {
		var entry raft.Log
		err = log.GetLog(index, &entry)
		contents = append(contents, fmt.Sprint(entry.Index, entry.Term, entry.Type, string(entry.Data)))
	}
	return append(contents, fmt.Sprint(log.meta.facts().Raft)), err
}

func TestDamageToAFileOfTheLogIsNamedOrHarmless(t *testing.T) {
	lone, random := newMembers(t, 1), newRandom(t)
	m := lone[0]
	m.config.Retain = 20
	start(m)
	count(lone, 1, 30).cutLog()
	count(lone, 31, 45).stop()
	want, err := readLog(t, m.config.Dir)
	must(t, err)
	dir, files := filepath.Join(m.config.Dir, "log"), map[string][]byte{}
	paths, err := filepath.Glob(dir + "/*")
	must(t, err)
	for _, path := range paths {
		files[path], err = os.ReadFile(path)
		must(t, err)
	}
	for try := range *flips {
		path := paths[random.IntN(len(paths))]
		offset, harmed := random.IntN(len(files[path])), slices.Clone(files[path])
		switch try % 10 {
		case 0:
			err = os.Remove(path)
		case 1:
			err = os.Truncate(path, int64(offset))
		default:
			harmed[offset] ^= 1 << random.IntN(8)
			err = os.WriteFile(path, harmed, 0o600)
		}
		must(t, err)
		if got, err := readLog(t, m.config.Dir); !errors.Is(err, fault.Corrupt) && (err != nil || !slices.Equal(got, want)) {
			t.Fatalf("try %d, at byte %d of %s: got %d of %d entries, and %v", try, offset, path, len(got), len(want), err)
		}
		must(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
		for path, contents := range files {
			must(t, os.WriteFile(path, contents, 0o600))
		}
	}
}

func TestSnapshotDamagedOnItsWayIsDropped(t *testing.T) {
	lone, random := newMembers(t, 1), newRandom(t)
	start(lone...)
	m := count(lone, 1, 3)
	m.cutLog()
	meta, stream, err := (&snapshots{m.Group}).Open("")
	must(t, err)
	sent, err := io.ReadAll(stream)
	must(t, err)
	receive := func(arrived []byte) error {
		sink, err := (&snapshots{m.Group}).Create(meta.Version, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil)
		must(t, err)
		_, err = sink.Write(arrived)
		return errors.Join(err, sink.Close())
	}
	for range 20 {
		flipped := slices.Clone(sent)
		flipped[random.IntN(len(sent))] ^= 1 << random.IntN(8)
		for _, arrived := range [][]byte{flipped, sent[:4+random.IntN(len(sent)-4)]} {
			if err := receive(arrived); !errors.Is(err, fault.Corrupt) {
				t.Fatalf("got %v", err)
			}
		}
	}
	if _, err := os.Stat(m.store.incomingPath()); err == nil {
		t.Error("it has been kept")
	}
	must(t, receive(sent))
	count(lone, 3, 4)
}

func TestDamagedLeaderSendsNoSnapshotAndIsRebuilt(t *testing.T) {
	all := newMembers(t, 3)
	start(all...)
	lagging := without(all, count(all, 1, 1))[0]
	lagging.stop()
	stroke(all, 100, "landmark", 1)
	leader := count(all, 2, 30)
	leader.cutLog()
	contents, err := os.ReadFile(leader.store.path)
	must(t, err)
	file, err := os.OpenFile(leader.store.path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	for end := len(contents); bytes.Contains(contents[:end], []byte("landmark|")); {
		end = bytes.LastIndex(contents[:end], []byte("landmark|"))
		_, err := file.WriteAt([]byte("L"), int64(end))
		must(t, err)
	}
	start(lagging)
	if eventually(t, "the leader ends", leader.hasEnded); !errors.Is(leader.err, fault.Corrupt) || !strings.Contains(leader.err.Error(), `"Landmark" in state.db`) {
		t.Fatalf("it ended with %v", leader.err)
	}
	must(t, os.RemoveAll(leader.config.Dir))
	start(leader)
	stroke(all, 101, "landmark", 2)
	compare(all)
}
