package replicated

import bolt "go.etcd.io/bbolt"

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
