package replicated

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// ErrRemoved ends a member that has been removed from its group.
var ErrRemoved = errors.New("it has been removed from its group; to have it join again, move its directory away")

// keepSeat makes this member a voter. A group is founded once, by its first member alone, and only when every other
// member says that it has never been in one. All others join: first without a vote, and with one when they have caught up.
// A voter that hears from no leader also asks, since it may have been removed meanwhile.
func (g *Group) keepSeat(ctx context.Context) error {
	for pause, ready := time.Millisecond, false; ; pause = min(pause+time.Millisecond, 100*time.Millisecond) {
		var err error
		switch _, leader := g.raft.LeaderWithID(); {
		case g.seated() && leader != "":
			if !ready && (leader != g.id || g.term.Load() != nil) {
				ready = true
				close(g.ready)
			}
		case g.config.Address == g.config.Members[0] && g.empty() && g.othersEmpty(ctx):
			err = g.found()
		default:
			err = g.join(ctx)
		}
		if err != nil || !wake.Sleep(ctx, pause) {
			return err
		}
	}
}

// explainWait logs, less and less often, who keeps this member from serving.
func (g *Group) explainWait(ctx context.Context) error {
	for pause := 3 * time.Second; ; pause = min(2*pause, time.Minute) {
		select {
		case <-g.ready:
			return nil
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		var states []string
		for _, address := range g.others() {
			status, err := StatusOf(ctx, g.config.Credential, address)
			if err != nil {
				states = append(states, fmt.Sprintf("%s does not answer: %v", address, err))
			} else {
				states = append(states, fmt.Sprintf("%s is up (%s)", address, status.Role))
			}
		}
		need := "a majority must be up"
		if g.empty() {
			need = "a new member needs a leader, and a new group all its members"
		}
		g.config.Log.Info("waiting for the other "+g.config.Kind+"s", "need", need, "members", strings.Join(states, "; "))
	}
}

func (g *Group) found() error {
	if err := g.setGroupID(string(g.id)); err != nil {
		return err
	}
	founder := raft.Server{ID: g.id, Address: g.transport.LocalAddr()}
	defer g.changed.Broadcast()
	return g.raft.BootstrapCluster(raft.Configuration{Servers: []raft.Server{founder}}).Error()
}

func (g *Group) servers() []raft.Server { return g.raft.GetConfiguration().Configuration().Servers }

func (g *Group) voters() []raft.Server {
	return slices.DeleteFunc(slices.Clone(g.servers()), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

// alone reports whether this member has the only vote.
func (g *Group) alone() bool {
	servers := g.servers()
	return len(servers) > 0 && !slices.ContainsFunc(servers, func(s raft.Server) bool { return (s.Suffrage == raft.Voter) != (s.ID == g.id) })
}

// server returns the member with an id, or the zero Server.
func (g *Group) server(id raft.ServerID) (server raft.Server) {
	servers := g.servers()
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id }); i >= 0 {
		server = servers[i]
	}
	return server
}

func (g *Group) seats() (seats []*raftpb.Seat) {
	for _, s := range g.servers() {
		seats = append(seats, &raftpb.Seat{Id: string(s.ID), Address: serviceAddress(s.Address), Votes: s.Suffrage == raft.Voter})
	}
	return seats
}

// Addresses returns those of the members, as far as this one knows.
func (g *Group) Addresses() (addresses []string) {
	for _, seat := range g.seats() {
		addresses = append(addresses, seat.Address)
	}
	return addresses
}

// others returns the addresses of the other members, by the log and by the settings.
func (g *Group) others() []string {
	addresses := append(g.Addresses(), g.config.Members...)
	slices.Sort(addresses)
	return slices.DeleteFunc(slices.Compact(addresses), func(address string) bool { return address == g.config.Address })
}

func (g *Group) seated() bool {
	return g.server(g.id) == raft.Server{Suffrage: raft.Voter, ID: g.id, Address: g.transport.LocalAddr()}
}

func (g *Group) empty() bool { return g.raft.LastIndex() == 0 && g.raft.CurrentTerm() == 0 }

func (g *Group) othersEmpty(ctx context.Context) bool {
	return !slices.ContainsFunc(g.survey(ctx, g.others()), func(status *raftpb.StatusReply) bool { return !status.GetEmpty() })
}

// findLeader returns the address of a member that leads, or "".
func (g *Group) findLeader(ctx context.Context) string {
	if g.term.Load() != nil { // and has moved to another address
		return g.config.Address
	}
	others := g.others()
	for i, status := range g.survey(ctx, others) {
		// A member that has a vote is not put off by a stranger.
		if status == nil || g.seated() && status.Group != g.groupID() {
			continue
		}
		if status.Role == "leader" {
			return others[i]
		}
		if status.Leader != "" && !slices.Contains(others, status.Leader) {
			return status.Leader
		}
	}
	return ""
}

func (g *Group) join(ctx context.Context) error {
	address := g.findLeader(ctx)
	if address == "" {
		return nil
	}
	leader, err := g.peers.client(address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request := &raftpb.JoinRequest{Id: string(g.id), Address: g.config.Address, Group: g.groupID()}
	admitted, err := leader.Join(ctx, request)
	switch err = fault.FromGRPC(err); {
	case errors.Is(err, fault.Invalid):
		return err
	case admitted.GetRemoved():
		return ErrRemoved
	case admitted == nil || g.seated():
		return nil
	}
	if err := g.setGroupID(admitted.Group); err != nil {
		return err
	}
	for g.raft.LastIndex() < admitted.Index && wake.Sleep(ctx, time.Millisecond) {
		continue
	}
	request.Group, request.CaughtUp = admitted.Group, true
	if _, err := leader.Join(ctx, request); err != nil { // also if time ran out above
		g.config.Log.Info("has no vote yet", "leader", address, "reason", fault.FromGRPC(err))
	}
	return nil
}

// Role returns "leader", "follower" or "candidate", or "joining" while this member has no vote.
func (g *Group) Role() string {
	if !g.seated() {
		return "joining"
	}
	return strings.ToLower(g.raft.State().String())
}

type memberService struct {
	raftpb.UnimplementedMemberServer
	g *Group
}

func (m memberService) Status(context.Context, *raftpb.StatusRequest) (*raftpb.StatusReply, error) {
	return m.g.status(), nil
}

func (g *Group) status() *raftpb.StatusReply {
	leader, _ := g.raft.LeaderWithID()
	term := g.raft.CurrentTerm()
	return &raftpb.StatusReply{
		Id: string(g.id), Term: term, Role: g.Role(), Empty: g.empty(), Group: g.groupID(),
		Logged: g.raft.LastIndex(), Applied: g.raft.AppliedIndex(), Leader: serviceAddress(leader),
		Orphaned: term > 0 && g.orphanedIn.Load() == term, Seats: g.seats(), Settings: g.config.Published, Shortage: g.shortage(),
	}
}

func (m memberService) Join(ctx context.Context, r *raftpb.JoinRequest) (*raftpb.JoinReply, error) {
	g, id := m.g, raft.ServerID(r.Id)
	term, err := g.Leading(ctx)
	if err != nil {
		return nil, err
	}
	if g.yieldTo(r.Address, r.Group) {
		return nil, g.stopping()
	}
	if r.Group != "" && r.Group != g.groupID() {
		return nil, g.foreign(r.Address, r.Group, g.groupID())
	}
	g.reseating.Lock()
	defer g.reseating.Unlock()
	seat, address := g.server(id), raftAddress(id, r.Address)
	if seat.ID == "" && r.Group != "" { // a member learns the group's id only once it has a seat
		return &raftpb.JoinReply{Removed: true}, term.settle()
	}
	for _, server := range g.servers() {
		if server.ID != id && serviceAddress(server.Address) == r.Address { // the joiner's former self
			if err := g.change(func() raft.IndexFuture { return g.raft.RemoveServer(server.ID, 0, 0) }); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case r.CaughtUp:
		err = g.change(func() raft.IndexFuture { return g.raft.AddVoter(id, address, 0, 0) })
	case seat.Address != address:
		err = g.change(func() raft.IndexFuture { return g.raft.AddNonvoter(id, address, 0, 0) })
	default:
		err = term.settle()
	}
	return &raftpb.JoinReply{Index: g.raft.LastIndex(), Group: g.groupID()}, err
}

// change adds or removes a member. The caller holds reseating.
func (g *Group) change(start func() raft.IndexFuture) error {
	defer g.changed.Broadcast()
	if _, err := await(g, start); err != nil {
		return lostLeadership(err)
	}
	return nil
}

// settle returns nil once all that this leader has logged, its list of members included, is committed.
func (t *Term) settle() error {
	if _, err := await(t.g, func() raft.Future { return t.g.raft.Barrier(0) }); err != nil {
		return lostLeadership(err)
	}
	return nil
}

func (m memberService) Watch(_ *raftpb.WatchRequest, stream raftpb.Member_WatchServer) error {
	term, err := m.g.Leading(stream.Context())
	if err != nil {
		return err
	}
	ctx, cancel := term.Bind(stream.Context())
	defer cancel()
	for sent := new(raftpb.Roster); ; {
		changed := m.g.changed.Next()
		if roster := (&raftpb.Roster{Seats: m.g.seats()}); !proto.Equal(roster, sent) {
			if err := stream.Send(roster); err != nil {
				return err
			}
			sent = roster
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
