package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// slowPatience is the least that a read waits for datanodes that are up, but slow.
const slowPatience = 30 * time.Second

// cursor reads [offset, end) of a file from one block after another.
type cursor struct {
	file        *File
	offset, end int64
	block       *fspb.LocatedBlock
	reader      *transfer.FailoverReader // of block, stands at offset; nil between blocks
	reported    int                      // how many of its damaged replicas the namenode has been told of
	outage      outage                   // of the current Read
}

func (c *cursor) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.outage = c.file.fsys.newOutage()
	for fresh := false; c.offset < c.end; {
		n, err := c.readBlock(p, fresh)
		if n > 0 {
			c.offset += int64(n)
			return n, nil
		}
		c.release() // a later try starts afresh
		if failures, failed := errors.AsType[transfer.Failures](err); failed {
			fresh, err = true, c.file.judge(&c.outage, fresh, c.block.Block, c.offset, failures)
		}
		if err != nil {
			return 0, pathError("read", c.file.name, err)
		}
	}
	return 0, io.EOF
}

// readBlock returns no bytes and no error at the end of a block.
func (c *cursor) readBlock(p []byte, fresh bool) (int, error) {
	if c.reader == nil {
		if err := c.open(fresh); err != nil {
			return 0, err
		}
	}
	defer c.reportDamage()
	n, err := c.reader.Read(p)
	if errors.Is(err, io.EOF) && context.Cause(c.file.fsys.ctx) == nil {
		return 0, nil
	}
	return n, err
}

func (c *cursor) open(fresh bool) (err error) {
	fsys := c.file.fsys
	if err := context.Cause(fsys.ctx); err != nil {
		return err
	}
	if c.block, err = c.file.blockAt(c.offset, fresh); err != nil {
		return err
	}
	length := min(c.end, c.block.Offset+c.block.Block.Length) - c.offset
	c.reader, c.reported = fsys.dialer.ReadAny(fsys.ctx, c.block.Locations, c.block.Block, c.offset-c.block.Offset, length), 0
	c.reader.Persist, c.reader.Handles = c.persist, &c.file.handles
	if conf.ShortCircuit.Get(fsys.settings) {
		c.reader.Local = func(node *fspb.Datanode) bool { return port.Host(node.Address) == conf.Host.Get(fsys.settings) }
	}
	return nil
}

// persist goes on waiting for replicas that are slow, and adds any that the namenode has learnt of since.
func (c *cursor) persist(failures transfer.Failures) bool {
	if c.outage.least = slowPatience; c.outage.wait(c.file.name, unreadable(c.block.Block, c.offset, failures)) != nil {
		return false
	}
	if now, err := c.file.blockAt(c.offset, true); err == nil && now.Block.Id == c.block.Block.Id && len(now.Locations) > 0 {
		c.reader.Nodes = now.Locations
	}
	return true
}

// reportDamage waits for the namenode's answer, since the process may be about to end. An open block only seems short when it is behind.
func (c *cursor) reportDamage() {
	damaged := c.reader.Damaged()[c.reported:]
	if len(damaged) == 0 || c.block.Open {
		return
	}
	c.reported += len(damaged)
	request := &fspb.SuspectRequest{Block: c.block.Block}
	for _, node := range damaged {
		request.Datanodes = append(request.Datanodes, node.Id)
	}
	ctx, cancel := context.WithTimeout(c.file.fsys.ctx, abandonPatience)
	defer cancel()
	_, _ = c.file.fsys.calls.do(ctx, &fspb.Call{Request: &fspb.Call_Suspect{Suspect: request}}) // or else the scanner finds it
}

func (c *cursor) release() {
	if c.reader != nil {
		c.reader.Close()
		c.reader = nil
	}
}

// judge returns nil if a block whose replicas have all failed should be tried again, at the places that the namenode gives then.
// fresh says that it has just given these.
func (f *File) judge(o *outage, fresh bool, block *fspb.Block, offset int64, failures transfer.Failures) error {
	mayPass := func(f transfer.Failure) bool {
		return !errors.Is(f.Err, fault.Corrupt) && !errors.Is(f.Err, fault.Unsupported)
	}
	if len(failures) == 0 && !fresh {
		o.began = o.began.Add(-f.opening)
	}
	switch why := unreadable(block, offset, failures); {
	case len(failures) > 0 && !fresh && !slices.ContainsFunc(failures, transfer.Failure.Slow):
		return nil
	case len(failures) > 0 && !slices.ContainsFunc(failures, mayPass):
		return why
	default:
		return o.wait(f.name, why)
	}
}

func unreadable(block *fspb.Block, offset int64, failures transfer.Failures) error {
	where := fmt.Sprintf("blk_%d, at offset %d of the file", block.Id, offset)
	if len(failures) == 0 {
		return fault.Unavailable.Errorf("no running datanode has %s; `gdfs start` restarts those that are down, and `gdfs fsck` says what is missing", where)
	}
	return fmt.Errorf("cannot read %s: %w", where, failures)
}
