package replicated

import (
	"slices"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// Grow is Apply for a command that can wait for room. While no majority has room on its disks, it is refused with
// kind NoRoom and stays out of the log, which leaves the reserve to the commands that make room.
func (t *Term) Grow(call CallID, command proto.Message) ([]byte, error) {
	shortage := t.shortage.Load()
	if own := t.g.store.disk.shortage.Load(); own != nil && t.g.alone() {
		shortage = own
	}
	if shortage == nil {
		return t.Apply(call, command)
	}
	var first *raftpb.Outcome // of an earlier try, when there was room
	if err := t.Read(t.ctx, func(tx *Tx) error { first = recorded(tx, call); return nil }); err != nil {
		return nil, err
	}
	switch {
	case first != nil:
		return first.Result, fault.Decode(first.Refusal)
	case t.g.outlived(call):
		return nil, errForgotten
	}
	return nil, *shortage
}

// watchRoom is a duty of the leader. It hands over if its own disk is full and a majority has room.
func (t *Term) watchRoom() error {
	g := t.g
	for wake.Sleep(t.ctx, spaceInterval) {
		present, shortage := g.roll(t.ctx, ""), (*error)(nil)
		roomy := slices.DeleteFunc(slices.Clone(present), func(s *raftpb.StatusReply) bool { return s.Shortage != "" })
		switch full := slices.IndexFunc(present, func(s *raftpb.StatusReply) bool { return s.Shortage != "" }); {
		case full < 0 || g.alone():
		case len(roomy) < majority(len(g.voters())):
			address := serviceAddress(g.server(raft.ServerID(present[full].Id)).Address)
			shortage = new(fault.NoRoom.Errorf("no majority of the %ss has room; at %s %s", g.config.Kind, address, present[full].Shortage))
		case g.store.disk.shortage.Load() != nil:
			_ = g.handOver(g.server(raft.ServerID(heir(roomy).Id))) // or else next time
		}
		t.shortage.Store(shortage)
	}
	return nil
}

// shortage says why this member's disk counts as full, if it does.
func (g *Group) shortage() string {
	if shortage := g.store.disk.shortage.Load(); shortage != nil {
		return (*shortage).Error()
	}
	return ""
}
