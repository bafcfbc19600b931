package datanode

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/datanode/internal/replica"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

const (
	// linger is how long a writer that has been told of a failure is heard out. Hanging up on packets that are still on their way
	// would reset the connection, and the writer would blame this datanode in place of the one that has failed.
	linger = 10 * time.Second

	// noPacket is the sequence number of an ack that answers none.
	noPacket = -2
)

// stage is this datanode's place in a pipeline. One goroutine takes packets, passes them on and stores them;
// another acknowledges each once it is stored here and acknowledged from further down.
type stage struct {
	stopping   context.Context      // ends when the datanode is told to stop
	header     *hadooppb.BaseHeader // as it came from upstream
	upstream   *transfer.Conn
	downstream *transfer.Pipeline // nil at the end of the pipeline
	nodes      int                // this one and those after it
	replica    *replica.Writer
	traffic    *traffic
	convert    bool        // the packets come with CRC32, and are stored and passed on with CRC32C
	hangUp     *time.Timer // runs from when the writer has been told of a failure
}

// receipt is what became of a run of packets here.
type receipt struct {
	first, last int64 // their sequence numbers
	end         int64
	err         error
}

func (d *datanode) write(ctx context.Context, conn *peer) (err error) {
	var request hadooppb.WriteBlock
	if err := conn.Receive(&request); err != nil {
		return err
	}
	if err := d.authorize(ctx, conn.Conn, request.Header.Base, toWrite(max(request.Header.Base.Block.GetStamp(), request.GetLatestStamp()))); err != nil {
		return refuse(conn.Conn, err)
	}
	request.Header.Base.Token = nil // a node needs none
	s := &stage{stopping: ctx, header: proto.CloneOf(request.Header.Base), upstream: conn.Conn, nodes: 1 + len(request.Targets), traffic: &d.traffic}
	conn.Owe(s.header)
	// Java gives a datanode up for good, and its file with the last one, unless it is told that this is a restart.
	conn.needsNotice.Store(request.Header.GetClient() != transfer.ClientName)
	defer conn.needsNotice.Store(false)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.convert = request.Checksum.GetType() == hadooppb.ChecksumType_CHECKSUM_CRC32; s.convert {
		request.Checksum.Type = hadooppb.ChecksumType_CHECKSUM_CRC32C.Enum()
	}
	if s.replica, err = d.openReplica(&request, func() { conn.Close(); cancel() }); err != nil {
		return errors.Join(err, conn.Send(transfer.SetupReply(err)))
	}
	defer s.replica.Close()
	s.replica.DropBehind = request.Caching.GetDropBehind() || request.GetCached()
	if request.GetStage() == hadooppb.WriteBlock_WHOLE {
		err := s.storeWhole(ctx, &d.dialer, &request)
		return cmp.Or(conn.Send(transfer.SetupReply(err)), err)
	}
	if s.nodes > 1 {
		request.Cached = new(request.Targets[0].Id.GetIp() == port.Host(d.self.Address))
		if s.downstream, err = d.dialer.OpenPipeline(ctx, &request); err != nil {
			return errors.Join(err, conn.Send(transfer.SetupReply(s.explain(err))))
		}
		defer func() {
			if err == nil {
				s.downstream.Finish()
			} else {
				s.downstream.Abort()
			}
		}()
	}
	if request.GetStage() == hadooppb.WriteBlock_CLOSE_RECOVERY { // which has no packets
		err := s.replica.Finalize()
		return cmp.Or(conn.Send(transfer.SetupReply(err)), err)
	}
	if err := conn.Send(transfer.SetupReply(nil)); err != nil {
		return err
	}
	receipts, acknowledged := make(chan receipt, 256), make(chan error)
	go func() { acknowledged <- s.acknowledge(receipts) }()
	err = s.receive(receipts)
	close(receipts)
	if ackErr := <-acknowledged; ackErr != nil {
		if s.hangUp != nil {
			conn.Drain(linger)
			s.hangUp.Stop()
		}
		return ackErr
	}
	return err
}

func (d *datanode) openReplica(request *hadooppb.WriteBlock, interrupt func()) (*replica.Writer, error) {
	if err := transfer.CheckKind(request.Checksum); err != nil {
		return nil, err
	}
	block := replica.Info{ID: request.Header.Base.Block.GetId(), Stamp: request.Header.Base.Block.GetStamp(), Length: int64(request.GetMinLength())}
	switch request.GetStage() {
	case hadooppb.WriteBlock_CREATE, hadooppb.WriteBlock_WHOLE:
		return d.store.Create(block.ID, block.Stamp, interrupt)
	case hadooppb.WriteBlock_STREAMING_RECOVERY: // the writer sends again all that has not been acknowledged
		w, err := d.store.Reopen(block, int64(request.GetMaxLength()), request.GetLatestStamp(), interrupt)
		if block.Length == 0 && errors.Is(err, fault.NotExist) { // a replica is stored with its first packet
			return d.store.Create(block.ID, request.GetLatestStamp(), interrupt)
		}
		return w, err
	}
	return d.store.Reopen(block, block.Length, request.GetLatestStamp(), interrupt)
}

