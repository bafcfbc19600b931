package replicated

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"strconv"

	"github.com/hashicorp/raft"
	bolt "go.etcd.io/bbolt"

	"github.com/gdfs/gdfs/internal/durable"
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

func (s *store) incomingPath() string { return s.path + ".incoming" }

// snapshotMark returns nil before the first snapshot.
func (s *store) snapshotMark() (*raftpb.Snapshot, error) {
	v, err := s.begin()
	if err != nil {
		return nil, err
	}
	mark, err := s.markOf(v)
	return mark, errors.Join(err, v.Rollback())
}

func (s *store) markOf(v *version) (mark *raftpb.Snapshot, err error) {
	err = guard(stateFile, func() (err error) {
		_, mark, err = readMeta(v)
		return err
	})
	return mark, s.failAtDamage(err)
}

// setSnapshotMark moves the mark, forwards only.
func (s *store) setSnapshotMark(mark *raftpb.Snapshot) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	return s.commit(MarkSnapshot, func(tx *bolt.Tx) error {
		return s.db.view(func(v *version) error {
			if _, old, err := readMeta(v); err != nil || old.GetIndex() >= mark.Index {
				return err
			}
			return writeMark(tx, mark)
		})
	})
}

// beginSound starts a long read of a database that it has checked from end to end, so that no damage is passed on.
func (s *store) beginSound() (*version, error) {
	v, err := s.begin()
	if err != nil {
		return nil, err
	}
	if err := verify(s.open, v); err != nil {
		return nil, errors.Join(s.failAtDamage(err), v.Rollback())
	}
	return v, nil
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
	v, err := s.g.store.beginSound()
	if err != nil {
		return nil, nil, err
	}
	mark, err := s.g.store.markOf(v)
	if err != nil || mark == nil {
		return nil, nil, errors.Join(errors.New("there is no snapshot"), err, v.Rollback())
	}
	meta := describe(mark)
	meta.Size = v.Size() + crc32.Size
	reader, writer := io.Pipe()
	go func() { // ends when the reader is drained or closed
		sum := crc32.New(castagnoli)
		_, err := v.WriteTo(io.MultiWriter(writer, sum))
		if err = errors.Join(err, v.Rollback()); err == nil {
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

// Write draws on no reserve: without room the snapshot is dropped, and the leader sends it again.
func (s *sink) Write(p []byte) (n int, err error) {
	err = s.g.store.disk.try(WriteSnapshot, func() (err error) {
		if s.incoming == nil {
			if s.incoming, err = os.OpenFile(s.g.store.incomingPath(), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
				return err
			}
		}
		n, err = s.incoming.Write(p)
		return err
	})
	if err != nil && !isFull(err) {
		s.g.fail(err)
	}
	return n, err
}

func (s *sink) Cancel() error {
	if s.incoming == nil {
		return nil
	}
	s.incoming.Close()
	return os.Remove(s.incoming.Name())
}

func (s *sink) Close() error {
	store := s.g.store
	if s.g.healthy.Err() != nil {
		return errors.Join(s.g.stopping(), s.Cancel())
	}
	if s.incoming != nil {
		err := checkIncoming(s.incoming)
		if err == nil {
			err = store.disk.do(SyncSnapshot, func() error { return errors.Join(s.incoming.Sync(), s.incoming.Close()) })
		}
		if err != nil {
			return errors.Join(err, s.Cancel())
		}
		// Should this member turn out to be ahead, its own state must reach the mark.
		if err := errors.Join(store.install(), store.flush()); err != nil {
			s.g.fail(err)
			return err
		}
	}
	return store.setSnapshotMark(s.mark)
}

// checkIncoming checks and removes the trailing checksum.
func checkIncoming(f *os.File) error {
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
	return f.Truncate(end)
}

// install makes the received database the state. It waits out any flush, which would otherwise land on top of it.
func (s *store) install() error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	applied, _, err := inspectDatabase(s.incomingPath())
	if err = errors.Join(err, s.broken); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if applied < s.applied {
		// Raft does not apply again what it has applied, so going back would lose entries.
		return os.Remove(s.incomingPath())
	}
	s.broken = s.disk.do(InstallSnapshot, func() error {
		if err := errors.Join(s.db.close(), os.Rename(s.incomingPath(), s.path)); err != nil {
			return err
		}
		return s.load()
	})
	if s.broken == nil {
		s.broken = s.disk.do(SyncInstall, func() error { return durable.SyncDir(s.disk.dir) })
	}
	return s.broken
}
