package trash

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
)

// Clock has two readings: the wall clock's, and the time of a daemon's start plus what has elapsed since. They part when
// the clock is set, and nothing says which is right. So checkpoints are named by the later and expired by the earlier.
type Clock struct {
	Started time.Time // as time.Now gave it
	Wall    func() time.Time
}

func (c Clock) read() (earlier, later time.Time) {
	wall, steady := c.Wall().Round(0), c.Started.Add(time.Since(c.Started)).Round(0) // Round has them compare by date
	if wall.Before(steady) {
		return wall, steady
	}
	return steady, wall
}

// Tend checkpoints and expires every user's trash on schedule, until ctx ends. It returns at once if there is no trash.
func Tend(ctx context.Context, settings conf.Settings, credential *auth.Credential, clock Clock, log *slog.Logger) error {
	retention := Retention(settings)
	if retention == 0 {
		return nil
	}
	period := min(retention, cmp.Or(time.Duration(conf.TrashCheckpointMinutes.Get(settings))*time.Minute, retention))
	fsys, err := client.NewFS(client.Config{Settings: settings, Credential: credential, User: conf.Account(), Patient: true})
	if err != nil {
		return err
	}
	defer fsys.Close()
	// The first round makes up for any that fell between two leaders.
	for ctx.Err() == nil {
		if err := Sweep(fsys.WithContext(ctx), clock, retention); err != nil && ctx.Err() == nil {
			log.Warn("some trash is left for the next round", "error", err)
		}
		wake.Sleep(ctx, time.Until(time.Now().Truncate(period).Add(period)))
	}
	return nil
}

// Sweep is one round of Tend. It goes on past a trash that fails.
func Sweep(fsys *client.FS, clock Clock, retention time.Duration) (failures error) {
	for home, err := range fsys.List(homes) {
		if err != nil {
			return errors.Join(failures, fault.UnlessAbsent(err))
		}
		can := Of(fsys, home.Name())
		if _, err := fsys.Info(can.dir); fault.UnlessAbsent(err) == nil && err != nil {
			continue // which spares the log an entry for each user without a trash
		}
		earlier, later := clock.read()
		failures = errors.Join(failures, can.Expire(earlier.Add(-retention)), can.Checkpoint(later))
	}
	return failures
}
