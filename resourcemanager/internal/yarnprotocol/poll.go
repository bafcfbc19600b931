package yarnprotocol

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/internal/hadoopyarn"
	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/hadooppb"
	"github.com/gdfs/gdfs/proto/yarnpb"
)

const (
	// grantPatience is how long a poll with open asks is held for news, which would otherwise wait for the next poll.
	// It is short because Java's masters hold a lock meanwhile.
	grantPatience = 200 * time.Millisecond

	// maxExits bounds a reply.
	maxExits = 1000

	// maxRebuffs ends an application whose master insists. That of MapReduce would do so for minutes, and tell nobody why.
	maxRebuffs = 20
)

// master is one that has registered with this leader.
type master struct {
	*Session
	priority int32
	store    func(context.Context, *yarnpb.News) error

	mu       sync.Mutex              // is held for a whole poll, and guards the rest
	last     *hadooppb.AllocateReply // for a poll that is repeated
	told     *yarnpb.News            // in that
	stored   bool                    // and the next leader would know
	asks     asks
	progress float32
	rebuffs  int // polls that were refused, since the last that changed an ask and was not

	// News that no reply has carried yet.
	granted   []*yarnpb.Grant
	exited    []*yarnpb.Exit
	refused   []*yarnpb.Refusal
	reclaimed []string

	sizes map[string]*yarnpb.Resource // of the containers that it holds by this session
	gone  []string                    // the nodes whose loss it has heard of
}

func newMaster(session *Session, priority int32, store func(context.Context, *yarnpb.News) error) *master {
	return &master{Session: session, priority: priority, store: store, last: new(hadooppb.AllocateReply), sizes: map[string]*yarnpb.Resource{}}
}

func (m *master) restartNumbering() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last = new(hadooppb.AllocateReply)
}

func successor(number int32) int32 { return (number + 1) & math.MaxInt32 }

func (m *master) poll(ctx context.Context, r *hadooppb.AllocateRequest) (*hadooppb.AllocateReply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch number := m.last.GetNumber(); {
	case m.last.Number != nil && successor(r.GetLastReply()) == number:
		return m.send(ctx)
	case r.GetLastReply() != number:
		return nil, hadoopyarn.Exception("InvalidApplicationMasterRequestException",
			fault.Invalid.Errorf("the last response had the id %d, not %d", number, r.GetLastReply()))
	}
	m.collect()
	if err := m.pass(r); err != nil {
		return nil, m.rebuff(err)
	}
	m.awaitNews(ctx)
	if refused := m.refused; len(refused) > 0 { // the rest of the news keeps
		m.refused = nil
		for _, refusal := range refused {
			m.asks.repeat(refusal.Ask) // MapReduce swallows the exception, and would wait for ever if it came only once
		}
		return nil, m.rebuff(fault.NoRoom.Errorf("%s", refused[0].Reason))
	}
	if len(r.Asks) > 0 {
		m.rebuffs = 0
	}
	m.last = m.reply()
	return m.send(ctx)
}

// send returns the last reply, once its news are stored.
func (m *master) send(ctx context.Context) (*hadooppb.AllocateReply, error) {
	if !m.stored && len(m.told.Granted)+len(m.told.Exited) > 0 {
		if err := m.store(ctx, m.told); err != nil {
			return nil, err
		}
	}
	m.stored = true
	return m.last, nil
}

// hopeless is the refusal of a master that takes no notice of refusals.
type hopeless struct{ error }

func (m *master) rebuff(why error) error {
	if m.rebuffs++; m.rebuffs >= maxRebuffs {
		return hopeless{why}
	}
	return hadoopyarn.Exception(invalidAsk, why)
}

