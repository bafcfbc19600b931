package resourcemanager

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// scratchPatience is how long one visit to the file system may take.
	scratchPatience = 5 * time.Second

	sweepInterval = time.Second

	// prepareGrace is how long a client has to call Prepare again, and its last calls to the file system have to land.
	prepareGrace = 2 * time.Second
)

func (s applicationService) Prepare(submission *yarnpb.Submission, stream yarnpb.Applications_PrepareServer) error {
	if submission.User == "" {
		return fault.Invalid.Errorf("a submission needs a user")
	}
	_, err := asLeader(stream.Context(), s.m, func(ctx context.Context, l *leader) (any, error) {
		if err := l.checkSubmitter(auth.PeerOf(ctx), submission); err != nil {
			return nil, err
		}
		l.mu.Lock()
		l.preparing[submission.Application]++
		l.mu.Unlock()
		l.term.Go(func() error {
			<-ctx.Done()
			if wake.Sleep(l.term.Context(), prepareGrace) && l.isAbandoned(submission.Application) {
				l.keepTrying(func() bool { return l.sweep(submission) })
			}
			return nil
		})
		if err := stream.Send(&yarnpb.Prepared{}); err != nil {
			return nil, err
		}
		<-ctx.Done()
		return nil, context.Cause(ctx)
	})
	return err
}

// isAbandoned counts off one call of Prepare.
func (l *leader) isAbandoned(application string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.preparing[application]--; l.preparing[application] > 0 {
		return false
	}
	delete(l.preparing, application)
	_, err := l.find(application)
	return err != nil
}

func (l *leader) asUser(user string, visit func(*client.FS) error) error {
	fsys, err := client.NewFS(client.Config{Settings: l.Settings, Credential: l.Credential, User: user, Patient: true})
	if err != nil {
		return err
	}
	defer fsys.Close()
	ctx, cancel := context.WithTimeout(l.term.Context(), scratchPatience)
	defer cancel()
	return visit(fsys.WithContext(ctx))
}

// sweep removes a scratch directory. It returns false if that is worth trying again.
func (l *leader) sweep(s *yarnpb.Submission) bool {
	if s.Scratch == "" {
		return true
	}
	err := l.asUser(s.User, func(fsys *client.FS) error { return fsys.RemoveAll(s.Scratch) })
	if err != nil {
		l.Log.Warn("cannot remove an application's scratch directory", "application", s.Application, "error", err)
	}
	return isAnswer(err)
}

// keepTrying returns false if the term ends first.
func (l *leader) keepTrying(try func() bool) bool {
	for pause := sweepInterval; !try(); pause = min(2*pause, time.Minute) {
		if !wake.Sleep(l.term.Context(), pause) {
			return false
		}
	}
	return true
}

// settle removes an application's scratch directory, and then looks for its product, which can no longer appear.
// Unless it is done, the file system has not answered.
func (l *leader) settle(s *yarnpb.Submission, state yarnpb.State) (produced, done bool) {
	if done = l.sweep(s); !done || s.Product == nil || state == yarnpb.State_SUCCEEDED {
		return false, done
	}
	var info *client.FileInfo
	err := l.asUser(s.User, func(fsys *client.FS) (err error) {
		info, err = fsys.Info(s.Product.Path)
		return err
	})
	return err == nil && info.ID() == s.Product.FileId, isAnswer(err)
}

// isAnswer reports whether another try would end alike.
func isAnswer(err error) bool {
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, fault.NotDirectory)
}

// noteSettled records what settle has found.
func noteSettled(r *yarnpb.Application, produced bool) {
	if r.Submission.Scratch = ""; produced {
		r.Final, r.Status.Diagnostics = yarnpb.State_SUCCEEDED, ""
	}
}

// settleLater sees to an ended application whose record still names a scratch directory, as the next leader would.
func (l *leader) settleLater(app *application) {
	if record := app.record; record.Submission.Scratch != "" {
		l.term.Go(func() error {
			var produced bool
			if !l.keepTrying(func() (done bool) { produced, done = l.settle(record.Submission, record.Final); return done }) {
				return nil
			}
			return l.save(app, func(r *yarnpb.Application) { noteSettled(r, produced) })
		})
	}
}
