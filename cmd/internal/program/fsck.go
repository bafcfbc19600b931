package program

import (
	"bufio"
	"cmp"
	"context"
	"flag"
	"os"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/admin"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/dfspath"
)

func fsck(ctx context.Context, args []string) error {
	overrides, args, err := cli.CutOverrides(args)
	if err != nil {
		return err
	}
	name := "/"
	if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }); i >= 0 { // no flag takes a value
		name = args[i]
		args = slices.Delete(args, i, i+1)
	}
	var options admin.FsckOptions
	var remove bool
	err = parseFlags("gdfs fsck [PATH] [-files [-blocks [-locations | -racks]]] [-openforwrite] [-list-corruptfileblocks] [-delete]", args, func(flags *flag.FlagSet) {
		flags.BoolVar(&options.Files, "files", false, "list every file")
		flags.BoolVar(&options.Blocks, "blocks", false, "with -files: list their blocks")
		flags.BoolVar(&options.Locations, "locations", false, "with -blocks: list the datanodes of each")
		flags.BoolVar(&options.Racks, "racks", false, "with -blocks: list the datanodes of each, by rack")
		flags.BoolVar(&options.OpenForWrite, "openforwrite", false, "include the files that are being written")
		flags.BoolVar(&options.ListCorrupt, "list-corruptfileblocks", false, "list only the blocks that cannot be read, and their files")
		flags.BoolVar(&remove, "delete", false, "delete the files that have lost a block, unless a datanode is expected back")
	})
	if err != nil {
		return err
	}
	return checkFiles(ctx, overrides, name, options, remove)
}

func checkFiles(ctx context.Context, overrides conf.Settings, name string, options admin.FsckOptions, remove bool) error {
	if rest, isURI := strings.CutPrefix(name, "hdfs://"); isURI {
		authority, inside, _ := strings.Cut(rest, "/")
		if name = "/" + inside; authority != "" {
			overrides = overrides.With(conf.Settings{conf.DefaultFS.Name: "hdfs://" + authority})
		}
	}
	out := bufio.NewWriter(os.Stdout)
	console, err := admin.Dial(overrides, out, explainer("fsck"))
	if err != nil {
		return err
	}
	defer console.Close()
	checked, err := dfspath.Parse(name, console.User, nil)
	if err != nil {
		return err
	}
	if remove {
		fsys, err := client.NewFS(client.Config{Settings: overrides})
		if err != nil {
			return err
		}
		defer fsys.Close()
		options.Delete = fsys.WithContext(ctx).Remove
	}
	return cmp.Or(console.Fsck(ctx, checked.Absolute, options), out.Flush())
}
