package scheduler

import (
	"cmp"
	"slices"
)

// line is the demands of one queue for one size, the most deserving first.
// What stops the first for its size stops them all, so a full cluster costs a look at each line, not at each application.
type line struct {
	size   Resource
	master bool
	heap[*demand]
	blocked uint64 // the round in which it could not move
	failure
}

// standing is where an open demand is: in a line, among the sleepers, or set aside.
type standing struct {
	line                 *line
	sleeping, awaitsRack bool
	appPriority          int32 // a copy, since following the pointer would miss the cache
	at                   int
	share                float64 // of its application, when it was last ranked; 0 in a queue that is first come, first served
}

func (d *demand) moveTo(index int) { d.at = index }

func (d *demand) before(o *demand) bool {
	switch {
	case d.appPriority != o.appPriority:
		return d.appPriority > o.appPriority
	case d.share != o.share:
		return d.share < o.share
	case d.app != o.app:
		return d.app.serial < o.app.serial
	default:
		return d.Priority < o.Priority
	}
}

// compare is negative if a deserves room more than b, and 0 if only chance or arrival parts them.
func (s *Scheduler) compare(a, b *app) int {
	if x, y := fork(a.queue, b.queue); x != y {
		return cmp.Compare(s.level(x), s.level(y))
	}
	if a.queue.FIFO {
		return seniority(a, b)
	}
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(s.share(&a.account), s.share(&b.account)))
}

func seniority(a, b *app) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.serial, b.serial))
}

func (s *Scheduler) rank(a *app) float64 {
	if a.queue.FIFO {
		return 0
	}
	return s.share(&a.account)
}

// rerank follows a change in an application's share.
func (s *Scheduler) rerank(a *app) {
	share := s.rank(a)
	for _, d := range a.demands {
		if d.line != nil && d.share != share {
			d.share = share
			d.line.settle(d, d.at)
		}
	}
}

func (s *Scheduler) rerankAll() {
	for _, a := range s.arrived {
		s.rerank(a)
	}
}

// lineUp puts a demand in its line, if it is open and not there yet.
func (s *Scheduler) lineUp(d *demand) {
	if d.total == 0 || d.line != nil {
		return
	}
	s.withdraw(d)
	q := d.app.queue
	i := slices.IndexFunc(q.lines, func(l *line) bool { return l.size == d.Size && l.master == d.Master })
	if i < 0 {
		i, q.lines = len(q.lines), append(q.lines, &line{size: d.Size, master: d.Master})
		s.countLines(d.Size, +1)
	}
	d.line, d.share = q.lines[i], s.rank(d.app)
	d.line.add(d)
}

func (s *Scheduler) withdraw(d *demand) {
	if d.sleeping {
		s.endSleep(d)
	} else if l, q := d.line, d.app.queue; l != nil {
		if l.remove(d.at); len(l.items) == 0 {
			q.lines = slices.DeleteFunc(q.lines, func(other *line) bool { return other == l })
			s.countLines(l.size, -1)
		}
	}
	d.line = nil
}

// sized counts the lines of one size.
type sized struct {
	Resource
	lines int
}

func (s *Scheduler) countLines(size Resource, change int) {
	i := slices.IndexFunc(s.sizes, func(other sized) bool { return other.Resource == size })
	if i < 0 {
		i, s.sizes = len(s.sizes), append(s.sizes, sized{Resource: size})
	}
	if s.sizes[i].lines += change; s.sizes[i].lines == 0 {
		s.sizes = slices.Delete(s.sizes, i, i+1)
	}
}

// setAside lets those behind a demand pass, until serve ends.
func (s *Scheduler) setAside(d *demand) {
	s.withdraw(d)
	s.aside = append(s.aside, d)
}

// serve hands the most deserving demand whose line can move to try, while there is one and more holds. That must bring each nearer to an end.
func (s *Scheduler) serve(more func() bool, canMove func(*demand) bool, try func(*demand)) (someWereSetAside bool) {
	s.round++
	for next := s.root; more(); {
		d := s.first(next, canMove)
		if d == nil {
			d = s.first(s.root, canMove)
		}
		if d == nil {
			break
		}
		before := s.root.ledger
		try(d)
		if next = s.root; s.root.ledger == before {
			next = d.app.queue // nothing was granted or claimed, so it is still that queue's turn
		}
	}
	for _, d := range s.aside {
		s.lineUp(d)
	}
	someWereSetAside, s.aside = len(s.aside) > 0, nil
	return someWereSetAside
}

func (s *Scheduler) first(q *queue, canMove func(*demand) bool) (best *demand) {
	for _, l := range q.lines {
		if d := l.items[0]; l.blocked != s.round && (best == nil || d.before(best)) {
			if canMove(d) {
				best = d
			} else {
				l.blocked = s.round
			}
		}
	}
	for best == nil {
		child := s.lowest(q.children)
		if child == nil {
			q.exhausted = s.round
			return nil
		}
		best = s.first(child, canMove)
	}
	return best
}

// lowest returns the queue that is furthest below its guarantee, of those that may have something to place.
func (s *Scheduler) lowest(queues []*queue) (lowest *queue) {
	least := 0.0
	for _, q := range queues {
		if q.exhausted == s.round || q.wanted == nothing {
			continue
		}
		if level := s.level(q); lowest == nil || level < least || level == least && q.Guarantee > lowest.Guarantee {
			lowest, least = q, level
		}
	}
	return lowest
}
