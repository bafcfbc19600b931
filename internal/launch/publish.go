package launch

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/port"
)

// writeSettings stores all that a client or a later start needs to find these daemons.
func (s *start) writeSettings() error {
	for i, seat := range s.group {
		if seat.Number > 0 {
			s.group[i].Endpoints = s.member(seat.Instance).Endpoints
		}
	}
	masters := conf.ListManagers(s.group.members())
	if s.Layer == DFS {
		masters = conf.ListNamenodes(s.group.members(), s.hasNameservice())
	}
	shared := conf.KeepAdvice(s.Overrides.With(masters), s.settings)
	if without := conf.Without.Get(s.settings); s.Workers > 0 {
		shared = shared.With(s.member(Instance{s.home, s.Worker, 1}).addresses())
	} else if !slices.Contains(without, s.Worker.Name) {
		shared[conf.Without.Name] = strings.Join(append(without, s.Worker.Name), ",")
	}
	if s.Layer == YARN {
		shared[conf.NodesPerHost.Name] = strconv.Itoa(max(1, s.Workers))
	} else {
		shared = shared.With(s.storageSettings())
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

func (s *start) storageSettings() conf.Settings {
	if len(s.group.here()) < len(s.group) && (conf.Joined.Get(s.settings) != "" || conf.HomeID.Get(s.settings) == "") {
		return nil // they are not this home's to choose
	}
	expected := s.Workers
	if expected == 0 || !port.IsLoopback(conf.Host.Get(s.settings)) && conf.Credential.Get(s.settings) != "" {
		expected = max(expected, 3) // on hosts that are yet to join
	}
	settings := conf.Settings{conf.Datanodes.Name: strconv.Itoa(expected)}
	// A namenode that runs already, in the foreground, would not know a new id.
	if conf.HomeID.Get(s.settings) == "" && !s.members[0].running {
		settings[conf.HomeID.Name] = rand.Text()
	}
	replication, set := conf.Replication.Lookup(s.settings)
	_, given := conf.Replication.Lookup(s.Overrides)
	automatic := !set || !given && conf.ReplicationIsAutomatic.Get(s.settings) && replication == min(3, conf.Datanodes.Get(s.settings))
	if settings[conf.ReplicationIsAutomatic.Name] = strconv.FormatBool(automatic); automatic {
		settings[conf.Replication.Name] = strconv.Itoa(min(3, expected))
	}
	return settings
}

// checkNobodyIsMisled refuses to move masters under daemons that have read where they are. Namenodes may be added.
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
	after, _ := s.Master.Members(s.stored.With(shared))
	if s.Layer == DFS {
		after = after[:min(len(before), len(after))]
	}
	if !s.join && !slices.Equal(conf.Services(before), conf.Services(after)) {
		return fmt.Errorf("%s is running, and would not learn the new addresses of the %ss; run %s first", running[0].Instance, s.Master.Name, stop)
	}
	return nil
}
