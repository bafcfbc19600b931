// Package trash keeps removed files for a while, in Hadoop's layout:
//
//	/user/NAME/.Trash/Current/a/b       /a/b, removed since the last checkpoint
//	/user/NAME/.Trash/270102093000/a/b  a checkpoint: Current as it was at that local time
//
// A checkpoint is deleted once it is older than fs.trash.interval, so a file is kept for at least that long.
package trash

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/dfspath"
	"github.com/gdfs/gdfs/internal/fault"
)

const (
	homes            = dfspath.Homes
	checkpointLayout = "060102150405"
	// attempts bounds the retries of a step that has lost a race for a name.
	attempts = 1000
)

// Retention returns how long the trash keeps a checkpoint, or 0 if there is no trash.
func Retention(settings conf.Settings) time.Duration {
	return time.Duration(conf.TrashMinutes.Get(settings)) * time.Minute
}

// Can is one user's trash.
type Can struct {
	fsys         *client.FS
	dir, current string
}

// Of returns a user's trash, which need not exist yet.
func Of(fsys *client.FS, user string) Can {
	dir := path.Join(homes, user, ".Trash")
	return Can{fsys, dir, path.Join(dir, "Current")}
}

// Holds reports whether an absolute path is the trash or lies in it.
func (c Can) Holds(name string) bool { return dfspath.Within(name, c.dir) }

// Add moves an absolute path into the trash, and returns where it is now. A name that is taken there gets the time appended.
func (c Can) Add(name string) (kept string, err error) {
	if dfspath.Within(c.dir, name) {
		return "", fault.Invalid.Errorf("it contains the trash")
	}
	stamp := ""
	for attempt := range int64(attempts) {
		dir, dirErr := c.makeDir(path.Join(c.current, path.Dir(name)))
		if dirErr != nil {
			return "", dirErr
		}
		kept = path.Join(dir, path.Base(name)+stamp)
		switch err = c.fsys.RenameNew(name, kept); {
		case errors.Is(err, fs.ErrExist):
			stamp = strconv.FormatInt(time.Now().UnixMilli()+attempt, 10)
		case errors.Is(err, fs.ErrNotExist): // the file, or else a checkpoint has just taken Current away
			if _, err := c.fsys.Info(name); err != nil {
				return "", err
			}
		default:
			return kept, err
		}
	}
	return "", err
}

// makeDir creates dir, or one like it if a file that was removed earlier has its name or that of a parent.
func (c Can) makeDir(dir string) (string, error) {
	blocked := func(err error) bool { return errors.Is(err, client.ErrNotDirectory) || errors.Is(err, fs.ErrExist) }
	if err := c.fsys.MkdirAll(dir, 0o700); !blocked(err) || dir == c.current {
		return dir, err
	}
	parent, err := c.makeDir(path.Dir(dir))
	if err != nil {
		return "", err
	}
	dir = path.Join(parent, path.Base(dir))
	if err = c.fsys.MkdirAll(dir, 0o700); blocked(err) {
		dir += strconv.FormatInt(time.Now().UnixMilli(), 10)
		err = c.fsys.MkdirAll(dir, 0o700)
	}
	return dir, err
}

// Checkpoint starts the clock for all that has been added since the last checkpoint.
func (c Can) Checkpoint(now time.Time) error {
	name := path.Join(c.dir, now.Format(checkpointLayout))
	err := c.fsys.RenameNew(c.current, name)
	for n := 1; errors.Is(err, fs.ErrExist) && n < attempts; n++ {
		err = c.fsys.RenameNew(c.current, fmt.Sprintf("%s-%d", name, n))
	}
	return fault.UnlessAbsent(err)
}

// Expire deletes the checkpoints made before a time. It leaves alone whatever else is in the trash's directory.
func (c Can) Expire(before time.Time) error {
	return c.delete(func(name string) bool {
		made, isCheckpoint := checkpointTime(name)
		return isCheckpoint && made.Before(before)
	})
}

// Empty deletes every checkpoint, and all that has been added since.
func (c Can) Empty() error {
	return c.delete(func(name string) bool {
		_, isCheckpoint := checkpointTime(name)
		return isCheckpoint || name == path.Base(c.current)
	})
}

func (c Can) delete(chosen func(name string) bool) error {
	entries, err := c.fsys.ReadDir(c.dir)
	err = fault.UnlessAbsent(err)
	for _, entry := range entries {
		if entry.IsDir() && chosen(entry.Name()) {
			err = cmp.Or(err, c.fsys.RemoveAll(path.Join(c.dir, entry.Name())))
		}
	}
	return err
}

func checkpointTime(name string) (time.Time, bool) {
	stamp, _, _ := strings.Cut(name, "-")
	made, err := time.ParseInLocation(checkpointLayout, stamp, time.Local)
	return made, err == nil
}
