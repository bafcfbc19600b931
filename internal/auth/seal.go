package auth

import (
	"net"
	"sync"
)

// Encrypted is a Conn inside TLS.
type Encrypted interface {
	Conn
	// Seal appends to dst the records that carry parts. The caller must send them on NetConn before it writes anything else.
	// That takes one system call in place of one for each 16 KiB, and can go on after a time-out, which a Write cannot.
	Seal(dst []byte, parts ...[]byte) ([]byte, error)
	NetConn() net.Conn
	// OutlastContainer keeps the connection when a container's credential expires, which is often. A revocation still ends it.
	OutlastContainer()
}

// wire lies beneath TLS.
type wire struct {
	net.Conn
	mu      sync.Mutex // TLS may write an alert while it reads
	sealing bool
	sealed  []byte
}

func (w *wire) Write(records []byte) (int, error) {
	w.mu.Lock()
	if !w.sealing {
		w.mu.Unlock()
		return w.Conn.Write(records)
	}
	defer w.mu.Unlock()
	w.sealed = append(w.sealed, records...)
	return len(records), nil
}

func (w *wire) divert(sealing bool, to []byte) (sealed []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sealed, w.sealed, w.sealing = w.sealed, to, sealing
	return sealed
}

func (s *secured) wire() *wire { return s.Conn.NetConn().(*wire) }

func (s *secured) NetConn() net.Conn { return s.wire().Conn }

func (s *secured) Seal(dst []byte, parts ...[]byte) ([]byte, error) {
	s.wire().divert(true, dst)
	_, err := (*net.Buffers)(&parts).WriteTo(s.Conn)
	return s.wire().divert(false, nil), err
}
