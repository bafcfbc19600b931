package replicated

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// bbolt has no checksums, so each stored value carries two:
//
//	value | CRC32C of the next key, or 0 for the last | CRC32C of the key and all before
//
// The first chains the records, from one under headKey. That a key is absent is believed only if the two records
// around its place are sound and linked, so damage that hides a record or misleads a search shows too.
const (
	headKey  = "\x00"
	firstKey = headKey + "\x00"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(head, tail []byte) uint32 {
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, tail)
}

// record has passed its checksum. Its key is nil past the last one.
type record struct {
	key, value []byte
	link       uint32
}

func linkTo(key []byte) uint32 { return checksum(key, nil) }

func (r record) seal() []byte {
	sealed := append(make([]byte, 0, len(r.value)+2*crc32.Size), r.value...)
	sealed = binary.BigEndian.AppendUint32(sealed, r.link)
	return binary.BigEndian.AppendUint32(sealed, checksum(r.key, sealed))
}

func unseal(key, sealed []byte) (record, error) {
	if key == nil {
		return record{}, nil
	}
	link, sum := len(sealed)-2*crc32.Size, len(sealed)-crc32.Size
	if link < 0 || binary.BigEndian.Uint32(sealed[sum:]) != checksum(key, sealed[:sum]) {
		return record{}, damaged("the record %q in state.db is damaged", key[:min(len(key), 100)])
	}
	return record{key, sealed[:link:link], binary.BigEndian.Uint32(sealed[link:])}, nil
}

// chain reads the records of the data bucket. Call its methods under guard.
type chain struct{ bucket }

func newChain(v *version) (chain, error) {
	data, err := v.open(dataBucket)
	return chain{data}, err
}

// seek returns the first record that is not below key.
func (c chain) seek(key []byte) (record, error) {
	_, at, err := c.find(key)
	return at, err
}

// find is seek, but if key is absent it also returns the last record that is below it.
func (c chain) find(key []byte) (before, at record, err error) {
	if at, err = c.unseal(c.cursor.Seek(key)); err == nil && !bytes.Equal(at.key, key) {
		before, err = c.before(key, at)
	}
	return before, at, err
}

// around is seek, but also returns the last record that is below key.
func (c chain) around(key []byte) (before, at record, err error) {
	if at, err = c.unseal(c.cursor.Seek(key)); err == nil {
		before, err = c.before(key, at)
	}
	return before, at, err
}

// before returns the record before the one at the cursor, and checks that the place of key lies between the two.
func (c chain) before(key []byte, at record) (before record, err error) {
	if at.key == nil {
		before, err = c.unseal(c.cursor.Last())
	} else {
		before, err = c.unseal(c.cursor.Prev())
		c.cursor.Next()
	}
	inPlace := before.key != nil && bytes.Compare(before.key, key) < 0 && (at.key == nil || bytes.Compare(key, at.key) <= 0)
	if err == nil && (!inPlace || before.link != linkTo(at.key)) {
		err = misplaced(key)
	}
	return before, err
}

// next returns the record after the one at the cursor.
func (c chain) next(at record) (record, error) {
	next, err := c.unseal(c.cursor.Next())
	if err == nil && at.link != linkTo(next.key) {
		err = misplaced(at.key)
	}
	return next, err
}

func misplaced(key []byte) error {
	return damaged("records next to %.100q in state.db are missing or out of order", key)
}

// merge writes changes to data, and mends the links around them. old has data as it was.
func merge(old *version, data *bolt.Bucket, changes *overlay) (err error) {
	m := merger{data: data}
	if m.old, err = newChain(old); err != nil {
		return err
	}
	if err := m.old.checkCopied(changes); err != nil {
		return err
	}
	changes.Scan(func(key string, value []byte) bool {
		err = m.change([]byte(key), value)
		return err == nil
	})
	if err != nil {
		return err
	}
	return m.settle(m.ahead.key)
}

// merger holds each record back until it knows the next, so that a run of new keys costs one search.
type merger struct {
	old  chain
	data *bolt.Bucket

	held             record
	stored, rewrites bool   // held has an old version; it has a new value
	ahead            record // the first old record above held
}

func (m *merger) change(key, value []byte) (err error) {
	if m.held.key == nil || m.ahead.key != nil && bytes.Compare(key, m.ahead.key) > 0 {
		if err := m.settle(m.ahead.key); err != nil {
			return err
		}
		if m.held, m.ahead, err = m.old.around(key); err != nil {
			return err
		}
		m.stored, m.rewrites = true, false
	}
	stored := bytes.Equal(key, m.ahead.key)
	if stored {
		if m.ahead, err = m.old.next(m.ahead); err != nil {
			return err
		}
	}
	switch {
	case value != nil:
		err = m.settle(key)
		m.held, m.stored, m.rewrites = record{key: key, value: value}, stored, true
	case stored:
		if err = m.reach(key); err == nil {
			err = m.data.Delete(key)
		}
	}
	return err
}

// settle writes the held record, now that the key after it is known.
func (m *merger) settle(next []byte) error {
	if m.held.key == nil || !m.rewrites && m.held.link == linkTo(next) {
		return nil
	}
	if m.stored {
		if err := m.reach(m.held.key); err != nil {
			return err
		}
	}
	m.held.link = linkTo(next)
	return m.data.Put(m.held.key, m.held.seal())
}

// reach checks that a write finds a record which a cursor has found. A cursor also tries the next page, so it gets past
// a damaged branch that would have the write leave the old version in place.
func (m *merger) reach(key []byte) error {
	if m.data.Get(key) == nil {
		return misplaced(key)
	}
	return nil
}
