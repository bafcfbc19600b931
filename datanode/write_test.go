package datanode_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/client"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/durable"
	"github.com/gdfs/gdfs/internal/durable/simdisk"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// writeRequest is for block 16, with stamp 1.
func writeRequest(stage hadooppb.WriteBlock_Stage, addresses ...string) *hadooppb.WriteBlock {
	request := &hadooppb.WriteBlock{
		Header: &hadooppb.OperationHeader{Base: &hadooppb.BaseHeader{Block: transfer.HadoopBlock(&fspb.Block{Id: 16, Stamp: 1})}, Client: new("test")},
		Stage:  &stage, PipelineSize: new(uint32(len(addresses))),
		MinLength: new(uint64(0)), MaxLength: new(uint64(0)), LatestStamp: new(uint64(1)),
		Checksum: &hadooppb.Checksum{Type: hadooppb.ChecksumType_CHECKSUM_CRC32C.Enum(), ChunkSize: new(uint32(transfer.ChunkSize))},
	}
	for _, address := range addresses {
		request.Targets = append(request.Targets, transfer.HadoopDatanode(&fspb.Datanode{Address: address}))
	}
	return request
}

// Java's writer blames the first datanode whenever a send fails, whatever an acknowledgement may have said.
func TestWriterIsHeardOutAfterAFailure(t *testing.T) {
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1, Datanodes: 3}, nil)
	request := writeRequest(hadooppb.WriteBlock_CREATE, cluster.Datanodes[0].Service, cluster.Datanodes[1].Service, cluster.Datanodes[2].Service)
	var dialer transfer.Dialer
	defer dialer.Close()
	pipeline, err := dialer.OpenPipeline(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	defer pipeline.Abort()

	last := cluster.Datanodes[2]
	last.Stop()
	data := make([]byte, 64<<10)
	sums := transfer.AppendSums(nil, data)
	for i := range int64(256) { // more than the sockets hold
		if err := pipeline.Send(transfer.Packet{Sequence: i, Offset: i * int64(len(data)), Sums: sums, Data: data}); err != nil {
			t.Fatalf("packet %d: %v", i, err)
		}
	}
	err = pipeline.AwaitAck(0)
	if blamed, ok := errors.AsType[*transfer.NodeError](err); !ok || blamed.Address != last.Service {
		t.Errorf("got %v, which does not blame %s", err, last.Service)
	}
}

// startNodes adds three datanodes, whose disks the test controls, to a cluster.
func startNodes(t *testing.T, cluster *minicluster.Cluster, prepare func(*node)) {
	for range 3 {
		n := newNode(t, cluster.Settings)
		prepare(n)
		must(t, n.start())
	}
}

func blocksOf(t *testing.T, fsys *client.FS, name string) (blocks []client.Block) {
	f, err := fsys.OpenFile(name)
	must(t, err)
	defer f.Close()
	for block, err := range f.Blocks() {
		must(t, err)
		blocks = append(blocks, block)
	}
	return blocks
}

func TestSlowSyncIsNotTakenForSilence(t *testing.T) {
	t.Parallel()
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1}, conf.Settings{conf.Replication.Name: "3"})
	var busy sync.RWMutex
	var held atomic.Int32
	startNodes(t, cluster, func(n *node) {
		n.disk.Before = func(call durable.Call) error {
			if call.Op == durable.OpSync && !busy.TryRLock() {
				held.Add(1)
				busy.RLock()
			}
			if call.Op == durable.OpSync {
				busy.RUnlock()
			}
			return nil
		}
	})
	fsys := cluster.FS(cluster.ClientConfig(nil))
	w, err := fsys.Create("/f")
	must(t, err)
	_, err = w.Write(make([]byte, large))
	must(t, errors.Join(err, w.Flush()))

	busy.Lock()
	synced := make(chan error)
	go func() { synced <- w.Sync() }()
	minicluster.Eventually(t, "every datanode syncs", func() bool { return held.Load() >= 3 })
	mute := listen(t, minicluster.Host()+":0")
	defer mute.Close()
	var dialer transfer.Dialer
	_, err = dialer.WriteBlock(t.Context(), &fspb.Block{Id: 1}, []*fspb.Datanode{{Address: mute.Addr().String()}})
	if !strings.Contains(fmt.Sprint(err), "silent") {
		t.Errorf("a datanode that is silent for as long gives %v", err)
	}
	busy.Unlock()
	must(t, <-synced)
	if blocks := blocksOf(t, fsys, "/f"); len(blocks) != 1 || len(blocks[0].Datanodes) != 3 { // nothing repairs an open block
		t.Errorf("the file's blocks are %v", blocks)
	}
}

