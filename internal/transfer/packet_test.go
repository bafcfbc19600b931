package transfer

import (
	"bytes"
	"errors"
	"io"
	"net"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// recorded is a connection on which given bytes arrive.
type recorded struct {
	net.Conn
	bytes *bytes.Reader
}

func (r recorded) Read(p []byte) (int, error)    { return r.bytes.Read(p) }
func (recorded) SetReadDeadline(time.Time) error { return nil }

func arriving(wire []byte) *Conn { return NewConn(recorded{bytes: bytes.NewReader(wire)}) }

func encode(p Packet) []byte { return slices.Concat(p.head(len(p.Data)), p.Sums, p.Data) }

func packetOf(size int) Packet {
	data := bytes.Repeat([]byte("abc"), size)[:size]
	return Packet{Offset: 1024, Sequence: 2, Last: true, Sums: AppendSums(nil, data), Data: data}
}

func TestPacketArrivesAsItWasSent(t *testing.T) {
	for _, size := range []int{1, 512, 513, PacketSize, 3*PacketSize + 1} {
		if got, err := arriving(encode(packetOf(size))).ReceivePacket(new(Buffer)); err != nil || !reflect.DeepEqual(got, packetOf(size)) {
			t.Errorf("a packet of %d bytes arrived with %d and error %v", size, len(got.Data), err)
		}
	}
}

func TestMalformedPacketIsAnError(t *testing.T) {
	whole := encode(packetOf(600))
	for name, c := range map[string]struct {
		wire []byte
		want error
	}{
		"nothing":         {nil, io.ErrUnexpectedEOF},
		"half":            {whole[:300], io.ErrUnexpectedEOF},
		"huge":            {[]byte{255, 255, 255, 255, 0, 0}, fault.Invalid},
		"huge header":     {[]byte{0, 0, 0, 4, 255, 255}, fault.Invalid},
		"no header":       {[]byte{0, 0, 0, 4, 0, 0}, fault.Invalid},
		"no checksums":    {encode(Packet{Data: []byte("x")}), fault.Invalid},
		"negative length": {new(Packet).head(-4), fault.Invalid},
	} {
		if _, err := arriving(c.wire).ReceivePacket(new(Buffer)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestVerifyStopsAtTheDamagedChunk(t *testing.T) {
	for damaged, want := range map[int]int{0: 0, 511: 0, 512: 512, 1024: 1024} {
		p := packetOf(1025)
		p.Data[damaged] ^= 1
		if sound, err := Verify(p.Sums, p.Data, 0); sound != want || !errors.Is(err, fault.Corrupt) {
			t.Errorf("damage at %d: got %d sound bytes and %v, want %d", damaged, sound, err, want)
		}
	}
}

func TestAckBlamesTheNodeThatFailed(t *testing.T) {
	for position, cause := range []error{fault.Corrupt, &NodeError{Position: 0, Err: fault.Corrupt}, &NodeError{Position: 1, Err: fault.Corrupt}} {
		wire, _ := delimited(nil, Ack(4, 3, cause))
		err := (&Pipeline{op: &operation{Conn: arriving(wire)}, addresses: []string{"a", "b", "c"}}).AwaitAck(4)
		if blamed, ok := errors.AsType[*NodeError](err); !ok || blamed.Position != position || !errors.Is(err, fault.Corrupt) {
			t.Errorf("got %v, want the damage blamed on position %d", err, position)
		}
	}
}

func FuzzReceivePacket(f *testing.F) {
	f.Add(encode(Packet{Last: true}))
	f.Add(encode(packetOf(513)))
	two := stream(hadoopsPacket, 1)
	f.Add(append(encode(two[0]), encode(two[1])...))
	buf := new(Buffer)
	f.Fuzz(func(t *testing.T, wire []byte) {
		p, err := arriving(wire).ReceiveRun(buf, true)
		if err != nil {
			return
		}
		if sound, err := Verify(p.Sums, p.Data, p.Offset); len(p.Sums) != int(SumsLength(int64(len(p.Data)))) || (err == nil) != (sound == len(p.Data)) {
			t.Fatalf("accepted %d bytes with %d of checksums, of which %d are sound (%v)", len(p.Data), len(p.Sums), sound, err)
		}
	})
}

// A datanode follows these pointers without a look.
func FuzzReceiveRequest(f *testing.F) {
	wire, _ := delimited([]byte{0, version, byte(OpWrite)}, writeRequest(hadooppb.WriteBlock_CREATE, &fspb.Block{Id: 1}, 1, []*fspb.Datanode{{Address: "127.0.0.1:1"}}))
	f.Add(wire)
	f.Add([]byte{0, version, byte(OpWrite), 0})
	f.Add([]byte{0, version, byte(OpWrite), 255, 255, 255, 255, 15})
	f.Fuzz(func(t *testing.T, wire []byte) {
		conn, request := arriving(wire), new(hadooppb.WriteBlock)
		if _, err := conn.ReceiveOp(); err != nil || conn.Receive(request) != nil {
			return
		}
		if request.GetHeader().GetBase().GetBlock() == nil || slices.ContainsFunc(request.Targets, func(d *hadooppb.DatanodeInfo) bool { return d.GetId() == nil }) {
			t.Fatalf("accepted %v", request)
		}
	})
}
