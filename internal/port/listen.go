// Package port decides who gets in, and lets one port speak several protocols.
//
// Submitting a job runs code as the account that owns the cluster. So every port listens on loopback only,
// and admits a connection only if the kernel says that it comes from that account or from root.
package port

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"syscall"
)

// Listen binds a loopback address. Pass the listener through Guard before serving it.
func Listen(address string) (*net.TCPListener, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and a cluster has no credentials to guard any other; use 127.0.0.1", address)
	}
	listener, err := net.ListenTCP("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, syscall.EADDRINUSE)
	}
	return listener, err
}

// Host returns the host of host:port.
func Host(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// Guard returns a listener that drops the connections of other accounts.
func Guard(listener net.Listener, log *slog.Logger) net.Listener { return guarded{listener, log} }

type guarded struct {
	net.Listener
	log *slog.Logger
}

func (g guarded) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if err = Admit(conn); err == nil {
			return conn, nil
		}
		if !errors.Is(err, errPeerGone) {
			g.log.Warn("refused a connection", "from", conn.RemoteAddr(), "reason", err)
		}
		conn.Close()
	}
}

var errPeerGone = errors.New("the peer has already hung up")

// Admit returns nil if the other end of conn belongs to this process's account or to root.
func Admit(conn net.Conn) error {
	uid, err := peerUID(conn)
	if err == nil && uid != 0 && uid != os.Geteuid() {
		return fmt.Errorf("it belongs to uid %d, and only uid %d and root are admitted", uid, os.Geteuid())
	}
	return err
}
