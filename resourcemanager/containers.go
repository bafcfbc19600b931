package resourcemanager

import (
	"fmt"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/scheduler"
)

// container is one whose room is taken: from its grant until its node reports its exit, or is lost.
// For all in this file the caller holds the leader's lock.
type container struct {
	*yarnpb.Container
	app      *application // nil if that had ended when a node reported the container
	room     *scheduler.Placement
	stopping *yarnpb.Exit  // what its node has been told to end it with
	lingers  bool          // it is a master that outlives its application
	granted  time.Duration // at this age of the leader
	unproven bool          // it may never have been started
}

// grant makes a container of a placement, and hands it to whoever starts it.
func (l *leader) grant(room *scheduler.Placement) {
	app, node := l.running[room.App], l.nodes[room.Node]
	app.lastContainer++
	id := yarn.ContainerID{Attempt: app.attempt, Epoch: l.ids.Epoch, Number: app.lastContainer}
	c := &container{app: app, room: room, granted: l.age, unproven: !room.Master, Container: &yarnpb.Container{
		Id: id.String(), Node: node.Address, NodeWebAddress: node.WebAddress, Rack: node.Rack, Priority: room.Priority,
		User: app.record.Submission.User, Size: wireResource(room.Size), Https: l.Credential != nil,
		VouchedMs: app.record.VouchedMs, Serials: app.record.Serials,
	}}
	l.track(c)
	grant := &yarnpb.Grant{Container: c.Container, Signature: yarn.Sign(node.link.grantKey, c.Container), LastResort: room.LastResort}
	if node.link.tokenKey != nil && !room.Master {
		grant.NodePassword = hadoopyarn.NodePassword(node.link.tokenKey, c.Container)
	}
	if room.Master {
		app.master = c.Id
		app.events.Push(event{granted: grant})
	} else {
		app.session.outbox.Push(&yarnpb.Allocation{Granted: []*yarnpb.Grant{grant}})
	}
}

// adopt counts the room of a container that a node reports as running. One that this leader or its master has given up is stopped.
func (l *leader) adopt(n *node, running *yarnpb.Container) {
	if known := l.containers[running.Id]; known != nil {
		if known.stopping != nil {
			n.order(&yarnpb.NodeOrder{Stop: []*yarnpb.Exit{known.stopping}})
		}
		return
	}
	id, err := yarn.ParseContainer(running.Id)
	if err != nil || running.Node != n.Address {
		return
	}
	name := id.Attempt.Application.String()
	app := l.running[name]
	kind := scheduler.Kind{Size: resourceOf(running.Size), Master: app != nil && app.master == running.Id}
	c := &container{Container: running, app: app, room: &scheduler.Placement{App: name, Node: n.Address, Kind: kind}}
	l.scheduler.Occupy(c.room)
	l.track(c)
	switch {
	case app == nil || app.attempt != id.Attempt || app.exits[c.Id] != nil:
		l.stop(c, "the resource manager has given it up")
	case app.session == nil || kind.Master:
	case app.session.unreported[c.Id]:
		delete(app.session.unreported, c.Id)
	default:
		l.stop(c, "its master has released it")
	}
}

func (l *leader) track(c *container) {
	c.room.Container = c.Id
	l.containers[c.Id], l.nodes[c.Node].containers[c.Id] = c, c
	if c.app != nil {
		c.app.containers[c.Id] = c
		c.app.visit(c.Node)
		c.app.meter.add(c.Size, +1, time.Now())
	}
}

func (l *leader) untrack(c *container) {
	l.scheduler.Release(c.room)
	delete(l.containers, c.Id)
	delete(l.nodes[c.Node].containers, c.Id)
	if c.app != nil {
		delete(c.app.containers, c.Id)
		c.app.meter.add(c.Size, -1, time.Now())
	}
}

// stop has a container's node end it, through no fault of its own.
func (l *leader) stop(c *container, why string) { l.stopAs(c, yarn.ExitAborted, why) }

// stopAs has a container's node end it. The room comes back with the node's report, even if it was never started.
func (l *leader) stopAs(c *container, status int32, why string) {
	if c.stopping == nil {
		c.stopping = &yarnpb.Exit{Container: c.Id, Status: status, Diagnostics: why}
		l.nodes[c.Node].order(&yarnpb.NodeOrder{Stop: []*yarnpb.Exit{c.stopping}})
	}
}

// linger lets a master run on for a while after its application has ended, to answer its clients and clean up.
func (l *leader) linger(master *container, patience time.Duration) {
	master.lingers = true
	time.AfterFunc(patience, func() {
		defer l.lock()()
		if l.containers[master.Id] == master {
			l.stop(master, "its application has ended")
		}
	})
}

// revokeUnused has the nodes take back the grants that are overdue, since only they know which have been used.
func (l *leader) revokeUnused(expiry time.Duration) {
	for _, c := range l.containers {
		if c.unproven && l.age-c.granted > expiry {
			c.unproven = false
			why := fmt.Sprintf("its master did not start it within %s (%v)", conf.GrantExpiry.Name, expiry)
			l.nodes[c.Node].order(&yarnpb.NodeOrder{Revoke: []*yarnpb.Exit{{Container: c.Id, Status: yarn.ExitAborted, Diagnostics: why}}})
		}
	}
}
