package namespace

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/gdfs/gdfs/proto/fspb"
)

var (
	steps     = flag.Int("steps", 1000, "how many random operations the namespace and its model take")
	fixedSeed = flag.Uint64("seed", 0, "repeats a random test")
)

const factsFormat = "%+v quotas=%v replication=%d blocks=%v open=%v"

// facts describes each path.
func (m model) facts() map[string]string {
	facts := map[string]string{}
	for name, e := range m {
		facts[name] = fmt.Sprintf(factsFormat, m.usage(name), e.quotas, e.replication, e.blocks, e.open)
	}
	return facts
}

// contents describes each path as the model's facts do, by the reads that a client has.
func (m machine) contents() map[string]string {
	facts := map[string]string{}
	var walk func(Tree, string)
	walk = func(tree Tree, name string) {
		sums, err := tree.Summarize(name)
		m.must(err)
		status, blocks, _, err := tree.Blocks(&fspb.LocateRequest{Path: name})
		m.must(err)
		var lengths []int64
		for _, block := range blocks {
			if !block.Open {
				lengths = append(lengths, block.Block.Length)
			}
		}
		if facts[name] != "" {
			m.Fatalf("%q is listed twice", name)
		}
		facts[name] = fmt.Sprintf(factsFormat, usage{sums.Directories, sums.Files, sums.Bytes, sums.Space},
			[2]int64{sums.GetNameQuota(), sums.GetSpaceQuota()}, status.Replication, lengths, status.Open)
		if status.Directory {
			entries, _, err := tree.List(name, "")
			m.must(err)
			for _, entry := range entries {
				walk(tree, path.Join(name, entry.Name))
			}
		}
	}
	m.read(func(tree Tree) { walk(tree, "/") })
	return facts
}

// trial gives the same commands to a namespace and to its model.
type trial struct {
	machine
	random        *rand.Rand
	want          model
	issued, freed []uint64
	done          map[string]int // how often each kind of command has been allowed
}

// try checks that a command is allowed just if the change to the model is.
func (t *trial) try(command *fspb.Command, change func(model) bool) (result *fspb.Result, allowed bool) {
	t.Helper()
	base, next := maps.Clone(t.want), maps.Clone(t.want)
	if renamed := command.GetRename(); renamed == nil || renamed.Source != renamed.Target {
		delete(base, command.GetCreate().GetPath()+renamed.GetTarget()) // what is replaced goes first, and the new must fit by itself
	}
	if allowed = change(next) && next.fits(base); allowed {
		t.want = next
		t.done[fmt.Sprintf("%T", command.Change)]++
	}
	result, err := t.note(command)
	if allowed != (err == nil) {
		t.Fatalf("%v gave %v, but allowed=%v in %v", command, err, allowed, t.want.facts())
	}
	return result, allowed
}

func (t *trial) note(command *fspb.Command) (*fspb.Result, error) {
	result, err := t.apply(command)
	if t.freed = append(t.freed, result.Freed...); result.Added != nil && !slices.Contains(t.issued, result.Added.Block.Id) {
		t.issued = append(t.issued, result.Added.Block.Id)
	}
	return result, err
}

// anyPath is one that exists every other time.
func (t *trial) anyPath() (name string) {
	if names := slices.Sorted(maps.Keys(t.want)); len(names) > 1 && t.random.IntN(2) == 0 {
		return names[1+t.random.IntN(len(names)-1)]
	}
	for range 1 + t.random.IntN(3) {
		name += t.anyName()
	}
	return name
}

func (t *trial) anyName() string { return []string{"/a", "/ab", "/\xff"}[t.random.IntN(3)] }

func written(opened *fspb.Result, length int64) *fspb.Written {
	block := opened.GetAdded().GetBlock()
	return &fspb.Written{Block: &fspb.Block{Id: block.GetId(), Stamp: block.GetStamp(), Length: length}}
}

func complete(opened *fspb.Result, length int64) *fspb.Command {
	return &fspb.Command{Change: &fspb.Command_Complete{Complete: &fspb.CompleteRequest{File: opened.Status.Id, Last: written(opened, length)}}}
}

// write adds some blocks to a file that has none open, and mostly closes it.
func (t *trial) write(name string, file *fspb.Result) {
	var length int64
	for range t.random.IntN(3) {
		add := &fspb.AddBlockRequest{File: file.Status.Id, Previous: written(file, length)}
		added, allowed := t.try(&fspb.Command{Change: &fspb.Command_AddBlock{AddBlock: add}}, func(m model) bool {
			return m.fill(name, length) && m.edit(name, func(e *entry) { e.open = true })
		})
		if !allowed {
			break
		}
		file, length = added, min(modelBlockSize, t.random.Int64N(2*modelBlockSize))
	}
	if file.Added == nil || t.random.IntN(8) > 0 {
		t.try(complete(file, length), func(m model) bool { return m.fill(name, length) })
	}
}