// pass hands a poll's changes to the session.
func (m *master) pass(r *hadooppb.AllocateRequest) error {
	if len(r.Resizes)+len(r.ConstrainedAsks) > 0 {
		return fault.Unsupported.Errorf("containers cannot be resized, nor asked for with placement constraints")
	}
	if err := m.asks.set(r.Asks, r.Blacklist); err != nil {
		return err
	}
	update := &yarnpb.MasterUpdate{Asks: m.asks.changes(m.granted), Heard: m.told.GetExited()}
	for _, id := range r.Release {
		update.Release = append(update.Release, hadoopyarn.ContainerOf(id).String())
	}
	if progress := min(r.GetProgress(), 1); progress >= 0 && progress != m.progress { // which leaves out NaN
		m.progress, update.Status = progress, &yarnpb.Status{Progress: progress}
	}
	return m.Update(update)
}

func (m *master) collect() {
	for _, news := range m.News.Drain() {
		m.granted, m.exited, m.refused = append(m.granted, news.Granted...), append(m.exited, news.Exited...), append(m.refused, news.Refused...)
		m.reclaimed = append(m.reclaimed, news.Reclaimed...)
	}
}

func (m *master) awaitNews(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, grantPatience)
	defer cancel()
	for m.collect(); m.asks.areOpen() && len(m.granted)+len(m.exited)+len(m.refused) == 0 && ctx.Err() == nil; m.collect() {
		select {
		case <-m.News.Ready():
		case <-ctx.Done():
		}
	}
}

// reply empties the news into a reply.
func (m *master) reply() *hadooppb.AllocateReply {
	outlook := m.Outlook() // which waits for the scheduler to end its round, so that this has all of that round's grants
	m.collect()
	reply := &hadooppb.AllocateReply{
		Number: new(successor(m.last.GetNumber())), Headroom: hadoopyarn.Resource(outlook.Headroom), Priority: hadoopyarn.Priority(m.priority),
		Nodes: new(int32(outlook.Hosts)), // masters blacklist hosts, and stop doing so at a share of this
	}
	m.told, m.stored = &yarnpb.News{AfterReply: m.last.GetNumber()}, false
	hasToken := map[string]bool{}
	for _, grant := range m.granted {
		c, container := grant.Container, hadoopyarn.Container(grant)
		m.told.Granted = append(m.told.Granted, c.Id)
		container.RequestId, m.sizes[c.Id] = new(m.asks.meet(c)), c.Size
		if reply.Granted = append(reply.Granted, container); !hasToken[c.Node] {
			reply.NodeTokens, hasToken[c.Node] = append(reply.NodeTokens, hadoopyarn.NodeToken(grant)), true
		}
	}
	exits := min(len(m.exited), maxExits)
	for _, exit := range m.exited[:exits] {
		reply.Exited, m.told.Exited = append(reply.Exited, hadoopyarn.Status(exit)), append(m.told.Exited, exit.Container)
		delete(m.sizes, exit.Container)
	}
	for _, address := range outlook.Gone {
		if !slices.Contains(m.gone, address) { // as LOST in any case, since Hadoop 2.7 cannot read SHUTDOWN
			reply.ChangedNodes = append(reply.ChangedNodes, nodeReport(&yarnpb.NodeReport{Node: &yarnpb.Node{Address: address}, State: yarnpb.NodeReport_LOST}))
		}
	}
	reply.Preemption = m.preemption()
	m.granted, m.exited, m.reclaimed, m.gone = nil, m.exited[exits:], nil, outlook.Gone
	return reply
}

func (m *master) preemption() *hadooppb.AllocateReply_Preemption {
	if len(m.reclaimed) == 0 {
		return nil
	}
	contract := new(hadooppb.AllocateReply_Preemption_Contract)
	for _, id := range m.reclaimed {
		contract.Victims = append(contract.Victims, &hadooppb.AllocateReply_Preemption_Victim{Id: hadoopyarn.ContainerID(id)})
		if size := m.sizes[id]; size != nil {
			contract.Amounts = append(contract.Amounts, &hadooppb.AllocateReply_Preemption_Amount{Request: &hadooppb.ResourceRequest{
				Priority: hadoopyarn.Priority(0), Location: new(yarn.AnyLocation), Size: hadoopyarn.Resource(size), Count: new(int32(1)),
			}})
		}
	}
	return &hadooppb.AllocateReply_Preemption{Contract: contract}
}
