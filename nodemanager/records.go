package nodemanager

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/nodemanager/internal/keeper"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	recordsDir = "containers"
	startFile  = "start"
	exitFile   = "exit"
)

// record is the directory from which a later node manager learns of a container. It stays until its exit is forgotten.
// Beside its keeper's files, it has:
//
//	start   the StartRequest, written before that is answered
//	exit    the Exit to report, written when it has ended or is told to
type record struct{ keeper.Dir }

func recordOf(nodeDir, app, container string) record {
	return record{keeper.Dir(filepath.Join(nodeDir, recordsDir, app, container))}
}

func recordsIn(nodeDir string) (records []record) {
	apps, _ := os.ReadDir(filepath.Join(nodeDir, recordsDir)) // missing before the first start
	for _, app := range apps {
		containers, _ := os.ReadDir(filepath.Join(nodeDir, recordsDir, app.Name())) // gone if it has just ended
		for _, container := range containers {
			records = append(records, recordOf(nodeDir, app.Name(), container.Name()))
		}
	}
	return records
}

func (r record) container() string { return filepath.Base(string(r.Dir)) }

func (r record) write(name string, message proto.Message) error {
	encoded, err := proto.Marshal(message)
	if err := errors.Join(err, os.MkdirAll(string(r.Dir), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(r.Path(name), encoded, 0o600)
}

func (r record) read(name string, message proto.Message) bool {
	encoded, err := os.ReadFile(r.Path(name))
	return err == nil && proto.Unmarshal(encoded, message) == nil
}

// request returns nil if its writer died first.
func (r record) request() *yarnpb.StartRequest {
	if request := new(yarnpb.StartRequest); r.read(startFile, request) && request.Launch != nil && request.Grant.GetContainer().GetId() == r.container() {
		return request
	}
	return nil
}

func (r record) exit() *yarnpb.Exit {
	if exit := new(yarnpb.Exit); r.read(exitFile, exit) && exit.Container == r.container() {
		return exit
	}
	return nil
}

// Process is a running container.
type Process struct {
	PID             int
	Name, Container string
}

// Processes lists the containers of the node manager whose directory is dir, even if that is down.
func Processes(dir string) (processes []Process) {
	for _, r := range recordsIn(dir) {
		if !r.Kept() {
			continue
		}
		if state := r.State(); state.PID != 0 && state.End == "" {
			processes = append(processes, Process{state.PID, state.Name, r.container()})
		}
	}
	return processes
}

// EndContainers ends the containers that a node manager which is down has left in dir, and says how many there were.
func EndContainers(ctx context.Context, dir string) (ended int, err error) {
	var left []record
	for _, r := range recordsIn(dir) {
		if r.State().End != "" {
			continue
		}
		if r.Kept() {
			ended++
		}
		if r.exit() == nil {
			_ = r.write(exitFile, aborted(r.container(), "its node manager was stopped")) // or else its state says much the same
		}
		r.Stop()
		left = append(left, r)
	}
	for _, r := range left {
		if _, err := r.Await(ctx); err != nil {
			return ended, err
		}
	}
	return ended, nil
}
