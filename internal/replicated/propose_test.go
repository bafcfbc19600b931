package replicated

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// together makes one call for each key in the same round, under the ids that are given.
func (m *member) together(keys []string, calls ...uint64) (proposals []*proposal) {
	for i, key := range keys {
		command, err := proto.Marshal(wrapperspb.String(key))
		must(m.t, err)
		change := &raftpb.Proposal{Client: "client", Call: calls[i], Change: &raftpb.Proposal_Command{Command: command}}
		proposals = append(proposals, &proposal{Proposal: change, settled: make(chan struct{})})
	}
	term, err := m.Leading(m.t.Context())
	must(m.t, err)
	term.proposals.Push(proposals...)
	for _, p := range proposals {
		select {
		case <-p.settled:
		case <-term.ctx.Done():
		}
	}
	return proposals
}

func TestCallsThatShareAnEntryAreRefusedAndRepeatedEachByItself(t *testing.T) {
	m := newMembers(t, 1)[0]
	start(m)
	count([]*member{m}, 1, 1)
	before := m.raft.LastIndex()
	var got []string
	for _, p := range m.together([]string{"k", "no!", "k", "k"}, 2, 3, 2, 4) {
		must(t, p.err)
		got = append(got, fmt.Sprintf("%s %v", p.outcome.Result, fault.Decode(p.outcome.Refusal)))
	}
	if want := []string{"|| <nil>", " " + fault.Exist.Error(), "|| <nil>", "||| <nil>"}; !slices.Equal(got, want) || m.raft.LastIndex() != before+1 {
		t.Errorf("got %q in %d entries, want %q in one", got, m.raft.LastIndex()-before, want)
	}
	if state := m.state(); state[len(state)-1] != "k=|||" {
		t.Errorf("the state is %q", state)
	}
}

func TestLargeRoundIsPartedIntoEntries(t *testing.T) {
	m := newMembers(t, 1)[0]
	start(m)
	count([]*member{m}, 1, 1)
	before, strokes := m.raft.LastIndex(), 0
	for _, p := range m.together(slices.Repeat([]string{strings.Repeat("k", entrySize/2)}, 5), 2, 3, 4, 5, 6) {
		must(t, p.err)
		strokes += len(p.outcome.Result)
	}
	if entries := m.raft.LastIndex() - before; entries != 3 || strokes != 1+2+3+4+5 {
		t.Errorf("five calls took %d entries, and their results have %d strokes", entries, strokes)
	}
}

func TestDamageWithinAnEntryUndoesAllOfIt(t *testing.T) {
	m := newMembers(t, 1)[0]
	m.config.Machine = func(tx *Tx, command []byte) ([]byte, error) {
		if strings.HasSuffix(string(command), "damaged") {
			tx.Fail(errors.New("damage"))
		}
		return tally(tx, command)
	}
	start(m)
	count([]*member{m}, 1, 1)
	m.together([]string{"k", "damaged"}, 2, 3)
	<-m.ended
	if strokes, _ := m.store.active.Get("k"); len(strokes) > 1 { // a flush could store that, and a replay would add to it
		t.Errorf("the first call of the entry has left %q", strokes)
	}
}
