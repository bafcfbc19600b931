package nodemanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/archive"
	"github.com/gdfs/gdfs/internal/buildid"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

// fetchesAtOnce is for one container.
const fetchesAtOnce = 8

// localize makes a container's directory, with its files. They are read as the container's user.
func (m *manager) localize(ctx context.Context, c *container, dir string) error {
	err := m.placeAll(ctx, c, dir)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) { // perhaps only for what the cache keeps in vain
		m.cache.trim(0)
		err = cmp.Or(os.RemoveAll(dir), m.placeAll(ctx, c, dir))
	}
	if err != nil && ctx.Err() == nil {
		m.checkDisks() // before the exit is reported, so that the next try goes elsewhere
	}
	return err
}

func (m *manager) placeAll(ctx context.Context, c *container, dir string) error {
	if err := checkNames(c.launch.Files); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	settings, err := m.latestSettings()
	if err != nil {
		return err
	}
	fsys, err := client.NewFS(client.Config{Settings: settings, Credential: m.Credential, User: c.User, Patient: true})
	if err != nil {
		return err
	}
	defer fsys.Close()
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(fetchesAtOnce)
	for _, file := range c.launch.Files {
		fetches.Go(func() error {
			if err := m.place(ctx, c, fsys.WithContext(ctx), file, filepath.Join(dir, file.Name)); err != nil {
				return fmt.Errorf("fetch %s: %w", file.Name, err)
			}
			return nil
		})
	}
	return fetches.Wait()
}

// checkNames also refuses a file inside another, which a link in an archive could lead anywhere.
func checkNames(files []*yarnpb.LocalFile) error {
	taken := map[string]int{}
	for _, file := range files {
		if !filepath.IsLocal(file.Name) || path.Clean(file.Name) == "." {
			return fault.Invalid.Errorf("the file name %q leads out of the container's directory", file.Name)
		}
		taken[path.Clean(file.Name)]++
	}
	for name, times := range taken {
		if times > 1 {
			return fault.Invalid.Errorf("two files have the name %q", name)
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if taken[dir] > 0 {
				return fault.Invalid.Errorf("the file %q would lie inside the file %q; give it another name", name, dir)
			}
		}
	}
	return nil
}

// place puts a file at target, through the cache if other containers may want it too.
func (m *manager) place(ctx context.Context, c *container, fsys *client.FS, file *yarnpb.LocalFile, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	from, err := sourceOf(file, fsys, *m.published.Load())
	switch {
	case m.isSelf(file) && m.confinement.common == nil:
		return nil
	case m.isSelf(file):
		from, file = source{buildid.Self, openLocal}, &yarnpb.LocalFile{Executable: true, CacheKey: file.CacheKey}
	case err != nil:
		return err
	}
	fetch := func(target string) error { return fetch(ctx, from, file, target) }
	key := file.CacheKey
	if key == "" && file.Archive && file.Path != "" { // the application's containers can share it for as long as it stays the same
		info, err := from.stat()
		if err != nil {
			return err
		}
		key = fmt.Sprintln(c.app.id, file.Path, idOf(info), info.Size(), info.ModTime().UnixNano(), file.FileId, file.Length, file.ModifiedMs)
	}
	if key == "" {
		return fetch(target)
	}
	// Users do not share entries, because nothing proves that a key names its content. Nor do modes, because links share one.
	identity := fmt.Sprintf("%q %q %t %t", c.User, key, file.Executable, file.Archive)
	if file.UnpackOnly != "" {
		identity += fmt.Sprintf(" %q %q", file.UnpackOnly, path.Base(from.name))
	}
	return m.cache.link(ctx, want{identity: identity, app: c.app.id, private: strings.Contains(key, c.app.id.Suffix())}, target, fetch)
}

// fetch copies a file or directory to target, or unpacks an archive there.
func fetch(ctx context.Context, from source, file *yarnpb.LocalFile, target string) error {
	if !file.Archive {
		return from.copy(file, target)
	}
	var only func(string) bool
	if file.UnpackOnly != "" {
		pattern, err := regexp.Compile("^(?:" + file.UnpackOnly + ")$")
		if err != nil {
			return fault.Invalid.Errorf("the pattern of entries to unpack: %v", err)
		}
		only = pattern.MatchString
	}
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".packed")
	if err != nil {
		return err
	}
	packed := filepath.Join(scratch, "archive")
	if err = from.copy(file, packed); err == nil {
		err = archive.Unpack(ctx, packed, target, only)
	}
	if err == nil && only != nil {
		err = os.Rename(packed, filepath.Join(target, path.Base(from.name)))
	}
	return errors.Join(err, os.RemoveAll(scratch))
}
