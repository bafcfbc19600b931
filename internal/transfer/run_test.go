package transfer

import (
	"bytes"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
)

const hadoopsPacket = 126 * ChunkSize

// stream returns packets of those sizes that follow one another.
func stream(sizes ...int) (packets []Packet) {
	offset, random := int64(0), rand.NewChaCha8([32]byte{})
	for i, size := range sizes {
		data := make([]byte, size)
		_, _ = random.Read(data) // it never fails
		packets = append(packets, Packet{Offset: offset, Sequence: int64(i), Sums: AppendSums([]byte{}, data), Data: data})
		offset += int64(size)
	}
	return packets
}

// joined sends packets all at once, and returns how many each run holds. It checks that a run is its packets, and nothing else.
func joined(t *testing.T, packets []Packet, join bool) (counts []int) {
	t.Helper()
	var wire []byte
	for _, p := range packets {
		wire = append(wire, encode(p)...)
	}
	for conn, buf := arriving(wire), new(Buffer); len(packets) > 0; {
		run, err := conn.ReceiveRun(buf, join)
		if err != nil {
			t.Fatal(err)
		}
		count := int(run.Sequence-run.First) + 1
		want := Run{packets[count-1], packets[0].Sequence}
		want.Offset, want.Data = packets[0].Offset, []byte{}
		for _, p := range packets[:count] {
			want.Data = append(want.Data, p.Data...)
		}
		if want.Sums = AppendSums([]byte{}, want.Data); !reflect.DeepEqual(run, want) {
			t.Fatalf("packets %d to %d, of %d bytes at %d, are not as they were sent", run.First, run.Sequence, len(run.Data), run.Offset)
		}
		counts, packets = append(counts, count), packets[count:]
	}
	return counts
}

func TestOnlyPacketsThatBelongTogetherAreJoined(t *testing.T) {
	const full = hadoopsPacket
	for name, c := range map[string]struct {
		sizes  []int
		change func(p []Packet)
		want   []int
	}{
		"as many as fit":       {sizes: []int{full, full, full, full, full, full}, want: []int{4, 2}},
		"a flush ends a run":   {sizes: []int{full, ChunkSize, full, 7}, want: []int{2, 2}},
		"flushes stay apart":   {sizes: []int{ChunkSize, ChunkSize}, want: []int{1, 1}},
		"one is too large":     {sizes: []int{full, PacketSize, 3 * PacketSize}, want: []int{1, 1, 1}},
		"a partial chunk":      {sizes: []int{full + 1, 1}, want: []int{1, 1}},
		"a sync ends a run":    {[]int{full, full, full}, func(p []Packet) { p[1].Sync = true }, []int{2, 1}},
		"the last stays apart": {[]int{full, 0}, func(p []Packet) { p[1].Last = true }, []int{1, 1}},
		"a heartbeat":          {[]int{full, 0, full}, func(p []Packet) { p[1].Sequence = -1 }, []int{1, 1, 1}},
		"a gap in the numbers": {[]int{full, full}, func(p []Packet) { p[1].Sequence++ }, []int{1, 1}},
		"a gap in the data":    {[]int{full, full}, func(p []Packet) { p[1].Offset += ChunkSize }, []int{1, 1}},
	} {
		packets := stream(c.sizes...)
		if c.change != nil {
			c.change(packets)
		}
		if got := joined(t, packets, true); !slices.Equal(got, c.want) {
			t.Errorf("%s: the runs hold %v packets; want %v", name, got, c.want)
		}
		if got := joined(t, packets, false); len(got) != len(packets) {
			t.Errorf("%s: without joining, the runs hold %v packets", name, got)
		}
	}
}

func TestRunsHoldWhatWasSent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		sizes := make([]int, 12)
		for i := range sizes {
			sizes[i] = []int{hadoopsPacket, hadoopsPacket, 64 << 10, ChunkSize * random.IntN(300), random.IntN(PacketSize)}[random.IntN(5)]
		}
		packets := stream(sizes...)
		packets[random.IntN(len(packets))].Sync = true
		joined(t, packets, true)
	}
}

// Its writer may be waiting for the ack, even in the middle of the next packet's head.
func TestFullPacketDoesNotWaitLongForAnother(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	packets, acked := stream(hadoopsPacket, hadoopsPacket), make(chan struct{})
	go func() {
		second := encode(packets[1])
		_, _ = far.Write(append(encode(packets[0]), second[:9]...)) // the reader sees any error
		<-acked
		_, _ = far.Write(second[9:])
	}()
	conn, buf := NewConn(near), new(Buffer)
	for _, p := range packets {
		if run, err := conn.ReceiveRun(buf, true); err != nil || !bytes.Equal(run.Data, p.Data) {
			t.Fatalf("packet %d came with %d bytes and error %v", p.Sequence, len(run.Data), err)
		}
		if p.Sequence == 0 {
			close(acked)
		}
	}
}

func TestEachPacketOfARunIsAcknowledgedUnlessItFailed(t *testing.T) {
	if got, want := Acks(4, 6, 3, nil), []proto.Message{Ack(4, 3, nil), Ack(5, 3, nil), Ack(6, 3, nil)}; !slices.EqualFunc(got, want, proto.Equal) {
		t.Errorf("got %v; want %v", got, want)
	}
	if got, want := Acks(4, 6, 3, ErrStopping), []proto.Message{Ack(4, 3, ErrStopping)}; !slices.EqualFunc(got, want, proto.Equal) {
		t.Errorf("got %v; want %v", got, want)
	}
}
