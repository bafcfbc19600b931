package transfer

import (
	"context"

	"github.com/gdfs/gdfs/proto/fspb"
)

// window is how many packets may be unacknowledged.
const window = 64

// BlockWriter writes one new block to its replicas. After an error it is finished.
type BlockWriter struct {
	pipeline    *Pipeline
	length      int64
	sent, acked int64 // packets; acked <= sent <= acked+window
	sums        []byte
}

// WriteBlock opens a pipeline through nodes.
func (d *Dialer) WriteBlock(ctx context.Context, block *fspb.Block, nodes []*fspb.Datanode) (*BlockWriter, error) {
	pipeline, err := d.OpenPipeline(ctx, WriteRequest(block, nodes))
	if err != nil {
		return nil, err
	}
	return &BlockWriter{pipeline: pipeline}, nil
}

// Length returns how many bytes have been sent.
func (w *BlockWriter) Length() int64 { return w.length }

// Write sends data as one packet. Only the last Write may end inside a chunk.
func (w *BlockWriter) Write(data []byte) error {
	w.sums = AppendSums(w.sums[:0], data)
	return w.send(Packet{Sums: w.sums, Data: data}, window)
}

// Close returns once every replica is on its disk.
func (w *BlockWriter) Close() error {
	if err := w.send(Packet{Last: true}, 0); err != nil {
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
