package shell

import (
	"errors"
	"io/fs"
	"path"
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
	fsys, parsed, err := s.clusters.Locate(typed)
	if err != nil {
		s.complain("%v", err)
		return item{}, false
	}
	return item{store: cluster{fsys}, path: parsed.Absolute, show: func(name string) string { return parsed.At(name).String() }}, true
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

// destination looks up where some sources are to go. Several need a directory, and so does a name that ends in a slash.
func (s *shell) destination(it item, typed string, several bool) (item, bool) {
	it, ok := s.lookUp(it)
	switch {
	case !ok || it.isDir() || !several && !strings.HasSuffix(typed, "/") && typed != ".":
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
	if home := dfspath.Home(s.fsys.User()); it.cluster() == s.fsys && dfspath.Within(it.path, home) {
		if _, err := s.fsys.Info(home); errors.Is(err, fs.ErrNotExist) {
			return []hint{{fs.ErrNotExist, "relative paths start at " + home + "; make it with `gdfs dfs -mkdir -p " + home + "`, or have the superuser make it and -chown it to you"}}
		}
	}
	return nil
}

// flagHint is for a flag that stands among the operands, where it is a name, as in Hadoop.
func (s *shell) flagHint(it item) []hint {
	if flag, dashed := strings.CutPrefix(it.String(), "-"); dashed && (s.command.hasSwitch(flag) || s.command.takesValue(flag)) {
		return []hint{{fs.ErrNotExist, "flags go before the paths"}}
	}
	return nil
}

// isFile complains of a directory.
func (s *shell) isFile(it item) bool { return !it.isDir() || s.check(it, client.ErrIsDirectory) }

// inSomeCluster complains of a local path.
func (s *shell) inSomeCluster(it item) bool {
	if it.isLocal() {
		s.complain("`%s': this works only on files in the cluster", it)
	}
	return !it.isLocal()
}

// inCluster complains of a path that s.fsys does not have.
func (s *shell) inCluster(it item) bool {
	if s.inSomeCluster(it) && it.cluster() != s.fsys {
		s.complain("`%s': it is in another cluster; put -fs %s before the command", it, it.store.URI())
	}
	return it.cluster() == s.fsys
}

func orElse(operands []string, fallback string) []string {
	if len(operands) == 0 {
		return []string{fallback}
	}
	return operands
}
