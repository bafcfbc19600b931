package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// CreateOptions shape a new file. Zero values take the settings' defaults.
type CreateOptions struct {
	// Replace allows a file of that name to exist. Without it that is fs.ErrExist.
	Replace bool
	// Atomic keeps the file out of sight until Close, so that its name never shows a part of it.
	Atomic bool

	Mode        fs.FileMode // as given, without the umask
	ModTime     time.Time
	Replication int
	BlockSize   int64
}

// Writer is a file that is being written. It is not safe for concurrent use.
// After any error the file has been given up, as by Abort.
type Writer struct {
	fsys     *FS
	name     string
	file     *fspb.FileStatus
	modified time.Time

	block    *fspb.LocatedBlock    // the open one
	pipeline *transfer.BlockWriter // nil until the block's first packet, and after its last
	written  int64                 // bytes sent to the block
	excluded map[string]string     // datanodes that have failed this writer

	buf      *transfer.Buffer
	buffered int
	err      error
}

// Create starts a file, in place of any of that name.
func (f *FS) Create(name string) (*Writer, error) {
	return f.CreateFile(name, CreateOptions{Replace: true})
}

// CreateFile starts a file in a directory that exists. The caller must Close or Abort it.
func (f *FS) CreateFile(name string, options CreateOptions) (*Writer, error) {
	request := &fspb.CreateRequest{
		Path: absolute(name), Replace: options.Replace, Unlisted: options.Atomic, ClientHost: conf.Host.Get(f.settings),
		Mode:        wireMode(cmp.Or(options.Mode, 0o666&^conf.Umask.Get(f.settings))),
		Replication: uint32(cmp.Or(options.Replication, conf.Replication.Get(f.settings))),
		BlockSize:   cmp.Or(options.BlockSize, conf.BlockSize.Get(f.settings)),
	}
	reply, err := f.call("create", name, &fspb.Call{Request: &fspb.Call_Create{Create: request}})
	if err != nil {
		return nil, err
	}
	f.calls.openFiles.Add(1)
	return &Writer{fsys: f, name: name, file: reply.Status, modified: options.ModTime, block: reply.Blocks[0], buf: transfer.GetBuffer()}, nil
}

// Upload stores all that r holds as a file, or nothing: it is always Atomic.
func (f *FS) Upload(name string, r io.Reader, options CreateOptions) error {
	options.Atomic = true
	w, err := f.CreateFile(name, options)
	if err != nil {
		return err
	}
	if _, err := w.ReadFrom(r); err != nil {
		w.Abort()
		return err
	}
	return w.Close()
}

// room returns the free part of the next packet, which ends where its block does.
func (w *Writer) room() []byte {
	return w.buf[w.buffered:min(transfer.PacketSize, w.file.BlockSize-w.written%w.file.BlockSize)]
}

// filled counts n more bytes of room as buffered.
func (w *Writer) filled(n int) {
	if w.buffered += n; len(w.room()) == 0 {
		w.check(w.sendPacket())
	}
}

// Write adds p to the file.
func (w *Writer) Write(p []byte) (written int, err error) {
	for w.err == nil && written < len(p) {
		n := copy(w.room(), p[written:])
		written += n
		w.filled(n)
	}
	return written, w.err
}

// ReadFrom adds all that r holds, reading straight into the packets. An error of r leaves the file open.
func (w *Writer) ReadFrom(r io.Reader) (total int64, err error) {
	for w.err == nil && err == nil {
		var n int
		n, err = r.Read(w.room())
		total += int64(n)
		w.filled(n)
	}
	if err == io.EOF { // an error that only wraps it, as of a broken download, is no end
		err = nil
	}
	return total, cmp.Or(w.err, err)
}

func (w *Writer) sendPacket() error {
	if w.buffered == 0 {
		return nil
	}
	if w.pipeline == nil {
		if err := w.openPipeline(); err != nil {
			return err
		}
	}
	if err := w.pipeline.Write(w.buf[:w.buffered]); err != nil {
		return err
	}
	if w.written, w.buffered = w.written+int64(w.buffered), 0; w.written == w.file.BlockSize {
		return w.closePipeline()
	}
	return nil
}

// openPipeline moves to a new block if the open one is full, or if one of its datanodes cannot take it.
func (w *Writer) openPipeline() (err error) {
	for needsBlock := w.written > 0 || len(w.block.Locations) == 0; ; needsBlock = true {
		if needsBlock {
			request := &fspb.AddBlockRequest{
				File: w.file.Id, Previous: w.outcome(), Excluded: maps.Clone(w.excluded), ClientHost: conf.Host.Get(w.fsys.settings),
			}
			reply, err := w.fsys.calls.do(w.fsys.ctx, &fspb.Call{Request: &fspb.Call_AddBlock{AddBlock: request}})
			if err != nil {
				return err
			}
			w.block, w.written = reply.Blocks[0], 0
		}
		w.pipeline, err = w.fsys.dialer.WriteBlock(w.fsys.ctx, w.block.Block, w.block.Locations)
		failed, ofNode := errors.AsType[*transfer.NodeError](err)
		if !ofNode || w.fsys.ctx.Err() != nil {
			return err
		}
		if w.excluded == nil {
			w.excluded = map[string]string{}
		}
		w.excluded[w.block.Locations[failed.Position].Id] = failed.Err.Error()
	}
}

func (w *Writer) closePipeline() error {
	pipeline := w.pipeline
	if w.pipeline = nil; pipeline == nil {
		return nil
	}
	return pipeline.Close()
}

// outcome tells the namenode what has become of the open block.
func (w *Writer) outcome() *fspb.Written {
	block := &fspb.Block{Id: w.block.Block.Id, Stamp: w.block.Block.Stamp, Length: w.written}
	return &fspb.Written{Block: block, Replicas: uint32(len(w.block.Locations))}
}

// Close finishes the file. When it returns nil, every replica is on its datanode's disk.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	if w.check(w.complete()); w.err != nil {
		return w.err
	}
	w.end(fs.ErrClosed)
	return nil
}

func (w *Writer) complete() error {
	if err := w.sendPacket(); err != nil {
		return err
	}
	if err := w.closePipeline(); err != nil {
		return err
	}
	request := &fspb.CompleteRequest{File: w.file.Id, Last: w.outcome()}
	if !w.modified.IsZero() {
		request.ModifiedMs = w.modified.UnixMilli()
	}
	_, err := w.fsys.calls.do(w.fsys.ctx, &fspb.Call{Request: &fspb.Call_Complete{Complete: request}})
	return err
}

// Abort gives the file up. An Atomic one leaves no trace; another keeps its finished blocks. After Close it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		w.check(fs.ErrClosed)
	}
}

// abandonPatience is short, because the namenode gives up the file by itself when the lease expires.
const abandonPatience = 2 * time.Second

// check gives the file up if err is not nil.
func (w *Writer) check(err error) {
	if err == nil {
		return
	}
	if w.pipeline != nil {
		w.pipeline.Abort()
	}
	w.end(cmp.Or(context.Cause(w.fsys.ctx), err))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.fsys.ctx), abandonPatience)
	defer cancel()
	_, _ = w.fsys.calls.do(ctx, &fspb.Call{Request: &fspb.Call_Abandon{Abandon: &fspb.AbandonRequest{File: w.file.Id}}})
}

func (w *Writer) end(cause error) {
	w.err = pathError("write", w.name, cause)
	transfer.PutBuffer(w.buf)
	w.buf = nil
	w.fsys.calls.openFiles.Add(-1)
}
