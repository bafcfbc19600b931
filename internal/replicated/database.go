package replicated

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/proto/raftpb"
)

const stateFile = "state.db"

var (
	dataBucket = []byte("data")
	metaBucket = []byte("meta") // always has both its keys, so that neither can go missing unnoticed
	appliedKey = []byte("applied")
	markKey    = []byte("snapshot")
)

// thoroughSize is the largest database whose leaves are checked too when it is opened. That takes some 30 ms.
const thoroughSize = 128 << 20

// database is bbolt, kept from holding on to its locks when its file is cut short under it.
type database struct {
	*bolt.DB
	file      *os.File // opened a second time, for the checks
	metaPages []byte   // mapped a second time
	vacancy   *vacancy
}

// openDatabase creates the file if there is none.
func openDatabase(path string) (db database, applied uint64, err error) {
	applied, blank, err := inspectDatabase(path)
	if err == nil {
		db, err = openBolt(path, bolt.Options{
			FreelistType:    bolt.FreelistMapType,
			InitialMmapSize: 16 << 30, // growing the map would wait for a snapshot that is being sent
		})
	}
	if err == nil && blank {
		if err = db.update(initDatabase); err != nil {
			db.close()
		}
	}
	if err != nil {
		return db, 0, fmt.Errorf("open %s: %w", path, err)
	}
	return db, applied, nil
}

func openBolt(path string, options bolt.Options) (db database, err error) {
	options.Timeout, db.vacancy = time.Second, new(vacancy)
	if db.DB, err = bolt.Open(path, 0o600, &options); err != nil {
		return db, err
	}
	if db.file, err = os.Open(path); err == nil {
		db.metaPages, err = unix.Mmap(int(db.file.Fd()), 0, 2*db.Info().PageSize, unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		db.close()
	}
	return db, err
}

// begin touches the meta pages before bbolt does, which would fault with its locks held.
func (db *database) begin(writable bool) (tx *bolt.Tx, err error) {
	err = guard(stateFile, func() (err error) {
		if end := len(db.metaPages); end > 0 {
			checksum(db.metaPages[end-1:], nil) // a read that the compiler keeps
		}
		tx, err = db.Begin(writable)
		return err
	})
	return tx, err
}

// update is bbolt's Update, whose own way back from a panic reads the file again.
func (db *database) update(write func(*bolt.Tx) error) error {
	if err := db.view(checkAlwaysCopied); err != nil {
		return err
	}
	tx, err := db.begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // only fails if it has ended already
	return guard(stateFile, func() error {
		if err := write(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

func (db *database) close() error {
	err := db.Close()
	_ = db.file.Close() // it was only read
	if db.metaPages != nil {
		err, db.metaPages = errors.Join(err, unix.Munmap(db.metaPages)), nil
	}
	return err
}

// inspectDatabase opens the file for reading alone, for which bbolt takes nothing on trust but its checked meta pages.
func inspectDatabase(path string) (applied uint64, blank bool, err error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return 0, true, nil
	}
	db, err := openBolt(path, bolt.Options{ReadOnly: true})
	if _, ofSystem := errors.AsType[unix.Errno](err); ofSystem || errors.Is(err, bolterrors.ErrTimeout) {
		return 0, false, err
	} else if err != nil {
		return 0, false, damaged("state.db is damaged: %v", err)
	}
	defer db.close()
	err = db.view(func(v *version) (err error) {
		if err := checkPages(v, v.Size() <= thoroughSize); err != nil {
			return err
		}
		if blank = v.blank(); blank {
			return nil
		}
		if _, err = newChain(v); err == nil {
			applied, _, err = readMeta(v)
		}
		return err
	})
	return applied, blank, err
}

func initDatabase(tx *bolt.Tx) error {
	data, err := tx.CreateBucket(dataBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket(metaBucket); err != nil {
		return err
	}
	head := record{key: []byte(headKey)}
	return errors.Join(data.Put(head.key, head.seal()), writeApplied(tx, 0), writeMark(tx, nil))
}

// readMeta returns the applied index, and the snapshot mark, which is nil before the first snapshot.
func readMeta(v *version) (applied uint64, mark *raftpb.Snapshot, err error) {
	meta, err := v.open(metaBucket)
	if err != nil {
		return 0, nil, err
	}
	index, err := readMetaRecord(meta, appliedKey)
	if err != nil {
		return 0, nil, err
	}
	marked, err := readMetaRecord(meta, markKey)
	if len(marked.value) > 0 {
		mark = new(raftpb.Snapshot)
		err = proto.Unmarshal(marked.value, mark)
	}
	return binary.BigEndian.Uint64(index.value), mark, err
}

func readMetaRecord(meta bucket, key []byte) (record, error) {
	found, err := meta.unseal(meta.cursor.Seek(key))
	if err == nil && !bytes.Equal(found.key, key) {
		err = damaged("state.db has lost the record %q", key)
	}
	return found, err
}

func writeMeta(tx *bolt.Tx, key, value []byte) error {
	return tx.Bucket(metaBucket).Put(key, record{key: key, value: value}.seal())
}

func writeApplied(tx *bolt.Tx, index uint64) error {
	return writeMeta(tx, appliedKey, binary.BigEndian.AppendUint64(nil, index))
}

func writeMark(tx *bolt.Tx, mark *raftpb.Snapshot) error {
	value, err := proto.Marshal(mark)
	if err != nil {
		return err
	}
	return writeMeta(tx, markKey, value)
}
