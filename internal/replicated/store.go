package replicated

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/btree"
	bolt "go.etcd.io/bbolt"

	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/fault"
)

var (
	dataBucket = []byte("data")
	metaBucket = []byte("meta")
	appliedKey = []byte("applied")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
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
	path string
	full chan struct{} // asks for a flush

	flushing sync.Mutex // held to write to or replace db; taken before mu
	flushed  uint64     // the applied index in db
	broken   error      // a failed commit is never retried

	mu             sync.RWMutex
	db             *bolt.DB
	active, frozen *overlay
	applied        uint64 // flushed <= applied
}

func openStore(path string) (*store, error) {
	s := &store{path: path, full: make(chan struct{}, 1)}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

// load starts afresh from the file.
func (s *store) load() (err error) {
	if s.db, s.flushed, err = openDatabase(s.path); err != nil {
		return err
	}
	s.active, s.frozen, s.applied = new(overlay), new(overlay), s.flushed
	return durable.SyncDir(filepath.Dir(s.path))
}

func openDatabase(path string) (db *bolt.DB, applied uint64, err error) {
	db, err = bolt.Open(path, 0o600, &bolt.Options{
		Timeout:         time.Second,
		FreelistType:    bolt.FreelistMapType,
		InitialMmapSize: 16 << 30, // growing the map would wait for a snapshot that is being sent
	})
	if err != nil {
		return nil, 0, fmt.Errorf("open %s: %w", path, err)
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{dataBucket, metaBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		index, err := readMeta(tx, appliedKey)
		if index != nil {
			applied = binary.BigEndian.Uint64(index)
		}
		return err
	})
	if err != nil {
		db.Close()
		return nil, 0, fmt.Errorf("open %s: %w", path, err)
	}
	return db, applied, nil
}

func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

// seal appends a checksum that also covers the key, so that damage to either shows.
func seal(key, value []byte) []byte {
	sealed := append(make([]byte, 0, len(value)+crc32.Size), value...)
	return binary.BigEndian.AppendUint32(sealed, checksum(key, value))
}

func unseal(key, sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(key, sealed[:end]) {
		return nil, fault.Corrupt.Errorf("the record %q in state.db is damaged; %s", key, rebuildRemedy)
	}
	return sealed[:end:end], nil
}

const rebuildRemedy = "if other members are up, move this member's directory away and start it again to rebuild it from them"

func checksum(head, tail []byte) uint32 {
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, tail)
}

func readMeta(tx *bolt.Tx, key []byte) ([]byte, error) {
	sealed := tx.Bucket(metaBucket).Get(key)
	if sealed == nil {
		return nil, nil
	}
	return unseal(key, sealed)
}

func writeMeta(tx *bolt.Tx, key, value []byte) error {
	return tx.Bucket(metaBucket).Put(key, seal(key, value))
}

// view runs read on a fixed state. It returns read's error apart from any damage that reading met.
func (s *store) view(read func(*Tx) error) (refusal, damage error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	tx := Tx{store: s}
	defer tx.release()
	refusal = read(&tx)
	return refusal, tx.damage
}

// update runs change alone, and returns any damage that it met.
func (s *store) update(change func(*Tx)) error {
	s.mu.Lock()
	tx := Tx{store: s}
	change(&tx)
	tx.release()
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
	err := s.commit(func(tx *bolt.Tx) (err error) {
		data := tx.Bucket(dataBucket)
		data.FillPercent = 0.9 // most keys ascend
		s.frozen.Scan(func(name string, value []byte) bool {
			if key := []byte(name); value == nil {
				err = data.Delete(key)
			} else {
				err = data.Put(key, seal(key, value))
			}
			return err == nil
		})
		if err != nil {
			return err
		}
		return writeMeta(tx, appliedKey, binary.BigEndian.AppendUint64(nil, index))
	})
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
func (s *store) commit(write func(*bolt.Tx) error) error {
	if s.broken == nil {
		if err := s.db.Update(write); err != nil {
			s.broken = fmt.Errorf("write %s: %w", s.path, err)
		}
	}
	return s.broken
}
