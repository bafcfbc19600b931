package resourcemanager

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/gdfs/gdfs/internal/replicated"
	"github.com/gdfs/gdfs/internal/token"
	"github.com/gdfs/gdfs/internal/wake"
	"github.com/gdfs/gdfs/proto/yarnpb"
	"github.com/gdfs/gdfs/resourcemanager/internal/scheduler"
)

// leader is a resource manager during one term of leadership.
type leader struct {
	*manager
	term    *replicated.Term
	ids     *yarnpb.Term
	began   time.Time
	changed wake.Signal // fires when nodes, asks or containers may have changed

	excluding  sync.Mutex   // is held while a change to excluded is stored; take it before mu
	refreshing sync.RWMutex // likewise for the queues, which meanwhile take no application

	mu           sync.Mutex // guards the rest, and every node, container and application; never held over I/O
	scheduler    *scheduler.Scheduler
	nodes        map[string]*node
	departed     map[string]*yarnpb.NodeReport
	excluded     map[string]int64 // as in yarnpb.Exclusions
	age          time.Duration    // of the term, in ticks of expire
	recovered    bool             // the nodes that an earlier leader had are no longer waited for
	containers   map[string]*container
	running      map[string]*application
	ended        map[string]*application
	endedInOrder []string
	preparing    map[string]int // calls of Prepare, by application
	lastSequence int64

	signer token.Signer // needs no lock
}

func (m *manager) lead(term *replicated.Term) error {
	l := &leader{
		manager: m, term: term, began: time.Now(),
		nodes: map[string]*node{}, containers: map[string]*container{}, running: map[string]*application{}, ended: map[string]*application{},
		preparing: map[string]int{}, departed: map[string]*yarnpb.NodeReport{},
	}
	if err := l.store(&yarnpb.Command{Change: &yarnpb.Command_BeginTerm{BeginTerm: true}}); err != nil {
		return err
	}
	if err := l.beginSigning(); err != nil {
		return err
	}
	stored, err := m.load()
	if err != nil {
		return err
	}
	l.ids, l.excluded = stored.term, stored.exclusions.DeadlineMs
	plan, err := l.firstQueues(stored)
	if err != nil {
		return err
	}
	l.scheduler = scheduler.New(plan)
	l.callRoll(stored.nodes)
	records := stored.applications
	// Those that run keep their places in the queue, and those that have ended are forgotten in that order.
	slices.SortStableFunc(records, func(a, b *yarnpb.Application) int {
		return cmp.Or(cmp.Compare(a.FinishedMs, b.FinishedMs), cmp.Compare(a.SubmittedMs, b.SubmittedMs))
	})
	defer l.lock()()
	for _, record := range records {
		if err := l.admit(record, true); err != nil {
			return err
		}
	}
	m.leader.Store(l)
	term.Go(l.scheduleLoop)
	term.Go(l.expire)
	term.Go(l.followRevocations)
	return nil
}

// lock is for changes: its unlock also wakes the scheduler.
func (l *leader) lock() (unlock func()) {
	l.mu.Lock()
	return func() {
		l.mu.Unlock()
		l.changed.Broadcast()
	}
}

func resourceOf(r *yarnpb.Resource) scheduler.Resource {
	return scheduler.Resource{MemoryMB: r.GetMemoryMb(), Cores: r.GetVcores()}
}
