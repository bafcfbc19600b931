package replicated

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// takeSeat makes this member a voter. A group is founded once, by its first member alone, and only when every other
// member says that it has never been in one. All others join: first without a vote, and with one when they have caught up.
func (g *Group) takeSeat(ctx context.Context) error {
	first := g.config.Address == g.config.Members[0]
	if first && g.seated() && !g.anotherLeads(ctx) {
		g.standForElection()
	}
	for pause := time.Millisecond; ; pause = min(pause+time.Millisecond, 100*time.Millisecond) {
		_, leader := g.raft.LeaderWithID()
		switch {
		case g.seated() && leader != "" && (leader != g.id || g.term.Load() != nil):
			close(g.ready)
			return nil
		case g.seated():
		case first && g.empty() && g.othersEmpty(ctx):
			if err := g.setGroupID(string(g.id)); err != nil {
				return err
			}
			founder := raft.Server{ID: g.id, Address: g.transport.LocalAddr()}
			if err := g.raft.BootstrapCluster(raft.Configuration{Servers: []raft.Server{founder}}).Error(); err != nil {
				return err
			}
			g.standForElection()
		default:
			if err := g.join(ctx); err != nil {
				return err
			}
		}
		if !wake.Sleep(ctx, pause) {
			return nil
		}
	}
}

func (g *Group) groupID() string { return g.identity.Load().Cluster }

func (g *Group) setGroupID(id string) error {
	identity := *g.identity.Load()
	identity.Cluster = id
	g.identity.Store(&identity)
	return identity.Save(g.config.Dir)
}

// checkHistory compares this member's group with that of the first, if that is up, before anybody can hear from this one.
func (g *Group) checkHistory() error {
	if first := g.config.Members[0]; first != g.config.Address && g.groupID() != "" {
		if status, _ := g.peers.status(context.Background(), first); status.GetGroup() != "" && status.Group != g.groupID() {
			return g.foreign(g.config.Address, g.groupID(), status.Group)
		}
	}
	return nil
}

func (g *Group) foreign(address, its, ours string) error {
	return fault.Invalid.Errorf("the %s at %s has the history of group %s, and the others that of %s; move its directory away to have it join them",
		g.config.Kind, address, its, ours)
}

// standForElection skips the wait for a leader's heartbeat: lowering that timeout fires its timer.
// Not while there is a leader: a heartbeat that crosses it can leave a candidate that names that leader for good,
// and so refuses every vote.
func (g *Group) standForElection() {
	timeouts := g.raft.ReloadableConfig()
	timeouts.HeartbeatTimeout--
	_ = g.raft.ReloadConfig(timeouts) // at worst the election comes a second later
}

func (g *Group) servers() []raft.Server { return g.raft.GetConfiguration().Configuration().Servers }

func (g *Group) voters() (voters []raft.Server) {
	for _, server := range g.servers() {
		if server.Suffrage == raft.Voter {
			voters = append(voters, server)
		}
	}
	return voters
}

func (g *Group) seated() bool {
	return slices.ContainsFunc(g.voters(), func(s raft.Server) bool { return s.Address == g.transport.LocalAddr() })
}

func (g *Group) empty() bool { return g.raft.LastIndex() == 0 && g.raft.CurrentTerm() == 0 }

func (g *Group) othersEmpty(ctx context.Context) bool {
	for _, member := range g.config.Members[1:] {
		if status, err := g.peers.status(ctx, member); err != nil || !status.Empty {
			return false
		}
	}
	return true
}

func (g *Group) anotherLeads(ctx context.Context) bool {
	return slices.ContainsFunc(g.config.Members[1:], func(member string) bool {
		status, _ := g.peers.status(ctx, member) // one that is down does not
		return status.GetRole() == "leader"
	})
}

// join asks each member in turn, since one of them should lead.
func (g *Group) join(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, member := range g.config.Members {
		leader, err := g.peers.client(member)
		if err != nil || member == g.config.Address && g.term.Load() == nil {
			continue
		}
		request := &raftpb.JoinRequest{Id: string(g.id), Address: g.config.Address, Group: g.groupID()}
		admitted, err := leader.Join(ctx, request)
		if err = fault.FromGRPC(err); errors.Is(err, fault.Invalid) {
			return err
		}
		if err != nil {
			continue
		}
		if err := g.setGroupID(admitted.Group); err != nil {
			return err
		}
		for g.raft.LastIndex() < admitted.Index && wake.Sleep(ctx, time.Millisecond) {
			continue
		}
		request.CaughtUp = true
		if _, err := leader.Join(ctx, request); err != nil { // also if time ran out above
			g.config.Log.Info("has no vote yet", "leader", member, "reason", fault.FromGRPC(err))
		}
		break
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
	return &raftpb.StatusReply{Id: string(m.g.id), Term: m.g.raft.CurrentTerm(), Role: m.g.Role(), Empty: m.g.empty(), Group: m.g.groupID()}, nil
}

func (m memberService) Join(ctx context.Context, r *raftpb.JoinRequest) (*raftpb.JoinReply, error) {
	g, id := m.g, raft.ServerID(r.Id)
	if _, err := g.Leading(ctx); err != nil {
		return nil, err
	}
	if r.Group != "" && r.Group != g.groupID() {
		return nil, g.foreign(r.Address, r.Group, g.groupID())
	}
	for _, server := range g.servers() {
		if server.ID != id && serviceAddress(server.Address) == r.Address { // the joiner's former self
			if _, err := await(g, func() raft.IndexFuture { return g.raft.RemoveServer(server.ID, 0, 0) }); err != nil {
				return nil, err
			}
		}
	}
	add := g.raft.AddNonvoter
	if r.CaughtUp {
		add = g.raft.AddVoter
	}
	added, err := await(g, func() raft.IndexFuture { return add(id, raftAddress(id, r.Address), 0, 0) })
	if err != nil {
		return nil, err
	}
	return &raftpb.JoinReply{Index: added.Index(), Group: g.groupID()}, nil
}

// peers keeps a connection to each member that has been asked something.
type peers struct {
	mu     sync.Mutex
	conns  map[string]*grpc.ClientConn
	closed bool
}

func (p *peers) client(address string) (raftpb.MemberClient, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, raft.ErrRaftShutdown
	}
	if p.conns[address] == nil {
		conn, err := rpc.Dial(address)
		if err != nil {
			return nil, err
		}
		if p.conns == nil {
			p.conns = map[string]*grpc.ClientConn{}
		}
		p.conns[address] = conn
	}
	return raftpb.NewMemberClient(p.conns[address]), nil
}

func (p *peers) status(ctx context.Context, address string) (*raftpb.StatusReply, error) {
	member, err := p.client(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return member.Status(ctx, &raftpb.StatusRequest{})
}

func (p *peers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, conn := range p.conns {
		conn.Close()
	}
}

// RoleOf asks the member at address for its Role.
func RoleOf(ctx context.Context, address string) (string, error) {
	var p peers
	defer p.close()
	status, err := p.status(ctx, address)
	return status.GetRole(), err
}
