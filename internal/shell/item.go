package shell

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/dfspath"
)

// item is a path, and what is there, if anything.
type item struct {
	store store
	path  string
	show  func(path string) string // in the way that the operand was typed
	info  fileInfo
	early func() io.ReadSeekCloser // if set, waits for contents that are being read ahead; nil if that has failed
}

func (i item) String() string { return i.show(i.path) }

func (i item) isDir() bool { return i.info != nil && i.info.IsDir() }

func (i item) isLocal() bool { return i.store == local{} }

func (i item) open() (io.ReadSeekCloser, error) {
	if i.early != nil {
		if contents := i.early(); contents != nil {
			return contents, nil
		}
	}
	return i.store.open(i.path)
}

// cluster returns nil for a local path.
func (i item) cluster() *client.FS {
	c, _ := i.store.(cluster)
	return c.FS
}

// isLink holds only for an entry of a local directory: an operand is followed.
func (i item) isLink() bool { return i.info.Mode()&fs.ModeSymlink != 0 }

func (i item) at(path string, info fileInfo) item {
	return item{store: i.store, path: path, show: i.show, info: info}
}

func (i item) join(name string) item { return i.at(join(i.path, name), nil) }

// join does not clean a path, since a local link/.. need not be the directory that holds the link.
func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// absolute is clean too.
func (i item) absolute() string {
	absolute, _ := filepath.Abs(i.path) // without a working directory, nothing relative can be opened either
	return absolute
}

// name is what a copy of the item is called.
func (i item) name() string { return path.Base(i.absolute()) }

func (i item) isSameLocalFile(other item) bool {
	a, _ := i.info.(localInfo)
	b, _ := other.info.(localInfo)
	return os.SameFile(a.FileInfo, b.FileInfo)
}

// isSameDirectory sees through symbolic links, and through two addresses of one cluster.
func (i item) isSameDirectory(other item) bool {
	a, _ := i.info.(*client.FileInfo)
	b, _ := other.info.(*client.FileInfo)
	return i.isSameLocalFile(other) || a != nil && b != nil && i.path == other.path && a.ID() == b.ID()
}

func (i item) overlaps(other item) bool {
	return i.store == other.store && (dfspath.Within(i.path, other.path) || dfspath.Within(other.path, i.path))
}
