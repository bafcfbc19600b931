package datanode

import (
	"context"
	"errors"
	"net"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// clientProtocol is the Java name of what a datanode serves over Hadoop RPC.
const clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientDatanodeProtocol"

func (d *datanode) serveHadoop(listener net.Listener) func(context.Context) error {
	protocols := hadooprpc.Protocols{clientProtocol: d.clientMethods}
	if d.Credential == nil {
		return hadooprpc.Serve(listener, d.Log, protocols)
	}
	return hadooprpc.ServeWithTokens(listener, d.Log, protocols, func(ctx context.Context, identifier []byte) (h hadooprpc.Holder, err error) {
		var claim *tokenpb.Claim
		if claim, h.Password, err = d.keys.open(ctx, identifier); err == nil {
			h.Peer, err = token.Holder(d.Credential, claim)
		}
		return h, err
	})
}

func (d *datanode) clientMethods(peer hadooprpc.Peer) (hadooprpc.Methods, error) {
	visibleLength := func(ctx context.Context, _ hadooprpc.Call, r *hadooppb.VisibleLengthRequest) (*hadooppb.LengthReply, error) {
		reach := int64(unbounded)
		if peer.Proven.Role != auth.Node {
			claim, _, err := d.keys.open(ctx, []byte(peer.Token))
			if err == nil {
				err = d.covers(claim, r.Block, toRead)
			}
			if err != nil {
				return nil, err
			}
			reach = reachOf(claim)
		}
		return d.visibleLength(r, reach)
	}
	return hadooprpc.Methods{"getReplicaVisibleLength": hadooprpc.Handle(visibleLength)}, nil
}

// visibleLength tells a reader how much there is of a block that is being written.
func (d *datanode) visibleLength(r *hadooppb.VisibleLengthRequest, reach int64) (*hadooppb.LengthReply, error) {
	state, err := d.store.Describe(r.Block.GetId(), r.Block.GetStamp(), false)
	if errors.Is(err, fault.NotExist) { // if every datanode says so, Java takes the block for empty
		err = &hadooprpc.Exception{Class: "org.apache.hadoop.hdfs.server.datanode.ReplicaNotFoundException", Message: err.Error()}
	}
	return &hadooppb.LengthReply{Length: new(min(state.Length, reach))}, err
}
