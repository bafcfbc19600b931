package namespace

import (
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Every directory keeps the sums of its tree, at the price of one more record for each level in every change.
// In return du, count, setting a quota, and moving or deleting a tree under one never walk the tree.

type usage struct{ directories, files, bytes, space int64 }

func (u usage) plus(o usage) usage {
	return usage{u.directories + o.directories, u.files + o.files, u.bytes + o.bytes, u.space + o.space}
}

func (u usage) minus(o usage) usage {
	return usage{u.directories - o.directories, u.files - o.files, u.bytes - o.bytes, u.space - o.space}
}

// usage returns what n counts for in the directories above it.
func (t Tree) usage(n *inode) usage {
	if n.Directory {
		return t.sums(n.id).plus(usage{directories: 1})
	}
	reserved := n.Length
	if open := t.openBlockOf(n); open != nil {
		reserved = open.Offset + n.BlockSize
	}
	return usage{files: 1, bytes: n.Length, space: reserved * int64(n.Replication)}
}

// above returns the directories that count n, which are none once it has been deleted.
func (t Tree) above(n *inode) []*inode { return t.lineage(t.parent(n)) }

// admit returns an error if more would take dir, whose sums are given, past a quota.
func (t Tree) admit(dir *inode, sums sums, more usage) error {
	names := more.directories + more.files
	if total := 1 + sums.directories + sums.files + names; names > 0 && sums.nameQuota != noQuota && total > sums.nameQuota {
		return fault.NameQuota.Errorf("The NameSpace quota (directories and files) of directory %s is exceeded: quota=%d file count=%d",
			t.pathOf(dir), sums.nameQuota, total)
	}
	if total := sums.space + more.space; more.space > 0 && sums.spaceQuota != noQuota && total > sums.spaceQuota {
		return fault.SpaceQuota.Errorf("The DiskSpace quota of %s is exceeded: quota = %d B but diskspace consumed = %d B "+
			"(a block counts in full, with its replicas, while it is written)", t.pathOf(dir), sums.spaceQuota, total)
	}
	return nil
}

// charge adds to the sums of dirs: of all, or if a quota is in the way of none.
func (t Tree) charge(dirs []*inode, more usage) error {
	if more == (usage{}) {
		return nil
	}
	all := make([]sums, 0, 8)
	for i, dir := range dirs {
		all = append(all, t.sums(dir.id))
		if err := t.admit(dir, all[i], more); err != nil {
			return err
		}
	}
	for i, sums := range all {
		sums.usage = sums.plus(more)
		t.saveSums(dirs[i].id, sums)
	}
	return nil
}

func (t Tree) credit(dirs []*inode, less usage) {
	_ = t.charge(dirs, usage{}.minus(less)) // no quota stands in the way of less
}

// move leaves alone the directories above both ends, which may be over their quotas already.
func (t Tree) move(moved usage, from, to *inode) error {
	if from.id == to.id {
		return nil
	}
	losers, gainers := t.lineage(from), t.lineage(to)
	for len(losers) > 0 && len(gainers) > 0 && losers[len(losers)-1].id == gainers[len(gainers)-1].id {
		losers, gainers = losers[:len(losers)-1], gainers[:len(gainers)-1]
	}
	t.credit(losers, moved)
	return t.charge(gainers, moved)
}

// update saves a file after change has altered it, and charges the difference.
func (t Tree) update(file *inode, change func() error) error {
	before := t.usage(file)
	if err := change(); err != nil {
		return err
	}
	t.save(file)
	return t.charge(t.above(file), t.usage(file).minus(before))
}

// Summarize returns the sums of the tree at path.
func (t Tree) Summarize(path string) (*fspb.Usage, error) {
	at, err := t.find(path)
	if err != nil {
		return nil, err
	}
	u := t.usage(at.node)
	summary := &fspb.Usage{Directories: u.directories, Files: u.files, Bytes: u.bytes, Space: u.space}
	if at.node.Directory {
		if err := t.require(at.node, read|execute); err != nil {
			return nil, err
		}
		sums := t.sums(at.node.id)
		summary.NameQuota, summary.SpaceQuota = ifSet(sums.nameQuota), ifSet(sums.spaceQuota)
	}
	return summary, nil
}

func ifSet(quota int64) *int64 {
	if quota == noQuota {
		return nil
	}
	return &quota
}
