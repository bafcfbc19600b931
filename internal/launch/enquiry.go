package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// enquiry asks a namenode about its cluster.
type enquiry struct {
	credential *auth.Credential
	address    string
	patient    bool // it waits for a cluster that is not up
	out        io.Writer
}

type findings struct {
	settings conf.Settings
	seats    map[*Kind][]*raftpb.Seat // no resource managers' if there is no scheduler
}

const (
	askPatience = 5 * time.Second
	// schedulerPatience is how long after the file system a cluster that is just coming up is expected to get its scheduler.
	schedulerPatience = 20 * time.Second
)

var errNoScheduler = fault.Unavailable.Errorf("the cluster has no scheduler yet; run `gyarn start` on its first host")

func (e enquiry) survey(ctx context.Context, needsScheduler bool) (findings, error) {
	var told string
	var expected time.Time
	for {
		found, err := e.ask(ctx)
		if err != nil {
			expected = time.Now().Add(schedulerPatience)
		} else if found.seats[ResourceManager] == nil && (needsScheduler || time.Now().Before(expected)) {
			err = errNoScheduler
		}
		if !e.patient || !rpc.Retryable(err) {
			return found, err
		}
		if err.Error() != told {
			told = err.Error()
			fmt.Fprintln(e.out, "Waiting, since", told)
		}
		if !wake.Sleep(ctx, 250*time.Millisecond) {
			return found, context.Cause(ctx)
		}
	}
}

func (e enquiry) ask(ctx context.Context) (found findings, err error) {
	namenodes, err := e.seatsAt(ctx, Namenode, e.address)
	if err != nil {
		return found, err
	}
	found.seats = map[*Kind][]*raftpb.Seat{Namenode: namenodes}
	if found.settings, err = e.settingsAt(ctx, e.address); err != nil {
		return found, err
	}
	for _, other := range namenodes { // this one may have joined before there was a scheduler
		if !conf.HasScheduler(found.settings) && !rpc.SameAddress(other.Address, e.address) {
			theirs, _ := e.settingsAt(ctx, other.Address)
			found.settings = theirs.With(found.settings)
		}
	}
	if !conf.HasScheduler(found.settings) {
		return found, nil
	}
	managers, err := conf.ManagerMembers(found.settings)
	if err != nil {
		return found, err
	}
	listing := conf.ListManagers(managers)
	maps.DeleteFunc(found.settings, func(name, _ string) bool { return listing[name] != "" && !conf.IsAdvice(name) }) // by their names in that home
	for _, m := range managers {
		if found.seats[ResourceManager], err = e.seatsAt(ctx, ResourceManager, m.Service); err == nil {
			return found, nil
		}
	}
	for _, m := range managers { // the scheduler is stopped
		found.seats[ResourceManager] = append(found.seats[ResourceManager], &raftpb.Seat{Address: m.Service, Votes: true})
	}
	return found, nil
}

// seatsAt returns the group as the member at address knows it.
func (e enquiry) seatsAt(ctx context.Context, kind *Kind, address string) ([]*raftpb.Seat, error) {
	status, err := reach(ctx, e.credential, kind, address)
	if err == nil && !slices.ContainsFunc(status.Seats, (*raftpb.Seat).GetVotes) {
		err = fault.Unavailable.Errorf("the %s at %s is in no group yet", kind.Name, address)
	}
	return status.GetSeats(), err
}

func (e enquiry) settingsAt(ctx context.Context, address string) (conf.Settings, error) {
	conn, err := rpc.Dial(e.credential, address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	limited, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	reply, err := fspb.NewHostsClient(conn).Settings(limited, &fspb.SettingsRequest{})
	switch err = fault.FromGRPC(err); {
	case err != nil && limited.Err() != nil:
		return nil, fault.Unavailable.Errorf("the namenode at %s does not answer yet", address)
	case errors.Is(err, fault.Unsupported):
		return nil, errWrongPort(Namenode, address, "a resource manager's port")
	case err != nil:
		return nil, err
	}
	return reply.Settings, conf.Settings(reply.Settings).Check()
}
