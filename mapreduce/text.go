package mapreduce

import (
	"iter"
	"math/bits"

	"github.com/gdfs/gdfs/internal/word"
)

// Text is bytes, in whatever encoding the input has. Nothing is decoded or replaced.
// The functions of package bytes work on it. A Text that the engine hands out is borrowed: clone it to keep it.
type Text []byte

func (t Text) String() string { return string(t) }

// Words yields the stretches between spaces, tabs, line feeds, carriage returns and form feeds,
// which is how Java's StringTokenizer, and so Hadoop's word count, splits.
func (t Text) Words() iter.Seq[Text] {
	return func(yield func(Text) bool) {
		for rest := t; len(rest) > 0; {
			starts, ends, scanned := findWords(rest)
			for ; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				end := scanned
				if ends != 0 {
					end = bits.TrailingZeros64(ends)
				}
				if !yield(rest[bits.TrailingZeros64(starts):end:end]) {
					return
				}
			}
			rest = rest[scanned:]
		}
	}
}

// findWords looks at the first 64 bytes of t, and returns a bit for the first byte of each word and one for the byte
// after it. Walking those bits takes one branch for each word, where walking the bytes takes two that cannot be predicted.
// The first scanned bytes hold just those words. If they hold one that ends beyond the window, ends is 0.
func findWords(t Text) (starts, ends uint64, scanned int) {
	scanned = min(len(t), 64)
	var letters uint64
	for at := 0; at < scanned; at += 16 {
		low, high := word.Load(t[at:])
		letters |= (nonSpaces(low) | nonSpaces(high)<<8) << (at & 63)
	}
	if scanned < 64 {
		letters &= 1<<scanned - 1
	}
	starts, ends = letters&^(letters<<1), ^letters&(letters<<1)
	switch cut := letters>>63 != 0; {
	case cut && ends != 0:
		scanned = 63 - bits.LeadingZeros64(starts) // the next window begins with the word that this one cuts
		starts &^= 1 << scanned
	case cut:
		scanned += wordLength(t[scanned:])
	}
	return starts, ends, scanned
}

// wordLength returns how many bytes t has before its first separator.
func wordLength(t Text) int {
	for at := 0; at < len(t); at += 16 {
		low, high := word.Load(t[at:])
		if spaces := ^uint16(nonSpaces(low) | nonSpaces(high)<<8); spaces != 0 {
			return at + bits.TrailingZeros16(spaces)
		}
	}
	return len(t)
}

// nonSpaces returns a bit for each of the 8 bytes of w that is not a separator.
func nonSpaces(w uint64) uint64 {
	const ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	// In each, the high bit of a byte says whether its low seven bits are unlike the separators named.
	low := w & lows
	notSpace := (low ^ ' '*ones) + lows
	notTabOrCR := (low&^(4*ones) ^ '\t'*ones) + lows // 9 and 13 differ in one bit
	notLF := (low ^ '\n'*ones) + lows
	notFF := (low ^ '\f'*ones) + lows
	return (notSpace&notTabOrCR&notLF&notFF | w) & highs * 0x0002040810204081 >> 56
}
