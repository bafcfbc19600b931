package replica

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/transfer"
)

// ownFiles is the directory of the replicas that have files of their own:
//
//	XX/blk_ID        the data, as it was written
//	XX/blk_ID.sums   a header of 64 bytes, then the checksums
//
// The header is zero until all else has been synced. Then it is:
//
//	id (8 bytes) | stamp (8) | length (8) | zero (36) | CRC32C of those (4)
type ownFiles string

const (
	fileHeaderSize = 64
	sumsSuffix     = ".sums"
	writeBackStep  = 8 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (dir ownFiles) dataPath(id uint64) string {
	return filepath.Join(string(dir), fmt.Sprintf("%02x", byte(id>>10)), Name(id)) // 64 consecutive blocks share a directory
}

func appendInfo(b []byte, info Info) []byte {
	for _, field := range []uint64{info.ID, info.Stamp, uint64(info.Length)} {
		b = binary.BigEndian.AppendUint64(b, field)
	}
	return b
}

func decodeInfo(b []byte) Info {
	return Info{ID: binary.BigEndian.Uint64(b), Stamp: binary.BigEndian.Uint64(b[8:]), Length: int64(binary.BigEndian.Uint64(b[16:]))}
}

func fileHeader(info Info) (header [fileHeaderSize]byte) {
	appendInfo(header[:0], info)
	covered := header[:fileHeaderSize-crc32.Size]
	binary.BigEndian.AppendUint32(covered, crc32.Checksum(covered, castagnoli))
	return header
}

// scan passes each finalized replica to found, and removes the unfinished ones. A damaged one is left for a person to look at.
func (dir ownFiles) scan(log *slog.Logger, found func(Info)) error {
	if err := durable.MkdirAll(string(dir)); err != nil {
		return err
	}
	return filepath.WalkDir(string(dir), func(path string, d fs.DirEntry, err error) error {
		var id uint64
		if err != nil {
			return err
		}
		if _, err := fmt.Sscanf(d.Name(), "blk_%d"+sumsSuffix, &id); err != nil || path != dir.dataPath(id)+sumsSuffix {
			return nil //nolint:nilerr // not a file of checksums, or a stray copy of one
		}
		header, err := readFileHeader(path)
		if err != nil {
			return err
		}
		switch info := decodeInfo(header[:]); {
		case header == [fileHeaderSize]byte{}:
			return dir.remove(id)
		case header != fileHeader(info) || info.ID != id:
			log.Error("passing over a replica whose header is damaged", "file", path)
		default:
			found(info)
		}
		return nil
	})
}

func readFileHeader(path string) (header [fileHeaderSize]byte, err error) {
	f, err := os.Open(path)
	if err != nil {
		return header, err
	}
	defer f.Close()
	if _, err := f.ReadAt(header[:], 0); !errors.Is(err, io.EOF) {
		return header, err
	}
	return header, nil
}

func (dir ownFiles) open(id uint64, length int64) (*transfer.Replica, error) {
	data, sums, err := dir.openBoth(id, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return &transfer.Replica{Data: data, Sums: sums, SumsOffset: fileHeaderSize, Length: length}, nil
}

// openBoth makes the checksums' file first, and remove takes it last, so that scan finds whatever is left of a replica.
func (dir ownFiles) openBoth(id uint64, flags int) (data, sums *os.File, err error) {
	path := dir.dataPath(id)
	if sums, err = os.OpenFile(path+sumsSuffix, flags, 0o600); err != nil {
		return nil, nil, err
	}
	if data, err = os.OpenFile(path, flags, 0o600); err != nil {
		sums.Close()
		return nil, nil, err
	}
	return data, sums, nil
}

func (dir ownFiles) remove(id uint64) error {
	for _, path := range []string{dir.dataPath(id), dir.dataPath(id) + sumsSuffix} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

type fileWriter struct {
	data, sums  *os.File
	pendingSums []byte // written with each step of write-back
	length      int64
	writtenBack int64 // a multiple of the chunk size until the end
}

func (dir ownFiles) create(id uint64) (*fileWriter, error) {
	if err := durable.MkdirAll(filepath.Dir(dir.dataPath(id))); err != nil {
		return nil, err
	}
	data, sums, err := dir.openBoth(id, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return &fileWriter{data: data, sums: sums}, nil
}

func (w *fileWriter) append(sums, data []byte) error {
	if _, err := w.data.Write(data); err != nil {
		return err
	}
	w.pendingSums, w.length = append(w.pendingSums, sums...), w.length+int64(len(data))
	if w.length-w.writtenBack < writeBackStep {
		return nil
	}
	return w.writeBack()
}

func (w *fileWriter) writeBack() error {
	_, err := w.sums.WriteAt(w.pendingSums, fileHeaderSize+transfer.SumsLength(w.writtenBack))
	durable.StartWriteBack(w.data, w.writtenBack, w.length-w.writtenBack)
	w.pendingSums, w.writtenBack = w.pendingSums[:0], w.length
	return err
}

func (w *fileWriter) finalize(info Info) error {
	if err := errors.Join(w.writeBack(), durable.SyncData(w.data), durable.SyncData(w.sums), durable.SyncDir(filepath.Dir(w.data.Name()))); err != nil {
		return err
	}
	header := fileHeader(info)
	if _, err := w.sums.WriteAt(header[:], 0); err != nil {
		return err
	}
	return errors.Join(durable.SyncData(w.sums), w.data.Close(), w.sums.Close())
}

func (w *fileWriter) close() {
	w.data.Close()
	w.sums.Close()
}
