// Package hugepage allocates the large arrays that are read at random.
//
// With ordinary pages nearly every such read also misses the TLB, and the first touch of each 4 KiB is a page fault.
// Both are slowest in virtual machines. Most distributions give huge pages only to those who ask.
package hugepage

import "unsafe"

// Size is that of a huge page.
const Size = 2 << 20

// Make is make([]T, n), for a T without pointers.
func Make[T any](n int) []T {
	s := make([]T, n)
	if bytes := bytesOf(s); len(bytes) >= Size {
		advise(bytes) // which the runtime has aligned to a page
	}
	return s
}

// Free gives the kernel the memory of a slice from Make, which must not be read again. As garbage it would stay
// with the process, while the next array took pages that nobody has touched.
func Free[T any](s []T) {
	if bytes := bytesOf(s); len(bytes) >= Size {
		discard(bytes[:len(bytes)/Size*Size])
	}
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
}
