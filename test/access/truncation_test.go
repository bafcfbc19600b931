package access

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// onTheWire returns all that a datanode sends in answer to a read, which goes by whole chunks.
func onTheWire(t *testing.T, node *fspb.Datanode, block *fspb.Block) []byte {
	conn, err := net.Dial("tcp", node.Address)
	must(t, err)
	defer conn.Close()
	header := &hadooppb.OperationHeader{Base: &hadooppb.BaseHeader{Block: transfer.HadoopBlock(block), Token: transfer.HadoopToken(block)}, Client: new("")}
	request := bytes.NewBuffer([]byte{0, 28, byte(transfer.OpRead)})
	_, err = protodelim.MarshalTo(request, &hadooppb.ReadBlock{Header: header, Offset: new(uint64(block.Length - 1)), Length: new(uint64(1))})
	must(t, err)
	_, err = request.WriteTo(conn)
	must(t, errors.Join(err, conn.(*net.TCPConn).CloseWrite()))
	sent, err := io.ReadAll(conn)
	must(t, err)
	return sent
}

func TestWhatWasCutOffAFileCannotBeRead(t *testing.T) {
	c := openToAll(t, minicluster.Size{Namenodes: 1, Datanodes: 1}, nil)
	alice, bob, ctx := c.As("alice"), c.As("bob"), t.Context()
	for _, size := range []struct{ kept, cut int }{{1000, 12}, {1024, 600}, {1 << 20, len(large)}, {1<<20 + 100, len(large)}} {
		name, kept := fmt.Sprint("/", size.kept), bytes.Repeat([]byte("k"), size.kept)
		upload(t, c, alice, name, append(bytes.Clone(kept), large[:size.cut]...))
		must(t, c.FS(alice).Truncate(name, int64(size.kept)))
		located := locate(t, c, bob, name)
		node, longer := located.Locations[0], proto.CloneOf(located.Block)
		longer.Length++
		for door, try := range readingDoors(t, credentialOf(t, bob), node) {
			if strings.HasPrefix(door, "read") || strings.HasPrefix(door, "checksum") {
				must(t, try(located.Block))
				refused(t, try(longer), fmt.Sprintf("first %d bytes", size.kept))
			}
		}
		refused(t, askForFiles(t, node, located.Block), "file holds")
		if sent := onTheWire(t, node, located.Block); !bytes.Contains(sent, []byte("kkkk")) || bytes.Contains(sent, []byte("secret")) {
			t.Errorf("the last chunk of %s is sent as %q", name, sent)
		}
		plain := new(transfer.Dialer)
		defer plain.Close()
		if state, err := plain.Describe(ctx, node, located.Block, false); err != nil || state.GetLength() != int64(size.kept) {
			t.Errorf("%s is described as %v: %v", name, state, err)
		}
		if got, err := fs.ReadFile(c.FS(bob), name[1:]); err != nil || !bytes.Equal(got, kept) {
			t.Errorf("%s reads as %d bytes: %v", name, len(got), err)
		}
	}
}

func TestDamageInTheChunkThatWasCutGetsNoNewChecksum(t *testing.T) {
	c := openToAll(t, minicluster.Size{Namenodes: 1, Datanodes: 1}, nil)
	alice := c.As("alice")
	upload(t, c, alice, "/hers", large)
	must(t, c.FS(alice).Truncate("/hers", 100))
	located := locate(t, c, alice, "/hers")
	must(t, filepath.WalkDir(c.Datanodes[0].Dir, func(path string, _ fs.DirEntry, err error) error {
		if stored, _ := os.ReadFile(path); bytes.Contains(stored, large) {
			return os.WriteFile(path, bytes.Replace(stored, []byte("secret"), []byte("SECRET"), 1), 0)
		}
		return err
	}))
	plain := new(transfer.Dialer)
	defer plain.Close()
	if err := read(t.Context(), plain, located.Locations[0], located.Block); !errors.Is(err, fault.Corrupt) {
		t.Errorf("got %v", err)
	}
}

func TestReadersKeepUpWithAFileThatGrows(t *testing.T) {
	c := openToAll(t, minicluster.Size{Namenodes: 1, Datanodes: 1}, nil)
	hers, his := c.FS(c.As("alice")), c.FS(c.As("bob"))
	first := large[:len(large)-7]
	must(t, hers.Upload("/log", bytes.NewReader(first), client.CreateOptions{}))
	early, err := his.OpenFile("/log")
	must(t, err)
	defer early.Close()
	w, err := hers.Append("/log")
	must(t, err)
	_, err = w.Write(large[len(first):])
	must(t, errors.Join(err, w.Flush()))
	if got, err := fs.ReadFile(his, "log"); err != nil || !bytes.Equal(got, large) {
		t.Errorf("while it is written, it reads as %d bytes: %v", len(got), err)
	}
	if got, err := io.ReadAll(early); err != nil || !bytes.Equal(got, first) {
		t.Errorf("one who has opened it before reads %d bytes: %v", len(got), err)
	}
	must(t, w.Close())
}
