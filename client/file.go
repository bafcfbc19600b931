package client

import (
	"io"
	"io/fs"
	"iter"
	"sort"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/transfer"
	"github.com/gdfs/gdfs/proto/fspb"
)

// File is a file or directory that is open for reading, as it was when it was opened. If the file is replaced or
// deleted meanwhile, a read gives the old bytes or an error. Every byte is verified against its checksum.
//
// ReadAt may be called concurrently; the other methods may not.
type File struct {
	fsys    *FS
	name    string
	info    *FileInfo
	cursor  cursor
	handles transfer.Handles
	closed  bool
	opening time.Duration // how long the namenode took, which is long if it waited for a datanode

	entries []fs.DirEntry // of a directory, those that ReadDir has yet to return
	listed  bool

	mu     sync.Mutex
	blocks []*fspb.LocatedBlock // the page that was fetched last
}

var _ interface {
	fs.ReadDirFile
	io.ReadSeeker
	io.ReaderAt
	io.WriterTo
} = (*File)(nil)

// Open is OpenFile for io/fs, and takes only the names that that allows: no slash at either end, and no "..".
func (f *FS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, pathError("open", name, fault.Invalid.Errorf("io/fs takes clean names without a leading slash; OpenFile takes any"))
	}
	file, err := f.OpenFile(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// OpenFile opens a file or directory for reading.
func (f *FS) OpenFile(name string) (*File, error) {
	began := time.Now()
	reply, err := f.locate(&fspb.LocateRequest{Path: absolute(name)})
	if err != nil {
		return nil, pathError("open", name, err)
	}
	file := &File{fsys: f, name: name, info: &FileInfo{reply.Status}, blocks: reply.Blocks, opening: time.Since(began)}
	if reply.Status.Open {
		if err := file.findEnd(reply); err != nil {
			return nil, pathError("open", name, err)
		}
	}
	file.cursor = cursor{file: file, end: file.info.Size()}
	return file, nil
}

// findEnd extends a file that is being written over the flushed part of its open block.
func (f *File) findEnd(reply *fspb.Reply) (err error) {
	for o, fresh := f.fsys.newOutage(), reply.More; ; fresh = true {
		if fresh {
			if reply, err = f.fsys.locate(&fspb.LocateRequest{File: f.info.ID(), Offset: max(0, f.info.Size()-1)}); err != nil {
				return err
			}
			f.info.status.Length = max(f.info.Size(), reply.Status.Length) // the block may have been closed meanwhile
			f.setBlocks(reply.Blocks)
		}
		if reply.More {
			continue
		}
		if len(reply.Blocks) == 0 || !reply.Blocks[len(reply.Blocks)-1].Open {
			return nil
		}
		open := reply.Blocks[len(reply.Blocks)-1]
		var failures transfer.Failures
		for _, node := range f.fsys.dialer.Slow.Last(open.Locations) {
			state, err := f.fsys.dialer.Describe(f.fsys.ctx, node, open.Block, false)
			if err == nil {
				f.info.status.Length = max(f.info.Size(), open.Offset+state.GetLength())
				f.setBlocks(f.blocks)
				return nil
			}
			failures = append(failures, transfer.Failure{Node: node, Err: err})
		}
		if !open.Flushed {
			return nil
		}
		if err := f.judge(&o, fresh, open.Block, open.Offset, failures); err != nil {
			return err
		}
	}
}

// setBlocks gives an open block the length that this reader sees.
func (f *File) setBlocks(blocks []*fspb.LocatedBlock) {
	if f.blocks = blocks; len(blocks) > 0 && blocks[len(blocks)-1].Open {
		open := blocks[len(blocks)-1]
		open.Block.Length = max(0, f.info.Size()-open.Offset)
	}
}

func (f *FS) locate(request *fspb.LocateRequest) (*fspb.Reply, error) {
	request.ClientHost = conf.Host.Get(f.settings)
	return f.calls.do(f.ctx, &fspb.Call{Request: &fspb.Call_Locate{Locate: request}})
}

// blockAt returns the block that holds offset. With fresh set, it asks the namenode even if it knows.
func (f *File) blockAt(offset int64, fresh bool) (*fspb.LocatedBlock, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	find := func() *fspb.LocatedBlock {
		i := sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].Offset+f.blocks[i].Block.Length > offset })
		if i == len(f.blocks) || f.blocks[i].Offset > offset {
			return nil
		}
		return f.blocks[i]
	}
	if block := find(); block != nil && !fresh {
		return block, nil
	}
	reply, err := f.fsys.locate(&fspb.LocateRequest{File: f.info.ID(), Offset: offset})
	if err != nil {
		return nil, err
	}
	f.setBlocks(reply.Blocks)
	if block := find(); block != nil {
		return block, nil
	}
	return nil, fault.NotExist.Errorf("the file no longer reaches offset %d", offset)
}

