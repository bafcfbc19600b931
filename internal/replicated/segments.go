package replicated

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	walfs "github.com/hashicorp/raft-wal/fs"
	"github.com/hashicorp/raft-wal/segment"
	"github.com/hashicorp/raft-wal/types"

	"github.com/gdfs/gdfs/internal/durable"
)

// segments mends the one state from which the log does not recover by itself: a member that stopped while it sealed
// its last segment, or before it had recorded that, could never append again.
type segments struct {
	*segment.Filer
	dir   string
	files segmentFiles
}

func newSegments(dir string, disk *disk) segments {
	files := segmentFiles{walfs.New(), disk}
	return segments{segment.NewFiler(dir, files), dir, files}
}

func (s segments) RecoverTail(info types.SegmentInfo) (types.SegmentWriter, error) {
	tail, err := s.Filer.RecoverTail(info)
	if err != nil {
		return nil, err
	}
	if sealed, _, err := tail.Sealed(); !sealed {
		return tail, err
	}
	if err := errors.Join(tail.Close(), s.unseal(info)); err != nil {
		return nil, err
	}
	return s.Filer.RecoverTail(info)
}

// unseal replaces a segment with an open copy, which the next append seals again.
func (s segments) unseal(info types.SegmentInfo) error {
	info.MinIndex = info.BaseIndex
	sealed, err := s.Filer.RecoverTail(info)
	if err != nil {
		return err
	}
	defer sealed.Close()
	const framing = 32 // more than an entry takes besides its data
	var entries []types.LogEntry
	size := 4 * framing
	for index := info.BaseIndex; index <= sealed.LastIndex(); index++ {
		data, err := sealed.GetLog(index)
		if err != nil {
			return err
		}
		entries, size = append(entries, types.LogEntry{Index: index, Data: bytes.Clone(data.Bs)}), size+len(data.Bs)+framing
		data.Close()
	}
	scratch := filepath.Join(s.dir, "unsealed")
	defer os.RemoveAll(scratch)
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	info.SizeLimit = max(info.SizeLimit, uint32(size))
	open, err := segment.NewFiler(scratch, s.files).Create(info)
	if err != nil {
		return err
	}
	if err := errors.Join(open.Append(entries), open.Close()); err != nil {
		return err
	}
	name := segment.FileName(info)
	return os.Rename(filepath.Join(scratch, name), filepath.Join(s.dir, name)) // which opening it syncs
}

// segmentFiles makes a Step of each change to the log's segments. The log itself would only print some failures.
type segmentFiles struct {
	*walfs.FS
	disk *disk
}

func (s segmentFiles) Create(dir, name string, size uint64) (file types.WritableFile, err error) {
	err = s.disk.spend(CreateSegment, func() (err error) {
		if file, err = s.FS.Create(dir, name, size); isFull(err) {
			os.Remove(filepath.Join(dir, name))
		}
		return err
	})
	return &segmentFile{WritableFile: file, disk: s.disk, size: int64(size)}, err
}

func (s segmentFiles) OpenWriter(dir, name string) (types.WritableFile, error) {
	file, err := s.FS.OpenWriter(dir, name)
	if err != nil {
		return nil, err
	}
	// The last run may have been killed before it synced what is now read back, or the file's name.
	opened := &segmentFile{WritableFile: file, disk: s.disk}
	if err := errors.Join(opened.Sync(), durable.SyncDir(dir)); err != nil {
		file.Close()
		return nil, err
	}
	return opened, nil
}

func (s segmentFiles) Delete(dir, name string) error {
	return s.disk.do(RemoveSegment, func() error {
		if err := s.FS.Delete(dir, name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

type segmentFile struct {
	types.WritableFile
	disk *disk

	size, written int64 // what is allocated, or 0 if that is not known; and how much of it has been written to
	synced        bool
}

// zeroAhead is how far a new segment is filled with zeros beyond its end. The first write to an allocated block changes the file
// system's metadata too, which doubles the cost of a sync; this way one sync in many pays that.
const zeroAhead = 256 << 10

// WriteAt relies on the log only ever appending.
func (f *segmentFile) WriteAt(p []byte, offset int64) (n int, err error) {
	padded := p
	if end := offset + int64(len(p)); end > f.written && end < f.size {
		f.written = min(end+zeroAhead, f.size)
		padded = make([]byte, f.written-offset)
		copy(padded, p)
	}
	err = f.disk.spend(WriteLog, func() (err error) {
		n, err = f.WritableFile.WriteAt(padded, offset)
		return err
	})
	return min(n, len(p)), err
}

// Sync leaves out the file's times, which would cost a second write or a commit of the file system's journal.
// The first is the log's own, which also syncs a new file's name.
func (f *segmentFile) Sync() error {
	sync := f.WritableFile.Sync
	if file, isFile := f.WritableFile.(durable.Descriptor); isFile && f.synced {
		sync = func() error { return durable.SyncData(file) }
	}
	f.synced = true
	return f.disk.do(SyncLog, sync)
}