func (t *trial) append(name string, newBlock bool) {
	room := t.want.room(name)
	if newBlock {
		room = 0
	}
	grow := func(m model, by int64) bool {
		return by == 0 || m.edit(name, func(e *entry) { e.blocks[len(e.blocks)-1] += by })
	}
	file, allowed := t.try(&fspb.Command{Change: &fspb.Command_Append{Append: &fspb.AppendRequest{Path: name, NewBlock: newBlock}}},
		func(m model) bool { return m.isClosed(name) && grow(m, room) }) // while it is open, the block counts in full
	if allowed && room > 0 {
		unused := t.random.Int64N(room + 1)
		t.try(complete(file, modelBlockSize-unused), func(m model) bool { return grow(m, -unused) })
	} else if allowed {
		t.write(name, file)
	}
}

// step takes one operation at random.
func (t *trial) step() {
	name, other, flag := t.anyPath(), t.anyPath(), t.random.IntN(2) == 0
	switch t.random.IntN(16) {
	case 0, 1:
		t.try(mkdir(name, flag), func(m model) bool { return m.mkdir(name, flag) })
	case 2, 3, 4:
		name = path.Join(path.Dir(name), t.anyName())
		command := create(name, flag, false)
		command.GetCreate().FirstBlock = false
		if file, allowed := t.try(command, func(m model) bool { return m.create(name, flag) }); allowed {
			t.write(name, file)
		}
	case 5, 6:
		t.append(name, t.random.IntN(4) == 0)
	case 7:
		length := t.random.Int64N(t.want[name].length() + 50)
		t.try(&fspb.Command{Change: &fspb.Command_Truncate{Truncate: &fspb.TruncateRequest{Path: name, Length: length}}},
			func(m model) bool { return m.truncate(name, length) })
	case 8, 9:
		source := path.Join(path.Dir(name), t.anyName())
		t.try(concat(name, source), func(m model) bool { return m.concat(name, source) })
	case 10, 11:
		t.try(rename(name, other, flag), func(m model) bool { return m.rename(name, other, flag) })
	case 12:
		t.try(remove(name, flag), func(m model) bool { return m.remove(name, flag) })
	case 13:
		replication := 1 + t.random.Int64N(3)
		t.try(set(&fspb.SetAttributesRequest{Path: name, Replication: new(uint32(replication))}),
			func(m model) bool { return m.edit(name, func(e *entry) { e.replication = replication }) })
	case 14:
		quotas := [2]int64{t.random.Int64N(8), t.random.Int64N(6000)}
		t.try(set(&fspb.SetAttributesRequest{Path: name, NameQuota: new(cmp.Or(quotas[0], noQuota)), SpaceQuota: new(cmp.Or(quotas[1], noQuota))}),
			func(m model) bool {
				allowed := m[name].directory
				m[name] = entry{directory: true, quotas: quotas, quotasID: t.random.Uint64()}
				return allowed
			})
	default:
		t.upload(name, flag)
		t.mustApplyNoted(&fspb.Command{Change: &fspb.Command_FreeGarbage{FreeGarbage: &fspb.FreeGarbage{}}})
	}
}

// upload begins an unlisted file, which shows only if it is finished.
func (t *trial) upload(name string, finish bool) {
	file, err := t.note(create(name, true, true))
	switch {
	case err != nil:
	case finish && file.Added != nil:
		t.try(complete(file, 100), func(m model) bool { return m.create(name, true) && m.fill(name, 100) })
	default:
		t.mustApplyNoted(&fspb.Command{Change: &fspb.Command_Abandon{Abandon: &fspb.AbandonRequest{File: file.Status.Id}}})
	}
}

func (t *trial) mustApplyNoted(command *fspb.Command) {
	_, err := t.note(command)
	t.must(err)
}

// Most operations meet a flush that is held open, and so records in all three layers of the store.
func TestNamespaceAgreesWithAModelAcrossHeldFlushesAndKills(test *testing.T) {
	seed := cmp.Or(*fixedSeed, rand.Uint64())
	test.Log("seed", seed)
	t := &trial{machine: newMachine(test), random: rand.New(rand.NewPCG(seed, 0)), want: model{"/": {directory: true}}, done: map[string]int{}}
	endFlush := t.holdFlush()
	for step := range *steps {
		if t.step(); t.random.IntN(25) == 0 {
			endFlush(t.random.IntN(5) == 0)
			t.step()
			endFlush = t.holdFlush()
		}
		if got, want := t.contents(), t.want.facts(); !maps.Equal(got, want) {
			t.Fatalf("after step %d there is\n%q, want\n%q", step, got, want)
		}
	}
	endFlush(false)
	t.Log(t.done)
	t.read(func(tree Tree) {
		for _, block := range t.issued {
			if fate := tree.Fate(block); fate != Held && fate != Freed || (fate == Freed) != slices.Contains(t.freed, block) {
				t.Errorf("the fate of block %d is %v", block, fate)
			}
		}
	})
	for name := range t.want {
		if name != "/" && path.Dir(name) == "/" {
			t.freed = append(t.freed, t.mustApply(remove(name, true)).Freed...)
		}
	}
	freed := append(t.freed, t.wantOnlyTheRoot()...)
	if slices.Sort(freed); !slices.Equal(freed, t.issued) {
		t.Errorf("%d blocks were freed, want each of the %d issued ones once", len(freed), len(t.issued))
	}
}
