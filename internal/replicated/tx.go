package replicated

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"
	"google.golang.org/protobuf/proto"
)

// Tx reads the state and, in a Machine, changes it. The values that it returns are valid until the function that
// was given the Tx returns. A damaged record reads as missing; whatever was computed from that is then thrown away.
type Tx struct {
	store   *store
	base    *version // begun at the first read that the overlays cannot answer
	lookups chain    // of Get
	gaps    gaps     // that lookups has met
	writes  bool     // it holds the write lock
	now     int64
	undo    []replaced
	damage  error

	remembered int // keys that were not among the recent
}

type replaced struct {
	key     string
	value   []byte
	existed bool
}

// Now returns the time of the command being applied, in Unix milliseconds.
func (tx *Tx) Now() int64 { return tx.now }

// Fail stops this member, because it cannot come to the same state as the others.
func (tx *Tx) Fail(err error) {
	if tx.damage == nil {
		tx.damage = err
	}
}

// run calls f and ends the transaction.
func (tx *Tx) run(f func(*Tx)) {
	defer tx.release()
	defer func() {
		if tx.damage != nil {
			_ = recover() // f may have relied on a record that read as missing
		}
	}()
	f(tx)
}

// read returns the record that move finds in the database with records, which it opens if need be.
// After any damage it returns none.
func (tx *Tx) read(records *chain, move func() (record, error)) (found record) {
	if tx.damage != nil {
		return record{}
	}
	tx.damage = guard(stateFile, func() (err error) {
		if tx.base == nil {
			if tx.base, err = tx.store.db.read(); err != nil {
				return err
			}
		}
		if records.cursor == nil {
			if *records, err = newChain(tx.base); err != nil {
				return err
			}
		}
		found, err = move()
		return err
	})
	if tx.damage != nil {
		return record{}
	}
	return found
}

func (tx *Tx) release() {
	if tx.base != nil {
		_ = tx.base.Rollback() // only fails if it has ended already
	}
}

// Get returns the value of key, or nil.
func (tx *Tx) Get(key string) []byte {
	recent := tx.store.recent
	value, found := recent.get(key)
	if found {
		return value
	}
	value, mapped := tx.search(key)
	if tx.remembered++; recent != nil && tx.damage == nil && (tx.writes || tx.remembered <= maxRemembered) {
		if mapped {
			value = bytes.Clone(value) // since it outlives the transaction
		}
		recent.put(strings.Clone(key), value) // the copy lets callers keep their keys on the stack
	}
	return value
}

// search is Get for a key that is unlikely to be asked for twice. A mapped value lies in the database's file.
func (tx *Tx) search(key string) (value []byte, mapped bool) {
	if value, found := tx.store.active.Get(key); found {
		return value, false
	}
	if value, found := tx.store.frozen.Get(key); found {
		return value, false
	}
	return tx.getStored(key), true
}

func (tx *Tx) getStored(key string) []byte {
	if tx.gaps.hold(key) {
		return nil
	}
	var before record
	at := tx.read(&tx.lookups, func() (at record, err error) {
		before, at, err = tx.lookups.find([]byte(key))
		return at, err
	})
	if string(at.key) == key {
		return at.value
	}
	if tx.damage == nil {
		tx.gaps.add(gap{before.key, at.key})
	}
	return nil
}

// Put sets key to value, which it keeps.
func (tx *Tx) Put(key string, value []byte) {
	if value == nil {
		value = []byte{}
	}
	tx.set(key, value)
}

// Delete removes key.
func (tx *Tx) Delete(key string) { tx.set(key, nil) }

func (tx *Tx) set(key string, value []byte) {
	old, existed := tx.store.active.Set(key, value)
	tx.store.recent.put(key, value)
	tx.undo = append(tx.undo, replaced{key, old, existed})
}

// keep makes the changes so far final.
func (tx *Tx) keep() { tx.undo = tx.undo[:0] }

// revert undoes the changes since the last keep.
func (tx *Tx) revert() { tx.revertTo(0) }

// savepoint marks the changes so far, until the next keep.
func (tx *Tx) savepoint() int { return len(tx.undo) }

func (tx *Tx) revertTo(savepoint int) {
	for _, r := range slices.Backward(tx.undo[savepoint:]) {
		tx.store.recent.forget(r.key)
		if r.existed {
			tx.store.active.Set(r.key, r.value)
		} else {
			tx.store.active.Delete(r.key)
		}
	}
	tx.undo = tx.undo[:savepoint]
}

// Load reads the message at key, and reports whether there is one.
func (tx *Tx) Load(key string, message proto.Message) bool {
	value := tx.Get(key)
	return value != nil && tx.Decode(value, message)
}

// Decode parses a stored value or a command.
func (tx *Tx) Decode(value []byte, message proto.Message) bool {
	if err := proto.Unmarshal(value, message); err != nil {
		tx.Fail(damaged("a stored %s is damaged: %v", proto.MessageName(message), err))
		return false
	}
	return true
}

// Store sets key to a message.
func (tx *Tx) Store(key string, message proto.Message) { tx.Put(key, tx.Encode(message)) }

// Encode returns the bytes of a message, the same on every member.
func (tx *Tx) Encode(message proto.Message) []byte {
	value, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		tx.Fail(err)
	}
	return value
}

// Scan yields, in order, the keys that start with prefix and are not below prefix+from, each without the prefix.
// Do not change the state during a scan.
func (tx *Tx) Scan(prefix, from string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		start := max(prefix+from, firstKey)
		layers := [...]layer{
			seekOverlay(tx.store.active, start),
			seekOverlay(tx.store.frozen, start),
			tx.seekDatabase(start),
		}
		for {
			var least *layer // of those at the least key, the newest
			for i := range layers {
				if l := &layers[i]; l.valid && (least == nil || l.key < least.key) {
					least = l
				}
			}
			if least == nil || !strings.HasPrefix(least.key, prefix) {
				return
			}
			key, value := least.key, least.value
			if value != nil && !yield(key[len(prefix):], value) {
				return
			}
			for i := range layers {
				if l := &layers[i]; l.valid && l.key == key {
					l.next(l)
				}
			}
		}
	}
}

// Keys returns the first keys that start with prefix, at most limit, without the prefix.
func (tx *Tx) Keys(prefix string, limit int) []string {
	var keys []string
	for key := range tx.Scan(prefix, "") {
		if len(keys) >= limit {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

// layer is a position in an overlay or in the database.
type layer struct {
	valid bool
	key   string
	value []byte
	next  func(*layer)
}

func seekOverlay(o *overlay, start string) (l layer) {
	it := o.Iter()
	at := func(l *layer, it *btree.MapIter[string, []byte], valid bool) {
		if l.valid = valid; valid {
			l.key, l.value = it.Key(), it.Value()
		}
	}
	at(&l, &it, it.Seek(start))
	l.next = func(l *layer) { at(l, &it, it.Next()) }
	return l
}

func (tx *Tx) seekDatabase(start string) (l layer) {
	var records chain
	at := tx.read(&records, func() (record, error) { return records.seek([]byte(start)) })
	show := func(l *layer) { l.valid, l.key, l.value = at.key != nil, string(at.key), at.value }
	show(&l)
	l.next = func(l *layer) {
		at = tx.read(&records, func() (record, error) { return records.next(at) })
		show(l)
	}
	return l
}
