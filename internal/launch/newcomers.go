package launch

import (
	"context"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/daemon"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// keepListings has this daemon add to its home's settings the masters that join from other homes, until ctx ends. Commands
// and Hadoop's clients have no other way to them once the first is down, and a master that were wiped would otherwise
// take itself for alone and found a new group. Nothing waits for that: it may be waiting for the home, which a stop holds.
func (i Instance) keepListings(ctx context.Context, config daemon.Config) {
	if i.Kind.Members != nil {
		go i.Kind.listNewcomers(ctx, i.Home, config, []string{config.Advertised.Service})
		return
	}
	if conf.Joined.Get(config.Settings) == "" {
		return
	}
	for _, kind := range []*Kind{Namenode, ResourceManager} {
		if members, err := kind.Members(config.Settings); err == nil && kind.IsNamed(config.Settings) {
			go kind.listNewcomers(ctx, i.Home, config, conf.Services(members))
		}
	}
}

func (k *Kind) listNewcomers(ctx context.Context, home string, config daemon.Config, known []string) {
	members, err := rpc.NewGroup(rpc.GroupConfig{Addresses: known, Credential: config.Credential})
	if err != nil {
		return // nor can the daemon use those addresses
	}
	defer members.Close()
	members.FollowSeats(ctx, func(seats []*raftpb.Seat) {
		voters := slices.DeleteFunc(slices.Clone(seats), func(s *raftpb.Seat) bool { return !s.Votes })
		// Settings that do not list the member that this daemon started from are not the ones that it runs on.
		lacking := func(stored conf.Settings) (listed group, lacks bool) {
			listed, _ = k.group(home, stored)
			isNew := func(s *raftpb.Seat) bool { return listed.at(s.Address).Service == "" }
			return listed, listed.at(known[0]).Service != "" && slices.ContainsFunc(voters, isNew)
		}
		stored, _ := conf.ReadDir(conf.Dir(home)) // it is read again under the lock
		if _, lacks := lacking(stored); !lacks {
			return
		}
		err := withHome(home, func(stored conf.Settings) error {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // other commands wait meanwhile
			defer cancel()
			if listed, lacks := lacking(stored); lacks && ctx.Err() == nil {
				return k.store(home, stored, listed.with(ctx, config.Settings, voters))
			}
			return nil
		})
		if err != nil && ctx.Err() == nil {
			config.Log.Warn("the settings lack a "+k.Name+" that has joined; add it there", "reason", err)
		}
	})
}
