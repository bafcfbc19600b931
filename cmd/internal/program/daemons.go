package program

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"

	"github.com/gdfs/gdfs/datanode"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/launch"
	"github.com/gdfs/gdfs/internal/mr/history"
	"github.com/gdfs/gdfs/internal/mr/jobpage"
	"github.com/gdfs/gdfs/internal/mr/shuffle"
	"github.com/gdfs/gdfs/nodemanager"
	"github.com/gdfs/gdfs/resourcemanager"
)

func runDatanode(ctx context.Context, args []string) error {
	return foreground(ctx, args, launch.Datanode, datanode.Run)
}

func runResourceManager(ctx context.Context, args []string) error {
	historyServer := func(c daemon.Config) (resourcemanager.Service, error) { return history.NewService(c) }
	main := resourcemanager.Main(jobpage.View, historyServer)
	var join string
	instance, overrides, err := parseDaemon(args, launch.ResourceManager, " [--join HOST:PORT]", func(flags *flag.FlagSet) {
		flags.StringVar(&join, "join", "", "join the group of the resource manager at this address")
	})
	if err == nil && join != "" {
		err = instance.Join(ctx, join, overrides)
	}
	if err != nil {
		return err
	}
	return instance.Run(ctx, overrides, main)
}

func runNodeManager(ctx context.Context, args []string) error {
	home, err := conf.Home()
	if err != nil {
		return err
	}
	return foreground(ctx, args, launch.NodeManager, nodemanager.Main(filepath.Join(launch.LogDir(home), "userlogs"), new(shuffle.Service)))
}

func foreground(ctx context.Context, args []string, kind *launch.Kind, main daemon.Main) error {
	instance, overrides, err := parseDaemon(args, kind, "", noFlags)
	if err != nil {
		return err
	}
	return instance.Run(ctx, overrides, main)
}

// parseDaemon reads the command line of a daemon, whose kind may have more flags.
func parseDaemon(args []string, kind *launch.Kind, moreUsage string, more func(*flag.FlagSet)) (instance launch.Instance, overrides conf.Settings, err error) {
	instance.Kind = kind
	if overrides, args, err = cli.CutOverrides(args); err != nil {
		return instance, nil, err
	}
	err = parseFlags(fmt.Sprintf("%s %s [--number N] [-D key=value]...%s", kind.Program, kind.Name, moreUsage), args, func(flags *flag.FlagSet) {
		flags.IntVar(&instance.Number, "number", 0, "which of this host's "+kind.Name+"s it is (default: the first)")
		more(flags)
	})
	if err == nil && instance.Number < 0 {
		err = cli.Usagef("--number counts from 1")
	}
	if err == nil {
		instance.Home, err = conf.Home()
	}
	if err == nil && instance.Number == 0 {
		instance = kind.First(instance.Home, overrides)
	}
	return instance, overrides, err
}
