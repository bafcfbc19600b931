package transfer

import (
	"time"

	"google.golang.org/protobuf/proto"
)

// Hadoop's clients send packets of a quarter of our size, and each costs every datanode of the pipeline its own system calls
// and wake-ups. So the first datanode joins them, and the others see only the result.

const (
	// fullPacket is a little less than those clients put in a packet. One with less is a flush, and its writer is waiting.
	fullPacket = 60 << 10

	// joinPatience is how long a full packet waits for the next to begin. A flush that happens to fill a packet is late by that much.
	joinPatience = time.Millisecond
)

// Run is one packet, or several that have been joined into one, with the sequence number and flags of the last.
type Run struct {
	Packet
	First int64 // the sequence number of the first
}

// ReceiveRun is ReceivePacket. If join is set, it adds the packets that follow closely, as far as buf holds them.
func (c *Conn) ReceiveRun(buf *Buffer, join bool) (Run, error) {
	p, err := c.ReceivePacket(buf)
	first := p
	for added := len(p.Data); err == nil && join && p.invitesMore(added) && c.continues(p); {
		had := len(p.Data)
		p, err = c.receiveAfter(p.Sums, p.Data)
		p.Offset, added = first.Offset, len(p.Data)-had
	}
	return Run{p, first.Sequence}, err
}

// invitesMore reports whether a run, whose last packet had that much data, is likely to go on, and has room for as much again.
func (p *Packet) invitesMore(added int) bool {
	wholeChunks := p.Offset%ChunkSize == 0 && len(p.Data)%ChunkSize == 0
	return added >= fullPacket && wholeChunks && len(p.Data)+added <= PacketSize && !p.Last && !p.Closing && !p.Sync
}

// continues reports whether a packet that belongs after run arrives in time. Any error is left for the next read to meet.
func (c *Conn) continues(run Packet) bool {
	if c.SetReadDeadline(time.Now().Add(joinPatience)) != nil {
		return false
	}
	next, length, _, err := c.peekHead()
	follows := next.Sequence == run.Sequence+1 && next.Offset == run.Offset+int64(len(run.Data))
	return err == nil && follows && !next.Last && length > 0 && len(run.Data)+length <= PacketSize
}

// Acks returns Ack for each packet from first to last or, with an error, for the first alone.
func Acks(first, last int64, nodes int, err error) []proto.Message {
	acks := []proto.Message{Ack(first, nodes, err)}
	for i := int64(1); err == nil && i <= last-first; i++ {
		acks = append(acks, Ack(first+i, nodes, nil))
	}
	return acks
}
