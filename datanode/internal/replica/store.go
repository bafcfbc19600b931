// Package replica keeps a datanode's replicas on its disk.
//
// A large replica has two files of its own (files.go). Small ones share an append-only log (pack.go), so that
// many are made durable by one sync. Either way a replica is contiguous data, with its checksums apart in wire order.
//
// A replica is open while it is written, and what has been appended by then outlives the process. It is finalized after
// it has been synced, and may be opened again. Bytes that have been synced once are never written over.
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

// Change is a replica that has been opened, finalized or deleted. An open one has a length of 0.
type Change struct {
	Info
	Removed bool
}

type entry struct {
	stamp     uint64
	length    int64
	place     place  // in the pack; zero for a replica with files of its own
	tailSum   uint32 // of a partial last chunk
	open      bool
	restarted bool // it was open when the last process ended
}

func (e entry) packed() bool { return e.place != place{} }

// reported leaves out the length of an open replica, so that growing is no change.
func (e entry) reported(id uint64) Info {
	if e.open {
		return Info{id, e.stamp, 0}
	}
	return Info{id, e.stamp, e.length}
}

// Store is the replicas under one directory.
type Store struct {
	files ownFiles
	pack  *pack

	deleting sync.Mutex // so that two deletes cannot each hold a replica that the other waits for

	mu          sync.Mutex // also keeps a file from being removed between its look-up and its opening
	replicas    map[uint64]entry
	writers     map[uint64]*Writer // whoever may change a replica
	watchers    map[*wake.Queue[Change]]bool
	bytes       int64 // of all replicas
	packedBytes int64 // of the records that the index points to
}

// Open finds the replicas under dir.
// salt is any text that stays the same for this directory and that no client can guess.
func Open(dir, salt string, log *slog.Logger) (*Store, error) {
	s := &Store{
		files:    ownFiles(filepath.Join(dir, FilesDir)),
		replicas: map[uint64]entry{}, writers: map[uint64]*Writer{}, watchers: map[*wake.Queue[Change]]bool{},
	}
	var err error
	if s.pack, err = openPack(s, filepath.Join(dir, PackDir), salt, log); err != nil {
		return nil, err
	}
	err = s.files.scan(log, func(id uint64, synced entry) error {
		// A replica that outgrows the pack leaves its record there. That counts until the files have been synced.
		if packed, found := s.lookup(id); found && synced.stamp == packed.stamp && synced.length < packed.length {
			return s.files.remove(id)
		}
		if synced.open {
			synced = s.files.salvage(id, synced)
		}
		s.set(id, synced)
		return nil
	})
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
		all = append(all, e.reported(id))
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
	return len(s.replicas), s.bytes
}

func (s *Store) lookup(id uint64) (entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, found := s.replicas[id]
	return e, found
}

func (s *Store) set(id uint64, e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(id, &e)
}

func (s *Store) unset(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(id, nil)
}

// relocate follows compaction, unless the replica has left the pack meanwhile.
func (s *Store) relocate(id uint64, from, to place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.replicas[id]; e.place == from {
		e.place = to
		s.replicas[id] = e
	}
}

// replace changes the index and tells the watchers. The caller holds the lock.
func (s *Store) replace(id uint64, e *entry) {
	old, existed := s.replicas[id]
	s.count(old, -1)
	change := Change{Info: Info{ID: id}, Removed: true}
	if delete(s.replicas, id); e != nil {
		s.replicas[id], change = *e, Change{Info: e.reported(id)}
		if s.count(*e, 1); existed && old.reported(id) == change.Info {
			return
		}
	}
	for watcher := range s.watchers {
		watcher.Push(change)
	}
}

func (s *Store) count(e entry, sign int64) {
	if s.bytes += sign * e.length; e.packed() {
		s.packedBytes += sign * recordSize(e.length)
	}
}

func (s *Store) livePackedBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.packedBytes
}

// find returns the replica of a block, unless it is older than stamp. The caller holds the lock.
func (s *Store) find(id, stamp uint64) (entry, error) {
	e, found := s.replicas[id]
	switch {
	case !found:
		return e, fault.NotExist.Errorf("it has no replica of %s", Name(id))
	case e.stamp < stamp:
		return e, fault.NotExist.Errorf("its replica of %s is out of date", Name(id))
	}
	return e, nil
}

// Open returns the replica of a block as it is now, unless it is older than stamp.
func (s *Store) Open(id, stamp uint64) (r *transfer.Replica, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(id, stamp)
	switch {
	case err != nil:
	case e.packed():
		r, err = s.pack.open(e)
	default:
		r, err = s.files.open(id)
	}
	if err == nil {
		r.Length, r.TailSum = e.length, e.tailSum
	}
	return r, err
}

// State is what a reader or a recovery needs to know of a replica.
type State struct {
	Stamp      uint64
	Length     int64 // while it has a writer, as far as the whole pipeline has acknowledged
	InPipeline bool  // it is open, and has not been through a restart
}

// Describe returns the state of a replica. With stopWriter set, it first ends any write.
func (s *Store) Describe(id, stamp uint64, stopWriter bool) (State, error) {
	if stopWriter {
		s.claim(id, nil).Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(id, stamp)
	if w := s.writers[id]; w != nil && w.interrupt != nil && e.open {
		e.length = min(e.length, w.acked.Load())
	}
	return State{e.stamp, e.length, e.open && !e.restarted}, err
}

// Delete removes each replica whose stamp is at most the given one. Readers that have it open read on.
func (s *Store) Delete(doomed []Info) error {
	s.deleting.Lock()
	defer s.deleting.Unlock()
	var tombstones []record
	claimed := map[uint64]bool{}
	for _, d := range doomed {
		if e, found := s.lookup(d.ID); !found || e.stamp > d.Stamp || claimed[d.ID] {
			continue
		}
		claimed[d.ID] = true
		defer s.claim(d.ID, nil).Close()
		switch e, _ := s.lookup(d.ID); {
		case e.stamp > d.Stamp:
		case e.packed():
			tombstones = append(tombstones, record{kind: tombstone, Info: Info{ID: d.ID}})
		default:
			s.unset(d.ID)
			if err := s.files.remove(d.ID); err != nil {
				return err
			}
		}
	}
	return s.pack.commit(tombstones...)
}
