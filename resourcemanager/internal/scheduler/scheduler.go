// Package scheduler decides which application gets which node's room.
//
// It does no I/O and reads no clock: tell it of nodes, asks and releases, then call Schedule and carry out what that returns.
//
// Room goes to the queue that is furthest below its guarantee, there to the application with the smallest dominant share
// (order.go), as far as limits allow (limits.go), and on a node that the ask prefers if one comes free soon (locality.go).
// The cost of a placement hardly depends on the number of nodes (pool.go) or of applications. While asks wait, a periodic
// review claims room for those that would starve (review.go), by first call on gaps (laggards.go), reservation or preemption.
// An ask that could never be met is refused (refusal.go), and any other that is left waiting has a reason (reasons.go).
package scheduler

import (
	"time"

	"github.com/gdfs/gdfs/internal/capacity"
)

// Scheduler holds the state of one cluster. It is not safe for concurrent use.
type Scheduler struct {
	plan   *capacity.Plan
	root   *queue
	queues map[string]*queue // by path
	leaves []*queue

	nodes        map[string]*node
	places       map[string]*place // hosts and racks that have nodes or are wanted
	open         pool              // the nodes that are not closed, by their room
	all          pool              // by their capacity
	whole, offer Resource          // the capacity of all nodes, and of the open ones, which is what shares are shares of
	resized      bool              // offer or the plan has changed since the queues were measured
	departed     []*node           // closed, but still in all and whole, since they may be back
	firstCame    bool              // to an empty cluster, and settled has yet to be put off
	settled      time.Time         // from when the nodes that there are count as all

	apps    map[string]*app
	arrived []*app
	serial  uint64 // of nodes, places, applications and placements

	round        uint64  // of serving; a line or queue that has nothing to offer is marked with it
	sizes        []sized // of all lines
	aside        []*demand
	sleepers     heap[sleeper]
	rackSleepers []*demand // those of them that wait for a rack
	gained       []*node   // have more room than has been announced
	fresh        []*demand // opened since the last Schedule

	claims         bag[*claim]
	ripe           []*node // whose claims may have their room
	reservations   int
	gaps           []Resource   // the room of nodes just after a container has ended, since the last review
	leastLaggard   Resource     // no more than the size of any demand that lags
	unchoosy       []*demand    // those that lag and prefer no place
	victims        []*Placement // of the last review
	ranking        heap[donor]  // scratch space of donors, whose iterations must not nest
	planning       bool         // a review is under way, and shares count what it has decided so far
	nextReview     time.Time
	nextDeepSearch time.Time
	nextNotices    time.Time

	calls    uint64     // of Schedule that have returned, counted from 1
	leftOver []Resource // by the last; no node had room that none of these holds
	now      time.Time  // of the latest Schedule
	outcome  Outcome
	touched  int32 // keeps the loads that only fill the cache from being optimized away
}

// Outcome is what the caller of Schedule must do.
type Outcome struct {
	Placed    []*Placement
	Reclaimed []*Placement // their masters are to be told that they will be preempted
	Preempted []*Placement // they are to be stopped, and then released
	Refused   []Refusal
	Notices   []Notice
	Again     time.Time // if not zero, when to call Schedule even if nothing happens
}

// New returns a scheduler without nodes.
func New(plan *capacity.Plan) *Scheduler {
	s := &Scheduler{calls: 1, nodes: map[string]*node{}, places: map[string]*place{}, apps: map[string]*app{}}
	s.Configure(plan)
	return s
}

func (s *Scheduler) nextSerial() uint64 {
	s.serial++
	return s.serial
}

// Schedule places all that it can.
func (s *Scheduler) Schedule(now time.Time) Outcome {
	s.now, s.outcome = now, Outcome{}
	s.dateNodes()
	s.measure()
	s.openFresh()
	s.wakeImpatient()
	s.placeAll()
	if s.reviewIsDue() {
		s.review()
		s.placeAll()
	}
	s.planReview()
	s.notify()
	if len(s.sleepers.items) > 0 {
		s.callAgain(s.sleepers.items[0].sleepsUntil)
	}
	s.calls, s.leftOver = s.calls+1, s.open.appendTops(s.leftOver[:0])
	return s.outcome
}

func (s *Scheduler) callAgain(at time.Time) {
	if s.outcome.Again.IsZero() || at.Before(s.outcome.Again) {
		s.outcome.Again = at
	}
}
