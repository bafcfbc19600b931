// Package datanode stores replicas of blocks, serves them over Hadoop's data transfer protocol,
// and keeps every namenode told of what it has.
package datanode

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gdfs/gdfs/datanode/internal/replica"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/web"
	"github.com/gdfs/gdfs/proto/fspb"
)

// format is the version of all that a datanode stores.
const format = 1

type datanode struct {
	daemon.Config
	self   *fspb.Datanode
	store  *replica.Store
	dialer transfer.Dialer

	mu       sync.Mutex
	identity durable.Identity
	term     uint64 // the latest in which a leader has given an order
}

// Run is a daemon.Main.
func Run(ctx context.Context, config daemon.Config) error {
	namenodes, err := conf.Namenodes(config.Settings)
	if err != nil {
		return err
	}
	d := &datanode{Config: config}
	if d.identity, err = durable.Identify(config.Dir, "datanode", format, replica.FilesDir, replica.PackDir); err != nil {
		return err
	}
	d.self = &fspb.Datanode{Id: d.identity.ID, Address: config.Advertised.Service, WebAddress: config.Advertised.Web}
	local, err := net.Listen("unix", transfer.LocalSocket(d.self.Id))
	if err != nil {
		return fmt.Errorf("%w; is %s a copy of the directory of a running datanode?", err, config.Dir)
	}
	defer local.Close()
	if d.store, err = replica.Open(config.Dir, d.identity.ID, config.Log); err != nil {
		return err
	}
	defer d.store.Close()
	defer d.dialer.Close()

	ports := daemon.NewPorts(config)
	ports.Web.HandleFunc("GET /{$}", d.showStatus)
	loops := []func(context.Context) error{d.serve(ports.Mux.Listener(port.Transfer)), d.serve(port.Guard(local, config.Log))}
	loops = append(loops, hadooprpc.Serve(ports.Mux.Listener(port.Hadoop), config.Log, hadooprpc.Protocols{clientProtocol: d.clientMethods}))
	first := &firstContact{waiting: len(namenodes), ready: config.Ready}
	for _, address := range namenodes {
		loops = append(loops, func(ctx context.Context) error { return d.stayAttached(ctx, address, first) })
	}
	return ports.Serve(ctx, loops...)
}

func (d *datanode) space() *fspb.Space {
	var disk unix.Statfs_t
	_ = unix.Statfs(d.Dir, &disk) // a disk that does not answer has no room
	bytes := func(blocks uint64) int64 {
		return max(0, int64(blocks*uint64(disk.Bsize))-conf.DatanodeReserve.Get(d.Settings))
	}
	_, used := d.store.Usage()
	return &fspb.Space{Capacity: bytes(disk.Blocks), Used: used, Free: bytes(disk.Bavail)}
}

func (d *datanode) showStatus(w http.ResponseWriter, _ *http.Request) {
	replicas, bytes := d.store.Usage()
	var facts web.Table
	facts.Add("Id", d.self.Id)
	facts.Add("Cluster", d.cluster())
	facts.Add("Replicas", replicas)
	facts.Add("Bytes stored", bytes)
	facts.Add("Bytes free", d.space().Free)
	web.Page{Title: "DataNode " + d.self.Address, Tables: []web.Table{facts}}.Write(w)
}
