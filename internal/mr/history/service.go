package history

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
)

// maxRecent is how many history files are held in memory, since a client asks several things of each.
const maxRecent = 8

// Service is the job history server. It is a mere client of the cluster, so every resource manager can run one, leader or not.
type Service struct {
	daemon       daemon.Config
	applications *client.Applications

	mu     sync.Mutex
	recent []*Job
}

// NewService returns a service that must be Run.
func NewService(config daemon.Config) (*Service, error) {
	applications, err := client.NewApplications(client.Config{Settings: config.Settings, Credential: config.Credential, Patient: true})
	return &Service{daemon: config, applications: applications}, err
}

// reader reads as the superuser. The file system may have been started or moved since this was, so it is looked up each time.
func (s *Service) reader() Reader {
	return Reader{s.applications, client.Config{Settings: s.daemon.Settings, Credential: s.daemon.Credential, User: conf.Account()}}
}

// Type is that of the applications which the service speaks for.
func (*Service) Type() string { return mr.ApplicationType }

// Run removes old history until ctx ends, and then closes the service.
func (s *Service) Run(ctx context.Context) error {
	defer s.applications.Close()
	retention := conf.HistoryRetention.Get(s.daemon.Settings)
	// The first round is soon, or a resource manager that is restarted often would never have one.
	for pause := time.Minute; wake.Sleep(ctx, min(pause, retention)); pause = time.Hour {
		if err := s.reader().tidy(ctx, time.Now().Add(-retention)); err != nil && ctx.Err() == nil {
			s.daemon.Log.Warn("cannot remove the history of old jobs", "error", err)
		}
	}
	return nil
}

// recall judges its caller, since it reads as the superuser and keeps what it has read.
func (s *Service) recall(ctx context.Context, id yarn.ApplicationID) (*Job, error) {
	caller := yarn.CallerOf(ctx, s.daemon)
	s.mu.Lock()
	recent := s.recent
	s.mu.Unlock()
	if i := slices.IndexFunc(recent, func(job *Job) bool { return job.Report.Application == id.String() }); i >= 0 {
		return recent[i], caller.RequireOwner(id.String(), recent[i].Report.User)
	}
	job, err := s.reader().Job(ctx, id.String())
	if err == nil {
		err = caller.RequireOwner(id.String(), job.Report.User)
	}
	if err == nil && job.confirmed { // anybody can write a history under an id that is unknown, or yet to be issued
		s.mu.Lock()
		s.recent = append([]*Job{job}, s.recent[:min(len(s.recent), maxRecent-1)]...)
		s.mu.Unlock()
	}
	return job, err
}
