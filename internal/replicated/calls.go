package replicated

import (
	"encoding/binary"
	"time"

	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// CallID names a client's call. However often a command is applied under one CallID, it takes effect once,
// and gives the same result each time. The zero CallID asks for no such record.
type CallID struct {
	Client string
	Call   uint64
}

// Retry records are kept in generations, so that they expire without anybody comparing clocks:
//
//	0x00 'g'                          the current generation
//	0x00 'r' generation client call   an Outcome
//
// A leader starts a new generation after each callLifetime in office. The current and the last one count.
const (
	generationKey = "\x00g"
	recordPrefix  = "\x00r"
	callLifetime  = 10 * time.Minute
	forgetStep    = 2000
)

func generation(tx *Tx) uint32 {
	if value := tx.Get(generationKey); value != nil {
		return binary.BigEndian.Uint32(value)
	}
	return 1
}

func (id CallID) key(generation uint32) string {
	key := binary.BigEndian.AppendUint32([]byte(recordPrefix), generation)
	return string(binary.BigEndian.AppendUint64(append(key, id.Client...), id.Call))
}

// once returns the recorded outcome of a call, or else that of apply, which it records.
func once(tx *Tx, id CallID, apply func() *raftpb.Outcome) *raftpb.Outcome {
	if id.Client == "" {
		return apply()
	}
	current := generation(tx)
	key, outcome := id.key(current), new(raftpb.Outcome)
	if !tx.Load(key, outcome) && !tx.Load(id.key(current-1), outcome) {
		outcome = apply()
		tx.Store(key, outcome)
	}
	return outcome
}

func rotateCalls(tx *Tx) { tx.Put(generationKey, binary.BigEndian.AppendUint32(nil, generation(tx)+1)) }

// expiredCalls returns the keys of some records that no longer count.
func expiredCalls(tx *Tx, limit int) (keys []string) {
	oldestKept := generation(tx) - 1
	for _, key := range tx.Keys(recordPrefix, limit) {
		if binary.BigEndian.Uint32([]byte(key)) < oldestKept {
			keys = append(keys, recordPrefix+key)
		}
	}
	return keys
}

func forgetCalls(tx *Tx) {
	for _, key := range expiredCalls(tx, forgetStep) {
		tx.Delete(key)
	}
}

// expireCalls is a duty of the leader.
func (t *Term) expireCalls() error {
	for wake.Sleep(t.ctx, callLifetime) {
		if err := t.rotateCalls(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Term) rotateCalls() error {
	entry := &raftpb.Entry{Change: &raftpb.Entry_RotateCalls{RotateCalls: true}}
	for more := true; more; {
		if _, err := t.propose(entry); err != nil {
			return err
		}
		entry.Change = &raftpb.Entry_ForgetCalls{ForgetCalls: true}
		if err := t.g.View(func(tx *Tx) error { more = len(expiredCalls(tx, 1)) > 0; return nil }); err != nil {
			return err
		}
	}
	return nil
}
