package repair

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/namenode/internal/blocks"
	"github.com/gdfs/gdfs/proto/fspb"
)

// Job is the mending of one block. The zero value has no special wishes.
type Job struct {
	Doubted []string // datanodes whose replicas a reader has complained of
	Move    *Move

	proven     []string          // datanodes that have verified or fetched their replica in this job
	condemned  []string          // those that have found theirs corrupt
	failed     map[string]string // those that have failed a step, and why
	replacing  bool              // a copy has been ordered while a replica was known to be corrupt
	unreadable bool              // some chunk is sound in no source, so another target would do no better
	moved      bool
}

// Step is a task for one datanode.
type Step struct {
	Node *fspb.Datanode
	Task *fspb.Task
}

// Next returns nil if the block needs nothing, or nothing can be done for it.
func (j *Job) Next(h Health, cluster Cluster) *Step {
	if h.Open {
		return nil
	}
	for _, r := range h.Replicas {
		if slices.Contains(j.Doubted, r.Node.Id) && r.Node.Up() && !r.Corrupt && r.Current(h.Block, false) && !j.tried(r.Node.Id) {
			return verify(h, r)
		}
	}
	if target := j.target(h, cluster); target != nil {
		j.replacing = j.replacing || h.count(corrupt) > 0
		sources := blocks.BestFirst(h.Id, h.in(live, decommissioning, decommissioned, maintenance, corrupt), blocks.Client{Rack: target.Rack})
		return &Step{target, &fspb.Task{Block: h.Block, Work: &fspb.Task_Fetch{Fetch: &fspb.Fetch{Sources: blocks.Holders(sources)}}}}
	}
	// Readers prefer one replica, so damage that has struck the others too would wait for the scanner.
	if len(j.condemned) > 0 || j.replacing && len(j.proven) > 0 || h.lacksWitness() && j.NewWitness(h) == "" {
		for _, r := range h.in(live) {
			if !j.tried(r.Node.Id) {
				return verify(h, r)
			}
		}
	}
	return j.trim(h)
}

// NewWitness returns the Witness that the job has found for a block that lacks one, or "".
func (j *Job) NewWitness(h Health) string {
	for _, r := range h.in(live) {
		if slices.Contains(j.proven, r.Node.Id) && h.lacksWitness() {
			return r.Node.Id
		}
	}
	return ""
}

// Finish records how a step went.
func (j *Job) Finish(step *Step, err error) {
	switch {
	case step.Task.GetVerify() && errors.Is(err, fault.Corrupt): // the replica's fault, which the datanode has reported
		j.condemned = append(j.condemned, step.Node.Id)
	case err != nil:
		if j.failed == nil {
			j.failed = map[string]string{}
		}
		j.failed[step.Node.Id] = err.Error()
		j.unreadable = j.unreadable || errors.Is(err, fault.Corrupt)
	case !step.Task.GetDrop():
		j.proven = append(j.proven, step.Node.Id)
		j.moved = j.moved || j.Move != nil && j.Move.To == step.Node.Id && step.Task.GetFetch() != nil
	}
}

// Failed reports whether the block deserves another try later.
func (j *Job) Failed() bool { return len(j.failed) > 0 }

// Moved reports whether the job has made the copy that its Move asks for.
func (j *Job) Moved() bool { return j.moved }

func (j *Job) hasFailed(node string) bool {
	_, failed := j.failed[node]
	return failed
}

func (j *Job) tried(node string) bool {
	return j.hasFailed(node) || slices.Contains(j.proven, node) || slices.Contains(j.condemned, node)
}

func verify(h Health, r blocks.Replica) *Step {
	return &Step{r.Node.Datanode, &fspb.Task{Block: h.Block, Work: &fspb.Task_Verify{Verify: true}}}
}

