package sorter

import (
	"encoding/binary"
	"io"

	"github.com/gdfs/gdfs/internal/hugepage"
)

const (
	// Slabs double from one size to the other, so a small task touches little memory, and a large one has huge pages.
	smallestSlab, largestSlab = 256 << 10, 4 * hugepage.Size

	// largestShared bounds what is lost at the end of a slab.
	largestShared = 1 << 20

	// heldCost is the memory that it takes to keep track of a segment, and to merge it.
	heldCost = 384
)

// Pool is the memory in which a worker's tasks hold records, one task after another. Memory that is used again costs
// neither page faults nor clearing, and leaves no garbage that would double the heap. The zero value is empty.
type Pool struct {
	slabs [][]byte
	begun int    // slabs
	rest  []byte // of the last of those
	used  int
}

// Used returns the bytes that have been handed out since Reset, or lost between those.
func (p *Pool) Used() int { return p.used }

// Reset takes back all that was handed out.
func (p *Pool) Reset() { p.begun, p.rest, p.used = 0, nil, 0 }

// Trim gives up idle memory, but for about as much as is in use: the next task is likely to be like this one.
func (p *Pool) Trim() {
	idle := 0
	for _, slab := range p.slabs[p.begun:] {
		idle += len(slab)
	}
	p.release(idle - p.used)
}

// release drops idle slabs of so many bytes, if there are any.
func (p *Pool) release(bytes int) {
	for last := len(p.slabs) - 1; last >= p.begun && bytes > 0; last-- {
		bytes -= len(p.slabs[last])
		p.slabs[last], p.slabs = nil, p.slabs[:last]
	}
}

// take returns n bytes, which are not cleared.
func (p *Pool) take(n int) (b []byte) {
	if p.used += n; n > largestShared {
		p.release(n)
		return make([]byte, n)
	}
	for n > len(p.rest) {
		if p.begun == len(p.slabs) {
			p.slabs = append(p.slabs, hugepage.Make[byte](min((p.used+smallestSlab-1)/smallestSlab*smallestSlab, largestSlab)))
		}
		p.used += len(p.rest)
		p.rest = p.slabs[p.begun]
		p.begun++
	}
	b, p.rest = p.rest[:n:n], p.rest[n:]
	return b
}

// Hold copies a segment into the pool, and verifies it. The reader is valid until Reset.
func (p *Pool) Hold(r io.Reader, length int64) (*Reader, error) {
	held := &Reader{left: length}
	var header [frameHeader]byte
	var overhead int
	for left := length; left > 0; {
		if err := readFull(r, header[:]); err != nil {
			return nil, err
		}
		size := frameHeader + int64(binary.BigEndian.Uint32(header[:])&^packedBit)
		if left -= size; left < 0 {
			return nil, errDamaged
		}
		frame := p.take(int(size))
		if err := readFull(r, frame[copy(frame, header[:]):]); err != nil {
			return nil, err
		}
		checker := readMemory(frame)
		if err := checker.Verify(); err != nil {
			return nil, err
		}
		held.later, overhead = append(held.later, frame), max(overhead, checker.overhead)
	}
	p.used += overhead + heldCost
	return held, nil
}
