// Package port decides who gets in, and lets one port speak several protocols.
//
// Submitting a job runs code as the account that owns the cluster. So unless the cluster has credentials, every port listens
// on loopback only, and admits a connection only if the kernel says that it comes from that account or from root.
package port

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/gdfs/gdfs/internal/conf"
)

// Listen binds a loopback address. Pass the listener through Guard before serving it.
func Listen(address string) (*net.TCPListener, error) { return ListenFor(nil, address) }

// ListenFor binds the port that others reach at advertised. Only settings with a credential may take it beyond loopback.
func ListenFor(settings conf.Settings, advertised string) (*net.TCPListener, error) {
	host, number, err := net.SplitHostPort(advertised)
	if err != nil {
		return nil, err
	}
	secured, ip := conf.Credential.Get(settings) != "", net.ParseIP(host)
	switch bound := conf.BindHost.Get(settings); {
	case secured && ip.IsUnspecified():
		return nil, fmt.Errorf("nobody can reach %s; give this host's name or address there, and set %s to %s", advertised, conf.BindHost.Name, host)
	case bound != "":
		host = bound
	case secured && ip == nil && !IsLoopback(host):
		host = "" // a name may come to stand for another address, or for that of a gateway
	}
	address := net.JoinHostPort(host, number)
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !secured && !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and this cluster has no credentials to guard any other; "+
			"use 127.0.0.1, or run `gdfs credentials init HOST` first", address)
	}
	listener, err := (&net.ListenConfig{Control: Unpaced}).Listen(context.Background(), "tcp", addr.String())
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("cannot listen on %s: %w", advertised, syscall.EADDRINUSE)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("%s is no address of this host; if it is forwarded here, set %s to 0.0.0.0", host, conf.BindHost.Name)
	case err != nil:
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

// IsLoopback reports whether a host means this one wherever it is used.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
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

// CheckAdmission returns an error if Admit would refuse even this process.
func CheckAdmission() error {
	listener, err := Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	out, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer out.Close()
	in, err := listener.Accept()
	if err != nil {
		return err
	}
	defer in.Close()
	return Admit(in)
}
