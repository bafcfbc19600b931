package namenode

import (
	"cmp"
	"context"

	"google.golang.org/grpc"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/hadooprpc"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/namenode/internal/namespace"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// The names under which keys are stored. Datanodes get only the first.
const (
	blockKeys      = "blocks"
	delegationKeys = "delegations"
)

// beginSigning takes over the keys of a secured cluster.
func (l *leader) beginSigning() error {
	if l.Credential == nil {
		return nil
	}
	l.blockTokens.Lifetime, l.delegationTokens.Lifetime = conf.BlockTokenLifetime.Get(l.Settings), conf.DelegationLifetime.Get(l.Settings)
	lead := func(name string, signer *token.Signer) error {
		signer.Credential, signer.Store = l.Credential, func(keys *tokenpb.Keys) error {
			return l.decide(&fspb.Command{Change: &fspb.Command_SetKeys{SetKeys: &fspb.SetKeys{Name: name, Keys: keys}}})
		}
		return signer.Lead(l.term, l.storedKeys(name))
	}
	return cmp.Or(lead(blockKeys, &l.blockTokens), lead(delegationKeys, &l.delegationTokens))
}

func (n *namenode) storedKeys(name string) func() (*tokenpb.Keys, error) {
	return func() (*tokenpb.Keys, error) {
		return view(n, func(tree namespace.Tree) *tokenpb.Keys { return tree.Keys(name) })
	}
}

// serveDelegations returns nil in an open cluster, which ignores the tokens of Hadoop's clients.
func (n *namenode) serveDelegations(server *grpc.Server) hadooprpc.Passwords {
	d := token.Delegations{Credential: n.Credential, Stored: n.storedKeys(delegationKeys), Leading: func(ctx context.Context) (*token.Signer, error) {
		l, err := n.leading(ctx)
		if err != nil {
			return nil, err
		}
		return &l.delegationTokens, nil
	}}
	if tokenpb.RegisterTokensServer(server, d); n.Credential == nil {
		return nil
	}
	return d.Passwords
}

// shareKeys gives a datanode the keys of block tokens, whenever this member leads, until ctx ends.
func (n *namenode) shareKeys(ctx context.Context, session *blocks.Session) {
	for ctx.Err() == nil {
		var rotated <-chan struct{}
		elected := n.elected.Next()
		if l := n.leader.Load(); l != nil && l.term.Context().Err() == nil {
			rotated = l.blockTokens.Changed.Next()
			session.Orders.Push(&fspb.Order{Cluster: l.authority.Cluster, Term: l.authority.Term, Keys: l.blockTokens.Keys()})
		}
		select {
		case <-rotated:
		case <-elected:
		case <-ctx.Done():
		}
	}
}

// signBlocks lets the caller do with the reply's blocks what the call has been allowed for.
func (o operation) signBlocks(call *fspb.Call) {
	purpose := tokenpb.Claim_WRITE_BLOCK
	switch call.Request.(type) {
	case *fspb.Call_Locate:
		purpose = tokenpb.Claim_READ_BLOCK
	case *fspb.Call_Create, *fspb.Call_Append, *fspb.Call_AddBlock, *fspb.Call_Spare, *fspb.Call_NewStamp:
	default:
		return
	}
	claim := token.NewClaim(purpose, auth.PeerOf(o.ctx), o.caller.User, o.blockTokens.Lifetime)
	for _, located := range o.reply.Blocks {
		claim.Block, claim.Stamp = located.Block.Id, max(located.Block.Stamp, o.reply.Stamp)
		if claim.Length = nil; purpose == tokenpb.Claim_READ_BLOCK && !located.Open {
			claim.Length = &located.Block.Length
		}
		located.Block.Token = token.Sign(o.blockTokens.Keys(), claim)
	}
}
