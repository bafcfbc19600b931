package streaming

import (
	"testing"
	"time"
)

func TestPaceWakesSeldomAndDoesNotHoldAProgramBack(t *testing.T) {
	const turn = 10 * time.Microsecond // that serving the pipes takes
	for _, perMicrosecond := range []int{1, 10, 40, 100, 300, 1000, 3000} {
		var p pace
		var rounds, offered, taken int
		for elapsed := time.Duration(0); elapsed < time.Second; rounds++ {
			round := p.next() + turn
			written := int(round.Microseconds()) * perMicrosecond
			p.note(min(written, pipeSize))
			elapsed, offered, taken = elapsed+round, offered+written, taken+min(written, pipeSize)
		}
		if taken < offered*95/100 || rounds > 10+max(int(time.Second/longestPause), taken/(pipeSize/4)) {
			t.Errorf("at %d MB/s, %d of %d bytes pass, in %d rounds", perMicrosecond, taken, offered, rounds)
		}
	}
}
