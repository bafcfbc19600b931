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
// The header says how much is synced, and lies within one sector so that it is replaced whole:
//
//	id (8 bytes) | stamp (8) | length (8) | checksum of a partial last chunk (4) | 1 if open (1) | zero (31) | CRC32C of those (4)
//
// What an open replica has beyond that length counts as far as its checksums bear it out.
type ownFiles string

const (
	fileHeaderSize = 64
	sumsSuffix     = ".sums"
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

func fileHeader(id uint64, e entry) (header [fileHeaderSize]byte) {
	if fields := binary.BigEndian.AppendUint32(appendInfo(header[:0], Info{id, e.stamp, e.length}), e.tailSum); e.open {
		header[len(fields)] = 1
	}
	covered := header[:fileHeaderSize-crc32.Size]
	binary.BigEndian.AppendUint32(covered, crc32.Checksum(covered, castagnoli))
	return header
}

func decodeFileHeader(header [fileHeaderSize]byte) entry {
	info := decodeInfo(header[:])
	return entry{stamp: info.Stamp, length: info.Length, tailSum: binary.BigEndian.Uint32(header[24:]), open: header[28] == 1}
}

// scan passes each replica to found, and removes empty files that never got a header. A damaged one is left for a person to look at.
func (dir ownFiles) scan(log *slog.Logger, found func(uint64, entry) error) error {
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
		switch e := decodeFileHeader(header); {
		case header == [fileHeaderSize]byte{} && dir.barelyBegun(id):
			return dir.remove(id)
		case header != fileHeader(id, e):
			log.Error("passing over a replica whose header is damaged", "file", path)
		default:
			return found(id, e)
		}
		return nil
	})
}

// barelyBegun tells files that never got a header from a replica that has lost its own.
func (dir ownFiles) barelyBegun(id uint64) bool {
	info, err := os.Stat(dir.dataPath(id))
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// salvage extends an open replica over what was written after its last sync and has survived.
func (dir ownFiles) salvage(id uint64, e entry) entry {
	e.restarted = true
	r, err := dir.open(id)
	if err != nil {
		return e // its readers will be told
	}
	defer r.Close()
	buf := transfer.GetBuffer()
	defer transfer.PutBuffer(buf)
	for at := e.length - e.length%transfer.ChunkSize; ; at += transfer.PacketSize {
		data, sums := buf[:transfer.PacketSize], buf[transfer.PacketSize:]
		n, _ := r.Data.ReadAt(data, at)
		m, _ := r.Sums.ReadAt(sums, fileHeaderSize+transfer.SumsLength(at))
		data = data[:min(n, m/crc32.Size*transfer.ChunkSize)]
		sound, err := transfer.Verify(sums, data, at)
		if err != nil { // the process may have ended between adding to a chunk and storing its new checksum
			sound += soundPrefix(data[sound:min(len(data), sound+transfer.ChunkSize)], sums[transfer.SumsLength(int64(sound)):])
		}
		if at+int64(sound) > e.length {
			e.length, e.tailSum = at+int64(sound), lastSum(sums[:transfer.SumsLength(int64(sound))])
		}
		if sound < transfer.PacketSize {
			return e
		}
	}
}

// soundPrefix returns how much of a chunk the first of sums covers, or 0.
func soundPrefix(chunk, sums []byte) int {
	for n, sum := 0, uint32(0); n < len(chunk); n++ {
		if sum = transfer.ExtendSum(sum, chunk[n:n+1]); sum == binary.BigEndian.Uint32(sums) {
			return n + 1
		}
	}
	return 0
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

func (dir ownFiles) open(id uint64) (*transfer.Replica, error) {
	data, sums, err := dir.openBoth(id, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return &transfer.Replica{Data: data, Sums: sums, SumsOffset: fileHeaderSize}, nil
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
