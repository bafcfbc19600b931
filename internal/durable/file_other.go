//go:build !linux

package durable

import "os"

// SyncData makes a file's contents durable.
func SyncData(f Descriptor) error { return f.Sync() }

func startWriteBack(*os.File, int64, int64) {}

func bypassCache(*os.File) {}
