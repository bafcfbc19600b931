package trash

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/wake"
)

// Tend checkpoints and expires every user's trash on schedule, until ctx ends. It returns at once if there is no trash.
func Tend(ctx context.Context, settings conf.Settings, log *slog.Logger) error {
	retention := Retention(settings)
	if retention == 0 {
		return nil
	}
	period := min(retention, cmp.Or(time.Duration(conf.TrashCheckpointMinutes.Get(settings))*time.Minute, retention))
	fsys, err := client.NewFS(client.Config{Settings: settings, User: conf.Account(), Patient: true})
	if err != nil {
		return err
	}
	defer fsys.Close()
	// The first round makes up for any that fell between two leaders.
	for ctx.Err() == nil {
		if err := Sweep(fsys.WithContext(ctx), time.Now(), retention); err != nil && ctx.Err() == nil {
			log.Warn("some trash is left for the next round", "error", err)
		}
		wake.Sleep(ctx, time.Until(time.Now().Truncate(period).Add(period)))
	}
	return nil
}

// Sweep is one round of Tend. It goes on past a trash that fails.
func Sweep(fsys *client.FS, now time.Time, retention time.Duration) (failures error) {
	for home, err := range fsys.List(homes) {
		if err != nil {
			return errors.Join(failures, unlessAbsent(err))
		}
		can := Of(fsys, home.Name())
		if _, err := fsys.Info(can.dir); unlessAbsent(err) == nil && err != nil {
			continue // which spares the log an entry for each user without a trash
		}
		failures = errors.Join(failures, can.Expire(now.Add(-retention)), can.Checkpoint(now))
	}
	return failures
}
