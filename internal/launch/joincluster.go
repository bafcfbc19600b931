package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/keyring"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// Joining asks that a home become part of the cluster of the namenode at Address.
type Joining struct {
	Address    string
	Credential string // a file, which is copied
	Host       string // under which others reach this one; by default the first that a node's credential names
	Masters    []*Kind
	NoWorkers  bool
	FreePorts  bool
	Overrides  conf.Settings
	Out        io.Writer
}

// Join stores the credential and the cluster's settings. With a node's credential it starts this host's daemons too.
// It changes nothing until the cluster has admitted that credential, and may be run again.
func (j Joining) Join(ctx context.Context, home string) error {
	if _, _, err := net.SplitHostPort(j.Address); err != nil {
		j.Address = net.JoinHostPort(strings.Trim(j.Address, "[]"), Namenode.usualPort())
	}
	if err := (conf.Settings{conf.NamenodeAddress.Name: j.Address}).Check(); err != nil {
		return fmt.Errorf("%s is no address; give a namenode's HOST or HOST:PORT", j.Address)
	}
	credential, err := auth.Open(j.Credential)
	if err != nil {
		return err
	}
	stored, err := conf.ReadDir(conf.Dir(home))
	if err != nil {
		return err
	}
	own, err := j.ownSettings(home, stored, credential)
	if err != nil {
		return err
	}
	isNode := credential.Self().Role == auth.Node
	e := enquiry{credential: credential, address: j.Address, out: j.Out, patient: isNode}
	found, err := e.survey(ctx, slices.Contains(j.Masters, ResourceManager))
	if err != nil {
		return err
	}
	if err := withHome(home, func(stored conf.Settings) error { return j.store(ctx, home, stored, own, found) }); err != nil {
		return err
	}
	if !isNode {
		fmt.Fprintf(j.Out, "Commands with the home %s now reach the cluster at %s, as %s\n", home, j.Address, credential.Self().Name)
		return nil
	}
	for _, layer := range []Layer{DFS, YARN} {
		options := Options{NoWorkers: j.NoWorkers, FreePorts: j.FreePorts, Out: j.Out, join: slices.Contains(j.Masters, layer.Master)}
		if layer == YARN {
			options.executable = besideSelf(layer.Worker.Program)
		}
		if len(found.seats[layer.Master]) == 0 {
			fmt.Fprintln(j.Out, "The cluster has no scheduler; once `gyarn start` has made one on its first host, run that here too")
		} else if err := layer.Start(ctx, home, options); err != nil {
			return err
		}
	}
	// A first host on loopback has counted its own datanodes alone.
	if replicas := conf.Replication.Get(found.settings.With(stored).With(own)); replicas < 3 && !j.NoWorkers && port.IsLoopback(port.Host(j.Address)) {
		fmt.Fprintf(j.Out, "Warning: dfs.replication is %d, however many datanodes join; raise it in each home, with `gdfs start -D dfs.replication=N`\n", replicas)
	}
	return nil
}

// besideSelf returns the program of that name which is installed with this one, or "".
// A built-in job needs no upload if it is submitted by the very executable that the node managers run.
func besideSelf(name string) string {
	self, _ := os.Executable() // spawn reports that
	path, _ := exec.LookPath(filepath.Join(filepath.Dir(self), name))
	return path
}

// ownSettings returns those that are this host's alone.
func (j Joining) ownSettings(home string, stored conf.Settings, credential *auth.Credential) (conf.Settings, error) {
	own := j.Overrides.With(conf.Settings{conf.Credential.Name: keyring.Of(home).Own(), conf.Joined.Name: j.Address})
	host := cmp.Or(j.Host, j.Overrides[conf.Host.Name], stored[conf.Host.Name])
	if self := credential.Self(); self.Role == auth.Node {
		if host = cmp.Or(host, self.Name); strings.HasPrefix(host, "*") {
			return nil, fmt.Errorf("%s is for %s; say which of those this host is, with --host NAME", j.Credential, host)
		}
		if err := credential.CheckServes(host); err != nil {
			return nil, err
		}
	} else if daemons, _ := Instances(home, Kinds...); len(daemons) > 0 || len(j.Masters) > 0 { // store reports a home that cannot be read
		return nil, fmt.Errorf("%s is the credential of the user %q, and daemons need a node's; to join as that user, set GDFS_HOME to a new directory", j.Credential, self.Name)
	}
	if host != "" {
		own[conf.Host.Name] = host
	}
	return own, nil
}

