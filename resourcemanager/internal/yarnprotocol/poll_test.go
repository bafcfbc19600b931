package yarnprotocol

import (
	"context"
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const containerID = "container_5_0001_01_000002"

var size = &yarnpb.Resource{MemoryMb: 64, Vcores: 1}

// rig is a master whose session the test plays, to pin orders of events that a cluster only meets by chance.
type rig struct {
	*master
	t      *testing.T
	update *yarnpb.MasterUpdate // the latest
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.master = newMaster(&Session{
		News: wake.NewQueue[*yarnpb.Allocation](), Outlook: func() Outlook { return Outlook{} },
		Update: func(update *yarnpb.MasterUpdate) error { r.update = update; return nil },
	}, 0, func(context.Context, *yarnpb.News) error { return nil })
	return r
}

func (r *rig) ask(counts ...int32) *hadooppb.AllocateReply {
	request := &hadooppb.AllocateRequest{LastReply: r.last.Number}
	for _, count := range counts {
		request.Asks = append(request.Asks, &hadooppb.ResourceRequest{Location: new(yarn.AnyLocation), Size: hadoopyarn.Resource(size), Count: &count})
	}
	reply, err := r.poll(r.t.Context(), request)
	if err != nil {
		r.t.Fatal(err)
	}
	return reply
}

func (r *rig) grant() {
	r.News.Push(&yarnpb.Allocation{Granted: []*yarnpb.Grant{{Container: &yarnpb.Container{Id: containerID, Node: "h:1", Size: size}}}})
}

func TestAskIsLoweredByTheGrantsOnTheirWay(t *testing.T) {
	r := newRig(t)
	r.grant()
	if reply := r.ask(3); r.update.Asks[0].Count != 2 || len(reply.Granted) != 1 {
		t.Errorf("passed on %v, and replied %v", r.update, reply)
	}
}

func TestPollIsHeldOnlyForAnOpenAskAndUntilItsGrant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(t), time.Now()
		time.AfterFunc(grantPatience+time.Millisecond, r.grant)
		got := fmt.Sprint(len(r.ask(1).Granted), time.Since(began), len(r.ask().Granted), time.Since(began), len(r.ask().Granted), time.Since(began))
		if want := "0 200ms 1 201ms 0 201ms"; got != want {
			t.Errorf("got the grants and times %s, want %s", got, want)
		}
	})
}

func TestReclaimedContainerIsAPreemptionContract(t *testing.T) {
	r := newRig(t)
	r.grant()
	r.ask(1)
	r.News.Push(&yarnpb.Allocation{Reclaimed: []string{containerID}})
	contract := r.ask().Preemption.GetContract()
	if hadoopyarn.ContainerOf(contract.Victims[0].Id).String() != containerID || contract.Amounts[0].Request.Size.GetMemoryMb() != 64 || r.ask().Preemption != nil {
		t.Errorf("got %v", contract)
	}
}

func TestManyExitsComeInSeveralRepliesWhoseNumbersWrap(t *testing.T) {
	r := newRig(t)
	r.last.Number = new(int32(math.MaxInt32))
	for range maxExits + 1 {
		r.News.Push(&yarnpb.Allocation{Exited: []*yarnpb.Exit{{Container: containerID}}})
	}
	if first, second := r.ask(), r.ask(); len(first.Exited) != maxExits || len(second.Exited) != 1 || first.GetNumber() != 0 {
		t.Errorf("got %d exits in reply %d, and then %d", len(first.Exited), first.GetNumber(), len(second.Exited))
	}
}
