// Package mr is the MapReduce engine, to which keys and values are bytes and keys sort as bytes do.
//
// A job's program is its driver, its master and its workers:
//
//	submit   plans the splits, stages the job, submits it as an application and follows it
//	master   asks for containers, hands out tasks, retries them and commits the output
//	worker   runs task after task, using format (text in and out), fold, sorter and shuffle
//
// This package is what those share, and what they need from the typed API above them.
package mr

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// The arguments with which a program is started in a container, in place of the user's.
const (
	MasterCommand = "--mapreduce-master"
	WorkerCommand = "--mapreduce-worker" // followed by the master's address
)

// The files in a container's directory.
const (
	ProgramFile = "program"
	JobFile     = "job.pb"
)

// ApplicationType is that of every job.
const ApplicationType = "MAPREDUCE"

// Launch describes a container that runs the job's program in memoryMB of memory.
func Launch(name string, job *mrpb.Job, memoryMB int, args ...string) *yarnpb.Launch {
	return &yarnpb.Launch{
		Name: name, Command: append([]string{"./" + ProgramFile}, args...), Files: append([]*yarnpb.LocalFile{job.Program}, job.SideFiles...),
		Environment: map[string]string{
			"GOMEMLIMIT": fmt.Sprintf("%dMiB", memoryMB*3/4),
			"GOMAXPROCS": "2", // a container has one core; the second thread overlaps its I/O and collects its garbage
		},
	}
}

// TicketVariable holds the secret by which a worker shows its master that it is the one that was started.
const TicketVariable = "GDFS_WORKER_TICKET"

// OpenFS returns the job's file system, for its master or a worker: with the job's settings, but from this node's host.
func OpenFS(job *mrpb.Job) (*client.FS, error) {
	settings := conf.Settings(job.Settings).With(conf.Settings{conf.Host.Name: os.Getenv(yarn.HostVariable)})
	return client.NewFS(client.Config{Settings: settings, Patient: true})
}

// JobOf returns the id of an application's job.
func JobOf(application string) string {
	return "job_" + strings.TrimPrefix(application, "application_")
}

// The staging directory lies beside the output, on the same terms of ownership:
//
//	_JOB/job.pb, program
//	_JOB/master-N/           renamed by each new master, which fences the last one and its tasks
//	_JOB/master-N/ATTEMPT.N  the files that an attempt has written
//	_JOB/master-N/journal-*  the tasks that are done, and commit-* once all are
//	_JOB/master-N/output/    filled by the master, and then renamed to the job's output

// MasterDir returns the directory of a job's nth master. The client makes that of master 0.
func MasterDir(staging string, n int) string {
	return staging + "/" + MasterDirPrefix + strconv.Itoa(n)
}

// AttemptFile returns the path of the nth file of the attempt that was given output.
func AttemptFile(output string, n int) string { return output + "." + strconv.Itoa(n) }

// The names in the staging directory.
const (
	MasterDirPrefix = "master-"
	OutputDir       = "output"
)

// IsPublished reports whether the job's output is in place. Its inode tells it from any other directory of that name.
func IsPublished(fsys *client.FS, job *mrpb.Job) (bool, error) {
	info, err := fsys.Info(job.Output)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.ID() == job.OutputId, err
}
