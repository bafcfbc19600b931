package resourcemanager

import (
	"cmp"
	"context"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/scheduler"
)

// maxLinger bounds how long a master holds its room after its application has ended.
const maxLinger = 10 * time.Minute

// masterService is the front door for application masters.
type masterService struct {
	yarnpb.UnimplementedMastersServer
	m *manager
}

func (s masterService) Allocate(stream yarnpb.Masters_AllocateServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	_, err = asLeader(stream.Context(), s.m, func(ctx context.Context, l *leader) (any, error) {
		ctx, hangUp := context.WithCancelCause(ctx)
		defer hangUp(nil)
		session, err := l.beginSession(ctx, first, hangUp)
		if err != nil {
			return nil, err
		}
		defer session.leave()
		if err := session.update(first); err != nil {
			return nil, err
		}
		return nil, rpc.Duplex(ctx, stream.Recv, session.update, rpc.Forward(session.outbox, stream.Send))
	})
	return err
}

func (s masterService) Finish(ctx context.Context, r *yarnpb.FinishRequest) (*yarnpb.Report, error) {
	attempt, err := yarn.ParseAttempt(r.Attempt)
	if err = cmp.Or(err, yarn.RequireContainer(ctx, attempt.Application), checkRecord("status", r)); err != nil {
		return nil, err
	}
	v := &verdict{state: yarnpb.State_FAILED, status: r.Status, own: true, url: r.Url, linger: min(maxLinger, time.Duration(r.LingerMs)*time.Millisecond)}
	if r.Succeeded {
		v.state = yarnpb.State_SUCCEEDED
	} else if r.Killed {
		v.state = yarnpb.State_KILLED
	}
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.Report, error) {
		return l.conclude(ctx, attempt.Application.String(), attempt.Number, v)
	})
}

// session is a master's connection. Asks last only as long as it does.
type session struct {
	l          *leader
	app        *application
	outbox     *wake.Queue[*yarnpb.Allocation]
	hangUp     context.CancelCauseFunc
	othersWait bool
	unreported map[string]bool // containers that the master has from an earlier leader, and that no node has reported yet
}

// beginSession settles what an earlier session may have lost in flight: grants that the master never got, and exits.
func (l *leader) beginSession(ctx context.Context, first *yarnpb.MasterUpdate, hangUp context.CancelCauseFunc) (*session, error) {
	attempt, err := yarn.ParseAttempt(first.Attempt)
	if err = cmp.Or(err, yarn.RequireContainer(ctx, attempt.Application), checkRecord("registration", first.Registration)); err != nil {
		return nil, err
	}
	defer l.lock()()
	app := l.running[attempt.Application.String()]
	if app == nil || app.attempt != attempt || app.master == "" {
		return nil, fault.Superseded.Errorf("%s has been replaced, or its application has ended", attempt)
	}
	l.endSession(app, fault.Unavailable.Errorf("the master has opened another session"))
	app.session = &session{l: l, app: app, outbox: wake.NewQueue[*yarnpb.Allocation](), hangUp: hangUp, unreported: map[string]bool{}}
	welcome, held := &yarnpb.Allocation{OthersWait: new(false)}, map[string]bool{app.master: true}
	for _, id := range first.Held {
		if held[id] = true; app.exits[id] != nil {
			welcome.Exited = append(welcome.Exited, app.exits[id].Exit)
		} else if c, err := yarn.ParseContainer(id); err == nil && c.Attempt == attempt && l.containers[id] == nil {
			app.session.unreported[id] = true
		}
	}
	for id := range app.exits {
		if !held[id] {
			l.heard(app, id)
		}
	}
	for _, c := range app.containers {
		if !held[c.Id] {
			l.stop(c, "its master does not know of it")
		}
	}
	app.session.outbox.Push(welcome)
	if l.recovered {
		l.checkHeld(app)
	}
	if first.Registration != nil {
		app.events.Push(event{registered: &registration{attempt.Number, first.Registration}})
	}
	app.heard, app.silence = true, 0
	return app.session, nil
}

// endSession drops an application's asks, and hangs up on its master. The caller holds the lock.
func (l *leader) endSession(app *application, why error) {
	l.scheduler.ClearAsks(app.name())
	if app.session != nil {
		app.session.hangUp(why)
		app.session = nil
	}
}

func (s *session) leave() {
	defer s.l.lock()()
	if s.app.session == s {
		s.l.endSession(s.app, nil)
	}
}

func (s *session) update(update *yarnpb.MasterUpdate) error {
	if err := checkRecord("status", update.Status); err != nil {
		return err
	}
	l, app := s.l, s.app
	defer l.lock()()
	if app.session != s {
		return nil
	}
	app.heard, app.silence = true, 0
	if err := l.ask(app.name(), update.Asks); err != nil {
		return err
	}
	for _, id := range update.Release {
		delete(s.unreported, id)
		if c := app.containers[id]; c != nil {
			l.stop(c, "its master has released it")
		}
	}
	for _, id := range update.Heard {
		l.heard(app, id)
	}
	if update.Status != nil {
		app.status = update.Status
		app.touch()
	}
	return nil
}

// ask tells the scheduler of each run of one kind together.
func (l *leader) ask(app string, asks []*yarnpb.Ask) error {
	kindOf := func(ask *yarnpb.Ask) scheduler.Kind {
		return scheduler.Kind{Priority: ask.Priority, Size: resourceOf(ask.Size)}
	}
	for len(asks) > 0 {
		kind := kindOf(asks[0])
		if err := cmp.Or(checkSize(asks[0].Size), l.scheduler.AdmitKind(app, kind)); err != nil {
			return err
		}
		var preferences []scheduler.Preference
		for ; len(asks) > 0 && kindOf(asks[0]) == kind; asks = asks[1:] {
			if ask := asks[0]; ask.Location == yarn.AnyLocation {
				l.scheduler.Ask(app, kind, int(ask.Count))
				l.scheduler.Avoid(app, kind, ask.Avoid)
			} else {
				preferences = append(preferences, scheduler.Preference{Location: ask.Location, Count: ask.Count})
			}
		}
		l.scheduler.Prefer(app, kind, preferences...)
	}
	return nil
}

// tellOthersWait may be called on a nil session. The caller holds the lock.
func (s *session) tellOthersWait(othersWait bool) {
	if s != nil && s.othersWait != othersWait {
		s.othersWait = othersWait
		s.outbox.Push(&yarnpb.Allocation{OthersWait: &othersWait})
	}
}
