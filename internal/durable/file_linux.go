package durable

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// SyncData makes a file's contents durable, but perhaps not its times.
func SyncData(f Descriptor) error {
	if err := unix.Fdatasync(int(f.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}

func startWriteBack(f *os.File, offset, length int64) {
	// Only a hint: without a WAIT flag it consumes no write error, so the sync still reports any.
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

func bypassCache(f *os.File) {
	// A file system that refuses this, such as one in memory, has no other copy to read.
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, unix.O_DIRECT)
}
