// Package wake lets goroutines wait for each other without polling.
package wake

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// Signal tells any number of waiters that something has changed. The zero value is ready to use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next Broadcast closes. Take it before looking at the state.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Broadcast wakes all who wait.
func (s *Signal) Broadcast() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Until waits until holds returns true, asking again after each Broadcast. It gives up, and returns false,
// when ctx ends or patience runs out.
func (s *Signal) Until(ctx context.Context, patience time.Duration, holds func() bool) bool {
	if holds() {
		return true
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		changed := s.Next()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// Queue hands items from any number of producers, who never block, to one consumer, who takes all that wait.
// That is how this program batches: whatever arrives during one send or sync shares the next.
type Queue[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{ready: make(chan struct{}, 1)} }

// Push adds items.
func (q *Queue[T]) Push(items ...T) {
	if len(items) == 0 {
		return
	}
	q.mu.Lock()
	q.items = append(q.items, items...)
	q.mu.Unlock()
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// Ready yields after a Push. The Drain that follows may still find nothing.
func (q *Queue[T]) Ready() <-chan struct{} { return q.ready }

// Drain removes and returns all items.
func (q *Queue[T]) Drain() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = nil
	return items
}

// Take waits for at least one item and drains the queue. It returns nil when ctx ends.
func (q *Queue[T]) Take(ctx context.Context) []T {
	for {
		select {
		case <-q.ready:
			if items := q.Drain(); len(items) > 0 {
				return items
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// Gather is Take for a consumer whose batches cost far more than their items. Producers tend to wake together, and the first
// would hand its thread straight to the consumer. So this lets those that can run go first, for as long as that adds items.
func (q *Queue[T]) Gather(ctx context.Context) []T {
	items := q.Take(ctx)
	for yields := 0; items != nil && yields < maxYields; yields++ {
		runtime.Gosched()
		more := q.Drain()
		if items = append(items, more...); len(more) == 0 {
			break
		}
	}
	return items
}

// maxYields keeps a steady flow from holding up the items that have been gathered.
const maxYields = 4

// Sleep waits for d, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
