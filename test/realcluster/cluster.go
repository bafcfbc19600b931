// Package realcluster lets tests type commands as people do, on clusters of real processes.
package realcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/test/minicluster"
)

// The directories of the programs, and of their source.
var (
	BinDir    string
	ModuleDir string
)

var programs = []string{"./cmd/..."}

// Main is the TestMain of a package two levels below the module. Any more programs are built beside gdfs's own.
func Main(m *testing.M, more ...string) {
	programs = append(programs, more...)
	var err error
	if ModuleDir, err = filepath.Abs("../.."); err != nil {
		panic(err)
	}
	if BinDir, err = os.MkdirTemp("", "gdfs-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(BinDir)
	m.Run()
}

// Racing says whether the race detector is on. Then it is in the daemons and the jobs too.
func Racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var build = sync.OnceValue(func() error {
	// go test caches a result until a file that the test has looked at changes.
	err := filepath.WalkDir(ModuleDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") {
			_, err = os.Stat(path)
		}
		if err == nil && entry.IsDir() && entry.Name() == ".git" { // in a worktree it is a file
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return err
	}
	compile := exec.Command("go", append([]string{"build", fmt.Sprint("-race=", Racing()), "-ldflags=-s -w", "-o", BinDir}, programs...)...)
	compile.Dir = ModuleDir
	if out, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// Cluster is a home, on a loopback address of its own, and a directory to type commands in.
type Cluster struct {
	*testing.T
	Host, Home, Dir string
	Env             []string
	Enter           []string            // a command that scripts are run through, as on another host
	account         *syscall.Credential // that its scripts run as, if not the test's
}

// NewHome starts nothing. Whatever the test starts is stopped when it ends.
func NewHome(t *testing.T) *Cluster {
	t.Helper()
	c := NewEmptyHome(t)
	c.Host = minicluster.Host()
	settings := conf.Settings{conf.Host.Name: c.Host}
	if Racing() {
		settings[conf.MemoryCheck.Name] = "false" // the detector's shadow memory is no part of the product
	}
	if err := conf.UpdateDir(conf.Dir(c.Home), settings); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.shutDown)
	return c
}

// NewEmptyHome is NewHome without settings, and stops nothing.
func NewEmptyHome(t *testing.T) *Cluster {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	c := &Cluster{T: t, Home: t.TempDir(), Dir: t.TempDir()}
	c.Env = append(os.Environ(), "GDFS_HOME="+c.Home, "PATH="+BinDir+":"+os.Getenv("PATH"), "MODULE="+ModuleDir,
		"HADOOP_USER_NAME=", "TZ=UTC", "LC_ALL=C.UTF-8", "GORACE=atexit_sleep_ms=0")
	t.Cleanup(c.checkLogs)
	return c
}

// New starts that many of each daemon.
func New(t *testing.T, masters, workers int) *Cluster {
	t.Helper()
	return NewHome(t).start(masters, workers)
}

func (c *Cluster) start(masters, workers int) *Cluster {
	c.Helper()
	c.Must(fmt.Sprintf("gdfs start --namenodes %d --datanodes %d && gyarn start --resourcemanagers %[1]d --nodemanagers %[2]d", masters, workers))
	return c
}

// In returns the same cluster, for a subtest, with a directory of its own.
func (c *Cluster) In(t *testing.T) *Cluster {
	return &Cluster{T: t, Host: c.Host, Home: c.Home, Dir: t.TempDir(), Env: slices.Clone(c.Env), Enter: c.Enter}
}

func (c *Cluster) shutDown() {
	c.Must("gyarn stop && gdfs stop")
	if left := c.Must("gjps"); strings.Count(left, "\n") != 1 {
		c.Errorf("processes are left:\n%s", left)
	}
}

func (c *Cluster) checkLogs() {
	logs, _ := filepath.Glob(filepath.Join(c.Home, "logs", "*.log"))
	containerLogs, _ := filepath.Glob(filepath.Join(c.Home, "logs", "userlogs", "*", "*", "stderr"))
	keeperLogs, _ := filepath.Glob(filepath.Join(c.Home, "nodemanager-*", "keepers.log"))
	for _, path := range slices.Concat(logs, containerLogs, keeperLogs) {
		text, _ := os.ReadFile(path)
		if bytes.Contains(text, []byte("DATA RACE")) || bytes.Contains(text, []byte("\ngoroutine ")) {
			c.Errorf("%s:\n%s", path, text)
		} else if c.Failed() && slices.Contains(logs, path) {
			c.Logf("%s:\n%s", path, text[max(0, len(text)-2000):])
		}
	}
}

// Result is what a script printed, and its exit status.
type Result struct {
	Out, Err string
	Status   int
}

// Command is a script that has been started.
type Command struct {
	*Cluster
	process  *exec.Cmd
	out, err bytes.Buffer
	Kill     context.CancelFunc // ends its process group
}

// Begin starts a bash script in a session of its own, as a terminal does. Linux shares the CPU among sessions,
// so in that of go test a script of many processes would starve the daemons that other packages' tests run in-process.
func (c *Cluster) Begin(script string) *Command {
	c.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*minicluster.Patience)
	words := slices.Concat(c.Enter, []string{"bash", "-o", "pipefail", "-c", "umask 022; " + script})
	run := &Command{Cluster: c, process: exec.CommandContext(ctx, words[0], words[1:]...), Kill: cancel}
	p := run.process
	p.Dir, p.Env, p.Stdout, p.Stderr, p.SysProcAttr = c.Dir, c.Env, &run.out, &run.err, &syscall.SysProcAttr{Setsid: true, Credential: c.account}
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	if err := p.Start(); err != nil {
		c.Fatal(err)
	}
	c.Cleanup(cancel)
	return run
}

// PressCtrlC interrupts the script.
func (run *Command) PressCtrlC() {
	if err := syscall.Kill(-run.process.Process.Pid, syscall.SIGINT); err != nil {
		run.Fatal(err)
	}
}

// Wait waits for the script to end.
func (run *Command) Wait() Result {
	run.Helper()
	defer run.Kill()
	if err := run.process.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			run.Fatal(err)
		}
	}
	return Result{run.out.String(), run.err.String(), run.process.ProcessState.ExitCode()}
}

