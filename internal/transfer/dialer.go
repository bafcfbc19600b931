package transfer

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

const (
	// IdleTimeout is how long a datanode waits for the next operation on a connection.
	IdleTimeout = 10 * time.Second

	maxIdle     = 32 // connections kept for one address
	dialTimeout = 3 * time.Second
)

// Dialer reaches datanodes, and keeps connections between operations. The zero value is ready to use.
type Dialer struct {
	Credential *auth.Credential

	// Slow are the datanodes that have lately failed to answer in time, or at all. Readers try them last.
	Slow Shunned
	// DropReads and DropWrites have blocks dropped from the page cache behind this client.
	DropReads, DropWrites bool

	mu     sync.Mutex
	idle   map[string][]idleConn
	closed bool
}

type idleConn struct {
	*Conn
	since time.Time
}

func caching(dropBehind bool) *hadooppb.CachingStrategy {
	if !dropBehind {
		return nil // which leaves it to a datanode of Hadoop's
	}
	return &hadooppb.CachingStrategy{DropBehind: &dropBehind}
}

// Close drops the idle connections.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conns := range d.idle {
		for _, conn := range conns {
			conn.Close()
		}
	}
	d.idle, d.closed = nil, true
}

func (d *Dialer) takeIdle(address string) *Conn {
	d.mu.Lock()
	defer d.mu.Unlock()
	conns := d.idle[address]
	// The datanode has closed these, or its host has gone without a word, and the name may stand for another address by now.
	for len(conns) > 0 && time.Since(conns[0].since) > IdleTimeout {
		conns[0].Close()
		conns = conns[1:]
	}
	if len(conns) == 0 {
		delete(d.idle, address)
		return nil
	}
	d.idle[address] = conns[:len(conns)-1]
	return conns[len(conns)-1].Conn
}

// operation is a connection on loan. It breaks when the context of its request ends.
type operation struct {
	*Conn
	dialer  *Dialer
	address string
	unwatch func() bool
}

// request starts an operation. receive reads the reply. A deadline, if set, holds for dialling and for every read.
func (d *Dialer) request(ctx context.Context, network, address string, deadline time.Time, op Op, message proto.Message,
	receive func(*Conn) error,
) (*operation, error) {
	// A writer would lose a replica to a datanode that is back at another IP address. Whoever has a deadline has others to try.
	mayFollow := deadline.IsZero()
	follow := func(tried net.Addr) bool {
		if !mayFollow || !hasMoved(ctx, address, tried) {
			return false
		}
		mayFollow = false
		for conn := d.takeIdle(address); conn != nil; conn = d.takeIdle(address) {
			conn.Close()
		}
		return true
	}
	for {
		conn := d.takeIdle(address)
		reused := conn != nil
		if !reused {
			fresh, err := d.dial(ctx, network, address, deadline)
			if failed, ok := errors.AsType[*net.OpError](err); ok && follow(failed.Addr) {
				continue
			} else if err != nil {
				return nil, err
			}
			conn = NewConn(fresh)
		}
		conn.deadline = deadline
		o := &operation{Conn: conn, dialer: d, address: address, unwatch: context.AfterFunc(ctx, func() { conn.Close() })}
		var err error
		if network == "unix" && !reused {
			err = d.trustLocal(conn, address)
		}
		if err == nil {
			err = conn.sendRequest(op, message)
		}
		if err == nil {
			err = receive(conn)
		}
		if err == nil {
			return o, nil
		}
		o.abort()
		if !reused || ctx.Err() != nil || timedOut(err) && !follow(conn.RemoteAddr()) {
			return nil, err
		}
		// The datanode had closed the idle connection, or has moved.
	}
}

func (d *Dialer) dial(ctx context.Context, network, address string, deadline time.Time) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout, Deadline: deadline}
	if network == "unix" {
		return dialer.DialContext(ctx, network, address)
	}
	dialer.Control = port.Unpaced
	return d.Credential.Dial(ctx, dialer, address)
}

func (o *operation) abort() {
	o.unwatch()
	o.Close()
}

// finish keeps the connection, whose operation has run to its end.
func (o *operation) finish() {
	d := o.dialer
	d.mu.Lock()
	defer d.mu.Unlock()
	if !o.unwatch() || d.closed || len(d.idle[o.address]) >= maxIdle {
		o.Close()
		return
	}
	if d.idle == nil {
		d.idle = map[string][]idleConn{}
	}
	d.idle[o.address] = append(d.idle[o.address], idleConn{o.Conn, time.Now()})
}
