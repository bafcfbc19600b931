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
)

// Replica is an open copy of a block: contiguous data, and its checksums in wire order.
type Replica struct {
	Data, Sums             *os.File // may be the same
	DataOffset, SumsOffset int64
	Length                 int64
	TailSum                uint32        // of a partial last chunk, whose entry in Sums a writer may be replacing
	Sent                   *atomic.Int64 // if not nil, SendReplica adds the bytes of data to it
	Shared                 bool          // its files hold other replicas too

	others atomic.Int32 // how many more users than one must close it
}

// follow returns a trail that drops the data from the page cache from offset on, or nil if that is not wanted.
func (r *Replica) follow(offset int64, dropBehind bool) *pagecache.Trail {
	if !dropBehind {
		return nil
	}
	return pagecache.Follow(r.Data, r.DataOffset+offset)
}

func (r *Replica) share() *Replica {
	r.others.Add(1)
	return r
}

// Close closes its files, once each user has called it.
func (r *Replica) Close() {
	if r.others.Add(-1) < 0 {
		r.Data.Close()
		r.Sums.Close()
	}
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
	return r.newReader(offset, length, false)
}

func (r *Replica) newReader(offset, length int64, dropBehind bool) (*BlockReader, error) {
	start, end, err := r.span(uint64(offset), uint64(length))
	if err != nil {
		r.Close()
		return nil, err
	}
	source := &fileSource{replica: r, end: end, trail: r.follow(offset, dropBehind)}
	return &BlockReader{source: source, fetched: start, at: offset, end: offset + length}, nil
}
