package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/spell"
)

const usageStatus = 255

type command struct {
	names         []string
	flags         []string // "f", or "t <threads>" for one that takes a number
	operands      string
	least         int // operands
	help          string
	ifInterrupted string
	run           func(*shell)
}

func commands() []*command {
	return []*command{
		{
			names: []string{"cat"}, operands: "<src> ...", least: 1, run: cat,
			help: "Print the files, verifying their checksums.",
		},
		{
			names: []string{"get", "copyToLocal"}, flags: []string{"f", "p", "t <threads>"}, operands: "<src> ... <localdst>", least: 1, run: get,
			help: "Copy files and directories to the local disk. A file takes its name only when it is whole.\n" +
				"-f replaces files that exist. -p keeps modes and times. -t sets how many files are copied at once.",
			ifInterrupted: "no partial file is left; run it again with -f to copy the rest",
		},
		{
			names: []string{"help", "usage"}, operands: "[cmd ...]", run: help,
			help: "Describe some commands, or all. -usage gives only their arguments.",
		},
		{
			names: []string{"ls"}, flags: []string{"C", "d", "h", "R", "t", "S", "r", "u"}, operands: "[<path> ...]", run: ls,
			help: "List files and directories, or your home directory.\n" +
				"-C prints only paths. -d lists a directory itself. -h abbreviates sizes. -R descends.\n" +
				"-t sorts by time, -S by size, -r in reverse. -u uses the time of creation.",
		},
		{
			names: []string{"mkdir"}, flags: []string{"p"}, operands: "<path> ...", least: 1, run: mkdir,
			help: "Create directories. -p also creates missing parents, and accepts a directory that exists.",
		},
		{
			names: []string{"mv"}, operands: "<src> ... <dst>", least: 2, run: mv,
			help: "Rename, or move into a directory. It never replaces anything.",
		},
		{
			names: []string{"put", "copyFromLocal"}, flags: []string{"f", "p", "d", "t <threads>"}, operands: "<localsrc> ... <dst>", least: 1, run: put,
			help: "Copy local files and directories in; - is standard input. A file takes its name only when it is whole and on disk.\n" +
				"-f replaces files that exist. -p keeps modes and times. -t sets how many files are copied at once.\n" +
				"-d, with which Hadoop skips its temporary file, has no effect.",
			ifInterrupted: "no partial file is left; run it again with -f to copy the rest",
		},
		{
			names: []string{"rm"}, flags: []string{"f", "r", "R", "skipTrash"}, operands: "<src> ...", least: 1, run: rm,
			help: "Delete files, for good. -r also deletes directories. -f is silent about paths that do not exist.",
		},
	}
}

func find(name string) *command {
	for _, c := range commands() {
		if slices.Contains(c.names, name) {
			return c
		}
	}
	return nil
}

func (c *command) usage(name string) string {
	words := []string{"-" + name}
	for _, flag := range c.flags {
		words = append(words, "[-"+flag+"]")
	}
	return strings.Join(append(words, c.operands), " ")
}

// invocation is a parsed command line.
type invocation struct {
	command *command
	name    string
	flags   map[string]int // 1 for a flag without a number
	args    []string
}

func (i invocation) has(flag string) bool { return i.flags[flag] != 0 }

func parse(args []string) (i invocation, err error) {
	if len(args) == 0 {
		return i, &cli.Exit{Status: usageStatus, Text: strings.TrimSpace(overview())}
	}
	name, dashed := strings.CutPrefix(args[0], "-")
	i = invocation{command: find(name), name: name, flags: map[string]int{}, args: args[1:]}
	if i.command == nil || !dashed {
		return i, unknownCommand(args[0], name)
	}
	for len(i.args) > 0 && len(i.args[0]) > 1 && i.args[0][0] == '-' {
		flag := i.args[0][1:]
		if i.args = i.args[1:]; flag == "-" {
			break
		}
		if err := i.takeFlag(flag); err != nil {
			return i, err
		}
	}
	if len(i.args) < i.command.least {
		return i, i.misuse("Not enough arguments: expected %d but got %d", i.command.least, len(i.args))
	}
	return i, nil
}

func (i *invocation) takeFlag(flag string) error {
	if slices.Contains(i.command.flags, flag) {
		i.flags[flag] = 1
		return nil
	}
	if !slices.ContainsFunc(i.command.flags, func(f string) bool { return strings.HasPrefix(f, flag+" ") }) {
		return i.misuse("Illegal option -%s", flag)
	}
	if len(i.args) > 0 {
		i.flags[flag], _ = strconv.Atoi(i.args[0])
		i.args = i.args[1:]
	}
	if i.flags[flag] < 1 {
		return i.misuse("-%s takes a number from 1", flag)
	}
	return nil
}

func (i *invocation) misuse(format string, args ...any) error {
	return &cli.Exit{Status: usageStatus, Text: fmt.Sprintf("-%s: %s\nUsage: gdfs dfs %s", i.name, fmt.Sprintf(format, args...), i.command.usage(i.name))}
}

func unknownCommand(typed, name string) error {
	var names []string
	for _, c := range commands() {
		names = append(names, c.names...)
	}
	advice := "`gdfs dfs -help` lists them"
	if meant := spell.Nearest(name, names); meant != "" {
		advice = "did you mean -" + meant + "?"
	}
	return &cli.Exit{Status: usageStatus, Text: fmt.Sprintf("%s: Unknown command; %s", typed, advice)}
}

func overview() string {
	lines := []string{"Usage: gdfs dfs [-D key=value] COMMAND"}
	for _, c := range commands() {
		for _, name := range c.names {
			lines = append(lines, c.usage(name))
		}
	}
	return strings.Join(lines, "\n\t") + "\n"
}

func help(s *shell) {
	names := s.args
	if len(names) == 0 && s.name == "usage" {
		s.printf("%s", overview())
	} else if len(names) == 0 {
		for _, c := range commands() {
			names = append(names, c.names[0])
		}
	}
	for _, name := range names {
		name = strings.TrimPrefix(name, "-")
		switch c := find(name); {
		case c == nil:
			s.complain("%v", unknownCommand(name, name))
		case s.name == "usage":
			s.printf("Usage: gdfs dfs %s\n", c.usage(name))
		default:
			s.printf("%s\n  %s\n\n", c.usage(name), strings.ReplaceAll(c.help, "\n", "\n  "))
		}
	}
}
