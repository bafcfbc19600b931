package datanode_test

import (
	"errors"
	"testing"

	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/test/minicluster"
)

// Java's writer blames the first datanode whenever a send fails, whatever an acknowledgement may have said.
func TestWriterIsHeardOutAfterAFailure(t *testing.T) {
	cluster := minicluster.Start(t, minicluster.Size{Namenodes: 1, Datanodes: 3}, nil)
	request := &hadooppb.WriteBlock{
		Header: &hadooppb.OperationHeader{Base: &hadooppb.BaseHeader{Block: transfer.HadoopBlock(&fspb.Block{Id: 16, Stamp: 1})}, Client: new("test")},
		Stage:  hadooppb.WriteBlock_CREATE.Enum(), PipelineSize: new(uint32(3)),
		MinLength: new(uint64(0)), MaxLength: new(uint64(0)), LatestStamp: new(uint64(1)),
		Checksum: &hadooppb.Checksum{Type: hadooppb.ChecksumType_CHECKSUM_CRC32C.Enum(), ChunkSize: new(uint32(transfer.ChunkSize))},
	}
	for _, node := range cluster.Datanodes {
		request.Targets = append(request.Targets, transfer.HadoopDatanode(&fspb.Datanode{Address: node.Service}))
	}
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
