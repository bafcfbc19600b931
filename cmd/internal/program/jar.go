package program

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gdfs/gdfs/examples"
	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/spell"
)

const genericOptions = `

Every job takes, a Java one if it uses ToolRunner:
  -D key=value     a setting
  -conf FILE       the settings in a file such as mapred-site.xml
  -files A,B#NAME  files that each task finds in its directory
  -archives A,B    zip and tar files that it finds unpacked there
  -fs URI          another file system
  -jt local        run in this process, on this host's files`

// jar runs a built-in job, a Go package, a Go executable or a Java jar. A built-in's name wins over a file's.
func jar(ctx context.Context, args []string) error {
	usage := "Usage: gyarn jar PROGRAM [OPTIONS] [ARGUMENTS]\n       gyarn jar JAR [CLASS] [ARGUMENTS]\n\n" +
		"PROGRAM is the directory of a Go job, its executable, or one of:"
	var names []string
	for _, builtin := range examples.Programs {
		usage, names = usage+fmt.Sprintf("\n  %-15s%s", builtin.Name, builtin.Summary), append(names, builtin.Name)
	}
	usage += fmt.Sprintf("\n  %-15s%s", "streaming", "run programs in any language; see `gyarn streaming -help`")
	usage += genericOptions
	if len(args) == 1 && isExamplesJar(args[0]) {
		_ = runJar(ctx, args) // if it cannot list its own jobs, list those that stand in for them
		args = nil
	}
	if len(args) > 0 && isStreaming(args[0]) {
		return stream(ctx, args[1:])
	}
	if len(args) > 1 && isExamplesJar(args[0]) {
		if err := runJar(ctx, args); !slices.Contains(names, args[1]) { // it returns only if the jar cannot run
			return fmt.Errorf("%s is not built in, and %w; the built-in jobs are: %s", args[1], err, strings.Join(names, ", "))
		}
		fmt.Fprintf(os.Stderr, "gyarn: running the built-in %s in place of the one in %s\n", args[1], filepath.Base(args[0]))
		args = args[1:]
	}
	switch {
	case len(args) == 0:
		return cli.Usagef("%s", usage)
	case cli.IsHelp(args[0]):
		fmt.Println(usage)
		return nil
	}
	name, args := args[0], args[1:]
	if i := slices.Index(names, name); i >= 0 {
		return examples.Programs[i].Driver.Run(ctx, args)
	}
	info, err := os.Stat(name)
	switch {
	case strings.HasSuffix(name, ".jar"):
		return runJar(ctx, append([]string{name}, args...))
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is neither a built-in job nor a file; %s", name, spell.Advise(name, names, "the built-in ones are: "+strings.Join(names, ", ")))
	case err != nil:
		return err
	}
	executable := name
	if info.IsDir() || strings.HasSuffix(name, ".go") {
		if executable, err = build(ctx, name, info.IsDir()); err != nil {
			return err
		}
	} else if _, err := buildinfo.ReadFile(name); err != nil {
		return fmt.Errorf("%s is not a Go executable; give the directory of a job written on package mapreduce or its executable, "+
			"or run a script with `gyarn streaming`", name)
	}
	return fmt.Errorf("run %s: %w", name, syscall.Exec(executable, append([]string{shownName(name)}, args...), os.Environ()))
}

// shownName is what a job's own errors begin with, which "." would not do for.
func shownName(program string) string {
	absolute, _ := filepath.Abs(program) // it has been found already
	return strings.TrimSuffix(filepath.Base(absolute), ".go")
}

// isExamplesJar knows the jar that tutorials name, which comes with Hadoop.
func isExamplesJar(name string) bool {
	matched, _ := filepath.Match("hadoop-*examples*.jar", filepath.Base(name))
	return matched
}
