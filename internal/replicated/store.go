package replicated

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/btree"
	bolt "go.etcd.io/bbolt"

	"github.com/gdfs/gdfs/internal/durable"
)

const (
	flushInterval = 2 * time.Second
	flushKeys     = 50_000        // an overlay of this many keys is flushed at once
	stallKeys     = 8 * flushKeys // and at this many, applies wait for the disk
)

// overlay holds changes that are not in the database yet. A nil value is a tombstone.
type overlay = btree.Map[string, []byte]

// store is the state: the active overlay on the one being flushed on the database.
type store struct {
	path    string
	disk    *disk
	full    chan struct{} // asks for a flush
	digests digests

	open     context.Context // ends when the store is closed, which stops long reads
	shutDown context.CancelFunc

	flushing sync.Mutex // held to write to or replace db; taken before mu
	flushed  uint64     // the applied index in db
	broken   error      // a failed commit is never retried

	mu             sync.RWMutex
	db             database
	active, frozen *overlay
	recent         *recent    // may be nil in a copy that is only read
	undo           []replaced // empty; its room passes from update to update
	applied        uint64     // flushed <= applied
}

func openStore(disk *disk) (*store, error) {
	s := &store{path: filepath.Join(disk.dir, stateFile), disk: disk, full: make(chan struct{}, 1)}
	if err := os.Remove(s.incomingPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := errors.Join(disk.refill(), s.load()); err != nil {
		return nil, err
	}
	s.open, s.shutDown = context.WithCancel(context.Background())
	// The last run may have been killed before it synced what this one builds on.
	if err := errors.Join(s.db.Sync(), durable.SyncDir(disk.dir)); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// load starts afresh from the file.
func (s *store) load() error {
	db, applied, err := openDatabase(s.path)
	if err == nil {
		s.db, s.active, s.frozen, s.flushed, s.applied = db, new(overlay), new(overlay), applied, applied
		s.recent = newRecent()
	}
	return err
}

func (s *store) close() error {
	s.shutDown()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.db.close()
}

// begin starts a long read of the database alone.
func (s *store) begin() (*version, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	v, err := s.db.read()
	return v, s.failAtDamage(err)
}

// view runs read on a fixed state. It returns read's error apart from any damage that reading met.
func (s *store) view(read func(*Tx) error) (refusal, damage error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	tx := Tx{store: s}
	tx.run(func(tx *Tx) { refusal = read(tx) })
	return refusal, tx.damage
}

// update runs change alone, and returns any damage that it met.
func (s *store) update(change func(*Tx)) error {
	s.mu.Lock()
	tx := Tx{store: s, writes: true, undo: s.undo}
	tx.run(change)
	if tx.damage != nil {
		tx.revert()
		s.disk.fail(tx.damage) // before anybody reads a state that lacks the entry
	}
	s.undo = tx.undo[:0]
	pending := s.active.Len()
	s.mu.Unlock()
	switch {
	case tx.damage != nil:
		return tx.damage
	case pending >= stallKeys:
		return s.flush()
	case pending >= flushKeys:
		select {
		case s.full <- struct{}{}:
		default:
		}
	}
	return nil
}

func (s *store) flushLoop(ctx context.Context) error {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.full:
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		if err := s.flush(); err != nil {
			return err
		}
	}
}

// Flush makes all that this member has applied durable in its database, as it does by itself every few seconds.
func (g *Group) Flush() error { return g.store.flush() }

// flush makes all that has been applied durable in the database.
func (s *store) flush() error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	if s.broken != nil {
		return s.broken
	}
	index := s.freeze()
	if index == s.flushed {
		return nil
	}
	return s.writeFrozen(index)
}

// freeze sets the active overlay aside, and returns the index that it reaches.
func (s *store) freeze() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active, s.frozen = new(overlay), s.active
	return s.applied
}

func (s *store) writeFrozen(index uint64) error {
	err := s.commit(FlushState, func(tx *bolt.Tx) error {
		data := tx.Bucket(dataBucket)
		data.FillPercent = 0.9 // most keys ascend
		if err := s.db.view(func(old *version) error { return merge(old, data, s.frozen) }); err != nil {
			return err
		}
		return writeApplied(tx, index)
	})
	if err == nil {
		// Where a key is damaged, bbolt links a page's new version beside the old one. Until now the overlay has hidden that.
		err = s.db.view(func(v *version) error { return checkPages(v, false) })
		s.broken = err
	}
	if err != nil {
		return err
	}
	s.flushed = index
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = new(overlay)
	return nil
}

// commit writes to the database. The caller holds flushing.
func (s *store) commit(step Step, write func(*bolt.Tx) error) error {
	if s.broken == nil {
		s.broken = s.disk.spend(step, func() error {
			err := s.db.update(write)
			if _, ofWrite := errors.AsType[*fs.PathError](err); isFull(err) && !ofWrite {
				return errors.New(err.Error()) // of a sync, and so not to be repeated
			}
			return err
		})
	}
	return s.broken
}
