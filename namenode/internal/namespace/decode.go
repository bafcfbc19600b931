package namespace

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/gdfs/gdfs/proto/fspb"
)

// A call reads an inode, and a change rewrites the sums, for each level of its path. So these two records get short cuts.

// decodePlainInode does what proto.Unmarshal does, but faster, for all but open files.
// It gives up at any field that it does not know.
func decodePlainInode(encoded []byte, n *fspb.Inode) bool {
	const varint, text = byte(protowire.VarintType), byte(protowire.BytesType)
	for rest := string(encoded); len(rest) > 0; { // all strings share this copy
		tag := rest[0]
		number, size := protowire.ConsumeVarint(encoded[len(encoded)-len(rest)+1:])
		if size < 0 {
			return false
		}
		var value string
		if rest = rest[1+size:]; tag&7 == text {
			if number > uint64(len(rest)) {
				return false
			}
			value, rest = rest[:number], rest[number:]
		}
		switch tag {
		case 1<<3 | varint:
			n.Parent = number
		case 2<<3 | text:
			n.Name = value
		case 3<<3 | varint:
			n.Directory = number != 0
		case 4<<3 | varint:
			n.Mode = uint32(number)
		case 5<<3 | text:
			n.Owner = value
		case 6<<3 | text:
			n.Group = value
		case 7<<3 | varint:
			n.ModifiedMs = int64(number)
		case 8<<3 | varint:
			n.AccessedMs = int64(number)
		case 9<<3 | varint:
			n.Replication = uint32(number)
		case 10<<3 | varint:
			n.BlockSize = int64(number)
		case 11<<3 | varint:
			n.Length = int64(number)
		default:
			return false
		}
	}
	return true
}

// sums is what a directory knows of the tree below it. It is stored as one varint for each of its fields.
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
