package resourcemanager

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/scheduler"
)

// maxExcused ends an application whose master seems to take its node down with it.
const maxExcused = 10

// application is guarded by the leader's lock. One goroutine, shepherd, takes it from state to state, and alone stores it.
type application struct {
	record  *yarnpb.Application // replaced, never changed
	stored  bool
	events  *wake.Queue[event]
	changed wake.Signal // of anything in its report
	version uint64

	attempt       yarn.AttemptID // the only one that is listened to; its number is 0 when there is none
	master        string         // that attempt's container, until it exits
	heard         bool           // from that master, or it may have been by an earlier leader
	silence       time.Duration  // of that master
	session       *session
	status        *yarnpb.Status
	waiting       string
	exits         map[string]*keptExit // of that attempt
	lastContainer int64
	excused       int32    // the shepherd's own; stored with the next attempt
	suspects      []string // the shepherd's own: nodes that later masters keep off

	containers map[string]*container // of all its attempts
	meter      meter
	nodes      []string        // that have had its containers, and so may have its files and logs; only appended to
	visited    map[string]bool // the same
}

// event is news for the shepherd. One field is set.
type event struct {
	granted    *yarnpb.Grant
	registered *registration
	newNode    bool
	masterExit *yarnpb.Exit
	verdict    *verdict
}

type registration struct {
	attempt int32
	*yarnpb.Registration
}

func (a *application) name() string { return a.record.Submission.Application }

func (a *application) hasEnded() bool { return a.record.Final != yarnpb.State_STATE_UNKNOWN }

func (a *application) touch() {
	a.version++
	a.changed.Broadcast()
}

func (a *application) visit(node string) {
	if !a.visited[node] {
		a.visited[node], a.nodes = true, append(a.nodes, node)
		a.touch()
		// Only the record tells the next leader of a node that is down by then. The first is stored with its master.
		if len(a.nodes) > 1 {
			a.events.Push(event{newNode: true})
		}
	}
}

func (a *application) setWaiting(why string) {
	if a.waiting != why {
		a.waiting = why
		a.touch()
	}
}

// admit starts to look after an application. The caller holds the lock.
func (l *leader) admit(record *yarnpb.Application, stored bool) error {
	id, err := yarn.ParseApplication(record.Submission.Application)
	if err != nil {
		return err
	}
	app := &application{
		record: record, stored: stored, status: record.Status, events: wake.NewQueue[event](), version: l.term.Number << 32,
		attempt: yarn.AttemptID{Application: id, Number: record.Attempt}, master: record.Master.GetId(), excused: record.Excused,
		heard:         record.Master != nil && (record.Registration != nil || !record.Submission.HadoopMaster),
		lastContainer: 1, // in any epoch, that number is a master's
		exits:         map[string]*keptExit{}, containers: map[string]*container{}, meter: meterOf(record.Usage), visited: map[string]bool{},
	}
	if app.hasEnded() {
		l.ended[app.name()], l.endedInOrder = app, append(l.endedInOrder, app.name())
		l.settleLater(app)
		return nil
	}
	for _, node := range record.Nodes {
		app.visit(node)
	}
	l.running[app.name()] = app
	l.scheduler.AddApp(app.name(), scheduler.App{Queue: record.Submission.Queue, User: record.Submission.User, Priority: record.Submission.Priority})
	l.term.Go(func() error { return l.shepherd(app) })
	return nil
}

// save stores a change to the record, and shows it once that is done.
func (l *leader) save(app *application, change func(*yarnpb.Application)) error {
	return l.saveThen(app, change, func() {})
}

// saveThen also calls then, under the lock, before anybody sees the change.
func (l *leader) saveThen(app *application, change func(*yarnpb.Application), then func()) error {
	record := proto.CloneOf(app.record)
	if !app.hasEnded() {
		l.mu.Lock()
		record.Usage, record.Nodes = app.meter.spent(), slices.Clip(app.nodes)
		l.mu.Unlock()
	}
	change(record)
	if err := l.store(&yarnpb.Command{Change: &yarnpb.Command_Put{Put: record}}); err != nil {
		return err
	}
	defer l.lock()()
	app.record, app.stored = record, true
	then()
	app.touch()
	return nil
}

