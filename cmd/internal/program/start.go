package program

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/launch"
	"github.com/gdfs/gdfs/nodemanager"
)

func start(layer launch.Layer) runner {
	return func(ctx context.Context, args []string) (err error) {
		options := launch.Options{Out: os.Stdout}
		if options.Overrides, args, err = cli.CutOverrides(args); err != nil {
			return err
		}
		masters, workers := layer.Master.Name+"s", layer.Worker.Name+"s"
		usage := fmt.Sprintf("%s start [--%s N] [--%s N] [--free-ports] [--trust CIDR] [-D key=value]...", layer.Master.Program, masters, workers)
		err = parseFlags(usage, args, func(flags *flag.FlagSet) {
			flags.IntVar(&options.Masters, masters, 0, "1, 3 or 5 (default: as many as before, or 1)")
			flags.Func(workers, "how many, or 0 on a host for masters alone (default: as many as before, or 1)", func(count string) (err error) {
				if options.Workers, err = strconv.Atoi(count); err != nil {
					return errors.New("give a whole number")
				}
				options.NoWorkers = options.Workers == 0
				return nil
			})
			flags.BoolVar(&options.FreePorts, "free-ports", false, "pick unused ports in place of Hadoop's usual ones")
			flags.Func("trust", "networks from which a secured cluster takes a user's name on trust, such as 10.0.0.0/24", func(networks string) error {
				return options.Overrides.Set(conf.TrustedNetworks.Name + "=" + networks)
			})
		})
		if err != nil {
			return err
		}
		home, err := conf.Home()
		if err != nil {
			return err
		}
		return layer.Start(ctx, home, options)
	}
}

func stop(layer launch.Layer) runner {
	if layer == launch.YARN {
		return onHome("gyarn stop", stopScheduler)
	}
	return onHome(layer.Master.Program+" stop", layer.Stop)
}

// stopScheduler also ends the containers of node managers that have been killed.
func stopScheduler(ctx context.Context, home string, out io.Writer) error {
	if err := launch.YARN.Stop(ctx, home, out); err != nil {
		return err
	}
	nodes, err := launch.Instances(home, launch.NodeManager)
	for _, node := range nodes {
		ended, failure := nodemanager.EndContainers(ctx, node.Dir())
		if err = errors.Join(err, failure); ended > 0 {
			fmt.Fprintf(out, "Stopping the containers that %s has left: %d\n", node, ended)
		}
	}
	return err
}

func restart(layer launch.Layer) runner {
	return onHome(layer.Master.Program+" restart", layer.Restart)
}

// onHome makes a command without arguments.
func onHome(usage string, run func(ctx context.Context, home string, out io.Writer) error) runner {
	return func(ctx context.Context, args []string) error {
		if err := parseFlags(usage, args, noFlags); err != nil {
			return err
		}
		home, err := conf.Home()
		if err != nil {
			return err
		}
		return run(ctx, home, os.Stdout)
	}
}
