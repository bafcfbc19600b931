package admin

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/gdfs/gdfs/internal/cli"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// FsckOptions are fsck's flags. As in Hadoop, Blocks counts only with Files, and Locations and Racks only with Blocks.
type FsckOptions struct {
	Files, Blocks, Locations, Racks bool
	OpenForWrite                    bool
	ListCorrupt                     bool

	// Delete, if set, removes each closed file that has lost a block.
	Delete func(path string) error
}

// fsck is one run. It goes by what datanodes have reported, and reads no data.
type fsck struct {
	*Console
	FsckOptions
	nodes  map[string]*fspb.DatanodeStatus
	totals totals
}

// Fsck reports on the blocks of a tree. If one cannot be read, its error is an exit status of 1.
func (c *Console) Fsck(ctx context.Context, path string, options FsckOptions) error {
	began, f := time.Now(), &fsck{Console: c, FsckOptions: options, nodes: map[string]*fspb.DatanodeStatus{}}
	view, err := c.Overview(ctx, path == "/" && !f.ListCorrupt)
	if err != nil {
		return err
	}
	for _, node := range view.Datanodes {
		f.nodes[node.Record.Datanode.Id] = node
	}
	if f.ListCorrupt {
		return f.listCorrupt(ctx, path)
	}
	c.printf("FSCK started by %s (auth:SIMPLE) from /%s for path %s at %s\n\n", c.User, conf.Host.Get(c.settings), path, began.Format(javaDate))
	for file, err := range c.Inspect(ctx, path, "") {
		if err == nil {
			err = f.check(ctx, file)
		}
		if err != nil {
			return err
		}
	}
	if path != "/" { // it is of all blocks, and may be old
		view.Census = nil
	}
	f.summarize(view)
	c.printf("FSCK ended at %s in %d milliseconds\n\n\n", time.Now().Format(javaDate), time.Since(began).Milliseconds())
	c.printf("The filesystem under path '%s' is %s\n", path, f.totals.status())
	return failIf(f.totals.damagedFiles > 0)
}

func failIf(damaged bool) error {
	if damaged {
		return &cli.Exit{Status: 1}
	}
	return nil
}

// Inspect yields the files and directories of a tree, each with all its blocks. It starts behind the path after, unless that is empty.
func (c *Console) Inspect(ctx context.Context, path, after string) iter.Seq2[*fspb.FileHealth, error] {
	return func(yield func(*fspb.FileHealth, error) bool) {
		var partial *fspb.FileHealth
		for request, more := (&fspb.InspectRequest{Path: path, After: after}), true; more; {
			page, err := c.Do(ctx, &fspb.AdminCall{Request: &fspb.AdminCall_Inspect{Inspect: request}})
			if err != nil {
				yield(nil, fmt.Errorf("%s: %w", path, err))
				return
			}
			for _, file := range page.Files {
				if partial != nil && partial.Status.Id == file.Status.Id {
					file.Blocks = append(partial.Blocks, file.Blocks...)
				}
				if partial, request.After, request.Offset = nil, file.Path, file.NextOffset; file.NextOffset != 0 {
					partial = file
				} else if !yield(file, nil) {
					return
				}
			}
			more = page.More
		}
	}
}

func (f *fsck) listCorrupt(ctx context.Context, path string) error {
	found := 0
	for file, err := range f.Inspect(ctx, path, "") {
		if err != nil {
			return err
		}
		for _, health := range file.Blocks {
			if b := countReplicas(health); b.damaged() {
				if found++; found == 1 {
					f.printf("The list of corrupt blocks under path '%s' are:\n", path)
				}
				f.printf("blk_%d\t%s\n", b.Block.Id, file.Path)
			}
		}
	}
	f.printf("The filesystem under path '%s' has %d CORRUPT blocks\n", path, found)
	return failIf(found > 0)
}

func (f *fsck) check(ctx context.Context, file *fspb.FileHealth) error {
	status := file.Status
	switch {
	case status.Directory:
		if f.totals.directories++; f.Files {
			f.printf("%s <dir>\n", file.Path)
		}
		return nil
	case status.Open && !f.OpenForWrite:
		f.totals.open.add(file)
		return nil
	}
	f.totals.checked.add(file)
	var findings, lines []string
	var missing, corrupt volume
	for i, health := range file.Blocks {
		b := countReplicas(health)
		f.totals.count(b, int64(status.Replication))
		findings, lines = append(findings, faults(b, int64(status.Replication))...), append(lines, f.line(i, b))
		if b.corrupt() {
			corrupt.blocks, corrupt.bytes = corrupt.blocks+1, corrupt.bytes+b.Block.Length
		} else if b.damaged() {
			missing.blocks, missing.bytes = missing.blocks+1, missing.bytes+b.Block.Length
		}
	}
	if missing.blocks > 0 {
		findings = append(findings, fmt.Sprintf("MISSING %d blocks of total size %d B.", missing.blocks, missing.bytes))
	}
	if corrupt.blocks > 0 {
		findings = append(findings, fmt.Sprintf("CORRUPT %d blocks of total size %d B.", corrupt.blocks, corrupt.bytes))
	}
	f.printFile(file, findings, lines)
	if missing.blocks+corrupt.blocks == 0 {
		return nil
	}
	if f.totals.damagedFiles++; f.Delete != nil && !status.Open {
		return f.delete(ctx, file)
	}
	return nil
}

