package transfer

import (
	"encoding/binary"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

const (
	// PacketSize is the most data that this program puts in a packet: few system calls, yet it stays in the CPU's cache.
	PacketSize = 256 << 10

	maxPacket = 16 << 20 // as in Hadoop
	maxHeader = 256
)

// Packet is a piece of a block.
type Packet struct {
	Offset, Sequence int64
	Last             bool // ends the block, and is empty
	Closing          bool // the last one follows at once
	Sync             bool // it is acknowledged only once the replica is synced
	Sums, Data       []byte
}

// Buffer holds the data of one of our packets, and after it the checksums.
type Buffer = [PacketSize + PacketSize/ChunkSize*4]byte

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// GetBuffer borrows a buffer.
func GetBuffer() *Buffer { return buffers.Get().(*Buffer) }

// PutBuffer returns it.
func PutBuffer(b *Buffer) { buffers.Put(b) }

// head encodes what precedes the checksums, for a packet with length bytes of data.
func (p *Packet) head(length int) []byte {
	h := &hadooppb.PacketHeader{Offset: &p.Offset, Sequence: &p.Sequence, Last: &p.Last, Length: new(int32(length))}
	if p.Sync {
		h.Sync = &p.Sync
	}
	if p.Closing {
		h.Closing = &p.Closing
	}
	head, _ := proto.MarshalOptions{}.MarshalAppend(make([]byte, 6, 40), h) // every required field is set
	binary.BigEndian.PutUint32(head, uint32(4+len(p.Sums)+length))
	binary.BigEndian.PutUint16(head[4:], uint16(len(head)-6))
	return head
}

// peekHead decodes what precedes the next packet's checksums, and leaves those size bytes unread. length is that of the packet's data.
func (c *Conn) peekHead() (p Packet, length, size int, err error) {
	head, err := c.in.Peek(6)
	if err != nil {
		return p, 0, 0, neverEOF(err)
	}
	payload, headerLength := int64(binary.BigEndian.Uint32(head)), int(binary.BigEndian.Uint16(head[4:]))
	if payload > maxPacket || headerLength > maxHeader {
		return p, 0, 0, fault.Invalid.Errorf("a packet of %d bytes with a header of %d is over the limit of %d", payload, headerLength, maxPacket)
	}
	if head, err = c.in.Peek(6 + headerLength); err != nil {
		return p, 0, 0, neverEOF(err)
	}
	var h hadooppb.PacketHeader
	if err := proto.Unmarshal(head[6:], &h); err != nil {
		return p, 0, 0, fault.Invalid.Errorf("bad packet header: %v", err)
	}
	if n := int64(h.GetLength()); n < 0 || payload != 4+SumsLength(n)+n {
		return p, 0, 0, fault.Invalid.Errorf("a packet of %d bytes cannot hold %d bytes of data and their checksums", payload, n)
	}
	p = Packet{Offset: h.GetOffset(), Sequence: h.GetSequence(), Last: h.GetLast(), Closing: h.GetClosing(), Sync: h.GetSync()}
	return p, int(h.GetLength()), len(head), nil
}

// receiveHead reads up to a packet's checksums, and returns the length of its data.
func (c *Conn) receiveHead() (p Packet, length int, err error) {
	if err := c.limitRead(); err != nil {
		return p, 0, err
	}
	p, length, size, err := c.peekHead()
	if err == nil {
		_, err = c.in.Discard(size)
	}
	return p, length, err
}

// ReceivePacket reads a packet into buf, or into new memory if it is larger.
func (c *Conn) ReceivePacket(buf *Buffer) (Packet, error) {
	data, sums := buf[:0:PacketSize], buf[PacketSize:PacketSize]
	return c.receiveAfter(sums, data)
}

// receiveAfter reads a packet, whose checksums and data it appends to these.
func (c *Conn) receiveAfter(sums, data []byte) (Packet, error) {
	p, length, err := c.receiveHead()
	if err == nil {
		p.Sums, err = c.appendFull(sums, int(SumsLength(int64(length))))
	}
	if err == nil {
		p.Data, err = c.appendFull(data, length)
	}
	return p, err
}

// appendFull reads n bytes. Memory grows with what arrives, not with what is announced.
func (c *Conn) appendFull(to []byte, n int) ([]byte, error) {
	for end := len(to) + n; len(to) < end; {
		step := min(end-len(to), PacketSize)
		to = slices.Grow(to, step)[:len(to)+step]
		if err := c.readFull(to[len(to)-step:]); err != nil {
			return nil, err
		}
	}
	return to, nil
}
