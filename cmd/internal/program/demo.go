package program

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/launch"
)

const (
	demoText  = "This is my first mapreduce test\nThis is wordcount program\n"
	demoLines = 40 // of output that a terminal is shown
)

// demo runs the walk-through in a temporary home, through the very commands that it shows.
func demo(ctx context.Context, files []string) (err error) {
	if len(files) == 1 && cli.IsHelp(files[0]) {
		fmt.Println("Usage: gyarn demo [FILE...]\n\nCounts the words of the files, or of a built-in text, on a cluster that it then removes.")
		return nil
	}
	for i, file := range files {
		if _, err := os.Stat(file); err != nil {
			return fmt.Errorf("%w; name files that exist, or none for a built-in text", err)
		}
		if strings.HasPrefix(file, "-") {
			files[i] = "./" + file
		}
	}
	// No signal, however often it comes, may skip the clean-up; nor may a reader of the output that has gone.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	home, err := os.MkdirTemp("", "gdfs-demo-")
	if err != nil {
		return err
	}
	defer func() {
		always := context.WithoutCancel(ctx)
		err = errors.Join(err, stopScheduler(always, home, io.Discard), launch.DFS.Stop(always, home, io.Discard), os.RemoveAll(home))
	}()
	d := &demonstration{ctx: ctx, home: home}
	if err := linkNames(filepath.Join(home, "bin")); err != nil {
		return err
	}
	d.run("gdfs", "start", "--free-ports")
	d.run("gyarn", "start", "--free-ports")
	d.run("gjps")
	if len(files) == 0 {
		d.dir = home
		fmt.Printf("\n$ printf '%s' > input\n", strings.ReplaceAll(demoText, "\n", `\n`))
		d.err = cmp.Or(d.err, os.WriteFile(filepath.Join(home, "input"), []byte(demoText), 0o600))
		d.run("gdfs", "dfs", "-put", "input", "/")
		d.run("gdfs", "dfs", "-cat", "/input")
		d.run("gyarn", "jar", "wordcount", "/input", "/output")
	} else {
		d.run("gdfs", "dfs", "-mkdir", "/input")
		d.putAll(files)
		d.run("gyarn", "jar", "wordcount", "-D", "mapreduce.input.fileinputformat.input.dir.recursive=true", "/input", "/output")
	}
	d.run("gdfs", "dfs", "-ls", "/output")
	d.run("gdfs", "dfs", "-cat", "/output/part-r-*")
	d.run("gyarn", "stop")
	d.run("gdfs", "stop")
	return d.err
}

type demonstration struct {
	ctx       context.Context
	home, dir string
	err       error // the first; later steps are skipped
}

// putAll numbers the files whose names a job would pass over, or that two of them share.
func (d *demonstration) putAll(files []string) {
	taken := map[string]bool{}
	for i, file := range files {
		name := filepath.Base(file)
		if taken[name] || strings.ContainsAny(name[:1], "._/") {
			name = fmt.Sprintf("%d-%s", i+1, strings.Trim(name, "/"))
		}
		taken[name] = true
		d.run("gdfs", "dfs", "-put", file, "/input/"+name)
	}
}

func (d *demonstration) run(program string, args ...string) {
	if d.err != nil {
		return
	}
	words := []string{program}
	for _, arg := range args {
		words = append(words, quote(arg))
	}
	shown := strings.Join(words, " ")
	fmt.Printf("\n$ %s\n", shown)
	command := exec.CommandContext(d.ctx, filepath.Join(d.home, "bin", program), args...)
	command.Dir, command.Env, command.Stderr = d.dir, append(os.Environ(), "GDFS_HOME="+d.home), os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that it gets one signal, from here, and has time to clean up
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		shownErr := show(out)
		_, _ = io.Copy(io.Discard, out) // a command that died of a broken pipe might be midway through a start
		err = cmp.Or(shownErr, command.Wait())
	}
	if err != nil {
		d.err = cmp.Or(context.Cause(d.ctx), fmt.Errorf("`%s` failed: %w", shown, err))
	}
}

// show copies output. A terminal gets only its start; a file or a pipe gets it all.
func show(out io.Reader) error {
	if info, err := os.Stdout.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		_, err := io.Copy(os.Stdout, out)
		return err
	}
	lines, count := bufio.NewReader(out), 0
	for ; ; count++ {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		if count < demoLines {
			fmt.Print(line)
		}
	}
	if count > demoLines {
		fmt.Printf("... and %d more lines; redirect the demo's output to a file to get them all\n", count-demoLines)
	}
	return nil
}
