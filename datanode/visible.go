package datanode

import (
	"context"
	"errors"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// clientProtocol is the Java name of what a datanode serves over Hadoop RPC.
const clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol"

func (d *datanode) clientMethods(hadooprpc.Peer) (hadooprpc.Methods, error) {
	return hadooprpc.Methods{"getReplicaVisibleLength": hadooprpc.Handle(d.visibleLength)}, nil
}

// visibleLength tells a reader how much there is of a block that is being written.
func (d *datanode) visibleLength(_ context.Context, _ hadooprpc.Call, r *hadooppb.VisibleLengthRequest) (*hadooppb.LengthReply, error) {
	state, err := d.store.Describe(r.Block.GetId(), r.Block.GetStamp(), false)
	if errors.Is(err, fault.NotExist) { // if every datanode says so, Java takes the block for empty
		err = &hadooprpc.Exception{Class: "org.apache.hadoop.hdfs.server.datanode.ReplicaNotFoundException", Message: err.Error()}
	}
	return &hadooppb.LengthReply{Length: &state.Length}, err
}
