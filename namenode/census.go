package namenode

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/namenode/internal/repair"
	"github.com/gdfs/gdfs/proto/fspb"
)

const (
	// censusInterval is how often all blocks are looked at when nothing asks for it.
	censusInterval = time.Hour

	// censusPatience is how long an operator waits for a fresh census before getting the last.
	censusPatience = 5 * time.Second
)

// census is one look at every block and replica. Nothing depends on an event being seen, since the next census finds its effects.
type census struct {
	*fspb.Census
	began    time.Time
	took     time.Duration
	leaving  map[string]blocks.Standing // of the datanodes that were when it began
	unlisted []*blocks.Node             // those of them that might hold any block
	closed   map[string]int             // the datanodes that took no new replicas when it began, and in which of their sessions
	detained map[string]holdup          // by datanode
	orphans  map[uint64]time.Duration   // when each was first seen, as uptime
}

// holdup counts the blocks that keep a datanode from leaving service.
type holdup struct{ missing, short, open int }

type censuses struct {
	wanted, taken wake.Signal
	latest        atomic.Pointer[census]
}

func (l *leader) takeCensuses() error {
	ctx := l.term.Context()
	l.awaitReports(ctx, l.blocks.Complete)
	for previous := new(census); ctx.Err() == nil; {
		l.awaitReports(ctx, func() bool { return !l.blocks.Listing() })
		wanted, changed := l.censuses.wanted.Next(), l.blocks.NodesChanged.Next()
		c, err := l.takeCensus(previous)
		if err == nil {
			err = l.release(c)
		}
		if err != nil {
			return err
		}
		previous, c.took = c, time.Since(c.began)
		l.censuses.latest.Store(c)
		l.censuses.taken.Broadcast()

		interval := min(censusInterval, conf.KeepOrphans.Get(l.Settings))
		if len(l.blocks.NodesWhere(func(n *blocks.Node) bool { return n.Leaving() && n.Up() })) > 0 {
			interval = time.Second
		}
		wake.Sleep(ctx, max(10*time.Millisecond, time.Since(c.began))) // so that they take half a core at most
		select {
		case <-wanted:
		case <-changed:
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
	return nil
}

// freshCensus returns one that began after it was called, or on a large namespace the latest. That may be nil.
func (l *leader) freshCensus(ctx context.Context) (c *census) {
	asked := time.Now()
	l.censuses.wanted.Broadcast()
	l.censuses.taken.Until(ctx, censusPatience, func() bool {
		c = l.censuses.latest.Load()
		return c != nil && !c.began.Before(asked)
	})
	return c
}

func (l *leader) takeCensus(previous *census) (*census, error) {
	c := &census{began: time.Now(), closed: l.roster.closedNodes(), detained: map[string]holdup{}, orphans: map[uint64]time.Duration{}}
	c.Census = &fspb.Census{TakenMs: c.began.UnixMilli()}
	c.leaving = map[string]blocks.Standing{}
	for _, node := range l.blocks.NodesWhere(func(n *blocks.Node) bool { return n.Leaving() }) {
		if c.leaving[node.Id] = node.Standing; !node.Listed {
			c.unlisted = append(c.unlisted, node)
		}
	}
	if len(c.leaving) == 0 {
		l.witnesses.Clear()
	}
	// A block that asks for more replicas than there are datanodes, as a job's files do, must not hold back a decommission.
	enough := max(conf.Replication.Get(l.Settings), len(l.blocks.NodesWhere(func(n *blocks.Node) bool { return n.InService() && !n.Dead })))
	reported := l.blocks.IDs()
	slices.Sort(reported)
	unheld := reported[:0] // never overtakes what is read from reported
	for after := uint64(0); ; {
		page, err := view(l.namenode, func(tree namespace.Tree) []namespace.Duty { return tree.Duties(after) })
		switch {
		case err != nil:
			return nil, err
		case l.term.Context().Err() != nil:
			return nil, fault.Redirect("")
		case len(page) == 0:
			c.Queued = int64(l.repairs.Len())
			return c, l.clearUp(c, append(unheld, reported...), previous)
		}
		l.examine(page, func(h repair.Health) {
			for ; len(reported) > 0 && reported[0] <= h.Id; reported = reported[1:] {
				if reported[0] < h.Id {
					unheld = append(unheld, reported[0])
				}
			}
			c.count(h, enough)
		})
		after = page[len(page)-1].Id
	}
}

func (c *census) count(h repair.Health, enough int) {
	if c.Blocks++; !h.Open {
		h.Tally(c.Census)
	}
	for _, r := range h.Replicas {
		if h.Detains(r, enough) {
			c.detain(r.Node, h)
		}
	}
	for _, node := range c.unlisted {
		if !h.Open && h.Needs(node, enough) {
			c.detain(node, h)
		}
	}
}

func (c *census) detain(node *blocks.Node, h repair.Health) {
	detained := c.detained[node.Id]
	switch {
	case h.Open:
		detained.open++
	case h.Missing():
		detained.missing++
	default:
		detained.short++
	}
	c.detained[node.Id] = detained
}

// clearUp deletes the replicas of freed blocks, and of those that have been orphans for long. It counts the rest.
func (l *leader) clearUp(c *census, unheld []uint64, previous *census) error {
	for batch := range slices.Chunk(unheld, examineStep) {
		_, fates, err := l.lookUp(batch)
		if err != nil {
			return err
		}
		doomed, unknown := fates[namespace.Freed], fates[namespace.Foreign]
		for _, id := range fates[namespace.Orphaned] {
			since, seen := previous.orphans[id]
			if !seen {
				since = l.uptime()
			}
			if c.orphans[id] = since; l.uptime()-since > conf.KeepOrphans.Get(l.Settings) && !l.safeMode.manual.Load() {
				doomed = append(doomed, id)
			} else {
				unknown = append(unknown, id)
			}
		}
		l.countUnknown(c.Census, unknown)
		c.PendingDeletion += int64(len(doomed))
		l.blocks.OrderDelete(l.authority, doomed)
	}
	return nil
}

func (l *leader) countUnknown(census *fspb.Census, ids []uint64) {
	for _, id := range ids {
		for _, r := range l.blocks.Replicas(id) {
			if r.Node.Up() {
				census.UnknownReplicas, census.UnknownBytes = census.UnknownReplicas+1, census.UnknownBytes+r.Length
			}
		}
	}
}

// dropUnknown needs confirmed reads: to a leader that has been deposed, every new block of its successor looks foreign.
func (l *leader) dropUnknown(ctx context.Context) (*fspb.Census, error) {
	dropped, reported := new(fspb.Census), l.blocks.IDs()
	slices.Sort(reported)
	for batch := range slices.Chunk(reported, 4*examineStep) {
		err := l.term.Read(ctx, func(tx *replicated.Tx) error {
			tree := namespace.Open(tx, nil)
			batch = slices.DeleteFunc(batch, func(id uint64) bool {
				fate := tree.Fate(id)
				return fate != namespace.Foreign && fate != namespace.Orphaned
			})
			return nil
		})
		if err != nil {
			return nil, err
		}
		l.countUnknown(dropped, batch)
		l.blocks.OrderDelete(l.authority, batch)
	}
	l.Log.Warn("dropping unknown replicas, as an operator has asked", "replicas", dropped.UnknownReplicas, "bytes", dropped.UnknownBytes)
	return dropped, nil
}
