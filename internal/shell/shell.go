// Package shell is `gdfs dfs` and `gdfs dfsadmin`: the commands of Hadoop's shells, with their flags, output and exit statuses.
//
// A command goes on past a path that fails, and exits with 1. A command line that makes no sense exits with 255.
//
// commands.go lists the commands. Each turns its operands into items (paths.go, expand.go), which lie in the cluster or on the
// local disk (store.go), and works on many at once while its output stays in order (overlap.go).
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
	"github.com/gdfs/gdfs/internal/progress"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// session is one run of one command.
type session struct {
	invocation
	ctx      context.Context
	abort    context.CancelCauseFunc
	clusters *Clusters
	fsys     *client.FS // that of fs.defaultFS
	in       io.Reader
	progress *meter

	retentions sync.Map // see retention

	// Only the command's own goroutine uses the rest.
	out           *bufio.Writer
	status        int
	ifInterrupted string // what is left, and how to go on
}

// Run runs a command line of `gdfs dfs`, such as "-ls -R /".
func Run(ctx context.Context, args []string, streams Streams) error {
	return dfs().run(ctx, args, streams)
}

// RunAdmin runs a command line of `gdfs dfsadmin`.
func RunAdmin(ctx context.Context, args []string, streams Streams) error {
	return dfsadmin().run(ctx, args, streams)
}

func (t *tool) run(ctx context.Context, args []string, streams Streams) error {
	i, err := t.parse(args)
	if err != nil {
		return err
	}
	return i.run(ctx, streams)
}

func (i invocation) run(ctx context.Context, streams Streams) error {
	s := &shell{session: &session{invocation: i, in: streams.In, out: bufio.NewWriter(streams.Out), progress: &meter{out: progress.NewFooter(streams.Err)}}}
	s.ctx, s.abort = context.WithCancelCause(ctx)
	defer s.abort(nil)
	clusters, err := NewClusters(s.ctx, client.Config{Settings: i.overrides, Waiting: func(reason string) { fmt.Fprintf(streams.Err, "%s: %s\n", i.name, reason) }})
	if err != nil {
		return err
	}
	defer clusters.Close()
	s.clusters, s.fsys = clusters, clusters.own

	s.command.run(s)
	s.wait()
	s.progress.stop()
	return s.exit()
}

func (s *session) exit() error {
	err := cmp.Or(context.Cause(s.ctx), s.out.Flush())
	if exit, decided := errors.AsType[*cli.Exit](err); decided {
		return exit
	}
	switch {
	case errors.Is(err, context.Canceled) && s.ifInterrupted != "":
		return &cli.Exit{Status: s.tool.failure, Text: fmt.Sprintf("%s: interrupted; %s", s.name, s.ifInterrupted)}
	case err != nil:
		return &cli.Exit{Status: s.tool.failure, Text: fmt.Sprintf("%s: %v", s.name, err)}
	case s.status != 0:
		return &cli.Exit{Status: s.status}
	}
	return nil
}
