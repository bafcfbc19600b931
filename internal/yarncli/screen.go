package yarncli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/gdfs/gdfs/internal/progress"
)

const (
	// The terminal's second screen, on which a long line does not wrap and no cursor shows.
	enterScreen, leaveScreen = "\x1b[?1049h\x1b[?7l\x1b[?25l", "\x1b[?25h\x1b[?7h\x1b[?1049l"
	clearScreen              = "\x1b[H\x1b[J"

	quitKeys = "qQ\x03\x04" // with Ctrl-C and Ctrl-D, since a raw terminal sends no signals
)

func onTerminal() bool { return progress.IsTerminal(os.Stdin) && progress.IsTerminal(os.Stdout) }

// size is that of a screen. 0 is no limit.
type size struct{ rows, columns int }

func (s size) fit(lines []string) (fitted []string) {
	for _, line := range lines[:min(len(lines), cmp.Or(s.rows, len(lines)))] {
		fitted = append(fitted, fmt.Sprintf("%.*s", cmp.Or(s.columns, len(line)), line))
	}
	return fitted
}

// live shows lines, and then new ones after each delay, key and change of size. It outlasts a cluster that is down for a while.
func (c *call) live(lines []string, next func(context.Context) ([]string, error), delay time.Duration, fixed size) error {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer func() {
		fmt.Print(leaveScreen)
		_ = term.Restore(int(os.Stdin.Fd()), before) // it fails if the terminal has gone
	}()
	fmt.Print(enterScreen)
	c.onScreen.Store(true)
	ctx, quit := context.WithCancel(c.ctx) // so q ends a call that waits, too
	defer quit()
	poked := make(chan os.Signal, 1)
	signal.Notify(poked, syscall.SIGWINCH)
	defer signal.Stop(poked)
	go readKeys(quit, poked)
	for {
		columns, rows, _ := term.GetSize(int(os.Stdout.Fd())) // without them, nothing is cut
		shown := size{cmp.Or(fixed.rows, rows), cmp.Or(fixed.columns, columns)}.fit(lines)
		fmt.Print(clearScreen + strings.Join(shown, "\r\n"))
		select {
		case <-poked:
		case <-time.After(delay):
		case <-ctx.Done():
			return nil
		}
		lines = linesOrError(ctx, next)
	}
}

// screenPatience is how long a screen may show stale lines without saying so.
const screenPatience = 5 * time.Second

func linesOrError(ctx context.Context, next func(context.Context) ([]string, error)) []string {
	ctx, cancel := context.WithTimeoutCause(ctx, screenPatience, fmt.Errorf("no resource manager has answered as the leader within %v", screenPatience))
	defer cancel()
	lines, err := next(ctx)
	if err != nil {
		return []string{oneLine(err.Error()), "It is tried again; q quits."}
	}
	return lines
}

// readKeys ends with the process, since nothing can interrupt a read of the terminal.
func readKeys(quit func(), poked chan<- os.Signal) {
	defer quit()
	for key := make([]byte, 1); ; {
		if _, err := os.Stdin.Read(key); err != nil || strings.Contains(quitKeys, string(key)) {
			return
		}
		select {
		case poked <- nil:
		default:
		}
	}
}
