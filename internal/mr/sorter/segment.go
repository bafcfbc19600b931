// Package sorter sorts more records than fit in memory, by the bytes of their keys.
//
// A map's Collector sorts what fits and spills it; a reducer gets its records sorted already. Both then merge.
// Sorted records rest and travel in segments, which are sequences of frames:
//
//	frame    length of the records (4 bytes) | their CRC32C (4) | records
//	record   key length (uvarint) | value length (uvarint) | key | value
//
// The top bit of a frame's length says that it holds, in place of the records, what the length and the CRC are then of:
//
//	packed   the codec's place in compression.Codecs (1 byte) | length of the records (4) | the records, compressed
//
// Records with equal keys keep their order, so the same input gives the same bytes.
package sorter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/gdfs/gdfs/internal/compression"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/word"
)

const (
	frameHeader = 8
	frameSize   = 128 << 10 // a frame ends with the record that takes it past this

	packedBit    = 1 << 31
	packedHeader = 5
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = fault.Corrupt.Errorf("intermediate data is damaged or cut short")
)

func recordSize(key, value []byte) int {
	if len(key)|len(value) < 0x80 {
		return 2 + len(key) + len(value)
	}
	return (bits.Len(uint(len(key)|1))+6)/7 + (bits.Len(uint(len(value)|1))+6)/7 + len(key) + len(value)
}

// appendRecord may write anywhere within the capacity of b.
func appendRecord(b, key, value []byte) []byte {
	if len(key)|len(value) < 0x80 {
		b = append(b, byte(len(key)), byte(len(value)))
	} else {
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(len(key))), uint64(len(value)))
	}
	return word.Append(word.Append(b, key), value)
}

// measure returns where the key and the value of the first record in b begin, and where that ends.
// If it is not whole, end lies beyond b.
func measure(b []byte) (keyAt, valueAt, end int) {
	if len(b) >= 2 && b[0]|b[1] < 0x80 {
		return 2, 2 + int(b[0]), 2 + int(b[0]) + int(b[1])
	}
	keyLength, n := binary.Uvarint(b)
	valueLength, m := binary.Uvarint(b[max(n, 0):])
	if n <= 0 || m <= 0 || max(keyLength, valueLength) > uint64(len(b)) {
		return 0, 0, len(b) + 1
	}
	return n + m, n + m + int(keyLength), n + m + int(keyLength+valueLength)
}

// Reader reads one segment.
type Reader struct {
	frame []byte // its records
	// Where the record at hand lies there. Numbers are cheaper to store than slices, whose pointers the garbage collector watches.
	start, keyAt, valueAt, end int

	warmed   int       // how much of the frame has been brought into the cache
	touched  byte      // keeps the loads that do so from being optimized away
	memory   []byte    // the frames after it, of a segment in memory
	later    [][]byte  // and those after them
	stream   io.Reader // or else where they come from
	left     int64     // bytes of the segment after the frame
	buf      []byte
	unpacked []byte
	largest  int
	overhead int // the memory that it takes to unpack a frame
	err      error
}

// readMemory reads a segment in place.
func readMemory(segment []byte) *Reader { return &Reader{memory: segment, left: int64(len(segment))} }

// ReadStream reads a segment of the given length.
func ReadStream(r io.Reader, length int64) *Reader { return &Reader{stream: r, left: length} }

// Next moves to the next record. When it returns false, see Err.
func (r *Reader) Next() bool {
	for r.end >= len(r.frame) {
		r.frame, r.end, r.warmed = nil, 0, 0
		if packed, ok := r.nextFrame(); !ok || packed && !r.unpack() {
			return false
		}
	}
	start := r.end
	if r.warmed-start < warmAhead && r.warmed < len(r.frame) {
		r.warm()
	}
	keyAt, valueAt, end := measure(r.frame[start:])
	if r.start, r.keyAt, r.valueAt, r.end = start, start+keyAt, start+valueAt, start+end; r.end > len(r.frame) {
		r.err = errDamaged
		return false
	}
	return true
}

// Key is valid until the next call of Next.
func (r *Reader) Key() []byte { return r.frame[r.keyAt:r.valueAt:r.valueAt] }

// Value is valid as long as Key.
func (r *Reader) Value() []byte { return r.frame[r.valueAt:r.end:r.end] }

// warmAhead is how near the cold part of a frame may come.
const warmAhead = 4 * cacheLine

// warm brings the next records into the cache. A merge reads more streams than the processor can follow by itself,
// and would wait for their lines one by one.
func (r *Reader) warm() {
	from := max(r.warmed, r.end)
	r.warmed = min(len(r.frame), from+32*cacheLine)
	r.touched = touchLines(r.frame[from:r.warmed])
}

// Err returns what ended the segment early, if anything did.
func (r *Reader) Err() error { return r.err }

// LargestFrame returns the memory that reading the segment has taken so far.
func (r *Reader) LargestFrame() int { return r.largest }

// Verify reads the rest of the segment and returns Err.
func (r *Reader) Verify() error {
	for more := true; more; {
		_, more = r.nextFrame()
	}
	return r.err
}

func (r *Reader) nextFrame() (packed, ok bool) {
	if r.left == 0 || r.err != nil {
		return false, false
	}
	header := r.take(frameHeader)
	if r.err != nil {
		return false, false
	}
	length, sum := binary.BigEndian.Uint32(header), binary.BigEndian.Uint32(header[4:])
	records, packed := r.take(int64(length&^packedBit)), length&packedBit != 0
	if r.err == nil && (len(records) == 0 || checksum(records, packed) != sum || packed && len(records) < packedHeader) {
		r.err = errDamaged
	}
	if r.err != nil {
		return false, false
	}
	if r.frame, r.largest = records, max(r.largest, len(records)); packed {
		r.overhead = max(r.overhead, int(binary.BigEndian.Uint32(records[1:])))
		r.largest = max(r.largest, len(records)+r.overhead)
	}
	return packed, true
}

// checksum also covers the bit that says what the bytes are.
func checksum(records []byte, packed bool) uint32 {
	if packed {
		return ^crc32.Checksum(records, castagnoli)
	}
	return crc32.Checksum(records, castagnoli)
}

func (r *Reader) unpack() bool {
	codec, length, stream := int(r.frame[0]), int(binary.BigEndian.Uint32(r.frame[1:])), r.frame[packedHeader:]
	if r.frame, r.err = nil, errDamaged; codec < len(compression.Codecs) {
		room := slices.Grow(r.unpacked[:0], min(length, 2*frameSize)+bytes.MinRead)
		if records, err := compression.Codecs[codec].Unpack(room, stream, length); err == nil && len(records) == length {
			r.frame, r.unpacked, r.err = records, records, nil
		}
	}
	return r.err == nil
}

func (r *Reader) take(n int64) (b []byte) {
	if n > r.left {
		r.err = errDamaged
		return nil
	}
	r.left -= n
	if r.stream == nil {
		if len(r.memory) == 0 && len(r.later) > 0 {
			r.memory, r.later = r.later[0], r.later[1:]
		}
		b, r.memory = r.memory[:n], r.memory[n:]
		return b
	}
	r.buf = slices.Grow(r.buf[:0], int(n))[:n]
	r.err = readFull(r.stream, r.buf)
	return r.buf
}

func readFull(r io.Reader, b []byte) error {
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errDamaged
	}
	return err
}
