package shell

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/dfspath"
)

// localPath reads an operand that names a local file. Unless it is a file: URI, it is a plain path.
func localPath(typed string) item {
	for _, prefix := range []string{"file://localhost", "file://", "file:"} {
		if name, found := strings.CutPrefix(typed, prefix+"/"); found {
			return item{store: local{}, path: path.Clean("/" + name), show: func(name string) string { return prefix + name }}
		}
	}
	return item{store: local{}, path: typed, show: func(name string) string { return name }}
}

// parsePath reads any other operand.
func (s *shell) parsePath(typed string) (item, bool) {
	switch it := localPath(typed); {
	case it.path != typed:
		return it, true
	case strings.HasPrefix(typed, "file://"):
		s.complain("`%s': a file: URI takes an absolute path, as in file:///tmp/a", typed)
		return item{}, false
	case s.localFS && typed != "" && !strings.HasPrefix(typed, "hdfs:/"):
		return it.at(path.Clean(typed), nil), true
	}
	parsed, err := dfspath.Parse(typed, s.fsys.User(), s.settings)
	if err != nil {
		s.complain("%v", err)
		return item{}, false
	}
	return item{store: cluster{s.fsys}, path: parsed.Absolute, show: func(name string) string { return parsed.At(name).String() }}, true
}

// lookUp finds out what is at a path. That there is nothing is no failure.
func (s *shell) lookUp(it item) (item, bool) {
	info, err := it.store.stat(it.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, client.ErrNotDirectory) || errors.Is(err, syscall.ENOTDIR) {
		err = nil
	}
	return it.at(it.path, info), s.check(it, err)
}

// literal takes an operand as a name, and not as a pattern.
func (s *shell) literal(typed string) (item, bool) {
	it, ok := s.parsePath(typed)
	if !ok {
		return it, false
	}
	return s.lookUp(it)
}

// expand returns what some patterns match, and complains of each that matches nothing.
func (s *shell) expand(patterns []string) []item {
	return s.expandOr(patterns, func(s *shell, missing item) []item {
		s.check(missing, fs.ErrNotExist, s.homeHint(missing)...)
		return nil
	})
}

// expandOr takes what unmatched returns in place of a pattern that matches nothing.
func (s *shell) expandOr(patterns []string, unmatched func(*shell, item) []item) []item {
	found := make([][]item, len(patterns))
	for i, typed := range patterns {
		s.start(func(s *shell) {
			if pattern, ok := s.parsePath(typed); ok {
				if found[i], ok = s.match(pattern); ok && len(found[i]) == 0 {
					found[i] = unmatched(s, pattern)
				}
			}
		})
	}
	s.wait()
	return slices.Concat(found...)
}

func ignoreUnmatched(*shell, item) []item { return nil }

func keepUnmatched(_ *shell, missing item) []item { return []item{missing} }

// match falls back on the very name, so that one such as "a [1].txt" needs no escapes.
func (s *shell) match(pattern item) (items []item, ok bool) {
	matches, err := pattern.store.glob(pattern.path)
	if len(matches) == 0 && strings.ContainsAny(pattern.path, `*?[{\`) {
		if info, err := pattern.store.stat(pattern.path); err == nil {
			return []item{pattern.at(pattern.path, info)}, true
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op == "glob" {
		s.complain("%v", pathErr.Err)
		return nil, false
	}
	for _, m := range matches {
		items = append(items, pattern.at(m.path, m.info))
	}
	return items, s.check(pattern, err)
}

// entries returns what a directory holds, in byte order.
func (s *shell) entries(dir item) []item {
	items, _ := s.list(dir)
	return items
}

func (s *shell) list(dir item) (items []item, ok bool) {
	if s.ctx.Err() != nil {
		return nil, false
	}
	infos, err := dir.store.list(dir.path)
	for _, info := range infos {
		if name := info.Name(); name == "." || strings.Contains(name, "/") || !filepath.IsLocal(name) {
			s.complain("`%s': the name %q would lead out of it", dir, name)
		} else {
			items = append(items, dir.at(join(dir.path, name), info))
		}
	}
	return items, s.check(dir, err)
}

// destination looks up where some sources are to go. Several need a directory, and so does a name that ends in a slash.
func (s *shell) destination(it item, typed string, sources int) (item, bool) {
	it, ok := s.lookUp(it)
	switch {
	case !ok || it.isDir() || sources <= 1 && !strings.HasSuffix(typed, "/") && typed != ".":
		return it, ok
	case it.info == nil:
		return it, s.check(it, fs.ErrNotExist, s.parentHints(it)...)
	}
	return it, s.check(it, client.ErrNotDirectory)
}

// parentHints are for a path that cannot be created because its directory is missing.
func (s *shell) parentHints(it item) []hint {
	if it.isLocal() {
		return []hint{{fs.ErrNotExist, "make the directory first"}}
	}
	return append(s.homeHint(it), hint{fs.ErrNotExist, "make the directory first, with `gdfs dfs -mkdir -p`"})
}

// homeHint explains the commonest surprise of a first day: a relative path, and no home directory.
func (s *shell) homeHint(it item) []hint {
	if home := dfspath.Home(s.fsys.User()); !it.isLocal() && dfspath.Within(it.path, home) {
		if _, err := s.fsys.Info(home); errors.Is(err, fs.ErrNotExist) {
			return []hint{{fs.ErrNotExist, "relative paths start at " + home + "; make it with `gdfs dfs -mkdir -p " + home + "`"}}
		}
	}
	return nil
}

// isFile complains of a directory.
func (s *shell) isFile(it item) bool { return !it.isDir() || s.check(it, client.ErrIsDirectory) }

// inCluster complains of a local path.
func (s *shell) inCluster(it item) bool {
	if it.isLocal() {
		s.complain("`%s': this works only on files in the cluster", it)
	}
	return !it.isLocal()
}

func orElse(operands []string, fallback string) []string {
	if len(operands) == 0 {
		return []string{fallback}
	}
	return operands
}
