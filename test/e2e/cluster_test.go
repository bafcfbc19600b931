// Package e2e tests the commands as people type them, on clusters of real processes.
package e2e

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

var binDir, moduleDir string

func TestMain(m *testing.M) {
	var err error
	if moduleDir, err = filepath.Abs("../.."); err != nil {
		panic(err)
	}
	if binDir, err = os.MkdirTemp("", "gdfs-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// racing says whether the race detector is on. Then it is in the daemons and the jobs too.
func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var build = sync.OnceValue(func() error {
	// go test caches a result until a file that the test has looked at changes.
	err := filepath.WalkDir(moduleDir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") {
			_, err = os.Stat(path)
		}
		if filepath.Base(path) == ".git" {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return err
	}
	compile := exec.Command("go", "build", fmt.Sprint("-race=", racing()), "-ldflags=-s -w", "-o", binDir, "./cmd/...", "./test/e2e/testdata/faulty")
	compile.Dir = moduleDir
	if out, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// cluster is a home, on a loopback address of its own, and a directory to type commands in.
type cluster struct {
	*testing.T
	host, home, dir string
	env             []string
}

// newHome starts nothing. Whatever the test starts is stopped when it ends.
func newHome(t *testing.T) *cluster {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	c := &cluster{T: t, host: minicluster.Host(), home: t.TempDir(), dir: t.TempDir()}
	c.env = append(os.Environ(), "GDFS_HOME="+c.home, "PATH="+binDir+":"+os.Getenv("PATH"), "MODULE="+moduleDir,
		"HADOOP_USER_NAME=", "TZ=UTC", "LC_ALL=C.UTF-8", "GORACE=atexit_sleep_ms=0")
	if err := conf.UpdateDir(conf.Dir(c.home), conf.Settings{conf.Host.Name: c.host}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.shutDown)
	return c
}

// newCluster starts that many of each daemon.
func newCluster(t *testing.T, masters, workers int) *cluster {
	t.Helper()
	c := newHome(t)
	c.must(fmt.Sprintf("gdfs start --namenodes %d --datanodes %d && gyarn start --resourcemanagers %[1]d --nodemanagers %[2]d", masters, workers))
	return c
}

// in returns the same cluster, for a subtest, with a directory of its own.
func (c *cluster) in(t *testing.T) *cluster {
	return &cluster{T: t, host: c.host, home: c.home, dir: t.TempDir(), env: slices.Clone(c.env)}
}

func (c *cluster) shutDown() {
	c.must("gyarn stop && gdfs stop")
	if left := c.must("gjps"); strings.Count(left, "\n") != 1 {
		c.Errorf("processes are left:\n%s", left)
	}
	logs, _ := filepath.Glob(filepath.Join(c.home, "logs", "*.log"))
	containerLogs, _ := filepath.Glob(filepath.Join(c.home, "logs", "userlogs", "*", "*", "stderr"))
	for _, path := range append(logs, containerLogs...) {
		text, _ := os.ReadFile(path)
		if bytes.Contains(text, []byte("DATA RACE")) || bytes.Contains(text, []byte("\ngoroutine ")) {
			c.Errorf("%s:\n%s", path, text)
		} else if c.Failed() && slices.Contains(logs, path) {
			c.Logf("%s:\n%s", path, text[max(0, len(text)-2000):])
		}
	}
}

type result struct {
	out, err string
	status   int
}

// command is a script that has been started.
type command struct {
	*cluster
	process  *exec.Cmd
	out, err bytes.Buffer
	cancel   context.CancelFunc
}

// begin starts a bash script in a process group of its own, as a terminal does.
func (c *cluster) begin(script string) *command {
	c.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*minicluster.Patience)
	run := &command{cluster: c, process: exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", "umask 022; "+script), cancel: cancel}
	p := run.process
	p.Dir, p.Env, p.Stdout, p.Stderr, p.SysProcAttr = c.dir, c.env, &run.out, &run.err, &syscall.SysProcAttr{Setpgid: true}
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	if err := p.Start(); err != nil {
		c.Fatal(err)
	}
	c.Cleanup(cancel)
	return run
}

func (run *command) pressCtrlC() {
	if err := syscall.Kill(-run.process.Process.Pid, syscall.SIGINT); err != nil {
		run.Fatal(err)
	}
}

func (run *command) wait() result {
	run.Helper()
	defer run.cancel()
	if err := run.process.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			run.Fatal(err)
		}
	}
	return result{run.out.String(), run.err.String(), run.process.ProcessState.ExitCode()}
}

func (run *command) succeeds() result {
	run.Helper()
	r := run.wait()
	if r.status != 0 {
		run.Fatalf("%s\nexited with %d:\n%s%s", run.process.Args[len(run.process.Args)-1], r.status, r.out, r.err)
	}
	return r
}

// must runs a script that should succeed, and returns its output.
func (c *cluster) must(script string) string {
	c.Helper()
	return c.begin(script).succeeds().out
}

// refuses runs a script that should fail with one line of error, which matches pattern.
func (c *cluster) refuses(script, pattern string) {
	c.Helper()
	r := c.begin(script).wait()
	if r.status == 0 || strings.Count(r.err, "\n") != 1 {
		c.Errorf("%s\nshould fail with one line, but exited with %d:\n%s", script, r.status, r.err)
	}
	c.matches(r.err, pattern)
}

func (c *cluster) matches(text string, patterns ...string) {
	c.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			c.Errorf("%q is not matched by:\n%s", pattern, text)
		}
	}
}

func (c *cluster) equal(got, want string) {
	c.Helper()
	if got != want {
		c.Errorf("got:\n%.2000s\nwant:\n%.2000s", got, want)
	}
}

func (c *cluster) write(name string, contents []byte) {
	c.Helper()
	if err := os.WriteFile(filepath.Join(c.dir, name), contents, 0o600); err != nil {
		c.Fatal(err)
	}
}

// pids returns the processes whose line of `gjps -l` matches pattern.
func (c *cluster) pids(pattern string) (pids []int) {
	c.Helper()
	for line := range strings.Lines(c.must("gjps -l")) {
		if pid, _ := strconv.Atoi(strings.Fields(line)[0]); regexp.MustCompile(pattern).MatchString(line) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// kill sends SIGKILL to the processes that pids finds, and does not wait for them to go.
func (c *cluster) kill(pattern string) {
	c.Helper()
	pids := c.pids(pattern)
	if len(pids) == 0 {
		c.Fatalf("no process matches %q", pattern)
	}
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			c.Fatal(err)
		}
	}
}

func (c *cluster) eventually(what, script string) {
	c.Helper()
	minicluster.Eventually(c, what, func() bool { return c.begin(script).wait().status == 0 })
}

// counter returns the value of a counter in a job's log, or 0.
func counter(log, name string) (value int) {
	if _, rest, found := strings.Cut(log, "\t"+name+"="); found {
		value, _ = strconv.Atoi(strings.Fields(rest)[0])
	}
	return value
}
