package replica

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
)

const (
	// packLimit is the length of the largest replica that goes into the pack.
	packLimit = 256 << 10

	// An open replica is stored there anew with each packet, which pays only if it is about to be closed.
	// A first packet that is not full suggests so: Hadoop's client waits for its ack before it says.
	openPackLimit  = 60 << 10
	openPackWrites = 2
)

// Writer has the sole right to change a replica, until it is closed. After an error it is good only for that.
type Writer struct {
	store     *Store
	id        uint64
	interrupt func() // asks the owner to close it; nil for one that is closed soon anyway
	closed    chan struct{}
	acked     atomic.Int64

	state      entry
	files      *fileWriter // nil while the replica is small
	sums, data []byte      // all of a small one
	packWrites int
	stored     bool // the index has some state of it
}

func (s *Store) newWriter(id uint64, interrupt func()) *Writer {
	s.writers[id] = &Writer{store: s, id: id, interrupt: interrupt, closed: make(chan struct{})}
	return s.writers[id]
}

// claim takes a replica from any writer that it has.
func (s *Store) claim(id uint64, interrupt func()) *Writer {
	for {
		s.mu.Lock()
		old := s.writers[id]
		if old == nil {
			defer s.mu.Unlock()
			return s.newWriter(id, interrupt)
		}
		s.mu.Unlock()
		if old.interrupt != nil {
			old.interrupt()
		}
		<-old.closed
	}
}

// Create starts a replica. The caller must Close the writer, and soon once interrupt has been called.
func (s *Store) Create(id, stamp uint64, interrupt func()) (*Writer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.replicas[id]; exists || s.writers[id] != nil {
		return nil, fault.Exist.Errorf("it already has a replica of %s", Name(id))
	}
	w := s.newWriter(id, interrupt)
	w.state = entry{stamp: stamp, open: true}
	return w, nil
}

// Reopen is Create for a replica that has at least block's stamp and length. It keeps at most keep bytes,
// and gives the replica a stamp, durably. That must be a new one if it drops any bytes.
func (s *Store) Reopen(block Info, keep int64, stamp uint64, interrupt func()) (*Writer, error) {
	if e, _ := s.lookup(block.ID); e.stamp > stamp { // checked first, so that a stale request does not even stop the writer
		return nil, fault.Invalid.Errorf("its replica of %s has a later stamp than %d", Name(block.ID), stamp)
	}
	w := s.claim(block.ID, interrupt)
	if err := w.reopen(block, keep, stamp); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Writer) reopen(block Info, keep int64, stamp uint64) error {
	r, err := w.store.Open(w.id, block.Stamp)
	if err != nil {
		return err
	}
	old, _ := w.store.lookup(w.id)
	if old.length < block.Length || keep < block.Length || old.stamp > stamp || old.stamp == stamp && keep < old.length {
		r.Close()
		return fault.Invalid.Errorf("its replica of %s has %d bytes and stamp %d, and cannot go on from %d bytes with stamp %d",
			Name(w.id), old.length, old.stamp, block.Length, stamp)
	}
	// Reading verifies what is about to get a new checksum: all of a small replica, and the last chunk of a large one.
	length, from := min(old.length, keep), int64(0)
	if !old.packed() {
		from = length - length%transfer.ChunkSize
	}
	reader, err := r.NewReader(from, length-from)
	if err != nil {
		return err
	}
	defer reader.Close()
	if w.data, err = io.ReadAll(reader); err != nil {
		return err
	}
	w.sums, w.stored = transfer.AppendSums(nil, w.data), true
	w.state = entry{stamp: stamp, length: length, tailSum: lastSum(w.sums), open: true}
	w.acked.Store(length)
	if old.packed() {
		return w.Sync()
	}
	if w.files, err = w.store.files.openWriter(w.id, 0); err != nil {
		return err
	}
	if err := w.Sync(); err != nil {
		return err
	}
	return w.files.cut(length)
}

