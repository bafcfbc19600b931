package namespace

import (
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

// Blocks describes what a request names, with a page of its closed blocks, from the one that holds the offset.
func (t Tree) Blocks(r *fspb.LocateRequest) (status *fspb.FileStatus, blocks []*fspb.LocatedBlock, more bool, err error) {
	file, err := t.findByPathOrID(r.Path, r.File)
	if err != nil {
		return nil, nil, false, err
	}
	if err := t.require(file, read); err != nil {
		return nil, nil, false, err
	}
	earliest := max(0, max(0, r.Offset)-file.BlockSize) // no block is longer than the block size
	for start, id := range t.tx.Scan(key(extentPrefix, file.id), string(encodeID(uint64(earliest)))) {
		if len(blocks) == pageSize {
			return file.status(), blocks, true, nil
		}
		offset, record := int64(decodeID(start)), t.block(decodeID(id))
		if offset+record.Length > r.Offset {
			blocks = append(blocks, &fspb.LocatedBlock{Offset: offset, Block: &fspb.Block{Id: decodeID(id), Stamp: record.Stamp, Length: record.Length}})
		}
	}
	return file.status(), blocks, false, nil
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

// OpenFiles returns the files that each client has open.
func (t Tree) OpenFiles() map[string][]uint64 {
	open := map[string][]uint64{}
	for file, client := range t.tx.Scan(leasePrefix, "") {
		open[string(client)] = append(open[string(client)], decodeID(file))
	}
	return open
}
