package admin

import (
	"fmt"

	"github.com/gdfs/gdfs/proto/fspb"
)

// block is a block with its replicas counted.
type block struct {
	*fspb.BlockHealth
	count map[fspb.ReplicaHealth_State]int64
}

func countReplicas(health *fspb.BlockHealth) block {
	b := block{health, map[fspb.ReplicaHealth_State]int64{}}
	for _, r := range health.Replicas {
		b.count[r.State]++
	}
	return b
}

func (b block) live() int64 { return b.count[fspb.ReplicaHealth_LIVE] }

func (b block) readable() int64 {
	return b.live() + b.count[fspb.ReplicaHealth_DECOMMISSIONING] + b.count[fspb.ReplicaHealth_DECOMMISSIONED] + b.count[fspb.ReplicaHealth_MAINTENANCE]
}

// damaged leaves out an open block of which nothing has been recorded: its writer may not have begun it.
func (b block) damaged() bool { return b.readable() == 0 && b.Block.Length > 0 }

func (b block) corrupt() bool { return b.damaged() && b.count[fspb.ReplicaHealth_CORRUPT] > 0 }

// Lacks says whether a block has no replica that can be read, or else fewer than its file wants.
func Lacks(health *fspb.BlockHealth, wanted int64) (all, some bool) {
	b := countReplicas(health)
	return b.damaged(), !b.damaged() && isShort(b, wanted)
}

func (b block) name() string { return fmt.Sprintf("gdfs:blk_%d_%d", b.Block.Id, b.Block.Stamp) }
