package launch

import (
	"context"
	"fmt"
	"slices"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
)

// Join lists this master in its home's settings, after the members of the group of the one at address. Run then has it join them.
func (i Instance) Join(ctx context.Context, address string, overrides conf.Settings) error {
	return withHome(i.Home, func(stored conf.Settings) error {
		settings := stored.With(overrides)
		credential, err := auth.Load(settings)
		if err != nil {
			return err
		}
		status, err := reach(ctx, credential, i.Kind, address)
		if err != nil {
			return err
		}
		shared := conf.Settings(status.Settings).With(nil)
		if shared[i.Kind.Web.Name] == "" || len(status.Seats) == 0 {
			return fmt.Errorf("what answers at %s is no %s in a group", address, i.Kind.Name)
		}
		delete(shared, i.Kind.Web.Name)
		before, err := i.Kind.members(i.Home, stored, status.Seats)
		if err == nil && i.Kind == Namenode {
			err = checkSameCluster(i.Home, stored, shared, address)
		}
		if err != nil || slices.Contains(before.here(), i) { // it has joined before
			return err
		}
		self, err := i.newSeat(stored, overrides)
		if err != nil {
			return err
		}
		after := slices.DeleteFunc(before.only(ctx, settings, status.Seats), func(s seat) bool { return rpc.SameAddress(s.Service, self.Service) })
		if len(after) == 0 {
			return errOnlyMember(i.Kind, self.Service)
		}
		if err := conf.UpdateDir(conf.Dir(i.Home), shared.With(stored)); err != nil {
			return err
		}
		return i.Kind.store(i.Home, stored, append(after, self))
	})
}

func errOnlyMember(kind *Kind, address string) error {
	return fmt.Errorf("the group's only %s is at %s, where this one would be; choose another address with -D %s=HOST:PORT", kind.Name, address, kind.Service.Name)
}

// newSeat gives a daemon the addresses that it is to have, and checks that they are free.
func (i Instance) newSeat(stored, overrides conf.Settings) (s seat, err error) {
	settings, err := i.settings(stored)
	if err != nil {
		return s, err
	}
	s = i.seat()
	for _, each := range []struct {
		key     conf.Key[string]
		address *string
	}{{i.Kind.Service, &s.Service}, {i.Kind.Web, &s.Web}} {
		*each.address, _ = i.address(each.key, settings.With(overrides))
		if err := tryPort(settings.With(overrides), *each.address, each.key); err != nil {
			return s, err
		}
	}
	return s, nil
}
