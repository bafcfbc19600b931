package transfer

import (
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/pagecache"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// source yields the unverified chunks of one replica, in order.
type source interface {
	// read fills the start of p, which holds whole chunks, and returns their checksums. offset is where they lie.
	read(p []byte, offset int64) (n int, sums []byte, err error)
	close()
}

// BlockReader reads part of one replica, and returns no byte that it has not verified.
type BlockReader struct {
	source  source
	table   *crc32.Table // nil for CRC32C
	fetched int64        // where the source stands, at a chunk's start until the end
	at, end int64        // the next byte for the caller, and the one after the last
	buf     *Buffer
	pending []byte // verified, from at
	err     error  // follows pending
}

// ReadBlock reads length bytes at offset from node. With local set, it first asks for the replica's files.
func (d *Dialer) ReadBlock(ctx context.Context, node *fspb.Datanode, block *fspb.Block, offset, length int64, local bool) (*BlockReader, error) {
	return d.readBlock(ctx, node, block, offset, length, local, nil, time.Time{})
}

func (d *Dialer) readBlock(ctx context.Context, node *fspb.Datanode, block *fspb.Block, offset, length int64, local bool,
	handles *Handles, deadline time.Time,
) (*BlockReader, error) {
	if replica := handles.get(keyOf(node, block), offset+length); replica != nil {
		return replica.newReader(offset, length, d.DropReads)
	}
	request := &hadooppb.ReadBlock{Header: header(block), Offset: new(uint64(offset)), Length: new(uint64(length)), Caching: caching(d.DropReads)}
	if local {
		if replica, err := d.openLocal(ctx, node, deadline, request); err == nil {
			handles.add(keyOf(node, block), replica)
			return replica.newReader(offset, length, d.DropReads)
		} else if timedOut(err) {
			return nil, err
		}
	}
	var reply hadooppb.OperationReply
	op, err := d.request(ctx, "tcp", node.Address, deadline, OpRead, request, func(c *Conn) error { return c.Receive(&reply) })
	if err != nil {
		return nil, err
	}
	kind, table := reply.ReadStart.GetChecksum(), castagnoli
	if kind.GetType() == hadooppb.ChecksumType_CHECKSUM_CRC32 { // of an old file in Apache HDFS
		kind.Type, table = checksumKind().Type, crc32.IEEETable
	}
	if err = errorOf(reply.GetStatus(), reply.GetMessage()); err == nil {
		err = CheckKind(kind)
	}
	if err != nil {
		op.abort()
		return nil, err
	}
	end := offset + length
	return &BlockReader{source: &socketSource{op: op, end: end, confirm: needsStatus(request)}, table: table, fetched: offset - offset%ChunkSize, at: offset, end: end}, nil
}

// Read goes straight into p where it can.
func (r *BlockReader) Read(p []byte) (int, error) {
	if r.at == r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.at)]
	for len(r.pending) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		if r.at == r.fetched && len(p) >= PacketSize/4 {
			if n := r.fetch(p[:min(len(p)-len(p)%ChunkSize, PacketSize)]); n > 0 {
				r.at += int64(n)
				return n, nil
			}
			continue
		}
		if r.buf == nil {
			r.buf = GetBuffer()
		}
		skip, size := int(r.at-r.fetched), PacketSize
		if len(p) >= PacketSize/4 { // the chunks after this one will not need the copy
			size = ChunkSize
		}
		n := r.fetch(r.buf[:size])
		r.pending = r.buf[min(skip, n):n]
	}
	n := copy(p, r.pending)
	r.pending, r.at = r.pending[n:], r.at+int64(n)
	return n, nil
}

// setDeadline limits the waiting for a datanode.
func (r *BlockReader) setDeadline(deadline time.Time) {
	if socket, remote := r.source.(*socketSource); remote {
		socket.op.deadline = deadline
	}
}

// fetch returns how many verified bytes it has put in p, and leaves any error in r.err.
func (r *BlockReader) fetch(p []byte) int {
	n, sums, err := r.source.read(p, r.fetched)
	if err == nil {
		n, err = verify(cmp.Or(r.table, castagnoli), sums, p[:n], r.fetched)
	}
	r.fetched, r.err = r.fetched+int64(n), err
	return n
}

// Close releases the replica.
func (r *BlockReader) Close() {
	r.source.close()
	if r.buf != nil {
		PutBuffer(r.buf)
	}
	r.buf, r.pending = nil, nil
}

// fileSource reads a replica on this host.
type fileSource struct {
	replica *Replica
	end     int64
	trail   *pagecache.Trail
	sums    []byte
}

func (s *fileSource) read(p []byte, offset int64) (int, []byte, error) {
	p = p[:min(int64(len(p)), s.end-offset)]
	s.sums = slices.Grow(s.sums, int(SumsLength(int64(len(p)))))
	sums, err := s.replica.readSums(s.sums, offset, len(p))
	if err == nil {
		err = readAt(s.replica.Data, p, s.replica.DataOffset+offset)
	}
	if err != nil {
		return 0, nil, err
	}
	s.trail.Pass(s.replica.DataOffset + offset + int64(len(p)))
	return len(p), sums, nil
}

func (s *fileSource) close() {
	s.trail.End()
	s.replica.Close()
}

// socketSource reads the packets of a read operation.
type socketSource struct {
	op      *operation
	end     int64  // of the request
	sums    []byte // of the current packet
	used    int    // how much of its data has been read
	length  int    // how much it has
	confirm bool   // the datanode expects a status at the end
	drained bool   // all data of the request has been read
}

func (s *socketSource) read(p []byte, offset int64) (int, []byte, error) {
	if s.used == s.length {
		packet, length, err := s.op.receiveHead()
		if err != nil {
			return 0, nil, err
		}
		if packet.Offset != offset || offset%ChunkSize != 0 || length == 0 {
			return 0, nil, fault.Corrupt.Errorf("got %d bytes at offset %d of the block, where offset %d was due", length, packet.Offset, offset)
		}
		size := int(SumsLength(int64(length)))
		s.sums, s.used, s.length = slices.Grow(s.sums[:0], size)[:size], 0, length
		if err := s.op.readFull(s.sums); err != nil {
			return 0, nil, err
		}
	}
	p = p[:min(len(p), s.length-s.used)]
	if err := s.op.readFull(p); err != nil {
		return 0, nil, err
	}
	sums := s.sums[SumsLength(int64(s.used)):]
	s.used += len(p)
	s.drained = s.used == s.length && offset+int64(len(p)) >= s.end
	return len(p), sums, nil
}

// close keeps the connection if only the empty last packet is left on it. A read has no other way to stop than hanging up.
func (s *socketSource) close() {
	if s.drained {
		s.op.deadline = time.Now().Add(pulseInterval) // a new connection is cheaper than a longer wait
		last, length, err := s.op.receiveHead()
		if err == nil && last.Last && length == 0 && (!s.confirm || s.op.Send(&hadooppb.ReadStatus{Status: hadooppb.Status_SUCCESS.Enum()}) == nil) {
			s.op.finish()
			return
		}
	}
	s.op.abort()
}
