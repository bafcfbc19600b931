package client

import (
	"context"
	"iter"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// Applications submits and follows applications. It is safe for concurrent use.
//
// An application is a master: a command that runs in a container, and may ask for more with a [Master].
type Applications struct {
	managers *rpc.Group
	identity
	waiting func(reason string) // may be nil
}

// NewApplications returns a client that connects when it is first used.
func NewApplications(config Config) (*Applications, error) {
	id, err := config.resolve()
	if err != nil {
		return nil, err
	}
	group, err := rpc.Managers(id.settings, id.credential)
	if err != nil {
		return nil, err
	}
	group.Patient, group.Waiting = config.Patient, config.Waiting
	managers, err := rpc.NewGroup(group)
	if err != nil {
		return nil, err
	}
	return &Applications{managers, id, config.Waiting}, nil
}

// Close ends the connection. Applications run on.
func (a *Applications) Close() error {
	a.managers.Close()
	return nil
}

// User returns the name under which the calls are made.
func (a *Applications) User() string { return a.user }

// New returns an id for an application, and the nodes that it could run on.
func (a *Applications) New(ctx context.Context) (*yarnpb.NewReply, error) {
	return rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.New, &yarnpb.NewRequest{})
}

// Prepare has the resource manager delete the scratch directory of an application that is never submitted, as when this
// process is killed. Call it before making the directory, and always call done, once Submit has returned.
func (a *Applications) Prepare(ctx context.Context, application, scratch string) (done func(), err error) {
	request := &yarnpb.Submission{Application: application, User: a.user, Scratch: scratch}
	ctx, cancel := context.WithCancel(ctx)
	var holding sync.WaitGroup
	answered := make(chan error, 2)
	answer := sync.OnceFunc(func() { answered <- nil })
	holding.Go(func() {
		answered <- a.managers.Stay(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
			stream, err := yarnpb.NewApplicationsClient(conn).Prepare(ctx, request)
			for err == nil {
				if _, err = stream.Recv(); err == nil {
					answer()
				}
			}
			return err
		})
	})
	select {
	case err = <-answered:
	case <-time.After(preparePatience):
	}
	return func() { cancel(); holding.Wait() }, err
}

// preparePatience is how long Prepare waits for an answer. After that it goes on trying, and leaves it to Submit to
// say that no resource manager answers.
const preparePatience = time.Second

// Submit starts an application under an id from New. It sets the submission's user.
func (a *Applications) Submit(ctx context.Context, submission *yarnpb.Submission) (*yarnpb.Report, error) {
	submission.User = a.user
	return rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.Submit, submission)
}

// Kill ends an application, and returns its last report. That says how it ended, if it did so by itself first.
func (a *Applications) Kill(ctx context.Context, application, reason string) (*yarnpb.Report, error) {
	request := &yarnpb.KillRequest{Application: application, Reason: reason}
	return rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.Kill, request)
}

// Watch yields an application's report as soon as it changes, and every second or so, until the application has ended.
// An error ends it too.
func (a *Applications) Watch(ctx context.Context, application string) iter.Seq2[*yarnpb.Report, error] {
	return func(yield func(*yarnpb.Report, error) bool) {
		for version := uint64(0); ; {
			request := &yarnpb.WatchRequest{Application: application, Version: version}
			report, err := rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.Watch, request)
			if !yield(report, err) || err != nil || report.FinishedMs > 0 {
				return
			}
			version = report.Version
		}
	}
}

// Report describes a running or ended application as it is now.
func (a *Applications) Report(ctx context.Context, application string) (*yarnpb.Report, error) {
	request := &yarnpb.WatchRequest{Application: application}
	return rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.Watch, request)
}

// List returns the running and ended applications that match, oldest first. Their statuses have no details.
func (a *Applications) List(ctx context.Context, match *yarnpb.ListRequest) (reports []*yarnpb.Report, err error) {
	for request := proto.CloneOf(match); ; request.After = reports[len(reports)-1].Application {
		page, err := rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.List, request)
		if reports = append(reports, page.GetReports()...); !page.GetMore() {
			return reports, err
		}
	}
}

// Containers returns those that an application holds.
func (a *Applications) Containers(ctx context.Context, application string) ([]*yarnpb.Container, error) {
	request := &yarnpb.HeldRequest{Application: application}
	reply, err := rpc.Call(ctx, a.managers, yarnpb.NewApplicationsClient, yarnpb.ApplicationsClient.Held, request)
	return reply.GetContainers(), err
}
