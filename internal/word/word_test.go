package word

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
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
			if head := Head(memory[start:end]); head != binary.BigEndian.Uint64(want[:]) {
				t.Fatalf("Head(%x) = %x", memory[start:end], head)
			}
		}
	}
}

func TestEachAgreesWithAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	text := func() []byte { // mostly zeros, as padding is, and with more after its end
		b := make([]byte, 60)
		b[random.IntN(60)] = byte(random.IntN(3))
		return b[:random.IntN(40)]
	}
	for range 20_000 {
		a, b, shared := text(), text(), 0
		for shared < min(len(a), len(b)) && a[shared] == b[shared] {
			shared++
		}
		if Shared(a, b) != shared || Equal(a, b) != bytes.Equal(a, b) {
			t.Fatalf("%x and %x: Shared is %d, and Equal %v", a, b, Shared(a, b), Equal(a, b))
		}
		memory := bytes.Repeat([]byte{0xff}, 100)
		room := len(a) + random.IntN(40)
		got := Append(append(memory[:0:room], a...), b)
		if string(got) != string(a)+string(b) || bytes.Count(memory[room:], []byte{0xff}) != len(memory)-room {
			t.Fatalf("%x and %x, in room for %d, give %x and leave %x", a, b, room, got, memory)
		}
	}
}
