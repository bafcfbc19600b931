package client

import (
	"path"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/internal/fault"
)

// Match is a path that a pattern has matched.
type Match struct {
	Path string
	Info *FileInfo
}

// Expand returns what a pattern of Hadoop's matches, in byte order. The syntax is that of [path.Match], with
// [!a] for [^a], and {a,b/c} for alternatives. A pattern that matches nothing gives no matches and no error.
func (f *FS) Expand(pattern string) (matches []Match, err error) {
	if err := f.EachMatch(pattern, func(m Match) { matches = append(matches, m) }); err != nil {
		return nil, err
	}
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(matches, func(a, b Match) bool { return a.Path == b.Path }), nil
}

// EachMatch is Expand for more matches than should be held at once. It passes them on as it finds them: in no
// particular order, and once for each alternative that matches.
func (f *FS) EachMatch(pattern string, found func(Match)) error {
	alternatives, err := dfspath.Alternatives(pattern)
	if err != nil {
		return pathError("glob", pattern, err)
	}
	for _, alternative := range alternatives {
		if err := f.expand("/", strings.Split(absolute(alternative)[1:], "/"), found); err != nil {
			return err
		}
	}
	return nil
}

// expand finds what names match below dir.
func (f *FS) expand(dir string, names []string, found func(Match)) error {
	for ; len(names) > 0 && !strings.ContainsAny(names[0], `*?[\`); names = names[1:] {
		dir = path.Join(dir, names[0])
	}
	if len(names) == 0 {
		info, err := f.Info(dir)
		if err == nil {
			found(Match{dir, info})
		}
		return fault.UnlessAbsent(err)
	}
	for info, err := range f.List(dir) {
		if err != nil {
			return fault.UnlessAbsent(err)
		}
		switch matched, _ := path.Match(names[0], info.Name()); { // the syntax has been checked
		case matched && len(names) == 1:
			found(Match{path.Join(dir, info.Name()), info})
		case matched && info.IsDir():
			if err := f.expand(path.Join(dir, info.Name()), names[1:], found); err != nil {
				return err
			}
		}
	}
	return nil
}
