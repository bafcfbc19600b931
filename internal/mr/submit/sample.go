package submit

import (
	"context"
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/mr/order"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// Sampler maps at most the given number of records of in, and passes on the keys that they give.
type Sampler func(task *mr.Task, in *format.Reader, records int, take func(key []byte)) error

// sample chooses the bounds of the partitions, from keys that the map function gives at places spread evenly over the input.
func (s *submission) sample(ctx context.Context) error {
	dir, err := s.localize(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	partitions := int(s.job.Partitions)
	places, records := min(max(8*partitions, 32), 2000), min(max(2000*partitions, 10_000), 400_000)
	var keys order.Sample
	var in format.Reader
	for _, p := range s.probes(places) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		task := &mr.Task{
			Context: ctx, Attempt: "sample", Split: p.split, Partitions: partitions, Dir: dir,
			Settings: s.Settings.With(p.split.Settings), Counters: counter.Set{},
		}
		in.Reset(format.InputOf(task.Settings), s.store.OpenRange, p.split)
		err := s.Sample(task, &in, p.places*records/places, keys.Add)
		if in.Close(); err == nil {
			err = in.Err()
		}
		if err != nil {
			return fmt.Errorf("while the input was sampled for a total order: %w", err)
		}
	}
	s.logf("partition.InputSampler", "Using %d samples", keys.Len())
	keys.Bounds(partitions, s.SpreadKeys).Save(s.Settings)
	return nil
}

// probe is a split that begins at a place to sample. It stands for several if its file cannot be entered at those.
type probe struct {
	split  *mrpb.Split
	places int
}

func (s *submission) probes(places int) (found []probe) {
	splits := s.job.Splits
	var total int64
	for _, split := range splits {
		total += split.Rows + format.Length(split.Ranges)
	}
	step := max(1, total/int64(places))
	var at int64 // the next place, from the start of the rows or the range at hand
	for _, split := range splits {
		for ; at < split.Rows; at += step {
			found = append(found, probe{&mrpb.Split{FirstRow: split.FirstRow + at, Rows: min(step, split.Rows-at)}, 1})
		}
		at -= split.Rows
		input := format.InputOf(s.Settings.With(split.Settings))
		for _, r := range split.Ranges {
			for first := true; at < r.Length; at, first = at+step, false {
				rest := proto.CloneOf(r)
				if input.CanSample(r.Path) {
					rest.Start, rest.Length = r.Start+at, min(step, r.Length-at)
				} else if !first {
					found[len(found)-1].places++
					continue
				}
				found = append(found, probe{&mrpb.Split{Ranges: []*mrpb.Range{rest}, Source: split.Source, Settings: split.Settings}, 1})
			}
			at -= r.Length
		}
	}
	return found
}
