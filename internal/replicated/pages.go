package replicated

import (
	"encoding/binary"
	"errors"
	"io"
)

// What these checks need of bbolt's format, in which a page starts with its id (8 bytes), kind (2),
// count of elements (2), and count of further pages (4).
const (
	pageHeader    = 16
	branchPage    = 0x01
	leafPage      = 0x02
	freelistPage  = 0x10
	branchElement = 16              // ends with the id of its child
	leafElement   = 16              // flags, the distance to its key, and the lengths of its key and value (4 each)
	bucketHeader  = 16              // begins with the id of its root; if that is 0, its leaf follows
	metaFreelist  = pageHeader + 32 // where a meta page has the id of the freelist
	longFreelist  = 0xffff          // as its count: the true one comes first in the list
)

var native = binary.NativeEndian

// checkPages checks that each page has one use. Checksums cannot show a free list that offers a page in use, nor a page
// that is linked twice. bbolt's own check reads every record and takes the process down at damage.
// Unless it is thorough, this reads only branches, about a page in a hundred.
func checkPages(v *version, thorough bool) error {
	c := newPageCheck(v)
	c.thorough = thorough
	c.claimVacant()
	c.tree(uint64(v.Cursor().Bucket().Root()))
	for _, name := range [][]byte{dataBucket, metaBucket} {
		if c.err != nil {
			return c.err
		}
		if bucket := v.Bucket(name); bucket != nil && bucket.Root() != 0 { // a small one lies inside its parent
			c.tree(uint64(bucket.Root()))
		}
	}
	for id, used := range c.used {
		c.require(used || !thorough, uint64(id), "is neither in use nor free")
	}
	return c.err
}

// vacantPages marks the pages that hold no current record: the meta pages, the free list and what it lists.
func vacantPages(v *version) ([]bool, error) {
	c := newPageCheck(v)
	c.claimVacant()
	return c.used, c.err
}

// checkRoot checks that the root page, and the small buckets that lie in it, point only to their own records.
func checkRoot(v *version) error {
	c, id := pageCheck{version: v}, uint64(v.Cursor().Bucket().Root())
	buckets, sound := leafValues(c.readAt(id, v.pageSize)) // a bucket gets a page of its own at a quarter of one
	for _, bucket := range buckets {
		if native.Uint64(bucket) == 0 && sound {
			_, sound = leafValues(bucket[bucketHeader:])
		}
	}
	c.require(sound, id, "points outside itself")
	return c.err
}

// leafValues returns the values of a leaf, if its records lie one after the other inside it.
func leafValues(leaf []byte) (values [][]byte, sound bool) {
	count := int(native.Uint16(leaf[10:]))
	end := pageHeader + count*leafElement
	for i := range count {
		element := pageHeader + i*leafElement
		field := func(n int) int { return int(native.Uint32(leaf[element+4*n:])) }
		if end > len(leaf) || element+field(1) != end || end+field(2)+field(3) > len(leaf) {
			return nil, false
		}
		end += field(2) + field(3)
		values = append(values, leaf[end-field(3):end])
	}
	return values, true
}

// firstWrite takes the meta page, with which a copy of a database begins, and stops the copy.
type firstWrite []byte

func (w *firstWrite) Write(p []byte) (int, error) {
	*w = append(*w, p...)
	return 0, io.ErrShortWrite
}

type pageCheck struct {
	version  *version
	used     []bool
	thorough bool
	err      error // after which nothing more is read
}

func newPageCheck(v *version) *pageCheck {
	c := &pageCheck{version: v, used: make([]bool, v.Size()/v.pageSize)}
	if info, err := v.file.Stat(); err != nil {
		c.err = err
	} else if info.Size() < v.Size() {
		c.err = damaged("state.db has been cut to %d of its %d bytes", info.Size(), v.Size())
	}
	return c
}

func (c *pageCheck) claimVacant() {
	if c.err != nil {
		return
	}
	var meta firstWrite
	if _, err := c.version.WriteTo(&meta); meta == nil {
		c.err = err
		return
	}
	c.claim(0, 2)
	c.freelist(native.Uint64(meta[metaFreelist:]))
}

func (c *pageCheck) require(holds bool, id uint64, otherwise string) bool {
	if !holds && c.err == nil {
		c.err = damaged("state.db is damaged: page %d %s", id, otherwise)
	}
	return c.err == nil
}

func (c *pageCheck) claim(id, count uint64) bool {
	for page := id; page-id < count && c.require(page < uint64(len(c.used)), page, "lies past its end"); page++ {
		c.require(!c.used[page], page, "has two uses")
		c.used[page] = true
	}
	return c.err == nil
}

func (c *pageCheck) readAt(id uint64, length int64) []byte {
	contents := make([]byte, length)
	_, err := c.version.file.ReadAt(contents, int64(id)*c.version.pageSize)
	if c.require(!errors.Is(err, io.EOF), id, "has been cut off") {
		c.err = err
	}
	return contents
}

// read claims a page. It returns what follows the header, unless the page is a leaf.
func (c *pageCheck) read(id uint64) (kind uint16, count uint64, body []byte) {
	if !c.claim(id, 1) {
		return 0, 0, nil
	}
	header := c.readAt(id, pageHeader)
	kind, further := native.Uint16(header[8:]), native.Uint32(header[12:])
	if !c.require(native.Uint64(header) == id, id, "bears another number") || !c.claim(id+1, uint64(further)) || kind == leafPage {
		return kind, 0, nil
	}
	return kind, uint64(native.Uint16(header[10:])), c.readAt(id, (1+int64(further))*c.version.pageSize)[pageHeader:]
}

func (c *pageCheck) freelist(id uint64) {
	kind, count, body := c.read(id)
	if !c.require(kind == freelistPage, id, "is not the free list") {
		return
	}
	if count == longFreelist {
		count, body = native.Uint64(body), body[8:]
	}
	for i := uint64(0); i < count && c.require(i < uint64(len(body)/8), id, "lists more than it can hold"); i++ {
		c.claim(native.Uint64(body[8*i:]), 1)
	}
}

func (c *pageCheck) tree(id uint64) (isLeaf bool) {
	kind, count, body := c.read(id)
	if kind == leafPage || !c.require(kind == branchPage && count > 0 && count <= uint64(len(body)/branchElement), id, "is no branch or leaf") {
		return true
	}
	ofLeaves := false
	for i := range count {
		if child := native.Uint64(body[(i+1)*branchElement-8:]); ofLeaves && !c.thorough {
			c.claim(child, 1)
		} else {
			ofLeaves = c.tree(child)
		}
	}
	return false
}
