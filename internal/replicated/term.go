package replicated

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
)

// Term is one unbroken spell of this member as leader.
type Term struct {
	Number uint64

	g      *Group
	ctx    context.Context
	end    context.CancelFunc
	duties sync.WaitGroup
	hiring sync.Mutex // keeps a duty from starting while the term ends

	reads     *wake.Queue[chan<- error] // wait for the next round of confirmation
	proposals *wake.Queue[*proposal]    // wait for the next write of the log

	shortage atomic.Pointer[error] // set while a majority needs a member whose disk is full
}

// Context ends when the term does.
func (t *Term) Context() context.Context { return t.ctx }

// Bind returns a context that also ends with the term, and then has a cause of kind NotLeader.
func (t *Term) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.ctx, func() { cancel(lostLeadership(raft.ErrLeadershipLost)) })
	return ctx, func() { stop(); cancel(nil) }
}

// Go runs a duty that must return when the term ends. An error, other than the loss of leadership, stops the member.
func (t *Term) Go(duty func() error) {
	t.hiring.Lock()
	defer t.hiring.Unlock()
	if t.ctx.Err() == nil {
		t.duties.Go(func() { t.check(duty()) })
	}
}

func (t *Term) finish() {
	t.hiring.Lock()
	t.end()
	t.hiring.Unlock()
	t.duties.Wait()
}

func (t *Term) check(err error) {
	if err != nil && t.ctx.Err() == nil && !rpc.Retryable(err) {
		t.g.fail(err)
	}
}

// leaderPatience is how long a call is held while there is no leader, so that an election looks like a pause.
const leaderPatience = time.Second

// Leading returns the current term if this member leads, and otherwise an error that names the leader.
func (g *Group) Leading(ctx context.Context) (term *Term, err error) {
	var leader raft.ServerAddress
	g.changed.Until(ctx, leaderPatience, func() bool {
		if term = g.term.Load(); term != nil {
			return true
		}
		var id raft.ServerID
		if leader, id = g.raft.LeaderWithID(); id == g.id {
			leader = ""
		}
		return leader != ""
	})
	if term == nil {
		return nil, fault.Redirect(serviceAddress(leader))
	}
	return term, nil
}

// leadLoop starts and ends the terms.
func (g *Group) leadLoop(ctx context.Context) {
	var term *Term
	for {
		leads := false
		select {
		case leads = <-g.raft.LeaderCh():
		case <-ctx.Done():
		}
		if term != nil {
			term.finish()
			term = nil
		}
		if ctx.Err() != nil {
			return
		}
		if leads {
			term = &Term{Number: g.raft.CurrentTerm(), g: g, reads: wake.NewQueue[chan<- error](), proposals: wake.NewQueue[*proposal]()}
			term.ctx, term.end = context.WithCancel(ctx)
			term.Go(term.serve)
		}
	}
}

func (t *Term) serve() error {
	g := t.g
	if _, err := awaitInTerm(t, func() raft.Future { return g.raft.Barrier(0) }); err != nil {
		return lostLeadership(err)
	}
	t.Go(t.commitProposals)
	t.Go(t.confirmReads)
	t.Go(t.expireCalls)
	t.Go(t.watchRoom)
	if err := g.config.Lead(t); err != nil {
		return err
	}
	g.config.Log.Info("leading", "term", t.Number)
	g.term.Store(t)
	g.changed.Broadcast()
	<-t.ctx.Done()
	g.term.Store(nil)
	g.changed.Broadcast()
	return nil
}

// awaitInTerm waits out a handover, during which Raft takes no entry. That may fail, and the term then goes on and needs its duties.
func awaitInTerm[F raft.Future](t *Term, start func() F) (F, error) {
	for {
		future, err := await(t.g, start)
		if !errors.Is(err, raft.ErrLeadershipTransferInProgress) || !wake.Sleep(t.ctx, 5*time.Millisecond) {
			return future, err
		}
	}
}

func lostLeadership(cause error) error {
	return fault.NotLeader.Errorf("it no longer leads: %v", cause)
}

// Read runs read on a state that holds every change acknowledged, by any member, before Read was called.
func (t *Term) Read(ctx context.Context, read func(*Tx) error) error {
	if err := t.confirm(ctx); err != nil {
		return err
	}
	return t.g.View(read)
}

// confirm returns nil once a majority of voters, asked after it was called, know of no later term. Raft's
// VerifyLeader would not do: it counts replies to heartbeats that were sent before the call.
func (t *Term) confirm(ctx context.Context) error {
	if t.g.alone() {
		return t.checkOffice()
	}
	confirmed := make(chan error, 1)
	t.reads.Push(confirmed)
	select {
	case err := <-confirmed:
		return err
	case <-t.ctx.Done():
		return lostLeadership(raft.ErrLeadershipLost)
	case <-ctx.Done():
		return fault.Unavailable.Errorf("the call was given up")
	}
}

// confirmReads lets all reads that wait share one round.
func (t *Term) confirmReads() error {
	for t.ctx.Err() == nil {
		if waiting := t.reads.Gather(t.ctx); waiting != nil {
			err := t.poll(t.g.voters())
			for _, confirmed := range waiting {
				confirmed <- err
			}
		}
	}
	return nil
}

var errUnconfirmed = errors.New("a majority does not confirm its term")

func (t *Term) checkOffice() error {
	if t.g.raft.CurrentTerm() != t.Number || t.g.raft.State() != raft.Leader {
		return lostLeadership(raft.ErrLeadershipLost)
	}
	return nil
}

func (t *Term) poll(voters []raft.Server) error {
	if err := t.checkOffice(); err != nil {
		return err
	}
	answers := make(chan bool, len(voters))
	for _, voter := range voters {
		if voter.ID == t.g.id {
			answers <- true
			continue
		}
		go func() {
			status, err := t.g.peers.status(t.ctx, serviceAddress(voter.Address))
			answers <- err == nil && status.Id == string(voter.ID) && status.Term <= t.Number
		}()
	}
	needed := len(voters)/2 + 1
	for range voters {
		if <-answers {
			if needed--; needed == 0 {
				return nil
			}
		}
	}
	return lostLeadership(errUnconfirmed)
}
