// Package replica keeps a datanode's replicas on its disk.
//
// A large replica has two files of its own (files.go). Small ones share an append-only log (pack.go), so that
// many are made durable by one sync. Either way a replica is contiguous data, with its checksums apart in wire order.
// A replica exists from the moment that it is finalized, which is after it has been synced.
package replica

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
)

// The directories that a store keeps under its own.
const (
	FilesDir = "blocks"
	PackDir  = "pack"
)

// Info identifies a replica's contents.
type Info struct {
	ID, Stamp uint64
	Length    int64
}

// Name returns what Hadoop's logs would call the block.
func Name(id uint64) string { return fmt.Sprintf("blk_%d", id) }

// Change is a replica that has been finalized or deleted.
type Change struct {
	Info
	Removed bool
}

type entry struct {
	stamp  uint64
	length int64
	place  place // in the pack; zero for a replica with files of its own
}

// Store is the replicas under one directory.
type Store struct {
	files ownFiles
	pack  *pack

	mu       sync.Mutex // also keeps a file from being removed between its look-up and its opening
	replicas map[uint64]entry
	writing  map[uint64]bool
	watchers map[*wake.Queue[Change]]bool
}

// Open finds the replicas under dir, and removes what was being written when the last process ended.
// salt is any text that stays the same for this directory and that no client can guess.
func Open(dir, salt string, log *slog.Logger) (*Store, error) {
	s := &Store{
		files:    ownFiles(filepath.Join(dir, FilesDir)),
		replicas: map[uint64]entry{}, writing: map[uint64]bool{}, watchers: map[*wake.Queue[Change]]bool{},
	}
	var err error
	if s.pack, err = openPack(s, filepath.Join(dir, PackDir), salt, log); err != nil {
		return nil, err
	}
	err = s.files.scan(log, func(info Info) { s.replicas[info.ID] = entry{stamp: info.Stamp, length: info.Length} })
	if err != nil {
		return nil, err
	}
	s.pack.start()
	return s, nil
}

// Close stops the store. No call may be in progress.
func (s *Store) Close() { s.pack.stop() }

// Watch returns all replicas, and queues each later change until stop is called.
func (s *Store) Watch(changes *wake.Queue[Change]) (all []Info, stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all = make([]Info, 0, len(s.replicas))
	for id, e := range s.replicas {
		all = append(all, Info{id, e.stamp, e.length})
	}
	s.watchers[changes] = true
	return all, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, changes)
	}
}

// Usage returns the number of replicas and their bytes.
func (s *Store) Usage() (replicas int, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.replicas {
		bytes += e.length
	}
	return len(s.replicas), bytes
}

func (s *Store) lookup(id uint64) (entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, found := s.replicas[id]
	return e, found
}

// record enters a change in the index and tells the watchers. at is the replica's place in the pack, if any.
func (s *Store) record(change Change, at place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, existed := s.replicas[change.ID]
	if change.Removed {
		delete(s.replicas, change.ID)
	} else {
		s.replicas[change.ID] = entry{stamp: change.Stamp, length: change.Length, place: at}
		if existed && old.stamp == change.Stamp && old.length == change.Length {
			return // it has only moved
		}
	}
	for watcher := range s.watchers {
		watcher.Push(change)
	}
}

// Open returns the replica of a block, unless it is older than stamp.
func (s *Store) Open(id, stamp uint64) (*transfer.Replica, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch e, found := s.replicas[id]; {
	case !found:
		return nil, fault.NotExist.Errorf("it has no replica of %s", Name(id))
	case e.stamp < stamp:
		return nil, fault.NotExist.Errorf("its replica of %s is out of date", Name(id))
	case e.place != place{}:
		return s.pack.open(e)
	default:
		return s.files.open(id, e.length)
	}
}

// Delete removes each replica whose stamp is at most the given one. Readers that have it open read on.
func (s *Store) Delete(doomed []Info) error {
	var tombstones []record
	for _, d := range doomed {
		e, found := s.lookup(d.ID)
		if !found || e.stamp > d.Stamp {
			continue
		}
		change := Change{Info: Info{ID: d.ID, Stamp: e.stamp}, Removed: true}
		if e.place != (place{}) {
			tombstones = append(tombstones, record{Change: change})
			continue
		}
		s.record(change, place{})
		if err := s.files.remove(d.ID); err != nil {
			return err
		}
	}
	return s.pack.commit(tombstones...)
}
