package replicated

import (
	"errors"
	"io"
	"math/bits"
	"sync"
	"unsafe"

	bolt "go.etcd.io/bbolt"
)

// version is the database as one commit has left it. Its free pages keep old records, whose checksums are sound, and
// bbolt follows a damaged pointer to them as to any other. So a record is believed only if it lies on a page in use.
type version struct {
	*bolt.Tx
	file     io.ReaderAt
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

// bucket reads only current records. Call its methods under guard.
type bucket struct {
	cursor  *bolt.Cursor
	version *version
	inRoot  bool // it is small, and has no page of its own
}

func (v *version) open(name []byte) (bucket, error) {
	found := v.Bucket(name)
	if found == nil {
		return bucket{}, damaged("state.db has lost a bucket")
	}
	b := bucket{found.Cursor(), v, found.Root() == 0}
	if b.inRoot { // bbolt may read a copy of it, whose address says nothing
		return b, checkRoot(v)
	}
	return b, nil
}

var errStray = damaged("state.db is damaged: it points to a page that is not in use")

func (b bucket) checkCurrent(key []byte) error {
	if key == nil || b.inRoot || b.version.uses(key) {
		return nil
	}
	return errStray
}

// unseal checks what the cursor has returned.
func (b bucket) unseal(key, sealed []byte) (record, error) {
	if err := b.checkCurrent(key); err != nil {
		return record{}, err
	}
	return unseal(key, sealed)
}

// checkCopied checks the records that bbolt copies unread as it writes changes, after which an old one would lie on a
// page in use. They are those in the leaves around each key and, since a leaf that shrinks joins the next, one further for a deletion.
func (b bucket) checkCopied(changes *overlay) (err error) {
	var checked [2]string // up to which key, for a put and for a deletion
	changes.Scan(func(key string, value []byte) bool {
		further := 0
		if value == nil {
			further = 1
		}
		if key <= checked[further] {
			return true
		}
		stepBack := b.cursor.Prev
		if at, _ := b.cursor.Seek([]byte(key)); at == nil {
			stepBack = b.cursor.Last
		}
		if _, err = b.checkLeaves(stepBack, b.cursor.Prev, 1+further); err != nil {
			return false
		}
		var last []byte
		last, err = b.checkLeaves(func() ([]byte, []byte) { return b.cursor.Seek([]byte(key)) }, b.cursor.Next, 1+further)
		checked[further] = string(last)
		return err == nil && last != nil
	})
	return err
}

// checkLeaves steps to the end of count leaves, and returns the key at which the first has ended.
func (b bucket) checkLeaves(start, step func() (key, value []byte), count int) (edge []byte, err error) {
	key, value := start()
	for key != nil && count > 0 {
		if err := b.checkCurrent(key); err != nil {
			return nil, err
		}
		next, nextValue := step()
		if !precedes(value, next) && !precedes(nextValue, key) {
			if count--; edge == nil {
				edge = key
			}
		}
		key, value = next, nextValue
	}
	return edge, b.checkCurrent(key) // what looks like another leaf may be a stray record
}

// precedes reports whether a key follows a value with no gap, as it does within a leaf.
func precedes(value, key []byte) bool {
	return key != nil && address(value)+uintptr(len(value)) == address(key)
}
