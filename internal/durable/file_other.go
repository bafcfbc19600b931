//go:build !linux

package durable

import "os"

// SyncData makes the contents and length of f durable.
func SyncData(f *os.File) error { return f.Sync() }

// StartWriteBack is a hint that only Linux takes.
func StartWriteBack(*os.File, int64, int64) {}
