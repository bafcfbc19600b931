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

// Buffer holds the checksums and data of one of our packets.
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

// receiveHead reads up to a packet's checksums, and returns the length of its data.
func (c *Conn) receiveHead() (p Packet, length int, err error) {
	var buf [maxHeader]byte
	if err := c.readFull(buf[:6]); err != nil {
		return p, 0, err
	}
	payload, headerLength := int64(binary.BigEndian.Uint32(buf[:])), int(binary.BigEndian.Uint16(buf[4:]))
	if payload > maxPacket || headerLength > maxHeader {
		return p, 0, fault.Invalid.Errorf("a packet of %d bytes with a header of %d is over the limit of %d", payload, headerLength, maxPacket)
	}
	var h hadooppb.PacketHeader
	if err := c.readFull(buf[:headerLength]); err != nil {
		return p, 0, err
	}
	if err := proto.Unmarshal(buf[:headerLength], &h); err != nil {
		return p, 0, fault.Invalid.Errorf("bad packet header: %v", err)
	}
	if n := int64(h.GetLength()); n < 0 || payload != 4+SumsLength(n)+n {
		return p, 0, fault.Invalid.Errorf("a packet of %d bytes cannot hold %d bytes of data and their checksums", payload, n)
	}
	return Packet{Offset: h.GetOffset(), Sequence: h.GetSequence(), Last: h.GetLast(), Closing: h.GetClosing(), Sync: h.GetSync()}, int(h.GetLength()), nil
}

// ReceivePacket reads a packet into buf, or into new memory if it is larger.
func (c *Conn) ReceivePacket(buf *Buffer) (Packet, error) {
	p, length, err := c.receiveHead()
	if err != nil {
		return p, err
	}
	sums := int(SumsLength(int64(length)))
	body := buf[:0]
	for len(body) < sums+length { // memory grows with what arrives, not with what is announced
		step := min(sums+length-len(body), len(buf))
		body = slices.Grow(body, step)[:len(body)+step]
		if err := c.readFull(body[len(body)-step:]); err != nil {
			return p, err
		}
	}
	p.Sums, p.Data = body[:sums], body[sums:]
	return p, nil
}
