package nodemanager

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	logChunkSize = 256 << 10
	// followInterval is how soon new bytes are noticed. A container's exit is noticed at once.
	followInterval = 50 * time.Millisecond
	// stopPatience ends the wait for a container whose directory cannot be removed.
	stopPatience = 10 * time.Second
)

// logService is the front door for readers of logs.
type logService struct {
	yarnpb.UnimplementedLogsServer
	m *manager
}

// owns reports whether this node ran the container. Each node of the host answers for one without a label.
func (m *manager) owns(d logDir) (process string, owned bool) {
	l := d.label()
	return l.process, l.workDir == "" || l.workDir == filepath.Join(m.Dir, appsDir, filepath.Base(filepath.Dir(string(d))), d.container())
}

// mayWrite reports whether a container of this node has yet to end.
func (m *manager) mayWrite(d logDir) bool {
	if running, exit := m.stateOf(d.container()); running != nil || exit != nil {
		return running != nil
	}
	// Those of an application that has just ended may still be stopping.
	id, _ := yarn.ParseContainer(d.container())
	workDir := d.label().workDir
	m.mu.Lock()
	ended := m.ended[id.Attempt.Application]
	m.mu.Unlock()
	return time.Since(ended) < stopPatience && exists(workDir)
}

func (s logService) List(request *yarnpb.ListLogsRequest, stream yarnpb.Logs_ListServer) error {
	if _, err := yarn.ParseApplication(request.Application); err != nil {
		return err
	}
	caller := yarn.CallerOf(stream.Context(), s.m)
	for _, d := range containersIn(filepath.Join(s.m.logDir, request.Application)) {
		if err := d.admit(caller); err != nil {
			return err
		}
		if _, owned := s.m.owns(d); owned {
			if err := stream.Send(&yarnpb.ContainerLogs{Container: d.container(), Node: s.m.self.Address, Running: s.m.mayWrite(d), Files: d.list().files}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s logService) Read(request *yarnpb.ReadLogRequest, stream yarnpb.Logs_ReadServer) error {
	d, err := s.m.logsOf(request.Container)
	if err != nil {
		return err
	}
	if request.Offset < 0 || request.Length < 0 {
		return fault.Invalid.Errorf("an offset or a length cannot be negative")
	}
	if err := d.admit(yarn.CallerOf(stream.Context(), s.m)); err != nil && exists(string(d)) {
		return err
	} else if err != nil {
		return fault.NotExist.Errorf("this node has no logs of %s", d.container())
	}
	if request.Tail {
		file, info, err := d.open(request.Name)
		if err != nil {
			return err
		}
		file.Close()
		request.Offset = max(0, info.Size()-request.Length)
	}
	_, err = d.send(request.Name, request.Offset, request.Length, "", stream.Send)
	return err
}

// send stops early at the end of the file, and returns the offset that it has reached.
func (d logDir) send(name string, offset, length int64, process string, send func(*yarnpb.LogChunk) error) (int64, error) {
	file, _, err := d.open(name)
	if err != nil {
		return offset, err
	}
	defer file.Close()
	for length > 0 && err == nil {
		data := make([]byte, min(length, logChunkSize))
		var n int
		if n, err = file.ReadAt(data, offset); n > 0 {
			err = cmp.Or(send(&yarnpb.LogChunk{Container: d.container(), Name: name, Offset: offset, Data: data[:n], Process: process}), err)
		}
		offset, length = offset+int64(n), length-int64(n)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return offset, err
}

// follower is one call of Follow.
type follower struct {
	m                 *manager
	caller            yarn.Caller
	containers, files *regexp.Regexp
	send              func(*yarnpb.LogChunk) error
	tail              *int64 // only for the first pass
	offsets           map[[2]string]int64
	done              map[string]bool // containers that have ended, or are not wanted
}

func (s logService) Follow(request *yarnpb.FollowRequest, stream yarnpb.Logs_FollowServer) error {
	f := &follower{
		m: s.m, caller: yarn.CallerOf(stream.Context(), s.m), send: stream.Send,
		tail: request.Tail, offsets: map[[2]string]int64{}, done: map[string]bool{},
	}
	_, err := yarn.ParseApplication(request.Application)
	if err == nil {
		f.containers, err = regexp.Compile(request.Containers)
	}
	if err == nil {
		f.files, err = regexp.Compile(request.Files)
	}
	if err != nil {
		return fault.Invalid.Errorf("%v", err)
	}
	for _, after := range request.After {
		f.offsets[[2]string{after.Container, after.Name}] = after.Offset
		f.done[after.Container] = f.done[after.Container] || after.Name == ""
	}
	for ; ; f.tail = nil {
		exited, running, behind := s.m.exited.Next(), false, false
		for _, d := range containersIn(filepath.Join(s.m.logDir, request.Application)) {
			more, err := f.catchUp(d)
			if err != nil {
				return err
			}
			running, behind = running || !f.done[d.container()], behind || more
		}
		if request.Ended && !running {
			return nil
		}
		if !behind {
			select {
			case <-exited:
			case <-time.After(followInterval):
			case <-stream.Context().Done():
				return stream.Context().Err()
			}
		}
	}
}

// catchUp sends only so much of each file, so that one which grows fast holds up no other, and reports whether there is more.
func (f *follower) catchUp(d logDir) (more bool, err error) {
	container := d.container()
	if f.done[container] {
		return false, nil
	}
	if err := d.admit(f.caller); err != nil {
		return false, err
	}
	process, owned := f.m.owns(d)
	if !owned || !f.containers.MatchString(container) {
		f.done[container] = true
		return false, nil
	}
	running := f.m.mayWrite(d) // asked first, so that nothing is written after the last look
	for _, file := range d.list().files {
		if !f.files.MatchString(file.Name) {
			continue
		}
		key := [2]string{container, file.Name}
		offset, known := f.offsets[key]
		if !known && f.tail != nil {
			offset = max(0, file.Length-max(0, *f.tail))
		}
		if offset < 0 || offset > file.Length { // it has been started afresh
			offset = 0
		}
		if length := min(file.Length-offset, 16*logChunkSize); length > 0 {
			offset, err = d.send(file.Name, offset, length, process, f.send)
			if more = more || err == nil && offset < file.Length; err != nil && !errors.Is(err, fault.NotExist) {
				return false, err
			}
		} else if !known && f.tail != nil { // so that the reader knows where to go on
			if err := f.send(&yarnpb.LogChunk{Container: container, Name: file.Name, Offset: offset, Process: process}); err != nil {
				return false, err
			}
		}
		f.offsets[key] = offset
	}
	if running || more {
		return more, nil
	}
	f.done[container] = true
	return false, f.send(&yarnpb.LogChunk{Container: container, Process: process})
}
