package streaming

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pipeSize is what a pipe holds before its writer must wait.
	pipeSize = 64 << 10

	shortestPause, longestPause = 50 * time.Microsecond, 2 * time.Millisecond
)

// pace leaves a program's pipes alone for about as long as one takes to half fill or empty. Otherwise each of the program's
// reads and writes would wake this process, at a cost to both that is several times that of a line.
type pace struct {
	pause time.Duration
	most  int // bytes through one pipe since the last pause
}

func (p *pace) note(bytes int) { p.most = max(p.most, bytes) }

// next returns how long to pause before the pipes are served again.
func (p *pace) next() time.Duration {
	switch {
	case p.most > pipeSize*3/4:
		if p.pause /= 2; p.pause < shortestPause {
			p.pause = 0
		}
	case p.most < pipeSize/4:
		p.pause = min(max(2*p.pause, shortestPause), longestPause)
	}
	p.most = 0
	return p.pause
}

func (p *pace) wait() {
	if pause := p.next(); pause > 0 {
		timeout := unix.NsecToTimeval(pause.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // time.Sleep would round it up to a millisecond
	}
}
