package transfer

import (
	"context"

	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// window is how many packets may be unacknowledged.
const window = 64

// BlockWriter writes one block to its replicas. After an error it is finished.
type BlockWriter struct {
	pipeline    *Pipeline
	length      int64
	sent, acked int64 // packets; acked <= sent <= acked+window
	sums        []byte
}

// WriteBlock opens a pipeline through nodes for a new block.
func (d *Dialer) WriteBlock(ctx context.Context, block *fspb.Block, nodes []*fspb.Datanode) (*BlockWriter, error) {
	return d.openWriter(ctx, writeRequest(hadooppb.WriteBlock_CREATE, block, block.Stamp, nodes))
}

// AppendBlock opens one for a block that nodes have, and gives their replicas a new stamp. It may be repeated with a newer one.
func (d *Dialer) AppendBlock(ctx context.Context, block *fspb.Block, stamp uint64, nodes []*fspb.Datanode) (*BlockWriter, error) {
	return d.openWriter(ctx, writeRequest(hadooppb.WriteBlock_APPEND_RECOVERY, block, stamp, nodes))
}

func (d *Dialer) openWriter(ctx context.Context, request *hadooppb.WriteBlock) (*BlockWriter, error) {
	pipeline, err := d.OpenPipeline(ctx, request)
	if err != nil {
		return nil, err
	}
	return &BlockWriter{pipeline: pipeline, length: int64(request.GetMinLength())}, nil
}

// Write sends data, of at most PacketSize.
func (w *BlockWriter) Write(data []byte) error { return w.sendData(data, false) }

func (w *BlockWriter) sendData(data []byte, closing bool) error {
	for len(data) > 0 {
		n := len(data)
		if inChunk := int(w.length % ChunkSize); inChunk > 0 { // a packet that starts inside a chunk must not pass its end
			n = min(n, ChunkSize-inChunk)
		}
		w.sums = AppendSums(w.sums[:0], data[:n])
		if err := w.send(Packet{Sums: w.sums, Data: data[:n], Closing: closing}, window); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

// Flush returns once every datanode has all that has been written, and with sync set has it on its disk.
func (w *BlockWriter) Flush(sync bool) error { return w.send(Packet{Sync: sync}, 0) }

// Close sends the last data, and returns once every replica is on its disk.
func (w *BlockWriter) Close(data []byte) error {
	if err := w.sendData(data, true); err != nil {
		return err
	}
	if err := w.send(Packet{Last: true, Sync: true}, 0); err != nil {
		return err
	}
	w.pipeline.Finish()
	return nil
}

// Abort gives the block up.
func (w *BlockWriter) Abort() { w.pipeline.Abort() }

func (w *BlockWriter) send(p Packet, mayBeUnacked int64) error {
	p.Offset, p.Sequence = w.length, w.sent
	sendErr := w.pipeline.Send(p)
	w.length += int64(len(p.Data))
	w.sent++
	if sendErr != nil {
		mayBeUnacked = 0 // an ack may name the node at fault
	}
	for ; w.sent-w.acked > mayBeUnacked; w.acked++ {
		if err := w.pipeline.AwaitAck(w.acked); err != nil {
			w.Abort()
			return err
		}
	}
	return sendErr
}
