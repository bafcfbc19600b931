package namenode

import (
	"context"
	"time"

	"github.com/gdfs/gdfs/internal/audit"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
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
	var working wake.Crew
	defer working.Wait()
	defer cancel()
	replies, inFlight := wake.NewQueue[*fspb.Reply](), make(chan struct{}, maxCallsInFlight)
	var caller *fspb.Caller
	receive := func(batch *fspb.CallBatch) (err error) {
		if caller == nil {
			if err := s.n.checkHome(batch.Home); err != nil {
				return err
			}
			if caller, err = s.n.identify(auth.PeerOf(ctx), batch.User, batch.Client); err != nil {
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
		for batch := range rpc.Batches(ready) {
			for range batch {
				<-inFlight
			}
			if err := stream.Send(&fspb.ReplyBatch{Replies: batch}); err != nil {
				return err
			}
		}
		return nil
	}
	return rpc.Duplex(ctx, stream.Recv, receive, rpc.Drain(replies, send))
}

func (s callService) answer(ctx context.Context, caller *fspb.Caller, call *fspb.Call) *fspb.Reply {
	id := replicated.CallID{Client: caller.Client, Call: call.Id, Lane: call.Lane, Age: time.Duration(call.AgeMs) * time.Millisecond}
	if call.Origin != "" && auth.PeerOf(ctx).Role == auth.Node {
		ctx = audit.WithCaller(ctx, audit.Caller{Address: call.Origin})
	}
	reply, err := s.n.serve(ctx, caller, id, call)
	if err != nil {
		reply = &fspb.Reply{Error: fault.Encode(err)}
	}
	reply.Id = call.Id
	return reply
}
