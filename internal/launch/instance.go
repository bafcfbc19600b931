// Package launch runs the daemons of one host, whose state lives under one home directory:
//
//	conf/             the site files
//	logs/             KIND-N.log for each daemon, KIND-N.audit.jsonl for each master, and userlogs/ for containers
//	KIND-N/           a daemon's own directory
//	KIND-N/lock       locked by the daemon for as long as it lives, so no pid file goes stale
//	KIND-N/site.xml   settings for that daemon alone, such as the addresses of all but the first of a kind
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
)

// Kind is a kind of daemon.
type Kind struct {
	Name    string // its subcommand
	Title   string // what gjps calls it
	Program string
	Service conf.Key[string]
	Web     conf.Key[string]

	// Of a kind that forms a Raft group: how settings lead to its members, and how their names begin.
	Members func(conf.Settings) ([]conf.Member, error)
	stem    string
}

// The kinds.
var (
	Namenode        = &Kind{"namenode", "NameNode", "gdfs", conf.NamenodeAddress, conf.NamenodeWebAddress, conf.NamenodeMembers, conf.NamenodeStem}
	Datanode        = &Kind{"datanode", "DataNode", "gdfs", conf.DatanodeAddress, conf.DatanodeWebAddress, nil, ""}
	ResourceManager = &Kind{"resourcemanager", "ResourceManager", "gyarn", conf.ManagerAddress, conf.ManagerWebAddress, conf.ManagerMembers, conf.ManagerStem}
	NodeManager     = &Kind{"nodemanager", "NodeManager", "gyarn", conf.NodeAddress, conf.NodeWebAddress, nil, ""}

	Kinds = []*Kind{Namenode, Datanode, ResourceManager, NodeManager}
)

// usualPort is the service port of the first daemon of this kind.
func (k *Kind) usualPort() string {
	_, port, _ := net.SplitHostPort(k.Service.Get(nil))
	return port
}

// IsNamed reports whether the settings give the addresses of these masters. Whoever is at the default ones may be another cluster.
func (k *Kind) IsNamed(settings conf.Settings) bool {
	if k == Namenode {
		return settings[conf.DefaultFS.Name] != ""
	}
	return conf.HasScheduler(settings)
}

// Instance is one daemon of a home, running or not. Numbers start at 1.
type Instance struct {
	Home   string
	Kind   *Kind
	Number int
}

func (i Instance) String() string { return fmt.Sprintf("%s-%d", i.Kind.Name, i.Number) }

// Dir returns the daemon's own directory.
func (i Instance) Dir() string { return filepath.Join(i.Home, i.String()) }

// LogDir returns the directory of a home's logs.
func LogDir(home string) string { return filepath.Join(home, "logs") }

func (i Instance) logPath() string  { return filepath.Join(LogDir(i.Home), i.String()+".log") }
func (i Instance) lockPath() string { return filepath.Join(i.Dir(), "lock") }
func (i Instance) sitePath() string { return filepath.Join(i.Dir(), "site.xml") }

// Instances lists the daemons of some kinds that have a directory in home.
func Instances(home string, kinds ...*Kind) (instances []Instance, err error) {
	entries, err := os.ReadDir(home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; run this as the cluster's owner", err)
	}
	for _, kind := range kinds {
		var numbers []int
		for _, entry := range entries {
			suffix, ofKind := strings.CutPrefix(entry.Name(), kind.Name+"-")
			if n, _ := strconv.Atoi(suffix); ofKind && n > 0 {
				numbers = append(numbers, n)
			}
		}
		for _, n := range slices.Sorted(slices.Values(numbers)) {
			instances = append(instances, Instance{home, kind, n})
		}
	}
	return instances, nil
}

// settings returns the daemon's own settings over the shared ones.
func (i Instance) settings(shared conf.Settings) (conf.Settings, error) {
	own, err := conf.ReadFile(i.sitePath())
	if err != nil {
		return nil, err
	}
	settings, first := shared.With(nil), 1
	var listed conf.Endpoints
	if i.Kind.Members != nil {
		group, err := i.Kind.group(i.Home, shared)
		if err != nil {
			return nil, err
		}
		first = group[0].Number
		// Tutorials give a lone namenode its address in fs.defaultFS alone.
		if _, named := conf.DefaultFS.Lookup(shared); len(group) > 1 || len(conf.ManagerIDs.Get(shared)) > 0 && i.Kind == ResourceManager || i.Kind == Namenode && named {
			listed = group.find(func(s seat) bool { return s.Number == i.Number }).Endpoints
		}
		if listed.Web == "" && len(group) > 1 && slices.Equal(group.here(), []Instance{i}) { // alone on its host
			listed.Web, _ = Instance{i.Home, i.Kind, 1}.address(i.Kind.Web, conf.Settings{conf.Host.Name: conf.Host.Get(shared)})
		}
	}
	if i.Number != first { // the shared addresses are the first one's
		delete(settings, i.Kind.Service.Name)
		delete(settings, i.Kind.Web.Name)
	}
	if listed.Service != "" {
		settings[i.Kind.Service.Name] = listed.Service
	}
	if listed.Web != "" && settings[i.Kind.Web.Name] == "" {
		settings[i.Kind.Web.Name] = listed.Web
	}
	return settings.With(own), nil
}

// portStep parts the usual ports of the daemons of one kind.
const portStep = 100

// address returns what settings give for a key, or else its usual port for this daemon's number.
func (i Instance) address(key conf.Key[string], settings conf.Settings) (address string, chosen bool) {
	if address, chosen = key.Lookup(settings); chosen {
		return address, true
	}
	_, usual, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(usual)
	return net.JoinHostPort(conf.Host.Get(settings), strconv.Itoa(port+portStep*(i.Number-1))), false
}
