package mr

import "sync/atomic"

// Pulse lets a task show that it is getting somewhere, at the cost of one load for each record.
// The worker asks for a beat now and then, and the task gives it when it next moves.
type Pulse struct {
	due    atomic.Bool
	OnBeat func() // runs on the task's goroutine
}

// Ask asks for a beat.
func (p *Pulse) Ask() { p.due.Store(true) }

// Beat says that the task has moved.
func (p *Pulse) Beat() {
	if p.due.Load() {
		p.give()
	}
}

func (p *Pulse) give() {
	p.due.Store(false)
	p.OnBeat()
}
