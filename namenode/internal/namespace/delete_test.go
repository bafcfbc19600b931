package namespace

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

func TestKillDuringALargeDeleteResumesAndSparesWhatWasMovedOut(t *testing.T) {
	m := newMachine(t)
	m.mustApply(mkdir("/doomed/dear", true))
	dear := m.mustApply(create("/doomed/dear/f", false, false)).Added.Block.Id
	var doomed []uint64
	for n := range 2 * freeStep {
		doomed = append(doomed, m.mustApply(create(fmt.Sprint("/doomed/", n), false, false)).Added.Block.Id)
	}
	m.must(m.group.Flush()) // so that the database still has the old entry of what is moved
	m.mustApply(rename("/doomed/dear", "/dear", false))
	m.mustApply(remove("/doomed", true))
	m.mustApply(mkdir("/doomed", false))
	var freed []uint64
	kills := 0
	for more := true; more; kills++ {
		endFlush := m.holdFlush()
		var step []uint64
		step, more = m.freeGarbage()
		freed = append(freed, step...)
		endFlush(true)
		if kills%2 == 0 {
			m.must(m.group.Flush())
		}
	}
	if slices.Sort(freed); kills < 3 || !slices.Equal(freed, doomed) {
		t.Errorf("over %d kills %d blocks were freed, want each of %d once", kills, len(freed), len(doomed))
	}
	if names := slices.Sorted(maps.Keys(m.contents())); !slices.Equal(names, []string{"/", "/dear", "/dear/f", "/doomed"}) {
		t.Errorf("the names are %.100q", names)
	}
	m.mustApply(remove("/dear", true))
	m.mustApply(remove("/doomed", false))
	if last := m.wantOnlyTheRoot(); !slices.Equal(last, []uint64{dear}) {
		t.Errorf("the moved tree held blocks %v, want %d", last, dear)
	}
}

func TestWideTreeOfEveryKindOfEntryIsFreedInSteps(t *testing.T) {
	m := newMachine(t)
	m.mustApply(mkdir("/wide", false))
	var blocks []uint64
	write := func(name string) {
		file := m.mustApply(create(name, false, false))
		m.mustApply(&fspb.Command{Change: &fspb.Command_Complete{Complete: &fspb.CompleteRequest{File: file.Status.Id, Last: filled(file)}}})
		blocks = append(blocks, file.Added.Block.Id)
	}
	for n := range 2*freeStep + 100 {
		switch name := fmt.Sprint("/wide/", n); n % 20 {
		case 0:
			m.mustApply(mkdir(name, false))
		case 1:
			m.mustApply(mkdir(name, false))
			write(name + "/inner")
		case 2:
			write(name)
			write(name + ".second")
			m.mustApply(concat(name, name+".second"))
		default:
			write(name)
		}
	}
	m.mustApply(remove("/wide", true))
	if freed := slices.Sorted(slices.Values(m.wantOnlyTheRoot())); !slices.Equal(freed, blocks) {
		t.Errorf("%d blocks were freed, want each of %d once", len(freed), len(blocks))
	}
}

func TestCrossedRenamesMakeNoCycle(t *testing.T) {
	m := newMachine(t)
	m.mustApply(mkdir("/a/in", true))
	m.mustApply(mkdir("/b/in", true))
	defer m.holdFlush()(false)
	var errs [2]error
	var renaming sync.WaitGroup
	renaming.Go(func() { _, errs[0] = m.apply(rename("/a", "/b/in/a", false)) })
	renaming.Go(func() { _, errs[1] = m.apply(rename("/b", "/a/in/b", false)) })
	if renaming.Wait(); (errs[0] == nil) == (errs[1] == nil) || len(m.contents()) != 5 {
		t.Fatalf("the renames gave %v, and left %q", errs, m.contents())
	}
	outer, inner := "/b", "/b/in/a"
	if errs[0] != nil {
		outer, inner = "/a", "/a/in/b"
	}
	if _, err := m.apply(rename(outer, inner+"/in/back", false)); !errors.Is(err, fault.Invalid) {
		t.Errorf("closing the loop gave %v", err)
	}
}
