// Package shell is `gdfs dfs`: the commands of Hadoop's file system shell, with its flags, output and exit statuses.
//
// A command goes on past a path that fails, and exits with 1. A command line that makes no sense exits with 255.
package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// shell is one run of one command.
type shell struct {
	invocation
	ctx      context.Context
	abort    context.CancelCauseFunc
	settings conf.Settings
	fsys     *client.FS
	in       io.Reader

	mu     sync.Mutex // guards the rest once files are copied in parallel
	out    *bufio.Writer
	err    io.Writer
	failed bool
}

// Run runs a command line such as "-ls -R /".
func Run(ctx context.Context, args []string, streams Streams) error {
	overrides, args, err := cli.CutOverrides(args)
	if err != nil {
		return &cli.Exit{Status: usageStatus, Text: "-D: " + err.Error()}
	}
	s := &shell{in: streams.In, out: bufio.NewWriter(streams.Out), err: streams.Err}
	if s.invocation, err = parse(args); err != nil {
		return err
	}
	site, err := conf.Load()
	if err != nil {
		return err
	}
	s.settings = site.With(overrides)
	fsys, err := client.NewFS(client.Config{Settings: overrides})
	if err != nil {
		return err
	}
	defer fsys.Close()
	s.ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	s.fsys = fsys.WithContext(s.ctx)

	s.command.run(s)
	switch err := cmp.Or(context.Cause(s.ctx), s.out.Flush()); {
	case errors.Is(err, context.Canceled) && s.command.ifInterrupted != "":
		return &cli.Exit{Status: 1, Text: fmt.Sprintf("%s: interrupted; %s", s.name, s.command.ifInterrupted)}
	case err != nil:
		return &cli.Exit{Status: 1, Text: fmt.Sprintf("%s: %v", s.name, err)}
	case s.failed:
		return &cli.Exit{Status: 1}
	}
	return nil
}

func (s *shell) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }
