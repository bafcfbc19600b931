// Package transfer speaks Hadoop's data transfer protocol, the one way in which block data moves.
//
// A connection carries one operation at a time, and may be kept for another:
//
//	request   version (2 bytes, 28) | op (1) | delimited message
//	reply     delimited OperationReply
//	packet    4 + checksums + data (4 bytes) | header length (2) | PacketHeader | checksums | data
//
// A read is answered with packets, the last one empty. A write is followed by packets, each answered with a
// delimited PipelineAck. There is one CRC32C for each 512 bytes. Integers are big-endian.
// Between gdfs's own programs, zero bytes may come before a reply or an ack (pulse.go).
package transfer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// Op is an operation.
type Op byte

// The operations.
const (
	OpWrite    Op = 80
	OpRead     Op = 81
	OpChecksum Op = 85
	OpTransfer Op = 86
	OpLocal    Op = 120 // gdfs only, on a Unix socket: pass the replica's files
	OpDescribe Op = 121 // gdfs only: the state of a replica that may be open
	OpIdentify Op = 122 // gdfs only, on a Unix socket: prove to be a datanode
)

const (
	version    = 28
	maxMessage = 64 << 10

	// Timeout is how long one side waits for the other to move.
	Timeout = time.Minute

	// ClientName is what gdfs calls itself in a request.
	ClientName = "gdfs"
)

// Conn is a connection to or from a datanode.
type Conn struct {
	net.Conn
	encrypted auth.Encrypted // the same, or nil
	in        *bufio.Reader  // small, so that packet data bypasses it
	deadline  time.Time      // of every read, if set; otherwise each has Timeout
	pulse     pulse
}

// NewConn wraps conn.
func NewConn(conn net.Conn) *Conn {
	encrypted, _ := conn.(auth.Encrypted)
	return &Conn{Conn: conn, encrypted: encrypted, in: bufio.NewReaderSize(conn, 4096)}
}

// Await waits for the other side's next byte. A patience of 0 is endless.
func (c *Conn) Await(patience time.Duration) error {
	var deadline time.Time
	if patience > 0 {
		deadline = time.Now().Add(patience)
	}
	if err := c.SetReadDeadline(deadline); err != nil {
		return err
	}
	_, err := c.in.Peek(1)
	return err
}

// Drain discards what the other side sends, until it hangs up or patience runs out.
func (c *Conn) Drain(patience time.Duration) {
	if c.SetReadDeadline(time.Now().Add(patience)) == nil {
		_, _ = c.in.WriteTo(io.Discard)
	}
}

func (c *Conn) limitRead() error {
	if c.deadline.IsZero() {
		return c.SetReadDeadline(time.Now().Add(Timeout))
	}
	return c.SetReadDeadline(c.deadline)
}

func (c *Conn) readFull(p []byte) error {
	if err := c.limitRead(); err != nil {
		return err
	}
	_, err := io.ReadFull(c.in, p)
	return neverEOF(err)
}

// neverEOF keeps the end of a connection from passing for the end of a file.
func neverEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (c *Conn) write(parts ...[]byte) error {
	if err := c.SetWriteDeadline(time.Now().Add(Timeout)); err != nil {
		return err
	}
	return c.writeWith(parts, func(rest *net.Buffers, socket net.Conn) error {
		_, err := rest.WriteTo(socket)
		return err
	})
}

// sealedBuffer holds one of our packets in the records of TLS.
type sealedBuffer = [len(Buffer{}) + 1024]byte

var records = sync.Pool{New: func() any { return new(sealedBuffer) }}

// writeWith has send put parts on the socket, encrypted if the connection is.
func (c *Conn) writeWith(parts net.Buffers, send func(rest *net.Buffers, socket net.Conn) error) error {
	if c.encrypted == nil {
		return send(&parts, c.Conn)
	}
	buf := records.Get().(*sealedBuffer)
	defer records.Put(buf)
	sealed, err := c.encrypted.Seal(buf[:0], parts...)
	if err != nil {
		return err
	}
	return send(&net.Buffers{sealed}, c.encrypted.NetConn())
}