func (s *stage) receive(receipts chan<- receipt) error {
	buf := transfer.GetBuffer()
	defer transfer.PutBuffer(buf)
	join := !s.header.GetPulses() // gdfs's clients and datanodes ask for pulses, so this is the first datanode after a client of Hadoop's
	for {
		// A writer may have nothing to say for hours. TCP's keep-alive finds one that has vanished.
		if err := s.upstream.Await(0); err != nil {
			return io.ErrUnexpectedEOF
		}
		s.upstream.Owe(s.header)
		run, err := s.upstream.ReceiveRun(buf, join)
		if err != nil {
			return err
		}
		err = s.store(run.Packet)
		receipts <- receipt{run.First, run.Sequence, run.Offset + int64(len(run.Data)), err}
		if err != nil || run.Last {
			return err
		}
	}
}

// store verifies a packet before passing it on, so that nobody further down is blamed for it.
func (s *stage) store(packet transfer.Packet) error {
	if err := s.verify(packet); err != nil {
		return err
	}
	if s.downstream != nil {
		if err := s.downstream.Send(packet); err != nil {
			return err
		}
	}
	return s.keep(packet)
}

// storeWhole is store for a block that has come inside its request.
func (s *stage) storeWhole(ctx context.Context, dialer *transfer.Dialer, request *hadooppb.WriteBlock) error {
	packet, err := transfer.WholePacket(request)
	if err == nil {
		err = s.verify(packet)
	}
	switch {
	case err != nil:
		return err
	case s.nodes == 1:
		return s.keep(packet)
	}
	kept := make(chan error)
	go func() { kept <- s.keep(packet) }()
	err = s.explain(dialer.Relay(ctx, request))
	return cmp.Or(<-kept, err)
}

func (s *stage) keep(packet transfer.Packet) error {
	if err := s.replica.Append(packet); err != nil {
		return err
	}
	switch s.traffic.written.Add(int64(len(packet.Data))); {
	case packet.Last:
		return s.replica.Finalize()
	case packet.Sync:
		return s.replica.Sync()
	}
	return nil
}

func (s *stage) verify(packet transfer.Packet) (err error) {
	if s.convert {
		err = transfer.ConvertSums(packet.Sums, packet.Data, packet.Offset)
	} else {
		_, err = transfer.Verify(packet.Sums, packet.Data, packet.Offset)
	}
	if err != nil {
		s.traffic.badPackets.Add(1)
	}
	return err
}

// explain keeps a datanode that is stopping from blaming the next one, whose connection it has closed itself.
func (s *stage) explain(err error) error {
	if err != nil && s.stopping.Err() != nil {
		return transfer.ErrStopping
	}
	return err
}

// acknowledge answers each receipt up to the first failure, and takes the rest in silence.
func (s *stage) acknowledge(receipts <-chan receipt) (failure error) {
	for failure == nil {
		r, more := receipt{first: noPacket, last: noPacket, err: transfer.ErrStopping}, true
		select {
		case r, more = <-receipts:
		case <-s.stopping.Done():
		}
		if !more {
			return nil
		}
		failure = s.answer(r)
	}
	if s.downstream != nil {
		s.downstream.Abort() // or receive could wait for it
	}
	for range receipts {
	}
	return failure
}

func (s *stage) answer(r receipt) error {
	failure := r.err
	// If passing the packet on has failed, the next node may have said why.
	if _, sendFailed := errors.AsType[*transfer.NodeError](failure); s.downstream != nil && (failure == nil || sendFailed) {
		failure = cmp.Or(s.downstream.AwaitAck(r.last), failure)
	}
	if failure = s.explain(failure); failure == nil {
		s.replica.Acknowledge(r.end)
	}
	if err := s.upstream.Send(transfer.Acks(r.first, r.last, s.nodes, failure)...); err != nil {
		s.upstream.Close() // ends receive
		return cmp.Or(failure, err)
	}
	if failure != nil {
		s.hangUp = time.AfterFunc(linger, func() { s.upstream.Close() })
	}
	return failure
}
