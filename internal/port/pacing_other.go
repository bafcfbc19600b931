//go:build !linux

package port

import "syscall"

// Unpaced does nothing here.
func Unpaced(_, _ string, _ syscall.RawConn) error { return nil }