func TestWriterGoesElsewhereWhenADiskFillsInMidBlock(t *testing.T) {
	for _, replication := range []int{1, 2} {
		t.Run(fmt.Sprint(replication, " replicas"), func(t *testing.T) {
			cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1}, conf.Settings{conf.Replication.Name: fmt.Sprint(replication)})
			disks := map[string]*simdisk.Disk{}
			startNodes(t, cluster, func(n *node) { disks[n.at.Service] = n.simulate() })
			fsys, data := cluster.FS(cluster.ClientConfig(nil)), contents(&fspb.Block{Length: 2 * large})
			w, err := fsys.Create("/f")
			must(t, err)
			_, err = w.Write(data[:large])
			must(t, errors.Join(err, w.Flush()))
			full := blocksOf(t, fsys, "/f")[0].Datanodes[0]
			disks[full].Fill(true)
			_, err = w.Write(data[large:])
			must(t, errors.Join(err, w.Close()))
			if got, err := fs.ReadFile(fsys, "f"); err != nil || !slices.Equal(got, data) {
				t.Errorf("got %d bytes and %v", len(got), err)
			}
			if blocks := blocksOf(t, fsys, "/f"); len(blocks) != 2 || len(blocks[1].Datanodes) != replication || slices.Contains(blocks[1].Datanodes, full) {
				t.Errorf("%s is full, and the file's blocks are %v", full, blocks)
			}
		})
	}
}

// Java's writer recovers a pipeline that fails before the first packet, where gdfs's starts another block.
func TestRecoveryStartsAReplicaThatWasNeverStored(t *testing.T) {
	n, block := startNode(t, nil), &fspb.Block{Id: 16, Stamp: 2, Length: small}
	first, err := n.begin(&fspb.Block{Id: block.Id, Stamp: 1})
	must(t, err)
	defer first.Abort()
	nodes := []*fspb.Datanode{n.view().self}
	if _, err := n.dialer.ResumeBlock(t.Context(), &fspb.Block{Id: 32, Stamp: 1, Length: 1}, 1, 2, nodes); err == nil {
		t.Error("it has gone on from a byte that it never had")
	}
	w, err := n.dialer.ResumeBlock(t.Context(), &fspb.Block{Id: block.Id, Stamp: 1}, small, block.Stamp, nodes)
	must(t, err)
	must(t, w.Close(contents(block)))
	n.awaitReport(block)
	n.checkHolds(block)
}

func TestWholeBlockIsVerifiedAndNeverReplacesAReplica(t *testing.T) {
	n, block := startNode(t, nil), &fspb.Block{Id: 16, Stamp: 1, Length: 1000}
	nodes, data := []*fspb.Datanode{n.view().self}, contents(block)
	for kind, sums := range map[fault.Kind][]byte{fault.Invalid: make([]byte, 4), fault.Corrupt: make([]byte, 8)} {
		request := writeRequest(hadooppb.WriteBlock_WHOLE, n.at.Service)
		request.Sums, request.Data = sums, data
		if err := n.dialer.Relay(t.Context(), request); !errors.Is(err, kind) {
			t.Errorf("%d bytes of wrong checksums give %v", len(sums), err)
		}
	}
	minicluster.Eventually(t, "it takes the block", func() bool { return n.dialer.StoreBlock(t.Context(), block, nodes, data) == nil })
	err := n.dialer.StoreBlock(t.Context(), block, nodes, make([]byte, len(data)))
	if failed, ok := errors.AsType[*transfer.NodeError](err); !ok || !failed.Unreachable() {
		t.Errorf("a request that comes twice gives %v; the writer should go on in a new block, and may use this datanode again", err)
	}
	n.awaitReport(block)
	n.checkHolds(block)
}

// asHadoopSendsIt encodes a packet. One without data ends the block.
func asHadoopSendsIt(t *testing.T, sequence, offset int64, data []byte) []byte {
	header, err := proto.Marshal(&hadooppb.PacketHeader{Offset: &offset, Sequence: &sequence, Last: new(len(data) == 0), Length: new(int32(len(data)))})
	must(t, err)
	sums := transfer.AppendSums(nil, data)
	lengths := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(nil, uint32(4+len(sums)+len(data))), uint16(len(header)))
	return slices.Concat(lengths, header, sums, data)
}

func TestEachOfHadoopsPacketsIsAcknowledgedThoughTheyAreJoined(t *testing.T) {
	first, second, block := startNode(t, nil), startNode(t, nil), &fspb.Block{Id: 16, Stamp: 1, Length: 700_000}
	raw, err := new(net.Dialer).DialContext(t.Context(), "tcp", first.at.Service)
	must(t, err)
	defer raw.Close()
	conn, request := transfer.NewConn(raw), writeRequest(hadooppb.WriteBlock_CREATE, second.at.Service)
	_, err = conn.Write([]byte{0, 28, byte(transfer.OpWrite)})
	must(t, errors.Join(err, conn.Send(request), conn.Receive(new(hadooppb.OperationReply))))

	var wire []byte
	packets, offset := append(slices.Collect(slices.Chunk(contents(block), 126*transfer.ChunkSize)), nil), int64(0)
	for sequence, data := range packets {
		wire, offset = append(wire, asHadoopSendsIt(t, int64(sequence), offset, data)...), offset+int64(len(data))
	}
	_, err = conn.Write(wire)
	must(t, err)
	for sequence := range int64(len(packets)) {
		var ack hadooppb.PipelineAck
		if must(t, conn.Receive(&ack)); !proto.Equal(&ack, transfer.Ack(sequence, 2, nil)) {
			t.Fatalf("packet %d is answered with %v", sequence, &ack)
		}
	}
	for _, n := range []*node{first, second} {
		n.awaitReport(block)
		n.checkHolds(block)
	}
}
