package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
)

// segmentSize is the size at which the pack starts a new file.
const segmentSize = 16 << 20

// place is where a record starts. Segments are numbered from 1.
type place struct{ segment, offset uint32 }

// pack is the log of small replicas: numbered segment files, of which only the newest grows.
//
// One goroutine appends whatever is waiting and syncs once for all of it. When over half of the pack is garbage,
// it copies the live records of the oldest segment to the newest and removes it. Taking the oldest means that
// a tombstone there has nothing left to hide, so it can go too.
type pack struct {
	store *Store
	dir   string
	salt  []byte
	log   *slog.Logger

	requests *wake.Queue[request]
	cancel   context.CancelFunc
	running  sync.WaitGroup

	// The rest belongs to that goroutine.
	segments   []uint32 // oldest first
	last       uint32   // the highest number used
	active     *os.File // of the newest segment; nil until something is written, and after a failure
	activeSize int64
	total      int64 // bytes in all segments
	buf        []byte
}

type request struct {
	records []record
	done    chan error
}

func (p *pack) path(segment uint32) string {
	return filepath.Join(p.dir, fmt.Sprintf("%010d", segment))
}

func (p *pack) open(e entry) (*transfer.Replica, error) {
	f, err := os.Open(p.path(e.place.segment))
	if err != nil {
		return nil, err
	}
	sums := int64(e.place.offset) + recordHeaderSize
	return &transfer.Replica{Data: f, Sums: f, SumsOffset: sums, DataOffset: sums + transfer.SumsLength(e.length)}, nil
}

// commit returns once the records are synced and in the store's index.
func (p *pack) commit(records ...record) error {
	if len(records) == 0 {
		return nil
	}
	r := request{records, make(chan error, 1)}
	p.requests.Push(r)
	return <-r.done
}

func (p *pack) start() {
	ctx, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	p.running.Go(func() {
		for ctx.Err() == nil {
			requests := p.requests.Drain()
			if !p.compact() && len(requests) == 0 {
				requests = p.requests.Take(ctx)
			}
			p.serve(requests)
		}
	})
}

func (p *pack) stop() {
	p.cancel()
	p.running.Wait()
	p.seal()
}

func (p *pack) serve(requests []request) {
	var records []record
	for _, r := range requests {
		records = append(records, r.records...)
	}
	err := p.append(records)
	for _, r := range requests {
		r.done <- err
	}
}

func (p *pack) append(records []record) error {
	if len(records) == 0 {
		return nil
	}
	if p.active == nil {
		if err := p.addSegment(); err != nil {
			return err
		}
	}
	places := make([]place, len(records))
	p.buf = p.buf[:0]
	for i, r := range records {
		places[i] = place{p.last, uint32(p.activeSize + int64(len(p.buf)))}
		p.buf = p.appendRecord(p.buf, r, places[i])
	}
	n, err := p.active.Write(p.buf)
	p.activeSize, p.total = p.activeSize+int64(n), p.total+int64(n)
	if err == nil {
		err = durable.SyncData(p.active)
	}
	// After a failure nobody knows what the file holds, and a second sync could claim success.
	if err != nil || p.activeSize >= segmentSize {
		p.seal()
	}
	if err != nil {
		return err
	}
	for i, r := range records {
		p.index(r, places[i], false)
	}
	return nil
}

func (p *pack) index(r record, at place, replayed bool) {
	switch open := r.kind == unfinished; {
	case r.kind == tombstone:
		p.store.unset(r.ID)
	case r.from != place{}:
		p.store.relocate(r.ID, r.from, at)
	default:
		p.store.set(r.ID, entry{stamp: r.Stamp, length: r.Length, place: at, tailSum: lastSum(r.sums), open: open, restarted: open && replayed})
	}
}

func lastSum(sums []byte) uint32 {
	if len(sums) == 0 {
		return 0
	}
	return binary.BigEndian.Uint32(sums[len(sums)-crc32.Size:])
}

func (p *pack) addSegment() error {
	p.last++
	f, err := os.OpenFile(p.path(p.last), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	p.segments = append(p.segments, p.last)
	if err := durable.SyncDir(p.dir); err != nil {
		return errors.Join(err, f.Close())
	}
	p.active, p.activeSize = f, 0
	return nil
}

func (p *pack) seal() {
	if p.active != nil {
		p.active.Close() // what was acknowledged has been synced
	}
	p.active, p.buf = nil, nil
}

// compact retires the oldest segment if the pack is mostly garbage, and reports whether it did.
func (p *pack) compact() bool {
	if live := p.store.livePackedBytes(); p.total-live < max(live, segmentSize) {
		return false
	}
	if len(p.segments) == 1 {
		p.seal()
	}
	if err := p.retire(p.segments[0]); err != nil {
		p.log.Error("cannot compact the pack", "error", err)
		return false
	}
	p.segments = p.segments[1:]
	return true
}

func (p *pack) retire(segment uint32) error {
	contents, err := os.ReadFile(p.path(segment))
	if err != nil {
		return err
	}
	var live []record
	for _, found := range p.parse(segment, contents) {
		if e, _ := p.store.lookup(found.ID); e.place == found.place {
			found.from = found.place
			live = append(live, found.record)
		}
	}
	if err := p.append(live); err != nil {
		return err
	}
	if err := os.Remove(p.path(segment)); err != nil {
		return err
	}
	p.total -= int64(len(contents))
	// Were a later removal to outlast this one, it could take a tombstone and leave what that hides.
	return durable.SyncDir(p.dir)
}
