package shell

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/gdfs/gdfs/client"
)

func mkdir(s *shell) {
	for _, typed := range s.args {
		dir, ok := s.lookUp(typed)
		switch {
		case !ok:
		case dir.info != nil && !dir.isDir():
			s.check(dir, client.ErrNotDirectory)
		case s.has("p"):
			s.check(dir, s.fsys.MkdirAll(dir.Absolute, 0o777))
		default:
			if err := s.fsys.Mkdir(dir.Absolute, 0o777); errors.Is(err, fs.ErrNotExist) {
				s.check(dir.At(path.Dir(dir.Absolute)), err, hint{fs.ErrNotExist, "use -p to create it too"})
			} else {
				s.check(dir, err)
			}
		}
	}
}

func rm(s *shell) {
	for _, it := range s.expand(s.args, s.has("f")) {
		remove := s.fsys.Remove
		if it.isDir() {
			if remove = s.fsys.RemoveAll; !s.has("r") && !s.has("R") {
				s.check(it, client.ErrIsDirectory, hint{client.ErrIsDirectory, "use -r to delete it with all that it holds"})
				continue
			}
		}
		if s.check(it, remove(it.Absolute)) {
			s.printf("Deleted %s\n", it)
		}
	}
}

func mv(s *shell) {
	last := len(s.args) - 1
	sources := s.expand(s.args[:last], false)
	destination, ok := s.destination(s.args[last], len(sources))
	if !ok {
		return
	}
	for _, source := range sources {
		target := destination.Path
		if destination.isDir() {
			target = target.Join(source.info.Name())
		}
		if err := s.fsys.RenameNew(source.Absolute, target.Absolute); errors.Is(err, fs.ErrInvalid) {
			s.complain("`%s' to `%s': %v", source, target, errors.Unwrap(err))
		} else {
			s.check(target, err)
		}
	}
}

// destination looks up where some sources are to go. Several need a directory, and so does a name that ends in a slash.
func (s *shell) destination(typed string, sources int) (item, bool) {
	it, ok := s.lookUp(typed)
	switch {
	case !ok || it.isDir() || sources <= 1 && !strings.HasSuffix(typed, "/") && typed != ".":
		return it, ok
	case it.info == nil:
		return it, s.check(it, fs.ErrNotExist, append(s.homeHint(it.Path), makeItFirst)...)
	}
	return it, s.check(it, client.ErrNotDirectory)
}

var makeItFirst = hint{fs.ErrNotExist, "make the directory first, with `gdfs dfs -mkdir -p`"}

func cat(s *shell) {
	for _, it := range s.expand(s.args, false) {
		file, err := s.fsys.OpenFile(it.Absolute)
		if err == nil {
			_, err = file.WriteTo(s.out)
			file.Close()
		}
		if failed := s.out.Flush(); failed != nil {
			s.abort(failed)
		}
		s.check(it, err)
	}
}
