package launch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
)

// highest returns the highest number among the directories of a kind, or 0.
func (s *start) highest(kind *Kind) (int, error) {
	instances, err := Instances(s.home, kind)
	if len(instances) == 0 {
		return 0, err
	}
	return instances[len(instances)-1].Number, nil
}

// settleGroup decides on the masters, and returns those of them that are to be removed once all serve.
func (s *start) settleGroup() (leaving []Instance, err error) {
	kind := s.Master
	if s.group, err = kind.group(s.home, s.settings); err != nil {
		return nil, err
	}
	listed := s.hasNameservice() || kind == ResourceManager && len(conf.ManagerIDs.Get(s.settings)) > 0
	if len(s.group) == 1 && s.group[0].Number > 0 && !listed { // the settings may have been lost
		highest, err := s.highest(kind)
		if err != nil {
			return nil, err
		}
		s.group = s.group.grow(s.home, kind, highest)
	}
	if s.join && len(s.group.here()) == 0 {
		self := Instance{s.home, kind, 1}
		address, _ := self.address(kind.Service, conf.Settings{conf.Host.Name: conf.Host.Get(s.settings)})
		// One that is listed there is this host's former self, whose directory is gone.
		others := slices.DeleteFunc(s.group, func(other seat) bool { return !s.FreePorts && rpc.SameAddress(other.Service, address) })
		if len(others) == 0 {
			return nil, errOnlyMember(kind, address)
		}
		s.group = append(others, self.seat())
	}
	here := s.group.here()
	switch surplus := len(s.group) - s.Masters; {
	case s.Masters == 0:
	case !slices.Contains([]int{1, 3, 5}, s.Masters):
		return nil, fmt.Errorf("--%ss must be 1, 3 or 5, since a group needs a majority", kind.Name)
	case surplus <= 0:
		s.group = s.group.grow(s.home, kind, s.Masters)
	case kind != Namenode:
		return nil, s.cannotShrink(kind, len(s.group))
	case surplus >= len(here):
		return nil, fmt.Errorf("only %d of the %d namenodes are in %s; name those to go with `gdfs haadmin -removeMember`", len(here), len(s.group), s.home)
	default:
		leaving = here[len(here)-surplus:]
	}
	return leaving, nil
}

func (s *start) hasNameservice() bool { return s.Layer == DFS && conf.HasNameservice(s.settings) }

func (s *start) settleWorkers() (workers []Instance, err error) {
	before, err := s.highest(s.Worker)
	if !s.NoWorkers && (s.Workers != 0 || before > 0 || !slices.Contains(conf.Without.Get(s.settings), s.Worker.Name)) {
		s.Workers = cmp.Or(s.Workers, before, 1)
	}
	switch {
	case err != nil:
		return nil, err
	case s.Workers < 0 || s.Workers > maxWorkers:
		return nil, fmt.Errorf("--%ss must be from 0 to %d", s.Worker.Name, maxWorkers)
	case s.Workers < before:
		return nil, s.cannotShrink(s.Worker, before)
	}
	for n := range s.Workers {
		workers = append(workers, Instance{s.home, s.Worker, n + 1})
	}
	return workers, nil
}

func (s *start) cannotShrink(kind *Kind, count int) error {
	return fmt.Errorf("the cluster in %s has %d %ss, and cannot shrink; leave --%[3]ss out, or set GDFS_HOME to start another", s.home, count, kind.Name)
}
