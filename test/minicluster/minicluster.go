// Package minicluster runs real daemons inside a test's process, where the race detector sees them.
package minicluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/datanode"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/namenode"
	"github.com/gdfs/gdfs/nodemanager"
	"github.com/gdfs/gdfs/resourcemanager"
)

// Patience bounds every wait for something that should happen. It is long, because it is no measure of speed.
const Patience = time.Minute

// Host returns a loopback address for one test alone, so that its ports stay free while its daemons are down.
func Host() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(250), 1+rand.IntN(250))
}

// Size says how many daemons of each kind a cluster has.
type Size struct{ Namenodes, Datanodes, ResourceManagers, NodeManagers int }

// Cluster is stopped when its test ends.
type Cluster struct {
	Settings                                             conf.Settings
	Namenodes, Datanodes, ResourceManagers, NodeManagers []*Daemon

	t testing.TB
}

// Daemon is one daemon, which keeps its directory and addresses when it is restarted.
type Daemon struct {
	conf.Endpoints
	Dir string

	cluster *Cluster
	main    daemon.Main
	stop    context.CancelFunc
	ready   chan struct{}
	ended   chan struct{}
	err     error
}

// Start returns a cluster that serves.
func Start(t testing.TB, size Size, overrides conf.Settings) *Cluster {
	t.Helper()
	host, dir := Host(), t.TempDir()
	c := &Cluster{t: t, Settings: conf.Settings{conf.Host.Name: host, conf.Replication.Name: fmt.Sprint(max(1, min(3, size.Datanodes)))}}
	var all []*Daemon
	add := func(kind string, count int, main daemon.Main, describe func([]conf.Endpoints) conf.Settings) (daemons []*Daemon) {
		var group []conf.Endpoints
		for n := range count {
			at := func(offset int) string { return net.JoinHostPort(host, fmt.Sprint(10000+2*len(all)+offset)) }
			d := &Daemon{Endpoints: conf.Endpoints{Service: at(0), Web: at(1)}, Dir: filepath.Join(dir, fmt.Sprint(kind, "-", n+1)), cluster: c, main: main}
			all, daemons, group = append(all, d), append(daemons, d), append(group, d.Endpoints)
			t.Cleanup(d.Stop)
		}
		if describe != nil && count > 0 {
			c.Settings = c.Settings.With(describe(group))
		}
		return daemons
	}
	c.Namenodes = add("namenode", size.Namenodes, namenode.Run, conf.DescribeNamenodes)
	c.Datanodes = add("datanode", size.Datanodes, datanode.Run, nil)
	c.ResourceManagers = add("resourcemanager", size.ResourceManagers, resourcemanager.Main(nil), conf.DescribeManagers)
	c.NodeManagers = add("nodemanager", size.NodeManagers, nodemanager.Main(filepath.Join(dir, "userlogs")), nil)
	c.Settings = c.Settings.With(overrides)
	Restart(all...)
	return c
}

// Restart starts stopped daemons together, and returns once they serve.
func Restart(daemons ...*Daemon) {
	for _, d := range daemons {
		d.Launch()
	}
	for _, d := range daemons {
		if err := d.Await(); err != nil {
			d.cluster.t.Fatalf("%s: %v", d.Dir, err)
		}
	}
}

// Launch starts the daemon without waiting for it.
func (d *Daemon) Launch() {
	t := d.cluster.t
	listen := func(address string) net.Listener {
		listener, err := port.Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	ready, ended := make(chan struct{}), make(chan struct{})
	config := daemon.Config{
		Dir: d.Dir, Settings: d.cluster.Settings, Advertised: d.Endpoints, Service: listen(d.Service), Web: listen(d.Web),
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)).With("daemon", filepath.Base(d.Dir)), Ready: func() { close(ready) },
	}
	ctx, stop := context.WithCancel(context.Background())
	d.stop, d.ready, d.ended = stop, ready, ended
	go func() {
		defer close(ended)
		defer config.Service.Close()
		defer config.Web.Close()
		d.err = d.main(ctx, config)
	}()
}

// Await returns nil once the daemon serves, or the error with which it has ended first.
func (d *Daemon) Await() error {
	select {
	case <-d.ready:
		return nil
	case <-d.ended:
		return d.err
	case <-time.After(Patience):
		return fmt.Errorf("it is not ready after %v", Patience)
	}
}

// Stop ends the daemon, if it runs, and waits for that.
func (d *Daemon) Stop() {
	if d.stop != nil {
		d.stop()
		<-d.ended
	}
}

// ClientConfig leads a client to the cluster. The overrides may be nil.
func (c *Cluster) ClientConfig(overrides conf.Settings) client.Config {
	return client.Config{Settings: c.Settings.With(overrides), User: conf.Account()}
}

// FS returns a client that is closed when the test ends.
func (c *Cluster) FS(config client.Config) *client.FS {
	fsys, err := client.NewFS(config)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { fsys.Close() })
	return fsys
}

// Eventually waits until something holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("after %v, it is still not so that %s", Patience, what)
		}
	}
}
