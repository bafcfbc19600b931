package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/counter"
	"github.com/gdfs/gdfs/internal/mr/format"
)

const (
	// chunkSize is how much input is offered at a time. As in Hadoop, a program may leave the last chunk unread.
	chunkSize = 128 << 10

	pollMillis = 100 // between looks at whether the task should stop
)

// outputPatience is how long the output of a program that has ended may stay open and silent.
var outputPatience = 5 * time.Second

// oneAtATime lets a process take every new child of this one for a descendant of its own.
var oneAtATime sync.Mutex

// The pipes of a process.
const (
	stdin = iota
	stdout
	stderr
	lifeline // closed once the program has ended
	pipes
)

// process is a running program. All of its pipes are served from the task's goroutine, to which the engine's
// readers and writers belong.
type process struct {
	task    *mr.Task
	name    string // for people
	hint    string // at why it may have failed
	command *exec.Cmd
	fds     [pipes]unix.PollFd // each is -1 once it is closed
	ended   chan struct{}
	sweep   func()

	feed          func(lines []byte) (_ []byte, more bool)
	chunk, unsent []byte
	more          bool // feed has
	refused       bool // the program has closed its input before the last chunk
	moved         time.Time
	pace          pace
	log           stderrLog
	err           error
}

func start(task *mr.Task, role role, words, env []string, feed func([]byte) ([]byte, bool)) (*process, error) {
	p := &process{task: task, name: role.running(words), ended: make(chan struct{}), feed: feed, more: true}
	p.log = stderrLog{task: task, prefix: conf.StreamReporterPrefix.Get(task.Settings)}
	var err error
	if p.command, p.hint, err = prepare(task.Dir, words, env); err != nil {
		return nil, fmt.Errorf("%s cannot start: %w", p.name, err)
	}
	oneAtATime.Lock()
	p.sweep = adoptOrphans()
	var theirs [pipes]*os.File
	for i := range theirs {
		if p.fds[i].Fd = -1; err == nil {
			theirs[i], err = p.openPipe(i)
		}
	}
	if p.command.Stdin, p.command.Stdout, p.command.Stderr = theirs[stdin], theirs[stdout], theirs[stderr]; err == nil {
		err = p.command.Start()
	}
	for _, end := range theirs[:lifeline] {
		end.Close()
	}
	go func() {
		_ = p.command.Wait() // see its ProcessState
		close(p.ended)
		theirs[lifeline].Close()
	}()
	if err != nil {
		p.close()
		return nil, fmt.Errorf("%s cannot start: %w%s", p.name, err, p.hint)
	}
	return p, nil
}

// openPipe returns the other end. Go's own pipes would wake its poller for each write as well.
func (p *process) openPipe(i int) (*os.File, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		return nil, err
	}
	ours, theirs, event := ends[0], ends[1], int16(unix.POLLIN)
	if i == stdin {
		ours, theirs, event = theirs, ours, unix.POLLOUT
	}
	unix.CloseOnExec(ours)
	unix.CloseOnExec(theirs)
	p.fds[i] = unix.PollFd{Fd: int32(ours), Events: event}
	return os.NewFile(uintptr(theirs), "pipe"), unix.SetNonblock(ours, true)
}

func (p *process) isOpen(i int) bool { return p.fds[i].Fd >= 0 }

func (p *process) closePipe(i int) {
	if p.isOpen(i) {
		unix.Close(int(p.fds[i].Fd))
		p.fds[i].Fd = -1
	}
}

// close ends the program and all that it has started.
func (p *process) close() {
	if p.command.Process != nil {
		_ = p.command.Process.Kill() // it has usually ended
	}
	<-p.ended
	if state := p.command.ProcessState; state != nil {
		p.task.Counters[counter.CPUMillis] += (state.UserTime() + state.SystemTime()).Milliseconds()
	}
	p.sweep()
	for i := range p.fds {
		p.closePipe(i)
	}
	oneAtATime.Unlock()
}

