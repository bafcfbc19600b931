package namenode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// This is what the leader does for an open block that has lost its writer, or one of its datanodes.

const (
	// recoveryPatience is how long a datanode that shows signs of life may take over one step of a recovery.
	recoveryPatience = 30 * time.Second

	maxRecoveries = 32 // at once, besides those that a caller waits for
)

// closeOrphans recovers the files of the latest list, which is of all that have no writer.
func (l *leader) closeOrphans(lists *wake.Queue[[]uint64]) error {
	for {
		waiting := lists.Take(l.term.Context())
		if waiting == nil {
			return nil
		}
		var recoveries errgroup.Group
		recoveries.SetLimit(maxRecoveries)
		for _, file := range waiting[len(waiting)-1] {
			recoveries.Go(func() error {
				open, err := view(l.namenode, func(tree namespace.Tree) *fspb.LocatedBlock { return tree.OpenBlock(file) })
				if open != nil && (isUnwritten(open) || len(l.blocks.Locate(open.Block, true)) > 0) { // else it waits, without an entry in the log for each try
					l.recover(file)
				}
				return err
			})
		}
		if err := recoveries.Wait(); err != nil {
			return err
		}
	}
}

// recover closes a file that has no writer, and returns its status. It returns nil if it has not.
func (l *leader) recover(file uint64) *fspb.FileStatus {
	status, err, _ := l.recoveries.Do(fmt.Sprint(file), func() (any, error) {
		begun, err := l.apply(replicated.CallID{}, &fspb.Command{Change: &fspb.Command_BeginRecovery{BeginRecovery: &fspb.BeginRecovery{File: file}}})
		if err != nil || begun.Added == nil {
			return begun.GetStatus(), err
		}
		// Just after a start, a replica would go stale only because its datanode has not reported yet.
		l.blocks.Changed.Until(l.term.Context(), reportPatience-time.Since(l.started), func() bool {
			return l.blocks.Complete()
		})
		sealed := &fspb.Block{Id: begun.Added.Block.Id, Stamp: begun.Stamp}
		if sealed.Length, err = l.seal(begun.Added, begun.Stamp); err != nil {
			return (*fspb.FileStatus)(nil), err
		}
		end := &fspb.EndRecovery{File: file, Block: sealed}
		ended, err := l.apply(replicated.CallID{}, &fspb.Command{Change: &fspb.Command_EndRecovery{EndRecovery: end}})
		return ended.GetStatus(), err
	})
	if err != nil {
		l.Log.Warn("cannot close a file yet", "inode", file, "reason", err)
	}
	return status.(*fspb.FileStatus)
}

// seal has the datanodes stop writing an open block, and finalize it at one length under a new stamp.
func (l *leader) seal(open *fspb.LocatedBlock, stamp uint64) (length int64, err error) {
	var mu sync.Mutex
	states := map[*fspb.Datanode]*hadooppb.ReplicaState{}
	describe := func(ctx context.Context, node *fspb.Datanode) error {
		state, err := l.dialer.Describe(ctx, node, open.Block, true)
		if mu.Lock(); err == nil && state.GetLength() >= open.Block.Length {
			states[node] = state
		}
		mu.Unlock()
		return err
	}
	// A datanode that has just held up one recovery is asked only if the others may lack something.
	welcome, shunned := l.dialer.Slow.Split(l.awaitHolders(l.term.Context(), open))
	failures := l.askAll(welcome, describe)
	length, certain := recoveredLength(open.Block, states)
	if !certain {
		failures = append(failures, l.askAll(shunned, describe)...)
		length, _ = recoveredLength(open.Block, states)
	}
	if length == 0 && open.Block.Length == 0 && (len(states) > 0 || !open.Flushed) {
		return 0, nil // nothing was promised of it
	}
	var long []*fspb.Datanode
	for node, state := range states {
		if state.GetLength() >= length {
			long = append(long, node)
		}
	}
	unsealed := l.askAll(long, func(ctx context.Context, node *fspb.Datanode) error {
		return l.dialer.Seal(ctx, &fspb.Block{Id: open.Block.Id, Stamp: open.Block.Stamp, Length: length}, stamp, []*fspb.Datanode{node})
	})
	if len(unsealed) == len(long) {
		return 0, append(failures, unsealed...)
	}
	return length, nil
}

// askAll takes one step of a recovery on all of nodes at once.
func (l *leader) askAll(nodes []*fspb.Datanode, step func(context.Context, *fspb.Datanode) error) transfer.Failures {
	ctx, cancel := context.WithTimeout(l.term.Context(), recoveryPatience)
	defer cancel()
	failures := make(transfer.Failures, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() {
			failures[i] = transfer.Failure{Node: node, Err: step(ctx, node)}
			if blamed, ok := errors.AsType[*transfer.NodeError](failures[i].Err); ok {
				l.dialer.Slow.Add(node, blamed)
				failures[i].Err = blamed.Err
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(failures, func(f transfer.Failure) bool { return f.Err == nil })
}

// recoveredLength keeps every acknowledged byte, on as many replicas as it can. A replica certainly has all of those if it
// has stayed in the pipeline, or has been synced under a stamp that no data has followed, as by a recovery that was cut short.
// The shortest of them will do. Any other may have missed or lost some, so the longest must.
func recoveredLength(block *fspb.Block, states map[*fspb.Datanode]*hadooppb.ReplicaState) (length int64, certain bool) {
	var whole []int64
	for _, state := range states {
		if length = max(length, state.GetLength()); state.GetInPipeline() || state.GetStamp() > block.Stamp {
			whole = append(whole, state.GetLength())
		}
	}
	if len(whole) > 0 {
		return slices.Min(whole), true
	}
	return length, false
}

// spare finds datanodes to take the place of those that a pipeline has lost. There may be none.
func (o operation) spare(r *fspb.SpareRequest) error {
	var file *fspb.FileStatus
	var open *fspb.LocatedBlock
	err := o.read(func(tree namespace.Tree) (err error) {
		file, open, err = tree.Writing(r.Block)
		return err
	})
	if err != nil {
		return err
	}
	need := blocks.Need{Replicas: int(min(r.Count, file.Replication)), BlockSize: file.BlockSize, Excluded: map[string]string{}}
	for _, id := range r.Excluded {
		need.Excluded[id] = "it is in the pipeline, or has left it"
	}
	need.Beside = o.blocks.Locate(open.Block, true)
	open.Locations, _ = o.blocks.Place(need) // the writer decides whether it can do without
	o.reply.Blocks = []*fspb.LocatedBlock{open}
	return nil
}
