package resourcemanager

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// watchPatience is how long Watch holds a call when nothing changes.
	watchPatience = time.Second

	// nodePatience is how long after an election a leader without nodes expects them.
	nodePatience = time.Second

	// leastMemoryMB bounds how many containers a node can be given.
	leastMemoryMB = 16

	// maxRecord bounds a submission and a status, each of which enters the log.
	maxRecord = 256 << 10
)

// applicationService is the front door for clients.
type applicationService struct {
	yarnpb.UnimplementedApplicationsServer
	m *manager
}

func (s applicationService) New(ctx context.Context, _ *yarnpb.NewRequest) (*yarnpb.NewReply, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.NewReply, error) {
		reply := l.newApplication(ctx)
		return reply, l.claim(auth.PeerOf(ctx), reply.Application)
	})
}

func (s applicationService) Submit(ctx context.Context, submission *yarnpb.Submission) (*yarnpb.Report, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.Report, error) { return l.submit(ctx, submission) })
}

func (s applicationService) Watch(ctx context.Context, r *yarnpb.WatchRequest) (*yarnpb.Report, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.Report, error) {
		report, err := l.await(ctx, r.Application, watchPatience, func(app *application) bool { return app.version != r.Version })
		if err != nil {
			return nil, err
		}
		return shownTo(yarn.CallerOf(ctx, l), report), nil
	})
}

func (s applicationService) Kill(ctx context.Context, r *yarnpb.KillRequest) (*yarnpb.Report, error) {
	return asLeader(ctx, s.m, func(ctx context.Context, l *leader) (*yarnpb.Report, error) {
		user, err := l.userOf(r.Application)
		if err = cmp.Or(err, yarn.CallerOf(ctx, l).RequireOwner(r.Application, user)); err != nil {
			return nil, err
		}
		return l.conclude(ctx, r.Application, 0, &verdict{state: yarnpb.State_KILLED, status: &yarnpb.Status{Diagnostics: r.Reason}})
	})
}

func (l *leader) userOf(name string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	app, err := l.find(name)
	if err != nil {
		return "", err
	}
	return app.record.Submission.User, nil
}

// awaitNodes keeps a leader that has just been elected from saying that there are none.
func (l *leader) awaitNodes(ctx context.Context) {
	l.changed.Until(ctx, nodePatience-time.Since(l.began), func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.nodes) > 0
	})
}

func (l *leader) newApplication(ctx context.Context) *yarnpb.NewReply {
	l.awaitNodes(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastSequence++
	reply := &yarnpb.NewReply{Application: yarn.ApplicationID{Time: l.ids.TimeMs, Sequence: l.lastSequence}.String()}
	var leaving []*yarnpb.Node
	for _, node := range l.nodes {
		if _, excluded := l.deadlineOf(node.Address); excluded {
			leaving = append(leaving, node.Node)
		} else {
			reply.Nodes = append(reply.Nodes, node.Node)
		}
	}
	if len(reply.Nodes) == 0 { // so that the application is submitted, and is told why it waits
		reply.Nodes = leaving
	}
	return reply
}

func checkRecord(what string, record proto.Message) error {
	if size := proto.Size(record); size > maxRecord {
		return fault.Invalid.Errorf("the %s has %d bytes, and the limit is %d; put large things in files", what, size, maxRecord)
	}
	return nil
}

func checkSize(size *yarnpb.Resource) error {
	if size.GetMemoryMb() < leastMemoryMB || size.GetVcores() < 0 {
		return fault.Invalid.Errorf("a container cannot have %v; the least is %d MB", resourceOf(size), leastMemoryMB)
	}
	return nil
}

func (l *leader) submit(ctx context.Context, s *yarnpb.Submission) (*yarnpb.Report, error) {
	if len(s.Master.GetCommand()) == 0 || s.User == "" {
		return nil, fault.Invalid.Errorf("a submission needs a user and its master's command")
	}
	if err := cmp.Or(checkRecord("submission", s), checkSize(s.MasterSize), l.checkSubmitter(auth.PeerOf(ctx), s)); err != nil {
		return nil, err
	}
	if err := l.accept(s, auth.PeerOf(ctx)); err != nil {
		return nil, err
	}
	return l.await(ctx, s.Application, forever, func(app *application) bool { return app.stored })
}

// accept admits a submission to its queue, unless it has been accepted before.
func (l *leader) accept(s *yarnpb.Submission, submitter auth.Peer) error {
	groups := conf.GroupsOf(s.User)
	l.refreshing.RLock()
	defer l.refreshing.RUnlock()
	defer l.lock()()
	if _, err := l.find(s.Application); err == nil {
		return nil
	}
	if err := l.chooseQueue(s, groups); err != nil {
		return err
	}
	now := time.Now().UnixMilli()
	record := &yarnpb.Application{Submission: s, SubmittedMs: now, Secret: []byte(rand.Text())}
	if err := l.vouch(record, submitter); err != nil {
		return err
	}
	return l.admit(record, false)
}

// conclude ends an application, unless it has ended already. A master passes its attempt's number; others pass 0.
func (l *leader) conclude(ctx context.Context, name string, attempt int32, v *verdict) (*yarnpb.Report, error) {
	if err := checkRecord("status", v.status); err != nil {
		return nil, err
	}
	l.mu.Lock()
	app, err := l.find(name)
	if err == nil && attempt != 0 && attempt < max(app.attempt.Number, app.record.Attempt) {
		err = fault.Superseded.Errorf("this master has been replaced")
	}
	if err == nil && !app.hasEnded() {
		app.events.Push(event{verdict: v})
	}
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return l.await(ctx, name, forever, (*application).hasEnded)
}

const forever = time.Duration(1<<63 - 1)

// await returns an application's report when a condition holds or patience has run out.
func (l *leader) await(ctx context.Context, name string, patience time.Duration, holds func(*application) bool) (*yarnpb.Report, error) {
	l.mu.Lock()
	app, err := l.find(name)
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	app.changed.Until(ctx, patience, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return holds(app)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.report(app), context.Cause(ctx)
}
