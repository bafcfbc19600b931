package resourcemanager

import (
	"testing"

	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

func TestMasterExpiresWithoutALookAtTheSettings(t *testing.T) {
	l := new(leader) // which has none
	app := &application{master: "m", heard: true, events: wake.NewQueue[event](), record: &yarnpb.Application{Submission: new(yarnpb.Submission)}}
	for tick := 1; tick <= 3; tick++ {
		l.expireMaster(app, 2*livenessTick)
		if events := app.events.Drain(); (len(events) == 1 && events[0].masterExit.Status == yarn.ExitSilent) != (tick == 3) {
			t.Errorf("tick %d gave %v", tick, events)
		}
	}
}
