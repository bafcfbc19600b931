package client_test

import (
	"io"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/test/minicluster"
)

// startCluster gives an example an empty file system of its own.
func startCluster() (fsys *client.FS, stop func()) {
	run := &exampleRun{}
	cluster := minicluster.Start(run, minicluster.Size{Namenodes: 1, Datanodes: 1}, nil)
	return cluster.FS(cluster.ClientConfig(nil)), func() {
		for _, cleanup := range slices.Backward(run.cleanups) {
			cleanup()
		}
	}
}

// exampleRun is as much of a test as a minicluster uses. Package testing gives an example none.
type exampleRun struct {
	testing.TB
	cleanups []func()
}

func (*exampleRun) Helper()                           {}
func (*exampleRun) Output() io.Writer                 { return io.Discard }
func (*exampleRun) Fatal(args ...any)                 { log.Panic(args...) }
func (*exampleRun) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (r *exampleRun) Cleanup(cleanup func())          { r.cleanups = append(r.cleanups, cleanup) }

func (r *exampleRun) TempDir() string {
	dir, err := os.MkdirTemp("", "gdfs-example")
	check(err)
	r.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
