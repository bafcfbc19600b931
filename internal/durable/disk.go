package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gdfs/gdfs/internal/pagecache"
)

// Op is a kind of call to a disk.
type Op string

// The kinds. Only the first three change nothing.
const (
	OpOpen     Op = "open"
	OpRead     Op = "read"
	OpMeasure  Op = "measure"
	OpCreate   Op = "create"
	OpWrite    Op = "write"
	OpTruncate Op = "truncate"
	OpSync     Op = "sync"
	OpMkdir    Op = "mkdir"
	OpRename   Op = "rename"
	OpRemove   Op = "remove"
	OpSyncDir  Op = "sync directory"
)

// Call is what a disk is about to be asked.
type Call struct {
	Op     Op
	Path   string
	To     string // of a rename
	Offset int64  // of a write; the new size for a truncate
	Data   []byte // of a write
}

// Disk is the local file system, with a seam at which a test can follow each call or fail it. The zero value is ready to use.
type Disk struct {
	Before func(Call) error // may be nil; an error takes the place of the call
}

func (d Disk) before(call Call) error {
	if d.Before == nil {
		return nil
	}
	if err := d.Before(call); err != nil {
		return &fs.PathError{Op: string(call.Op), Path: call.Path, Err: err}
	}
	return nil
}

func (d Disk) open(op Op, path string, flags int) (*os.File, error) {
	if err := d.before(Call{Op: op, Path: path}); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags|unix.O_NONBLOCK, 0o600) // which means nothing to a disk, and spares Go four calls to set and clear it
}

// Open opens a file for reading.
func (d Disk) Open(path string) (*os.File, error) { return d.open(OpOpen, path, os.O_RDONLY) }

// Create makes a file that must not exist yet, for the owner alone.
func (d Disk) Create(path string) (*File, error) {
	return d.file(d.open(OpCreate, path, os.O_WRONLY|os.O_CREATE|os.O_EXCL))
}

// Edit opens a file for writing.
func (d Disk) Edit(path string) (*File, error) { return d.file(d.open(OpOpen, path, os.O_WRONLY)) }

func (d Disk) file(f *os.File, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	return &File{d, f}, nil
}

// Remove removes a file, if it is there.
func (d Disk) Remove(path string) error {
	if err := d.before(Call{Op: OpRemove, Path: path}); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d Disk) rename(from, to string) error {
	if err := d.before(Call{Op: OpRename, Path: from, To: to}); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// SyncDir makes the creations, renames and removals in dir durable.
func (d Disk) SyncDir(dir string) error {
	f, err := d.open(OpSyncDir, dir, os.O_RDONLY)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// MkdirAll creates dir and its missing parents, for the owner alone.
func (d Disk) MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := d.MkdirAll(parent); err != nil {
		return err
	}
	if err := d.Mkdir(dir); err != nil {
		return err
	}
	return d.SyncDir(parent)
}

// Mkdir creates dir, unless it is there. It is durable once its parent has been synced.
func (d Disk) Mkdir(dir string) error {
	if err := d.before(Call{Op: OpMkdir, Path: dir}); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Measure returns the size of the file system that holds path, and how much of it the caller may still use.
func (d Disk) Measure(path string) (capacity, free int64, err error) {
	if err := d.before(Call{Op: OpMeasure, Path: path}); err != nil {
		return 0, 0, err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil {
		return 0, 0, &fs.PathError{Op: string(OpMeasure), Path: path, Err: err}
	}
	return int64(disk.Blocks * uint64(disk.Bsize)), int64(disk.Bavail * uint64(disk.Bsize)), nil
}

// File is open for writing.
type File struct {
	disk Disk
	file *os.File
}

// Name returns its path.
func (f *File) Name() string { return f.file.Name() }

// Size returns its length.
func (f *File) Size() (int64, error) {
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Removed reports whether it has no name any more.
func (f *File) Removed() bool {
	var stat unix.Stat_t
	return unix.Fstat(int(f.file.Fd()), &stat) == nil && stat.Nlink == 0
}

// Put writes data at offset.
func (f *File) Put(data []byte, offset int64) error {
	if err := f.disk.before(Call{Op: OpWrite, Path: f.Name(), Offset: offset, Data: data}); err != nil {
		return err
	}
	_, err := f.file.WriteAt(data, offset)
	return err
}

// Truncate sets its length.
func (f *File) Truncate(size int64) error {
	if err := f.disk.before(Call{Op: OpTruncate, Path: f.Name(), Offset: size}); err != nil {
		return err
	}
	return f.file.Truncate(size)
}

// Sync makes its contents and length durable, but not its times. After a failure, a second call may claim
// success for bytes that have been lost.
func (f *File) Sync() error {
	if err := f.disk.before(Call{Op: OpSync, Path: f.Name()}); err != nil {
		return err
	}
	return SyncData(f.file)
}

// Descriptor is an *os.File, or something that embeds one.
type Descriptor interface {
	Fd() uintptr
	Name() string
	Sync() error
}

// StartWriteBack has the disk begin on part of it, so that a later sync has little left to wait for.
func (f *File) StartWriteBack(offset, length int64) { startWriteBack(f.file, offset, length) }

// Follow returns a trail from its start.
func (f *File) Follow() *pagecache.Trail { return pagecache.Follow(f.file, 0) }

// Close tells of no error, since only Sync can say that nothing is lost.
func (f *File) Close() { f.file.Close() }
