package worker

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/shuffle"
	"github.com/gdfs/gdfs/internal/mr/sorter"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// inbox collects a reducer's input. It holds segments in memory while they fit, and merges those to disk when they do not.
type inbox struct {
	*attempt
	fetcher   *shuffle.Fetcher
	held      []segment
	heldBytes int64
}

// segment is one partition of one map's output, in memory or in a file.
type segment struct {
	source int32 // the map
	memory []byte
	path   string
	length int64
}

// fetchAll fetches each map's output as soon as the master announces it.
func (in *inbox) fetchAll() error {
	fetched := make([]bool, in.order.Maps)
	count := 0
	in.progress = func() float32 { return float32(count) / float32(max(1, len(fetched))) / 3 }
	in.Counters[counter.FailedShuffles] = 0
	for count < len(fetched) {
		outputs := in.outputs.Take(in.ctx)
		if outputs == nil {
			return in.ctx.Err()
		}
		for _, output := range outputs {
			if fetched[output.Map] {
				continue
			}
			var err error
			if fetched[output.Map], err = in.fetch(output); err != nil {
				return err
			}
			if fetched[output.Map] {
				count++
			}
			in.Pulse.Beat()
		}
	}
	return nil
}

// fetch takes all of this reducer's partitions of one output, or none. If the fault is at the map's end, it tells the master,
// which announces another output in time. An error is this task's own.
func (in *inbox) fetch(output *mrpb.MapOutput) (bool, error) {
	var segments []segment
	for _, partition := range in.order.Partitions {
		s := segment{source: output.Map}
		err := in.fetcher.Fetch(in.ctx, output.Node, output.Attempt, int(partition), func(r io.Reader, length int64) error {
			s.length = length
			return in.receive(&s, r)
		})
		if _, ofOwnDisk := errors.AsType[*fs.PathError](err); ofOwnDisk {
			return false, err
		}
		if err != nil {
			in.Counters[counter.FailedShuffles]++
			in.updates.Push(&mrpb.WorkerUpdate{LostOutput: output.Attempt, LostBecause: err.Error()})
			return false, nil
		}
		segments = append(segments, s)
	}
	in.Counters[counter.ShuffledMaps]++
	in.Counters[counter.MergedMapOutputs]++
	return true, in.keep(segments)
}

// receive verifies a segment as it comes in, so that damage is blamed on its source.
func (in *inbox) receive(s *segment, r io.Reader) error {
	if s.length <= int64(in.Memory/4/len(in.order.Partitions)) {
		s.memory = make([]byte, s.length)
		if _, err := io.ReadFull(r, s.memory); err != nil {
			return err
		}
		return sorter.ReadMemory(s.memory).Verify()
	}
	file, err := os.CreateTemp(in.spills.Dir, "fetched")
	if err != nil {
		return err
	}
	s.path = file.Name()
	return errors.Join(sorter.ReadStream(io.TeeReader(r, file), s.length).Verify(), file.Close())
}

func (in *inbox) keep(segments []segment) error {
	for _, s := range segments {
		in.Counters[counter.ShuffleBytes] += s.length
		switch {
		case s.path != "":
			in.spills.Adopt(s.path, s.length)
		case s.length > 0:
			in.held, in.heldBytes = append(in.held, s), in.heldBytes+s.length
		}
	}
	if in.heldBytes < int64(in.Memory)*3/4 {
		return nil
	}
	return in.spills.Merge(in.takeHeld())
}

// takeHeld returns the segments in the order of their maps, so that the order of a key's values does not depend on timing.
func (in *inbox) takeHeld() (readers []*sorter.Reader) {
	slices.SortStableFunc(in.held, func(a, b segment) int { return cmp.Compare(a.source, b.source) })
	for _, s := range in.held {
		readers = append(readers, sorter.ReadMemory(s.memory))
	}
	in.held, in.heldBytes = nil, 0
	return readers
}
