package daemon

import (
	"context"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/fspb"
)

// superuserPatience is short, since a list of applications waits for it. Any namenode answers, leader or not.
const superuserPatience = 3 * time.Second

// IsSuperuser asks a namenode, so that the accounts of this host count for nothing.
func (c Config) IsSuperuser(ctx context.Context, user string) (bool, error) {
	addresses, err := conf.NamenodesToCall(c.Latest())
	if err != nil {
		return false, err
	}
	namenodes, err := rpc.NewGroup(rpc.GroupConfig{
		Daemon: "namenode", Remedy: "gdfs start", Addresses: addresses, Credential: c.Credential, Timeout: superuserPatience,
	})
	if err != nil {
		return false, err
	}
	defer namenodes.Close()
	reply, err := rpc.Call(ctx, namenodes, fspb.NewHostsClient, fspb.HostsClient.IsSuperuser, &fspb.SuperuserRequest{User: user})
	return reply.GetSuperuser(), err
}
