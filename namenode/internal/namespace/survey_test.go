package namespace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

var ana = &fspb.Caller{User: "ana", Client: "ana's"}

func as(caller *fspb.Caller, command *fspb.Command) *fspb.Command {
	command.Caller = caller
	return command
}

func mkdirAll(name string, mode uint32) *fspb.Command {
	return &fspb.Command{Change: &fspb.Command_Mkdir{Mkdir: &fspb.MkdirRequest{Path: name, Mode: mode, Parents: true}}}
}

func move(source, target string) *fspb.Command { return rename(source, target, true) }

func set(r *fspb.SetAttributesRequest) *fspb.Command {
	return &fspb.Command{Change: &fspb.Command_SetAttributes{SetAttributes: r}}
}

// plainlyMayEmpty is the rule that a survey must agree with.
func plainlyMayEmpty(t Tree, dir *inode) bool {
	for name := range t.tx.Scan(key(entryPrefix, dir.id), "") {
		child := t.child(dir, name)
		if t.require(dir, read|write|execute) != nil || t.mayUnlink(spot{dir, name, child}) != nil || !plainlyMayEmpty(t, child) {
			return false
		}
	}
	return true
}

func TestSurveyOfAChangingTreeIsRightOrOutdated(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	m, random := newMachine(t), rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	anyPath := func() string {
		name := pick("/top", "/top", "/top", "/outside")
		for range 1 + random.IntN(3) {
			name += pick("/a", "/b")
		}
		return name
	}
	anyMode := func() uint32 { return []uint32{0o777, 0o777, 0o1777, 0o755}[random.IntN(4)] }
	change := func() { // many are refused, which is as good as any other outcome
		commands := []*fspb.Command{
			mkdirAll(anyPath(), anyMode()), as(ana, mkdirAll(anyPath(), anyMode())), create(anyPath(), true, false), as(ana, create(anyPath(), true, false)),
			move(anyPath(), anyPath()), remove(anyPath(), true),
			set(&fspb.SetAttributesRequest{Path: anyPath(), Mode: new(anyMode())}), set(&fspb.SetAttributesRequest{Path: anyPath(), Owner: pick("ana", "bob")}),
		}
		_, _ = m.apply(commands[random.IntN(len(commands))])
	}
	top := m.mustApply(mkdirAll("/top", 0o777)).Status.Id
	asAna := func(read func(Tree)) { m.read(func(tree Tree) { read(Open(tree.tx, ana)) }) }
	passed, refused := 0, 0
	for round := range 1000 {
		var s *Surveyor
		asAna(func(tree Tree) { s = tree.NewSurveyor(top) })
		disturbed := random.IntN(4) > 0
		for !s.Done() {
			if asAna(func(tree Tree) { s.advance(tree, 3) }); disturbed && (s.Done() || random.IntN(3) == 0) {
				change()
			}
		}
		asAna(func(tree Tree) {
			switch may := plainlyMayEmpty(tree, tree.inode(top)); {
			case s.Revision != uint64(tree.sums(top).revision):
			case s.Refusal == nil && !may, s.Refusal != nil && may && !disturbed:
				t.Fatalf("round %d: the survey found %v, but the rule says %v", round, s.Refusal, may)
			case may:
				passed++
			default:
				refused++
			}
		})
	}
	if passed == 0 || refused == 0 {
		t.Errorf("%d surveys passed and %d refused, which shows little", passed, refused)
	}
}

func TestEachChangeThatTakesTheRightAwayOutdatesASurvey(t *testing.T) {
	m := newMachine(t)
	for name, change := range map[string]*fspb.Command{
		"chmod":                        set(&fspb.SetAttributesRequest{Path: "/top/open", Mode: new(uint32(0o755))}),
		"chown in a sticky directory":  set(&fspb.SetAttributesRequest{Path: "/top/sticky/hers", Owner: "bob"}),
		"create in a sticky directory": create("/top/sticky/new", false, false),
		"create in an empty directory": create("/top/empty/new", false, false),
		"mkdir in an empty directory":  mkdirAll("/top/empty/new", 0o755),
		"mkdir with parents":           mkdirAll("/top/open/new/inner", 0o755),
		"move in a tree":               move("/outside", "/top/open/new"),
		"move into an empty directory": move("/top/open/file", "/top/empty/new"),
	} {
		top := m.mustApply(mkdirAll("/top", 0o777)).Status.Id
		for _, command := range []*fspb.Command{
			mkdirAll("/top/open", 0o777), create("/top/open/file", false, false), mkdirAll("/top/empty", 0o755),
			mkdirAll("/top/sticky", 0o1777), as(ana, create("/top/sticky/hers", false, false)), mkdirAll("/outside/inner", 0o755),
		} {
			m.mustApply(command)
		}
		look := func() (revision uint64, may bool) {
			m.read(func(tree Tree) {
				revision, may = tree.NewSurveyor(top).Revision, plainlyMayEmpty(Open(tree.tx, ana), tree.inode(top))
			})
			return revision, may
		}
		before, might := look()
		m.mustApply(change)
		if after, may := look(); !might || may || after == before {
			t.Errorf("%s: the right went from %v to %v, and the revision from %d to %d", name, might, may, before, after)
		}
		m.mustApply(remove("/top", true))
	}
}

// applyAll lets commands share the log's syncs.
func (m machine) applyAll(count int, command func(int) *fspb.Command) {
	var applying sync.WaitGroup
	for i := range count {
		applying.Go(func() {
			if _, err := m.apply(command(i)); err != nil {
				m.Error(err)
			}
		})
	}
	applying.Wait()
}

func TestCommandTakesOnlyACurrentSurvey(t *testing.T) {
	m := newMachine(t)
	m.mustApply(mkdirAll("/home", 0o777))
	const depth = 100
	m.applyAll((surveyStep+staleSurveyStep)/depth, func(i int) *fspb.Command {
		return as(ana, mkdirAll(fmt.Sprint("/home/top/", i, strings.Repeat("/d", depth)), 0o755))
	})
	deleteWith := func(survey *fspb.Survey) (uint64, error) {
		command := as(ana, remove("/home/top", true))
		command.Survey = survey
		result, err := m.apply(command)
		return result.Unsurveyed, err
	}
	top, err := deleteWith(nil)
	if top == 0 || err != nil {
		t.Fatalf("a large tree was judged without a survey: %v", err)
	}
	survey := func() *fspb.Survey {
		var s *Surveyor
		m.read(func(tree Tree) { s = tree.NewSurveyor(top) })
		for !s.Done() {
			m.read(func(tree Tree) { s.Step(Open(tree.tx, ana)) })
		}
		return s.Survey
	}
	early, last := survey(), "/home/top/0"+strings.Repeat("/d", depth) // which is looked at last
	m.mustApply(set(&fspb.SetAttributesRequest{Path: path.Dir(last), Owner: "bob"}))
	if again, err := deleteWith(early); again != top {
		t.Fatalf("a survey from before a chown was taken: %v", err)
	}
	if _, err := deleteWith(survey()); !errors.Is(err, fault.Permission) {
		t.Fatalf("deleting another's directory gave %v", err)
	}
	m.mustApply(remove(last, false))
	current := survey()
	m.mustApply(as(ana, mkdirAll("/home/top/1/work/more", 0o755))) // ordinary work outdates nothing
	m.mustApply(as(ana, create("/home/top/1/work/more/file", false, false)))
	if again, err := deleteWith(current); again != 0 || err != nil || len(m.contents()) != 2 {
		t.Errorf("with a current survey the delete gave %d, %v", again, err)
	}
}
