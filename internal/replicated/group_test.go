package replicated

import (
	"errors"
	"os"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/gdfs/gdfs/internal/fault"
)

func TestRefusedCommandLeavesNothing(t *testing.T) {
	lone := newMembers(t, 1)
	start(lone...)
	_, err := asLeader(lone, func(term *Term) error {
		_, err := term.Apply(CallID{}, wrapperspb.String("k!"))
		return err
	})
	if state := lone[0].state(); !errors.Is(err, fault.Exist) || len(state) > 0 {
		t.Errorf("got error %v and state %q, want the refusal and nothing", err, state)
	}
}

func TestRepeatedCallAppliesOnceUntilTwoRotations(t *testing.T) {
	lone := newMembers(t, 1)
	start(lone...)
	count(lone, 1, 2)
	stroke(lone, 1, "k", 1)
	lone[0].stop()
	start(lone...)
	for _, want := range []int{1, 3} {
		_, err := asLeader(lone, (*Term).rotateCalls)
		must(t, err)
		stroke(lone, 1, "k", want)
	}
	if state := lone[0].state(); len(state) != 3 {
		t.Errorf("the state is %q; want the generation, one record and the key", state)
	}
}

func TestRestartAfterTheLogWasCut(t *testing.T) {
	lone := newMembers(t, 1)
	start(lone...)
	count(lone, 1, 20).cutLog()
	if first, err := lone[0].log.FirstIndex(); err != nil || first < 10 {
		t.Fatalf("the log starts at %d (%v), so it was not cut", first, err)
	}
	count(lone, 21, 23)
	lone[0].fail(errors.New("crash")) // which skips the last flush
	lone[0].stop()
	start(lone...)
	count(lone, 22, 25)
}

func TestFailoverKeepsChangesAndRetryRecords(t *testing.T) {
	all := newMembers(t, 3)
	start(all...)
	old := count(all, 1, 5)
	old.stop()
	count(without(all, old), 4, 8)
	start(old)
	awaitEqualStates(all)
}

func TestLaggingFollowerCatchesUpBySnapshot(t *testing.T) {
	all := newMembers(t, 3)
	start(all...)
	lagging := without(all, count(all, 1, 2))[0]
	lagging.stop()
	count(all, 3, 30)
	for _, m := range without(all, lagging) {
		m.cutLog()
	}
	count(all, 31, 32)
	for next := 33; next <= 34; next++ { // the second start is from the installed snapshot
		start(lagging)
		count(all, next, next)
		awaitEqualStates(all)
		lagging.stop()
		must(t, lagging.err)
	}
}

func TestWipedFounderRejoinsAndFoundsNothing(t *testing.T) {
	all := newMembers(t, 3)
	start(all...)
	count(all, 1, 20)
	awaitEqualStates(all)
	wiped, formerID := all[0], all[0].id
	for _, m := range all {
		m.cutLog()
		m.stop()
	}
	must(t, os.RemoveAll(wiped.config.Dir))
	must(t, wiped.launch())
	if wiped.othersEmpty(t.Context()) {
		t.Error("members that are down count as empty")
	}
	start(all[1:]...)
	eventually(t, "the wiped member has a vote", wiped.seated)
	leader := count(all, 20, 22)
	awaitEqualStates(all)
	if servers := leader.servers(); len(servers) != 3 || wiped.id == formerID {
		t.Errorf("the members are %v, want three without %s", servers, formerID)
	}
}

func TestGroupGrowsFromOneToThree(t *testing.T) {
	all := newMembers(t, 3)
	founder := all[0]
	founder.config.Members = founder.config.Members[:1]
	start(founder)
	count(all[:1], 1, 20).cutLog()
	start(all[1:]...)
	awaitEqualStates(all)
	founder.stop()
	count(all[1:], 20, 21)
}

func TestLeaderWithoutAMajorityRefusesReads(t *testing.T) {
	all := newMembers(t, 3)
	start(all...)
	var term *Term
	read := func(leading *Term) error {
		term = leading
		return term.Read(t.Context(), func(*Tx) error { return nil })
	}
	leader, err := asLeader(all, read)
	must(t, err)
	for _, follower := range without(all, leader) {
		follower.stop()
	}
	if err := read(term); !errors.Is(err, fault.NotLeader) {
		t.Errorf("the read gave %v, want a refusal", err)
	}
}
