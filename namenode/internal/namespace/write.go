package namespace

import (
	"cmp"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// create opens a new file with its first block. An unlisted one has no name until it is completed,
// but is refused now if it could not have that name now.
func (t Tree) create(r *fspb.CreateRequest, result *fspb.Result) error {
	at, err := t.resolve(r.Path)
	if err != nil {
		return err
	}
	if err := t.mayCreate(at, r.Replace); err != nil {
		return err
	}
	file := t.newInode(at.dir, at.name, r.Mode)
	file.Replication, file.BlockSize, file.AccessedMs = r.Replication, r.BlockSize, t.tx.Now()
	file.Writer = &fspb.Writer{Client: t.caller.GetClient(), Unlisted: r.Unlisted, Replace: r.Replace}
	t.tx.Put(key(leasePrefix, file.id), []byte(file.Writer.Client))
	t.openBlock(file, result)
	if r.Unlisted {
		t.save(file)
		return nil
	}
	return t.publish(at, file)
}

func (t Tree) mayCreate(at spot, replace bool) error {
	if at.node != nil && !replace {
		return fault.Exist
	}
	return t.mayTake(at, false)
}

func (t Tree) publish(at spot, file *inode) error {
	if err := t.vacate(at, false); err != nil {
		return err
	}
	t.link(at.dir, at.name, file)
	return nil
}

func (t Tree) openBlock(file *inode, result *fspb.Result) {
	block := t.nextBlock()
	t.tx.Store(key(blockPrefix, block.Id), &fspb.BlockRecord{File: file.id, Stamp: block.Stamp})
	file.Writer.Block = block.Id
	result.Status, result.Added = file.status(), &fspb.LocatedBlock{Block: block, Offset: file.Length}
}

// closeBlock finds a file that the caller has open, and settles its open block. It returns the file's lineage.
func (t Tree) closeBlock(id uint64, written *fspb.Block, result *fspb.Result) ([]*inode, error) {
	line := t.lineage(t.inode(id))
	if line == nil {
		return nil, fault.LeaseLost.Errorf("the file is gone: it or its directory was deleted or replaced while it was being written, or its writer was silent for too long")
	}
	file := line[0]
	if file.Writer == nil || file.Writer.Client != t.caller.GetClient() {
		return nil, fault.LeaseLost.Errorf("the file has been closed, because its writer was silent for too long")
	}
	record := t.block(file.Writer.Block)
	switch length := written.GetLength(); {
	case written.GetId() != file.Writer.Block || written.GetStamp() != record.Stamp:
		return nil, fault.Invalid.Errorf("block %d is not the file's open block", written.GetId())
	case length < 0 || length > file.BlockSize:
		return nil, fault.Invalid.Errorf("a block of this file cannot have %d bytes", length)
	case length == 0:
		t.freeBlock(written.Id, result)
	default:
		record.Length = length
		t.tx.Store(key(blockPrefix, written.Id), record)
		t.tx.Put(key(key(extentPrefix, id), uint64(file.Length)), encodeID(written.Id))
		file.Length += length
	}
	file.Writer.Block = 0
	return line, nil
}

func (t Tree) addBlock(r *fspb.AddBlockRequest, result *fspb.Result) error {
	line, err := t.closeBlock(r.File, r.Previous.GetBlock(), result)
	if err != nil {
		return err
	}
	t.openBlock(line[0], result)
	t.save(line[0])
	return nil
}

func (t Tree) complete(r *fspb.CompleteRequest, result *fspb.Result) error {
	line, err := t.closeBlock(r.File, r.Last.GetBlock(), result)
	if err != nil {
		return err
	}
	file, dir, writer := line[0], line[1], line[0].Writer
	t.release(file, result)
	file.ModifiedMs = cmp.Or(r.ModifiedMs, t.tx.Now())
	result.Status = file.status()
	if !writer.Unlisted {
		t.save(file)
		return nil
	}
	at := spot{dir, file.Name, t.child(dir, file.Name)}
	if err := t.mayCreate(at, writer.Replace); err != nil {
		return err
	}
	return t.publish(at, file)
}

// release ends a file's lease, and drops any block that is still open.
func (t Tree) release(file *inode, result *fspb.Result) {
	if file.Writer.Block != 0 {
		t.freeBlock(file.Writer.Block, result)
	}
	file.Writer = nil
	t.tx.Delete(key(leasePrefix, file.id))
}

// abandon does nothing unless the caller has the file open.
func (t Tree) abandon(r *fspb.AbandonRequest, result *fspb.Result) {
	file := t.inode(r.File)
	if file == nil || file.Writer == nil || file.Writer.Client != t.caller.GetClient() {
		return
	}
	unlisted := file.Writer.Unlisted
	t.release(file, result)
	if unlisted {
		t.discard(file)
	} else {
		t.save(file)
	}
}
