package namenode

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

// operation is one call of one client, on the leader.
type operation struct {
	*leader
	ctx    context.Context
	caller *fspb.Caller
	id     replicated.CallID
	reply  *fspb.Reply
}

// serve is behind every front door. A change happens once for each id, however often the client repeats the call.
func (n *namenode) serve(ctx context.Context, caller *fspb.Caller, id replicated.CallID, call *fspb.Call) (_ *fspb.Reply, err error) {
	name, began := nameOf(call), time.Now()
	defer func() { n.calls.Observe(name, began, err) }()
	l, err := n.leading(ctx)
	if err != nil {
		return nil, err
	}
	l.leases.renew(caller.Client)
	if call.Opening != 0 {
		caller = proto.CloneOf(caller)
		caller.Opening = call.Opening
	}
	o := operation{l, ctx, caller, id, new(fspb.Reply)}
	err = o.dispatch(call)
	o.record(name, call, err)
	if err == nil && n.Credential != nil {
		o.signBlocks(call)
	}
	return o.reply, err
}

func (o operation) dispatch(call *fspb.Call) error {
	switch r := call.Request.(type) {
	case *fspb.Call_Stat:
		return o.stat(r.Stat.Path)
	case *fspb.Call_List:
		return o.read(func(tree namespace.Tree) (err error) {
			o.reply.Entries, o.reply.More, err = tree.List(r.List.Path, r.List.After)
			return err
		})
	case *fspb.Call_Summarize:
		return o.read(func(tree namespace.Tree) (err error) {
			o.reply.Usage, err = tree.Summarize(r.Summarize.Path)
			return err
		})
	case *fspb.Call_Access:
		return o.read(func(tree namespace.Tree) error { return tree.CheckAccess(r.Access) })
	case *fspb.Call_Locate:
		return o.locate(r.Locate)
	case *fspb.Call_Space:
		o.reply.Space = o.blocks.Space()
		o.reply.Datanodes = uint32(len(o.blocks.NodesWhere(func(n *blocks.Node) bool { return n.Up() && n.Listed })))
		return nil
	case *fspb.Call_Trash:
		o.reply.TrashMinutes = int64(conf.TrashMinutes.Get(o.Settings))
		return nil
	case *fspb.Call_Suspect:
		o.doubt(r.Suspect)
		return nil
	case *fspb.Call_Renew: // every call renews
		return nil
	case *fspb.Call_Create:
		return o.create(r.Create)
	case *fspb.Call_Append:
		o.takeOver(r.Append.Path)
		return o.append(r.Append)
	case *fspb.Call_AddBlock:
		return o.addBlock(r.AddBlock)
	case *fspb.Call_Complete:
		o.awaitWritten(r.Complete.Last)
		return o.change(&fspb.Command{Change: &fspb.Command_Complete{Complete: r.Complete}})
	case *fspb.Call_UpdateBlock:
		return o.updateBlock(r.UpdateBlock)
	case *fspb.Call_Abandon:
		return o.orphan(&fspb.Command{Change: &fspb.Command_Abandon{Abandon: r.Abandon}})
	case *fspb.Call_Recover:
		return o.orphan(&fspb.Command{Change: &fspb.Command_Recover{Recover: r.Recover}})
	case *fspb.Call_Spare:
		return o.spare(r.Spare)
	case *fspb.Call_NewStamp:
		return o.change(&fspb.Command{Change: &fspb.Command_NewStamp{NewStamp: r.NewStamp}})
	case *fspb.Call_Mkdir:
		return o.change(&fspb.Command{Change: &fspb.Command_Mkdir{Mkdir: r.Mkdir}})
	case *fspb.Call_Rename:
		return o.remove(&fspb.Command{Change: &fspb.Command_Rename{Rename: r.Rename}})
	case *fspb.Call_Delete:
		return o.remove(&fspb.Command{Change: &fspb.Command_Delete{Delete: r.Delete}})
	case *fspb.Call_Truncate:
		o.takeOver(r.Truncate.Path)
		return o.change(&fspb.Command{Change: &fspb.Command_Truncate{Truncate: r.Truncate}})
	case *fspb.Call_Concat:
		return o.change(&fspb.Command{Change: &fspb.Command_Concat{Concat: r.Concat}})
	case *fspb.Call_SetAttributes:
		return o.change(&fspb.Command{Change: &fspb.Command_SetAttributes{SetAttributes: r.SetAttributes}})
	}
	return fault.Unsupported.Errorf("this namenode is older than its client, and lacks that call")
}

