package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/wake"
)

const (
	// exitPatience is how long a daemon that has just been killed may still hold its lock and its ports.
	exitPatience = 2 * time.Second
	portPatience = 200 * time.Millisecond

	explainAfter  = 5 * time.Second
	startPatience = 2 * time.Minute
)

// member is a daemon that a start has found running, or has bound the ports of.
type member struct {
	Instance
	conf.Endpoints
	running bool
	ports   []*net.TCPListener // service, web
}

func (m *member) addresses() conf.Settings {
	return conf.Settings{m.Kind.Service.Name: m.Service, m.Kind.Web.Name: m.Web}
}

func (m *member) closePorts() {
	for _, listener := range m.ports {
		listener.Close()
	}
	m.ports = nil
}

func (s *start) enlist(ctx context.Context, kind *Kind, count int) error {
	for n := 1; n <= count; n++ {
		m := &member{Instance: Instance{s.home, kind, n}}
		s.members = append(s.members, m)
		process, err := m.liveProcess(ctx)
		if err != nil {
			return err
		}
		if process != nil {
			m.running, m.Endpoints = true, process.Endpoints
			continue
		}
		settings, err := m.settings(s.settings)
		if err != nil {
			return err
		}
		if m.Service, err = s.bind(ctx, m, kind.Service, settings); err != nil {
			return err
		}
		if m.Web, err = s.bind(ctx, m, kind.Web, settings); err != nil {
			return err
		}
	}
	return nil
}

// liveProcess tells a daemon that serves from one that is dying.
func (i Instance) liveProcess(ctx context.Context) (*Process, error) {
	browser := http.Client{Timeout: exitPatience, Transport: &http.Transport{DisableKeepAlives: true}}
	for deadline := time.Now().Add(exitPatience); ; {
		process, err := i.Process()
		if process == nil {
			return nil, err
		}
		if response, err := browser.Head("http://" + process.Web); err == nil {
			return process, response.Body.Close()
		}
		if time.Now().After(deadline) || !wake.Sleep(ctx, 5*time.Millisecond) {
			return nil, fmt.Errorf("%s is running as process %d, but does not answer; see %s, or run `%s stop` and start again",
				i, process.PID, i.logPath(), i.Kind.Program)
		}
	}
}

func (s *start) bind(ctx context.Context, m *member, key conf.Key[string], settings conf.Settings) (address string, err error) {
	address, chosen := m.address(key, settings)
	var listener *net.TCPListener
	err = syscall.EADDRINUSE
	for deadline := time.Now().Add(portPatience); chosen || !s.FreePorts; {
		listener, err = port.Listen(address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) || !wake.Sleep(ctx, 5*time.Millisecond) {
			break
		}
	}
	// Ports that the kernel hands out would not do: it may give one to some connection while the daemon is down.
	for tries := 0; s.FreePorts && errors.Is(err, syscall.EADDRINUSE) && tries < 100; tries++ {
		address = net.JoinHostPort(port.Host(address), strconv.Itoa(20000+rand.IntN(12000)))
		listener, err = port.Listen(address)
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return "", fmt.Errorf("%s %w; free that port, pass --free-ports, or choose another with -D %s=HOST:PORT", m, err, key.Name)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", m, err)
	}
	m.ports = append(m.ports, listener)
	return address, nil
}

type news struct {
	member *member
	err    error
}

// spawnAll starts the members that are not running, all at once, and waits for them.
func (s *start) spawnAll(ctx context.Context) error {
	waiting, reports := map[*member]bool{}, make(chan news, len(s.members))
	for _, m := range s.members {
		if m.running {
			fmt.Fprintf(s.Out, "%s is running already\n", m)
			continue
		}
		fmt.Fprintf(s.Out, "Starting %s on %s\n", m, m.Service)
		status, err := m.spawn()
		if err != nil {
			return fmt.Errorf("cannot start %s: %w", m, err)
		}
		waiting[m] = true
		go func() { reports <- news{m, m.awaitReady(status)} }()
	}
	explain, giveUp := time.After(explainAfter), time.After(startPatience)
	names := func() string {
		var all []string
		for m := range waiting {
			all = append(all, m.String())
		}
		return strings.Join(slices.Sorted(slices.Values(all)), ", ")
	}
	for len(waiting) > 0 {
		select {
		case report := <-reports:
			if delete(waiting, report.member); report.err != nil {
				return report.err
			}
		case <-explain:
			fmt.Fprintf(s.Out, "Still waiting for %s; their logs are in %s\n", names(), LogDir(s.home))
		case <-giveUp:
			return fmt.Errorf("%s did not come up in %v; see their logs in %s", names(), startPatience, LogDir(s.home))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// spawn starts the daemon in a session of its own, and returns the pipe on which it reports.
func (m *member) spawn() (status *os.File, err error) {
	defer m.closePorts()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(m.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	status, statusEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer statusEnd.Close()
	command := &exec.Cmd{
		Path: self, Args: []string{m.Kind.Program, m.Kind.Name, "--number", strconv.Itoa(m.Number)}, Dir: m.Home,
		Env:    append(os.Environ(), "GDFS_HOME="+m.Home, launchedVariable+"=1"),
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{statusEnd}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	for _, listener := range m.ports {
		file, err := listener.File()
		if err != nil {
			return nil, errors.Join(err, status.Close())
		}
		defer file.Close()
		command.ExtraFiles = append(command.ExtraFiles, file)
	}
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, status.Close())
	}
	go command.Wait() //nolint:errcheck // only reaps it, should this process outlive it
	return status, nil
}

func (m *member) awaitReady(status *os.File) error {
	defer status.Close()
	switch said, _ := io.ReadAll(status); string(said) {
	case readyWord:
		return nil
	case "":
		return fmt.Errorf("%s ended before it served; see %s", m, m.logPath())
	default:
		return fmt.Errorf("%s cannot start: %s", m, said)
	}
}
