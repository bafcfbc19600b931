package clientprotocol

import (
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// Hadoop's own defaults, which its clients are built around.
const (
	packetSize uint32 = 64 << 10
	bufferSize uint32 = 4 << 10
)

func (c call) getServerDefaults(*hadooppb.Empty) (*hadooppb.DefaultsReply, error) {
	return &hadooppb.DefaultsReply{Defaults: &hadooppb.DefaultsReply_Defaults{
		BlockSize: new(conf.BlockSize.Get(c.Settings)), Replication: new(uint32(conf.Replication.Get(c.Settings))),
		Checksum: hadooppb.ChecksumType_CHECKSUM_CRC32C.Enum(), ChunkSize: new(uint32(transfer.ChunkSize)),
		Gdfs: new(true), PacketSize: new(packetSize), BufferSize: new(bufferSize), TrashMinutes: new(int64(conf.TrashMinutes.Get(c.Settings))),
	}}, nil
}
