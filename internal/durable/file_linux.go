package durable

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// SyncData makes the contents and length of f durable, but not its times.
func SyncData(f *os.File) error {
	if err := unix.Fdatasync(int(f.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}

// StartWriteBack has the disk begin on part of f, so that a later sync has little left to wait for.
func StartWriteBack(f *os.File, offset, length int64) {
	// Only a hint: without a WAIT flag it consumes no write error, so the sync still reports any.
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
