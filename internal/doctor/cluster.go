package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/admin"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/launch"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// member is a daemon of the cluster, of this home or another.
type member struct {
	kind *launch.Kind
	conf.Endpoints
	own     launch.Instance // zero for another home's
	stopped bool            // known only of this home's, and then whatever has its address is a stranger
}

func (d member) String() string {
	if d.own.Kind != nil {
		return d.own.String()
	}
	return "the " + d.kind.Name + " at " + d.Service
}

func (p *patient) checkCluster(ctx context.Context) []Finding {
	ports, reach, clocks := &subject{name: "ports"}, &subject{name: "reach"}, &subject{name: "clocks"}
	var visited []visit
	var running, free int
	for _, layer := range []launch.Layer{launch.DFS, launch.YARN} {
		masters, err := layer.Master.Members(p.settings)
		var daemons []member
		if err == nil {
			daemons, err = p.ownDaemons(layer, masters, ports)
		}
		if err != nil {
			ports.add(Failure, "%v", err)
			continue
		}
		for _, d := range daemons {
			if d.stopped {
				free += 2
			} else {
				running += 2
			}
		}
		if layer.Master.IsNamed(p.settings) {
			for _, m := range masters {
				daemons = include(daemons, member{kind: layer.Master, Endpoints: m.Endpoints})
			}
		}
		visited = append(visited, p.reachLayer(ctx, layer, daemons, reach)...)
	}
	ports.otherwise(Fine, "%d are held by this home's daemons, and %d are free for those that are not running", running, free)
	reach.otherwise(Fine, "all %d daemons answer at their advertised addresses", len(visited))
	checkClocks(clocks, visited)
	return slices.Concat(ports.findings, reach.findings, clocks.findings)
}

func include(daemons []member, d member) []member {
	if slices.ContainsFunc(daemons, func(known member) bool { return rpc.SameAddress(known.Service, d.Service) }) {
		return daemons
	}
	return append(daemons, d)
}

// ownDaemons returns this home's daemons, or those that a first start would make, and checks that each could start.
func (p *patient) ownDaemons(layer launch.Layer, masters []conf.Member, ports *subject) (daemons []member, err error) {
	instances, err := launch.Instances(p.home, layer.Master, layer.Worker)
	if err != nil {
		return nil, err
	}
	if host := port.Host(masters[0].Service); len(instances) == 0 && !p.isClient() && (port.IsLoopback(host) || host == conf.Host.Get(p.settings)) {
		instances = []launch.Instance{{Home: p.home, Kind: layer.Master, Number: 1}, {Home: p.home, Kind: layer.Worker, Number: 1}}
	}
	for _, instance := range instances {
		process, err := instance.Process()
		if err != nil {
			return nil, err
		}
		d := member{kind: instance.Kind, own: instance, stopped: process == nil}
		if process != nil {
			d.Endpoints = process.Endpoints
		} else if d.Endpoints, err = instance.Rehearse(p.settings); err != nil {
			ports.add(Failure, "%s could not start: %v", instance, err)
		}
		daemons = append(daemons, d)
	}
	return daemons, nil
}

// reachLayer visits the daemons that are known, and then the workers that their leader lists. It returns the visits that went well.
func (p *patient) reachLayer(ctx context.Context, layer launch.Layer, known []member, reach *subject) (well []visit) {
	isUp := func(d member) bool { return !d.stopped }
	if !slices.ContainsFunc(known, isUp) {
		reach.add(Note, "no %s or %s is running; `%s start` starts them", layer.Master.Name, layer.Worker.Name, layer.Master.Program)
		return nil
	}
	visits := p.visitAll(ctx, known)
	if i := slices.IndexFunc(visits, func(v visit) bool { return v.kind == layer.Master && v.err == nil }); i >= 0 && p.isAdmitted(ctx, visits[i].Service) {
		workers, err := listWorkers(ctx, layer)
		if err != nil {
			reach.add(Failure, "cannot learn the %ss: %v", layer.Worker.Name, err)
		}
		all := known
		for _, worker := range workers {
			all = include(all, worker)
		}
		visits = append(visits, p.visitAll(ctx, all[len(known):])...)
	}
	for _, v := range visits {
		if v.err != nil {
			reach.add(Failure, "%s %v", v.member, v.err)
		} else {
			well = append(well, v)
		}
	}
	return well
}

// isAdmitted asks a master, since only the cluster knows of revocations.
func (p *patient) isAdmitted(ctx context.Context, master string) bool {
	if _, err := replicated.StatusOf(ctx, p.credential, master); errors.Is(err, fault.Permission) {
		p.refusal = err
	}
	return p.refusal == nil
}

// listWorkers leaves out those that an operator has taken out of service.
func listWorkers(ctx context.Context, layer launch.Layer) (workers []member, err error) {
	brief := conf.Settings{conf.CallTimeout.Name: fmt.Sprint(patience.Milliseconds())}
	add := func(service, web string) {
		workers = append(workers, member{kind: layer.Worker, Endpoints: conf.Endpoints{Service: service, Web: web}})
	}
	if layer == launch.DFS {
		console, err := admin.Dial(brief, io.Discard, func(string) {})
		if err != nil {
			return nil, err
		}
		defer console.Close()
		overview, err := console.Overview(ctx, false)
		for _, d := range overview.GetDatanodes() {
			if service := d.Record.Service; service != fspb.DatanodeRecord_DECOMMISSIONED && service != fspb.DatanodeRecord_IN_MAINTENANCE {
				add(d.Record.Datanode.Address, d.Record.Datanode.WebAddress)
			}
		}
		return workers, err
	}
	applications, err := client.NewApplications(client.Config{Settings: brief})
	if err != nil {
		return nil, err
	}
	defer applications.Close()
	nodes, err := applications.Nodes(ctx)
	for _, n := range nodes.GetNodes() {
		if n.State != yarnpb.NodeReport_DECOMMISSIONED && n.State != yarnpb.NodeReport_SHUTDOWN {
			add(n.Node.Address, n.Node.WebAddress)
		}
	}
	return workers, err
}
