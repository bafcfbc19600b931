package hugepage

import "golang.org/x/sys/unix"

func advise(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) } // only a hint

func discard(memory []byte) { _ = unix.Madvise(memory, unix.MADV_DONTNEED) } // or else it stays until it is collected
