package transfer

import (
	"context"
	"errors"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// A small block travels inside the request that writes it. That takes two messages for each datanode, where packets take six.

// These leave room in a message for the checksums, a token, and the names of the datanodes.
const (
	maxWholeLength = maxMessage / 2
	maxWholeNodes  = 16
)

// GoesWhole reports whether StoreBlock can take a block of that length.
func GoesWhole(block *fspb.LocatedBlock, length int64) bool {
	return length <= maxWholeLength && len(block.Locations) <= maxWholeNodes && block.Block.Pool == "" // not Apache's
}

// StoreBlock writes all of a new block, and returns once every replica is on its disk. Every error is a *NodeError.
func (d *Dialer) StoreBlock(ctx context.Context, block *fspb.Block, nodes []*fspb.Datanode, data []byte) error {
	request := writeRequest(hadooppb.WriteBlock_WHOLE, block, block.Stamp, nodes)
	request.Sums, request.Data = AppendSums(nil, data), data
	err := d.Relay(ctx, request)
	// A request is sent again if a kept connection breaks, and that may have happened after it had arrived.
	if failed, ok := errors.AsType[*NodeError](err); ok && errors.Is(err, fault.Exist) {
		failed.Cause = hadooppb.Cause_DISCONNECTED
	}
	return err
}

// WholePacket returns the block in such a request, not yet verified.
func WholePacket(request *hadooppb.WriteBlock) (Packet, error) {
	if int64(len(request.Sums)) != SumsLength(int64(len(request.Data))) {
		return Packet{}, fault.Invalid.Errorf("%d bytes of checksums do not fit %d bytes of data", len(request.Sums), len(request.Data))
	}
	return Packet{Closing: true, Last: true, Sums: request.Sums, Data: request.Data}, nil
}
