// Bench times gdfs beside its peers, on this host and in one run, and checks their outputs.
//
//	test/peers/peers install && go run ./test/bench
//
// It prints the tables of docs/benchmarks.md. Each figure is the median of some runs, after one that warms up; only work that
// is too long to repeat runs once. The contenders of a row take turns, so that they share the host's noise. gdfs has its
// default settings, three datanodes and three node managers. A ratio is the peer's figure over that of gdfs. A figure with
// an absolute target is the worst of all runs. If any misses its target, the exit status is 1.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/gdfs/gdfs/internal/cli"
)

const (
	setUp = `mkdir bin homes && CGO_ENABLED=0 go build -C "$MODULE" -o "$PWD/bin" ./cmd/... ./test/bench/{goclient,inputs,manyfiles,testdata/wordcount}
		peers compile && peers corpus "$MIB" corpus && peers hdfs-start 3
		gdfs start --free-ports --datanodes 3 && gyarn start --free-ports --nodemanagers 3`

	// A row may start clusters of its own, in homes/.
	stopOthers = `shopt -s nullglob; for home in homes/*; do (export GDFS_HOME=$home; gyarn stop; gdfs stop); rm -rf "$home"; done`

	// sweep runs after each row, so that none inherits a full disk or cache.
	sweep = stopOthers + `
		gdfs dfs -rm -r -f -skipTrash '/*' && peers dfs -rm -r -f -skipTrash '/*'
		find . -mindepth 1 -maxdepth 1 ! -name bin ! -name 'home*' ! -name corpus -exec rm -rf {} +`

	tearDown = `if [ -x bin/gdfs ]; then ` + stopOthers + `; gyarn stop; gdfs stop; fi; peers hdfs-stop`
)

// section is one table.
type section struct {
	title string
	rows  []row
}

type bench struct {
	ctx     context.Context
	dir     string
	env     []string
	runs    int
	missed  []string
	printed map[string]string // by each script that does all rounds at once
}

func main() { cli.Main("bench", run) }

func run(ctx context.Context, _ []string) (err error) {
	b := &bench{ctx: ctx, printed: map[string]string{}}
	flag.IntVar(&b.runs, "runs", 3, "timed runs of each contender")
	size := flag.Int("mib", 1024, "size of the large input")
	only := flag.String("rows", "", "run only the rows whose names match this regular expression")
	skip := flag.String("skip", "", "leave out the rows whose names match this regular expression")
	files := flag.Int("files", 5_000_000, `files in the namespace of the row "Many files"`)
	flag.Parse()
	sections, err := choose([]section{
		{"Word count", wordCountRows},
		{"Sort", sortRows},
		{"Other programs' jobs", otherProgramsRows()},
		{"Files", fileRows()},
		{"Calls", callRows()},
		{"Large trees", treeRows(*files)},
		{"TLS", tlsRows()},
		{"The cluster", clusterRows()},
	}, *only, *skip)
	if err != nil {
		return err
	}
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("find the module: %w; run this inside the repository", err)
	}
	if b.dir, err = os.MkdirTemp("", "gdfs-bench-"); err != nil {
		return err
	}
	root := strings.TrimSpace(string(module))
	b.env = append(os.Environ(), "MODULE="+root, "GDFS_HOME="+filepath.Join(b.dir, "home"), "LC_ALL=C", fmt.Sprint("MIB=", *size),
		fmt.Sprint("ROUNDS=", 1+b.runs), fmt.Sprint("ROUNDS_OFTEN=", 1+often*b.runs),
		fmt.Sprintf("PATH=%s/bin:%s/test/peers:%s", b.dir, root, os.Getenv("PATH")))
	defer func() {
		b.ctx = context.WithoutCancel(ctx)
		_, stopErr := b.script(tearDown)
		err = errors.Join(err, stopErr, os.RemoveAll(b.dir))
	}()
	if _, err := b.script(setUp); err != nil {
		return fmt.Errorf("%w\nHas `test/peers/peers install` been run?", err)
	}
	for _, s := range sections {
		fmt.Printf("\n## %s\n\n%s\n", s.title, tableHead)
		for _, r := range s.rows {
			if rowErr := b.row(r); rowErr != nil { // the other rows are still worth having
				err = errors.Join(err, fmt.Errorf("%s: %w", r.name, rowErr))
			}
			if _, sweepErr := b.script(sweep); sweepErr != nil {
				return errors.Join(err, cmp.Or(context.Cause(ctx), sweepErr))
			}
		}
	}
	if len(b.missed) > 0 {
		err = errors.Join(err, fmt.Errorf("these miss their targets: %s", strings.Join(b.missed, "; ")))
	}
	return err
}

func choose(all []section, only, skip string) (chosen []section, err error) {
	wanted, err := regexp.Compile(only)
	unwanted, skipErr := regexp.Compile(skip)
	if err := errors.Join(err, skipErr); err != nil {
		return nil, err
	}
	for _, s := range all {
		s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return !wanted.MatchString(r.name) || skip != "" && unwanted.MatchString(r.name) })
		if len(s.rows) > 0 {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("no row is left to run; check -rows and -skip")
	}
	return chosen, nil
}

func (b *bench) script(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	command := exec.CommandContext(b.ctx, "bash", "-euo", "pipefail", "-c", text)
	command.Dir, command.Env = b.dir, b.env
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	out, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", text, err, out[max(0, len(out)-2000):])
	}
	return string(out), nil
}
