package transfer

import (
	"context"

	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// window is how many packets may be unacknowledged, and so are kept by a writer that means to outlive a failure.
const window = 16

// BlockWriter writes one block to its replicas. After an error it is finished.
type BlockWriter struct {
	pipeline    *Pipeline
	length      int64
	sent, acked int64             // packets; acked <= sent <= acked+window+1
	stores      [window + 1]int64 // by sequence number: the length that the packet's ack vouches for, if any
	stored      int64
	sums        []byte
}

// WriteBlock opens a pipeline through nodes for a new block.
func (d *Dialer) WriteBlock(ctx context.Context, block *fspb.Block, nodes []*fspb.Datanode) (*BlockWriter, error) {
	return d.openWriter(ctx, writeRequest(hadooppb.WriteBlock_CREATE, block, block.Stamp, nodes))
}

// ResumeBlock opens one at the length of a block that nodes have, and gives their replicas a new stamp. It may be repeated with
// a newer one. They keep what they have up to sent, which the caller must write again; that is harmless to their readers.
func (d *Dialer) ResumeBlock(ctx context.Context, block *fspb.Block, sent int64, stamp uint64, nodes []*fspb.Datanode) (*BlockWriter, error) {
	request := writeRequest(hadooppb.WriteBlock_STREAMING_RECOVERY, block, stamp, nodes)
	request.MaxLength = new(uint64(sent))
	return d.openWriter(ctx, request)
}

func (d *Dialer) openWriter(ctx context.Context, request *hadooppb.WriteBlock) (*BlockWriter, error) {
	request.Caching = caching(d.DropWrites)
	pipeline, err := d.OpenPipeline(ctx, request)
	if err != nil {
		return nil, err
	}
	return &BlockWriter{pipeline: pipeline, length: int64(request.GetMinLength()), stored: int64(request.GetMinLength())}, nil
}

// Stored returns how much of the block every datanode is known to have.
func (w *BlockWriter) Stored() int64 { return w.stored }

// Write sends data, of at most PacketSize.
func (w *BlockWriter) Write(data []byte) error { return w.sendData(data, Packet{}, window) }

// sendData ends with a packet that has the flags of p.
func (w *BlockWriter) sendData(data []byte, p Packet, mayBeUnacked int64) error {
	// A packet that starts inside a chunk must not pass its end.
	if rest := ChunkSize - int(w.length%ChunkSize); rest < ChunkSize && rest < len(data) {
		if err := w.sendData(data[:rest], Packet{Closing: p.Closing}, window); err != nil {
			return err
		}
		data = data[rest:]
	}
	w.sums = AppendSums(w.sums[:0], data)
	p.Sums, p.Data = w.sums, data
	return w.send(p, mayBeUnacked)
}

// Flush sends any data, and returns once every datanode has all that has been written, and with sync set has it on its disk.
func (w *BlockWriter) Flush(data []byte, sync bool) error {
	return w.sendData(data, Packet{Sync: sync}, 0)
}

// Close sends the last data, and returns once every replica is on its disk.
func (w *BlockWriter) Close(data []byte) error {
	if len(data) > 0 {
		if err := w.sendData(data, Packet{Closing: true}, window); err != nil {
			return err
		}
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
	if w.stores[w.sent%(window+1)] = w.length; p.Closing { // a datanode may hold it in memory until the last one
		w.stores[w.sent%(window+1)] = 0
	}
	w.sent++
	if sendErr != nil {
		mayBeUnacked = 0 // an ack may name the node at fault
	}
	for ; w.sent-w.acked > mayBeUnacked; w.acked++ {
		if err := w.pipeline.AwaitAck(w.acked); err != nil {
			w.Abort()
			return err
		}
		w.stored = max(w.stored, w.stores[w.acked%(window+1)])
	}
	return sendErr
}
