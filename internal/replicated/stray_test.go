package replicated

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// stray turns one pointer of a database to an old version of what it points to. Few flipped bits happen to do that.
type stray struct {
	offset  int
	pointer uint32
	key     []byte // the first that it leads to
}

func (s stray) write(t *testing.T, dir string) {
	file, err := os.OpenFile(filepath.Join(dir, stateFile), os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt(native.AppendUint32(nil, s.pointer), int64(s.offset))
	must(t, errors.Join(err, file.Close()))
}

// strayFinder reads bbolt's format by itself, so that it shares no mistake with the checks.
type strayFinder struct {
	file  []byte
	found map[string][]stray // by the kind of pointer
}

func (f *strayFinder) number(offset int) int { return int(native.Uint32(f.file[offset:])) }

func (f *strayFinder) isLeaf(page int) bool { return native.Uint16(f.file[page+8:]) == 2 }

func (f *strayFinder) leafKey(element int) (start, end int) {
	start = element + f.number(element+4)
	return start, start + f.number(element+8)
}

// latestMeta returns the offset of the meta page with the later transaction.
func latestMeta(file []byte) int {
	if native.Uint64(file[samplePage+64:]) > native.Uint64(file[64:]) {
		return samplePage
	}
	return 0
}

func findStrays(file []byte) map[string][]stray {
	f := strayFinder{file, map[string][]stray{}}
	f.page(f.number(latestMeta(file)+32)*samplePage, "bucket")
	return f.found
}

func (f *strayFinder) page(page int, kind string) {
	for i := range int(native.Uint16(f.file[page+10:])) {
		element := page + 16 + 16*i
		if !f.isLeaf(page) {
			f.oldLeaves(element + 8)
			f.page(f.number(element+8)*samplePage, kind)
			continue
		}
		start, end := f.leafKey(element)
		key := f.file[start:end]
		for old := end; len(key) > 1 && bytes.Contains(f.file[old:], key); old += len(key) {
			old += bytes.Index(f.file[old:], key)
			f.found[kind] = append(f.found[kind], stray{element + 4, uint32(old - element), key})
		}
		if kind == "bucket" && f.number(end) == 0 {
			f.page(end+16, "record in a bucket without a page")
		} else if kind == "bucket" {
			f.page(f.number(end)*samplePage, "record")
		}
	}
}

func (f *strayFinder) oldLeaves(pointer int) {
	firstKey := func(page int) []byte {
		if !f.isLeaf(page) {
			return nil
		}
		start, end := f.leafKey(page + 16)
		return f.file[start:end]
	}
	current := f.number(pointer) * samplePage
	for page, key := 2*samplePage, firstKey(current); key != nil && page < len(f.file); page += samplePage {
		if page != current && bytes.Equal(firstKey(page), key) {
			f.found["leaf"] = append(f.found["leaf"], stray{pointer, uint32(page / samplePage), key})
		}
	}
}

func TestOldVersionOnAFreePageNeverPassesForCurrent(t *testing.T) {
	t.Parallel()
	random, dir := newRandom(t), t.TempDir()
	tried := map[string]int{}
	for try := 0; try < 2 || len(tried) < 4; try++ { // a pointer only goes forwards, and the old versions may all lie behind it
		revisions := [][]int{threeLevels, {1, 1, 0, 0}}[try%2]
		file, models, _ := sampleDatabase(t, random, revisions...)
		found := findStrays(file)
		for _, kind := range slices.Sorted(maps.Keys(found)) {
			for range min(4*len(found[kind]), *flips/8+1) {
				tried[kind]++
				stray := found[kind][random.IntN(len(found[kind]))]
				err := outliveStray(t, dir, file, models, stray, random)
				if t.Failed() || err != nil && !errors.Is(err, fault.Corrupt) {
					t.Fatalf("with the pointer to the %s %.8q set to %d: %v", kind, stray.key, stray.pointer, err)
				}
			}
		}
	}
}

// outliveStray does the damage before or after a start. It then reads, writes, starts again and reads, and fails the test at a wrong result.
func outliveStray(t *testing.T, dir string, file []byte, models map[uint64]map[string]string, stray stray, random *rand.Rand) error {
	must(t, os.WriteFile(filepath.Join(dir, stateFile), file, 0o600))
	if random.IntN(2) == 0 {
		stray.write(t, dir)
	}
	s, err := openStore(plainDisk(dir))
	if err != nil {
		return err
	}
	stray.write(t, dir)
	models = maps.Clone(models)
	model, marked := maps.Clone(models[s.applied]), s.applied
	read := agrees(t, s, model)
	if random.IntN(4) == 0 {
		err = s.setSnapshotMark(&raftpb.Snapshot{Index: marked + 1})
	} else {
		err = revise(s, model, random, random.IntN(4))
		models[s.applied] = model
	}
	flushed := s.flushed
	must(t, s.close())
	s, reopened := openStore(plainDisk(dir))
	if reopened != nil {
		return reopened
	}
	defer s.close()
	mark, unread := s.snapshotMark()
	if s.applied < flushed || unread == nil && mark.GetIndex() < marked {
		t.Errorf("it has gone back from index %d to %d, or from mark %d to %d", flushed, s.applied, marked, mark.GetIndex())
	}
	return cmp.Or(agrees(t, s, models[s.applied]), err, read, unread)
}

// Raft would only log such an error, and a lagging member would wait for its snapshot for ever.
func TestDamageThatRaftMeetsEndsTheMember(t *testing.T) {
	t.Parallel()
	sound := openRepeatable(t, t.TempDir())
	must(t, sound.setSnapshotMark(&raftpb.Snapshot{Index: 1}))
	file := closedFile(t, sound)
	meta := file[latestMeta(file):]
	freelist, root := int(native.Uint32(meta[48:]))*samplePage, int(native.Uint32(meta[32:]))*samplePage
	for where, offset := range map[string]int{"free list": freelist, "root page": root + 20} {
		for name, read := range map[string]func(*store) error{
			"mark":     func(s *store) error { _, err := s.snapshotMark(); return err },
			"snapshot": (*store).verify,
		} {
			s := openWithStray(t, sound, file, stray{offset: offset, pointer: 999})
			var ended error
			s.disk.fail = func(err error) { ended = err }
			if err := read(s); !errors.Is(err, fault.Corrupt) || !errors.Is(ended, fault.Corrupt) {
				t.Errorf("with a damaged %s, reading the %s gives %v, and ends the member with %v", where, name, err, ended)
			}
			must(t, s.close())
		}
	}
}
