package replicated

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// CallID names a client's call. However often a command is applied under one CallID, it takes effect once,
// and gives the same result each time. The zero CallID asks for no such record.
type CallID struct {
	Client string
	Call   uint64
	// Lane, unless it is 0, is an earlier Call whose record this one takes over. The client must have the outcomes of all
	// earlier calls in the lane, which are refused from then on. So a busy client leaves a few records, not one for each call.
	Lane uint64
	// Age is how long ago the client first tried, if it says. A try that may have outlived the record never takes effect.
	Age time.Duration
}

// Retry records are kept in generations, so that they expire without anybody comparing clocks:
//
//	0x00 'g'                          the current generation
//	0x00 'r' generation client lane   an Outcome
//
// A leader starts a new generation after each Config.CallLifetime in office. The current and the last one count.
const (
	generationKey = "\x00g"
	recordPrefix  = "\x00r"
	forgetStep    = 2000

	// lifetimeRounds is how many waits make up a lifetime. A pause of the leader, however long, uses up only one.
	lifetimeRounds = 10
)

var errForgotten = fault.Forgotten.Errorf("outcome unknown: the call was first sent so long ago that any record of it is gone; " +
	"look whether it has taken effect before you repeat it")

var errOvertaken = fault.Forgotten.Errorf("outcome unknown: a later call of this client has taken over its record")

func (g *Group) callLifetime() time.Duration { return cmp.Or(g.config.CallLifetime, 10*time.Minute) }

// outlived leaves a round to spare, for the time that a try spends on its way.
func (g *Group) outlived(id CallID) bool {
	return id.Age >= g.callLifetime()/lifetimeRounds*(lifetimeRounds-1)
}

func generation(tx *Tx) uint32 {
	if value := tx.Get(generationKey); value != nil {
		return binary.BigEndian.Uint32(value)
	}
	return 1
}

func (id CallID) key(generation uint32) string {
	key := binary.BigEndian.AppendUint32(append(make([]byte, 0, 96), recordPrefix...), generation)
	return string(binary.BigEndian.AppendUint64(append(key, id.Client...), cmp.Or(id.Lane, id.Call)))
}

// recorded returns the outcome of a call, or nil if there is no record of it.
func recorded(tx *Tx, id CallID) *raftpb.Outcome {
	if id.Client == "" {
		return nil
	}
	current := generation(tx)
	for _, generation := range [...]uint32{current, current - 1} {
		value, _ := tx.search(id.key(generation))
		if value == nil {
			continue
		}
		switch latest := new(raftpb.Outcome); {
		case !tx.Decode(value, latest) || latest.Call < id.Call:
			return nil
		case latest.Call == id.Call:
			return latest
		}
		return &raftpb.Outcome{Refusal: fault.Encode(errOvertaken)}
	}
	return nil
}

// once returns the recorded outcome of a proposal's call, or else that of apply, which it records.
func once(tx *Tx, proposal *raftpb.Proposal, apply func() *raftpb.Outcome) *raftpb.Outcome {
	id := CallID{Client: proposal.Client, Call: proposal.Call, Lane: proposal.Lane}
	if id.Client == "" {
		return apply()
	}
	if first := recorded(tx, id); first != nil {
		return first
	}
	if proposal.Outlived {
		return &raftpb.Outcome{Refusal: fault.Encode(errForgotten)}
	}
	outcome := apply()
	outcome.Call = id.Call
	tx.Store(id.key(generation(tx)), outcome)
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
	for round := 1; wake.Sleep(t.ctx, t.g.callLifetime()/lifetimeRounds); round++ {
		if round%lifetimeRounds != 0 {
			continue
		}
		if err := t.rotateCalls(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Term) rotateCalls() error {
	proposal := &raftpb.Proposal{Change: &raftpb.Proposal_RotateCalls{RotateCalls: true}}
	for more := true; more; {
		if _, err := t.propose(proposal); err != nil {
			return err
		}
		proposal.Change = &raftpb.Proposal_ForgetCalls{ForgetCalls: true}
		if err := t.g.View(func(tx *Tx) error { more = len(expiredCalls(tx, 1)) > 0; return nil }); err != nil {
			return err
		}
	}
	return nil
}
