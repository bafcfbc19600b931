package transfer

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// These tests run on a simulated clock.

func TestPipelineWaitsForABusyDatanodeButNotASilentOne(t *testing.T) {
	for name, test := range map[string]struct {
		pool      string
		pulses    bool
		busy      time.Duration
		want      string // "" for an ack
		waitsUpTo time.Duration
	}{
		"busy":             {pulses: true, busy: Timeout, waitsUpTo: Timeout},
		"stuck":            {pulses: true, busy: time.Hour, want: "stuck", waitsUpTo: 2 * Timeout},
		"silent":           {busy: time.Hour, want: "silent", waitsUpTo: writePatience + time.Second},
		"Apache's is busy": {pool: "BP-1", busy: Timeout, waitsUpTo: Timeout},
	} {
		for when, takesPacket := range map[string]bool{"before it takes the packet": false, "before its ack": true} {
			t.Run(name+" "+when, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					near, far := connPair(t)
					go func() {
						far.Owe(&hadooppb.BaseHeader{Pulses: &test.pulses})
						if takesPacket {
							_, _ = far.ReceivePacket(new(Buffer)) // the writer sees any error
						}
						select {
						case <-time.After(test.busy):
						case <-t.Context().Done():
						}
						if !takesPacket {
							_, _ = far.ReceivePacket(new(Buffer))
						}
						_ = far.Send(Ack(0, 1, nil))
					}()
					p := &Pipeline{op: &operation{Conn: near}, addresses: []string{"a"}, patience: newPatience(HadoopBlock(&fspb.Block{Pool: test.pool}), writePatience, 1)}
					began := time.Now()
					_ = p.Send(packetOf(1000)) // the wait for the ack has any error
					err := p.AwaitAck(0)
					blamed, _ := errors.AsType[*NodeError](err)
					if (err == nil) != (test.want == "") || err != nil && (blamed.Cause != hadooppb.Cause_SILENT || !strings.Contains(err.Error(), test.want)) {
						t.Errorf("got %v, want %q", err, test.want)
					}
					if waited := time.Since(began); waited > test.waitsUpTo+pulseInterval {
						t.Errorf("it has taken %v", waited)
					}
				})
			})
		}
	}
}

func connPair(t *testing.T) (near, far *Conn) {
	a, b := net.Pipe()
	t.Cleanup(func() { a.Close(); b.Close() })
	return NewConn(a), NewConn(b)
}

// trickle is a connection that passes on so many bytes a second.
type trickle struct {
	net.Conn
	rate int
}

func (c trickle) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Second / time.Duration(c.rate))
	return c.Conn.Write(p)
}

// serveAt has d find connections to a datanode that sends a block of zeros at that rate.
func serveAt(t *testing.T, d *Dialer, address string, rate int) *fspb.Datanode {
	for range 8 {
		near, far := connPair(t)
		d.idle[address] = append(d.idle[address], idleConn{near, time.Now()})
		far.Conn = trickle{far.Conn, rate}
		go func() {
			var request hadooppb.ReadBlock
			if _, err := far.ReceiveOp(); err != nil || far.Receive(&request) != nil {
				return
			}
			reply, data := Reply(nil), make([]byte, PacketSize/4)
			reply.ReadStart = &hadooppb.ReadStart{Checksum: checksumKind(), Offset: request.Offset}
			for at, err := int64(request.GetOffset()), far.Send(reply); err == nil; at += int64(len(data)) {
				p := Packet{Offset: at, Sums: AppendSums(nil, data)}
				err = far.write(p.head(len(data)), p.Sums, data)
			}
		}()
	}
	return &fspb.Datanode{Id: address, Address: address}
}

func TestReaderLeavesATricklingReplicaUnlessThereIsNoBetter(t *testing.T) {
	const length, slow, fast = 8 << 20, 100 << 10, 1 << 30
	for name, test := range map[string]struct {
		rates []int
		takes time.Duration
	}{
		"one is fast":  {[]int{slow, fast}, 3 * time.Second},
		"all are slow": {[]int{slow, slow}, length/slow*time.Second + 10*time.Second},
		"the only one": {[]int{slow}, length/slow*time.Second + 10*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := &Dialer{idle: map[string][]idleConn{}}
				var nodes []*fspb.Datanode
				for i, rate := range test.rates {
					nodes = append(nodes, serveAt(t, d, string(rune('a'+i)), rate))
				}
				r, began := d.ReadAny(t.Context(), nodes, &fspb.Block{}, 0, length), time.Now()
				n, err := io.Copy(io.Discard, r)
				if n != length || err != nil || time.Since(began) > test.takes {
					t.Errorf("got %d bytes and %v in %v", n, err, time.Since(began))
				}
				r.Close()
				time.Sleep(time.Minute) // in which the datanodes find that it has hung up
			})
		})
	}
}
