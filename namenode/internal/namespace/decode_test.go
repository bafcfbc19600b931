package namespace

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/proto/fspb"
)

func FuzzPlainInodeDecodesAsTheLibraryDoes(f *testing.F) {
	plain := &fspb.Inode{
		Parent: 1 << 60, Name: "na\xffme", Directory: true, Mode: 0o1777, Owner: "ann", Group: "staff",
		ModifiedMs: -1, AccessedMs: 2, Replication: 3, BlockSize: 4, Length: 5,
	}
	for _, n := range []*fspb.Inode{plain, {Name: "open", Writer: &fspb.Writer{Client: "c"}}} {
		encoded, err := proto.Marshal(n)
		if err != nil || decodePlainInode(encoded, new(fspb.Inode)) != (n == plain) {
			f.Fatalf("the short cut misjudges %v (%v)", n, err)
		}
		for length := range len(encoded) + 1 {
			f.Add(encoded[:length])
		}
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		got, want := new(fspb.Inode), new(fspb.Inode)
		if err := proto.Unmarshal(encoded, want); decodePlainInode(encoded, got) && (err != nil || !proto.Equal(got, want)) {
			t.Errorf("got %v, want %v (%v)", got, want, err)
		}
	})
}
