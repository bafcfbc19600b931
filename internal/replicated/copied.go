package replicated

// To change a record, bbolt copies those around it unread. An old one among them would then lie on a page in use,
// and pass for current. So these checks come before each commit. Call them under guard.

// checkAlwaysCopied checks what every commit copies: the root page, and the meta bucket, which a large mark moves out of it.
func checkAlwaysCopied(v *version) error {
	if err := checkRoot(v); err != nil || v.blank() {
		return err
	}
	_, _, err := readMeta(v)
	return err
}

// checkCopied checks the leaves around each changed key. A deletion reaches one further, since a leaf that shrinks joins a neighbour.
func (b bucket) checkCopied(changes *overlay) (err error) {
	puts, deletions := surroundings{bucket: b, leaves: 1}, surroundings{bucket: b, leaves: 2}
	changes.Scan(func(key string, value []byte) bool {
		if value == nil {
			err = deletions.check(key)
		} else {
			err = puts.check(key)
		}
		return err == nil
	})
	return err
}

// surroundings checks some leaves on each side of ascending keys, once for all the keys of a leaf.
type surroundings struct {
	bucket
	leaves  int
	checked string // the last key of the leaf that it has reached
	ended   bool   // it has reached the end of the bucket
}

func (s *surroundings) check(key string) error {
	if s.ended || key <= s.checked {
		return nil
	}
	seek := func() (at, value []byte) { return s.cursor.Seek([]byte(key)) }
	stepBack := s.cursor.Prev
	if at, _ := seek(); at == nil {
		stepBack = s.cursor.Last
	}
	if _, err := s.walk(stepBack, s.cursor.Prev); err != nil {
		return err
	}
	edge, err := s.walk(seek, s.cursor.Next)
	s.checked, s.ended = string(edge), edge == nil
	return err
}

// walk checks each record up to the end of its leaves, and returns the key at which the first has ended.
func (s *surroundings) walk(start, step func() (key, value []byte)) (edge []byte, err error) {
	key, value := start()
	for left := s.leaves; key != nil && left > 0; {
		if err := s.checkCurrent(key); err != nil {
			return nil, err
		}
		next, nextValue := step()
		if !precedes(value, next) && !precedes(nextValue, key) {
			if left--; edge == nil {
				edge = key
			}
		}
		key, value = next, nextValue
	}
	return edge, s.checkCurrent(key) // what looks like another leaf may be a stray record
}

// precedes reports whether a key follows a value with no gap, as it does within a leaf.
func precedes(value, key []byte) bool {
	return key != nil && address(value)+uintptr(len(value)) == address(key)
}