// eachLine returns once the program has ended, unless there is an error.
func (p *process) eachLine(take func(line []byte) error) error {
	memory := conf.MapMemory
	if p.task.Split == nil {
		memory = conf.ReduceMemory
	}
	limit := format.MaxRecord(memory.Get(p.task.Settings))
	err := format.EachLine(p, limit, take)
	if errors.Is(err, format.ErrLongLine) {
		return fault.Invalid.Errorf("%s wrote a line of over %d bytes, an eighth of the container's memory; raise %s", p.name, limit, memory.Name)
	}
	return err
}

// Read returns the program's output, and meanwhile serves its other pipes. The output ends only once the program has.
func (p *process) Read(room []byte) (n int, _ error) {
	for n == 0 && p.err == nil {
		if !p.isOpen(lifeline) && (!p.isOpen(stdout) || p.failure() != "") {
			p.drainLog()
			return 0, cmp.Or(p.err, io.EOF)
		}
		if p.isOpen(stdout) {
			p.pace.wait()
		}
		ready, err := unix.Poll(p.fds[:], pollMillis)
		switch {
		case p.task.Context.Err() != nil:
			p.err = context.Cause(p.task.Context)
		case errors.Is(err, unix.EINTR):
		case err != nil:
			p.err = err
		case ready > 0:
			n = p.serve(room)
		case !p.isOpen(lifeline) && time.Since(p.moved) > outputPatience:
			p.err = fault.Invalid.Errorf("%s has ended, but a process that it started still holds its output open; "+
				"have it wait for that process, or send that one's output elsewhere", p.name)
		}
	}
	return n, p.err
}

func (p *process) serve(room []byte) (n int) {
	if p.fds[stdin].Revents != 0 {
		p.send()
	}
	if p.fds[stderr].Revents != 0 {
		p.err = cmp.Or(p.err, p.log.take(room[:p.receive(stderr, room)]))
	}
	if p.fds[stdout].Revents != 0 {
		n = p.receive(stdout, room)
	}
	if p.fds[lifeline].Revents != 0 {
		p.closePipe(lifeline)
		p.closeInput()
	}
	if !p.isOpen(lifeline) {
		p.moved = time.Now()
	}
	p.task.Pulse.Beat()
	return n
}

func (p *process) receive(i int, room []byte) int {
	n, err := unix.Read(int(p.fds[i].Fd), room)
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
	case err != nil:
		p.err = err
	case n == 0:
		p.closePipe(i)
	}
	p.pace.note(n)
	return max(0, n)
}

func (p *process) refill() {
	if len(p.unsent) == 0 && p.more {
		p.chunk, p.more = p.feed(p.chunk[:0])
		p.unsent = p.chunk
	}
}

func (p *process) send() {
	p.refill()
	n, err := unix.Write(int(p.fds[stdin].Fd), p.unsent)
	p.unsent = p.unsent[max(0, n):]
	p.pace.note(n)
	if len(p.unsent) == 0 && !p.more || err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
		p.closeInput()
	}
}

func (p *process) closeInput() {
	if p.isOpen(stdin) {
		p.refill()
		p.refused = p.more
		p.closePipe(stdin)
	}
}

// drainLog takes what the program wrote before it ended. What it has left running may write for ever.
func (p *process) drainLog() {
	room := make([]byte, chunkSize)
	if p.isOpen(stderr) {
		room = room[:p.receive(stderr, room)]
	} else {
		room = nil
	}
	p.err = cmp.Or(p.err, p.log.take(room), p.log.finish())
}

// failure says how a program that has ended has failed, if it has.
func (p *process) failure() string {
	<-p.ended
	switch status := p.command.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return fmt.Sprintf("was ended by signal %d (%v)", status.Signal(), status.Signal())
	case status.ExitStatus() != 0 && conf.StreamExitIsFailure.Get(p.task.Settings):
		return fmt.Sprintf("exited with status %d%s", status.ExitStatus(), p.hint)
	case p.refused:
		return "ended before it had read all of its input; if it means to, have it read the rest, as in: sh -c 'head; cat >/dev/null'"
	}
	return ""
}

func (p *process) verdict() error {
	failure := p.failure()
	if failure == "" {
		return nil
	}
	if end := p.log.end(); end != "" {
		failure += "; the end of its stderr:\n" + end
	}
	return fmt.Errorf("%s %s", p.name, failure)
}
