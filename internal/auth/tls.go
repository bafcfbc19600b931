package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
)

// handshakePatience is for a dial whose context sets no limit.
const handshakePatience = 10 * time.Second

// secured is a connection that ends when its peer's credential does.
type secured struct {
	*tls.Conn
	peer    Peer
	expiry  *time.Timer // nil for an anonymous peer
	release func()
}

func (s *secured) OutlastContainer() {
	if s.peer.Application != "" {
		s.expiry.Stop()
	}
}

func (s *secured) Peer() Peer { return s.peer }

// Close says no goodbye in TLS, which could wait for a peer that is paused. Every protocol here frames its own messages.
func (s *secured) Close() error {
	s.release()
	return s.NetConn().Close()
}

func (m *material) config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		Certificates: []tls.Certificate{m.file}, ClientAuth: tls.RequestClientCert, ClientCAs: m.authority,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &m.file, nil },
		InsecureSkipVerify:   true, // Dial verifies, by the rules of this package
	}
}

// cluster returns the authority's name.
func (m *material) cluster() string {
	authority, _ := x509.ParseCertificate(m.file.Certificate[len(m.file.Certificate)-1]) // parse has read it
	return authority.Issuer.CommonName
}

// Accept shakes hands with a client. One with a bad credential or none comes out anonymous, so that it can be told why.
func (c *Credential) Accept(ctx context.Context, raw net.Conn) (Encrypted, error) {
	m := c.current()
	conn := tls.Server(&wire{Conn: raw}, m.config())
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	var refusal error
	if chain := conn.ConnectionState().PeerCertificates; len(chain) > 0 {
		var p Peer
		if p, refusal = m.verify(chain, time.Now()); refusal == nil {
			var known *secured
			if known, refusal = c.watch(conn, p); refusal == nil {
				return known, nil
			}
		}
	}
	return &secured{Conn: conn, peer: Peer{Encrypted: true, Refusal: refusal}, release: func() {}}, nil
}

// Dial reaches a node at address, or another container of this credential's application. If whoever answers
// is neither, the error is of kind Permission.
func (c *Credential) Dial(ctx context.Context, dialer *net.Dialer, address string) (net.Conn, error) {
	raw, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil || c == nil {
		return raw, err
	}
	conn, err := c.greet(ctx, raw, address, dialer)
	if err != nil {
		raw.Close()
	}
	return conn, err
}

// DialForCalls is Dial for a client that connects again by itself. A container hangs up on a daemon when half of its credential's
// time has gone, and so comes back with the renewed one. Otherwise its tokens, which end with the one shown, would get ever shorter.
func (c *Credential) DialForCalls(ctx context.Context, address string) (net.Conn, error) {
	conn, err := c.Dial(ctx, new(net.Dialer), address)
	if s, ok := conn.(*secured); ok && s.peer.Role == Node && c.Self().Application != "" {
		s.expiry.Reset(min(time.Until(s.peer.Expires), max(time.Second, time.Until(c.Self().Expires)/2)))
	}
	return conn, err
}

func (c *Credential) greet(ctx context.Context, raw net.Conn, address string, dialer *net.Dialer) (net.Conn, error) {
	deadline := time.Now().Add(handshakePatience)
	if dialer.Timeout > 0 {
		deadline = time.Now().Add(dialer.Timeout)
	}
	if !dialer.Deadline.IsZero() && dialer.Deadline.Before(deadline) {
		deadline = dialer.Deadline
	}
	m, server := c.current(), Peer{}
	config := m.config()
	host, _, _ := net.SplitHostPort(address)
	var cluster string
	config.VerifyConnection = func(state tls.ConnectionState) (err error) {
		cluster = state.PeerCertificates[len(state.PeerCertificates)-1].Issuer.CommonName
		server, err = m.verify(state.PeerCertificates, time.Now())
		sibling := server.Application != "" && server.Application == m.self.Application
		if err == nil && !sibling && (server.Role != Node || !serves(state.PeerCertificates[0], host)) {
			err = fault.Permission.Errorf("its credential, that of %q, does not name %s", server.Name, host)
		}
		return err
	}
	conn := tls.Client(&wire{Conn: raw}, config)
	err := errors.Join(raw.SetDeadline(deadline), conn.HandshakeContext(ctx), raw.SetDeadline(time.Time{}))
	var known *secured
	if err == nil {
		known, err = c.watch(conn, server)
	}
	switch {
	case errors.Is(err, fault.Permission) && cluster != m.cluster():
		return nil, fault.Permission.Errorf("the credential %s is for another cluster than that at %s, %q; check the address, or ask that cluster's owner for a credential",
			c.path, address, cluster)
	case errors.Is(err, fault.Permission):
		return nil, fault.Permission.Errorf("cannot trust the server at %s: %v", address, err)
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET):
		return nil, fmt.Errorf("%s has hung up on TLS, as a cluster without credentials does: %w", address, err)
	case err != nil:
		return nil, err
	}
	return known, nil
}

func (c *Credential) watch(conn *tls.Conn, p Peer) (*secured, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkRevoked(p); err != nil {
		return nil, err
	}
	s := &secured{Conn: conn, peer: p, expiry: time.AfterFunc(time.Until(p.Expires), func() { conn.NetConn().Close() })}
	if p.Application == c.material.self.Application { // a connection between siblings ends with their application
		s.OutlastContainer()
	}
	s.release = func() {
		s.expiry.Stop()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.conns, s)
	}
	c.conns[s] = true
	return s, nil
}
