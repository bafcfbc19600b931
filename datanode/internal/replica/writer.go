package replica

import (
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
)

// packLimit is the length of the largest replica that goes into the pack.
const packLimit = 256 << 10

// Writer builds a new replica: in memory while it may still be small, then in files of its own.
type Writer struct {
	store      *Store
	info       Info
	sums, data []byte
	files      *fileWriter
}

// Create starts a replica. The caller must Close the writer.
func (s *Store) Create(id, stamp uint64) (*Writer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.replicas[id]; exists || s.writing[id] {
		return nil, fault.Exist.Errorf("it already has a replica of %s", Name(id))
	}
	s.writing[id] = true
	return &Writer{store: s, info: Info{ID: id, Stamp: stamp}}, nil
}

// Append adds verified data, which belongs at offset.
func (w *Writer) Append(offset int64, sums, data []byte) (err error) {
	if offset != w.info.Length || offset%transfer.ChunkSize != 0 {
		return fault.Invalid.Errorf("got a packet for offset %d of a replica of %d bytes; it must follow on at a chunk's start", offset, w.info.Length)
	}
	w.info.Length += int64(len(data))
	if w.info.Length <= packLimit {
		w.sums, w.data = append(w.sums, sums...), append(w.data, data...)
		return nil
	}
	if w.files == nil {
		if w.files, err = w.store.files.create(w.info.ID); err != nil {
			return err
		}
		if err := w.files.append(w.sums, w.data); err != nil {
			return err
		}
		w.sums, w.data = nil, nil
	}
	return w.files.append(sums, data)
}

// Finalize makes the replica durable, readable and known to the watchers.
func (w *Writer) Finalize() error {
	if w.files == nil {
		return w.store.pack.commit(record{Change: Change{Info: w.info}, sums: w.sums, data: w.data})
	}
	if err := w.files.finalize(w.info); err != nil {
		return err
	}
	w.files = nil
	w.store.record(Change{Info: w.info}, place{})
	return nil
}

// Close discards the replica unless it has been finalized.
func (w *Writer) Close() (err error) {
	if w.files != nil {
		w.files.close()
		err = w.store.files.remove(w.info.ID)
	}
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	delete(w.store.writing, w.info.ID)
	return err
}
