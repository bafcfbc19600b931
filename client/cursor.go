package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/port"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// cursor reads [offset, end) of a file from one block after another, and moves to another replica when one fails.
type cursor struct {
	file        *File
	offset, end int64
	reader      *transfer.BlockReader // stands at offset; nil between blocks
	node        *fspb.Datanode        // that it reads from
	opened      int64                 // the offset at which reader began

	// failures are those at this very offset. A replica that is damaged here may be the only sound one further on.
	failures []replicaFailure
}

type replicaFailure struct {
	node *fspb.Datanode
	err  error
}

func (c *cursor) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if c.offset >= c.end {
			return 0, io.EOF
		}
		err := context.Cause(c.file.fsys.ctx)
		if err == nil && c.reader == nil {
			err = c.open()
		}
		if err != nil {
			c.failures = nil // a later Read tries afresh
			return 0, pathError("read", c.file.name, err)
		}
		n, err := c.reader.Read(p)
		if n > 0 {
			c.offset, c.failures = c.offset+int64(n), nil
			return n, nil
		}
		if c.release(); !errors.Is(err, io.EOF) && !c.onlyDisconnected(err) {
			c.failures = append(c.failures, replicaFailure{c.node, err})
		}
	}
	return 0, nil
}

// onlyDisconnected reports whether the replica deserves a new connection, because the last one worked for a while.
// A datanode hangs up on a reader that pauses for long, and when it restarts.
func (c *cursor) onlyDisconnected(err error) bool {
	return c.offset > c.opened && !errors.Is(err, fault.Corrupt) && !errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *cursor) release() {
	if c.reader != nil {
		c.reader.Close()
		c.reader = nil
	}
}

// open finds a replica that has not failed, asking the namenode again before it gives up.
func (c *cursor) open() error {
	fsys := c.file.fsys
	var block *fspb.LocatedBlock
	for _, fresh := range []bool{false, true} {
		var err error
		if block, err = c.file.blockAt(c.offset, fresh); err != nil {
			return err
		}
		length := min(c.end, block.Offset+block.Block.Length) - c.offset
		for _, node := range block.Locations {
			if c.hasFailed(node) {
				continue
			}
			local := conf.ShortCircuit.Get(fsys.settings) && port.Host(node.Address) == conf.Host.Get(fsys.settings)
			if c.reader, err = fsys.dialer.ReadBlock(fsys.ctx, node, block.Block, c.offset-block.Offset, length, local); err == nil {
				c.node, c.opened = node, c.offset
				return nil
			}
			c.failures = append(c.failures, replicaFailure{node, err})
		}
	}
	return c.unreadable(block.Block)
}

func (c *cursor) hasFailed(node *fspb.Datanode) bool {
	return slices.ContainsFunc(c.failures, func(f replicaFailure) bool { return f.node.Id == node.Id })
}

func (c *cursor) unreadable(block *fspb.Block) error {
	where := fmt.Sprintf("blk_%d, at offset %d of the file", block.Id, c.offset)
	if len(c.failures) == 0 {
		return fault.Unavailable.Errorf("no running datanode has %s; `gdfs start` restarts those that are down", where)
	}
	kind := fault.Corrupt
	var causes []string
	for _, f := range c.failures {
		causes = append(causes, fmt.Sprintf("datanode %s: %v", f.node.Address, f.err))
		if !errors.Is(f.err, fault.Corrupt) {
			kind = fault.Unavailable
		}
	}
	return kind.Errorf("cannot read %s: %s", where, strings.Join(causes, "; "))
}
