// Package progress shows on a terminal how far a command has got.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	barWidth = 24

	eraseLine = "\r\x1b[K"
	lineUp    = "\x1b[A"
	// A line that wrapped would take more rows than are erased.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// Footer keeps a few lines below all that is written through it. It is safe for concurrent use.
type Footer struct {
	live bool

	mu    sync.Mutex
	out   io.Writer
	lines []string
}

// NewFooter returns a footer that shows nothing yet.
func NewFooter(out io.Writer) *Footer {
	file, ok := out.(*os.File)
	return &Footer{out: out, live: ok && IsTerminal(file)}
}

// IsTerminal reports whether a file is a terminal that can be drawn on.
func IsTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Live reports whether it writes to a terminal. Elsewhere Show does nothing.
func (f *Footer) Live() bool { return f.live }

// Show replaces the lines. With none, it leaves no trace.
func (f *Footer) Show(lines ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.live {
		_ = f.redraw(nil, lines) // the command's own output meets any error too
	}
}

// Write prints whole lines above the footer.
func (f *Footer) Write(text []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.redraw(text, f.lines); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (f *Footer) redraw(above []byte, lines []string) error {
	var screen []byte
	if len(f.lines) > 0 {
		screen = append(screen, eraseLine+strings.Repeat(lineUp+eraseLine, len(f.lines)-1)...)
	}
	if screen, f.lines = append(screen, above...), lines; len(lines) > 0 {
		screen = append(screen, wrapOff+strings.Join(lines, "\n")+wrapOn...)
	}
	_, err := f.out.Write(screen)
	return err
}

// Bar draws done out of total, which is positive and no less, with its percentage.
func Bar(done, total int64) string {
	share := float64(done) / float64(total)
	return fmt.Sprintf("[%-*s] %3d%%", barWidth, strings.Repeat("=", int(share*barWidth)), int(100*float64(done)/float64(total)))
}
