package namespace

import (
	"encoding/binary"
)

// sums is what a directory knows of the tree below it. It is stored as one varint for each of its fields,
// which is quicker than protobuf, since a change rewrites it for each level of its path.
type sums struct {
	usage
	revision              int64 // rises with each change after which somebody may no longer empty the tree
	nameQuota, spaceQuota int64
}

func (s *sums) fields() [7]*int64 {
	return [...]*int64{&s.directories, &s.files, &s.bytes, &s.space, &s.revision, &s.nameQuota, &s.spaceQuota}
}

// emptySums are those of a directory without a record.
var emptySums = sums{nameQuota: noQuota, spaceQuota: noQuota}

func (t Tree) sums(dir uint64) sums {
	s, encoded := emptySums, t.tx.Get(key(usagePrefix, dir))
	for _, field := range s.fields() {
		if number, size := binary.Varint(encoded); size > 0 {
			*field, encoded = number, encoded[size:]
		}
	}
	return s
}

func (t Tree) saveSums(dir uint64, s sums) {
	encoded := make([]byte, 0, 16)
	for _, field := range s.fields() {
		encoded = binary.AppendVarint(encoded, *field)
	}
	t.tx.Put(key(usagePrefix, dir), encoded)
}