func (l *leader) shepherd(app *application) error {
	if !app.stored {
		if err := l.save(app, func(*yarnpb.Application) {}); err != nil {
			return err
		}
	}
	if app.record.Master == nil {
		l.beginAttempt(app)
	}
	for ctx := l.term.Context(); ctx.Err() == nil; {
		for _, e := range app.events.Take(ctx) {
			if e.masterExit != nil {
				e.verdict = l.retry(app, e.masterExit)
			}
			if e.verdict != nil {
				return l.end(app, e.verdict)
			}
			var err error
			if e.granted != nil {
				err = l.launch(app, e.granted)
			} else if r := e.registered; r != nil && r.attempt == app.record.Attempt && !proto.Equal(r.Registration, app.record.Registration) {
				err = l.save(app, func(record *yarnpb.Application) { record.Registration = r.Registration })
			} else if e.newNode && l.hasUnstoredNodes(app) {
				err = l.save(app, func(*yarnpb.Application) {})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *leader) hasUnstoredNodes(app *application) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(app.nodes) > len(app.record.Nodes)
}

// endAttempt stops listening to the current master, and stops its containers. The caller holds the lock.
func (l *leader) endAttempt(app *application, why string) {
	for _, c := range app.containers {
		if !c.lingers {
			l.stop(c, why)
		}
	}
	l.endSession(app, fault.Superseded.Errorf("%s", why))
	app.attempt.Number, app.master, app.lastContainer = 0, "", 0
	clear(app.exits)
}

func (l *leader) beginAttempt(app *application) {
	defer l.lock()()
	l.endAttempt(app, "its master has been replaced")
	app.attempt.Number = app.record.Attempt + 1
	app.heard, app.silence = false, 0
	kind := scheduler.Kind{Size: resourceOf(app.record.Submission.MasterSize), Master: true}
	l.scheduler.Ask(app.name(), kind, 1)
	l.scheduler.Avoid(app.name(), kind, app.suspects)
}

// launch stores the attempt before it starts, so that no later leader gives its number to another.
func (l *leader) launch(app *application, grant *yarnpb.Grant) error {
	err := l.save(app, func(r *yarnpb.Application) {
		r.Attempt, r.Master, r.Registration, r.Excused = r.Attempt+1, grant.Container, nil, app.excused
		r.LaunchedMs = cmp.Or(r.LaunchedMs, time.Now().UnixMilli())
	})
	if err != nil {
		return err
	}
	defer l.lock()()
	switch c := l.containers[grant.Container.Id]; {
	case c == nil: // its exit is among the events
	case l.nodes[c.Node].link == nil:
		l.giveUp(c.Id, "its node manager went away before it could start")
	default:
		start := &yarnpb.StartRequest{Grant: grant, Launch: app.record.Submission.Master}
		if app.record.Submission.HadoopMaster {
			start.Launch = hadoopyarn.MasterLaunch(app.record, app.attempt)
		}
		l.nodes[c.Node].order(&yarnpb.NodeOrder{Start: []*yarnpb.StartRequest{start}})
	}
	return nil
}

// retry starts another attempt in place of a master that exited without a verdict, or gives the verdict itself.
func (l *leader) retry(app *application, exit *yarnpb.Exit) *verdict {
	l.Log.Warn("a master has exited", "container", exit.Container, "status", exit.Status, "diagnostics", exit.Diagnostics)
	if yarn.IsBlameless(exit.Status) && app.excused < maxExcused {
		app.excused++
	}
	if app.record.Attempt-app.excused < app.record.Submission.MaxAttempts {
		if exit.Status == yarn.ExitNotStarted || exit.Status == yarn.ExitSilent { // its node may be to blame
			app.suspects = append(app.suspects, app.record.Master.GetNode())
		}
		l.beginAttempt(app)
		return nil
	}
	return &verdict{state: yarnpb.State_FAILED, status: &yarnpb.Status{
		Diagnostics: fmt.Sprintf("the application's master failed %d times; the last time, %s", app.record.Attempt, exit.Diagnostics),
	}}
}

// find returns an application, running or ended. The caller holds the lock.
func (l *leader) find(name string) (*application, error) {
	if app := cmp.Or(l.running[name], l.ended[name]); app != nil {
		return app, nil
	}
	return nil, fault.NotExist.Errorf("the resource manager does not know %s", name)
}
