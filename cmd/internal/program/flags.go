package program

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/gdfs/gdfs/internal/cli"
)

// parseFlags is for commands that take flags alone. usage is the command with its arguments.
func parseFlags(usage string, args []string, define func(*flag.FlagSet)) error {
	_, err := parseOperands(usage, args, 0, define)
	return err
}

// parseOperands is parseFlags for a command that takes up to most other arguments, before its flags or after them.
func parseOperands(usage string, args []string, most int, define func(*flag.FlagSet)) (operands []string, err error) {
	flags := flag.NewFlagSet(usage, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	define(flags)
	for err = flags.Parse(args); err == nil && flags.NArg() > 0 && len(operands) < most; err = flags.Parse(flags.Args()[1:]) {
		operands = append(operands, flags.Arg(0))
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Println("Usage:", usage)
		flags.SetOutput(os.Stdout)
		flags.PrintDefaults()
		return nil, &cli.Exit{}
	case err != nil:
		return nil, cli.Usagef("%v; usage: %s", err, usage)
	case flags.NArg() > 0:
		return nil, cli.Usagef("%s is not expected; usage: %s", flags.Arg(0), usage)
	}
	return operands, nil
}

func noFlags(*flag.FlagSet) {}
