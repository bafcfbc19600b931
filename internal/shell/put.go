package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/dfspath"
)

func put(s *shell) {
	sources, typed := s.operands()
	destination, ok := s.destination(typed, len(sources))
	if !ok {
		return
	}
	c := s.beginCopying()
	defer c.finish()
	for _, source := range sources {
		switch absolute, _ := filepath.Abs(source); {
		case source == "-" && destination.isDir():
			s.check(destination, client.ErrIsDirectory, hint{client.ErrIsDirectory, "give the file a name"})
		case source == "-":
			c.upload(c.interruptible(s.in), destination.Path, client.CreateOptions{})
		case destination.isDir():
			c.put(source, destination.Join(filepath.Base(absolute)), nil)
		default:
			c.put(source, destination.Path, nil)
		}
	}
}

// put follows symbolic links, as Hadoop does. above are the directories that led here.
func (c *copying) put(source string, target dfspath.Path, above []fs.FileInfo) {
	info, err := os.Stat(source)
	switch {
	case c.ctx.Err() != nil || !c.check(source, err):
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		c.complain("`%s': a symbolic link leads back to a directory above it; it is left out", source)
	case info.IsDir():
		c.putDirectory(source, info, target, above)
	case !info.Mode().IsRegular() && len(above) > 0: // a pipe or a device might never end
		c.complain("`%s': not a regular file; it is left out", source)
	default:
		c.file(func() { c.putFile(source, info, target) })
	}
}

func (c *copying) putDirectory(source string, info fs.FileInfo, target dfspath.Path, above []fs.FileInfo) {
	entries, err := os.ReadDir(source)
	if !c.check(source, err) {
		return
	}
	if err = c.fsys.Mkdir(target.Absolute, 0o777); errors.Is(err, fs.ErrExist) {
		if existing, ok := c.at(target); !ok || existing.isDir() {
			err = nil
		} else {
			err = client.ErrNotDirectory
		}
	}
	if !c.checkCreated(target, err) {
		return
	}
	for _, entry := range entries {
		c.put(filepath.Join(source, entry.Name()), target.Join(entry.Name()), append(above, info))
	}
	if c.has("p") {
		c.after = append(c.after, func() {
			c.check(target, cmp.Or(c.fsys.Chtimes(target.Absolute, time.Time{}, info.ModTime()), c.fsys.Chmod(target.Absolute, info.Mode())))
		})
	}
}

func (c *copying) putFile(source string, info fs.FileInfo, target dfspath.Path) {
	file, err := os.Open(source)
	if !c.check(source, err) {
		return
	}
	defer file.Close()
	var options client.CreateOptions
	if c.has("p") {
		options.Mode, options.ModTime = info.Mode(), info.ModTime()
	}
	if info.Mode().IsRegular() {
		c.upload(file, target, options)
	} else {
		c.upload(c.interruptible(file), target, options)
	}
}

func (c *copying) upload(source io.Reader, target dfspath.Path, options client.CreateOptions) {
	options.Replace = c.has("f")
	c.checkCreated(target, c.fsys.Upload(target.Absolute, source, options))
}

func (c *copying) checkCreated(target dfspath.Path, err error) bool {
	if errors.Is(err, fs.ErrNotExist) {
		return c.check(target, err, append(c.homeHint(target), makeItFirst)...)
	}
	return c.check(target, err, replaceHint)
}

// interruptible returns a reader of r that fails when the command is interrupted, even while r blocks.
func (c *copying) interruptible(r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(c.ctx, func() { writer.CloseWithError(context.Cause(c.ctx)) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}
