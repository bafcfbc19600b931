// Package ha is the operator's client of a group of namenodes or resource managers: who is in it, who leads, and backups.
package ha

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/grpc"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/rpc"
	"github.com/gdfs/gdfs/proto/raftpb"
)

// Client operates one group, as the user that conf.User names. Only the superuser may change anything about namenodes.
type Client struct {
	Daemon string // what the members are

	listed     []conf.Member
	home       *string
	credential *auth.Credential
	group      *rpc.Group
}

// New returns a client of the file system that the overrides, over the home's settings, lead to.
func New(overrides conf.Settings) (*Client, error) { return NewWith(nil, overrides) }

// NewWith is New for a daemon, which has its credential.
func NewWith(credential *auth.Credential, overrides conf.Settings) (*Client, error) {
	settings, err := conf.LoadWith(overrides)
	if err != nil {
		return nil, err
	}
	c := &Client{credential: credential, home: conf.MeantHome(settings)}
	if c.listed, err = conf.NamenodeMembers(settings); err != nil {
		return nil, err
	}
	return c, c.connect(settings, rpc.Namenodes)
}

// OfManagers is New for the resource managers.
func OfManagers(overrides conf.Settings) (*Client, error) { return OfManagersWith(nil, overrides) }

// OfManagersWith is NewWith for the resource managers.
func OfManagersWith(credential *auth.Credential, overrides conf.Settings) (*Client, error) {
	settings, err := conf.LoadWith(overrides)
	if err != nil {
		return nil, err
	}
	c := &Client{credential: credential}
	if c.listed, err = conf.ManagerMembers(settings); err != nil {
		return nil, err
	}
	return c, c.connect(settings, rpc.Managers)
}

func (c *Client) connect(settings conf.Settings, describe func(conf.Settings, *auth.Credential) (rpc.GroupConfig, error)) (err error) {
	if c.credential, err = c.credential.OrLoad(settings); err != nil {
		return err
	}
	config, err := describe(settings, c.credential)
	if err == nil {
		c.Daemon = config.Daemon
		c.group, err = rpc.NewGroup(config)
	}
	return err
}

// Close ends the connections.
func (c *Client) Close() { c.group.Close() }

// Status asks one member how it stands.
func (c *Client) Status(ctx context.Context, address string) (*raftpb.StatusReply, error) {
	return replicated.StatusOf(ctx, c.credential, address)
}

// Member is a daemon that the settings or the group list.
type Member struct {
	conf.Member                     // without a name if the settings lack it
	Seat        *raftpb.Seat        // nil if the group lacks it
	Status      *raftpb.StatusReply // nil if it does not answer
	Err         error               // why not
}

// Members asks each member how it stands. It needs no leader: the group's list is that of the member that knows most.
func (c *Client) Members(ctx context.Context) []Member {
	var members []Member
	for _, listed := range c.listed {
		members = append(members, Member{Member: listed})
	}
	c.askAll(ctx, members)
	for _, seat := range Foremost(members).GetSeats() {
		i := slices.IndexFunc(members, func(m Member) bool { return rpc.SameAddress(m.Service, seat.Address) })
		if i < 0 {
			i, members = len(members), append(members, Member{})
			members[i].Service = seat.Address
		}
		members[i].Seat = seat
	}
	c.askAll(ctx, members[len(c.listed):])
	return members
}

func (c *Client) askAll(ctx context.Context, members []Member) {
	var asking sync.WaitGroup
	for i := range members {
		asking.Go(func() { members[i].Status, members[i].Err = c.Status(ctx, members[i].Service) })
	}
	asking.Wait()
}

// Foremost returns the status of the member with the latest term and the longest log, or nil if none answers.
func Foremost(members []Member) (foremost *raftpb.StatusReply) {
	for _, m := range members {
		term, logged := m.Status.GetTerm(), m.Status.GetLogged()
		if foremost == nil || term > foremost.Term || term == foremost.Term && logged > foremost.Logged {
			foremost = m.Status
		}
	}
	return foremost
}

// Address returns the address of a member that is given by its name in the settings, or by its address.
func (c *Client) Address(member string) (string, error) {
	var names []string
	for _, m := range c.listed {
		if names = append(names, m.Name); m.Name == member {
			return m.Service, nil
		}
	}
	if strings.Contains(member, ":") {
		return member, nil
	}
	return "", fault.Invalid.Errorf("Unable to determine service address for %s '%s'; give %s, or HOST:PORT", c.Daemon, member, strings.Join(names, ", "))
}

type operation = func(raftpb.OperatorClient, context.Context, *raftpb.OperatorRequest, ...grpc.CallOption) (*raftpb.OperatorReply, error)

func (c *Client) request(address string) *raftpb.OperatorRequest {
	return &raftpb.OperatorRequest{User: c.credential.User(), Home: c.home, Address: address}
}

func (c *Client) call(ctx context.Context, method operation, request *raftpb.OperatorRequest) error {
	_, err := rpc.Call(ctx, c.group, raftpb.NewOperatorClient, method, request)
	return err
}

// Promote returns once the member at address leads.
func (c *Client) Promote(ctx context.Context, address string) error {
	return c.call(ctx, raftpb.OperatorClient.HandOver, c.request(address))
}

// Demote returns once another member than that at address leads.
func (c *Client) Demote(ctx context.Context, address string) error {
	request := c.request(address)
	request.Away = true
	return c.call(ctx, raftpb.OperatorClient.HandOver, request)
}

// Remove returns once the group has no member at address. One that runs then ends.
func (c *Client) Remove(ctx context.Context, address string) error {
	return c.call(ctx, raftpb.OperatorClient.Remove, c.request(address))
}

// Seats returns the members as their leader lists them.
func (c *Client) Seats(ctx context.Context) (seats []*raftpb.Seat, err error) {
	err = c.group.Do(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		stream, err := raftpb.NewMemberClient(conn).Watch(ctx, &raftpb.WatchRequest{})
		if err != nil {
			return err
		}
		roster, err := stream.Recv()
		seats = roster.GetSeats()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the %ss: %w", c.Daemon, err)
	}
	return seats, nil
}
