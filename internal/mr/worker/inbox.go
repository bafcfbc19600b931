package worker

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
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
	silent    map[string]error // nodes that have stalled, each of whose other outputs would stall as long
}

// segment is one partition of one map's output, in memory or in a file.
type segment struct {
	source       int32 // the map
	memory       []byte
	path         string
	length       int64
	largestFrame int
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
		in.silent = map[string]error{} // a new output shows that its node may be back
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
		failure := in.silent[output.Node]
		if failure == nil {
			failure = in.fetcher.Fetch(in.ctx, output.Node, output.Attempt, int(partition), func(r io.Reader, length int64) error {
				s.length = length
				return in.receive(&s, r)
			})
		}
		if _, ofOwnDisk := errors.AsType[*fs.PathError](failure); ofOwnDisk {
			return false, failure
		}
		if !in.succeeded(output, failure) {
			return false, nil
		}
		segments = append(segments, s)
	}
	in.Counters[counter.ShuffledMaps]++
	in.Counters[counter.MergedMapOutputs]++
	return true, in.keep(segments)
}

func (in *inbox) succeeded(output *mrpb.MapOutput, failure error) bool {
	if failure != nil {
		if errors.Is(failure, fault.Unavailable) {
			in.silent[output.Node] = failure
		}
		in.Counters[counter.FailedShuffles]++
		in.updates.Push(&mrpb.WorkerUpdate{LostOutput: output.Attempt, LostBecause: failure.Error()})
	}
	return failure == nil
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
	copier := sorter.ReadStream(io.TeeReader(r, file), s.length)
	err = copier.Verify()
	s.largestFrame = copier.LargestFrame()
	return errors.Join(err, file.Close())
}

func (in *inbox) keep(segments []segment) error {
	for _, s := range segments {
		in.Counters[counter.ShuffleBytes] += s.length
		switch {
		case s.path != "":
			in.spills.Adopt(s.path, s.length, s.largestFrame)
		case s.length > 0:
			in.held, in.heldBytes = append(in.held, s), in.heldBytes+s.length
		}
	}
	if in.heldBytes < int64(in.Memory)*3/4 {
		return nil
	}
	return in.spills.Merge(in.takeHeld())
}

// takeHeld returns the segments in the order of their maps, so that a job that fits in memory always adds its floats alike.
func (in *inbox) takeHeld() (readers []*sorter.Reader) {
	slices.SortStableFunc(in.held, func(a, b segment) int { return cmp.Compare(a.source, b.source) })
	for _, s := range in.held {
		readers = append(readers, sorter.ReadMemory(s.memory))
	}
	in.held, in.heldBytes = nil, 0
	return readers
}
