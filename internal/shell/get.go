package shell

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

func get(s *shell) {
	patterns, destination := s.operands()
	sources := s.expand(patterns, false)
	info, err := os.Stat(destination)
	intoDirectory := err == nil && info.IsDir()
	if !intoDirectory && (len(sources) > 1 || strings.HasSuffix(destination, "/")) {
		s.check(destination, cmp.Or[error](err, syscall.ENOTDIR))
		return
	}
	c := s.beginCopying()
	defer c.finish()
	for _, source := range sources {
		if intoDirectory {
			c.getInto(source, destination)
		} else {
			c.get(source, destination)
		}
	}
}

func (c *copying) getInto(source item, dir string) {
	if name := source.info.Name(); filepath.IsLocal(name) {
		c.get(source, filepath.Join(dir, name))
	} else {
		c.complain("`%s': its name would lead out of %s", source, dir)
	}
}

func (c *copying) get(source item, target string) {
	if !source.isDir() {
		c.file(func() { c.getFile(source, target) })
		return
	}
	if info, err := os.Stat(target); (err != nil || !info.IsDir()) && !c.check(target, os.Mkdir(target, 0o777)) {
		return
	}
	for info, err := range c.fsys.List(source.Absolute) {
		if c.check(source, err) {
			c.getInto(item{source.Join(info.Name()), info}, target)
		}
	}
	c.after = append(c.after, func() { c.check(target, c.preserve(source, target)) })
}

func (c *copying) preserve(source item, local string) error {
	if !c.has("p") {
		return nil
	}
	return cmp.Or(os.Chtimes(local, time.Time{}, source.info.ModTime()), os.Chmod(local, source.info.Mode()))
}

// getFile writes under another name first, so that a failure leaves whatever had the target's.
func (c *copying) getFile(source item, target string) {
	switch existing, err := os.Lstat(target); {
	case err == nil && !c.has("f"):
		c.check(target, fs.ErrExist, replaceHint)
		return
	case err == nil && !existing.Mode().IsRegular() && existing.Mode()&fs.ModeSymlink == 0:
		c.complain("`%s': it is not a regular file, so it is not replaced; use -cat to write into it", target)
		return
	}
	remote, err := c.fsys.OpenFile(source.Absolute)
	if !c.check(source, err) {
		return
	}
	defer remote.Close()
	partial, err := os.OpenFile(filepath.Join(filepath.Dir(target), rand.Text()+"._COPYING_"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if !c.check(target, err) {
		return
	}
	_, err = remote.WriteTo(partial)
	culprit := any(target)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op == "read" {
		culprit = source
	}
	if err = cmp.Or(err, partial.Close(), c.preserve(source, partial.Name())); err == nil {
		err = os.Rename(partial.Name(), target)
	}
	if !c.check(culprit, err) {
		os.Remove(partial.Name())
	}
}
