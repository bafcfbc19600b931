package datanode

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/gdfs/gdfs/datanode/internal/replica"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/tokenpb"
)

// keyPatience is how long a token that has overtaken its key waits for it. No reader waits longer for a datanode.
const keyPatience = time.Second

// blockKeys are those of the latest leader. They are never stored.
type blockKeys struct {
	changed wake.Signal

	mu   sync.Mutex
	term uint64
	keys *tokenpb.Keys
}

func (b *blockKeys) set(term uint64, keys *tokenpb.Keys) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if term >= b.term {
		b.term, b.keys = term, keys
		b.changed.Broadcast()
	}
}

func (b *blockKeys) get() *tokenpb.Keys {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.keys
}

// open returns what an identifier claims, and its password.
func (b *blockKeys) open(ctx context.Context, identifier []byte) (*tokenpb.Claim, []byte, error) {
	claim, err := token.Parse(identifier)
	if err != nil {
		return nil, nil, err
	}
	b.changed.Until(ctx, keyPatience, func() bool { return !token.Ahead(b.get(), claim) })
	password, err := token.Password(b.get(), claim, identifier)
	return claim, password, err
}

// need is what an operation asks of a token.
type need func(*tokenpb.Claim) error

func toRead(claim *tokenpb.Claim) error {
	if claim.Purpose != tokenpb.Claim_READ_BLOCK {
		return fault.Permission.Errorf("the token is not for reading")
	}
	return nil
}

// unbounded is the reach of a node, and of a token for a block that is being written.
const unbounded = math.MaxInt64

// reachOf returns how many of a replica's bytes a reader may learn of. Any others have been cut off the file, or added since.
func reachOf(claim *tokenpb.Claim) int64 {
	if claim.Length == nil {
		return unbounded
	}
	return *claim.Length
}

// authorizeRead is authorize for a range of a replica, and returns the reader's reach.
func (d *datanode) authorizeRead(ctx context.Context, conn *transfer.Conn, header *hadooppb.BaseHeader, offset, length uint64) (reach int64, err error) {
	reach = unbounded
	err = d.authorize(ctx, conn, header, func(claim *tokenpb.Claim) error {
		if reach = reachOf(claim); offset > uint64(reach) || length > uint64(reach)-offset {
			return fault.Permission.Errorf("the token is for the block's first %d bytes", reach)
		}
		return toRead(claim)
	})
	return reach, err
}

// toWrite keeps a writer away from replicas that a later one has stamped, and from stamps that the namenode has not issued.
func toWrite(stamp uint64) need {
	return func(claim *tokenpb.Claim) error {
		switch {
		case claim.Purpose != tokenpb.Claim_WRITE_BLOCK:
			return fault.Permission.Errorf("the token is not for writing")
		case stamp > claim.Stamp:
			return fault.Permission.Errorf("the token is for stamp %d, and not for %d", claim.Stamp, stamp)
		}
		return nil
	}
}

func toBeNode(*tokenpb.Claim) error { return auth.Peer{Role: auth.User}.Require(auth.Node) }

// authorize judges a request. The datanodes after this one will take it for a node's, so it must cover all that is passed on.
func (d *datanode) authorize(ctx context.Context, conn *transfer.Conn, header *hadooppb.BaseHeader, needed need) error {
	if d.Credential == nil || auth.PeerAt(conn.Conn).Role == auth.Node {
		return nil
	}
	claim, password, err := d.keys.open(ctx, header.Token.GetIdentifier())
	if err == nil {
		err = token.Match(header.Token.GetPassword(), password)
	}
	if err == nil {
		err = d.covers(claim, header.Block, needed)
	}
	if err != nil {
		return transfer.Denial{Reason: err.Error()}
	}
	return nil
}

func (d *datanode) covers(genuine *tokenpb.Claim, block *hadooppb.ExtendedBlock, needed need) error {
	if _, err := token.Holder(d.Credential, genuine); err != nil {
		return err
	}
	if genuine.Block != block.GetId() {
		return fault.Permission.Errorf("the token is for %s, and not for %s", replica.Name(genuine.Block), replica.Name(block.GetId()))
	}
	return needed(genuine)
}