// target returns the datanode that is to fetch the block, or nil.
func (j *Job) target(h Health, cluster Cluster) *fspb.Datanode {
	if j.unreadable || h.sound() == 0 && h.count(corrupt) < 2 { // two corrupt replicas may add up to a sound one
		return nil
	}
	switch nodes := cluster.nodes; {
	case h.count(live) == 0 || h.count(live, away, maintenance) < h.Replication:
		// Writing over a bad replica mends the block without a spare datanode, and leaves nothing to clear up.
		var spoiled []*blocks.Node
		for _, r := range h.in(corrupt, stale) {
			spoiled = append(spoiled, r.Node)
		}
		return cmp.Or(j.place(h, spoiled), j.place(h, nodes))
	case h.InOneRack(cluster):
		rack := h.in(live)[0].Node.Rack
		return j.place(h, slices.DeleteFunc(slices.Clone(nodes), func(n *blocks.Node) bool { return n.Rack == rack }))
	case j.Move != nil && !j.tried(j.Move.To) && h.count(live) == h.Replication:
		return j.place(h, slices.DeleteFunc(slices.Clone(nodes), func(n *blocks.Node) bool { return n.Id != j.Move.To }))
	}
	return nil
}

func (j *Job) place(h Health, nodes []*blocks.Node) *fspb.Datanode {
	need := blocks.Need{Replicas: 1, BlockSize: h.Length, Beside: blocks.Holders(h.in(live, away, maintenance)), Excluded: map[string]string{}}
	maps.Copy(need.Excluded, j.failed)
	for _, node := range j.proven { // a copy that has gone bad again is not made over and over
		need.Excluded[node] = ""
	}
	for _, r := range h.Replicas {
		if r.Stamp > h.Stamp {
			need.Excluded[r.Node.Id] = ""
		}
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *blocks.Node) bool { return n.Stale })
	if targets, _ := blocks.Place(nodes, need); len(targets) > 0 {
		return targets[0]
	}
	return nil
}

// trim returns the next step towards dropping a surplus or bad replica.
func (j *Job) trim(h Health) *Step {
	if len(h.Replicas) <= h.Replication || h.count(live) < h.Replication {
		return nil
	}
	// A later stamp than the block's is that of a write which this view lacks: a new one, or one that a restored backup has lost.
	spared := func(r blocks.Replica) bool {
		return r.Stamp > h.Stamp || !r.Node.Up() || !r.Node.InService() || j.hasFailed(r.Node.Id)
	}
	keepers, doomed := h.in(live), slices.DeleteFunc(h.in(corrupt, stale), spared)
	for len(keepers) > h.Replication {
		candidates := slices.DeleteFunc(slices.Clone(keepers), func(r blocks.Replica) bool {
			return spared(r) || h.Replication > 1 && isSecondRack(r, keepers)
		})
		if len(candidates) == 0 {
			break
		}
		holders := blocks.Holders(keepers)
		surplus := slices.MaxFunc(candidates, func(a, b blocks.Replica) int { return j.compareDispensable(a, b, holders) })
		keepers, doomed = slices.DeleteFunc(keepers, func(r blocks.Replica) bool { return r == surplus }), append(doomed, surplus)
	}
	if len(doomed) == 0 {
		return nil
	}
	// A move trades one replica for a fresh one, which leaves the block no worse off whatever state the others are in.
	traded := j.Moved() && len(doomed) == 1 && doomed[0].Node.Id == j.Move.From
	for _, keeper := range keepers {
		switch {
		case slices.Contains(j.proven, keeper.Node.Id):
		case j.tried(keeper.Node.Id):
			return nil
		case !traded:
			return verify(h, keeper)
		}
	}
	return &Step{doomed[0].Node.Datanode, &fspb.Task{Block: &fspb.Block{Id: h.Id, Stamp: doomed[0].Stamp}, Work: &fspb.Task_Drop{Drop: true}}}
}

// isSecondRack reports whether all other keepers share a rack, which is not that of r.
func isSecondRack(r blocks.Replica, keepers []blocks.Replica) bool {
	racks := map[string]bool{}
	for _, other := range keepers {
		if other != r {
			racks[other.Node.Rack] = true
		}
	}
	return len(racks) == 1 && !racks[r.Node.Rack]
}

// compareDispensable is positive if a is the better one to drop.
func (j *Job) compareDispensable(a, b blocks.Replica, holders []*fspb.Datanode) int {
	rank := func(r blocks.Replica) []int64 {
		inRack, onHost := blocks.Neighbours(r.Node.Datanode, holders)
		return []int64{
			one(j.Moved() && r.Node.Id == j.Move.From), one(inRack > 1), one(r.Node.Stale), int64(onHost), int64(inRack),
			one(!slices.Contains(j.proven, r.Node.Id)), -r.Node.Space.GetFree(),
		}
	}
	return slices.Compare(rank(a), rank(b))
}

func one(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}
