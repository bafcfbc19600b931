package port

import (
	"bufio"
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/auth"
)

// Gate finds out who has connected. The zero value is that of an open cluster, which admits its owner alone.
// A secured cluster's admits all, and leaves it to each protocol to refuse those who are anonymous and show no token.
type Gate struct {
	Credential *auth.Credential
	Trusted    []netip.Prefix
}

// handshake is the first byte of TLS, inside which any Protocol may follow.
const handshake Protocol = 0x16

// plain keeps all methods of a TCP connection, so that vectored writes and sendfile work on it.
type plain struct {
	*net.TCPConn
	peer auth.Peer
}

func (p plain) Peer() auth.Peer { return p.peer }

// peeked is a connection whose first byte has been looked at.
type peeked struct {
	auth.Encrypted
	in   *bufio.Reader // the least there is, so that later reads bypass it
	peer auth.Peer
}

func (p peeked) Peer() auth.Peer { return p.peer }

func (p peeked) Read(b []byte) (int, error) { return p.in.Read(b) }

// greet waits for a connection's first byte, and says which protocol it speaks.
func (g Gate) greet(ctx context.Context, raw *net.TCPConn) (conn auth.Conn, p Protocol, err error) {
	if err := raw.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return nil, 0, err
	}
	if p, err = peek(raw); err != nil {
		return nil, 0, err
	}
	conn = plain{raw, g.stranger(raw)}
	if p == handshake && g.Credential != nil {
		inner, err := g.Credential.Accept(ctx, raw)
		if err != nil {
			return nil, 0, err
		}
		// A client that dials ahead of its first call may stay silent, once it has shown who it is.
		if inner.Peer().Role != auth.Anonymous {
			_ = raw.SetDeadline(time.Time{}) // the read fails too
		}
		in := bufio.NewReaderSize(inner, 0)
		first, err := in.Peek(1)
		if err != nil {
			inner.Close()
			return nil, 0, err
		}
		peer := inner.Peer()
		if peer.Role == auth.Anonymous && peer.Refusal == nil { // TLS costs a trusted network nothing
			peer.Role = conn.Peer().Role
		}
		conn, p = peeked{inner, in, peer}, Protocol(first[0])
		if p == Transfer || p == Shuffle { // whose every request brings a proof of its own, and whose clients take a hang-up for a fault
			inner.OutlastContainer()
		}
	}
	return conn, p, raw.SetDeadline(time.Time{})
}

// stranger says what a peer that shows no credential counts as.
func (g Gate) stranger(conn *net.TCPConn) auth.Peer {
	from := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	switch {
	case g.Credential == nil: // Guard has seen to that
		return auth.Owner
	case slices.ContainsFunc(g.Trusted, func(network netip.Prefix) bool { return network.Contains(from) }):
		return auth.Peer{Role: auth.Trusted}
	}
	return auth.Peer{}
}
