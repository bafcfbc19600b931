package namenode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/proto/fspb"
)

// This is where clients are sent to read and write, and how long they are held while that is not known yet.

const (
	// reportPatience is how long a call waits for datanodes that should be about to report.
	reportPatience = 3 * time.Second

	// pipelinePatience is how long after its start a namenode holds a write for a full pipeline.
	pipelinePatience = 1500 * time.Millisecond
)

// awaitReports waits until something holds, for as long as reports can be expected.
func (l *leader) awaitReports(ctx context.Context, holds func() bool) {
	for !l.blocks.Changed.Until(ctx, reportPatience, holds) && ctx.Err() == nil && l.blocks.Listing() {
		continue
	}
}

// addLocations waits for the reports of the first block, and of the others while some datanode has yet to list its replicas.
func (o operation) addLocations(clientHost string) {
	reader := o.blocks.ClientAt(clientHost)
	unlocated := o.reply.Blocks
	o.awaitReports(o.ctx, func() bool {
		unlocated = slices.DeleteFunc(slices.Clone(unlocated), func(block *fspb.LocatedBlock) bool {
			block.Locations = o.offer(block, reader)
			return len(block.Locations) > 0 || isUnwritten(block)
		})
		return len(unlocated) == 0 || unlocated[0] != o.reply.Blocks[0] && o.blocks.Complete()
	})
}

func isUnwritten(block *fspb.LocatedBlock) bool { return block.Block.Length == 0 && !block.Flushed }

// offer leaves out decommissioned datanodes, which may be switched off at any moment, unless no other has a sound replica.
func (l *leader) offer(block *fspb.LocatedBlock, reader blocks.Client) []*fspb.Datanode {
	replicas := l.blocks.Reachable(block.Block, block.Open)
	retired := func(r blocks.Replica) bool { return r.Node.Service == fspb.DatanodeRecord_DECOMMISSIONED }
	if slices.ContainsFunc(replicas, func(r blocks.Replica) bool { return !retired(r) && !r.Corrupt }) {
		replicas = slices.DeleteFunc(replicas, retired)
	}
	return blocks.Holders(blocks.BestFirst(block.Block.Id, replicas, reader))
}

// awaitHolders waits for a block that some datanode must have.
func (l *leader) awaitHolders(ctx context.Context, block *fspb.LocatedBlock) (nodes []*fspb.Datanode) {
	l.awaitReports(ctx, func() bool {
		nodes = l.blocks.Locate(block.Block, block.Open)
		return len(nodes) > 0 || isUnwritten(block)
	})
	return nodes
}

// canGrow reports whether a closed block has replicas to append to, and none that is damaged, stuck or on its way out.
func (l *leader) canGrow(block *fspb.Block) bool {
	replicas := l.blocks.Reachable(block, false)
	return len(replicas) > 0 && !slices.ContainsFunc(replicas, func(r blocks.Replica) bool { return r.Corrupt || r.Node.Stale || !r.Node.InService() })
}

// awaitWritten lets the reports of a block overtake its writer, so that whoever looks next finds every replica.
// The acknowledged replicas are on disk, so the block is closed even if a report does not come.
func (o operation) awaitWritten(written *fspb.Written) {
	if written.GetBlock().GetLength() > 0 {
		o.blocks.Changed.Until(o.ctx, reportPatience, func() bool {
			finalized := len(o.blocks.Reachable(written.Block, false))
			if written.Replicas == 0 { // Hadoop's clients do not say, so go by those that are known to have begun
				return finalized > 0 && finalized == len(o.blocks.Reachable(written.Block, true))
			}
			return finalized >= int(written.Replicas)
		})
	}
}

// need is that of the block that a command has added.
func (o operation) need(clientHost string, excluded map[string]string) blocks.Need {
	file := o.reply.Status
	return blocks.Need{Replicas: int(file.Replication), BlockSize: file.BlockSize, Client: o.blocks.ClientAt(clientHost), Excluded: excluded}
}

// place chooses that block's datanodes.
func (o operation) place(need blocks.Need) (err error) {
	block := o.reply.Blocks[0]
	need.Block = block.Block.Id
	// Just after a start, a short pipeline only means that the other datanodes have not attached yet.
	enough := min(need.Replicas, cmp.Or(conf.Datanodes.Get(o.Settings), conf.Replication.Get(o.Settings)))
	o.blocks.Changed.Until(o.ctx, pipelinePatience-time.Since(o.started), func() bool {
		block.Locations, err = o.blocks.Place(need)
		return len(block.Locations) >= enough
	})
	return err
}

// placePatiently is place for a writer that would otherwise fail. It waits for datanodes that may only be restarting.
func (o operation) placePatiently(need blocks.Need) (err error) {
	o.awaitReports(o.ctx, func() bool {
		err = o.place(need)
		return err == nil || o.blocks.First(func(n *blocks.Node) bool { return n.InService() && !n.Stale && (!n.Attached || !n.Listed) }) == nil
	})
	return err
}
