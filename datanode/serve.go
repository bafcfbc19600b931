package datanode

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

// notice is how long a datanode that is stopping keeps the connection of a writer that must be told so.
const notice = 500 * time.Millisecond

// peer is a connection that the datanode serves.
type peer struct {
	*transfer.Conn
	needsNotice atomic.Bool
}

func (p *peer) dismiss() {
	if p.needsNotice.Load() {
		time.AfterFunc(notice, func() { p.Close() })
	} else {
		p.Close()
	}
}

// serve returns a loop that answers the operations of each connection, one after another.
func (d *datanode) serve(listener net.Listener) func(context.Context) error {
	return func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { listener.Close() })()
		port.Accept(context.WithoutCancel(ctx), listener, d.Log, func(raw net.Conn) bool {
			conn := &peer{Conn: transfer.NewConn(raw)}
			defer context.AfterFunc(ctx, conn.dismiss)()
			for ctx.Err() == nil && conn.Await(transfer.IdleTimeout) == nil {
				if err := d.operate(ctx, conn); err != nil {
					if ctx.Err() == nil && !transfer.HungUp(err) { // which is how a reader seeks and a writer gives up
						d.Log.Warn("an operation failed", "peer", conn.RemoteAddr(), "error", err)
					}
					break
				}
			}
			return false
		})
		return nil
	}
}

func (d *datanode) operate(ctx context.Context, conn *peer) (err error) {
	op, err := conn.ReceiveOp()
	if err != nil {
		return err
	}
	defer func(began time.Time) { d.traffic.count(op, began, err) }(time.Now())
	switch op {
	case transfer.OpWrite:
		return d.write(ctx, conn)
	case transfer.OpRead, transfer.OpLocal:
		return d.read(ctx, conn.Conn, op)
	case transfer.OpChecksum:
		return d.checksum(ctx, conn.Conn)
	case transfer.OpTransfer:
		return d.transfer(ctx, conn.Conn)
	case transfer.OpDescribe:
		return d.describe(ctx, conn.Conn)
	case transfer.OpIdentify:
		return conn.Identify(d.Credential, d.self.Id)
	default:
		return refuse(conn.Conn, fault.Unsupported.Errorf("operation %d is not supported", op))
	}
}

// refuse says why the connection is about to end.
func refuse(conn *transfer.Conn, why error) error {
	return errors.Join(why, conn.Send(transfer.Reply(why)))
}

func (d *datanode) read(ctx context.Context, conn *transfer.Conn, op transfer.Op) error {
	var request hadooppb.ReadBlock
	if err := conn.Receive(&request); err != nil {
		return err
	}
	reach, err := d.authorizeRead(ctx, conn, request.Header.Base, request.GetOffset(), request.GetLength())
	if err != nil {
		return refuse(conn, err)
	}
	block := request.Header.Base.Block
	replica, err := d.store.Open(block.GetId(), block.GetStamp())
	if err != nil {
		return conn.Send(transfer.Reply(err))
	}
	defer replica.Close()
	if op == transfer.OpLocal && replica.Shared && d.Credential != nil {
		return conn.Send(transfer.Reply(fault.Unsupported.Errorf("the replica's file holds others too")))
	}
	if op == transfer.OpLocal && replica.Length > reach {
		return conn.Send(transfer.Reply(fault.Unsupported.Errorf("the replica's file holds more than the token is for")))
	}
	if op == transfer.OpLocal {
		return conn.PassReplica(replica)
	}
	if err := replica.Shorten(reach); err != nil {
		return conn.Send(transfer.Reply(d.store.Blame(block.GetId(), err)))
	}
	replica.Sent = &d.traffic.read
	return d.store.Blame(block.GetId(), conn.SendReplica(replica, &request))
}

func (d *datanode) checksum(ctx context.Context, conn *transfer.Conn) error {
	var request hadooppb.ChecksumBlock
	if err := conn.Receive(&request); err != nil {
		return err
	}
	if _, err := d.authorizeRead(ctx, conn, request.Header, 0, request.Header.Block.GetLength()); err != nil {
		return refuse(conn, err)
	}
	conn.Owe(request.Header)
	block := request.Header.Block
	var checksum *hadooppb.BlockChecksum
	replica, err := d.store.Open(block.GetId(), block.GetStamp())
	if err == nil {
		checksum, err = replica.Checksum(int64(block.GetLength()), request.Options)
	}
	reply := transfer.Reply(d.store.Blame(block.GetId(), err))
	reply.Checksum = checksum
	return conn.Send(reply)
}

func (d *datanode) describe(ctx context.Context, conn *transfer.Conn) error {
	var request hadooppb.DescribeReplica
	if err := conn.Receive(&request); err != nil {
		return err
	}
	reach, err := d.authorizeRead(ctx, conn, request.Header, 0, 0)
	if request.GetStopWriter() {
		err = d.authorize(ctx, conn, request.Header, toBeNode)
	}
	if err != nil {
		return refuse(conn, err)
	}
	conn.Owe(request.Header)
	state, err := d.store.Describe(request.Header.Block.GetId(), request.Header.Block.GetStamp(), request.GetStopWriter())
	reply := transfer.Reply(err)
	reply.State = &hadooppb.ReplicaState{Stamp: &state.Stamp, Length: new(min(state.Length, reach)), InPipeline: &state.InPipeline}
	return conn.Send(reply)
}
