package program

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/internal/distcp"
)

func distributedCopy(ctx context.Context, args []string) error {
	const usage = "gdfs distcp [-update] [-overwrite] [-m N] [-D key=value]... SRC DST"
	overrides, args, err := cli.CutOverrides(args)
	if err != nil {
		return err
	}
	// Hadoop's -p and its letters ask for what is always kept here.
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-p") && strings.Trim(arg[2:], "bugpct") == "" })
	args, operands := args[:max(0, len(args)-2)], args[max(0, len(args)-2):]
	if slices.ContainsFunc(operands, isHelp) {
		args = []string{"-help"}
	}
	options := distcp.Options{Warn: func(err error) { fmt.Fprintln(os.Stderr, "distcp:", err) }}
	err = parseFlags(usage, args, func(flags *flag.FlagSet) {
		flags.BoolVar(&options.Update, "update", false, "copy what is missing or differs, into DST itself")
		flags.BoolVar(&options.Overwrite, "overwrite", false, "copy everything, into DST itself")
		flags.IntVar(&options.Files, "m", 20, "how many files are copied at once")
	})
	if err != nil {
		return err
	}
	if len(operands) != 2 || options.Files < 1 || strings.HasPrefix(operands[0], "-") {
		return cli.Usagef("Usage: %s", usage)
	}
	var places [2]distcp.Place
	for i, typed := range operands {
		if places[i], err = placeOf(typed, overrides); err != nil {
			return err
		}
		defer places[i].FS.Close()
	}
	source, target := places[0], places[1]
	if goesInside(ctx, source, target, options) {
		target = target.Join(path.Base(source.Path))
	}
	tally, err := distcp.Copy(ctx, source, target, options)
	resume := fmt.Sprintf("`gdfs distcp -update %s %s` copies the rest", quote(source.String()), quote(target.String()))
	switch {
	case err != nil && tally.Copied.Load() > 0:
		return fmt.Errorf("%w; %s", err, resume)
	case err != nil:
		return err
	}
	fmt.Printf("Files Copied=%d\nBytes Copied=%d\nFiles Skipped=%d\n", tally.Copied.Load(), tally.Bytes.Load(), tally.Skipped.Load())
	if failed := tally.Failed.Load(); failed > 0 {
		return fmt.Errorf("%d paths were not copied; once that is mended, %s", failed, resume)
	}
	return nil
}

// goesInside follows Hadoop: a directory that exists gets the source as an entry, unless the source is a directory and
// -update or -overwrite is given. Copy reports any error of these calls.
func goesInside(ctx context.Context, source, target distcp.Place, options distcp.Options) bool {
	isDir := func(p distcp.Place) bool {
		info, err := p.FS.WithContext(ctx).Info(p.Path)
		return err == nil && info.IsDir()
	}
	return isDir(target) && (!options.Update && !options.Overwrite || !isDir(source))
}

// placeOf connects to the file system that a URI names, or else to the cluster's.
func placeOf(typed string, overrides conf.Settings) (distcp.Place, error) {
	site, err := conf.Load()
	if err != nil {
		return distcp.Place{}, err
	}
	parsed, err := dfspath.Parse(typed, conf.User(), site.With(overrides))
	if rest, isURI := strings.CutPrefix(typed, "hdfs://"); err != nil && isURI {
		authority, _, _ := strings.Cut(rest, "/")
		overrides = overrides.With(conf.Settings{conf.DefaultFS.Name: "hdfs://" + authority})
		parsed, err = dfspath.Parse(typed, conf.User(), site.With(overrides))
	}
	if err != nil {
		return distcp.Place{}, err
	}
	fsys, err := client.NewFS(client.Config{Settings: overrides, Waiting: func(reason string) { fmt.Fprintln(os.Stderr, "distcp:", reason) }})
	return distcp.Place{FS: fsys, Path: parsed.Absolute}, err
}
