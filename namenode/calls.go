package namenode

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
)

// maxCallsInFlight is how many calls of one client are worked on, or wait to be sent, at once. More wait in the stream.
const maxCallsInFlight = 512

// callService is the front door for gdfs's own client.
type callService struct {
	fspb.UnimplementedNamenodeServer
	n *namenode
}

func (s callService) Calls(stream fspb.Namenode_CallsServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	replies, inFlight := wake.NewQueue[*fspb.Reply](), make(chan struct{}, maxCallsInFlight)
	var caller *fspb.Caller
	receive := func(batch *fspb.CallBatch) (err error) {
		if caller == nil {
			if caller, err = s.n.identify(batch.User, batch.Client); err != nil {
				return err
			}
		}
		for _, call := range batch.Calls {
			select {
			case inFlight <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
			working.Go(func() { replies.Push(s.answer(ctx, caller, call)) })
		}
		return nil
	}
	send := func(ready []*fspb.Reply) error {
		for len(ready) > 0 {
			count, size := 0, 0
			for ; count < len(ready) && size < rpc.MaxMessage/4; count++ {
				size += proto.Size(ready[count])
				<-inFlight
			}
			if err := stream.Send(&fspb.ReplyBatch{Replies: ready[:count]}); err != nil {
				return err
			}
			ready = ready[count:]
		}
		return nil
	}
	return rpc.Duplex(ctx, stream.Recv, receive, rpc.Drain(replies, send))
}

func (s callService) answer(ctx context.Context, caller *fspb.Caller, call *fspb.Call) *fspb.Reply {
	reply := &fspb.Reply{Id: call.Id}
	leader, err := s.n.leading(ctx)
	if err == nil {
		err = dispatch(leader.begin(ctx, caller, call.Id), call, reply)
	}
	reply.Error = fault.Encode(err)
	return reply
}

func dispatch(o operation, call *fspb.Call, reply *fspb.Reply) (err error) {
	var result *fspb.Result
	switch r := call.Request.(type) {
	case *fspb.Call_Stat:
		return o.read(func(tree namespace.Tree) (err error) {
			reply.Status, err = tree.Stat(r.Stat.Path)
			return err
		})
	case *fspb.Call_List:
		return o.read(func(tree namespace.Tree) (err error) {
			reply.Entries, reply.More, err = tree.List(r.List.Path, r.List.After)
			return err
		})
	case *fspb.Call_Locate:
		reply.Status, reply.Blocks, reply.More, err = o.locate(r.Locate)
		return err
	case *fspb.Call_Renew: // every call renews
	case *fspb.Call_Create:
		result, err = o.create(r.Create)
	case *fspb.Call_AddBlock:
		result, err = o.addBlock(r.AddBlock)
	case *fspb.Call_Complete:
		result, err = o.complete(r.Complete)
	case *fspb.Call_Abandon:
		result, err = o.change(&fspb.Command{Change: &fspb.Command_Abandon{Abandon: r.Abandon}})
	case *fspb.Call_Mkdir:
		result, err = o.change(&fspb.Command{Change: &fspb.Command_Mkdir{Mkdir: r.Mkdir}})
	case *fspb.Call_Rename:
		result, err = o.change(&fspb.Command{Change: &fspb.Command_Rename{Rename: r.Rename}})
	case *fspb.Call_Delete:
		result, err = o.change(&fspb.Command{Change: &fspb.Command_Delete{Delete: r.Delete}})
	case *fspb.Call_SetAttributes:
		result, err = o.change(&fspb.Command{Change: &fspb.Command_SetAttributes{SetAttributes: r.SetAttributes}})
	default:
		return fault.Unsupported.Errorf("this namenode is older than its client, and lacks that call")
	}
	if reply.Status = result.GetStatus(); result.GetAdded() != nil {
		reply.Blocks = []*fspb.LocatedBlock{result.Added}
	}
	return err
}
