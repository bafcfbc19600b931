package launch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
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
	FreePorts        bool
	Overrides        conf.Settings // stored in the site files
	Out              io.Writer
}

const maxWorkers = 256

type start struct {
	Layer
	Options
	home     string
	stored   conf.Settings // in the site files
	settings conf.Settings // with the overrides
	members  []*member
}

// Start starts whichever daemons of the layer are not running, and returns once they serve.
// It changes nothing until it holds all the ports that they need.
func (l Layer) Start(ctx context.Context, home string, options Options) (err error) {
	s := &start{Layer: l, Options: options, home: home}
	release, err := lockHome(home)
	if err != nil {
		return err
	}
	defer release()
	if s.stored, err = conf.ReadDir(conf.Dir(home)); err != nil {
		return err
	}
	s.settings = s.stored.With(s.Overrides)
	if address, given := conf.NamenodeAddress.Lookup(s.Overrides); given && len(conf.Nameservices.Get(s.settings)) == 0 {
		s.settings[conf.DefaultFS.Name] = "hdfs://" + address
	}
	workersBefore := count(home, l.Worker)
	if err := s.settleCounts(); err != nil {
		return err
	}
	defer func() {
		for _, m := range s.members {
			m.closePorts()
		}
	}()
	if err := s.enlist(ctx, l.Master, s.Masters); err != nil {
		return err
	}
	if err := s.enlist(ctx, l.Worker, s.Workers); err != nil {
		return err
	}
	if err := s.writeSettings(workersBefore); err != nil {
		return err
	}
	if err := s.spawnAll(ctx); err != nil {
		return err
	}
	s.announce()
	return nil
}

// lockHome makes starts take turns.
func lockHome(home string) (release func(), err error) {
	if err := durable.MkdirAll(LogDir(home)); err != nil {
		return nil, fmt.Errorf("%w; set GDFS_HOME to a directory that you can write", err)
	}
	dir, err := os.Open(home)
	if err != nil {
		return nil, err
	}
	return func() { dir.Close() }, syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
}

// count returns the highest number that a daemon of a kind has had.
func count(home string, kind *Kind) (n int) {
	if instances := Instances(home, kind); len(instances) > 0 {
		n = instances[len(instances)-1].Number
	}
	if kind.Members != nil { // a member's directory may have been moved away, to be rebuilt
		stored, _ := conf.ReadDir(conf.Dir(home)) // the caller has reported any error
		if members, _ := kind.Members(stored); len(members) > 1 {
			n = max(n, len(members))
		}
	}
	return n
}

func (s *start) settleCounts() error {
	for kind, wanted := range map[*Kind]*int{s.Master: &s.Masters, s.Worker: &s.Workers} {
		before := count(s.home, kind)
		if *wanted == 0 {
			*wanted = max(1, before)
		}
		switch {
		case kind == s.Master && !slices.Contains([]int{1, 3, 5}, *wanted):
			return fmt.Errorf("--%ss must be 1, 3 or 5, since a group needs a majority", kind.Name)
		case *wanted < 0 || *wanted > maxWorkers:
			return fmt.Errorf("--%ss must be from 1 to %d", kind.Name, maxWorkers)
		case *wanted < before:
			return fmt.Errorf("the cluster in %s has %d %ss, and cannot shrink; leave --%[3]ss out, or set GDFS_HOME to start another",
				s.home, before, kind.Name)
		}
	}
	return nil
}

// writeSettings stores all that a client or a later start needs to find these daemons.
func (s *start) writeSettings(workersBefore int) error {
	var group []conf.Endpoints
	for _, m := range s.members[:s.Masters] {
		group = append(group, m.Endpoints)
	}
	shared := s.Overrides.With(s.Master.describe(group)).With(s.members[s.Masters].addresses())
	if s.Layer == YARN {
		shared[conf.NodesPerHost.Name] = strconv.Itoa(s.Workers)
	} else if was, set := conf.Replication.Lookup(s.settings); !set || was == min(3, workersBefore) && s.Overrides[conf.Replication.Name] == "" {
		shared[conf.Replication.Name] = strconv.Itoa(min(3, s.Workers))
	}
	if err := s.checkNobodyIsMisled(shared); err != nil {
		return err
	}
	for _, m := range s.members {
		if err := durable.MkdirAll(m.Dir()); err != nil {
			return err
		}
		if m.Number > 1 && !m.running {
			if err := conf.UpdateFile(m.sitePath(), m.addresses()); err != nil {
				return err
			}
		}
	}
	return conf.UpdateDir(conf.Dir(s.home), shared)
}

// checkNobodyIsMisled refuses to move or grow the group of masters under daemons that have read where it is.
func (s *start) checkNobodyIsMisled(shared conf.Settings) error {
	kinds, stop := Kinds, "`gyarn stop` and `gdfs stop`"
	if s.Layer == YARN {
		kinds, stop = []*Kind{ResourceManager, NodeManager}, "`gyarn stop`"
	}
	running, err := Processes(s.home, kinds...)
	if err != nil || len(running) == 0 {
		return err
	}
	before, _ := s.Master.Members(s.stored) // enlist has reported any error
	if after, _ := s.Master.Members(s.stored.With(shared)); !slices.Equal(before, after) {
		return fmt.Errorf("%s is running, and would not learn the new addresses of the %ss; run %s first", running[0].Instance, s.Master.Name, stop)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Overrides)) {
		if s.stored[name] != s.Overrides[name] && slices.ContainsFunc(s.members, func(m *member) bool { return m.running }) {
			fmt.Fprintf(s.Out, "%s is stored; daemons that are running already read it at their next start\n", name)
		}
	}
	return nil
}

func (s *start) announce() {
	first := s.members[0]
	if s.Layer == DFS {
		uri := "hdfs://" + first.Service
		if s.Masters > 1 {
			uri = "hdfs://" + conf.Nameservice
		}
		fmt.Fprintf(s.Out, "The file system is up at %s, its page at http://%s, its data in %s\n", uri, first.Web, s.home)
	} else {
		fmt.Fprintf(s.Out, "The scheduler is up at %s, its page at http://%s\n", first.Service, first.Web)
	}
}
