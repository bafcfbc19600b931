package nodemanager

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// keyPatience is how long a master waits for a node manager that has just started to get its key from a resource manager.
const keyPatience = 30 * time.Second

// passwords returns nil in an open cluster.
func (m *manager) passwords() hadooprpc.Passwords {
	if m.Credential == nil {
		return nil
	}
	return func(ctx context.Context, identifier []byte) (none hadooprpc.Holder, _ error) {
		var shown hadooppb.NodeIdentifier
		if proto.Unmarshal(identifier, &shown) != nil || shown.Attempt == nil {
			return none, &hadooprpc.Exception{Class: hadooprpc.InvalidToken, Message: "the token is not a master's"}
		}
		if err := m.Credential.CheckRevoked(yarn.Submitter(shown.GetUser(), &shown)); err != nil {
			return none, err
		}
		if !m.keyed.Until(ctx, keyPatience, func() bool { return m.tokenKey.Load() != nil }) {
			return none, fault.Unavailable.Errorf("%s has not reached a resource manager since it started", m.self.Address)
		}
		password := yarn.Password(*m.tokenKey.Load(), string(identifier))
		return hadooprpc.Holder{Password: password, Peer: yarn.MasterPeer(hadoopyarn.AttemptOf(shown.Attempt)), Recheck: true}, nil
	}
}