func delimited(prefix []byte, messages ...proto.Message) ([]byte, error) {
	buf := bytes.NewBuffer(prefix)
	for _, message := range messages {
		if _, err := protodelim.MarshalTo(buf, message); err != nil {
			return nil, err
		}
	}
	return buf.Bytes(), nil
}

// Send writes delimited messages, which together settle one Owe.
func (c *Conn) Send(messages ...proto.Message) error {
	c.pulse.Lock()
	defer c.pulse.Unlock()
	c.pulse.owed = max(0, c.pulse.owed-1)
	return c.sendAfter(nil, messages...)
}

func (c *Conn) sendAfter(prefix []byte, messages ...proto.Message) error {
	encoded, err := delimited(prefix, messages...)
	if err != nil {
		return err
	}
	return c.write(encoded)
}

// Receive reads a delimited message.
func (c *Conn) Receive(message proto.Message) error {
	if err := c.limitRead(); err != nil {
		return err
	}
	return neverEOF(protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(c.in, message))
}

func (c *Conn) sendRequest(op Op, message proto.Message) error {
	return c.sendAfter([]byte{0, version, byte(op)}, message)
}

// ReceiveOp reads the start of a request. Its message follows.
func (c *Conn) ReceiveOp() (Op, error) {
	var head [3]byte
	if err := c.readFull(head[:]); err != nil {
		return 0, err
	}
	if v := binary.BigEndian.Uint16(head[:]); v != version {
		return 0, fault.Unsupported.Errorf("version %d of the data transfer protocol is not supported; use %d", v, version)
	}
	return Op(head[2]), nil
}

// Reply returns the answer to a request that succeeded, or that failed with err.
func Reply(err error) *hadooppb.OperationReply {
	// Some clients hang on a reply of under four bytes, so the link is sent even when it is empty.
	reply := &hadooppb.OperationReply{Status: StatusOf(err).Enum(), FirstBadLink: new("")}
	if err != nil {
		reply.Message = new(err.Error())
	}
	return reply
}

var statuses = map[fault.Kind]hadooppb.Status{
	fault.Corrupt:     hadooppb.Status_ERROR_CHECKSUM,
	fault.Invalid:     hadooppb.Status_ERROR_INVALID,
	fault.Exist:       hadooppb.Status_ERROR_EXISTS,
	fault.Unsupported: hadooppb.Status_ERROR_UNSUPPORTED,
}

// Denial is a datanode's refusal of a block token. A new one from the namenode may do better.
type Denial struct{ Reason string }

func (d Denial) Error() string { return d.Reason }
func (Denial) Unwrap() error   { return fault.Permission }

// Denied reports whether err is a Denial.
func Denied(err error) bool { return errors.As(err, new(Denial)) }

// StatusOf returns the status that stands for err.
func StatusOf(err error) hadooppb.Status {
	if err == nil {
		return hadooppb.Status_SUCCESS
	}
	if errors.Is(err, ErrStopping) {
		return hadooppb.Status_OOB_RESTART
	}
	if Denied(err) {
		return hadooppb.Status_ERROR_ACCESS_TOKEN
	}
	if status, listed := statuses[fault.KindOf(err)]; listed {
		return status
	}
	return hadooppb.Status_ERROR
}

func errorOf(status hadooppb.Status, message string) error {
	if status == hadooppb.Status_SUCCESS {
		return nil
	}
	if status == hadooppb.Status_OOB_RESTART {
		return ErrStopping
	}
	if message == "" {
		message = fmt.Sprintf("status %v", status)
	}
	if status == hadooppb.Status_ERROR_ACCESS_TOKEN {
		return Denial{message}
	}
	for kind, listed := range statuses {
		if listed == status {
			return kind.Errorf("%s", message)
		}
	}
	return fault.Other.Errorf("%s", message)
}

func header(block *fspb.Block) *hadooppb.OperationHeader {
	base := &hadooppb.BaseHeader{Block: HadoopBlock(block), Pulses: new(true)}
	if block.Token != nil {
		base.Token = HadoopToken(block)
	}
	return &hadooppb.OperationHeader{Base: base, Client: new(ClientName)}
}
