package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"

	"github.com/gdfs/gdfs/internal/auth"
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/wake"
)

// GroupConfig describes the members of a Raft group to a client.
type GroupConfig struct {
	Daemon     string // "namenode"
	Remedy     string // what to do when they are down
	Addresses  []string
	Credential *auth.Credential
	Timeout    time.Duration       // of one call with all its retries
	Patient    bool                // keep trying even if no member has ever been seen up
	Waiting    func(reason string) // may be nil; called once for each outage
}

// Group sends calls to whichever member leads. It learns of members that come and go.
type Group struct {
	config  GroupConfig
	roster  roster
	leader  atomic.Pointer[member]
	reached atomic.Bool
	told    atomic.Bool        // of the current outage
	surveys singleflight.Group // by the address of the member that is slow

	ctx       context.Context // ends with Close
	cancel    context.CancelFunc
	follow    sync.Once
	following sync.WaitGroup
}

// maxTimeout keeps every retry well inside the life of its retry record.
const maxTimeout = 5 * time.Minute

// explainAfter is longer than an election takes.
const explainAfter = 2 * time.Second

// downAfter is longer than a port stays closed while its daemon is restarted.
const downAfter = 100 * time.Millisecond

// NewGroup returns a group that has not connected yet.
func NewGroup(config GroupConfig) (*Group, error) {
	config.Timeout = min(config.Timeout, maxTimeout)
	g := &Group{config: config, roster: roster{credential: config.Credential}}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	g.reached.Store(config.Patient)
	for _, address := range config.Addresses {
		m, err := g.roster.add(address)
		if err != nil {
			g.Close()
			return nil, err
		}
		g.leader.CompareAndSwap(nil, m)
	}
	return g, nil
}

// Close ends all calls.
func (g *Group) Close() {
	g.cancel()
	g.follow.Do(func() {})
	g.following.Wait()
	g.roster.close()
}

// Do calls try with one member after another until one answers as the leader, and returns that answer.
// A try whose reply was lost is repeated, so it must be safe to repeat.
func (g *Group) Do(ctx context.Context, try func(context.Context, *grpc.ClientConn) error) error {
	limited, cancel := context.WithTimeout(ctx, g.config.Timeout)
	defer cancel()
	began := time.Now()
	var failures map[*member]string
	m := g.leader.Load()
	for tries, pause := 1, 5*time.Millisecond; ; tries++ {
		err := g.attempt(limited, m, try)
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case !Retryable(err) && (err == nil || limited.Err() == nil):
			g.served(m)
			return err
		case failures == nil:
			failures = map[*member]string{}
		}
		if limited.Err() == nil || failures[m] == "" {
			failures[m] = describe(err)
		}
		m = g.after(m, err)
		count := len(g.roster.all())
		if tries < count {
			continue
		}
		if tries == count && !g.reached.Load() && g.hopeless(limited) != nil && wake.Sleep(limited, downAfter) {
			if err := g.hopeless(limited); err != nil {
				return err
			}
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

// served notes who leads. From the first answer on, the members are followed.
func (g *Group) served(leader *member) {
	g.leader.Store(leader)
	g.reached.Store(true)
	g.told.Store(false)
	g.KeepUp()
}

// KeepUp follows the members from now on, for a group that has sessions and makes no calls.
func (g *Group) KeepUp() {
	g.follow.Do(func() { g.following.Go(func() { g.Follow(g.ctx, func([]string) {}) }) })
}

// after returns the member to try after one has failed with err.
func (g *Group) after(failed *member, err error) *member {
	if address := fault.Leader(err); address != "" {
		if leader, err := g.roster.add(address); err == nil {
			return leader
		}
	}
	members := g.roster.all()
	return members[(slices.Index(members, failed)+1)%len(members)]
}

// Retryable reports whether another member, or a later try, may do better.
func Retryable(err error) bool {
	return errors.Is(err, fault.Unavailable) || errors.Is(err, fault.NotLeader)
}

// hopeless tells a cluster that was never started, or is another than the credential's, from one that is electing a leader.
// Those deserve a quick answer.
func (g *Group) hopeless(ctx context.Context) error {
	verdict := fault.Unavailable.Errorf("no %s is running at %s; %s",
		g.config.Daemon, strings.Join(g.roster.addresses(), ", "), g.config.Remedy)
	for _, address := range g.roster.addresses() {
		switch conn, err := g.config.Credential.Dial(ctx, new(net.Dialer), address); {
		case err == nil:
			conn.Close()
			return nil
		case errors.Is(err, fault.Permission):
			verdict = err
		case !errors.Is(err, syscall.ECONNREFUSED):
			return nil
		}
	}
	return verdict
}

func describe(err error) string {
	if errors.Is(err, fault.NotLeader) {
		return "is up, but " + err.Error()
	}
	if strings.Contains(err.Error(), "dial tcp: lookup") { // gRPC keeps only the text
		return "has a name that does not resolve"
	}
	return "does not answer"
}

func (g *Group) states(failures map[*member]string) string {
	var members []string
	for _, m := range g.roster.all() {
		if failure := failures[m]; failure != "" {
			members = append(members, m.address+" "+failure)
		}
	}
	return strings.Join(members, "; ")
}

func (g *Group) timedOut(failures map[*member]string) error {
	condition := "belong to your account"
	if g.config.Credential != nil {
		condition = "within reach"
	}
	return fault.Unavailable.Errorf("no %s served the call within %v, so its outcome is unknown: %s. "+
		"A majority must be up and %s; if some are down, %s",
		g.config.Daemon, g.config.Timeout, g.states(failures), condition, g.config.Remedy)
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
	const shortest, longest = 10 * time.Millisecond, 100 * time.Millisecond
	for m, pause := g.leader.Load(), shortest; ; pause = min(pause+shortest, longest) {
		began := time.Now()
		err := g.attempt(ctx, m, session)
		if ctx.Err() == nil && !Retryable(err) {
			return err
		}
		if m = g.after(m, err); time.Since(began) > longest {
			pause = shortest
		}
		if !wake.Sleep(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}
