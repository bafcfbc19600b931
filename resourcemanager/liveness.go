package resourcemanager

import (
	"fmt"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// livenessTick is what silence is counted in, so that nothing expires because the leader was paused.
	livenessTick = 250 * time.Millisecond

	// revokeInterval is how often all containers are looked at.
	revokeInterval = 4 * livenessTick

	// startPatience is the least that a master gets for its first word, since its files are fetched before that.
	startPatience = 10 * time.Minute
)

// expire gives up on whatever has been waited for long enough.
func (l *leader) expire() error {
	nodeExpiry, masterExpiry, grantExpiry := conf.NodeExpiry.Get(l.Settings), conf.MasterExpiry.Get(l.Settings), conf.GrantExpiry.Get(l.Settings)
	for wake.Sleep(l.term.Context(), livenessTick) {
		l.mu.Lock()
		if l.age += livenessTick; l.age%revokeInterval == 0 {
			l.revokeUnused(grantExpiry)
		}
		changed := false
		for _, n := range l.nodes {
			l.evictIfDue(n)
			changed = l.expireNode(n, nodeExpiry) || changed
		}
		// To a new leader, every node that has not attached has been away since its election.
		recovered := l.age > nodeExpiry
		for _, app := range l.running {
			if l.expireMaster(app, masterExpiry); recovered && !l.recovered {
				l.checkMaster(app)
				l.checkHeld(app)
			}
		}
		if recovered && !l.recovered {
			l.closeRoll()
		}
		l.recovered = recovered
		if l.mu.Unlock(); changed {
			l.changed.Broadcast()
		}
	}
	return nil
}

// expireMaster counts a tick of a master's silence, and replaces one that is paused, hung or cut off.
func (l *leader) expireMaster(app *application, least time.Duration) {
	if app.master == "" {
		return
	}
	expiry := max(least, time.Duration(app.record.Submission.SilenceMs)*time.Millisecond)
	if app.silence += livenessTick; app.silence <= expiry || !app.heard && app.silence <= startPatience {
		return
	}
	why := fmt.Sprintf("it was silent for longer than %s (%v)", conf.MasterExpiry.Name, expiry)
	exit := &yarnpb.Exit{Container: app.master, Status: yarn.ExitSilent, Diagnostics: why}
	if node := l.absentNodeOf(app); node != "" {
		exit.Status, exit.Diagnostics = yarn.ExitAborted, why+", and so was its node manager, "+node
	}
	// Its room stays taken until its node has stopped it, which the next attempt asks for.
	app.master = ""
	app.events.Push(event{masterExit: exit})
}

// absentNodeOf returns the address of the node of an application's master, if that is not attached.
func (l *leader) absentNodeOf(app *application) string {
	master := app.record.Master
	if n := l.nodes[master.GetNode()]; app.master != master.GetId() || n != nil && n.link != nil {
		return ""
	}
	return master.GetNode()
}

// checkMaster gives up on an earlier leader's master that no node has reported.
func (l *leader) checkMaster(app *application) {
	if app.master != "" && l.containers[app.master] == nil {
		l.giveUp(app.master, "it was lost with its node manager")
	}
}

// checkHeld does the same for the containers that such a master holds.
func (l *leader) checkHeld(app *application) {
	if app.session == nil {
		return
	}
	for id := range app.session.unreported {
		l.giveUp(id, "no node manager has reported it to the new resource manager")
	}
}