// Append takes a verified packet. Bytes that the replica has already are passed over; a gap is refused.
// Unless the packet is Closing, they can be read, and outlive the process, when it returns.
func (w *Writer) Append(p transfer.Packet) error {
	offset, end := w.state.length, p.Offset+int64(len(p.Data))
	switch inChunk := p.Offset % transfer.ChunkSize; {
	case len(p.Data) == 0:
		return nil
	case p.Offset < 0 || p.Offset > offset:
		return fault.Invalid.Errorf("got a packet for offset %d of a replica of %d bytes", p.Offset, offset)
	case inChunk > 0 && inChunk+int64(len(p.Data)) > transfer.ChunkSize:
		return fault.Invalid.Errorf("a packet that starts inside a chunk must not pass its end")
	case end <= offset:
		return nil
	}
	data := p.Data[offset-p.Offset:]
	sums := w.sumsFor(data, p.Sums)
	if w.files == nil && (end > packLimit || !p.Closing && (end > openPackLimit || w.packWrites >= openPackWrites)) {
		if err := w.outgrowPack(); err != nil {
			return err
		}
	}
	if w.files != nil {
		if err := w.files.write(offset, sums, data); err != nil {
			return err
		}
	} else {
		w.sums, w.data = append(w.sums[:transfer.SumsLength(offset-offset%transfer.ChunkSize)], sums...), append(w.data, data...)
	}
	w.state.length, w.state.tailSum = end, lastSum(sums)
	switch {
	case w.files != nil:
		w.publish()
	case !p.Closing:
		return w.Sync()
	}
	return nil
}

// sumsFor returns the checksums of the chunks that data touches, given those of the packet that ends with it.
func (w *Writer) sumsFor(data, packetSums []byte) (sums []byte) {
	if inChunk := int(w.state.length % transfer.ChunkSize); inChunk > 0 {
		head := data[:min(len(data), transfer.ChunkSize-inChunk)]
		sums, data = binary.BigEndian.AppendUint32(nil, transfer.ExtendSum(w.state.tailSum, head)), data[len(head):]
	}
	rest := packetSums[int64(len(packetSums))-transfer.SumsLength(int64(len(data))):]
	if sums == nil {
		return rest
	}
	return append(sums, rest...)
}

func (w *Writer) outgrowPack() (err error) {
	if w.files, err = w.store.files.create(w.id); err != nil {
		return err
	}
	err = cmp.Or(w.files.writeHeader(entry{stamp: w.state.stamp, open: true}), w.files.write(0, w.sums, w.data))
	if err == nil && w.stored { // what was durable in the pack must stay so
		err = w.Sync()
	}
	if w.sums, w.data = nil, nil; err != nil {
		return errors.Join(err, w.store.files.remove(w.id))
	}
	w.publish()
	return nil
}

func (w *Writer) publish() {
	w.store.set(w.id, w.state)
	w.stored = true
}

// Acknowledge lets readers see the replica up to length. It may be called beside the other methods.
func (w *Writer) Acknowledge(length int64) { w.acked.Store(max(length, w.acked.Load())) }

// Sync makes all that has been appended durable.
func (w *Writer) Sync() error {
	if w.files != nil {
		if err := w.files.sync(w.state); err != nil {
			return err
		}
		w.publish()
		return nil
	}
	r := record{kind: finalized, Info: Info{w.id, w.state.stamp, w.state.length}, sums: w.sums, data: w.data}
	if w.state.open {
		r.kind = unfinished
	}
	if e, _ := w.store.lookup(w.id); e.open && w.state.open && !e.restarted && e.stamp == r.Stamp && e.length == r.Length {
		return nil // every record is synced
	}
	w.packWrites, w.stored = w.packWrites+1, true
	return w.store.pack.commit(r)
}

// Finalize syncs the replica and ends its writing.
func (w *Writer) Finalize() error {
	w.state.open = false
	return w.Sync()
}

// Close gives up the right. A replica that has not been finalized stays open, until it is recovered or deleted.
func (w *Writer) Close() {
	if w.files != nil {
		w.files.close()
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.writers, w.id)
	close(w.closed)
}
