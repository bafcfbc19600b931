// Bench times gdfs beside its peers, on this host and in one run, and checks every output.
//
//	test/peers/peers install && go run ./test/bench
//
// Each figure is the median of some runs, after one that warms up; only Hadoop's long jobs run once. gdfs has its default
// settings, three datanodes and three node managers. A ratio is the peer's time over that of gdfs. If one is under its
// target, the exit status is 1.
package main

import (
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
	"time"

	"github.com/gdfs/gdfs/internal/cli"
)

const (
	setUp = `mkdir bin && CGO_ENABLED=0 go build -C "$MODULE" -o "$PWD/bin" ./cmd/... ./test/bench/goclient
		peers corpus "$MIB" corpus && peers hdfs-start 3
		gdfs start --free-ports --datanodes 3 && gyarn start --free-ports --nodemanagers 3`
	tearDown = `if [ -x bin/gdfs ]; then gyarn stop; gdfs stop; GDFS_HOME=fresh gdfs stop; fi; peers hdfs-stop`
)

// row is one piece of work. The first contender is gdfs.
type row struct {
	name       string
	setup      string // a script, as are the contenders'
	contenders []contender
}

// contender is one system's way to do the work.
type contender struct {
	name   string
	before string // not timed
	run    string
	check  string // not timed; it must succeed after each run

	least     float64 // the target for the ratio, if there is one
	once      bool    // too slow to repeat, and too long for warming up to matter
	selfTimed bool    // run does all $ROUNDS, and prints "seconds N" for each
}

type bench struct {
	ctx    context.Context
	dir    string
	env    []string
	runs   int
	missed []string
}

func main() { cli.Main("bench", run) }

func run(ctx context.Context, _ []string) (err error) {
	b := &bench{ctx: ctx}
	flag.IntVar(&b.runs, "runs", 3, "timed runs of each contender")
	size := flag.Int("mib", 1024, "size of the large input")
	only := flag.String("rows", "", "run only the rows whose names match this regular expression")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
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
		fmt.Sprint("ROUNDS=", 1+b.runs), fmt.Sprintf("PATH=%s/bin:%s/test/peers:%s", b.dir, root, os.Getenv("PATH")))
	defer func() {
		b.ctx = context.WithoutCancel(ctx)
		_, stopErr := b.script(tearDown)
		err = errors.Join(err, stopErr, os.RemoveAll(b.dir))
	}()
	if _, err := b.script(setUp); err != nil {
		return fmt.Errorf("%w\nHas `test/peers/peers install` been run?", err)
	}
	fmt.Println("| Work | System | Seconds | Ratio | Target |\n|---|---|--:|--:|--:|")
	for _, r := range slices.Concat(jobRows, fileRows()) {
		if wanted.MatchString(r.name) {
			if err := b.row(r); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	if len(b.missed) > 0 {
		return fmt.Errorf("under its target: %s", strings.Join(b.missed, "; "))
	}
	return nil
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

func (b *bench) row(r row) error {
	if _, err := b.script(r.setup); err != nil {
		return err
	}
	// gdfs goes last, since its output is checked against that of a peer.
	medians := make([]float64, len(r.contenders))
	for i, c := range slices.Backward(r.contenders) {
		seconds, err := b.measure(c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		medians[i] = slices.Sorted(slices.Values(seconds))[len(seconds)/2]
	}
	fmt.Printf("| %s | %s | %.3g | | |\n", r.name, r.contenders[0].name, medians[0])
	for i, c := range r.contenders[1:] {
		ratio := medians[i+1] / medians[0]
		fmt.Printf("| | %s | %.3g | %.1f | %s |\n", c.name, medians[i+1], ratio, strings.TrimPrefix(fmt.Sprint(c.least), "0"))
		if ratio < c.least {
			b.missed = append(b.missed, r.name+", against "+c.name)
		}
	}
	return nil
}

// measure returns the seconds of each run that counts.
func (b *bench) measure(c contender) (seconds []float64, err error) {
	for len(seconds) <= b.runs {
		if _, err := b.script(c.before); err != nil {
			return nil, err
		}
		began := time.Now()
		out, err := b.script(c.run)
		took := time.Since(began).Seconds()
		if err != nil {
			return nil, err
		}
		if _, err := b.script(c.check); err != nil {
			return nil, fmt.Errorf("wrong output: %w", err)
		}
		switch {
		case c.once:
			return []float64{took}, nil
		case !c.selfTimed:
			seconds = append(seconds, took)
			continue
		}
		for line := range strings.Lines(out) {
			if _, err := fmt.Sscanf(line, "seconds %g", &took); err == nil {
				seconds = append(seconds, took)
			}
		}
		if len(seconds) <= b.runs {
			return nil, fmt.Errorf("it printed %d times, and %d were due", len(seconds), 1+b.runs)
		}
	}
	return seconds[1:], nil
}
