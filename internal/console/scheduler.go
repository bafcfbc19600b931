package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/console/ui"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// schedulerPatience is how long a page waits for a resource manager that leads. An election takes far less.
const schedulerPatience = 5 * time.Second

func (c *Console) routeScheduler() {
	const application = "/applications/{application}"
	c.page(ui.Applications.Path, ui.Applications, scheduled(showApplications))
	c.page(application, ui.Applications, scheduled(showApplication))
	c.page(application+"/{tab}", ui.Applications, scheduled(showApplication))
	c.page(application+"/logs/{container}", ui.Applications, scheduled(showLog))
	c.change(application+"/kill", scheduled(kill))
	c.page(ui.Queues.Path, ui.Queues, scheduled(showQueues))
	c.page(ui.Nodes.Path, ui.Nodes, scheduled(showNodes))
	c.page(ui.Nodes.Path+"/{node}", ui.Nodes, scheduled(showNode))
}

// inquiry is a request that needs the resource managers.
type inquiry struct {
	*request
	apps    *client.Applications
	shortly context.Context // ends with the request, or with schedulerPatience
}

// scheduled makes a client for each request, since the scheduler may have been started or moved since this daemon was.
func scheduled[T any](handle func(inquiry) (T, error)) func(*request) (T, error) {
	return func(r *request) (none T, err error) {
		if has, err := r.console.hasScheduler(); !has {
			return none, cmp.Or(err, errNoScheduler)
		}
		apps, err := client.NewApplications(r.clientConfig())
		if err != nil {
			return none, err
		}
		defer apps.Close()
		ctx, cancel := context.WithTimeout(r.ctx, schedulerPatience)
		defer cancel()
		result, err := handle(inquiry{r, apps, ctx})
		if _, known := errors.AsType[explained](err); known {
			return result, err
		}
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			err = explained{fault.Unavailable, ui.Notice{
				Title: "No resource manager leads", Remedy: "A majority of them must be up. `gyarn start` restarts those that are down.",
			}}
		case errors.Is(err, fault.Unavailable):
			err = explained{err, ui.Notice{Title: "The scheduler does not answer", Remedy: "Files can be used without it. This page keeps trying."}}
		}
		return result, err
	}
}

var errNoScheduler error = explained{fault.Unavailable, ui.Notice{
	Tone: ui.Neutral, Title: "No scheduler has been started", Remedy: "Files can be used without one. For jobs, run `gyarn start`.",
}}

// hasScheduler reads the settings anew, since one may have been started after this daemon.
func (c Config) hasScheduler() (bool, error) {
	settings, err := conf.LoadWith(c.Settings)
	return err == nil && conf.CheckScheduler(settings) == nil, err
}

func (r *request) clientConfig() client.Config {
	return client.Config{Settings: r.console.Settings, Credential: r.console.Credential, User: r.user}
}

// amount is memory and cores, as the pages show them.
type amount struct{ *yarnpb.Resource }

func (a amount) Memory() string { return ui.Bytes(a.GetMemoryMb() << 20) }

func (a amount) IsZero() bool { return a.GetMemoryMb() == 0 && a.GetVcores() == 0 }

func (a amount) String() string {
	if a.IsZero() {
		return "–"
	}
	return a.Memory() + ", " + ui.Plural(a.GetVcores(), "core")
}

// load is what is used of some room.
type load struct{ Used, Room amount }

func (l load) Memory() ui.Meter {
	label := fmt.Sprintf("%s of %s", l.Used.Memory(), l.Room.Memory())
	return ui.Meter{Label: label, Whole: l.Room.GetMemoryMb(), Shares: []ui.Share{{Tone: ui.Accent, Value: l.Used.GetMemoryMb()}}}
}

func (l load) Cores() ui.Meter {
	label := fmt.Sprintf("%d of %d", l.Used.GetVcores(), l.Room.GetVcores())
	return ui.Meter{Label: label, Whole: l.Room.GetVcores(), Shares: []ui.Share{{Tone: ui.Accent, Value: l.Used.GetVcores()}}}
}

func badgeOf[State comparable](badges map[State]ui.Badge, state State) ui.Badge {
	return cmp.Or(badges[state], ui.Badge{Tone: ui.Neutral, Text: "Unknown"})
}
