package replicated

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strconv"

	"github.com/hashicorp/raft"
	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// snapshots gives Raft snapshots that cost no copy until a lagging member needs one.
//
// The database is the snapshot. Taking one flushes the overlay and stores a mark, up to which Raft may cut the log.
// Sending one streams the database as it is by then, followed by its CRC32C. That may be ahead of the mark, which
// is harmless: it holds committed entries only, and the receiver skips those that it has. Receiving one replaces
// the database in a single rename, mark included, so no crash can leave the state behind the mark.
type snapshots struct{ g *Group }

var markKey = []byte("snapshot")

// snapshotMark returns nil before the first snapshot.
func (s *store) snapshotMark() (mark *raftpb.Snapshot, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		mark, err = readMark(tx)
		return err
	})
	return mark, err
}

func readMark(tx *bolt.Tx) (*raftpb.Snapshot, error) {
	value, err := readMeta(tx, markKey)
	if value == nil {
		return nil, err
	}
	mark := new(raftpb.Snapshot)
	return mark, proto.Unmarshal(value, mark)
}

// setSnapshotMark moves the mark, forwards only.
func (s *store) setSnapshotMark(mark *raftpb.Snapshot) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	return s.commit(func(tx *bolt.Tx) error {
		if old, err := readMark(tx); err != nil || old.GetIndex() >= mark.Index {
			return err
		}
		value, err := proto.Marshal(mark)
		if err != nil {
			return err
		}
		return writeMeta(tx, markKey, value)
	})
}

func describe(mark *raftpb.Snapshot) *raft.SnapshotMeta {
	return &raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: strconv.FormatUint(mark.Index, 10), Index: mark.Index, Term: mark.Term,
		Configuration: raft.DecodeConfiguration(mark.Configuration), ConfigurationIndex: mark.ConfigurationIndex,
	}
}

func (s *snapshots) List() ([]*raft.SnapshotMeta, error) {
	mark, err := s.g.store.snapshotMark()
	if err != nil || mark == nil {
		return nil, err
	}
	return []*raft.SnapshotMeta{describe(mark)}, nil
}

// Open returns the latest snapshot, whichever is asked for.
func (s *snapshots) Open(string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	store := s.g.store
	store.mu.RLock()
	tx, err := store.db.Begin(false)
	store.mu.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	mark, err := readMark(tx)
	if err != nil || mark == nil {
		return nil, nil, errors.Join(errors.New("there is no snapshot"), err, tx.Rollback())
	}
	meta := describe(mark)
	meta.Size = tx.Size() + crc32.Size
	reader, writer := io.Pipe()
	go func() { // ends when the reader is drained or closed
		sum := crc32.New(castagnoli)
		_, err := tx.WriteTo(io.MultiWriter(writer, sum))
		if err = errors.Join(err, tx.Rollback()); err == nil {
			_, err = writer.Write(sum.Sum(nil))
		}
		writer.CloseWithError(err)
	}()
	return meta, reader, nil
}

func (s *snapshots) Create(_ raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64,
	_ raft.Transport,
) (raft.SnapshotSink, error) {
	mark := &raftpb.Snapshot{Index: index, Term: term, Configuration: raft.EncodeConfiguration(members), ConfigurationIndex: membersIndex}
	return &sink{g: s.g, mark: mark}, nil
}

// sink is written to only when the snapshot comes from the leader.
type sink struct {
	g        *Group
	mark     *raftpb.Snapshot
	incoming *os.File
}

func (s *sink) ID() string { return describe(s.mark).ID }

func (s *sink) Write(p []byte) (n int, err error) {
	if s.incoming == nil {
		if s.incoming, err = os.OpenFile(s.g.store.path+".incoming", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return 0, err
		}
	}
	return s.incoming.Write(p)
}

func (s *sink) Cancel() error {
	if s.incoming == nil {
		return nil
	}
	s.incoming.Close()
	return os.Remove(s.incoming.Name())
}

func (s *sink) Close() error {
	var err error
	if s.incoming != nil {
		if err := finishIncoming(s.incoming); err != nil {
			return errors.Join(err, s.Cancel())
		}
		// Should this member turn out to be ahead, its own state must reach the mark.
		err = errors.Join(s.g.store.install(s.incoming.Name()), s.g.store.flush())
	}
	if err == nil {
		err = s.g.store.setSnapshotMark(s.mark)
	}
	if err != nil {
		s.g.fail(err)
	}
	return err
}

// finishIncoming checks and removes the trailing checksum, and syncs and closes the file.
func finishIncoming(f *os.File) error {
	end, err := f.Seek(-crc32.Size, io.SeekEnd)
	if err != nil {
		return err
	}
	want, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	if _, err := io.Copy(sum, io.NewSectionReader(f, 0, end)); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return fault.Corrupt.Errorf("the snapshot from the leader was damaged on its way")
	}
	return errors.Join(f.Truncate(end), f.Sync(), f.Close())
}

// install makes the database at path the state. It waits out any flush, which would otherwise land on top of it.
func (s *store) install(path string) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken != nil {
		return s.broken
	}
	incoming, applied, err := openDatabase(path)
	if err != nil {
		return err
	}
	if err := incoming.Close(); err != nil {
		return err
	}
	if applied < s.applied {
		// Raft does not apply again what it has applied, so going back would lose entries.
		return os.Remove(path)
	}
	old := s.db
	if err = errors.Join(old.Close(), os.Rename(path, s.path)); err == nil {
		err = s.load()
	}
	if err != nil {
		s.db, s.broken = old, fmt.Errorf("install a snapshot: %w", err)
	}
	return s.broken
}
