package sorter

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/gdfs/gdfs/internal/compression"
	"github.com/gdfs/gdfs/internal/word"
)

// Combine appends to dst the one value that stands for a and b.
type Combine func(dst, a, b []byte) []byte

// writer writes segments one after another. With a combiner, each run of equal keys becomes one record.
type writer struct {
	out     io.Writer
	combine Combine
	codec   *compression.Codec
	onFrame func()

	frame, packed      []byte
	keyAt, valueAt     int    // of the frame's last record, if there is a combiner
	lastAt             int    // where that record begins
	key, value, spare  []byte // what will replace it
	combining          bool
	taken, given, size int64  // records in, records out, bytes out
	largest            int    // frame
	digest             uint64 // of all frames
	err                error
}

func (w *writer) write(record []byte) {
	w.taken++
	var keyAt, valueAt int
	if w.combine != nil {
		keyAt, valueAt, _ = measure(record)
		if len(w.frame) > 0 && word.Equal(record[keyAt:valueAt], w.frame[w.keyAt:w.valueAt]) {
			w.absorb(record[valueAt:])
			return
		}
		if w.combining {
			w.replaceLast()
		}
	}
	if len(w.frame) >= frameSize {
		w.endFrame()
	}
	if len(w.frame) == 0 {
		w.frame = append(w.frame, make([]byte, frameHeader)...)
	}
	w.given++
	w.lastAt, w.keyAt, w.valueAt = len(w.frame), len(w.frame)+keyAt, len(w.frame)+valueAt
	w.frame = append(w.frame, record...)
}

// absorb combines a value with that of the last record.
func (w *writer) absorb(value []byte) {
	if !w.combining {
		w.value, w.combining = append(w.value[:0], w.frame[w.valueAt:]...), true
	}
	w.value, w.spare = w.combine(w.spare[:0], w.value, value), w.value
}

func (w *writer) replaceLast() {
	w.key = append(w.key[:0], w.frame[w.keyAt:w.valueAt]...)
	w.frame, w.combining = appendRecord(w.frame[:w.lastAt], w.key, w.value), false
}

func (w *writer) endFrame() {
	if len(w.frame) == 0 {
		return
	}
	frame, flag, memory := w.frame, uint32(0), len(w.frame)-frameHeader
	if w.codec != nil {
		w.packed = append(append(w.packed[:0], frame[:frameHeader]...), byte(slices.Index(compression.Codecs, w.codec)))
		w.packed = w.codec.Pack(binary.BigEndian.AppendUint32(w.packed, uint32(memory)), frame[frameHeader:])
		if len(w.packed) < len(frame) {
			frame, flag, memory = w.packed, packedBit, memory+len(w.packed)
		}
	}
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-frameHeader)|flag)
	binary.BigEndian.PutUint32(frame[4:], checksum(frame[frameHeader:], flag != 0))
	w.digest = (w.digest ^ binary.BigEndian.Uint64(frame)) * 0x100000001b3
	if w.err == nil {
		_, w.err = w.out.Write(frame)
	}
	w.largest = max(w.largest, memory)
	w.size, w.frame = w.size+int64(len(frame)), w.frame[:0]
	w.onFrame()
}

func (w *writer) endSegment() {
	if w.combining {
		w.replaceLast()
	}
	w.endFrame()
	w.digest = (w.digest + 1) * 0x100000001b3 // so that it matters which segment a frame is in
}
