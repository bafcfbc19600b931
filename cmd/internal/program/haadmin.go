package program

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/ha"
	"github.com/gdfs/gdfs/internal/spell"
)

type haCommand struct {
	name     string
	operands int
	help     string
	run      func(haCall) error
}

// groupCommands serve for any group.
var groupCommands = []haCommand{
	{"-getServiceState", 1, "Prints active, standby, or initializing while it has no vote.", haCall.getServiceState},
	{"-getAllServiceState", 0, "Prints the address and the state of each member.", haCall.getAllServiceState},
	{"-checkHealth", 1, "Fails unless the member answers, has a vote and knows who leads.", haCall.checkHealth},
	{"-failover", 2, "Hands leadership from the first to the second.", haCall.failover},
	{"-transitionToActive", 1, "Hands leadership to the member.", func(c haCall) error { return c.Promote(c.ctx, c.addresses[0]) }},
	{"-transitionToStandby", 1, "Has another member lead.", func(c haCall) error { return c.Demote(c.ctx, c.addresses[0]) }},
	{"-members", 0, "Lists the members, with role, vote, term, and by how many entries each lags.", haCall.members},
	{"-removeMember", 1, "Takes the member out of the group and the settings, and stops it.", haCall.removeMember},
}

var haCommands = slices.Concat(groupCommands, []haCommand{
	{"-refreshSettings", 0, "Makes this home's settings list the namenodes that the group has now.", haCall.refreshSettings},
})

// needlessFlags force Hadoop past its fencing and its checks. Raft needs no fencing, and its checks are what keeps the data.
var needlessFlags = []string{"--forceactive", "--forcefence", "--forcemanual"}

func withoutNeedlessFlags(args []string) []string {
	return slices.DeleteFunc(args, func(arg string) bool { return slices.Contains(needlessFlags, arg) })
}

func (c haCommand) usage() string { return c.name + strings.Repeat(" <serviceId>", c.operands) }

// haFailure exits as Hadoop's haadmin does.
func haFailure(format string, args ...any) error {
	return &cli.Exit{Status: 255, Text: fmt.Sprintf(format, args...)}
}

func haadmin(ctx context.Context, args []string) error {
	overrides, args, err := cli.CutOverrides(args)
	if err != nil {
		return haFailure("Illegal argument: %v", err)
	}
	if len(args) >= 2 && args[0] == "-ns" {
		overrides[conf.DefaultFS.Name], args = "hdfs://"+args[1], args[2:]
	}
	args = withoutNeedlessFlags(args)
	command, err := findHACommand(args)
	if err != nil {
		return err
	}
	return command.runOn(ctx, ha.New, overrides, args[1:])
}

func (c haCommand) runOn(ctx context.Context, open func(conf.Settings) (*ha.Client, error), overrides conf.Settings, names []string) (err error) {
	call := haCall{ctx: ctx, overrides: overrides, names: names}
	if call.Client, err = open(overrides); err != nil {
		return haFailure("Illegal argument: %v", err)
	}
	defer call.Close()
	for _, name := range call.names {
		address, err := call.Address(name)
		if err != nil {
			return haFailure("Illegal argument: %v", err)
		}
		call.addresses = append(call.addresses, address)
	}
	err = c.run(call)
	if _, worded := errors.AsType[*cli.Exit](err); err != nil && !worded {
		return haFailure("Operation failed: %v", err)
	}
	return err
}

func findHACommand(args []string) (none haCommand, err error) {
	usage := "Usage: haadmin [-ns <nameserviceId>] [-D key=value]..."
	var names []string
	for _, c := range haCommands {
		usage, names = usage+"\n    ["+c.usage()+"]", append(names, c.name)
	}
	switch {
	case len(args) == 0:
		return none, haFailure("%s\n    [-help <command>]", usage)
	case cli.IsHelp(args[0]):
		return none, printHAHelp(usage, args[1:])
	}
	i := slices.Index(names, args[0])
	if i < 0 {
		advice := spell.Advise(args[0], names, "`gdfs haadmin -help` lists them")
		return none, haFailure("%s: Unknown command; %s", strings.TrimPrefix(args[0], "-"), advice)
	}
	if command := haCommands[i]; len(args)-1 != command.operands {
		return none, haFailure("%s: incorrect number of arguments\nUsage: haadmin [%s]", command.name[1:], command.usage())
	}
	return haCommands[i], nil
}

// printHAHelp returns the exit that ends the command.
func printHAHelp(usage string, asked []string) error {
	var lines []string
	for _, c := range haCommands {
		if len(asked) == 0 || strings.TrimPrefix(asked[0], "-") == c.name[1:] {
			lines = append(lines, c.usage()+": "+c.help)
		}
	}
	if len(lines) == 0 {
		return haFailure("%s: Unknown command\n%s", asked[0], usage)
	}
	fmt.Println(strings.Join(append(lines, "A <serviceId> is a name in the settings, such as nn1, or HOST:PORT."), "\n"))
	return &cli.Exit{}
}
