package replicated

import (
	"io"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/gdfs/gdfs/internal/port"
)

// A member's Raft address is "id@host:port", and a connection opens with the id that it is meant for. Raft itself
// does not check whom it talks to: a wiped member would vote, and acknowledge entries, in the name of its former self.
func raftAddress(id raft.ServerID, address string) raft.ServerAddress {
	return raft.ServerAddress(string(id) + "@" + address)
}

func splitAddress(a raft.ServerAddress) (id raft.ServerID, address string) {
	name, address, _ := strings.Cut(string(a), "@")
	return raft.ServerID(name), address
}

func serviceAddress(a raft.ServerAddress) string {
	_, address := splitAddress(a)
	return address
}

func greeting(id raft.ServerID) string { return string(port.Raft) + string(id) }

type streamLayer struct {
	net.Listener
	id      raft.ServerID
	address string
}

func (s *streamLayer) Dial(target raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	id, address := splitAddress(target)
	conn, err := net.DialTimeout("tcp", address, timeout)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, greeting(id)); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *streamLayer) Accept() (net.Conn, error) {
	for {
		conn, err := s.Listener.Accept()
		if err != nil || s.greets(conn) {
			return conn, err
		}
		conn.Close()
	}
}

// greets need not wait: the greeting is one write, whose first byte has arrived.
func (s *streamLayer) greets(conn net.Conn) bool {
	want := greeting(s.id)
	got := make([]byte, len(want))
	n, _ := conn.Read(got)
	return string(got[:n]) == want
}

func (s *streamLayer) Addr() net.Addr { return memberAddr(raftAddress(s.id, s.address)) }

type memberAddr string

func (memberAddr) Network() string  { return "tcp" }
func (a memberAddr) String() string { return string(a) }
