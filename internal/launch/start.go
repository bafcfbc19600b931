package launch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/capacity"
	"github.com/gdfs/gdfs/internal/conf"
)

// Layer is storage or scheduling: a Raft group of masters, and workers.
type Layer struct{ Master, Worker *Kind }

// The layers.
var (
	DFS  = Layer{Namenode, Datanode}
	YARN = Layer{ResourceManager, NodeManager}
)

// Options are what Start is asked for. A count of 0 means as many as before, or else one.
type Options struct {
	Masters, Workers int
	NoWorkers        bool // now and at later starts
	FreePorts        bool
	Overrides        conf.Settings // stored in the site files
	Out              io.Writer

	join       bool   // a master of this home is added to a group that has none here
	executable string // of the daemons, if not this process's
}

const maxWorkers = 256

type start struct {
	Layer
	Options
	home     string
	stored   conf.Settings // in the site files
	settings conf.Settings // with the overrides
	group    group         // of masters, with those that are to be added and removed
	members  []*member     // the masters of this home, then the workers
}

// Start starts whichever daemons of the layer are not running, and returns once they serve.
// It changes nothing until it holds all the ports that they need.
func (l Layer) Start(ctx context.Context, home string, options Options) error {
	return withHome(home, func(stored conf.Settings) error {
		return (&start{Layer: l, Options: options, home: home, stored: stored}).run(ctx)
	})
}

func (s *start) run(ctx context.Context) error {
	s.settings = s.stored.With(s.Overrides)
	if address, given := conf.NamenodeAddress.Lookup(s.Overrides); given && len(conf.Nameservices.Get(s.settings)) == 0 {
		s.settings[conf.DefaultFS.Name] = "hdfs://" + address
	}
	if s.Layer == YARN && conf.Joined.Get(s.settings) != "" && !conf.HasScheduler(s.settings) {
		if err := s.findScheduler(ctx); err != nil {
			return err
		}
	}
	if s.Layer == YARN {
		if _, err := capacity.Load(conf.Dir(s.home), s.settings); err != nil {
			return err
		}
	}
	leaving, err := s.settleGroup()
	if err != nil {
		return err
	}
	workers, err := s.settleWorkers()
	if err != nil {
		return err
	}
	defer func() {
		for _, m := range s.members {
			m.closePorts()
		}
	}()
	if err := s.enlist(ctx, append(s.group.here(), workers...)); err != nil {
		return err
	}
	if err := s.writeSettings(); err != nil {
		return err
	}
	if err := s.spawnAll(ctx); err != nil {
		return err
	}
	for _, gone := range leaving {
		if err := s.Master.remove(ctx, s.home, s.member(gone).Service, s.Out); err != nil {
			return err
		}
	}
	s.announce()
	return nil
}

func (s *start) member(instance Instance) *member {
	return s.members[slices.IndexFunc(s.members, func(m *member) bool { return m.Instance == instance })]
}

func (s *start) announce() {
	for _, name := range slices.Sorted(maps.Keys(s.Overrides)) {
		if s.stored[name] != s.Overrides[name] && slices.ContainsFunc(s.members, func(m *member) bool { return m.running }) {
			fmt.Fprintf(s.Out, "%s is stored; daemons that were running already read it at their next start\n", name)
		}
	}
	if credential, _ := auth.Load(s.settings); credential.Warning() != "" { // the daemons have read it
		fmt.Fprintln(s.Out, "Warning:", credential.Warning())
	}
	if len(s.group.here()) == 0 {
		fmt.Fprintf(s.Out, "This host serves with the %ss at %s\n", s.Master.Name, strings.Join(conf.Services(s.group.members()), ", "))
		return
	}
	first := s.members[0]
	if s.Layer == DFS {
		for _, name := range conf.DirectoryKeys {
			if s.settings[name] != "" {
				fmt.Fprintf(s.Out, "Warning: %s has no effect; all but replicas is kept in $GDFS_HOME, so set that to choose a disk\n", name)
			}
		}
		uri := "hdfs://" + first.Service
		if len(s.group) > 1 || s.hasNameservice() {
			uri = "hdfs://" + conf.Nameservice
		}
		kept := "its data in " + s.home
		if volumes := conf.DataDirs.Get(s.settings); len(volumes) > 0 {
			kept = "its namespace in " + s.home + " and its replicas in " + strings.Join(volumes, ", ")
		}
		fmt.Fprintf(s.Out, "The file system is up at %s, its page at %s, %s\n", uri, conf.WebURL(s.settings, first.Web), kept)
	} else {
		fmt.Fprintf(s.Out, "The scheduler is up at %s, its page at %s\n", first.Service, conf.WebURL(s.settings, first.Web))
	}
}
