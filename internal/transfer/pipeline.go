package transfer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// NodeError blames one datanode of a pipeline.
type NodeError struct {
	Position int
	Address  string
	Err      error
}

func (e *NodeError) Error() string { return fmt.Sprintf("datanode %s: %v", e.Address, e.Err) }
func (e *NodeError) Unwrap() error { return e.Err }

// Pipeline is a chain of datanodes that store a block, as the client or the datanode before them sees it.
// One goroutine may send while another receives. Every error is a *NodeError.
type Pipeline struct {
	op        *operation
	addresses []string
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
	p := new(Pipeline)
	for _, target := range request.Targets {
		p.addresses = append(p.addresses, net.JoinHostPort(target.Id.GetIp(), fmt.Sprint(target.Id.GetTransferPort())))
	}
	request.Targets = request.Targets[1:]
	var reply hadooppb.OperationReply
	var err error
	if p.op, err = d.request(ctx, "tcp", p.addresses[0], OpWrite, request, func(c *Conn) error { return c.Receive(&reply) }); err != nil {
		return nil, p.blame(0, err)
	}
	if err := errorOf(reply.GetStatus(), reply.GetMessage()); err != nil {
		p.Abort()
		return nil, p.blame(max(0, slices.Index(p.addresses, reply.GetFirstBadLink())), err)
	}
	return p, nil
}

func (p *Pipeline) blame(position int, err error) error {
	if err == nil {
		return nil
	}
	return &NodeError{Position: position, Address: p.addresses[position], Err: err}
}

// Send passes a packet down the pipeline. If that fails, the acks that are still to be read may say why.
func (p *Pipeline) Send(packet Packet) error { return p.blame(0, p.op.SendPacket(packet)) }

// AwaitAck waits until every datanode has taken the packet of that sequence number, the oldest not yet acknowledged.
func (p *Pipeline) AwaitAck(sequence int64) error {
	var ack hadooppb.PipelineAck
	if err := p.op.Receive(&ack); err != nil {
		return p.blame(0, err)
	}
	for position, status := range ack.Replies[:min(len(ack.Replies), len(p.addresses))] {
		if err := errorOf(status, ack.GetMessage()); err != nil {
			return p.blame(position, err)
		}
	}
	if ack.GetSequence() != sequence || len(ack.Replies) != len(p.addresses) {
		return p.blame(0, fault.Invalid.Errorf("%d datanodes acknowledged packet %d; expected %d and packet %d",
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
		if downstream, ok := errors.AsType[*NodeError](err); ok {
			position, err = downstream.Position+1, downstream.Err
		}
		ack.Replies[position], ack.Message = StatusOf(err), new(err.Error())
	}
	return ack
}

// SetupReply returns a datanode's answer to a write request; err is as for Ack.
func SetupReply(err error) *hadooppb.OperationReply {
	downstream, ok := errors.AsType[*NodeError](err)
	if !ok {
		return Reply(err)
	}
	reply := Reply(downstream.Err)
	reply.FirstBadLink = &downstream.Address
	return reply
}