func (j Joining) store(ctx context.Context, home string, stored, own conf.Settings, found findings) error {
	if err := checkSameCluster(home, stored, found.settings, j.Address); err != nil {
		return err
	}
	if _, err := os.Stat(keyring.Of(home).Authority()); err == nil {
		return fmt.Errorf("%s has founded a cluster; there `gdfs start` and `gyarn start` start the daemons, and `gdfs join` needs another GDFS_HOME", home)
	}
	if former, set := conf.Host.Lookup(stored); set && former != conf.Host.Get(own) {
		if daemons, err := Instances(home, Kinds...); err != nil || len(daemons) > 0 {
			return cmp.Or(err, fmt.Errorf("the daemons in %s are known as %s; leave --host out, or set GDFS_HOME to a new directory", home, former))
		}
	}
	file, err := os.ReadFile(j.Credential)
	if err == nil {
		err = durable.WriteFile(keyring.Of(home).Own(), file)
	}
	if err == nil {
		err = adopt(ctx, home, stored, own, found)
	}
	return err
}

func checkSameCluster(home string, stored, theirs conf.Settings, address string) error {
	if ours := conf.HomeID.Get(stored); ours != "" && ours != conf.HomeID.Get(theirs) {
		return fmt.Errorf("%s is the home of another cluster than that at %s; set GDFS_HOME to a new directory", home, address)
	}
	return nil
}

// adopt stores the cluster's masters, and those of its settings for which the home has no value of its own.
func adopt(ctx context.Context, home string, stored, own conf.Settings, found findings) error {
	groups := map[*Kind]group{}
	settings := found.settings.With(stored).With(own)
	for kind, seats := range found.seats {
		before, err := kind.members(home, stored, seats)
		if err != nil {
			return err
		}
		groups[kind] = before.only(ctx, settings, seats)
	}
	// The namenodes are listed at once, since a home that lists none would found a group.
	if err := conf.UpdateDir(conf.Dir(home), settings.With(Namenode.listing(settings, groups[Namenode]))); err != nil {
		return err
	}
	for kind, g := range groups {
		if err := kind.store(home, settings, g); err != nil {
			return err
		}
	}
	return nil
}

// members returns the group as the home lists it, less daemons of its own that have never run. It refuses one that has no seat.
func (k *Kind) members(home string, stored conf.Settings, seats []*raftpb.Seat) (group, error) {
	g, err := k.group(home, stored)
	g = slices.DeleteFunc(g, func(s seat) bool { return s.Number > 0 && !s.hasState() })
	for _, s := range g {
		if s.Number > 0 && !seated(seats, s.Service) {
			return nil, fmt.Errorf("%s is no member of the group that it would join; move that directory away, or set GDFS_HOME to another", s.Dir())
		}
	}
	return g, err
}

// findScheduler lists, in a home that has joined before there were any, the cluster's resource managers.
func (s *start) findScheduler(ctx context.Context) error {
	credential, err := auth.Load(s.settings)
	if err != nil {
		return err
	}
	namenodes, err := conf.Namenodes(s.settings)
	var found findings
	for _, address := range namenodes {
		if found, err = (enquiry{credential: credential, address: address, out: s.Out}).survey(ctx, false); err == nil {
			break
		}
	}
	if err == nil && len(found.seats[ResourceManager]) == 0 {
		err = errors.New("the cluster has no scheduler yet; run `gyarn start` on its first host, and then here")
	}
	if err == nil {
		err = adopt(ctx, s.home, s.stored, nil, found)
	}
	if err == nil {
		s.stored, err = conf.ReadDir(conf.Dir(s.home))
		s.settings = s.stored.With(s.Overrides)
	}
	return err
}
