package resourcemanager

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// queueService is the front door for operators of queues.
type queueService struct {
	yarnpb.UnimplementedQueuesServer
	m *manager
}

func (s queueService) Describe(ctx context.Context, r *yarnpb.QueuesRequest) (*yarnpb.QueuesReply, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.QueuesReply, error) {
		reply := l.describeQueues()
		if r.User == "" {
			return reply, nil
		}
		caller := yarn.CallerOf(ctx, l)
		if err := caller.MayActAs(r.User); err != nil {
			return nil, err
		}
		reply.Open, reply.Administers = l.queuesOpenTo(r.User), caller.RequireAdministrator() == nil
		return reply, nil
	})
}

// queuesOpenTo takes the lock.
func (l *leader) queuesOpenTo(user string) (paths []string) {
	who := capacity.Submitter{User: user, Groups: conf.GroupsOf(user)}
	l.mu.Lock()
	defer l.mu.Unlock()
	for q := range l.scheduler.Plan().Root.All() {
		if q.Admits(who) {
			paths = append(paths, q.Path)
		}
	}
	return paths
}

func (s queueService) Refresh(ctx context.Context, _ *yarnpb.QueuesRequest) (*yarnpb.QueuesReply, error) {
	if err := yarn.CallerOf(ctx, s.m).RequireAdministrator(); err != nil {
		return nil, err
	}
	return asLeader(ctx, s.m, func(_ context.Context, l *leader) (*yarnpb.QueuesReply, error) {
		if err := l.refreshQueues(); err != nil {
			return nil, err
		}
		return l.describeQueues(), nil
	})
}

// describeQueues takes the lock.
func (l *leader) describeQueues() *yarnpb.QueuesReply {
	l.mu.Lock()
	defer l.mu.Unlock()
	reply := new(yarnpb.QueuesReply)
	for _, q := range l.scheduler.Queues() {
		reply.Queues = append(reply.Queues, &yarnpb.QueueReport{
			Path: q.Path, Leaf: q.IsLeaf(), Stopped: q.Stopped, Capacity: float32(q.Capacity), Maximum: float32(q.Maximum),
			Guaranteed: wireResource(q.Guaranteed), Limit: wireResource(q.Allowed), Used: wireResource(q.Used),
			Reserved: wireResource(q.Reserved), Wanted: wireResource(q.Wanted),
			Containers: int32(q.Containers), Running: int32(q.Running), Waiting: int32(q.Waiting), Preemptable: q.Preemptable,
		})
	}
	return reply
}

// readQueues reads this host's settings, which must have a queue for each application that has not ended.
func (l *leader) readQueues(records []*yarnpb.Application) (*capacity.Plan, error) {
	plan, err := capacity.Load(l.ConfDir, l.Settings)
	if err != nil {
		return nil, fault.Invalid.Errorf("%v", err)
	}
	leaves := map[string]bool{}
	for q := range plan.Root.All() {
		leaves[q.Path] = q.IsLeaf()
	}
	for _, r := range records {
		if s := r.Submission; r.Final == yarnpb.State_STATE_UNKNOWN && !leaves[s.Queue] {
			return nil, fault.Invalid.Errorf("%s: %s leaves no queue %s for applications, but %s runs there; set %s to STOPPED, and let it drain first",
				filepath.Join(l.ConfDir, capacity.FileName), plan.KeyAgainst(s.Queue), s.Queue, s.Application, (&capacity.Queue{Path: s.Queue}).Key(capacity.StateKey))
		}
	}
	return plan, nil
}

func (l *leader) storeQueues(plan *capacity.Plan) error {
	return l.store(&yarnpb.Command{Change: &yarnpb.Command_Queues{Queues: &yarnpb.QueueSettings{Settings: plan.Settings}}})
}

// firstQueues returns those of a new leader: its own if they will do, or else those that the last had.
func (l *leader) firstQueues(stored state) (*capacity.Plan, error) {
	plan, err := l.readQueues(stored.applications)
	switch {
	case err == nil && stored.queues != nil && maps.Equal(plan.Settings, stored.queues.Settings):
		return plan, nil
	case err == nil:
		return plan, l.storeQueues(plan)
	case stored.queues == nil:
		return nil, err
	}
	l.Log.Error("carrying on with the queues that were last accepted", "error", err)
	return capacity.Parse(stored.queues.Settings)
}

func (l *leader) refreshQueues() error {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	var records []*yarnpb.Application
	l.mu.Lock()
	for _, name := range slices.Sorted(maps.Keys(l.running)) {
		records = append(records, l.running[name].record)
	}
	l.mu.Unlock()
	plan, err := l.readQueues(records)
	if err != nil {
		return fmt.Errorf("%w; the queues stay as they were", err)
	}
	if err := l.storeQueues(plan); err != nil {
		return err
	}
	defer l.lock()()
	l.scheduler.Configure(plan)
	l.Log.Info("the queues have been refreshed")
	return nil
}

// chooseQueue settles the queue of a new application, or refuses it. The caller holds refreshing and the lock.
func (l *leader) chooseQueue(s *yarnpb.Submission, groups []string) error {
	q, err := l.scheduler.Plan().Place(s.Queue, capacity.Submitter{User: s.User, Groups: groups})
	if err != nil {
		return err
	}
	s.Queue = q.Path
	return l.scheduler.Admit(q.Path, resourceOf(s.MasterSize), time.Now())
}
