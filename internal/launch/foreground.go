package launch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/wake"
)

// prepare does for a daemon in the foreground what Start does for others.
func (i Instance) prepare(ctx context.Context, overrides conf.Settings) error {
	if err := claimHome(i.Home); err != nil {
		return err
	}
	stored, err := conf.ReadDir(conf.Dir(i.Home))
	if err != nil {
		return err
	}
	switch i.Kind {
	case Datanode:
		err = i.awaitMaster(ctx, Namenode, stored, overrides)
	case NodeManager:
		err = i.awaitMaster(ctx, ResourceManager, stored, overrides)
	default:
		err = i.checkListed(stored.With(overrides))
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	return durable.MkdirAll(i.Dir())
}

// checkListed refuses a master that would found a group of its own.
func (i Instance) checkListed(settings conf.Settings) error {
	group, err := i.Kind.group(i.Home, settings)
	switch {
	case err != nil || slices.Contains(group.here(), i):
		return err
	case len(group.here()) == 0:
		return fmt.Errorf("none of the %ss in the settings, %s, is on %s; set %s to the host of one, or pass --join",
			i.Kind.Name, strings.Join(conf.Services(group.members()), ", "), conf.Host.Get(settings), conf.Host.Name)
	}
	return fmt.Errorf("the settings name %d %ss, and there is no %s among them; `%s start --%[2]ss 3` makes a larger group", len(group), i.Kind.Name, i, i.Kind.Program)
}

// awaitMaster holds a worker back until its home has a master or names one, or ctx ends. It would otherwise serve whoever has the default port.
func (i Instance) awaitMaster(ctx context.Context, master *Kind, stored, overrides conf.Settings) error {
	isKnown := func(stored conf.Settings) bool {
		own, _ := Instances(i.Home, master)
		settings, err := i.settings(stored.With(overrides))
		return err != nil || len(own) > 0 || master.IsNamed(settings) // Run reports the error
	}
	if isKnown(stored) {
		return nil
	}
	if _, err := i.Rehearse(stored.With(overrides)); err != nil {
		return err
	}
	key := conf.DefaultFS.Name
	if master == ResourceManager {
		key = conf.ManagerAddress.Name
	}
	fmt.Fprintf(os.Stderr, "Waiting, since %s has no %s and names none; run `%s %[2]s` in that home, or set %[4]s\n", i.Home, master.Name, master.Program, key)
	for known := false; !known && wake.Sleep(ctx, 100*time.Millisecond); {
		// The lock lets a start finish first.
		if err := withHome(i.Home, func(stored conf.Settings) error { known = isKnown(stored); return nil }); err != nil {
			return err
		}
	}
	return nil
}
