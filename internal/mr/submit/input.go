package submit

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/internal/mr"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/internal/mr/store"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// listInput finds the input files and their blocks.
func (s *submission) listInput() ([]format.File, error) {
	var names []string
	for _, list := range s.Inputs {
		matches, err := s.match(list)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if !match.Info.IsDir() {
				names = append(names, match.Path)
			} else if names, err = s.appendDirectory(names, match.Path); err != nil {
				return nil, err
			}
		}
	}
	if len(names) == 0 && len(s.Inputs) > 0 {
		s.logf("input.FileInputFormat", "%s has no files to read; names that start with _ or . are passed over", strings.Join(s.Inputs, ","))
	}
	files := make([]format.File, len(names))
	var calls errgroup.Group
	calls.SetLimit(64)
	for i, name := range names {
		calls.Go(func() (err error) {
			files[i], err = s.store.Locate(name)
			return err
		})
	}
	return files, calls.Wait()
}

func (s *submission) split(files []format.File, cores int) ([]*mrpb.Split, error) {
	sizing := format.Sizing{Min: conf.SplitMin.Get(s.Settings), Max: conf.SplitMax.Get(s.Settings), Cores: cores}
	if reduces, chosen := conf.Reduces.Lookup(s.Settings); !s.Combines && (!chosen || reduces > 0) {
		sizing.Room = mr.MapRoom(s.Settings)
	}
	return format.InputOf(s.Settings).Split(files, sizing, s.store.OpenRange)
}

// match returns what a list of patterns stands for. A name that exists as it is typed only looks like one.
func (s *submission) match(list string) (matches []store.Match, err error) {
	if name, err := s.store.Resolve(list); err == nil && dfspath.Quote(list) != list {
		if info, err := s.store.Stat(name); err == nil {
			return []store.Match{{Path: name, Info: info}}, nil
		}
	}
	for _, typed := range splitAtCommas(list) {
		found, err := s.expand(typed)
		if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	return matches, nil
}

// splitAtCommas leaves those inside braces, and escaped ones, to the pattern.
func splitAtCommas(list string) (patterns []string) {
	depth, start := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && depth <= 0:
			patterns, start = append(patterns, list[start:i]), i+1
		}
	}
	return append(patterns, list[start:])
}

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// isPassedOver reports whether a match is hidden, or lies in a hidden directory that a wildcard has found.
func isPassedOver(match, pattern string) bool {
	names, typed := strings.Split(match, "/"), strings.Split(pattern, "/")
	for i, name := range names {
		if hidden(name) && (i == len(names)-1 || len(typed) == len(names) && strings.IndexAny(typed[i], "*?") == 0) {
			return true
		}
	}
	return false
}

func (s *submission) expand(typed string) ([]store.Match, error) {
	input, err := s.store.Resolve(typed)
	if err != nil {
		return nil, err
	}
	matches, err := s.store.Expand(input)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		remedy := "copy it into the cluster with `gdfs dfs -put`"
		if s.fsys == nil {
			remedy = "a local job reads this host's files"
		}
		return nil, fmt.Errorf("Input path does not exist: %s%s; %s", s.store.URI(), input, remedy) //nolint:staticcheck // Hadoop's words
	}
	// A hidden name is passed over only where a pattern or a listing found it.
	example := matches[0].Path
	matches = slices.DeleteFunc(matches, func(m store.Match) bool {
		return m.Path != input && dfspath.Quote(m.Path) != input && isPassedOver(m.Path, input)
	})
	if len(matches) == 0 {
		return nil, fmt.Errorf("Input Pattern %s%s matches 0 files, since names that start with _ or . are passed over; to read %s, name it in full", //nolint:staticcheck // Hadoop's words
			s.store.URI(), input, example)
	}
	return matches, nil
}

func (s *submission) appendDirectory(files []string, dir string) ([]string, error) {
	for info, err := range s.store.List(dir) {
		if err != nil {
			return nil, err
		}
		switch name := path.Join(dir, info.Name()); {
		case hidden(info.Name()):
		case !info.IsDir():
			files = append(files, name)
		case !conf.RecursiveInput.Get(s.Settings):
			return nil, fmt.Errorf("the input holds a directory, %s; to read it too, pass -D %s=true", name, conf.RecursiveInput.Name)
		default:
			if files, err = s.appendDirectory(files, name); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
