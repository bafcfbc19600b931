package namenode

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/trash"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

// leader is a namenode during one term of leadership.
type leader struct {
	*namenode
	term       *replicated.Term
	changed    wake.Signal         // fires after each command, which may have made garbage
	suspects   *wake.Queue[uint64] // blocks whose replicas may no longer be needed
	heard      sync.Map            // the clients that have called since the last look at the leases
	recoveries singleflight.Group  // by file
}

// lead starts the duties of a term.
func (n *namenode) lead(term *replicated.Term) error {
	l := &leader{namenode: n, term: term, suspects: wake.NewQueue[uint64]()}
	begin := &fspb.BeginTerm{Cluster: "CID-" + rand.Text(), Owner: conf.Account(), Group: conf.Supergroup.Get(n.Settings)}
	if _, err := l.apply(replicated.CallID{}, &fspb.Command{Change: &fspb.Command_BeginTerm{BeginTerm: begin}}); err != nil {
		return err
	}
	n.leader.Store(l)
	term.Go(l.freeGarbage)
	term.Go(l.deleteFreedReplicas)
	term.Go(l.expireLeases)
	term.Go(func() error { return trash.Tend(term.Context(), n.Settings, n.Log) })
	return nil
}

func (l *leader) apply(call replicated.CallID, command *fspb.Command) (*fspb.Result, error) {
	if err := namespace.Check(command); err != nil {
		return nil, err
	}
	encoded, err := l.term.Apply(call, command)
	if err != nil {
		return nil, err
	}
	result := new(fspb.Result)
	if err := proto.Unmarshal(encoded, result); err != nil {
		return nil, err
	}
	l.suspect(result.Freed...)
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
			_, err = l.apply(replicated.CallID{}, &fspb.Command{Change: &fspb.Command_FreeGarbage{FreeGarbage: &fspb.FreeGarbage{}}})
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

func (l *leader) suspect(blocks ...uint64) {
	if l.term.Context().Err() == nil {
		l.suspects.Push(blocks...)
	}
}

// deleteFreedReplicas looks at each block that is freed or reported, and once at all that were reported before
// this term, since the last leader's orders may have been lost with it.
func (l *leader) deleteFreedReplicas() error {
	ctx := l.term.Context()
	for suspects := l.blocks.IDs(); ctx.Err() == nil; suspects = l.suspects.Take(ctx) {
		for batch := range slices.Chunk(suspects, 1000) {
			var freed []uint64
			cluster, err := view(l.namenode, func(tree namespace.Tree) string {
				freed = slices.DeleteFunc(batch, func(block uint64) bool { return !tree.Freed(block) })
				return tree.Cluster()
			})
			if err != nil {
				return err
			}
			l.blocks.OrderDelete(cluster, l.term.Number, freed)
		}
		wake.Sleep(ctx, garbageDelay)
	}
	return nil
}
