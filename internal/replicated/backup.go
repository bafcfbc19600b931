package replicated

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
)

// A backup file holds:
//
//	a line of JSON   the BackupHeader
//	a snapshot       as a lagging member gets it
//	32 bytes         the SHA-256 of all before
const (
	backupVersion  = 1
	maxHeaderBytes = 4096
)

// BackupHeader describes a backup.
type BackupHeader struct {
	Version int       `json:"gdfs-backup"`
	Kind    string    `json:"kind"`
	Format  int       `json:"format"`
	Group   string    `json:"group"`
	Term    uint64    `json:"term"`
	Taken   time.Time `json:"taken"`
}

func (g *Group) writeBackup(w io.Writer) error {
	_, snapshot, err := (&snapshots{g}).Open("")
	if err != nil {
		return err
	}
	defer snapshot.Close()
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	header := BackupHeader{backupVersion, g.config.Kind, g.config.Format, g.groupID(), g.raft.CurrentTerm(), time.Now().UTC().Truncate(time.Second)}
	if err := json.NewEncoder(summed).Encode(header); err != nil {
		return err
	}
	if _, err := io.Copy(summed, snapshot); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// VerifyBackup does all that a restore does to check a backup, in a scratch directory beside it.
func VerifyBackup(path string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if _, err := unpackBackup(path, scratch); err != nil {
		return err
	}
	state, err := openStore(offlineDisk(scratch, func(error) {})) // each failure is also returned
	if err != nil {
		return err
	}
	return errors.Join(state.verify(), state.close())
}

// unpackBackup makes the state.db of dir from a backup whose checksum is right.
func unpackBackup(path, dir string) (header BackupHeader, err error) {
	file, err := os.Open(path)
	if err != nil {
		return header, err
	}
	defer file.Close()
	line, err := bufio.NewReaderSize(file, maxHeaderBytes).ReadSlice('\n')
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable { // otherwise, what is not a whole line is not a header
		return header, err
	}
	if json.Unmarshal(line, &header) != nil || header.Version == 0 {
		return header, fault.Invalid.Errorf("%s is not a backup, or its start is damaged", path)
	}
	if header.Version != backupVersion {
		return header, fault.Unsupported.Errorf("%s is a backup of version %d, and this release reads version %d", path, header.Version, backupVersion)
	}
	info, err := file.Stat()
	if err != nil {
		return header, err
	}
	database, err := os.OpenFile(filepath.Join(dir, stateFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return header, err
	}
	defer database.Close()
	start, sum, want := int64(len(line)), sha256.New(), make([]byte, sha256.Size)
	end := max(start, info.Size()-sha256.Size)
	sum.Write(line)
	if _, err := io.Copy(io.MultiWriter(database, sum), io.NewSectionReader(file, start, end-start)); err != nil {
		return header, err
	}
	if _, err := file.ReadAt(want, end); err != nil || !bytes.Equal(sum.Sum(nil), want) {
		return header, fault.Corrupt.Errorf("%s is damaged or cut short: its checksum does not match", path)
	}
	return header, cmp.Or(checkIncoming(database), database.Sync())
}

func (s *store) verify() error {
	v, err := s.beginSound()
	if err != nil {
		return err
	}
	return v.Rollback()
}
