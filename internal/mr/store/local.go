package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/mr/format"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// Local is this host's files. It follows symbolic links.
type Local struct{}

var _ Store = Local{}

// localBlock stands in for the size of a block, as the most that a map gets.
const localBlock = 128 << 20

// Resolve takes a path from the current directory, or a file: URI.
func (Local) Resolve(typed string) (string, error) {
	switch {
	case typed == "":
		return "", fault.Invalid.Errorf("a path cannot be empty")
	case strings.HasPrefix(typed, "hdfs:/"):
		return "", fault.Invalid.Errorf("%s is in the cluster, and with %s=local a job uses this host's files; fetch it with `gdfs dfs -get`", typed, conf.Framework.Name)
	}
	return filepath.Abs(strings.TrimPrefix(typed, "file:"))
}

// URI implements Store.
func (Local) URI() string { return "file:" }

// WithContext implements Store. No call waits for long.
func (l Local) WithContext(context.Context) Store { return l }

// Stat implements Store.
func (Local) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// List implements Store.
func (Local) List(dir string) iter.Seq2[fs.FileInfo, error] {
	return func(yield func(fs.FileInfo, error) bool) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, entry := range entries {
			info, err := os.Stat(filepath.Join(dir, entry.Name()))
			if err != nil {
				info, err = entry.Info() // a link that leads nowhere, such as an editor's lock, matters only if it is read
			}
			if !yield(info, err) {
				return
			}
		}
	}
}

// Expand implements Store.
func (Local) Expand(pattern string) (matches []Match, err error) {
	// Resolve may have put the current directory before it, whose name is no pattern whatever it looks like.
	for dir, _ := os.Getwd(); len(dir) > 1; dir = filepath.Dir(dir) {
		if dfspath.Within(pattern, dir) {
			pattern = dfspath.Quote(dir) + pattern[len(dir):]
			break
		}
	}
	alternatives, err := dfspath.Alternatives(pattern)
	if err != nil {
		return nil, err
	}
	for _, alternative := range alternatives {
		if matches, err = appendMatches(matches, "/", strings.Split(alternative, "/")); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(matches, func(a, b Match) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(matches, func(a, b Match) bool { return a.Path == b.Path }), nil
}

// appendMatches adds what names match below a path. filepath.Glob would pass over a directory that it may not read.
func appendMatches(matches []Match, below string, names []string) (_ []Match, err error) {
	if len(names) == 0 {
		info, err := os.Stat(below)
		if err != nil {
			return matches, fault.UnlessAbsent(err)
		}
		return append(matches, Match{below, info}), nil
	}
	if !strings.ContainsAny(names[0], `*?[\`) {
		return appendMatches(matches, filepath.Join(below, names[0]), names[1:])
	}
	entries, err := os.ReadDir(below)
	if err != nil {
		return matches, fault.UnlessAbsent(err)
	}
	for _, entry := range entries {
		if matched, _ := filepath.Match(names[0], entry.Name()); matched { // the syntax has been checked
			if matches, err = appendMatches(matches, filepath.Join(below, entry.Name()), names[1:]); err != nil {
				return nil, err
			}
		}
	}
	return matches, nil
}

// Locate implements Store.
func (Local) Locate(name string) (format.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return format.File{}, err
	}
	if !info.Mode().IsRegular() { // it has no length, and would pass for empty
		return format.File{}, fault.Invalid.Errorf("the input %s is a pipe or a device; save it to a file first", name)
	}
	return format.File{Path: name, Length: info.Size(), BlockSize: localBlock, Blocks: []format.Block{{End: info.Size()}}}, nil
}

// OpenRange implements Store.
func (Local) OpenRange(r *mrpb.Range) (io.ReadSeekCloser, error) {
	if info, err := os.Stat(r.Path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < r.FileLength {
		return nil, errReplaced
	}
	return orNil[io.ReadSeekCloser](os.Open(r.Path))
}

// Open implements Store.
func (Local) Open(name string) (fs.File, error) { return orNil[fs.File](os.Open(name)) }

type localFile struct{ *os.File }

func (f localFile) Abort() {
	if f.Close() == nil {
		_ = os.Remove(f.Name()) // at worst it stays
	}
}

// Create implements Store.
func (Local) Create(name string) (File, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return orNil[File](localFile{file}, err)
}

// MkdirAll implements Store.
func (Local) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }

// RenameNew implements Store.
func (Local) RenameNew(oldName, newName string) error {
	if _, err := os.Lstat(newName); err == nil {
		return &os.LinkError{Op: "rename", Old: oldName, New: newName, Err: fs.ErrExist}
	}
	return os.Rename(oldName, newName)
}

// RemoveAll implements Store.
func (Local) RemoveAll(name string) error { return os.RemoveAll(name) }

// Close implements Store.
func (Local) Close() error { return nil }