// Succeeds is Wait, but ends the test if the script fails.
func (run *Command) Succeeds() Result {
	run.Helper()
	r := run.Wait()
	if r.Status != 0 {
		run.Fatalf("%s\nexited with %d:\n%s%s", run.process.Args[len(run.process.Args)-1], r.Status, r.Out, r.Err)
	}
	return r
}

// Must runs a script that should succeed, and returns its output.
func (c *Cluster) Must(script string) string {
	c.Helper()
	return c.Begin(script).Succeeds().Out
}

// Refuses runs a script that should fail with one line of error, which matches pattern.
func (c *Cluster) Refuses(script, pattern string) {
	c.Helper()
	r := c.Begin(script).Wait()
	if r.Status == 0 || strings.Count(r.Err, "\n") != 1 {
		c.Errorf("%s\nshould fail with one line, but exited with %d:\n%s", script, r.Status, r.Err)
	}
	c.Matches(r.Err, pattern)
}

// Matches checks that each pattern is found in text.
func (c *Cluster) Matches(text string, patterns ...string) {
	c.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			c.Errorf("%q is not matched by:\n%s", pattern, text)
		}
	}
}

// Equal checks that two texts are the same.
func (c *Cluster) Equal(got, want string) {
	c.Helper()
	if got != want {
		c.Errorf("got:\n%.2000s\nwant:\n%.2000s", got, want)
	}
}

// Write makes a local file in Dir.
func (c *Cluster) Write(name string, contents []byte) {
	c.Helper()
	if err := os.WriteFile(filepath.Join(c.Dir, name), contents, 0o600); err != nil {
		c.Fatal(err)
	}
}

// PIDs returns the processes whose line of `gjps -l` matches pattern.
func (c *Cluster) PIDs(pattern string) (pids []int) {
	c.Helper()
	for line := range strings.Lines(c.Must("gjps -l")) {
		if pid, _ := strconv.Atoi(strings.Fields(line)[0]); regexp.MustCompile(pattern).MatchString(line) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Kill sends SIGKILL to the processes that pids finds, and does not wait for them to go.
func (c *Cluster) Kill(pattern string) {
	c.Helper()
	pids := c.PIDs(pattern)
	if len(pids) == 0 {
		c.Fatalf("no process matches %q", pattern)
	}
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			c.Fatal(err)
		}
	}
}

// Eventually repeats a script until it succeeds.
func (c *Cluster) Eventually(what, script string) {
	c.Helper()
	minicluster.Eventually(c, what, func() bool { return c.Begin(script).Wait().Status == 0 })
}
