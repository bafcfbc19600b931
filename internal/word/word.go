//go:build amd64 || arm64

// Package word reads short byte strings a machine word at a time, without a branch on their length.
//
// Such a branch is mispredicted for every other word of a text, and that costs more than all the rest of counting it.
// So Load and Head read past the end of a slice, and mask off what is not its own. Memory is protected by the page, so
// this is safe wherever the read stays on the page where it starts. Go's runtime hashes short strings the same way.
package word

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// pageSize divides the page size of every platform.
const pageSize = 4096

// masks[n] keeps the first n of 16 bytes.
var masks = func() (m [17][2]uint64) {
	for n := range m {
		m[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return m
}()

// Load returns the first 16 bytes of b as two little-endian words, with zeros where b is shorter.
//
//go:nocheckptr
//go:norace
func Load(b []byte) (low, high uint64) {
	start := unsafe.Pointer(unsafe.SliceData(b))
	if len(b) == 0 || uintptr(start)%pageSize > pageSize-16 {
		var padded [16]byte
		copy(padded[:], b)
		return binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	}
	words, mask := (*[2]uint64)(start), &masks[min(len(b), 16)]
	return words[0] & mask[0], words[1] & mask[1]
}

// Head returns a number that orders byte strings as far as their first 8 bytes do.
//
//go:nocheckptr
//go:norace
func Head(b []byte) uint64 {
	start := unsafe.Pointer(unsafe.SliceData(b))
	if len(b) == 0 || uintptr(start)%pageSize > pageSize-8 {
		var padded [8]byte
		copy(padded[:], b)
		return binary.BigEndian.Uint64(padded[:])
	}
	return bits.ReverseBytes64(*(*uint64)(start) & masks[min(len(b), 8)][0])
}

// Append is append(dst, b...), but may write anywhere within the capacity of dst.
func Append(dst, b []byte) []byte {
	if len(b) > 16 || cap(dst)-len(dst) < 16 {
		return append(dst, b...)
	}
	low, high := Load(b)
	room := dst[len(dst) : len(dst)+16]
	binary.LittleEndian.PutUint64(room, low)
	binary.LittleEndian.PutUint64(room[8:], high)
	return dst[:len(dst)+len(b)]
}

// Equal is bytes.Equal, for strings that mostly differ early.
func Equal(a, b []byte) bool {
	aLow, aHigh := Load(a)
	bLow, bHigh := Load(b)
	return (aLow^bLow)|(aHigh^bHigh)|uint64(len(a)^len(b)) == 0 && (len(a) <= 16 || string(a) == string(b))
}

// Shared returns how many bytes a and b begin with alike.
func Shared(a, b []byte) int {
	most := min(len(a), len(b))
	for at := 0; at < most; at += 16 {
		aLow, aHigh := Load(a[at:])
		bLow, bHigh := Load(b[at:])
		switch {
		case aLow != bLow:
			return min(most, at+bits.TrailingZeros64(aLow^bLow)/8)
		case aHigh != bHigh:
			return min(most, at+8+bits.TrailingZeros64(aHigh^bHigh)/8)
		}
	}
	return most
}
