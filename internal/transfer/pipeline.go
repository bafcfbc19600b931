package transfer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// ErrStopping is the failure of a datanode that has been told to stop, and may well be back soon.
var ErrStopping = errors.New("it is stopping")

// NodeError blames one datanode of a pipeline.
type NodeError struct {
	Position int
	Address  string
	Cause    hadooppb.Cause
	Err      error
}

func (e *NodeError) Error() string { return fmt.Sprintf("datanode %s: %v", e.Address, e.Err) }
func (e *NodeError) Unwrap() error { return e.Err }

// Unreachable reports whether the datanode has not refused anything, and so may do better once it is back.
func (e *NodeError) Unreachable() bool {
	return e.Cause == hadooppb.Cause_DISCONNECTED || e.Cause == hadooppb.Cause_SILENT
}

// Pipeline is a chain of datanodes that store a block, as the client or the datanode before them sees it.
// One goroutine may send while another receives. Every error is a *NodeError.
//
// Each member judges only the next, and that one gives signs of life for as long as it waits for its own disk or for
// those after it. So the datanode that is blamed for silence is the one that is silent.
type Pipeline struct {
	op        *operation
	addresses []string
	patience  patience

	receiving sync.Mutex
	stalled   error // why Send has given up; guarded by receiving
}

// writeRequest has nodes open block, at its length, under a stamp.
func writeRequest(stage hadooppb.WriteBlock_Stage, block *fspb.Block, stamp uint64, nodes []*fspb.Datanode) *hadooppb.WriteBlock {
	length := uint64(block.Length)
	request := &hadooppb.WriteBlock{
		Header: header(block), Stage: &stage, PipelineSize: new(uint32(len(nodes))),
		MinLength: &length, MaxLength: &length, LatestStamp: &stamp, Checksum: checksumKind(),
	}
	for _, node := range nodes {
		request.Targets = append(request.Targets, HadoopDatanode(node))
	}
	return request
}

// OpenPipeline passes request to the first of its targets, which passes it on to the others. It changes request.
func (d *Dialer) OpenPipeline(ctx context.Context, request *hadooppb.WriteBlock) (*Pipeline, error) {
	p := &Pipeline{patience: newPatience(request.Header.Base.Block, writePatience, len(request.Targets))}
	for _, target := range request.Targets {
		p.addresses = append(p.addresses, DatanodeOf(target).Address)
	}
	request.Targets, request.Header.Base.Pulses = request.Targets[1:], new(true)
	var reply hadooppb.OperationReply
	var err error
	p.op, err = d.request(ctx, "tcp", p.addresses[0], time.Time{}, OpWrite, request, func(c *Conn) error { return c.awaitAnswer(&reply, p.patience) })
	if err != nil {
		return nil, p.broken(err)
	}
	if err := errorOf(reply.GetStatus(), reply.GetMessage()); err != nil {
		p.Abort()
		return nil, p.blame(max(0, slices.Index(p.addresses, reply.GetFirstBadLink())), reply.GetCause(), err)
	}
	return p, nil
}

// Seal has nodes finalize their replicas at the block's length, under a new stamp.
func (d *Dialer) Seal(ctx context.Context, block *fspb.Block, stamp uint64, nodes []*fspb.Datanode) error {
	return d.Relay(ctx, writeRequest(hadooppb.WriteBlock_CLOSE_RECOVERY, block, stamp, nodes))
}

// Relay is OpenPipeline for a request that no packets follow.
func (d *Dialer) Relay(ctx context.Context, request *hadooppb.WriteBlock) error {
	p, err := d.OpenPipeline(ctx, request)
	if err == nil {
		p.Finish()
	}
	return err
}

func (p *Pipeline) blame(position int, cause hadooppb.Cause, err error) error {
	return &NodeError{Position: position, Address: p.addresses[position], Cause: cause, Err: err}
}

