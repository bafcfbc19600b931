package program

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/gdfs/gdfs/internal/admin"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/shell"
)

func dfsadmin(ctx context.Context, args []string) error {
	return shell.RunAdmin(ctx, args, shell.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

func explainer(command string) func(string) {
	return func(reason string) { fmt.Fprintf(os.Stderr, "%s: %s\n", command, reason) }
}

func balancer(ctx context.Context, args []string) error {
	overrides, args, err := cli.CutOverrides(args)
	if err != nil {
		return err
	}
	var threshold float64
	err = parseFlags("gdfs balancer [-threshold PERCENT]", args, func(flags *flag.FlagSet) {
		flags.Float64Var(&threshold, "threshold", 10, "how far the used share of a datanode's disks may be from that of all, in percent")
	})
	if err != nil {
		return err
	}
	console, err := admin.Dial(overrides, os.Stdout, explainer("balancer"))
	if err != nil {
		return err
	}
	defer console.Close()
	return console.Balance(ctx, threshold)
}
