package shell

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/gdfs/gdfs/internal/wake"
)

const (
	progressDelay = time.Second // a shorter transfer shows nothing
	redrawEvery   = 200 * time.Millisecond
	barWidth      = 24
	eraseLine     = "\r\x1b[K"
)

// progress owns standard error. On a terminal it keeps a bar on the last line while a transfer lasts.
type progress struct {
	done, total atomic.Int64 // bytes; the total grows while the sources are being listed
	cancel      context.CancelFunc
	drawing     sync.WaitGroup

	mu    sync.Mutex // guards the rest
	out   io.Writer
	shown bool
}

func (p *progress) start() {
	if file, ok := p.out.(*os.File); !ok || !isatty.IsTerminal(file.Fd()) || os.Getenv("TERM") == "dumb" {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	p.drawing.Go(func() {
		began := time.Now()
		for wake.Sleep(ctx, progressDelay); ctx.Err() == nil; wake.Sleep(ctx, redrawEvery) {
			p.mu.Lock()
			fmt.Fprint(p.out, eraseLine, progressLine(p.done.Load(), p.total.Load(), time.Since(began)))
			p.shown = true
			p.mu.Unlock()
		}
	})
}

func (p *progress) stop() {
	if p.cancel != nil {
		p.cancel()
		p.drawing.Wait()
		p.interject("")
	}
}

// interject prints text in place of the bar.
func (p *progress) interject(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		text, p.shown = eraseLine+text, false
	}
	fmt.Fprint(p.out, text)
}

func progressLine(done, total int64, elapsed time.Duration) string {
	rate := humanSize(int64(float64(done)/elapsed.Seconds())) + "/s"
	if total == 0 || done > total { // a pipe's length is unknown
		return humanSize(done) + "  " + rate
	}
	share := float64(done) / float64(total)
	line := fmt.Sprintf("[%-*s] %3d%%  %s of %s  %s", barWidth, strings.Repeat("=", int(share*barWidth)), int(share*100),
		humanSize(done), humanSize(total), rate)
	if share >= 0.01 {
		line += fmt.Sprintf("  %v left", time.Duration(float64(elapsed)*(1-share)/share).Round(time.Second))
	}
	return line
}
