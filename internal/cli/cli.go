// Package cli is how every command begins and ends: interrupts, -D options, error lines and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/gdfs/gdfs/internal/conf"
)

// Exit is an error that decides the exit status. Its text, if it has any, is printed as it is.
type Exit struct {
	Status int
	Text   string
}

func (e *Exit) Error() string { return e.Text }

// Usagef returns the error for a command line that makes no sense.
func Usagef(format string, args ...any) error { return &Exit{2, fmt.Sprintf(format, args...)} }

// IsHelp reports whether an argument asks for a command's usage.
func IsHelp(arg string) bool { return slices.Contains([]string{"help", "-help", "--help", "-h"}, arg) }

// Interrupted is the cause with which a command's context ends on a signal.
type Interrupted struct{ Signal syscall.Signal }

func (Interrupted) Error() string { return "interrupted" }

// Is makes it a context.Canceled.
func (Interrupted) Is(target error) bool { return target == context.Canceled }

// Main runs a command and exits. The first SIGINT or SIGTERM ends its context, so that it can clean up; a second one kills it.
func Main(name string, run func(ctx context.Context, args []string) error) {
	ctx, interrupt := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		interrupt(Interrupted{(<-signals).(syscall.Signal)})
		signal.Stop(signals)
	}()
	err := run(ctx, os.Args[1:])
	if err == nil {
		os.Exit(0)
	}
	exit, decided := errors.AsType[*Exit](err)
	if !decided {
		exit = &Exit{1, fmt.Sprintf("%s: %v", name, err)}
	}
	if exit.Text != "" {
		fmt.Fprintln(os.Stderr, exit.Text)
	}
	if cause, interrupted := errors.AsType[Interrupted](context.Cause(ctx)); interrupted {
		exit.Status = 128 + int(cause.Signal)
	}
	os.Exit(exit.Status)
}

// CutOverrides takes the -D options out of a command line, and warns of those that look like slips.
func CutOverrides(args []string) (overrides conf.Settings, rest []string, err error) {
	overrides, rest, err = conf.CutOverrides(args)
	for _, warning := range overrides.Warnings() {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	return overrides, rest, err
}
