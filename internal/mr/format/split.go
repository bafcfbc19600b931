package format

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/proto/mrpb"
)

// File is an input file and where its blocks lie.
type File struct {
	Path      string
	ID        uint64
	Length    int64
	BlockSize int64
	Blocks    []Block           // in order
	Racks     map[string]string // by host
}

// Block is a stretch of a file, and the hosts that have it.
type Block struct {
	End   int64
	Hosts []string
}

// Sizing says how large splits should be.
type Sizing struct {
	Min, Max int64 // Max is 0 if it is unset
	Room     int64 // for a map's output in its memory, if that is likely to be as large as its input; or else 0
	Cores    int   // that the cluster has to keep busy
}

const (
	// leastSplit is how small splits get for the sake of idle cores. Below it, starting a container costs more than it saves.
	leastSplit = 32 << 20

	// openCost is what opening a file counts as, in bytes, so that many small files still make several splits.
	openCost = 64 << 10

	// maxListing bounds the bytes in which a split names its files, since it travels in one message.
	maxListing = 1 << 20

	maxHosts = 3
)

// splitBySize returns the largest split first. Large files are cut, and small files and ends share a split.
func (in Input) splitBySize(files []File, sizing Sizing) []*mrpb.Split {
	var total int64
	for _, f := range files {
		total += max(f.Length, openCost)
	}
	cores := int64(max(1, sizing.Cores))
	limit := cmp.Or(sizing.Max, max(leastSplit, (total+cores-1)/cores))

	var drafts []*draft
	shared := map[string]*draft{} // the split being filled with small pieces, by the first of their hosts
	for _, f := range files {
		size := max(sizing.Min, min(limit, sizing.shareOf(f.BlockSize)))
		// An empty file has no lines, but it is a whole file.
		for start, due := int64(0), in.Format == conf.WholeFileFormat; start < f.Length || due; due = false {
			length := f.Length - start
			if in.canCut(f.Path) && length-size > size/10 { // a short end stays with the last split
				length = size
			}
			host, weight := "", max(length, min(openCost, size))
			if hosts := f.blockAt(start).Hosts; len(hosts) > 0 {
				host = slices.Min(hosts)
			}
			d := shared[host]
			if d == nil || d.weight+weight > size || d.listing > maxListing {
				d = newDraft()
				drafts = append(drafts, d)
				if weight < size {
					shared[host] = d
				}
			}
			d.add(f, start, length, weight)
			start += length
		}
	}
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Compare(b.weight, a.weight) })
	splits := make([]*mrpb.Split, len(drafts))
	for i, d := range drafts {
		splits[i] = d.split()
	}
	return splits
}

// shareOf halves a block until a map can sort it in memory. One that spills writes and reads all of its output once more.
func (s Sizing) shareOf(block int64) int64 {
	for s.Max == 0 && s.Room > 0 && block > s.Room && block >= 2*leastSplit {
		block /= 2
	}
	return block
}

func (f File) blockAt(offset int64) Block {
	if i := sort.Search(len(f.Blocks), func(i int) bool { return f.Blocks[i].End > offset }); i < len(f.Blocks) {
		return f.Blocks[i]
	}
	return Block{End: f.Length}
}

func (f File) part(start, length int64) *mrpb.Range {
	return &mrpb.Range{Path: f.Path, FileId: f.ID, FileLength: f.Length, Start: start, Length: length}
}

type draft struct {
	ranges  []*mrpb.Range
	weight  int64
	listing int
	held    map[string]int64 // bytes of the split, by host
	racks   map[string]string
}

func newDraft() *draft { return &draft{held: map[string]int64{}, racks: map[string]string{}} }

func (d *draft) add(f File, start, length, weight int64) {
	d.ranges = append(d.ranges, f.part(start, length))
	d.weight, d.listing = d.weight+weight, d.listing+len(f.Path)+64
	for at, end := start, start+length; at < end; {
		block := f.blockAt(at)
		for _, host := range block.Hosts {
			d.held[host] += min(end, block.End) - at
			d.racks[host] = f.Racks[host]
		}
		at = block.End
	}
}

func (d *draft) split() *mrpb.Split {
	split := &mrpb.Split{Ranges: d.ranges, Hosts: d.hosts()}
	for _, host := range split.Hosts {
		if rack := d.racks[host]; rack != "" && !slices.Contains(split.Racks, rack) {
			split.Racks = append(split.Racks, rack)
		}
	}
	return split
}

// hosts returns those that hold over half of the split. Only on them does a map count as data-local.
func (d *draft) hosts() []string {
	hosts := slices.SortedFunc(maps.Keys(d.held), func(a, b string) int { return cmp.Or(cmp.Compare(d.held[b], d.held[a]), cmp.Compare(a, b)) })
	length := Length(d.ranges)
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return 2*d.held[host] <= length })
	return hosts[:min(len(hosts), maxHosts)]
}

// Length returns the bytes in ranges.
func Length(ranges []*mrpb.Range) (length int64) {
	for _, r := range ranges {
		length += r.Length
	}
	return length
}
