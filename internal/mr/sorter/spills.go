package sorter

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/gdfs/gdfs/internal/compression"
	"github.com/gdfs/gdfs/internal/pagecache"
)

// Span is where a segment lies in a file.
type Span struct{ Offset, Length int64 }

// Run is a file with one segment for each partition.
type Run struct {
	Path     string
	Segments []Span
	Digest   uint64 // differs, almost surely, for runs whose records do

	largestFrame int
}

// Tally is the work that a task's spills have done.
type Tally struct {
	Records                 int64 // written to disk
	CombineIn, CombineOut   int64
	BytesWritten, BytesRead int64
}

// Spills are the sorted runs that one task has put on disk.
type Spills struct {
	Dir        string // the task's own; the caller removes it
	Partitions int
	Width      int                // how many runs are merged at once, at most
	Memory     int                // for their frames, which are as large as the records; 0 for no limit
	Combine    Combine            // may be nil
	Codec      *compression.Codec // may be nil
	Beat       func()             // called as the work goes on
	DropBehind bool               // a collector's finished run is dropped from the page cache as it is written
	Tally      Tally

	runs      []Run // oldest first
	finishing bool
}

// trailed is a file that is dropped from the page cache behind its writer.
type trailed struct {
	*os.File
	trail *pagecache.Trail
	size  int64
}

func (t *trailed) Write(p []byte) (int, error) {
	t.trail.Pass(t.size)
	t.size += int64(len(p))
	return t.File.Write(p)
}

// write adds a run. fill writes the records of one partition, in order.
func (s *Spills) write(fill func(partition int, w *writer) error) error {
	file, err := os.CreateTemp(s.Dir, "spill")
	if err != nil {
		return err
	}
	w, run := &writer{out: file, combine: s.Combine, codec: s.Codec, onFrame: s.Beat}, Run{Path: file.Name()}
	if s.DropBehind && s.finishing { // other runs are merged soon, and may never reach the disk
		w.out = &trailed{File: file, trail: pagecache.Follow(file, 0)}
	}
	for partition := 0; partition < s.Partitions && err == nil; partition++ {
		start := w.size
		err = fill(partition, w)
		w.endSegment()
		run.Segments = append(run.Segments, Span{start, w.size - start})
	}
	run.Digest, run.largestFrame = w.digest, w.largest
	s.runs = append(s.runs, run)
	s.Tally.Records += w.given
	s.Tally.BytesWritten += w.size
	if s.Combine != nil {
		s.Tally.CombineIn += w.taken
		s.Tally.CombineOut += w.given
	}
	return errors.Join(err, w.err, file.Close())
}

// Merge adds a run made of sorted segments. There must be one partition.
func (s *Spills) Merge(segments []*Reader) error {
	return s.write(func(_ int, w *writer) error { return copyMerged(w, segments) })
}

func copyMerged(w *writer, segments []*Reader) error {
	m := newMerger(segments)
	for ; m.top != nil && w.err == nil; m.next() {
		w.write(m.top.frame[m.top.start:m.top.end])
	}
	return m.err
}

// Adopt adds a file that holds one segment. There must be one partition.
func (s *Spills) Adopt(path string, length int64, largestFrame int) {
	s.runs = append(s.runs, Run{Path: path, Segments: []Span{{0, length}}, largestFrame: largestFrame})
	s.Tally.BytesWritten += length
}

// width returns how many of runs, from the first, can be merged at once. Two always can.
func (s *Spills) width(runs []Run) int {
	runs, memory := runs[:min(len(runs), s.Width)], 0
	for i, run := range runs {
		if memory += run.largestFrame; i >= 2 && s.Memory > 0 && memory > s.Memory {
			return i
		}
	}
	return len(runs)
}

// narrow merges neighbouring runs until at most limit are left. Each pass reads a record at most once.
func (s *Spills) narrow(limit int) error {
	for len(s.runs) > limit {
		pending := s.runs
		s.runs = nil
		for len(pending) > 0 {
			surplus := len(s.runs) + len(pending) - limit
			batch := pending[:min(s.width(pending), surplus+1)]
			if pending = pending[len(batch):]; len(batch) == 1 {
				s.runs = append(s.runs, batch...)
			} else if err := s.mergeRuns(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Spills) mergeRuns(runs []Run) error {
	files, err := openRuns(runs)
	if err != nil {
		return err
	}
	defer files.close()
	return s.write(func(partition int, w *writer) error { return copyMerged(w, s.readers(files, runs, partition)) })
}

type runFiles []*os.File

// openRuns also unlinks them, since each is read once.
func openRuns(runs []Run) (files runFiles, err error) {
	for _, run := range runs {
		file, err := os.Open(run.Path)
		if err == nil {
			files, err = append(files, file), os.Remove(run.Path)
		}
		if err != nil {
			files.close()
			return nil, err
		}
	}
	return files, nil
}

func (files runFiles) close() {
	for _, file := range files {
		file.Close()
	}
}

func (s *Spills) readers(files runFiles, runs []Run, partition int) (readers []*Reader) {
	for i, run := range runs {
		span := run.Segments[partition]
		readers = append(readers, ReadStream(io.NewSectionReader(files[i], span.Offset, span.Length), span.Length))
		s.Tally.BytesRead += span.Length
	}
	return readers
}

// Groups merges the runs, of which there must be one partition, with segments that never left memory.
func (s *Spills) Groups(inMemory []*Reader) (*Groups, error) {
	for width := s.width(s.runs); width < len(s.runs); width = s.width(s.runs) {
		if err := s.narrow(width); err != nil {
			return nil, err
		}
	}
	files, err := openRuns(s.runs)
	if err != nil {
		return nil, err
	}
	return newGroups(slices.Concat(s.readers(files, s.runs, 0), inMemory), files), nil
}
