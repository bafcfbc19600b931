package replicated

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// entrySize is where an entry takes no further proposal. Raft bounds its log and its cache by counts of entries.
const entrySize = 8 << 10

// proposal waits for its outcome, or for an error that leaves the outcome unknown.
type proposal struct {
	*raftpb.Proposal
	settled chan struct{}
	outcome *raftpb.Outcome
	err     error
}

// Apply has every member apply command, and returns the Machine's result. After an error of kind NotLeader or
// Unavailable the command may still take effect; repeat it under the same CallID to find out.
func (t *Term) Apply(call CallID, command proto.Message) ([]byte, error) {
	encoded, err := proto.Marshal(command)
	if err != nil {
		return nil, err
	}
	return t.propose(&raftpb.Proposal{
		Client: call.Client, Call: call.Call, Lane: call.Lane, Outlived: t.g.outlived(call), Change: &raftpb.Proposal_Command{Command: encoded},
	})
}

func (t *Term) propose(change *raftpb.Proposal) ([]byte, error) {
	p := &proposal{Proposal: change, settled: make(chan struct{})}
	t.proposals.Push(p)
	select {
	case <-p.settled:
	case <-t.ctx.Done():
		return nil, lostLeadership(raft.ErrLeadershipLost)
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.outcome.Result, fault.Decode(p.outcome.Refusal)
}

// commitProposals is a duty of the leader. All that is proposed during one round shares the next.
func (t *Term) commitProposals() error {
	for t.ctx.Err() == nil {
		waiting := t.proposals.Drain() // which need not wait for the callers that the last round has woken
		if len(waiting) == 0 {
			waiting = t.proposals.Gather(t.ctx)
		}
		var entries sync.WaitGroup
		for len(waiting) > 0 {
			shared := waiting[:fitting(waiting)]
			if waiting = waiting[len(shared):]; len(waiting) > 0 {
				entries.Go(func() { t.logTogether(shared) })
			} else {
				t.logTogether(shared)
			}
		}
		entries.Wait()
	}
	return nil
}

// fitting returns how many of the first proposals share an entry.
func fitting(proposals []*proposal) (count int) {
	for size := 0; size < entrySize && count < len(proposals); count++ {
		size += len(proposals[count].Client) + len(proposals[count].GetCommand())
	}
	return count
}

func (t *Term) logTogether(proposals []*proposal) {
	entry := &raftpb.Entry{Term: t.Number, TimeMs: time.Now().UnixMilli(), Proposals: make([]*raftpb.Proposal, len(proposals))}
	for i, p := range proposals {
		entry.Proposals[i] = p.Proposal
	}
	outcomes, err := t.commit(entry)
	for i, p := range proposals {
		if p.err = err; err == nil {
			p.outcome = outcomes[i]
		}
		close(p.settled)
	}
}

func (t *Term) commit(entry *raftpb.Entry) ([]*raftpb.Outcome, error) {
	encoded, err := proto.Marshal(entry)
	if err != nil {
		return nil, err
	}
	future, err := awaitInTerm(t, func() raft.ApplyFuture { return t.g.raft.Apply(encoded, 0) })
	if err != nil {
		return nil, lostLeadership(err)
	}
	outcomes, applied := future.Response().([]*raftpb.Outcome)
	if !applied {
		// Unless storage has failed already, the state is ahead of a leader's log, which only a loss explains.
		t.g.fail(damaged("the log has lost its end: state.db has seen entry %d already", future.Index()))
		return nil, t.g.stopping()
	}
	return outcomes, nil
}
