package replicated

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"

	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/fault"
)

// checkedLog adds to the log what it lacks: a checksum that is verified on every read, and an end to the member
// when a write fails, where Raft would step down and try again.
type checkedLog struct {
	*wal.WAL
	fail   func(error)
	broken error // only Raft's main loop writes
}

func openLog(dir string, state *store, logger hclog.Logger, fail func(error)) (*checkedLog, error) {
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	w, err := wal.Open(dir, wal.WithLogger(logger), wal.WithSegmentSize(16<<20))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	log := &checkedLog{WAL: w, fail: fail}
	if err := log.reconcile(state); err != nil {
		w.Close()
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return log, nil
}

// reconcile checks that the log carries on where the database ends.
func (l *checkedLog) reconcile(state *store) error {
	mark, err := state.snapshotMark()
	if err != nil {
		return err
	}
	first, err := l.FirstIndex()
	if err != nil {
		return err
	}
	last, err := l.LastIndex()
	if err != nil {
		return err
	}
	term, err := l.GetUint64([]byte("CurrentTerm")) // Raft's key
	if err != nil {
		return err
	}
	switch {
	case first > mark.GetIndex()+1:
		return fault.Corrupt.Errorf("the log starts at entry %d, but state.db ends at %d; %s", first, mark.GetIndex(), rebuildRemedy)
	case term == 0 && state.applied > 0:
		return fault.Corrupt.Errorf("the log is empty, but state.db has seen %d entries; %s", state.applied, rebuildRemedy)
	case last > 0 && last < mark.GetIndex():
		// A snapshot was installed, and the member stopped before it cleared its log, which takes no gaps.
		return l.DeleteRange(first, last)
	}
	// Raft reads these as it starts, and would panic at a damaged one.
	for index := mark.GetIndex() + 1; index <= last; index++ {
		if err := l.GetLog(index, new(raft.Log)); errors.Is(err, fault.Corrupt) {
			return err
		} else if err != nil {
			return fault.Corrupt.Errorf("entry %d of the log cannot be read: %v; %s", index, err, rebuildRemedy)
		}
	}
	return nil
}

func entrySum(entry *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	head = append(binary.BigEndian.AppendUint64(head, entry.Term), byte(entry.Type))
	return binary.BigEndian.AppendUint32(nil, checksum(head, entry.Data))
}

func (l *checkedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *checkedLog) StoreLogs(entries []*raft.Log) error {
	copies, summed := make([]raft.Log, len(entries)), make([]*raft.Log, len(entries))
	for i, entry := range entries {
		copies[i], summed[i] = *entry, &copies[i]
		copies[i].Extensions = entrySum(entry)
	}
	if l.broken == nil {
		if l.broken = l.WAL.StoreLogs(summed); l.broken != nil {
			l.fail(fmt.Errorf("write the log: %w", l.broken))
		}
	}
	return l.broken
}

func (l *checkedLog) GetLog(index uint64, entry *raft.Log) error {
	if err := l.WAL.GetLog(index, entry); err != nil {
		return err
	}
	if string(entry.Extensions) != string(entrySum(entry)) {
		err := fault.Corrupt.Errorf("entry %d of the log is damaged; %s", index, rebuildRemedy)
		l.fail(err)
		return err
	}
	entry.Extensions = nil
	return nil
}
