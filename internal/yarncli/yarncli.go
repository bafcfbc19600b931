// Package yarncli is the commands that show and operate the scheduler, in Hadoop's words and formats: application, job, node,
// queue, top, rmadmin and their like. It works through the public client alone.
//
// What Hadoop's format has no place for goes to standard error, so that scripts written for Hadoop can read standard output.
package yarncli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
)

// Command is one of the commands. Each run does one of its actions.
type Command struct {
	name    string // as typed, with its program
	actions []action
}

type action struct {
	form    form // empty for a command that has one action
	options []form
	help    string
	run     func(*call) error
}

// Action is one that another package carries out.
type Action struct {
	Form string // such as "-failover MEMBER MEMBER"
	Help string
	Run  func(ctx context.Context, overrides conf.Settings, operands []string) error
}

// With returns the command with more actions.
func (c Command) With(more ...Action) Command {
	for _, a := range more {
		run := func(c *call) error { return a.Run(c.ctx, c.overrides, c.operands) }
		c.actions = append(slices.Clip(c.actions), action{form: form(a.Form), help: a.Help, run: run})
	}
	return c
}

// call is one run of an action.
type call struct {
	line
	ctx       context.Context
	name      string // of the command, without its program
	overrides conf.Settings
	settings  conf.Settings // the home's, with those
	apps      *client.Applications
	out       *bufio.Writer
	onScreen  atomic.Bool // nothing else may write to the terminal
}

// failed is the exit status of Hadoop's commands, for a bad command line as for anything else.
const failed = 255

// Run carries out a command line.
func (c Command) Run(ctx context.Context, args []string) error {
	_, name, _ := strings.Cut(c.name, " ")
	err := c.run(&call{ctx: ctx, name: name, out: bufio.NewWriter(os.Stdout)}, args)
	if _, worded := errors.AsType[*cli.Exit](err); err != nil && !worded {
		return &cli.Exit{Status: failed, Text: name + ": " + oneLine(err.Error())}
	}
	return err
}

func (c Command) run(run *call, args []string) (err error) {
	if run.overrides, args, err = cli.CutOverrides(args); err != nil {
		return err
	}
	switch {
	case len(args) > 0 && cli.IsHelp(args[0]):
		run.printf("%s\n", c.usage())
		return run.out.Flush()
	case len(args) == 0 && c.actions[0].form != "":
		return &cli.Exit{Status: failed, Text: c.usage()}
	}
	if run.line, err = c.parse(args); err != nil {
		return err
	}
	if run.settings, err = conf.LoadWith(run.overrides); err != nil {
		return err
	}
	// The client may say why it waits on any goroutine, so that passes by the buffer.
	waiting := func(reason string) {
		if !run.onScreen.Load() {
			fmt.Fprintf(os.Stderr, "%s: %s\n", run.name, reason)
		}
	}
	if run.apps, err = client.NewApplications(client.Config{Settings: run.overrides, Waiting: waiting}); err != nil {
		return err
	}
	defer run.apps.Close()
	return cmp.Or(run.action.run(run), run.out.Flush())
}

func (c Command) usage() string {
	lines := []string{"Usage: " + c.name + " [-D key=value]..."}
	for _, a := range c.actions {
		lines = append(lines, "  "+a.usage(), "      "+strings.ReplaceAll(a.help, "\n", "\n      "))
	}
	return strings.Join(lines, "\n")
}

func (c *call) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

// row prints a line of a table. No cell can add a column or a line.
func (c *call) row(format string, cells ...any) { c.printf("%s\n", row(format, cells...)) }

// field prints a line of a report. Further lines of its value are set in, so that none reads as a field.
func (c *call) field(name string, value any) { c.printf("\t%s : %s\n", name, setIn(fmt.Sprint(value))) }

// notef says something on standard error, after all that has been printed.
func (c *call) notef(format string, args ...any) {
	_ = c.out.Flush() // the last flush returns the same error
	fmt.Fprintf(os.Stderr, "%s: %s\n", c.name, oneLine(fmt.Sprintf(format, args...)))
}
