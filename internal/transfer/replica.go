package transfer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync/atomic"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/pagecache"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// Replica is an open copy of a block: contiguous data, and its checksums in wire order.
type Replica struct {
	Data, Sums             *os.File // may be the same
	DataOffset, SumsOffset int64
	Length                 int64
	TailSum                uint32        // of a partial last chunk, whose entry in Sums a writer may be replacing
	Sent                   *atomic.Int64 // if not nil, SendReplica adds the bytes of data to it
	Shared                 bool          // its files hold other replicas too

	trail *pagecache.Trail
}

// follow drops the data from the page cache as it is read, if the request says so.
func (r *Replica) follow(request *hadooppb.ReadBlock) {
	if request.Caching.GetDropBehind() {
		r.trail = pagecache.Follow(r.Data, r.DataOffset+int64(request.GetOffset()))
	}
}

// Close closes its files.
func (r *Replica) Close() {
	r.trail.End()
	r.Data.Close()
	r.Sums.Close()
}

// Shorten hides all but the first length bytes. The chunk that it cuts is verified before it gets a new checksum.
func (r *Replica) Shorten(length int64) error {
	if length >= r.Length {
		return nil
	}
	if start, end := chunkSpan(length, length, r.Length); start < length {
		chunk := make([]byte, end-start)
		sums, err := r.readSums(make([]byte, crc32.Size), start, len(chunk))
		if err = cmp.Or(err, readAt(r.Data, chunk, r.DataOffset+start)); err != nil {
			return err
		}
		if _, err := Verify(sums, chunk, start); err != nil {
			return err
		}
		r.TailSum = ExtendSum(0, chunk[:length-start])
	}
	r.Length = length
	return nil
}

// span returns the whole chunks around a requested range.
func (r *Replica) span(offset, length uint64) (start, end int64, err error) {
	if offset > uint64(r.Length) || length > uint64(r.Length)-offset {
		return 0, 0, fault.Corrupt.Errorf("the replica has %d bytes, too few to read %d from offset %d", r.Length, length, offset)
	}
	start, end = chunkSpan(int64(offset), int64(offset+length), r.Length)
	return start, end, nil
}

// Reaches returns an error unless the files hold the data up to end, and its checksums.
func (r *Replica) Reaches(end int64) error {
	if end == 0 {
		return nil
	}
	var last [1]byte
	return cmp.Or(readAt(r.Data, last[:], r.DataOffset+end-1), readAt(r.Sums, last[:], r.SumsOffset+SumsLength(end)-1))
}

// readSums returns the checksums of length bytes at offset, in buf.
func (r *Replica) readSums(buf []byte, offset int64, length int) ([]byte, error) {
	sums := buf[:SumsLength(int64(length))]
	err := readAt(r.Sums, sums, r.SumsOffset+SumsLength(offset))
	if offset+int64(length) == r.Length && length%ChunkSize != 0 {
		binary.BigEndian.PutUint32(sums[len(sums)-crc32.Size:], r.TailSum)
	}
	return sums, err
}

func readAt(f *os.File, p []byte, offset int64) error {
	_, err := f.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return errTruncated
	}
	return err
}

var errTruncated = fault.Corrupt.Errorf("the replica's file is shorter than it was written")

// NewReader reads part of the replica, verified. Closing the reader closes the replica.
func (r *Replica) NewReader(offset, length int64) (*BlockReader, error) {
	start, end, err := r.span(uint64(offset), uint64(length))
	if err != nil {
		r.Close()
		return nil, err
	}
	return &BlockReader{source: &fileSource{replica: r, end: end}, fetched: start, at: offset, end: offset + length}, nil
}

// SendReplica answers a read request. Unless it is encrypted, the data goes from the page cache to the socket without a copy.
func (c *Conn) SendReplica(r *Replica, request *hadooppb.ReadBlock) error {
	at, end, err := r.span(request.GetOffset(), request.GetLength())
	if err == nil {
		// Only the reply can name damage. Later the connection just breaks, and the reader asks again from there.
		err = r.Reaches(min(end, at+PacketSize))
	}
	if err != nil {
		return errors.Join(err, c.Send(Reply(err)))
	}
	reply := Reply(nil)
	reply.ReadStart = &hadooppb.ReadStart{Checksum: checksumKind(), Offset: new(uint64(at))}
	if err := c.Send(reply); err != nil {
		return err
	}
	if _, err := r.Data.Seek(r.DataOffset+at, io.SeekStart); err != nil {
		return err
	}
	r.follow(request)
	p, sums := Packet{Offset: at}, make([]byte, SumsLength(PacketSize))
	for ; p.Offset < end; p.Sequence++ {
		length := min(end-p.Offset, PacketSize)
		if p.Sums, err = r.readSums(sums, p.Offset, int(length)); err != nil {
			return err
		}
		if err := c.sendFrom(r.Data, p, length); err != nil {
			return err
		}
		if p.Offset += length; r.Sent != nil {
			r.Sent.Add(length)
		}
		r.trail.Pass(r.DataOffset + p.Offset)
	}
	if err := c.SendPacket(Packet{Offset: end, Sequence: p.Sequence, Last: true}); err != nil {
		return err
	}
	return c.Receive(new(hadooppb.ReadStatus))
}

// sendFrom sends a packet whose data is the next length bytes of file.
func (c *Conn) sendFrom(file *os.File, p Packet, length int64) error {
	if c.encrypted != nil {
		buf := GetBuffer()
		defer PutBuffer(buf)
		p.Data = buf[:length]
		if _, err := io.ReadFull(file, p.Data); err != nil {
			return err
		}
		return c.SendPacket(p)
	}
	err := c.write(p.head(int(length)), p.Sums)
	if err == nil {
		_, err = io.CopyN(c.Conn, file, length)
	}
	return err
}
