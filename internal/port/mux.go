package port

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/gdfs/gdfs/internal/wake"
)

// Protocol is the first byte that a client of that protocol sends.
type Protocol byte

// The protocols of a service port.
const (
	GRPC     Protocol = 'P' // "PRI * HTTP/2.0"
	Hadoop   Protocol = 'h' // "hrpc"
	Raft     Protocol = 'r'
	Transfer Protocol = 0   // the high byte of version 28
	Shuffle  Protocol = 'G' // "GET /mapOutput"
)

// greetingTimeout is how long a new connection may stay silent.
const greetingTimeout = 30 * time.Second

// Mux shares a guarded listener among protocols. Connections come out as they went in, so sendfile works on them.
type Mux struct {
	listener net.Listener
	log      *slog.Logger
	routes   map[Protocol]*route
}

// NewMux returns a Mux that owns listener.
func NewMux(listener net.Listener, log *slog.Logger) *Mux {
	return &Mux{listener: Guard(listener, log), log: log, routes: map[Protocol]*route{}}
}

// Listener returns the listener for one protocol. Call it before Serve.
func (m *Mux) Listener(p Protocol) net.Listener {
	r := &route{addr: m.listener.Addr(), conns: make(chan net.Conn)}
	r.open, r.close = context.WithCancel(context.Background())
	m.routes[p] = r
	return r
}

// Serve sorts connections until ctx ends.
func (m *Mux) Serve(ctx context.Context) {
	Accept(ctx, m.listener, m.log, func(conn net.Conn) bool {
		p, err := peek(conn)
		r := m.routes[p]
		if err != nil || r == nil {
			return false
		}
		select {
		case r.conns <- conn:
			return true
		case <-r.open.Done():
		case <-ctx.Done():
		}
		return false
	})
}

// Accept runs handle for each connection, on a goroutine of its own, until ctx ends. It closes the connection when
// handle returns, unless that says it has passed it on. It closes listener and waits for the handlers before it returns.
func Accept(ctx context.Context, listener net.Listener, log *slog.Logger, handle func(net.Conn) (passedOn bool)) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // such as too many open files, which passes
			log.Warn("cannot accept a connection", "error", err)
			wake.Sleep(ctx, 100*time.Millisecond)
			continue
		}
		handlers.Go(func() {
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if !handle(conn) {
				conn.Close()
			}
		})
	}
}

// peek returns the first byte of conn without taking it.
func peek(conn net.Conn) (Protocol, error) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, err
	}
	if err := conn.SetReadDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return 0, err
	}
	var first [1]byte
	var n int
	waitErr := raw.Read(func(fd uintptr) bool {
		n, _, err = syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN)
	})
	if err == nil && n == 0 {
		err = errPeerGone
	}
	return Protocol(first[0]), errors.Join(waitErr, err, conn.SetReadDeadline(time.Time{}))
}

type route struct {
	addr  net.Addr
	conns chan net.Conn
	open  context.Context
	close context.CancelFunc
}

func (r *route) Accept() (net.Conn, error) {
	select {
	case conn := <-r.conns:
		return conn, nil
	case <-r.open.Done():
		return nil, net.ErrClosed
	}
}

func (r *route) Addr() net.Addr { return r.addr }

func (r *route) Close() error {
	r.close()
	return nil
}
