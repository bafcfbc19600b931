package nodemanager

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gdfs/gdfs/proto/yarnpb"
)

// link checks what a container would find, and reports whether it had to be fetched.
func link(t *testing.T, c *cache, user, key string) (fetched bool) {
	target := filepath.Join(t.TempDir(), "file")
	err := c.link(t.Context(), user, &yarnpb.LocalFile{CacheKey: key}, target, func(path string) error {
		fetched = true
		return os.WriteFile(path, []byte(key), 0o600)
	})
	if text, _ := os.ReadFile(target); err != nil || string(text) != key {
		t.Errorf("%s: got %q and %v", key, text, err)
	}
	return fetched
}

func TestCacheKeepsWhatEachUserNeededLast(t *testing.T) {
	c := newCache(t.TempDir(), 2, "")
	for i, step := range []struct {
		user, key string
		fetched   bool
	}{
		{"ann", "a", true}, {"ann", "b", true}, {"ann", "a", false}, {"bob", "a", true}, {"ann", "a", false}, {"ann", "b", true},
		{"ann", "larger than the cache", true}, {"ann", "larger than the cache", true},
	} {
		if link(t, c, step.user, step.key) != step.fetched {
			t.Errorf("step %d, %+v, went the other way", i, step)
		}
	}
}

func TestContainersThatStartTogetherShareOneFetch(t *testing.T) {
	c := newCache(t.TempDir(), 100, "")
	var containers sync.WaitGroup
	var fetches atomic.Int32
	for i := range 16 {
		containers.Go(func() {
			if link(t, c, "ann", fmt.Sprint(i%2)) {
				fetches.Add(1)
			}
		})
	}
	if containers.Wait(); fetches.Load() != 2 {
		t.Errorf("two files took %d fetches", fetches.Load())
	}
}

func TestFailedFetchIsNotCached(t *testing.T) {
	c, full := newCache(t.TempDir(), 100, ""), errors.New("disk full")
	err := c.link(t.Context(), "ann", &yarnpb.LocalFile{CacheKey: "a"}, filepath.Join(t.TempDir(), "file"), func(string) error { return full })
	if !errors.Is(err, full) || !link(t, c, "ann", "a") {
		t.Errorf("got %v, or no second fetch", err)
	}
}