// delete looks at the file once more, and at a moment when no datanode may be about to come back with its blocks.
func (f *fsck) delete(ctx context.Context, file *fspb.FileHealth) error {
	view, err := f.Overview(ctx, false)
	if err != nil {
		return err
	}
	for _, node := range view.Datanodes {
		if !node.Up && node.Record.Service != fspb.DatanodeRecord_DECOMMISSIONED && (!node.Record.Dead || node.Record.Service == fspb.DatanodeRecord_IN_MAINTENANCE) {
			return fault.Unavailable.Errorf("%s is not deleted, since the datanode at %s is expected back; start it, or wait until it is dead",
				file.Path, node.Record.Datanode.Address)
		}
	}
	for now, err := range f.Inspect(ctx, file.Path, "") {
		damaged := func(b *fspb.BlockHealth) bool { return countReplicas(b).damaged() }
		if err != nil || now.Status.Id != file.Status.Id || !slices.ContainsFunc(now.Blocks, damaged) {
			return err
		}
		if err := f.Delete(file.Path); err != nil {
			return err
		}
		f.printf("%s: deleted\n", file.Path)
	}
	return nil
}

func faults(b block, wanted int64) (findings []string) {
	switch {
	case b.corrupt():
		findings = append(findings, fmt.Sprintf("CORRUPT blockpool gdfs block blk_%d", b.Block.Id))
	case isShort(b, wanted):
		findings = append(findings, fmt.Sprintf(" Under replicated %s. Target Replicas is %d but found %d live replica(s), "+
			"%d decommissioned replica(s), %d decommissioning replica(s).",
			b.name(), wanted, b.live(), b.count[fspb.ReplicaHealth_DECOMMISSIONED], b.count[fspb.ReplicaHealth_DECOMMISSIONING]))
	}
	if b.OneRack {
		findings = append(findings, fmt.Sprintf(" Replica placement policy is violated for %s. Block should be additionally replicated on 1 more rack(s).", b.name()))
	}
	return findings
}

func isShort(b block, wanted int64) bool { return !b.Open && !b.damaged() && b.readable() < wanted }

func (f *fsck) printFile(file *fspb.FileHealth, findings, lines []string) {
	if !f.Files && !file.Status.Open {
		for _, finding := range findings {
			f.printf("%s: %s\n", file.Path, finding)
		}
		return
	}
	open := ""
	if file.Status.Open {
		open = ", OPENFORWRITE"
	}
	f.printf("%s %d bytes, replicated: replication=%d, %d block(s)%s: %s\n",
		file.Path, file.Status.Length, file.Status.Replication, len(file.Blocks), open, cmp.Or(strings.Join(findings, "\n"), " OK"))
	if f.Files && f.Blocks {
		f.printf("%s\n", strings.Join(lines, ""))
	}
}

// line describes one block. A replica that is not live is listed too, with its state, since that is where to look for the data.
func (f *fsck) line(index int, b block) string {
	if !f.Blocks {
		return ""
	}
	text := fmt.Sprintf("%d. %s len=%d Live_repl=%d", index, b.name(), b.Block.Length, b.live())
	if b.damaged() && !b.corrupt() {
		text = fmt.Sprintf("%d. %s len=%d MISSING!", index, b.name(), b.Block.Length)
	}
	if !f.Locations && !f.Racks {
		return text + "\n"
	}
	var places []string
	for _, r := range b.Replicas {
		node := f.nodes[r.Datanode].GetRecord().GetDatanode()
		place := fmt.Sprintf("DatanodeInfoWithStorage[%s,DS-%s,DISK]", node.GetAddress(), r.Datanode)
		if f.Racks {
			place = node.GetRack() + "/" + node.GetAddress()
		}
		if r.State != fspb.ReplicaHealth_LIVE {
			place += "(" + r.State.String() + ")"
		}
		places = append(places, place)
	}
	return text + "  [" + strings.Join(places, ", ") + "]\n"
}
