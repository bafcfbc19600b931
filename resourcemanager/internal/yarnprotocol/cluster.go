package yarnprotocol

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

func nodeReport(r *yarnpb.NodeReport) *hadooppb.NodeReport {
	return &hadooppb.NodeReport{
		Node: hadoopyarn.NodeID(r.Node.Address), WebAddress: &r.Node.WebAddress, Rack: new(cmp.Or(r.Node.Rack, "/default-rack")),
		Used: hadoopyarn.Resource(r.Used), Capacity: hadoopyarn.Resource(r.Node.Capacity), Containers: &r.Containers,
		State:  hadooppb.NodeReport_State(hadooppb.NodeReport_State_value[yarn.HadoopNodeState(r)]).Enum(),
		Health: &r.Reason, HealthMs: &r.SinceMs,
	}
}

func (c client) getClusterNodes(ctx context.Context, r *hadooppb.NodesRequest) (*hadooppb.NodesReply, error) {
	nodes, err := c.Cluster.Nodes(ctx, &yarnpb.NodesRequest{})
	reply := new(hadooppb.NodesReply)
	for _, node := range nodes.GetNodes() {
		if report := nodeReport(node); allows(r.States, report.GetState()) {
			reply.Reports = append(reply.Reports, report)
		}
	}
	return reply, err
}

func (c client) getClusterMetrics(ctx context.Context, _ *hadooppb.Empty) (*hadooppb.MetricsReply, error) {
	nodes, err := c.getClusterNodes(ctx, &hadooppb.NodesRequest{})
	counts := map[hadooppb.NodeReport_State]int32{}
	for _, node := range nodes.Reports {
		counts[node.GetState()]++
	}
	running, unhealthy, leaving := counts[hadooppb.NodeReport_RUNNING], counts[hadooppb.NodeReport_UNHEALTHY], counts[hadooppb.NodeReport_DECOMMISSIONING]
	return &hadooppb.MetricsReply{Nodes: &hadooppb.MetricsReply_Nodes{
		Usable: new(running + unhealthy + leaving), Active: &running, Unhealthy: &unhealthy, Decommissioning: &leaving,
		Decommissioned: new(counts[hadooppb.NodeReport_DECOMMISSIONED]), Lost: new(counts[hadooppb.NodeReport_LOST]), Shutdown: new(counts[hadooppb.NodeReport_SHUTDOWN]),
	}}, err
}

// getQueueInfo leaves the reply empty for a queue that is not there, as Hadoop's commands expect.
func (c client) getQueueInfo(ctx context.Context, r *hadooppb.QueueRequest) (*hadooppb.QueueReply, error) {
	described, err := c.Queues.Describe(ctx, &yarnpb.QueuesRequest{})
	queues := described.GetQueues()
	queue, unfound := yarn.FindQueue(queues, r.GetName())
	if errors.Is(unfound, fault.NotExist) {
		return &hadooppb.QueueReply{}, err
	} else if unfound != nil {
		return nil, unfound
	}
	depth := 0
	if r.GetWithChildren() {
		if depth = 1; r.GetRecursive() {
			depth = len(queues)
		}
	}
	info := queueInfo(queue, queues, depth)
	if r.GetWithApplications() {
		info.Applications, err = c.list(ctx, &yarnpb.ListRequest{Queue: info.GetPath(), States: []yarnpb.State{yarnpb.State_ACCEPTED, yarnpb.State_RUNNING}})
	}
	return &hadooppb.QueueReply{Queue: info}, err
}

func queueInfo(q *yarnpb.QueueReport, all []*yarnpb.QueueReport, depth int) *hadooppb.QueueInfo {
	info := &hadooppb.QueueInfo{
		Name: new(yarn.QueueName(q.Path)), Path: &q.Path, Capacity: &q.Capacity, Maximum: &q.Maximum, State: hadooppb.QueueInfo_RUNNING.Enum(),
		Used:               new(yarn.Share(q.Used, q.Guaranteed)),
		PreemptionDisabled: new(!q.Preemptable), Weight: new(float32(-1)), Scheduler: new("CapacityScheduler"),
	}
	if q.Stopped {
		info.State = hadooppb.QueueInfo_STOPPED.Enum()
	}
	if depth > 0 {
		for _, child := range yarn.Children(all, q) {
			info.Children = append(info.Children, queueInfo(child, all, depth-1))
		}
	}
	return info
}

func (c client) getQueueUserAcls(ctx context.Context, _ *hadooppb.Empty) (*hadooppb.QueueRightsReply, error) {
	described, err := c.Queues.Describe(ctx, &yarnpb.QueuesRequest{User: c.user})
	reply := new(hadooppb.QueueRightsReply)
	for _, q := range described.GetQueues() {
		queue := &hadooppb.QueueRightsReply_Queue{Name: new(yarn.QueueName(q.Path))}
		if slices.Contains(described.Open, q.Path) {
			queue.Rights = append(queue.Rights, hadooppb.QueueRightsReply_Queue_SUBMIT)
		}
		if described.Administers {
			queue.Rights = append(queue.Rights, hadooppb.QueueRightsReply_Queue_ADMINISTER)
		}
		reply.Queues = append(reply.Queues, queue)
	}
	return reply, err
}
