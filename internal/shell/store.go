package shell

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/gdfs/gdfs/client"
)

// store is the cluster's file system or the local one. Its exported methods are those of [client.FS].
type store interface {
	Mkdir(name string, perm fs.FileMode) error
	MkdirAll(name string, perm fs.FileMode) error
	Remove(name string) error
	RemoveAll(name string) error
	RenameNew(oldName, newName string) error
	Chmod(name string, mode fs.FileMode) error
	Chown(name, owner, group string) error
	Chtimes(name string, accessed, modified time.Time) error
	Truncate(name string, size int64) error
	Upload(name string, r io.Reader, options client.CreateOptions) error
	Usage(name string) (client.Usage, error)
	URI() string

	stat(name string) (fileInfo, error)
	list(dir string) ([]fileInfo, error) // in byte order
	glob(pattern string) ([]match, error)
	open(name string) (io.ReadSeekCloser, error)
	// appendTo adds all that r holds to a file, which it creates if need be.
	appendTo(name string, r io.Reader) error
	space(name string) (client.Space, error)
	mayWrite(name string, info fileInfo) error
}

type fileInfo interface {
	fs.FileInfo
	Owner() string
	Group() string
	AccessTime() time.Time
	Replication() int
	BlockSize() int64
}

type match struct {
	path string
	info fileInfo
}

type cluster struct{ *client.FS }

func (c cluster) stat(name string) (fileInfo, error) {
	info, err := c.Info(name)
	if err != nil {
		return nil, err
	}
	return info, nil
}

func (c cluster) list(dir string) (infos []fileInfo, err error) {
	for info, err := range c.List(dir) {
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func (c cluster) glob(pattern string) (matches []match, err error) {
	found, err := c.Expand(pattern)
	for _, m := range found {
		matches = append(matches, match{m.Path, m.Info})
	}
	return matches, err
}

func (c cluster) open(name string) (io.ReadSeekCloser, error) { return c.OpenFile(name) }

func (c cluster) appendTo(name string, r io.Reader) error {
	w, err := c.Append(name)
	if errors.Is(err, fs.ErrNotExist) {
		w, err = c.CreateFile(name, client.CreateOptions{Parents: true})
	}
	if err != nil {
		return err
	}
	_, err = w.ReadFrom(r)
	return cmp.Or(err, w.Close())
}

func (c cluster) space(string) (client.Space, error) { return c.Space() }

// mayWrite asks the namenode, which knows the user's groups, with a change that changes nothing.
// That takes write access of all but the owner.
func (c cluster) mayWrite(name string, info fileInfo) error {
	if info.Owner() == c.User() && info.Mode()&0o200 == 0 {
		return fs.ErrPermission
	}
	return c.Chtimes(name, info.AccessTime(), time.Time{})
}
