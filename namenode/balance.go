package namenode

import (
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/repair"
	"github.com/gdfs/gdfs/proto/fspb"
)

// One round of balancing is bounded, so that little goes on once the balancer has been stopped.
const (
	roundMoves    = 2000
	roundBytes    = 10 << 30
	roundPatience = 5 * time.Second
)

func (o operation) balance(threshold float64) (*fspb.BalanceProgress, error) {
	if !(threshold > 0 && threshold <= 100) {
		return nil, fault.Invalid.Errorf("the threshold must be above 0 and at most 100, not %v", threshold)
	}
	if o.awaitReports(o.ctx, func() bool { return !o.repairsAreHeld() || o.safeMode.manual.Load() }); o.repairsAreHeld() {
		return nil, fault.SafeMode.Errorf("nothing is moved in safe mode. %s", o.whySafeMode())
	}
	plan := repair.NewBalance(o.blocks.NodesWhere((*blocks.Node).Up), threshold)
	progress := &fspb.BalanceProgress{LeftBytes: plan.Left(), MovingBytes: o.repairs.Moving()}
	if progress.MovingBytes == 0 && progress.LeftBytes > 0 {
		moves, err := o.planMoves(plan)
		if err != nil {
			return nil, err
		}
		for _, move := range moves {
			progress.MovingBytes += move.Length
			o.repairs.AddMove(move)
		}
	}
	o.repairs.Changed.Until(o.ctx, roundPatience, func() bool { return o.repairs.Moving() == 0 })
	progress.Unfinished, progress.MovedBytes = o.repairs.Moving() > 0, o.repairs.TakeMoved()
	return progress, nil
}

func (o operation) planMoves(plan *repair.Balance) (moves []repair.Move, err error) {
	var bytes int64
	for batch := range slices.Chunk(o.blocks.IDs(), examineStep) {
		held, _, err := o.lookUp(batch)
		if err != nil || o.ctx.Err() != nil || len(moves) >= roundMoves || bytes >= roundBytes || plan.Left() == 0 {
			return moves, err
		}
		for _, duty := range held {
			if move, helps := plan.Consider(o.health(duty)); helps {
				moves, bytes = append(moves, move), bytes+move.Length
			}
		}
	}
	return moves, nil
}
