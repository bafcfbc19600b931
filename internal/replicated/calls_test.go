package replicated

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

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
