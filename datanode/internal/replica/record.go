package replica

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
)

// record is a replica in the pack, or a tombstone for one. A later record replaces an earlier one of its block.
//
//	"gdf" | kind (1 byte) | id (8) | stamp (8) | length (8) | CRC32C (4) | checksums | data
//
// The CRC covers the store's salt, the record's place and the fields before it. So a search for the next record
// after damage cannot mistake a user's data for one, even if that data is a copy of a segment.
type record struct {
	kind kind
	Info
	sums, data []byte
	from       place // of a record that compaction copies
}

type kind byte

const (
	finalized  kind = 'R'
	unfinished kind = 'O'
	tombstone  kind = 'T'
)

const (
	recordMagic      = "gdf"
	recordHeaderSize = 32
)

func recordSize(length int64) int64 { return recordHeaderSize + transfer.SumsLength(length) + length }

func (p *pack) appendHeader(b []byte, r record, at place) []byte {
	start := len(b)
	b = appendInfo(append(append(b, recordMagic...), byte(r.kind)), r.Info)
	salted := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(p.salt, at.segment), at.offset)
	return binary.BigEndian.AppendUint32(b, crc32.Update(crc32.Checksum(salted, castagnoli), castagnoli, b[start:]))
}

func (p *pack) appendRecord(b []byte, r record, at place) []byte {
	return append(append(p.appendHeader(b, r, at), r.sums...), r.data...)
}

type placedRecord struct {
	record
	place place
}

// parse returns the whole records of a segment. It passes over a torn end, and over damage.
func (p *pack) parse(segment uint32, contents []byte) (records []placedRecord) {
	var scratch [recordHeaderSize]byte
	for offset := 0; offset+recordHeaderSize <= len(contents); {
		rest, at := contents[offset:], place{segment, uint32(offset)}
		r := record{kind: kind(rest[3]), Info: decodeInfo(rest[4:])}
		if bytes.HasPrefix(rest, p.appendHeader(scratch[:0], r, at)) &&
			uint64(r.Length) <= packLimit && recordSize(r.Length) <= int64(len(rest)) {
			body, sums := rest[recordHeaderSize:recordSize(r.Length)], transfer.SumsLength(r.Length)
			r.sums, r.data = body[:sums], body[sums:]
			records = append(records, placedRecord{r, at})
			offset += recordHeaderSize + len(body)
			continue
		}
		p.log.Warn("passing over a torn or damaged record", "file", p.path(segment), "offset", offset)
		next := bytes.Index(rest[1:], []byte(recordMagic))
		if next < 0 {
			break
		}
		offset += 1 + next
	}
	return records
}

// openPack replays the pack into the store's index. New records go to a new segment, never after a torn end.
func openPack(store *Store, dir, salt string, log *slog.Logger) (*pack, error) {
	p := &pack{store: store, dir: dir, salt: append(make([]byte, 0, len(salt)+8), salt...), log: log, requests: wake.NewQueue[request]()}
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir) // in order, since the names are of one length
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		number, err := strconv.ParseUint(file.Name(), 10, 32)
		if err != nil {
			continue
		}
		p.last = uint32(number)
		p.segments = append(p.segments, p.last)
		if err := p.replay(p.last); err != nil {
			return nil, fmt.Errorf("%s: %w", p.path(p.last), err)
		}
	}
	return p, nil
}

// replay maps the segment, so that only the pages with headers are touched.
func (p *pack) replay(segment uint32) error {
	f, err := os.Open(p.path(segment))
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	contents, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	p.total += info.Size()
	for _, found := range p.parse(segment, contents) {
		if _, known := p.store.lookup(found.ID); known {
			// This record may never have been synced, and must not then replace one that was.
			if _, err := transfer.Verify(found.sums, found.data, 0); err != nil {
				continue
			}
		}
		p.index(found.record, found.place, true)
	}
	return unix.Munmap(contents)
}
