package namenode

import (
	"context"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

// reportPatience is how long a call waits for datanodes that should be about to report.
const reportPatience = 3 * time.Second

// operation is one call of one client, as a front door hands it to the leader.
type operation struct {
	*leader
	ctx    context.Context
	caller *fspb.Caller
	call   uint64
}

func (l *leader) begin(ctx context.Context, caller *fspb.Caller, call uint64) operation {
	if _, heard := l.heard.Load(caller.Client); !heard {
		l.heard.Store(caller.Client, nil)
	}
	return operation{l, ctx, caller, call}
}

func (o operation) read(read func(namespace.Tree) error) error {
	return o.term.Read(o.ctx, func(tx *replicated.Tx) error { return read(namespace.Open(tx, o.caller)) })
}

// change applies a command once, however often the client repeats the call.
func (o operation) change(command *fspb.Command) (*fspb.Result, error) {
	command.Caller = o.caller
	return o.apply(replicated.CallID{Client: o.caller.Client, Call: o.call}, command)
}

func (o operation) locate(r *fspb.LocateRequest) (status *fspb.FileStatus, located []*fspb.LocatedBlock, more bool, err error) {
	err = o.read(func(tree namespace.Tree) (err error) {
		status, located, more, err = tree.Blocks(r)
		return err
	})
	if len(located) > 0 { // after a restart, a read waits only for its own block's report
		o.awaitReplicas(located[0].Block, 1)
	}
	for _, block := range located {
		block.Locations = o.blocks.Locate(block.Block)
		blocks.NearestFirst(block.Locations, r.ClientHost)
	}
	return status, located, more, err
}

func (o operation) awaitReplicas(block *fspb.Block, count int) {
	o.blocks.Changed.Until(o.ctx, reportPatience, func() bool { return len(o.blocks.Locate(block)) >= count })
}

// create gives the first block no locations if there are none, since the file may stay empty. addBlock then says why.
func (o operation) create(r *fspb.CreateRequest) (*fspb.Result, error) {
	result, err := o.change(&fspb.Command{Change: &fspb.Command_Create{Create: r}})
	if err == nil {
		_ = o.place(result, r.ClientHost, nil)
	}
	return result, err
}

func (o operation) addBlock(r *fspb.AddBlockRequest) (*fspb.Result, error) {
	o.awaitWritten(r.Previous)
	result, err := o.change(&fspb.Command{Change: &fspb.Command_AddBlock{AddBlock: &fspb.AddBlockRequest{File: r.File, Previous: r.Previous}}})
	if err != nil {
		return nil, err
	}
	return result, o.place(result, r.ClientHost, r.Excluded)
}

func (o operation) complete(r *fspb.CompleteRequest) (*fspb.Result, error) {
	o.awaitWritten(r.Last)
	return o.change(&fspb.Command{Change: &fspb.Command_Complete{Complete: r}})
}

// awaitWritten lets the reports of a block overtake its writer, so that whoever looks next finds every replica.
// The acknowledged replicas are on disk, so the block is closed even if a report does not come.
func (o operation) awaitWritten(written *fspb.Written) {
	if written.GetBlock().GetLength() > 0 {
		o.awaitReplicas(written.Block, int(written.Replicas))
	}
}

// place chooses the datanodes for the block that a command has added.
func (o operation) place(result *fspb.Result, clientHost string, excluded map[string]string) (err error) {
	need := blocks.Need{Replicas: int(result.Status.Replication), BlockSize: result.Status.BlockSize, ClientHost: clientHost, Excluded: excluded}
	// Just after a start, a short pipeline only means that the other datanodes have not attached yet.
	enough := min(need.Replicas, conf.Replication.Get(o.Settings))
	o.blocks.Changed.Until(o.ctx, reportPatience-time.Since(o.started), func() bool {
		result.Added.Locations, err = blocks.Place(o.blocks.Nodes(), need)
		return len(result.Added.Locations) >= enough
	})
	return err
}
