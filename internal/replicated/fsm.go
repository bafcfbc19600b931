package replicated

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/hashicorp/raft"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// fsm feeds committed entries to the Machine. Each response is a *raftpb.Outcome for each proposal, or nil if the entry was not applied here and now.
type fsm struct{ g *Group }

var _ raft.BatchingFSM = (*fsm)(nil)

func (f *fsm) Apply(entry *raft.Log) any { return f.ApplyBatch([]*raft.Log{entry})[0] }

func (f *fsm) ApplyBatch(entries []*raft.Log) []any {
	outcomes := make([]any, len(entries))
	if f.g.healthy.Err() != nil {
		return outcomes
	}
	s := f.g.store
	err := s.update(func(tx *Tx) {
		for i, entry := range entries {
			if entry.Index <= s.applied { // replayed after a restart, or covered by a snapshot
				continue
			}
			if entry.Type == raft.LogCommand {
				itsOutcomes := f.applyEntry(tx, entry)
				if tx.damage != nil {
					return
				}
				outcomes[i] = itsOutcomes
			}
			tx.keep()
			s.applied = entry.Index
		}
	})
	if err != nil {
		f.g.fail(err)
	}
	return outcomes
}

func (f *fsm) applyEntry(tx *Tx, logged *raft.Log) []*raftpb.Outcome {
	var entry raftpb.Entry
	if !tx.Decode(logged.Data, &entry) {
		return nil
	}
	if len(entry.Proposals) == 0 {
		tx.Fail(ErrUnknownCommand)
	}
	tx.now = entry.TimeMs
	outcomes := make([]*raftpb.Outcome, len(entry.Proposals))
	for i, proposal := range entry.Proposals {
		if entry.Term != logged.Term {
			outcomes[i] = &raftpb.Outcome{Refusal: fault.Encode(fault.Redirect(""))}
		} else if outcomes[i] = f.apply(tx, proposal, logged.Index); tx.damage != nil {
			return nil
		}
	}
	return outcomes
}

func (f *fsm) apply(tx *Tx, proposal *raftpb.Proposal, index uint64) *raftpb.Outcome {
	switch change := proposal.Change.(type) {
	case *raftpb.Proposal_Command:
		return once(tx, proposal, func() *raftpb.Outcome {
			before := tx.savepoint()
			result, err := f.g.config.Machine(tx, change.Command)
			if err != nil {
				tx.revertTo(before)
			}
			return &raftpb.Outcome{Result: result, Refusal: fault.Encode(err)}
		})
	case *raftpb.Proposal_RotateCalls:
		rotateCalls(tx)
	case *raftpb.Proposal_ForgetCalls:
		forgetCalls(tx)
	case *raftpb.Proposal_Digest:
		f.g.store.startDigest(tx, index)
		return &raftpb.Outcome{Result: binary.BigEndian.AppendUint64(nil, index)}
	default:
		tx.Fail(ErrUnknownCommand)
	}
	return &raftpb.Outcome{}
}

// ErrUnknownCommand is what a Machine passes to Fail when it meets a command that it does not know.
var ErrUnknownCommand = errors.New("the log holds a command of a later release; run that release on this member too")

// Snapshot copies nothing: see snapshots.
func (f *fsm) Snapshot() (raft.FSMSnapshot, error) { return flushOnly{f.g}, nil }

// Restore finds its work done: see snapshots.
func (f *fsm) Restore(io.ReadCloser) error { return nil }

type flushOnly struct{ g *Group }

func (f flushOnly) Persist(raft.SnapshotSink) error {
	if err := f.g.store.flush(); err != nil {
		f.g.fail(err)
	}
	// After any failure entries have been passed over, so the log must not be cut.
	return f.g.healthy.Err()
}

func (flushOnly) Release() {}
