package clientprotocol

import (
	"cmp"
	"errors"
	"math"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
	"github.com/gdfs/gdfs/proto/hadooppb"
)

func (c call) getBlockLocations(r *hadooppb.LocateRequest) (*hadooppb.LocateReply, error) {
	offset := min(r.GetOffset(), math.MaxInt64)
	end := offset + min(r.GetLength(), math.MaxInt64-offset)
	located, err := c.locateRange(&fspb.LocateRequest{Path: clean(r.GetPath()), Offset: int64(offset)}, int64(end))
	if errors.Is(err, fault.NotDirectory) {
		err = fault.NotExist
	}
	return &hadooppb.LocateReply{Locations: located}, err
}

func (c call) locate(r *fspb.LocateRequest) (*fspb.Reply, error) {
	r.ClientHost = c.peer.Host
	return c.serve(&fspb.Call{Request: &fspb.Call_Locate{Locate: r}})
}

// locateRange returns the blocks from the request's offset to end, and the file's last block wherever that lies.
func (c call) locateRange(r *fspb.LocateRequest, end int64) (*hadooppb.LocatedBlocks, error) {
	page, err := c.locate(r)
	if err != nil {
		return nil, err
	}
	if page.Status.Directory {
		return nil, notFile(r.Path)
	}
	blocks := page.Blocks
	for page.More && endOf(lastOf(blocks)) < end {
		if page, err = c.locate(&fspb.LocateRequest{File: page.Status.Id, Offset: endOf(lastOf(blocks))}); err != nil {
			return nil, err
		}
		blocks = append(blocks, page.Blocks...)
	}
	last, err := c.lastBlock(page)
	if err != nil {
		return nil, err
	}
	located := &hadooppb.LocatedBlocks{Length: new(endOf(last)), Open: &page.Status.Open, LastComplete: new(!last.GetOpen())}
	if last.GetOpen() {
		*located.Length = last.Offset // the client asks a datanode for the rest
	}
	if last != nil {
		located.Last = locatedBlockOf(last)
	}
	for _, block := range blocks {
		switch {
		case block.Offset >= end:
		case block.Block.Id == last.GetBlock().GetId():
			located.Blocks = append(located.Blocks, located.Last)
		case !block.Open: // else it has been closed since, at a length that the client must ask for again
			located.Blocks = append(located.Blocks, locatedBlockOf(block))
		}
	}
	return located, nil
}

// lastBlock returns nil for a file without blocks. It asks again if the page does not reach the last block, or if that is
// open and its datanodes are not known yet: the namenode waits for the reports of a page's first block alone.
func (c call) lastBlock(page *fspb.Reply) (*fspb.LocatedBlock, error) {
	file, last := page.Status, lastOf(page.Blocks)
	offset := file.Length - 1
	switch {
	case page.More, last == nil && file.Length > 0:
	case last.GetOpen() && len(last.Locations) == 0 && len(page.Blocks) > 1:
		offset = last.Offset
	default:
		return last, nil
	}
	tail, err := c.locate(&fspb.LocateRequest{File: file.Id, Offset: offset})
	return cmp.Or(lastOf(tail.GetBlocks()), last), err
}

func lastOf(blocks []*fspb.LocatedBlock) *fspb.LocatedBlock {
	if len(blocks) == 0 {
		return nil
	}
	return blocks[len(blocks)-1]
}

func endOf(block *fspb.LocatedBlock) int64 { return block.GetOffset() + block.GetBlock().GetLength() }
