package nodemanager

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gdfs/gdfs/proto/yarnpb"
)

// cache keeps files whose content has a key. Containers get hard links, so trimming the cache takes nothing from them.
type cache struct {
	dir     string
	limit   int64
	selfKey string // of the node manager's own executable, which need not be fetched

	mu      sync.Mutex
	entries []*cached // least recently used first
}

type cached struct {
	path    string
	size    int64 // -1 until it has been fetched
	fetched chan struct{}
}

func newCache(dir string, limit int64, selfKey string) *cache {
	return &cache{dir: dir, limit: limit, selfKey: selfKey}
}

// link puts the file at target, calling fetch unless it is cached or being fetched.
// Users do not share entries, because nothing proves that a key names its content. Nor do modes, because links share one.
func (c *cache) link(ctx context.Context, user string, file *yarnpb.LocalFile, target string, fetch func(path string) error) error {
	if file.CacheKey == c.selfKey {
		return os.Symlink(fmt.Sprintf("/proc/%d/exe", os.Getpid()), target)
	}
	path := filepath.Join(c.dir, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %t", user, file.CacheKey, file.Executable))))
	for {
		c.mu.Lock()
		i := slices.IndexFunc(c.entries, func(e *cached) bool { return e.path == path })
		if i < 0 {
			entry := &cached{path: path, size: -1, fetched: make(chan struct{})}
			c.entries = append(c.entries, entry)
			c.mu.Unlock()
			return c.fill(entry, target, fetch)
		}
		entry := c.entries[i]
		if entry.size >= 0 {
			defer c.mu.Unlock()
			c.entries = append(slices.Delete(c.entries, i, i+1), entry)
			return os.Link(path, target)
		}
		c.mu.Unlock()
		select {
		case <-entry.fetched:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *cache) fill(entry *cached, target string, fetch func(path string) error) error {
	defer close(entry.fetched)
	err := fetch(entry.path)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(entry.path)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.entries = slices.DeleteFunc(c.entries, func(e *cached) bool { return e == entry })
		return err
	}
	entry.size = info.Size()
	defer c.trim()
	return os.Link(entry.path, target)
}

func (c *cache) trim() {
	var total int64
	for _, e := range c.entries {
		total += max(0, e.size)
	}
	c.entries = slices.DeleteFunc(c.entries, func(e *cached) bool {
		if total <= c.limit || e.size < 0 || os.Remove(e.path) != nil {
			return false
		}
		total -= e.size
		return true
	})
}