// Block says where part of a file is stored.
type Block struct {
	Offset, Length int64
	Datanodes      []string // host:port of each that is up, the nearest first
	Racks          []string // of those
}

// Blocks yields the file's blocks in order. An error ends it.
func (f *File) Blocks() iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		for offset := int64(0); offset < f.info.Size(); {
			located, err := f.blockAt(offset, false)
			if err != nil {
				yield(Block{}, pathError("locate", f.name, err))
				return
			}
			block := Block{Offset: located.Offset, Length: min(located.Block.Length, f.info.Size()-located.Offset)}
			for _, node := range located.Locations {
				block.Datanodes, block.Racks = append(block.Datanodes, node.Address), append(block.Racks, node.Rack)
			}
			if offset += block.Length; !yield(block, nil) {
				return
			}
		}
	}
}

// Info describes the file.
func (f *File) Info() *FileInfo { return f.info }

// Stat is Info, for fs.File.
func (f *File) Stat() (fs.FileInfo, error) { return f.info, nil }

func (f *File) checkReadable() error {
	switch {
	case f.closed:
		return pathError("read", f.name, fs.ErrClosed)
	case f.info.IsDir():
		return pathError("read", f.name, fault.IsDirectory)
	}
	return nil
}

// Read reads from the current offset.
func (f *File) Read(p []byte) (int, error) {
	if err := f.checkReadable(); err != nil {
		return 0, err
	}
	return f.cursor.Read(p)
}

// ReadAt reads from any offset, and leaves the current one alone.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.checkReadable(); err != nil {
		return 0, err
	}
	if offset < 0 {
		return 0, pathError("read", f.name, fs.ErrInvalid)
	}
	available := max(0, min(int64(len(p)), f.info.Size()-offset))
	c := cursor{file: f, offset: offset, end: offset + available}
	defer c.release()
	n, err := io.ReadFull(&c, p[:available])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteTo copies the rest of the file to w.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	buf := transfer.GetBuffer()
	defer transfer.PutBuffer(buf)
	// Hiding the other methods of both keeps io from choosing a smaller buffer.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{f}, buf[:transfer.PacketSize])
}

// Seek sets the offset of the next Read.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.cursor.offset
	case io.SeekEnd:
		offset += f.info.Size()
	default:
		offset = -1
	}
	if offset < 0 {
		return 0, pathError("seek", f.name, fs.ErrInvalid)
	}
	if offset != f.cursor.offset {
		f.cursor.release()
		f.cursor.offset = offset
	}
	return offset, nil
}

// ReadDir returns the next n entries of a directory, or all that remain if n <= 0.
func (f *File) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if !f.listed {
		if f.entries, err = f.fsys.ReadDir(f.name); err != nil {
			return nil, err
		}
		f.listed = true
	}
	if n > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.entries) {
		n = len(f.entries)
	}
	entries, f.entries = f.entries[:n], f.entries[n:]
	return entries, nil
}

// Close releases the replicas that have been read.
func (f *File) Close() error {
	f.cursor.release()
	f.handles.Close()
	f.closed = true
	return nil
}
