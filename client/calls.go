package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/apache"
	"github.com/gdfs/gdfs/internal/audit"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
)

// maxCall is the size of the largest call, as at Hadoop's door.
const maxCall = 1 << 20

// calls carries a client's calls to the leading namenode, on one stream.
type calls struct {
	id, user    string
	home        *string // whose cluster is meant
	namenodes   *rpc.Group
	apache      atomic.Pointer[apache.Namenode] // nil once the namenodes are known to be gdfs's
	isApache    atomic.Bool
	numbering   numbering
	lastOpening atomic.Uint64
	openFiles   atomic.Int64       // whose leases need renewing
	abandoned   *wake.Queue[lease] // files that the namenode has yet to be told of

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	streams map[*grpc.ClientConn]*stream
}

func newCalls(id identity, config Config) (*calls, error) {
	settings, user := id.settings, id.user
	group, err := rpc.Namenodes(settings, id.credential)
	if err != nil {
		return nil, err
	}
	c := &calls{id: rand.Text()[:20] + "-" + transfer.ClientName, user: user, abandoned: wake.NewQueue[lease](), streams: map[*grpc.ClientConn]*stream{}}
	if c.home = conf.MeantHome(settings); c.home == nil {
		c.apache.Store(apache.New(group.Addresses, user, group.Timeout))
	}
	group.Patient, group.Waiting = config.Patient, config.Waiting
	if c.namenodes, err = rpc.NewGroup(group); err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.running.Go(func() {
		for wake.Sleep(c.ctx, conf.LeaseLimit.Get(settings)/60) {
			for _, l := range c.abandoned.Drain() {
				c.abandon(l)
			}
			if c.openFiles.Load() > 0 {
				// If this keeps failing, the writers find out with their next call.
				_, _ = c.do(c.ctx, &fspb.Call{Request: &fspb.Call_Renew{Renew: &fspb.RenewRequest{}}})
			}
		}
	})
	return c, nil
}

func (c *calls) close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
	c.namenodes.Close()
	if foreign := c.apache.Load(); foreign != nil {
		foreign.Close()
	}
}

// lease is one Writer's hold on a file.
type lease struct{ file, opening uint64 }

// abandonPatience is how long someone who has given up is kept waiting.
const abandonPatience = 2 * time.Second

// abandon gives up an open file, now or else later. Should this client end first, its lease expires.
func (c *calls) abandon(l lease) {
	ctx, cancel := context.WithTimeout(c.ctx, abandonPatience)
	defer cancel()
	if _, err := c.do(ctx, &fspb.Call{Opening: l.opening, Request: &fspb.Call_Abandon{Abandon: &fspb.AbandonRequest{File: l.file}}}); err != nil {
		c.abandoned.Push(l)
	}
}

// do makes a call. Every try has the same id, which is how the namenode knows a repeat.
// A call that has an id and a lane already repeats an earlier one, which has failed.
func (c *calls) do(ctx context.Context, call *fspb.Call) (reply *fspb.Reply, err error) {
	if size := proto.Size(call); size > maxCall {
		return nil, fault.Invalid.Errorf("the call has %d bytes, and the limit is %d", size, maxCall)
	}
	if foreign := c.foreign(ctx); foreign != nil {
		return foreign.Do(ctx, call)
	}
	if call.Id == 0 {
		call.Id, call.Lane = c.numbering.next()
	}
	call.Origin = audit.WebClientOf(ctx)
	var first time.Time
	err = c.namenodes.Do(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		s, err := c.streamTo(conn)
		if err != nil {
			return err
		}
		try := call
		if now := time.Now(); first.IsZero() {
			first = now
		} else { // of the two clocks, only the wall's runs while this host is suspended
			try = proto.CloneOf(call)
			try.AgeMs = max(now.Sub(first).Milliseconds(), now.UnixMilli()-first.UnixMilli())
		}
		if reply, err = s.exchange(ctx, try); err != nil {
			return err
		}
		return fault.Decode(reply.Error)
	})
	if err == nil {
		c.numbering.release(cmp.Or(call.Lane, call.Id))
	}
	return reply, err
}

// numbering gives each call a rising id and, if there is one, the lane of a call that has succeeded.
type numbering struct {
	mu   sync.Mutex
	last uint64
	free []uint64
}

func (n *numbering) next() (id, lane uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.last++; len(n.free) > 0 {
		lane, n.free = n.free[len(n.free)-1], n.free[:len(n.free)-1]
	}
	return n.last, lane
}

func (n *numbering) release(lane uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.free = append(n.free, lane)
}

// foreign returns nil unless the file system is Apache's. While no namenode answers, it is taken for gdfs, whose errors explain that.
func (c *calls) foreign(ctx context.Context) *apache.Namenode {
	foreign := c.apache.Load()
	if foreign == nil || c.isApache.Load() {
		return foreign
	}
	switch isApache, err := foreign.Answers(ctx); {
	case isApache:
		c.isApache.Store(true)
		return foreign
	case err == nil:
		c.apache.Store(nil)
		foreign.Close()
	}
	return nil
}

func (c *calls) streamTo(conn *grpc.ClientConn) (*stream, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, fs.ErrClosed
	}
	if s := c.streams[conn]; s != nil && s.ctx.Err() == nil {
		return s, nil
	}
	s := &stream{outbox: wake.NewQueue[*fspb.Call]()}
	s.ctx, s.fail = context.WithCancelCause(c.ctx)
	c.streams[conn] = s
	c.running.Go(func() { s.fail(c.run(s, conn)) })
	return s, nil
}

func (c *calls) run(s *stream, conn *grpc.ClientConn) error {
	wire, err := fspb.NewNamenodeClient(conn).Calls(s.ctx)
	if err != nil {
		return err
	}
	return rpc.Duplex(s.ctx, wire.Recv, s.deliver, rpc.Drain(s.outbox, func(waiting []*fspb.Call) error {
		for batch := range rpc.Batches(waiting) {
			if err := wire.Send(&fspb.CallBatch{Client: c.id, User: c.user, Home: c.home, Calls: batch}); err != nil {
				return err
			}
		}
		return nil
	}))
}

// stream is the calls in flight to one namenode. Its context ends with the reason that it broke.
type stream struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	outbox  *wake.Queue[*fspb.Call]
	waiting sync.Map // call id: chan *fspb.Reply
}

func (s *stream) exchange(ctx context.Context, call *fspb.Call) (*fspb.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	answer := make(chan *fspb.Reply, 1)
	s.waiting.Store(call.Id, answer)
	defer s.waiting.Delete(call.Id)
	s.outbox.Push(call)
	select {
	case reply := <-answer:
		return reply, nil
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stream) deliver(batch *fspb.ReplyBatch) error {
	for _, reply := range batch.Replies {
		if answer, waits := s.waiting.LoadAndDelete(reply.Id); waits {
			answer.(chan *fspb.Reply) <- reply
		}
	}
	return nil
}
