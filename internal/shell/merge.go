package shell

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"

	"github.com/gdfs/gdfs/client"
)

// appendToFile makes sure of every source first, so that a slip appends nothing.
func appendToFile(s *shell) {
	operands, typed := s.operands()
	target, ok := s.literal(typed)
	if !ok || !s.isFile(target) {
		return
	}
	var parts []io.Reader
	for _, operand := range operands {
		source, found := s.lookUp(localPath(operand))
		switch {
		case operand == "-":
			parts = append(parts, s.interruptible(s.in))
		case found && source.info == nil:
			s.check(source, fs.ErrNotExist)
		case found && source.isSameLocalFile(target):
			s.complain("`%s' to `%s': are identical", source, target)
		case found && s.isFile(source):
			s.progress.total.Add(source.info.Size())
			parts = append(parts, s.interruptibleIfSpecial(source, &lateFile{item: source}))
		}
	}
	if s.status != 0 {
		return
	}
	s.ifInterrupted = fmt.Sprintf("a part may have been appended to `%s'; check its length before you run it again", target)
	s.progress.start()
	s.check(target, target.store.appendTo(target.path, s.meter(io.MultiReader(parts...))))
}

// getmerge writes nothing unless it has every source.
func getmerge(s *shell) {
	patterns, typed := s.operands()
	matches := s.expand(patterns)
	listed := map[string]*roster{}
	for dir := range those(matches, item.isDir) {
		listed[dir.String()], _ = s.allEntries(dir)
	}
	if s.status != 0 {
		return
	}
	files := flatten(matches, func(it item) iter.Seq[item] {
		if !it.isDir() {
			return only(it)
		}
		return those(listed[it.String()].all(), func(it item) bool { return !it.isDir() })
	})
	for file := range files {
		s.progress.total.Add(file.info.Size())
	}
	next, stop := iter.Pull(readAhead(files))
	defer stop()
	joined := &chain{next: func() (io.Reader, bool) {
		file, more := next()
		if more && s.has("nl") && (file.info.Size() > 0 || !s.has("skip-empty-file")) {
			return io.MultiReader(&lateFile{item: file}, strings.NewReader("\n")), true
		}
		return &lateFile{item: file}, more
	}}
	s.ifInterrupted = "no partial file is left; run it again"
	s.progress.start()
	target, merged := localPath(typed), s.meter(joined)
	var err error
	if info, statErr := os.Stat(target.path); statErr == nil && !info.Mode().IsRegular() || strings.HasPrefix(target.path, "/dev/std") {
		err = target.store.appendTo(target.path, merged) // a pipe or a device is written into, and not replaced
	} else {
		err = target.store.Upload(target.path, merged, client.CreateOptions{Replace: true})
	}
	if pathErr, ok := errors.AsType[*fs.PathError](merged.err); ok {
		s.check(pathErr.Path, merged.err)
	} else {
		s.checkCreated(target, err)
	}
}

func concat(s *shell) {
	target, ok := s.literal(s.args[0])
	if !ok || !s.inCluster(target) || !s.isFile(target) {
		return
	}
	var sources []string
	for source := range s.expand(s.args[1:]) {
		if s.inCluster(source) && s.isFile(source) {
			sources = append(sources, source.path)
		}
	}
	if s.status == 0 {
		s.check(target, s.fsys.Concat(target.path, sources...))
	}
}
