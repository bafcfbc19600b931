package replica

import (
	"context"
	"io"

	"github.com/gdfs/gdfs/internal/transfer"
)

// Copy stores block, whose verified bytes source yields, in place of any replica that has no later stamp.
// The old one is served until the copy is on disk, and stays as it was if there is an error.
func (s *Store) Copy(ctx context.Context, block Info, source io.Reader) error {
	if old, _ := s.lookup(block.ID); old.stamp > block.Stamp {
		return errLaterStamp(block.ID, block.Stamp)
	}
	v, err := s.choose()
	if err != nil {
		return err
	}
	if block.Length <= packLimit {
		data := make([]byte, block.Length)
		if _, err := io.ReadFull(source, data); err != nil {
			return err
		}
		return s.supplant(ctx, block, func() error {
			return v.pack.commit(record{kind: finalized, Info: block, sums: transfer.AppendSums(nil, data), data: data, fresh: true})
		})
	}
	files, err := v.createFiles(block.ID)
	if err != nil {
		return v.check(err)
	}
	defer files.close()
	h := held{v, block.ID, entry{stamp: block.Stamp, slot: files.slot}}
	if err = h.fill(files, source, block.Length); err == nil {
		err = s.supplant(ctx, block, func() error { return s.set(h, true) })
	}
	if err != nil {
		_ = h.discard() // or else the next start finds it
	}
	return err
}

// fill writes the header last, so that the next start cannot take part of a copy for a replica.
func (h *held) fill(files *fileWriter, source io.Reader, length int64) error {
	buf := transfer.GetBuffer()
	defer transfer.PutBuffer(buf)
	trail := files.data.Follow() // nobody has asked for these bytes, so they should push no others out of the cache
	defer trail.End()
	for h.length < length {
		trail.Pass(files.writtenBack)
		data := buf[:min(length-h.length, transfer.PacketSize)]
		if _, err := io.ReadFull(source, data); err != nil {
			return err
		}
		sums := transfer.AppendSums(buf[transfer.PacketSize:transfer.PacketSize], data)
		if err := files.write(h.length, sums, data); err != nil {
			return h.volume.check(err)
		}
		h.length, h.tailSum = h.length+int64(len(data)), lastSum(sums)
	}
	trail.Pass(length)
	return h.volume.check(files.sync(h.entry, stateOf(h.entry)))
}

// supplant has install put a durable copy into the index, and then removes what it has replaced.
func (s *Store) supplant(ctx context.Context, block Info, install func() error) error {
	w, err := s.claimUpTo(block.ID, block.Stamp, nil)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := ctx.Err(); err != nil {
		return err
	}
	old, replaces := s.lookup(block.ID)
	if err := install(); err != nil {
		return err
	}
	if replaces {
		_ = old.discard() // or else the next start finds it
	}
	return nil
}
