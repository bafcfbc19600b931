package hadooprpc

import (
	"bufio"
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/audit"
	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

const (
	// maxCalls is how many calls of one connection are worked on at once. Together they hold at most maxRequest bytes.
	maxCalls = 256

	// patience is how long a client may take to introduce itself, to finish a frame, or to accept a reply.
	patience = time.Minute

	clientIDLength = 16
)

// Serve returns a loop that answers the connections of listener until its context ends. It ignores clients' tokens.
func Serve(listener net.Listener, log *slog.Logger, protocols Protocols) func(context.Context) error {
	return ServeWithTokens(listener, log, protocols, nil)
}

// ServeWithTokens is Serve for a server that issues tokens. A client that has none for it gets in by its name,
// if its connection is trusted.
func ServeWithTokens(listener net.Listener, log *slog.Logger, protocols Protocols, passwords Passwords) func(context.Context) error {
	return func(ctx context.Context) error {
		port.Accept(ctx, listener, log, func(conn net.Conn) bool {
			if err := serveConn(ctx, conn, protocols, passwords); errors.Is(err, fault.Invalid) {
				log.Warn("hung up on a Hadoop client", "peer", conn.RemoteAddr(), "reason", err)
			}
			return false
		})
		return nil
	}
}

// connection is the server's end. One goroutine reads it, and starts another for each call.
type connection struct {
	conn       net.Conn
	in         *bufio.Reader
	protocols  Protocols
	passwords  Passwords
	peer       Peer
	holder     Holder
	introduced bool
	bound      map[string]Methods // of the protocols that have been called
	room       *semaphore.Weighted
	calls      wake.Crew
	working    atomic.Int32 // how many of them

	sending sync.Mutex // guards out
	out     *bufio.Writer
	senders atomic.Int32 // that hold or wait for it; the last one flushes
}

// serveConn returns an error of kind Invalid if the client has broken the protocol, and has then told it so.
func serveConn(ctx context.Context, conn net.Conn, protocols Protocols, passwords Passwords) error {
	c := &connection{
		conn: conn, in: bufio.NewReader(conn), out: bufio.NewWriter(conn), protocols: protocols, passwords: passwords,
		bound: map[string]Methods{}, room: semaphore.NewWeighted(maxRequest),
	}
	ctx, cancel := context.WithCancel(ctx)
	defer c.calls.Wait()
	defer cancel() // nobody is left to hear of a call that still waits
	err := c.greet(ctx)
	ctx = audit.WithCaller(ctx, audit.Caller{Address: conn.RemoteAddr().String(), User: c.peer.User})
	ctx = auth.WithPeer(ctx, c.peer.Proven.As(c.peer.User))
	for err == nil {
		err = c.dispatch(ctx)
	}
	if errors.Is(err, fault.Invalid) {
		refusal := &Exception{"org.apache.hadoop.ipc.RpcServerException", err.Error(), hadooppb.ReplyHeader_INVALID_HEADER}
		c.reply(&hadooppb.RequestHeader{Call: new(int32(noCall))}, nil, refusal)
	}
	return err
}

// greet reads all that comes before the first call.
func (c *connection) greet(ctx context.Context) error {
	if err := c.conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	var preamble [len(magic) + 3]byte
	if _, err := io.ReadFull(c.in, preamble[:]); err != nil {
		return err
	}
	if string(preamble[:len(magic)]) != magic || preamble[len(magic)] != version {
		return fault.Invalid.Errorf("this port speaks version %d of Hadoop RPC, which does not start with %q", version, preamble)
	}
	header, rest, err := c.receive()
	if err == nil && header.GetCall() == saslCall {
		header, rest, err = c.negotiate(ctx, header)
	}
	if err != nil {
		return err
	}
	var introduction hadooppb.ConnectionContext
	if header.GetCall() != contextCall || rest.take(&introduction) != nil || introduction.User.GetName()+c.peer.Token == "" {
		return fault.Invalid.Errorf("a connection must start with a context that names its user")
	}
	c.peer.User, c.peer.Host, c.introduced = introduction.User.GetName(), port.Host(c.conn.RemoteAddr().String()), true
	if c.peer.Proven = auth.PeerAt(c.conn); c.holder.Peer.Role != auth.Anonymous {
		c.peer.Proven, c.peer.User = c.holder.Peer, c.holder.Peer.Name
	}
	return nil
}

// ErrTokenless is how a secured cluster answers a stranger.
var ErrTokenless = &Exception{fault.HadoopException(fault.Permission), "this cluster admits Hadoop's clients only with a token for this address; " +
	"run `gdfs token -o FILE`, and set HADOOP_TOKEN_FILE_LOCATION to that file", hadooppb.ReplyHeader_APPLICATION}

// admit judges each call, since a refusal of the connection would not say why.
func (c *connection) admit(ctx context.Context) (err error) {
	switch _, gated := c.conn.(auth.Conn); {
	case c.holder.Recheck:
		var now Holder
		if now, err = c.passwords(ctx, []byte(c.peer.Token)); err == nil && !hmac.Equal(now.Password, c.holder.Password) {
			err = &Exception{Class: InvalidToken, Message: "the token's key has been withdrawn"}
		}
	case gated && c.holder.Peer.Role == auth.Anonymous && c.peer.Proven.Role < auth.Trusted:
		err = ErrTokenless
	}
	return err
}

// awaitFrame waits as long as the client likes for a frame to begin, but not for it to end: it holds memory meanwhile.
func (c *connection) awaitFrame() error {
	if err := c.conn.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	if _, err := c.in.Peek(1); err != nil || holdsFrame(c.in) {
		return err
	}
	return c.conn.SetReadDeadline(time.Now().Add(patience))
}

// receive returns the next frame that is not a ping.
func (c *connection) receive() (*hadooppb.RequestHeader, frame, error) {
	for {
		if c.introduced {
			if err := c.awaitFrame(); err != nil {
				return nil, nil, err
			}
		}
		header := new(hadooppb.RequestHeader)
		rest, err := readFrame(c.in, maxRequest)
		if err == nil {
			err = rest.take(header)
		}
		if length := len(header.Client); err == nil && length != 0 && length != clientIDLength {
			err = fault.Invalid.Errorf("a client's id has %d bytes, not %d", clientIDLength, length)
		}
		if err != nil || header.GetCall() != pingCall {
			return header, rest, err
		}
	}
}

// dispatch starts the next call, once there is room for it.
func (c *connection) dispatch(ctx context.Context) error {
	header, rest, err := c.receive()
	if err != nil {
		return err
	}
	if header.GetCall() < 0 || header.GetEncoding() != hadooppb.RequestHeader_PROTOBUF || header.GetOperation() != 0 {
		return fault.Invalid.Errorf("frame %d is not a whole call in protobuf", header.GetCall())
	}
	size := max(int64(len(rest)), maxRequest/maxCalls)
	var name hadooppb.MethodHeader
	if err := rest.take(&name); err != nil {
		return err
	}
	var method Method
	if err = c.admit(ctx); err == nil {
		method, err = c.find(&name)
	}
	if err != nil {
		c.reply(header, nil, err)
		return nil
	}
	if err := c.room.Acquire(ctx, size); err != nil {
		return err
	}
	c.working.Add(1)
	c.calls.Go(func() {
		defer c.working.Add(-1)
		defer c.room.Release(size)
		reply, err := method(ctx, Call{Client: string(header.Client), ID: uint32(header.GetCall())}, rest)
		c.reply(header, reply, err)
	})
	return nil
}

func (c *connection) find(name *hadooppb.MethodHeader) (Method, error) {
	protocol := name.GetProtocol()
	service := c.protocols[protocol]
	if service == nil || name.GetVersion() != 1 {
		return nil, &Exception{"org.apache.hadoop.ipc.RpcNoSuchProtocolException",
			fmt.Sprintf("this port does not serve version %d of %.200s", name.GetVersion(), protocol), hadooppb.ReplyHeader_NO_SUCH_PROTOCOL}
	}
	if c.bound[protocol] == nil {
		methods, err := service(c.peer)
		if err != nil {
			return nil, err
		}
		c.bound[protocol] = methods
	}
	if method := c.bound[protocol][name.GetMethod()]; method != nil {
		return method, nil
	}
	return nil, &Exception{"org.apache.hadoop.ipc.RpcNoSuchMethodException",
		fmt.Sprintf("gdfs does not serve the method %.200s of %s", name.GetMethod(), protocol), hadooppb.ReplyHeader_NO_SUCH_METHOD}
}

// reply hangs up if it cannot send, which also ends the reading.
func (c *connection) reply(request *hadooppb.RequestHeader, result proto.Message, failure error) {
	encoded, err := encodeReply(request, result, failure)
	if err != nil {
		encoded, err = encodeReply(request, nil, fmt.Errorf("cannot encode the reply: %w", err))
	}
	if c.senders.Add(1); c.working.Load() > 1 {
		runtime.Gosched() // calls tend to end together, and can then share a write
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	if err = cmp.Or(err, c.conn.SetWriteDeadline(time.Now().Add(patience))); err == nil {
		_, err = c.out.Write(encoded)
	}
	if c.senders.Add(-1) == 0 && err == nil {
		err = c.out.Flush()
	}
	if err != nil {
		c.conn.Close()
	}
}

func encodeReply(request *hadooppb.RequestHeader, result proto.Message, failure error) ([]byte, error) {
	header := &hadooppb.ReplyHeader{
		Call: new(uint32(request.GetCall())), Client: request.Client, Version: new(uint32(version)), Outcome: hadooppb.ReplyHeader_SUCCESS.Enum(),
	}
	if failure == nil {
		return encodeFrame(header, result)
	}
	e := exceptionFor(failure)
	header.Exception, header.Message, header.Cause = &e.Class, &e.Message, cmp.Or(e.cause, hadooppb.ReplyHeader_APPLICATION).Enum()
	if *header.Outcome = hadooppb.ReplyHeader_ERROR; request.GetCall() < 0 {
		*header.Outcome = hadooppb.ReplyHeader_FATAL
	}
	return encodeFrame(header)
}
