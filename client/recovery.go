package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// A Writer outlives its datanodes in one of three ways, and then sends its backlog again:
//
//   - It gives up a block of which nothing is known to be stored, and starts another.
//   - It goes on with the survivors under a new stamp, which marks every other replica as stale.
//   - If they are too few, or one has no room, it ends the block at what they have stored, and starts another.
//
// The namenode learns of a stamp before any data is sent under it. So each replica with the stamp that it has,
// or a later one, holds every acknowledged byte.

// trouble is what has gone wrong since a Writer last got something stored.
type trouble struct {
	outage
	failures map[string]*transfer.NodeError // the latest of each datanode, by id
	denials  int
}

func (w *Writer) troubled() *trouble {
	if w.trouble == nil {
		w.trouble = &trouble{outage: w.fsys.newOutage(), failures: map[string]*transfer.NodeError{}}
	}
	return w.trouble
}

func (w *Writer) blame(node *fspb.Datanode, failed *transfer.NodeError) {
	w.troubled().failures[node.Id] = failed
	w.fsys.failed.Add(node, failed)
	if failed.Cause == hadooppb.Cause_SILENT {
		w.fsys.dialer.Slow.Add(node, failed)
	}
}

// deservesNewToken reports whether a failure may be the token's alone, which has expired or lost its key.
func (w *Writer) deservesNewToken(failed *transfer.NodeError) bool {
	if !transfer.Denied(failed) {
		return false
	}
	w.troubled().denials++
	return w.trouble.denials <= 2
}

// recover leaves the Writer with a new pipeline, or else with a block that has ended.
func (w *Writer) recover(failed *transfer.NodeError) error {
	w.pipeline.Abort()
	w.pipeline, w.passed = nil, 0
	nodes, culprit := w.block.Locations, w.block.Locations[failed.Position]
	if w.block.Block.Length == 0 {
		w.blame(culprit, failed)
		w.ended = true
		return nil
	}
	// One that has only hung up may be back already, and a restart while the writer was idle should not cost a replica.
	excused := failed.Cause == hadooppb.Cause_DISCONNECTED && !slices.Contains(w.excused, culprit)
	full := failed.Cause == hadooppb.Cause_FULL // so its replica is good as far as it goes
	if excused {
		w.excused = append(w.excused, culprit)
	} else if w.blame(culprit, failed); !full {
		nodes = without(nodes, failed)
	}
	err := w.resume(nodes, w.blockLength(), full)
	if errors.Is(err, fault.Unsupported) { // by Apache's namenode
		return failed
	}
	return err
}

func without(nodes []*fspb.Datanode, failed *transfer.NodeError) []*fspb.Datanode {
	return slices.Delete(slices.Clone(nodes), failed.Position, failed.Position+1)
}

// resume reopens or ends the block on as many of nodes as it can. If none will do, it waits for any that has the block.
// No replica keeps more than sent bytes.
func (w *Writer) resume(nodes []*fspb.Datanode, sent int64, end bool) error {
	for {
		for len(nodes) > 0 {
			dwindled := len(nodes) < len(w.block.Locations) && 2*len(nodes) <= int(w.file.Replication)
			err := w.restamp(nodes, sent, end || dwindled)
			failed, ofNode := errors.AsType[*transfer.NodeError](err)
			if !ofNode || w.fsys.ctx.Err() != nil {
				return err
			}
			if !w.deservesNewToken(failed) {
				w.blame(nodes[failed.Position], failed)
				nodes = without(nodes, failed)
			}
		}
		nodes = slices.DeleteFunc(slices.Clone(w.block.Locations), func(node *fspb.Datanode) bool {
			failed := w.troubled().failures[node.Id]
			return failed != nil && !failed.Unreachable()
		})
		if len(nodes) == 0 {
			return w.stranded()
		}
		if err := w.troubled().wait(w.name, w.stranded()); err != nil {
			return err
		}
	}
}

func (w *Writer) stranded() error {
	var failures transfer.Failures
	for _, node := range w.block.Locations {
		if failed := w.troubled().failures[node.Id]; failed != nil {
			failures = append(failures, transfer.Failure{Node: node, Err: failed.Err})
		}
	}
	return fmt.Errorf("no datanode can go on with blk_%d: %w", w.block.Block.Id, failures)
}

// restamp has nodes either reopen the block or end it.
func (w *Writer) restamp(nodes []*fspb.Datanode, sent int64, end bool) error {
	fsys, block := w.fsys, w.block.Block
	reply, err := w.call(&fspb.Call{Request: &fspb.Call_NewStamp{NewStamp: &fspb.NewStampRequest{Block: block.Id}}})
	for _, restamped := range reply.GetBlocks() {
		block.Token = restamped.Block.Token
	}
	switch {
	case err != nil:
	case end:
		err = fsys.dialer.Seal(fsys.ctx, block, reply.Stamp, nodes)
	default:
		w.pipeline, err = fsys.dialer.ResumeBlock(fsys.ctx, block, sent, reply.Stamp, nodes)
	}
	if err != nil {
		return err
	}
	block.Stamp, w.block.Locations, w.ended = reply.Stamp, nodes, end
	return w.updateBlock(&fspb.UpdateBlockRequest{Stamp: reply.Stamp})
}

// addBlock closes the open block and gets another. It keeps away from datanodes that have failed, unless there are no others.
func (w *Writer) addBlock() error {
	var id, lane uint64 // of every try, so that only the first adds a block, and the others look for its datanodes
	began := time.Now()
	for excluded, sawRoom := w.exclusions(), false; ; {
		request := &fspb.AddBlockRequest{File: w.file.Id, Previous: w.outcome(), Excluded: excluded, ClientHost: conf.Host.Get(w.fsys.settings)}
		call := &fspb.Call{Id: id, Lane: lane, Request: &fspb.Call_AddBlock{AddBlock: request}}
		reply, err := w.call(call)
		if id, lane = call.Id, call.Lane; err == nil {
			w.block, w.ended = reply.Blocks[0], false
		}
		if !errors.Is(err, fault.NoRoom) {
			return err
		}
		// It is worth another try if some datanode is forgiven, if none is up, or if one with room may just have come up.
		if w.trouble == nil { // the namenode has waited too
			w.troubled().began = began
		}
		excluded = w.trouble.forgive()
		reply, _ = w.fsys.calls.do(w.fsys.ctx, &fspb.Call{Request: &fspb.Call_Space{Space: &fspb.SpaceRequest{}}})
		hasRoom := reply.GetSpace().GetFree() >= w.file.BlockSize
		if len(excluded) == len(request.Excluded) && reply.GetDatanodes() > 0 && (sawRoom || !hasRoom) {
			return err
		}
		sawRoom = hasRoom
		if err := w.trouble.wait(w.name, err); err != nil {
			return err
		}
	}
}

// forgive gives another chance to the datanodes that may be back. It returns the others, with what they have refused.
func (t *trouble) forgive() map[string]string {
	maps.DeleteFunc(t.failures, func(_ string, failed *transfer.NodeError) bool { return failed.Unreachable() })
	return t.reasons()
}

func (t *trouble) reasons() map[string]string {
	reasons := map[string]string{}
	for node, failed := range t.failures {
		reasons[node] = failed.Err.Error()
	}
	return reasons
}

// exclusions says, by id, which datanodes a new block should keep away from and why.
func (w *Writer) exclusions() map[string]string {
	if w.trouble == nil {
		return w.fsys.failed.Reasons()
	}
	excluded := w.trouble.reasons()
	maps.Copy(excluded, w.fsys.failed.Reasons())
	return excluded
}
