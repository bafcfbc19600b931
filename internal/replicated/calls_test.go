package replicated

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

func TestLeadersClockSteppedADayExpiresNoRecordAndReplaysAlike(t *testing.T) {
	const day = 24 * time.Hour
	lone := newMembers(t, 1)
	m := lone[0]
	m.config.Retain, m.config.Machine = 0, func(tx *Tx, _ []byte) ([]byte, error) {
		now := fmt.Append(nil, tx.Now())
		tx.Put("at"+string(now), nil)
		return now, nil
	}
	start(m)
	call := func(number uint64, clock time.Time) string {
		entry, err := proto.Marshal(&raftpb.Entry{
			Term: m.raft.CurrentTerm(), TimeMs: clock.UnixMilli(),
			Proposals: []*raftpb.Proposal{{Client: "client", Call: number, Change: &raftpb.Proposal_Command{Command: []byte{}}}},
		})
		must(t, err)
		applied := m.raft.Apply(entry, 0)
		must(t, applied.Error())
		return string(applied.Response().([]*raftpb.Outcome)[0].Result)
	}
	now := time.Now()
	first := call(0, now)
	for i, clock := range []time.Time{now.Add(day), now.Add(-day)} {
		if fresh, again := call(uint64(i+1), clock), call(0, clock); fresh != fmt.Sprint(clock.UnixMilli()) || again != first {
			t.Errorf("at %d a new call ran at %s, and the repeated one at %s, not %s", clock.UnixMilli(), fresh, again, first)
		}
	}
	want := m.state()
	m.stop()
	must(t, os.Remove(m.store.path)) // so that every entry is applied again, later
	if start(m); !slices.Equal(m.state(), want) {
		t.Errorf("the replay gave %q, want %q", m.state(), want)
	}
}

func TestLaneKeepsOneRecordAndAppliesNoCallTwice(t *testing.T) {
	lone := newMembers(t, 1)
	start(lone...)
	try := func(call uint64, want string, wantErr error) {
		t.Helper()
		var strokes []byte
		_, err := asLeader(lone, func(term *Term) (err error) {
			strokes, err = term.Apply(CallID{Client: "client", Call: call, Lane: 1}, wrapperspb.String("k"))
			return err
		})
		if string(strokes) != want || !errors.Is(err, wantErr) {
			t.Errorf("call %d gave %q and %v, want %q and %v", call, strokes, err, want, wantErr)
		}
	}
	stroke(lone, 1, "k", 1)
	try(5, "||", nil)
	try(9, "|||", nil)
	if state := lone[0].state(); len(state) != 2 {
		t.Errorf("the state is %q; want one record and the key", state)
	}
	for range 2 { // in the current generation, and in the last
		try(9, "|||", nil)
		try(5, "", fault.Forgotten)
		_, err := asLeader(lone, (*Term).rotateCalls)
		must(t, err)
	}
	try(10, "||||", nil)
}
