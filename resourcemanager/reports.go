package resourcemanager

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// departedRetention is how long a node that has left is listed.
const departedRetention = 7 * 24 * time.Hour

// clusterService is the front door for operators.
type clusterService struct {
	yarnpb.UnimplementedClusterServer
	m *manager
}

func (s clusterService) Nodes(ctx context.Context, _ *yarnpb.NodesRequest) (*yarnpb.NodesReply, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.NodesReply, error) {
		l.awaitNodes(ctx)
		return l.describeNodes(), nil
	})
}

func (s applicationService) List(ctx context.Context, r *yarnpb.ListRequest) (*yarnpb.ListReply, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.ListReply, error) {
		reports, err := l.list(yarn.CallerOf(ctx, l), r)
		for page := range rpc.Batches(reports) {
			return &yarnpb.ListReply{Reports: page, More: len(page) < len(reports)}, nil
		}
		return &yarnpb.ListReply{}, err
	})
}

func (s applicationService) Held(ctx context.Context, r *yarnpb.HeldRequest) (*yarnpb.HeldReply, error) {
	return asLeader(ctx, s.m, func(_ context.Context, l *leader) (*yarnpb.HeldReply, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		app, err := l.find(r.Application)
		if err != nil {
			return nil, err
		}
		reply := new(yarnpb.HeldReply)
		for _, id := range slices.Sorted(maps.Keys(app.containers)) {
			reply.Containers = append(reply.Containers, app.containers[id].Container)
		}
		return reply, nil
	})
}

// list returns brief reports of all the applications that match, in the order of their ids.
func (l *leader) list(caller yarn.Caller, r *yarnpb.ListRequest) (reports []*yarnpb.Report, err error) {
	var after yarn.ApplicationID
	if r.After != "" {
		if after, err = yarn.ParseApplication(r.After); err != nil {
			return nil, err
		}
	}
	if r.User == "" || r.User != caller.Name {
		_ = caller.RequireAdministrator() // so that it is known before the lock is taken
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	apps := slices.AppendSeq(slices.Collect(maps.Values(l.running)), maps.Values(l.ended))
	slices.SortFunc(apps, func(a, b *application) int { return a.attempt.Application.Compare(b.attempt.Application) })
	for _, app := range apps {
		if report := l.report(app); app.stored && app.attempt.Application.Compare(after) > 0 && matches(report, r) {
			report.Nodes, report.Status = nil, &yarnpb.Status{Progress: report.Status.GetProgress(), Diagnostics: report.Status.GetDiagnostics()}
			reports = append(reports, shownTo(caller, report))
		}
	}
	return reports, nil
}

// shownTo takes out of a report what its master has said, which may hold settings and stderr, unless the caller may read that.
func shownTo(caller yarn.Caller, report *yarnpb.Report) *yarnpb.Report {
	if caller.RequireOwner(report.Application, report.User) != nil {
		report.Status, report.Registration = &yarnpb.Status{Progress: report.Status.GetProgress()}, nil
	}
	return report
}

func matches(report *yarnpb.Report, r *yarnpb.ListRequest) bool {
	return (len(r.States) == 0 || slices.Contains(r.States, report.State)) &&
		(len(r.Types) == 0 || slices.ContainsFunc(r.Types, func(t string) bool { return strings.EqualFold(t, report.Type) })) &&
		(r.User == "" || r.User == report.User) &&
		(r.Queue == "" || strings.HasSuffix("."+report.Queue, "."+r.Queue))
}

// report describes a running or ended application. The caller holds the lock.
func (l *leader) report(app *application) *yarnpb.Report {
	report := l.reportOf(app.record)
	if report.Version = app.version; app.hasEnded() {
		return report
	}
	report.Status, report.Waiting, report.Usage, report.Nodes = app.status, app.waiting, app.meter.usage(), slices.Clip(app.nodes)
	if app.master != app.record.Master.GetId() { // the stored master has exited, and the next is not stored yet
		report.State, report.Registration = yarnpb.State_ACCEPTED, nil
	}
	if node := l.absentNodeOf(app); node != "" && app.session == nil {
		report.Waiting = fmt.Sprintf("its master's node manager, %s, is away; the master is replaced unless that is back within %v",
			node, conf.NodeExpiry.Get(l.Settings))
	}
	return report
}

// reportOf describes an application from what is stored alone.
func (m *manager) reportOf(r *yarnpb.Application) *yarnpb.Report {
	s := r.Submission
	report := &yarnpb.Report{
		Application: s.Application, Name: s.Name, Type: s.Type, User: s.User, Queue: s.Queue, Priority: s.Priority,
		State: cmp.Or(r.Final, yarnpb.State_ACCEPTED), FinishedByMaster: r.FinishedByMaster, Status: r.Status, Usage: r.Usage,
		Attempt: r.Attempt, Master: r.Master, Registration: r.Registration, Nodes: r.Nodes,
		SubmittedMs: r.SubmittedMs, LaunchedMs: r.LaunchedMs, FinishedMs: r.FinishedMs,
		TrackingUrl: conf.WebURL(m.Settings, m.Advertised.Web) + yarn.TrackingPath + s.Application + "/",
	}
	if r.Master != nil {
		report.State, report.MasterLogsUrl = cmp.Or(r.Final, yarnpb.State_RUNNING), yarn.LogsURL(r.Master)
	}
	if report.State == yarnpb.State_RUNNING && s.HadoopMaster && r.Registration == nil {
		report.State = yarnpb.State_ACCEPTED
	}
	return report
}

func (l *leader) describeNodes() *yarnpb.NodesReply {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.departed, func(_ string, r *yarnpb.NodeReport) bool {
		return time.Since(time.UnixMilli(r.SinceMs)) > departedRetention
	})
	var reports []*yarnpb.NodeReport
	for address, r := range l.departed {
		if _, excluded := l.deadlineOf(address); excluded {
			r = departure(r.Node, yarnpb.NodeReport_DECOMMISSIONED, "it is off", r.SinceMs)
		}
		reports = append(reports, r)
	}
	for _, n := range l.nodes {
		reports = append(reports, l.describeNode(n))
	}
	slices.SortFunc(reports, func(a, b *yarnpb.NodeReport) int { return cmp.Compare(a.Node.Address, b.Node.Address) })
	return &yarnpb.NodesReply{Nodes: reports, LeaderSinceMs: l.began.UnixMilli()}
}