// broken blames the first datanode for an error of the connection to it.
func (p *Pipeline) broken(err error) error {
	if timedOut(err) {
		return p.blame(0, hadooppb.Cause_SILENT, err)
	}
	return p.blame(0, hadooppb.Cause_DISCONNECTED, plain(err))
}

// Send passes a packet down the pipeline. If that fails, the acks that are still to be read may say why.
func (p *Pipeline) Send(packet Packet) error {
	if err := p.op.writeWith(net.Buffers{packet.head(len(packet.Data)), packet.Sums, packet.Data}, p.send); err != nil {
		return p.broken(err)
	}
	return nil
}

func (p *Pipeline) send(rest *net.Buffers, socket net.Conn) error {
	for wait := p.patience; ; {
		err := p.op.SetWriteDeadline(time.Now().Add(pulseInterval))
		var n int64
		if err == nil {
			n, err = rest.WriteTo(socket)
		}
		switch {
		case err == nil || !timedOut(err):
			return err
		case !p.receiving.TryLock(): // whoever awaits an ack is the judge
			continue
		}
		stalled := wait.count(p.op.hasHeardMore() || n > 0)
		p.stalled = stalled
		if p.receiving.Unlock(); stalled != nil {
			return stalled
		}
	}
}

// AwaitAck waits until every datanode has taken the packet of that sequence number, the oldest not yet acknowledged.
func (p *Pipeline) AwaitAck(sequence int64) error {
	p.receiving.Lock()
	defer p.receiving.Unlock()
	if p.stalled != nil {
		return p.broken(p.stalled)
	}
	var ack hadooppb.PipelineAck
	if err := p.op.awaitAnswer(&ack, p.patience); err != nil {
		return p.broken(err)
	}
	for position, status := range ack.Replies[:min(len(ack.Replies), len(p.addresses))] {
		if err := errorOf(status, ack.GetMessage()); err != nil {
			return p.blame(position, ack.GetCause(), err)
		}
	}
	if ack.GetSequence() != sequence || len(ack.Replies) != len(p.addresses) {
		return p.blame(0, hadooppb.Cause_REFUSED, fault.Invalid.Errorf("%d datanodes acknowledged packet %d; expected %d and packet %d",
			len(ack.Replies), ack.GetSequence(), len(p.addresses), sequence))
	}
	return nil
}

// Finish releases a pipeline whose last packet has been acknowledged.
func (p *Pipeline) Finish() { p.op.finish() }

// Abort breaks the pipeline.
func (p *Pipeline) Abort() { p.op.abort() }

// Ack returns a datanode's answer to a packet, in a pipeline of that many nodes counting from itself.
// A *NodeError blames a node further down; any other error, the datanode itself.
func Ack(sequence int64, nodes int, err error) *hadooppb.PipelineAck {
	ack := &hadooppb.PipelineAck{Sequence: &sequence, Replies: make([]hadooppb.Status, nodes)}
	if err != nil {
		position := 0
		ack.Cause = causeOf(err).Enum()
		if downstream, ok := errors.AsType[*NodeError](err); ok {
			position, err = downstream.Position+1, downstream.Err
		}
		ack.Replies[position], ack.Message = StatusOf(err), new(err.Error())
	}
	return ack
}

// SetupReply returns a datanode's answer to a write request; err is as for Ack.
func SetupReply(err error) *hadooppb.OperationReply {
	reply := Reply(err)
	if downstream, ok := errors.AsType[*NodeError](err); ok {
		reply = Reply(downstream.Err)
		reply.FirstBadLink = &downstream.Address
	}
	if err != nil {
		reply.Cause = causeOf(err).Enum()
	}
	return reply
}

func causeOf(err error) hadooppb.Cause {
	switch downstream, ok := errors.AsType[*NodeError](err); {
	case ok:
		return downstream.Cause
	case errors.Is(err, ErrStopping):
		return hadooppb.Cause_DISCONNECTED
	case errors.Is(err, fault.NoRoom), errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return hadooppb.Cause_FULL
	}
	return hadooppb.Cause_REFUSED
}
