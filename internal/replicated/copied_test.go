package replicated

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// setKeys sets a range of the sample keys, or deletes it if value is nil, and flushes.
func setKeys(s *store, from, to int, value []byte) error {
	return errors.Join(s.update(func(tx *Tx) {
		s.applied++
		for n := from; n < to; n++ {
			tx.set(sampleKey(n), value)
		}
	}), s.flush())
}

// closedFile closes a store, and returns its database.
func closedFile(t *testing.T, s *store) []byte {
	must(t, s.close())
	file, err := os.ReadFile(s.path)
	must(t, err)
	return file
}

// openWithStray starts on a sound file, which is then damaged.
func openWithStray(t *testing.T, closed *store, file []byte, stray stray) *store {
	must(t, os.WriteFile(closed.path, file, 0o600))
	s, err := openStore(plainDisk(closed.disk.dir))
	must(t, err)
	stray.write(t, closed.disk.dir)
	return s
}

// bbolt copies a whole leaf to change one record, and the leaf beside it when that one has shrunk.
func TestFlushMakesNoOldRecordCurrent(t *testing.T) {
	t.Parallel()
	const keys = 36 // three leaves
	sound := openRepeatable(t, t.TempDir())
	for _, value := range []string{"old", "old", "new"} { // the third takes the pages of the first, so the second lies ahead
		must(t, setKeys(sound, 0, keys, []byte(value)))
	}
	file := closedFile(t, sound)
	strays := findStrays(file)["record"]
	for _, victim := range []int{6, keys / 2, keys - 4} { // the first leaf joins the one after it, and any other the one before
		found := slices.IndexFunc(strays, func(s stray) bool {
			return bytes.HasPrefix(file[s.offset-4+int(s.pointer):], []byte(sampleKey(victim)+"old"))
		})
		if found < 0 {
			t.Fatalf("no old version of key %d lies ahead of it", victim)
		}
		for n := range keys + 1 {
			for count, value := range map[int][]byte{1: []byte("put"), 8: []byte("put"), 9: nil} {
				s := openWithStray(t, sound, file, strays[found])
				if err := setKeys(s, n, n+count, value); !errors.Is(err, fault.Corrupt) {
					must(t, err)
					var got string
					if _, damage := s.view(func(tx *Tx) error { got = string(tx.Get(sampleKey(victim))); return nil }); !errors.Is(damage, fault.Corrupt) {
						t.Errorf("after %d changes from key %d, key %d is %q, with %v", count, n, victim, got, damage)
					}
				}
				must(t, s.close())
			}
		}
	}
}

// The mark of a group with long names takes a page of its own, while a small state still lies in the root page.
func TestNoCommitMakesAnOldMarkOrBucketCurrent(t *testing.T) {
	t.Parallel()
	mark := func(s *store) error {
		return s.setSnapshotMark(&raftpb.Snapshot{Index: s.applied + 1, Configuration: []byte(strings.Repeat("member", 200))})
	}
	commits := map[string]func(*store) error{"flush": func(s *store) error { return setKeys(s, 0, 1, []byte("v")) }, "mark": mark}
	tried := map[string]bool{}
	for flushes := range 4 { // so that the old versions lie ahead in some
		sound := openRepeatable(t, t.TempDir())
		for _, name := range slices.Concat(slices.Repeat([]string{"flush"}, flushes), []string{"mark", "flush", "mark"}) {
			must(t, commits[name](sound))
		}
		file := closedFile(t, sound)
		strays := findStrays(file)
		for _, stray := range slices.Concat(strays["bucket"], strays["record"]) {
			for name, commit := range commits {
				tried[string(stray.key)] = true
				s := openWithStray(t, sound, file, stray)
				if err := commit(s); !errors.Is(err, fault.Corrupt) {
					t.Errorf("with the pointer to %q set to %d, a %s gives %v", stray.key, stray.pointer, name, err)
				}
				must(t, s.close())
			}
		}
	}
	if !tried[string(dataBucket)] || !tried[string(markKey)] {
		t.Errorf("it has found old versions only of %v", tried)
	}
}