// departure describes a node that this leader has no containers on.
func departure(n *yarnpb.Node, state yarnpb.NodeReport_State, why string, sinceMs int64) *yarnpb.NodeReport {
	return &yarnpb.NodeReport{Node: n, State: state, Reason: why, SinceMs: sinceMs, Used: new(yarnpb.Resource)}
}

func (l *leader) describeNode(n *node) *yarnpb.NodeReport {
	report := &yarnpb.NodeReport{
		Node: n.Node, State: yarnpb.NodeReport_RUNNING, SinceMs: n.since.UnixMilli(), Containers: int32(len(n.containers)), Used: new(yarnpb.Resource),
	}
	for _, c := range n.containers {
		report.Used.MemoryMb += c.Size.GetMemoryMb()
		report.Used.Vcores += c.Size.GetVcores()
	}
	switch deadline, excluded := l.deadlineOf(n.Address); {
	case n.link == nil:
		report.State = yarnpb.NodeReport_AWAY
		report.Reason = fmt.Sprintf("its containers count as lost unless it is back within %v", (conf.NodeExpiry.Get(l.Settings) - n.absence).Round(time.Second))
	case excluded:
		report.State, report.Reason = yarnpb.NodeReport_DECOMMISSIONING, l.holdsUp(n, deadline)
		if report.Reason == "" {
			report.State, report.Reason = yarnpb.NodeReport_DECOMMISSIONED, "it can be switched off"
		}
	case n.trouble != "":
		report.State, report.Reason = yarnpb.NodeReport_UNHEALTHY, n.trouble
	}
	return report
}
