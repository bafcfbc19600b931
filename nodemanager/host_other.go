//go:build !linux

package nodemanager

import "syscall"

func hostMemoryMB() int { return 0 }

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
