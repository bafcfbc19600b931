// Package auth says who is at the other end of a connection.
//
// A cluster is open or secured. An open one listens on loopback, and all whom the kernel shows to be its owner are Nodes.
// A secured one has an Authority, which issues credentials: X.509 certificates, for mutual TLS.
//
//	authority ── node        a host's daemons, and its operator; may act under any name
//	          │    └─ container   made by a node manager for one user's application
//	          └─ user        acts under its own name alone
//
// A nil *Credential stands for an open cluster wherever one is taken.
package auth

import (
	"context"
	"net"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
)

// Role is how far a peer is trusted.
type Role int

// The roles.
const (
	Anonymous Role = iota // has shown nothing, or nothing valid; a token may still admit it
	User                  // has shown that it is one user
	Trusted               // is on a trusted network, and so is taken to be any user that it names, but no daemon
	Node                  // is a daemon or the cluster's owner
)

// Peer is the other end of a connection. The zero value may do nothing.
type Peer struct {
	Role        Role
	Name        string    // a user's, or a node's first host
	Application string    // if it is a container
	Attempt     int32     // if it has shown a master's token
	Serials     []string  // of its credential, and for a container of the node's that made that, and of its submitter's
	Issued      time.Time // for a container, when the credential of its application's submitter was
	Expires     time.Time
	Encrypted   bool
	Refusal     error // why the credential that it has shown counts for nothing
}

// Owner is any peer that an open cluster admits.
var Owner = Peer{Role: Node}

// Require returns an error of kind Permission unless the peer has at least that role.
func (p Peer) Require(role Role) error {
	switch {
	case p.Role >= role:
		return nil
	case p.Refusal != nil:
		return p.Refusal
	case p.Role == Anonymous:
		return fault.Permission.Errorf("this cluster admits nobody without a credential; ask its owner for one, and run `gdfs join`")
	}
	return fault.Permission.Errorf("only the cluster's own daemons may do that")
}

// MayActAs returns an error of kind Permission unless the peer may call itself by that name.
func (p Peer) MayActAs(user string) error {
	if p.Role == User && user != p.Name {
		return fault.Permission.Errorf("the credential of %q cannot act as %q; unset HADOOP_USER_NAME", p.Name, user)
	}
	return p.Require(User)
}

// Vouched returns the time from which all that the peer now asks for counts as issued. That is the time of a user's own credential,
// so that a revocation of the user which is on its way covers it too.
func (p Peer) Vouched() time.Time {
	if p.Role == User && !p.Issued.IsZero() {
		return p.Issued
	}
	return time.Now()
}

// As returns what the peer counts as once it has given a name: a trusted one is then that user, and no more.
func (p Peer) As(user string) Peer {
	if p.Role == Trusted {
		p.Role, p.Name = User, user
	}
	return p
}

// Conn is a connection that knows its peer.
type Conn interface {
	net.Conn
	Peer() Peer
}

// PeerAt returns the peer of a connection that a gate has admitted. That of any other is anonymous.
func PeerAt(conn net.Conn) Peer {
	if known, ok := conn.(Conn); ok {
		return known.Peer()
	}
	return Peer{}
}

type peerKey struct{}

// WithPeer returns the context of a call that p has made.
func WithPeer(ctx context.Context, p Peer) context.Context {
	return context.WithValue(ctx, peerKey{}, p)
}

// PeerOf undoes WithPeer.
func PeerOf(ctx context.Context) Peer {
	p, _ := ctx.Value(peerKey{}).(Peer)
	return p
}
