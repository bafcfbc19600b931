package client

import (
	"cmp"
	"io/fs"
	"time"

	"github.com/gdfs/gdfs/proto/fspb"
)

// FileInfo is an [fs.FileInfo] with what else the namenode knows.
type FileInfo struct{ status *fspb.FileStatus }

const wireSticky = 0o1000

func wireMode(mode fs.FileMode) uint32 {
	if mode&fs.ModeSticky != 0 {
		return uint32(mode.Perm()) | wireSticky
	}
	return uint32(mode.Perm())
}

// Name returns the last element of the path, or "." for the root.
func (i *FileInfo) Name() string { return cmp.Or(i.status.Name, ".") }

// Size returns the length in bytes. Of a file that is being written it counts the finished blocks,
// or if it comes from an open File, all that had been flushed.
func (i *FileInfo) Size() int64 { return i.status.Length }

// Mode returns the permissions, fs.ModeSticky and fs.ModeDir.
func (i *FileInfo) Mode() fs.FileMode {
	mode := fs.FileMode(i.status.Mode).Perm()
	if i.status.Mode&wireSticky != 0 {
		mode |= fs.ModeSticky
	}
	if i.status.Directory {
		mode |= fs.ModeDir
	}
	return mode
}

// ModTime returns when a file was closed, or a directory's entries last changed.
func (i *FileInfo) ModTime() time.Time { return time.UnixMilli(i.status.ModifiedMs) }

// AccessTime returns when a file was created, or what Chtimes has set. Reading does not change it.
func (i *FileInfo) AccessTime() time.Time { return time.UnixMilli(i.status.AccessedMs) }

// IsDir reports whether it is a directory.
func (i *FileInfo) IsDir() bool { return i.status.Directory }

// Sys returns nil.
func (i *FileInfo) Sys() any { return nil }

// ID returns a number that stays with the file through renames, and is never given to another.
func (i *FileInfo) ID() uint64 { return i.status.Id }

// BeingWritten reports whether a writer has the file open.
func (i *FileInfo) BeingWritten() bool { return i.status.Open }

// Owner returns the owner's name.
func (i *FileInfo) Owner() string { return i.status.Owner }

// Group returns the group's name.
func (i *FileInfo) Group() string { return i.status.Group }

// Replication returns how many copies of each block are wanted; 0 for a directory.
func (i *FileInfo) Replication() int { return int(i.status.Replication) }

// BlockSize returns the most bytes in one block; 0 for a directory.
func (i *FileInfo) BlockSize() int64 { return i.status.BlockSize }
