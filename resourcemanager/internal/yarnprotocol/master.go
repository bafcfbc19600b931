package yarnprotocol

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// linger is how long a master has, after its verdict, to answer its clients and delete its staging directory.
	linger = time.Minute

	// maxDiagnostics keeps a verdict within what the resource manager stores. Hadoop cuts at the same length.
	maxDiagnostics = 64 << 10
)

// attempt serves one connection of ApplicationMasterProtocol.
type attempt struct {
	*Door
	id yarn.AttemptID
}

func (d *Door) masterMethods(peer hadooprpc.Peer) (hadooprpc.Methods, error) {
	id, ok := yarn.AttemptOf(peer.Proven)
	if !ok {
		return nil, fault.Permission.Errorf("a master must present the token that its container was started with")
	}
	a := attempt{d, id}
	return hadooprpc.Methods{
		"registerApplicationMaster": handle(d, a.register),
		"allocate":                  handle(d, a.allocate),
		"finishApplicationMaster":   handle(d, a.finish),
	}, nil
}

// registered returns nil unless the master has registered with this leader, and is still listened to.
func (a attempt) registered() *master {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m := a.masters[a.id]; m != nil && m.Open.Err() == nil {
		return m
	}
	return nil
}

// register may be repeated, and then keeps the session with whatever waits in it.
func (a attempt) register(ctx context.Context, r *hadooppb.RegisterRequest) (*hadooppb.RegisterReply, error) {
	report, err := a.report(ctx, a.id.Application)
	if err != nil {
		return nil, err
	}
	largest, err := a.Largest(ctx, report.Queue)
	if err != nil {
		return nil, err
	}
	if m := a.registered(); m != nil {
		m.restartNumbering()
	} else if err := a.begin(ctx, r, report.Priority); err != nil {
		return nil, err
	}
	return &hadooppb.RegisterReply{
		Largest: hadoopyarn.Resource(largest), Queue: applicationReport(report).Queue, Types: resourceTypes(),
		Scheduled: []hadooppb.RegisterReply_Scheduled{hadooppb.RegisterReply_MEMORY, hadooppb.RegisterReply_CPU},
	}, nil
}

func (a attempt) begin(ctx context.Context, r *hadooppb.RegisterRequest, priority int32) error {
	session, err := a.Begin(ctx, &yarnpb.MasterUpdate{
		Attempt: a.id.String(), Registration: &yarnpb.Registration{Host: r.GetHost(), Port: r.GetPort(), Url: r.GetUrl()},
	})
	if err != nil {
		return err
	}
	m := newMaster(session, priority, a.store)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.masters[a.id] = m
	context.AfterFunc(session.Open, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.masters[a.id] == m {
			delete(a.masters, a.id)
		}
	})
	return nil
}

func (a attempt) allocate(ctx context.Context, r *hadooppb.AllocateRequest) (*hadooppb.AllocateReply, error) {
	if m := a.registered(); m != nil {
		reply, err := m.poll(ctx, r)
		if why, insists := errors.AsType[hopeless](err); insists {
			status := &yarnpb.Status{Diagnostics: "its master keeps asking for what it cannot have: " + why.Error()}
			_, err = a.Masters.Finish(ctx, &yarnpb.FinishRequest{Attempt: a.id.String(), Status: status})
			return nil, cmp.Or[error](err, hadoopyarn.Exception(invalidAsk, why))
		}
		return reply, err
	}
	report, err := a.report(ctx, a.id.Application)
	switch {
	case err != nil:
		return nil, err
	case report.Attempt != a.id.Number || report.FinishedMs != 0:
		return nil, fault.Superseded.Errorf("%s has been replaced, or its application has ended", a.id)
	}
	// Only here does it say whether the last leader's last reply has reached it.
	if err := a.store(ctx, &yarnpb.News{AfterReply: r.GetLastReply()}); err != nil {
		return nil, err
	}
	// On this one the master registers again, and repeats its asks, releases and blacklist.
	return nil, hadoopyarn.Exception("ApplicationMasterNotRegisteredException", fault.Invalid.Errorf("%s has not registered with this leader", a.id))
}

func (a attempt) store(ctx context.Context, news *yarnpb.News) error {
	news.Application = a.id.Application.String()
	return a.Store(ctx, news)
}

func (a attempt) finish(ctx context.Context, r *hadooppb.FinishRequest) (*hadooppb.Done, error) {
	diagnostics := r.GetDiagnostics()
	request := &yarnpb.FinishRequest{
		Attempt: a.id.String(), Succeeded: r.GetState() == hadooppb.Final_SUCCEEDED, Killed: r.GetState() == hadooppb.Final_KILLED,
		Status: &yarnpb.Status{Progress: 1, Diagnostics: diagnostics[:min(len(diagnostics), maxDiagnostics)]}, Url: r.GetUrl(), LingerMs: linger.Milliseconds(),
	}
	if state := r.GetState(); state == hadooppb.Final_UNDEFINED || state == hadooppb.Final_ENDED {
		request.Status.Diagnostics = cmp.Or(request.Status.Diagnostics, "its master has finished without saying whether it succeeded")
	}
	_, err := a.Masters.Finish(ctx, request)
	return &hadooppb.Done{Done: new(true)}, err
}
