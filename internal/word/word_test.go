package word

import (
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLoadNeverLeavesItsPage(t *testing.T) {
	size := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	for i := range memory {
		memory[i] = byte(i) | 0x80
	}
	if err := unix.Mprotect(memory[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	for start := size - 40; start <= size; start++ {
		for end := start; end <= size; end++ {
			var want [16]byte
			copy(want[:], memory[start:end])
			if low, high := Load(memory[start:end]); low != binary.LittleEndian.Uint64(want[:]) || high != binary.LittleEndian.Uint64(want[8:]) {
				t.Fatalf("Load(%x) = %x, %x", memory[start:end], low, high)
			}
		}
	}
}