func (o operation) read(read func(namespace.Tree) error) error {
	return o.term.Read(o.ctx, func(tx *replicated.Tx) error { return read(namespace.Open(tx, o.caller)) })
}

func (o operation) change(command *fspb.Command) error {
	command.Caller = o.caller
	result, err := o.apply(o.id, command)
	if o.reply.Status, o.reply.Stamp = result.GetStatus(), result.GetStamp(); result.GetAdded() != nil {
		o.reply.Blocks = []*fspb.LocatedBlock{result.Added}
	}
	return err
}

func (o operation) stat(path string) error {
	return o.read(func(tree namespace.Tree) (err error) {
		o.reply.Status, err = tree.Stat(path)
		return err
	})
}

func (o operation) locate(r *fspb.LocateRequest) error {
	err := o.read(func(tree namespace.Tree) (err error) {
		o.reply.Status, o.reply.Blocks, o.reply.More, err = tree.Blocks(r)
		return err
	})
	o.addLocations(r.ClientHost)
	return err
}

// create gives the first block no locations if there are none, since the file may stay empty. addBlock then says why.
func (o operation) create(r *fspb.CreateRequest) error {
	err := o.change(&fspb.Command{Change: &fspb.Command_Create{Create: r}})
	if len(o.reply.Blocks) > 0 {
		_ = o.place(o.need(r.ClientHost, nil))
	}
	return err
}

// append starts a new block if the last one cannot be filled up where it is.
func (o operation) append(r *fspb.AppendRequest) error {
	if !r.NewBlock && o.stat(r.Path) == nil && o.locate(&fspb.LocateRequest{Path: r.Path, Offset: o.reply.Status.Length - 1}) == nil {
		r.NewBlock = len(o.reply.Blocks) > 0 && !o.canGrow(o.reply.Blocks[0].Block)
	}
	o.reply.Reset()
	err := o.change(&fspb.Command{Change: &fspb.Command_Append{Append: r}})
	for _, last := range o.reply.Blocks {
		last.Locations = o.blocks.Locate(last.Block, false)
	}
	return err
}

func (o operation) addBlock(r *fspb.AddBlockRequest) error {
	o.awaitWritten(r.Previous)
	if err := o.change(&fspb.Command{Change: &fspb.Command_AddBlock{AddBlock: &fspb.AddBlockRequest{File: r.File, Previous: r.Previous}}}); err != nil {
		return err
	}
	if len(o.reply.Blocks) == 0 {
		return fault.Invalid.Errorf("the call has the id of an earlier one of another kind")
	}
	return o.placePatiently(o.need(r.ClientHost, r.Excluded))
}

// updateBlock records no more of a length than a datanode confirms, since a file could never be closed or recovered at less.
// Hadoop's writer does not say which block it has measured, and another of its threads may have begun the next.
func (o operation) updateBlock(r *fspb.UpdateBlockRequest) error {
	if r.Length > 0 {
		// The change judges the caller, who need not be allowed to read, and says why a file is missing.
		open, err := view(o.namenode, func(tree namespace.Tree) *fspb.LocatedBlock { return tree.OpenBlock(r.File) })
		if err != nil {
			return err
		}
		r.Block, r.Length = cmp.Or(r.Block, open.GetBlock().GetId()), min(r.Length, o.visibleLength(open))
	}
	return o.change(&fspb.Command{Change: &fspb.Command_UpdateBlock{UpdateBlock: r}})
}

// visibleLength returns how much of an open block has been acknowledged, or 0 if no datanode says.
func (o operation) visibleLength(open *fspb.LocatedBlock) int64 {
	if open == nil {
		return 0
	}
	ctx, cancel := context.WithTimeout(o.ctx, recoveryPatience)
	defer cancel()
	open.Flushed = true // so its reports are worth waiting for
	for _, node := range o.dialer.Slow.Last(o.awaitHolders(ctx, open)) {
		if state, err := o.dialer.Describe(ctx, node, open.Block, false); err == nil {
			return state.GetLength()
		}
	}
	return 0
}

// orphan takes a file from its writer, and tries to close it at once.
func (o operation) orphan(command *fspb.Command) error {
	if err := o.change(command); err != nil || !o.reply.Status.GetOpen() {
		return err
	}
	if closed := o.recover(o.reply.Status.Id); closed != nil {
		o.reply.Status = closed
	} else if o.term.Context().Err() != nil { // the next leader goes on with it
		return fault.Redirect("")
	}
	return nil
}
