package replica

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/transfer"
)

// writeBackStep is how much is written before the disk is told to begin on it.
const writeBackStep = 8 << 20

// fileWriter writes to a replica's own files.
type fileWriter struct {
	id          uint64
	data, sums  *os.File
	writtenBack int64
	dirSynced   bool
}

func (dir ownFiles) create(id uint64) (*fileWriter, error) {
	if err := durable.MkdirAll(filepath.Dir(dir.dataPath(id))); err != nil {
		return nil, err
	}
	return dir.openWriter(id, os.O_CREATE|os.O_EXCL)
}

func (dir ownFiles) openWriter(id uint64, flags int) (*fileWriter, error) {
	data, sums, err := dir.openBoth(id, os.O_WRONLY|flags)
	if err != nil {
		return nil, err
	}
	return &fileWriter{id: id, data: data, sums: sums}, nil
}

// write puts data at offset. sums begin with that of the chunk that holds offset.
func (w *fileWriter) write(offset int64, sums, data []byte) error {
	if _, err := w.data.WriteAt(data, offset); err != nil {
		return err
	}
	if end := offset + int64(len(data)); end-w.writtenBack >= writeBackStep {
		durable.StartWriteBack(w.data, w.writtenBack, end-w.writtenBack)
		w.writtenBack = end
	}
	_, err := w.sums.WriteAt(sums, fileHeaderSize+transfer.SumsLength(offset-offset%transfer.ChunkSize))
	return err
}

func (w *fileWriter) writeHeader(e entry) error {
	header := fileHeader(w.id, e)
	_, err := w.sums.WriteAt(header[:], 0)
	return err
}

// sync makes the replica durable as e. The header goes last, so that it never promises more than the disk has.
func (w *fileWriter) sync(e entry) error {
	if err := errors.Join(durable.SyncData(w.data), durable.SyncData(w.sums)); err != nil {
		return err
	}
	if !w.dirSynced {
		if err := durable.SyncDir(filepath.Dir(w.data.Name())); err != nil {
			return err
		}
		w.dirSynced = true
	}
	if err := w.writeHeader(e); err != nil {
		return err
	}
	return durable.SyncData(w.sums)
}

// cut drops what lies beyond a length that the header has already, so that it can never be taken for later data.
func (w *fileWriter) cut(length int64) error {
	return errors.Join(w.data.Truncate(length), w.sums.Truncate(fileHeaderSize+transfer.SumsLength(length)))
}

func (w *fileWriter) close() {
	w.data.Close()
	w.sums.Close()
}
