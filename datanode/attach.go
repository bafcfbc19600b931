package datanode

import (
	"context"
	"sync"
	"time"

	"github.com/gdfs/gdfs/datanode/internal/replica"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
)

const (
	reportPage     = 10_000          // replicas in one message
	reportInterval = 3 * time.Second // of free space, when nothing else changes
)

// firstContact calls ready once a namenode knows this datanode's replicas, and no other is still taking them in.
type firstContact struct {
	mu      sync.Mutex
	waiting int // namenodes whose first session has neither listed nor failed
	listed  bool
	ready   func()
}

func (f *firstContact) settle(first, listed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if first {
		f.waiting--
	}
	if f.listed = f.listed || listed; f.listed && f.waiting == 0 && f.ready != nil {
		f.ready()
		f.ready = nil
	}
}

// stayAttached keeps a session with one namenode. It fails only if that namenode refuses this datanode.
func (d *datanode) stayAttached(ctx context.Context, address string, contact *firstContact) error {
	conn, err := rpc.Dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	for first := true; ; first = false {
		attached := false
		err := d.attach(ctx, fspb.NewDatanodesClient(conn), func() {
			attached = true
			contact.settle(first, true)
		})
		if !attached {
			contact.settle(first, false)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case !rpc.Retryable(err):
			return err
		case first || attached:
			d.Log.Info("waiting for a namenode", "address", address, "reason", err)
		}
		wake.Sleep(ctx, 20*time.Millisecond)
	}
}

func (d *datanode) attach(ctx context.Context, namenode fspb.DatanodesClient, listed func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := namenode.Attach(ctx)
	if err != nil {
		return fault.FromGRPC(err)
	}
	_ = stream.Send(&fspb.Report{Hello: &fspb.Hello{Datanode: d.self, Cluster: d.cluster()}}) // Recv has any error
	welcome, err := stream.Recv()
	if err != nil {
		return fault.FromGRPC(err)
	}
	if err := d.joinCluster(welcome.Cluster); err != nil {
		return err
	}
	obey := func(order *fspb.Order) error {
		if order.ListedAll {
			listed()
		}
		d.delete(order)
		return nil
	}
	return rpc.Duplex(ctx, stream.Recv, obey, func(ctx context.Context) error { return d.report(ctx, stream.Send) })
}

func (d *datanode) cluster() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.identity.Cluster
}

// joinCluster binds a new datanode for good to the first cluster that welcomes it.
func (d *datanode) joinCluster(cluster string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch d.identity.Cluster {
	case cluster:
		return nil
	case "":
		d.identity.Cluster = cluster
		return d.identity.Save(d.Dir)
	}
	return fault.Invalid.Errorf("its namenodes are of two clusters, %s and %s; check fs.defaultFS", d.identity.Cluster, cluster)
}

// report lists all replicas, and then each change as it happens.
func (d *datanode) report(ctx context.Context, send func(*fspb.Report) error) error {
	changes := wake.NewQueue[replica.Change]()
	all, stop := d.store.Watch(changes)
	defer stop()
	report := new(fspb.Report)
	flush := func() error {
		report.Space = d.space()
		err := send(report)
		report = new(fspb.Report)
		return err
	}
	add := func(change replica.Change) error {
		// The namenode applies removals last, so one must not share a report with a later addition.
		if len(report.Replicas)+len(report.Removed) == reportPage || !change.Removed && len(report.Removed) > 0 {
			if err := flush(); err != nil {
				return err
			}
		}
		if change.Removed {
			report.Removed = append(report.Removed, change.ID)
		} else {
			report.Replicas = append(report.Replicas, &fspb.Block{Id: change.ID, Stamp: change.Stamp, Length: change.Length})
		}
		return nil
	}
	for _, info := range all {
		if err := add(replica.Change{Info: info}); err != nil {
			return err
		}
	}
	report.ListedAll = true
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for {
		if err := flush(); err != nil {
			return err
		}
		select {
		case <-changes.Ready():
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		for _, change := range changes.Drain() {
			if err := add(change); err != nil {
				return err
			}
		}
	}
}

// delete carries out an order, unless it is another cluster's or a deposed leader's.
func (d *datanode) delete(order *fspb.Order) {
	d.mu.Lock()
	valid := order.Cluster == d.identity.Cluster && order.Term >= d.term
	if valid {
		d.term = order.Term
	}
	d.mu.Unlock()
	if !valid {
		return
	}
	var doomed []replica.Info
	for _, block := range order.Delete {
		doomed = append(doomed, replica.Info{ID: block.Id, Stamp: block.Stamp})
	}
	if err := d.store.Delete(doomed); err != nil {
		d.Log.Error("cannot delete replicas", "error", err)
	}
}
