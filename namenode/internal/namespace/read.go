package namespace

import (
	"iter"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// pageSize is the most entries or blocks that one read returns.
const pageSize = 1000

// Stat describes the file or directory at path.
func (t Tree) Stat(path string) (*fspb.FileStatus, error) {
	at, err := t.find(path)
	if err != nil {
		return nil, err
	}
	return at.node.status(), nil
}

// List returns a page of the entries of a directory, in byte order, from the first after the given name.
func (t Tree) List(path, after string) (entries []*fspb.FileStatus, more bool, err error) {
	at, err := t.find(path)
	if err != nil {
		return nil, false, err
	}
	if !at.node.Directory {
		return nil, false, fault.NotDirectory
	}
	if err := t.require(at.node, read|execute); err != nil {
		return nil, false, err
	}
	for _, entry := range t.tx.Scan(key(entryPrefix, at.node.id), after+"\x00") {
		if len(entries) == pageSize {
			return entries, true, nil
		}
		if child := t.inode(decodeID(entry)); child != nil {
			entries = append(entries, child.status())
		}
	}
	return entries, false, nil
}

// Blocks describes what a request names, with a page of its blocks, from the one that holds the offset.
func (t Tree) Blocks(r *fspb.LocateRequest) (status *fspb.FileStatus, blocks []*fspb.LocatedBlock, more bool, err error) {
	file, err := t.findByPathOrID(r.Path, r.File)
	if err != nil {
		return nil, nil, false, err
	}
	if err := t.require(file, read); err != nil {
		return nil, nil, false, err
	}
	open := t.openBlockOf(file)
	for block := range t.blocksFrom(file, r.Offset) {
		if len(blocks) == pageSize {
			return file.status(), blocks, true, nil
		}
		if block.Block.Id != open.GetBlock().GetId() {
			blocks = append(blocks, block)
		}
	}
	if open != nil {
		blocks = append(blocks, open)
	}
	return file.status(), blocks, false, nil
}

// blocksFrom yields a file's blocks that have a recorded length, from the one that holds offset.
func (t Tree) blocksFrom(file *inode, offset int64) iter.Seq[*fspb.LocatedBlock] {
	earliest := max(0, max(0, offset)-file.BlockSize) // no block is longer than the block size
	return func(yield func(*fspb.LocatedBlock) bool) {
		for start, id := range t.tx.Scan(key(extentPrefix, file.id), string(encodeID(uint64(earliest)))) {
			record := t.block(decodeID(id))
			block := &fspb.LocatedBlock{Offset: int64(decodeID(start)), Block: &fspb.Block{Id: decodeID(id), Stamp: record.Stamp, Length: record.Length}}
			if block.Offset+record.Length > offset && !yield(block) {
				return
			}
		}
	}
}

// OpenBlock returns the block that is being written to a file, or nil. It checks no permission.
func (t Tree) OpenBlock(file uint64) *fspb.LocatedBlock {
	if n := t.inode(file); n != nil {
		return t.openBlockOf(n)
	}
	return nil
}

// openBlockOf returns nil if the file has none.
func (t Tree) openBlockOf(file *inode) *fspb.LocatedBlock {
	id := file.Writer.GetBlock()
	if id == 0 {
		return nil
	}
	record := t.block(id)
	return &fspb.LocatedBlock{
		Offset: file.Length - record.Length, Block: &fspb.Block{Id: id, Stamp: record.Stamp, Length: record.Length},
		Open: true, Flushed: file.Writer.Flushed,
	}
}

func (t Tree) findByPathOrID(path string, id uint64) (*inode, error) {
	if id == 0 {
		at, err := t.find(path)
		return at.node, err
	}
	line := t.lineage(t.inode(id))
	if line == nil || line[0].Writer.GetUnlisted() {
		return nil, fault.NotExist.Errorf("the file has been deleted or replaced")
	}
	for _, dir := range line[1:] {
		if err := t.require(dir, execute); err != nil {
			return nil, err
		}
	}
	return line[0], nil
}

func (t Tree) block(id uint64) *fspb.BlockRecord {
	record := new(fspb.BlockRecord)
	t.tx.Load(key(blockPrefix, id), record)
	return record
}

// OpenFiles returns the files that each client has open, and under "" those that wait to be recovered.
func (t Tree) OpenFiles() map[string][]uint64 {
	open := map[string][]uint64{}
	for file, client := range t.tx.Scan(leasePrefix, "") {
		open[string(client)] = append(open[string(client)], decodeID(file))
	}
	return open
}
