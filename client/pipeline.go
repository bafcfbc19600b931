package client

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// This is how a Writer's buffer gets to the datanodes. What it does when they fail is in recovery.go.

// piece is a buffer that is kept until every datanode of the pipeline has stored it.
type piece struct {
	buf    *transfer.Buffer
	length int
}

// goal is how far a send must get.
type goal int

const (
	sent goal = iota
	flushed
	synced
	closed
)

// send passes on what is buffered, whatever fails on the way. It closes the block if that fills it.
func (w *Writer) send(goal goal) error {
	if w.buffered > 0 {
		w.backlog, w.unstored = append(w.backlog, piece{w.buf, w.buffered}), w.unstored+int64(w.buffered)
		w.buf, w.buffered = nil, 0
	}
	for w.trouble = nil; ; {
		for w.pipeline == nil {
			if len(w.backlog) == 0 {
				return nil
			}
			if err := w.openPipeline(goal); err != nil {
				return err
			}
		}
		err := w.push(goal)
		failed, ofNode := errors.AsType[*transfer.NodeError](err)
		if !ofNode || w.fsys.ctx.Err() != nil {
			return err
		}
		if err := w.recover(failed); err != nil {
			return err
		}
	}
}

// push is one try of send.
func (w *Writer) push(goal goal) (err error) {
	pipeline, closing := w.pipeline, goal == closed || w.blockLength() == w.file.BlockSize
	defer func() { w.release(pipeline.Stored()) }()
	var last []byte
	for ; w.passed < len(w.backlog) && err == nil; w.passed++ {
		if p := w.backlog[w.passed]; (closing || goal != sent) && w.passed == len(w.backlog)-1 {
			last = p.buf[:p.length]
		} else {
			err = pipeline.Write(p.buf[:p.length])
		}
	}
	switch {
	case err != nil:
	case closing:
		if err = pipeline.Close(last); err == nil {
			w.pipeline, w.ended = nil, true
		}
	case goal != sent:
		err = pipeline.Flush(last, goal == synced)
	}
	return err
}

// blockLength is what the open block will have once the backlog is stored.
func (w *Writer) blockLength() int64 {
	if w.ended {
		return w.unstored
	}
	return w.block.GetBlock().GetLength() + w.unstored
}

// release lets go of the pieces that lie within the stored part of the block.
func (w *Writer) release(stored int64) {
	count := 0
	for _, p := range w.backlog[:w.passed] {
		if w.block.Block.Length+int64(p.length) > stored {
			break
		}
		w.block.Block.Length, w.unstored, count = w.block.Block.Length+int64(p.length), w.unstored-int64(p.length), count+1
		transfer.PutBuffer(p.buf)
	}
	if count > 0 {
		w.backlog, w.passed = slices.Delete(w.backlog, 0, count), w.passed-count
		w.trouble, w.excused = nil, nil
	}
}

func (w *Writer) flush(goal goal) error {
	if err := w.send(goal); err != nil {
		return err
	}
	if w.excused = nil; w.block.GetBlock().GetLength() == 0 || w.block.Flushed {
		return nil
	}
	w.block.Flushed = true
	return w.updateBlock(&fspb.UpdateBlockRequest{Flushed: true})
}

func (w *Writer) updateBlock(request *fspb.UpdateBlockRequest) error {
	request.File, request.Block = w.file.Id, w.block.Block.Id
	_, err := w.call(&fspb.Call{Request: &fspb.Call_UpdateBlock{UpdateBlock: request}})
	return err
}

// openPipeline goes on in the last block of a file that is appended to, or else in a new one that some datanodes take.
func (w *Writer) openPipeline(goal goal) error {
	if !w.ended && w.block.GetBlock().GetLength() > 0 {
		welcome, _ := w.fsys.failed.Split(w.block.Locations)
		if err := w.resume(welcome, w.block.Block.Length, false); err != nil || w.pipeline != nil {
			return err
		}
	}
	_, shunned := w.fsys.failed.Split(w.block.GetLocations())
	for usable := !w.ended && len(w.block.GetLocations()) > 0 && len(shunned) == 0; ; usable = false {
		if !usable {
			if err := w.addBlock(); err != nil {
				return err
			}
		}
		err := w.startBlock(goal)
		failed, ofNode := errors.AsType[*transfer.NodeError](err)
		if !ofNode || w.fsys.ctx.Err() != nil {
			return err
		}
		if !w.deservesNewToken(failed) {
			w.blame(w.block.Locations[failed.Position], failed)
		}
	}
}

// startBlock needs no pipeline for a small block that is complete: it stores the backlog, and ends the block.
func (w *Writer) startBlock(goal goal) (err error) {
	fsys, block := w.fsys, w.block
	if goal != closed || len(w.backlog) > 1 || !transfer.GoesWhole(block, w.unstored) {
		w.pipeline, err = fsys.dialer.WriteBlock(fsys.ctx, block.Block, block.Locations)
		return err
	}
	if err = fsys.dialer.StoreBlock(fsys.ctx, block.Block, block.Locations, w.backlog[0].buf[:w.unstored]); err == nil {
		w.passed, w.ended = 1, true
		w.release(w.unstored)
	}
	return err
}

// outcome tells the namenode what has become of the open block.
func (w *Writer) outcome() *fspb.Written {
	if w.block == nil {
		return nil
	}
	block := proto.CloneOf(w.block.Block)
	block.Token = nil // it would enter the log
	return &fspb.Written{Block: block, Replicas: uint32(len(w.block.Locations))}
}
