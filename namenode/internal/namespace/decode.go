package namespace

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/gdfs/gdfs/proto/fspb"
)

// decodePlainInode does what proto.Unmarshal does, but faster, since a call reads an inode for each level of its path.
// It is for all but open files, and gives up at any field that it does not know.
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
