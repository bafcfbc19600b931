package replicated

import (
	"errors"
	"math/bits"
	"os"
	"sync"
	"unsafe"

	bolt "go.etcd.io/bbolt"
)

// version is the database as one commit has left it. Its free pages keep old records, whose checksums are sound, and
// bbolt follows a damaged pointer to them as to any other. So a record is believed only if it lies on a page in use.
type version struct {
	*bolt.Tx
	file     *os.File
	mapping  uintptr
	pageSize int64  // a power of two
	vacant   []bool // by page
}

// vacancy keeps the vacant pages of the latest version, so that each commit's free list is read once.
type vacancy struct {
	mu     sync.Mutex
	commit int
	pages  []bool
}

// read begins a transaction, which the caller rolls back.
func (db *database) read() (*version, error) {
	tx, err := db.begin(false)
	if err != nil {
		return nil, err
	}
	info := db.Info()
	v := &version{Tx: tx, file: db.file, mapping: info.Data, pageSize: int64(info.PageSize)}
	if v.vacant, err = db.vacancy.of(v); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return v, nil
}

// view is bbolt's View, under guard.
func (db *database) view(read func(*version) error) error {
	v, err := db.read()
	if err != nil {
		return err
	}
	return errors.Join(guard(stateFile, func() error { return read(v) }), v.Rollback())
}

// blank reports whether the only commit so far is bbolt's own, which has made no bucket.
func (v *version) blank() bool { return v.ID() <= 1 }

func (c *vacancy) of(v *version) ([]bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pages == nil || c.commit != v.ID() {
		pages, err := vacantPages(v)
		if err != nil {
			return nil, err
		}
		c.commit, c.pages = v.ID(), pages
	}
	return c.pages, nil
}

func address(mapped []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(mapped))) }

// uses reports whether some bytes of the mapping begin on a page of this version's tree.
func (v *version) uses(mapped []byte) bool {
	page := (address(mapped) - v.mapping) >> bits.TrailingZeros64(uint64(v.pageSize))
	return page < uintptr(len(v.vacant)) && !v.vacant[page]
}
