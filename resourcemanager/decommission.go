package resourcemanager

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// never is the deadline of a node whose containers may take as long as they like.
const never = 0

func (s clusterService) Exclude(ctx context.Context, r *yarnpb.ExcludeRequest) (*yarnpb.NodesReply, error) {
	if err := yarn.CallerOf(ctx, s.m).RequireAdministrator(); err != nil {
		return nil, err
	}
	return asLeader(ctx, s.m, func(_ context.Context, l *leader) (*yarnpb.NodesReply, error) {
		if err := l.exclude(r); err != nil {
			return nil, err
		}
		return l.describeNodes(), nil
	})
}

// exclude stores a change to the excluded nodes, and then follows it. Those stay attached, and so go on serving their logs.
func (l *leader) exclude(r *yarnpb.ExcludeRequest) error {
	l.excluding.Lock()
	defer l.excluding.Unlock()
	deadlines := map[string]int64{}
	maps.Copy(deadlines, l.excluded)
	maps.DeleteFunc(deadlines, func(name string, _ int64) bool {
		return r.RemoveOthers && !slices.Contains(r.Add, name) || slices.Contains(r.Remove, name) || slices.Contains(r.Remove, port.Host(name))
	})
	for _, name := range r.Remove {
		if _, excluded := deadlines[port.Host(name)]; excluded {
			return fault.Invalid.Errorf("all of %s is decommissioned; name the host, and not %s", port.Host(name), name)
		}
	}
	for _, name := range r.Add {
		deadline := int64(never)
		if r.PatienceMs >= 0 {
			deadline = time.Now().UnixMilli() + r.PatienceMs
		}
		deadlines[name] = sooner(deadlines[name], deadline)
	}
	stored := &yarnpb.Exclusions{DeadlineMs: deadlines}
	if err := checkRecord("list of decommissioned nodes", stored); err != nil {
		return err
	}
	if err := l.store(&yarnpb.Command{Change: &yarnpb.Command_Exclusions{Exclusions: stored}}); err != nil {
		return err
	}
	defer l.lock()()
	l.excluded = deadlines
	for _, n := range l.nodes {
		l.review(n)
		l.evictIfDue(n)
	}
	return nil
}

func sooner(a, b int64) int64 {
	if a == never || b == never {
		return max(a, b)
	}
	return min(a, b)
}

// deadlineOf says whether a node is excluded, by its address or its host. The caller holds the lock, as for all below.
func (l *leader) deadlineOf(address string) (deadline int64, excluded bool) {
	if len(l.excluded) == 0 {
		return never, false
	}
	own, byAddress := l.excluded[address]
	hosts, byHost := l.excluded[port.Host(address)]
	return sooner(own, hosts), byAddress || byHost
}

func isDue(deadline int64) bool { return deadline != never && time.Now().UnixMilli() >= deadline }

func (l *leader) evictIfDue(n *node) {
	if deadline, _ := l.deadlineOf(n.Address); isDue(deadline) {
		for _, c := range n.containers {
			l.stop(c, "its node, "+n.Address+", has been decommissioned")
		}
	}
}

// holdsUp says what keeps an excluded node from being switched off, if anything does.
// An application that has had a container there may still need the files that it left, such as map output.
func (l *leader) holdsUp(n *node, deadline int64) string {
	var needing []string
	for name, app := range l.running {
		if app.visited[n.Address] && !isDue(deadline) {
			needing = append(needing, name)
		}
	}
	var why string
	switch {
	case len(needing) > 0:
		why = fmt.Sprintf("it waits for %d applications that have containers or files there, such as %s", len(needing), slices.Min(needing))
	case len(n.containers) > 0:
		return fmt.Sprintf("it waits for %d containers to end", len(n.containers))
	}
	if why != "" && deadline != never {
		why += ", until " + time.UnixMilli(deadline).Format(time.DateTime)
	}
	return why
}
