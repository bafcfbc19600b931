package namenode

import (
	"cmp"
	"crypto/rand"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/internal/trash"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/namenode/internal/repair"
	"github.com/gdfs/gdfs/proto/fspb"
)

// leader is a namenode during one term of leadership.
type leader struct {
	*namenode
	term       *replicated.Term
	authority  blocks.Authority
	changed    wake.Signal         // fires after each command, which may have made garbage
	revoked    wake.Signal         // fires after each revocation
	suspects   *wake.Queue[uint64] // blocks that may have too few replicas, or too many
	resized    *wake.Queue[uint64] // files of which all blocks may
	repairs    *repair.Queue
	witnesses  sync.Map // block: its repair.Health.Witness, for as long as some datanode is leaving
	roster     roster
	safeMode   safeMode
	censuses   censuses
	leases     leases
	recoveries singleflight.Group // by file

	blockTokens, delegationTokens token.Signer
}

// lead starts the duties of a term.
func (n *namenode) lead(term *replicated.Term) error {
	l := &leader{namenode: n, term: term, suspects: wake.NewQueue[uint64](), resized: wake.NewQueue[uint64](), repairs: repair.NewQueue()}
	begin := &fspb.BeginTerm{Cluster: "CID-" + rand.Text(), Owner: conf.Account(), Group: conf.Supergroup.Get(n.Settings)}
	if err := l.decide(&fspb.Command{Change: &fspb.Command_BeginTerm{BeginTerm: begin}}); err != nil {
		return err
	}
	records, err := view(n, func(tree namespace.Tree) []*fspb.DatanodeRecord {
		l.authority = blocks.Authority{Cluster: tree.Cluster(), Term: term.Number}
		l.safeMode.manual.Store(tree.InSafeMode())
		return tree.Datanodes()
	})
	if err = cmp.Or(err, l.loadRoster(records), l.beginSigning()); err != nil {
		return err
	}
	n.leader.Store(l)
	n.elected.Broadcast()
	for _, duty := range []func() error{
		l.freeGarbage, l.forgetFreed, l.expireLeases, l.tendRoster, l.takeCensuses, l.examineSuspects, l.examineResized, l.runRepairs,
	} {
		term.Go(duty)
	}
	term.Go(func() error {
		return trash.Tend(term.Context(), n.Settings, n.Credential, trash.Clock{Started: n.started, Wall: time.Now}, n.Log)
	})
	return nil
}

// decide applies a command of the leader's own.
func (l *leader) decide(command *fspb.Command) error {
	_, err := l.apply(replicated.CallID{}, command)
	return err
}

func (l *leader) apply(call replicated.CallID, command *fspb.Command) (*fspb.Result, error) {
	if err := namespace.Check(command); err != nil {
		return nil, err
	}
	propose := l.term.Apply
	if namespace.Grows(command) {
		propose = l.term.Grow
	}
	encoded, err := propose(call, command)
	if err != nil {
		return nil, err
	}
	result := new(fspb.Result)
	if err := proto.Unmarshal(encoded, result); err != nil {
		return nil, err
	}
	l.suspect(result.Freed...)
	if result.Closed != 0 {
		l.suspect(result.Closed)
	}
	if result.Resized != 0 {
		l.resized.Push(result.Resized)
	}
	l.changed.Broadcast()
	return result, nil
}

// garbageDelay lets many deletes share one command.
const garbageDelay = 50 * time.Millisecond

func (l *leader) freeGarbage() error {
	ctx := l.term.Context()
	for ctx.Err() == nil {
		changed := l.changed.Next()
		hasGarbage, err := view(l.namenode, namespace.Tree.HasGarbage)
		if hasGarbage {
			err = l.decide(&fspb.Command{Change: &fspb.Command_FreeGarbage{FreeGarbage: &fspb.FreeGarbage{}}})
		}
		if err != nil {
			return err
		}
		if !hasGarbage {
			select {
			case <-changed:
				wake.Sleep(ctx, garbageDelay)
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// forgetFreed bounds the namespace's memory of deleted blocks. A datanode that was away for longer keeps their replicas as orphans,
// for as long again. It may go by the clock, since forgetting early only keeps replicas longer.
func (l *leader) forgetFreed() error {
	for memory := conf.KeepOrphans.Get(l.Settings); wake.Sleep(l.term.Context(), memory/24); {
		before := time.Now().Add(-memory).UnixMilli()
		for last, more := uint64(0), true; more; more = last != 0 {
			old, err := view(l.namenode, func(tree namespace.Tree) (old []uint64) {
				old, last = tree.FreedBefore(before, last)
				return old
			})
			if len(old) > 0 {
				err = l.decide(&fspb.Command{Change: &fspb.Command_ForgetFreed{ForgetFreed: &fspb.ForgetFreed{Blocks: old}}})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
