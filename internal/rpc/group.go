package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
)

// GroupConfig describes the members of a Raft group to a client.
type GroupConfig struct {
	Daemon    string // "namenode"
	Remedy    string // the command that starts them
	Addresses []string
	Timeout   time.Duration       // of one call with all its retries
	Patient   bool                // keep trying even if no member has ever been seen up
	Waiting   func(reason string) // may be nil; called once for each outage
}

// Group sends calls to whichever member leads.
type Group struct {
	config  GroupConfig
	conns   []*grpc.ClientConn
	leader  atomic.Int32
	reached atomic.Bool
	told    atomic.Bool // of the current outage
}

// maxTimeout keeps every retry well inside the life of its retry record.
const maxTimeout = 5 * time.Minute

// explainAfter is longer than an election takes.
const explainAfter = 2 * time.Second

// NewGroup returns a group that has not connected yet.
func NewGroup(config GroupConfig) (*Group, error) {
	config.Timeout = min(config.Timeout, maxTimeout)
	g := &Group{config: config}
	g.reached.Store(config.Patient)
	for _, address := range config.Addresses {
		conn, err := Dial(address)
		if err != nil {
			g.Close()
			return nil, err
		}
		g.conns = append(g.conns, conn)
	}
	return g, nil
}

// Close ends all calls.
func (g *Group) Close() {
	for _, conn := range g.conns {
		conn.Close()
	}
}

// Do calls try with one member after another until one answers as the leader, and returns that answer.
// A try whose reply was lost is repeated, so it must be safe to repeat.
func (g *Group) Do(ctx context.Context, try func(context.Context, *grpc.ClientConn) error) error {
	limited, cancel := context.WithTimeout(ctx, g.config.Timeout)
	defer cancel()
	began := time.Now()
	var failures []string // by member
	member := int(g.leader.Load())
	for tries, pause := 1, 5*time.Millisecond; ; tries++ {
		err := fault.FromGRPC(try(limited, g.conns[member]))
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case !Retryable(err) && (err == nil || limited.Err() == nil):
			g.leader.Store(int32(member))
			g.reached.Store(true)
			g.told.Store(false)
			return err
		case failures == nil:
			failures = make([]string, len(g.conns))
		}
		if limited.Err() == nil || failures[member] == "" {
			failures[member] = describe(err)
		}
		member = g.after(member, err)
		if tries < len(g.conns) {
			continue
		}
		if tries == len(g.conns) && !g.reached.Load() && g.allDown(limited) {
			return fault.Unavailable.Errorf("no %s is running at %s; start one with `%s`",
				g.config.Daemon, strings.Join(g.config.Addresses, ", "), g.config.Remedy)
		}
		if g.config.Waiting != nil && time.Since(began) > explainAfter && !g.told.Swap(true) {
			g.config.Waiting(fmt.Sprintf("waiting up to %v for a %s: %s", g.config.Timeout, g.config.Daemon, g.states(failures)))
		}
		if !wake.Sleep(limited, pause) && ctx.Err() == nil {
			return g.timedOut(failures)
		}
		pause = min(2*pause, 50*time.Millisecond)
	}
}

// after returns the member to try after one has failed with err.
func (g *Group) after(member int, err error) int {
	if leader := slices.Index(g.config.Addresses, fault.Leader(err)); leader >= 0 {
		return leader
	}
	return (member + 1) % len(g.conns)
}

// Retryable reports whether another member, or a later try, may do better.
func Retryable(err error) bool {
	return errors.Is(err, fault.Unavailable) || errors.Is(err, fault.NotLeader)
}

// allDown tells a cluster that was never started, which deserves a quick answer, from one that is electing a leader.
func (g *Group) allDown(ctx context.Context) bool {
	for _, address := range g.config.Addresses {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			conn.Close()
		}
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return false
		}
	}
	return true
}

func describe(err error) string {
	if errors.Is(err, fault.NotLeader) {
		return "is up, but " + err.Error()
	}
	return "does not answer"
}

func (g *Group) states(failures []string) string {
	var members []string
	for i, failure := range failures {
		if failure != "" {
			members = append(members, fmt.Sprintf("%s %s", g.config.Addresses[i], failure))
		}
	}
	return strings.Join(members, "; ")
}

func (g *Group) timedOut(failures []string) error {
	return fault.Unavailable.Errorf("no %s served the call within %v, so its outcome is unknown: %s. "+
		"A majority must be up and belong to your account; `%s` restarts those that are down",
		g.config.Daemon, g.config.Timeout, g.states(failures), g.config.Remedy)
}

// Call is Do for a unary method, given as an expression such as yarnpb.ApplicationsClient.Submit.
func Call[Client, Request, Reply any](ctx context.Context, g *Group, newClient func(grpc.ClientConnInterface) Client,
	method func(Client, context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	err = g.Do(ctx, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		reply, err = method(newClient(conn), ctx, request)
		return err
	})
	return reply, err
}

// Stay keeps a session with whichever member leads. It runs session again whenever that ends for want of a
// leader, for as long as ctx lasts, and returns any other error.
func (g *Group) Stay(ctx context.Context, session func(context.Context, *grpc.ClientConn) error) error {
	for member := int(g.leader.Load()); ; {
		once, cancel := context.WithCancel(ctx)
		err := fault.FromGRPC(session(once, g.conns[member]))
		cancel()
		if ctx.Err() == nil && !Retryable(err) {
			return err
		}
		member = g.after(member, err)
		if !wake.Sleep(ctx, 10*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}
