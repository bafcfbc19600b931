package shell

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/dfspath"
)

// item is a path in the cluster, and what is there, if anything.
type item struct {
	dfspath.Path
	info *client.FileInfo
}

func (i item) isDir() bool { return i.info != nil && i.info.IsDir() }

// lookUp takes a path literally.
func (s *shell) lookUp(typed string) (item, bool) {
	path, err := dfspath.Parse(typed, s.fsys.User(), s.settings)
	if err != nil {
		s.complain("%v", err)
		return item{}, false
	}
	return s.at(path)
}

func (s *shell) at(path dfspath.Path) (item, bool) {
	info, err := s.fsys.Info(path.Absolute)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, client.ErrNotDirectory) {
		err = nil
	}
	return item{path, info}, s.check(path, err)
}

// expand returns what some patterns match. Unless quiet, it complains of each that matches nothing.
func (s *shell) expand(patterns []string, quiet bool) (items []item) {
	for _, typed := range patterns {
		pattern, err := dfspath.Parse(typed, s.fsys.User(), s.settings)
		if err != nil {
			s.complain("%v", err)
			continue
		}
		matches, err := s.fsys.Expand(pattern.Absolute)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op == "glob" {
			s.complain("%v", pathErr.Err)
			continue
		}
		if s.check(typed, err) && len(matches) == 0 && !quiet {
			s.check(typed, fs.ErrNotExist, s.homeHint(pattern)...)
		}
		for _, match := range matches {
			items = append(items, item{pattern.At(match.Path), match.Info})
		}
	}
	return items
}

// homeHint explains the commonest surprise of a first day: a relative path, and no home directory.
func (s *shell) homeHint(path dfspath.Path) []hint {
	home := "/user/" + s.fsys.User()
	if path.Absolute == home || strings.HasPrefix(path.Absolute, home+"/") {
		if _, err := s.fsys.Info(home); errors.Is(err, fs.ErrNotExist) {
			return []hint{{fs.ErrNotExist, "relative paths start at " + home + "; make it with `gdfs dfs -mkdir -p " + home + "`"}}
		}
	}
	return nil
}
