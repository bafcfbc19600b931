package client

import (
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// This is how a Writer's buffer gets to the datanodes.

// send passes on what is buffered. It closes the block if that fills it, or if it is the last.
func (w *Writer) send(last bool) error {
	data := w.buf[:w.buffered]
	if w.pipeline == nil {
		if len(data) == 0 {
			return nil
		}
		if err := w.openPipeline(); err != nil {
			return err
		}
	}
	w.block.Block.Length += int64(len(data))
	if w.buffered = 0; !last && w.block.Block.Length < w.file.BlockSize {
		return w.pipeline.Write(data)
	}
	pipeline := w.pipeline
	w.pipeline = nil
	return pipeline.Close(data)
}

func (w *Writer) flush(sync bool) error {
	if err := w.send(false); err != nil {
		return err
	}
	if w.pipeline != nil {
		if err := w.pipeline.Flush(sync); err != nil {
			return err
		}
	}
	if w.block.GetBlock().GetLength() == 0 || w.block.Flushed {
		return nil
	}
	w.block.Flushed = true
	return w.updateBlock(&fspb.UpdateBlockRequest{Flushed: true})
}

func (w *Writer) updateBlock(request *fspb.UpdateBlockRequest) error {
	request.File, request.Block = w.file.Id, w.block.Block.Id
	_, err := w.fsys.calls.do(w.fsys.ctx, &fspb.Call{Request: &fspb.Call_UpdateBlock{UpdateBlock: request}})
	return err
}

// openPipeline moves to a new block if the open one is full, or if one of its datanodes cannot take it.
func (w *Writer) openPipeline() (err error) {
	if w.reopen {
		w.reopen = false
		return w.reopenBlock()
	}
	for needsBlock := w.block.GetBlock().GetLength() > 0 || len(w.block.GetLocations()) == 0; ; needsBlock = true {
		if needsBlock {
			request := &fspb.AddBlockRequest{
				File: w.file.Id, Previous: w.outcome(), Excluded: maps.Clone(w.excluded), ClientHost: conf.Host.Get(w.fsys.settings),
			}
			reply, err := w.fsys.calls.do(w.fsys.ctx, &fspb.Call{Request: &fspb.Call_AddBlock{AddBlock: request}})
			if err != nil {
				return err
			}
			w.block = reply.Blocks[0]
		}
		if w.pipeline, err = w.fsys.dialer.WriteBlock(w.fsys.ctx, w.block.Block, w.block.Locations); !w.exclude(err) {
			return err
		}
	}
}

// reopenBlock gives the last block a new stamp on the datanodes that answer, so that the replica of any other is known as stale.
func (w *Writer) reopenBlock() error {
	err := fault.Unavailable.Errorf("no running datanode has the file's last block; `gdfs start` restarts those that are down")
	for len(w.block.Locations) > 0 {
		request := &fspb.NewStampRequest{Block: w.block.Block.Id}
		reply, stampErr := w.fsys.calls.do(w.fsys.ctx, &fspb.Call{Request: &fspb.Call_NewStamp{NewStamp: request}})
		if stampErr != nil {
			return stampErr
		}
		if w.pipeline, err = w.fsys.dialer.AppendBlock(w.fsys.ctx, w.block.Block, reply.Stamp, w.block.Locations); err == nil {
			w.block.Block.Stamp = reply.Stamp
			return w.updateBlock(&fspb.UpdateBlockRequest{Stamp: reply.Stamp})
		}
		if !w.exclude(err) {
			break
		}
	}
	return err
}

// exclude drops the datanode that err blames, and reports whether there is one.
func (w *Writer) exclude(err error) bool {
	failed, ofNode := errors.AsType[*transfer.NodeError](err)
	if !ofNode || w.fsys.ctx.Err() != nil {
		return false
	}
	if w.excluded == nil {
		w.excluded = map[string]string{}
	}
	w.excluded[w.block.Locations[failed.Position].Id] = failed.Err.Error()
	w.block.Locations = slices.Delete(w.block.Locations, failed.Position, failed.Position+1)
	return true
}

// outcome tells the namenode what has become of the open block.
func (w *Writer) outcome() *fspb.Written {
	if w.block == nil {
		return nil
	}
	return &fspb.Written{Block: proto.CloneOf(w.block.Block), Replicas: uint32(len(w.block.Locations))}
}
