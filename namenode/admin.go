package namenode

import (
	"cmp"
	"context"
	"slices"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/namenode/internal/repair"
	"github.com/gdfs/gdfs/proto/fspb"
)

// adminService is the front door for gdfs's own operating commands.
type adminService struct {
	fspb.UnimplementedAdminServer
	n *namenode
}

func (s adminService) Administer(ctx context.Context, call *fspb.AdminCall) (*fspb.AdminReply, error) {
	caller, err := s.n.identify(auth.PeerOf(ctx), call.User, "admin")
	if err = cmp.Or(s.n.checkHome(call.Home), err); err != nil {
		return nil, err
	}
	return s.n.administer(ctx, caller, call)
}

// administer lets anybody look, and only the superuser act.
func (n *namenode) administer(ctx context.Context, caller *fspb.Caller, call *fspb.AdminCall) (reply *fspb.AdminReply, err error) {
	l, err := n.leading(ctx)
	if err != nil {
		return nil, err
	}
	o, reply := operation{leader: l, ctx: ctx, caller: caller}, new(fspb.AdminReply)
	defer func() { o.recordAdmin(nameOf(call), call, err) }()
	switch r := call.Request.(type) {
	case *fspb.AdminCall_Overview:
		return o.overview(r.Overview.Census)
	case *fspb.AdminCall_Inspect:
		return reply, o.inspect(r.Inspect, reply)
	}
	if err := namespace.RequireSuperuser(caller); err != nil {
		return nil, err
	}
	switch r := call.Request.(type) {
	case *fspb.AdminCall_OpenFiles:
		err = o.read(func(tree namespace.Tree) error {
			reply.Files, reply.More = tree.ListOpenFiles(r.OpenFiles.After)
			return nil
		})
	case *fspb.AdminCall_SetSafeMode:
		if err = l.setSafeMode(r.SetSafeMode); err == nil {
			return o.overview(false)
		}
	case *fspb.AdminCall_SetService:
		if err = l.setService(r.SetService); err == nil {
			return o.overview(true)
		}
	case *fspb.AdminCall_Balance:
		reply.Balance, err = o.balance(r.Balance.Threshold)
	case *fspb.AdminCall_DropUnknown:
		reply.Census, err = l.dropUnknown(ctx)
	default:
		err = fault.Unsupported.Errorf("this namenode is older than its client, and lacks that call")
	}
	return reply, err
}

func (o operation) overview(count bool) (*fspb.AdminReply, error) {
	reply, latest := new(fspb.AdminReply), o.censuses.latest.Load()
	if count {
		latest = o.freshCensus(o.ctx)
	}
	if latest != nil {
		reply.Census = latest.Census
	}
	reply.SafeMode, reply.ReadOnly, reply.Space = o.whySafeMode(), o.safeMode.manual.Load(), o.blocks.Space()
	for _, node := range o.blocks.Nodes() {
		status := &fspb.DatanodeStatus{
			Record: &fspb.DatanodeRecord{Datanode: node.Datanode, Service: node.Service, Dead: node.Dead},
			Up:     node.Up(), Space: node.Space, Volumes: node.Volumes, Replicas: node.Replicas, Holdup: o.holdup(node, latest),
		}
		if !node.LastContact.IsZero() {
			status.LastContactMs = node.LastContact.UnixMilli()
		}
		reply.Datanodes = append(reply.Datanodes, status)
	}
	slices.SortFunc(reply.Datanodes, func(a, b *fspb.DatanodeStatus) int {
		return cmp.Compare(a.Record.Datanode.Address, b.Record.Datanode.Address)
	})
	return reply, o.read(func(namespace.Tree) error { return nil }) // an operator must not act on the word of a deposed leader
}

func (o operation) inspect(r *fspb.InspectRequest, reply *fspb.AdminReply) error {
	if r.After == "" {
		o.awaitReports(o.ctx, o.blocks.Complete)
	}
	err := o.read(func(tree namespace.Tree) (err error) {
		reply.Files, reply.More, err = tree.Inspect(r)
		return err
	})
	cluster := repair.NewCluster(o.blocks.Nodes())
	for _, file := range reply.Files {
		for _, block := range file.Blocks {
			o.health(namespace.Duty{Block: block.Block, Replication: int(file.Status.Replication), Open: block.Open}).Describe(block, cluster)
		}
	}
	return err
}
