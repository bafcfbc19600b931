package scheduler

import (
	"slices"
	"time"
)

// maxRenewals is how often a demand's patience begins anew because others have used the room that it declined.
const maxRenewals = 4

type patience struct {
	declined    time.Time // when it first let room pass; zero while it does not wait
	sleepsUntil time.Time
	renewals    int
}

// sleeper is a demand that is out of its line until a place that it wants has room, or its patience ends.
type sleeper struct{ *demand }

func (s sleeper) before(o sleeper) bool { return s.sleepsUntil.Before(o.sleepsUntil) }

// nearest returns the node for a demand's next container, at worst the roomiest of all. If it would rather wait, it is put to sleep.
func (s *Scheduler) nearest(d *demand, roomiest *node, shunned func(*node) bool) *node {
	s.weedHopes(d)
	if n := d.onHost(shunned); n != nil {
		d.patience = patience{}
		return n
	}
	var wait time.Duration
	if s.isWorthAwaiting(&d.hosts, d.Size, shunned) {
		if wait = s.plan.LocalityDelay; s.sleep(d, wait) {
			return nil
		}
	}
	if n := s.inRack(d, shunned); n != nil {
		if wait == 0 {
			d.patience = patience{}
		}
		return n
	}
	if s.isWorthAwaiting(&d.racks, d.Size, shunned) && s.sleep(d, wait+s.plan.LocalityDelay) {
		s.rackSleepers = append(s.rackSleepers, d)
		d.awaitsRack = true
		return nil
	}
	return roomiest
}

func (s *Scheduler) isWorthAwaiting(w *wishes, size Resource, shunned func(*node) bool) bool {
	if w.worthy != nil && w.worthy.isWorthAwaiting(size, shunned) {
		return true
	}
	if w.vain != s.calls {
		for p := range w.places() {
			if p.isWorthAwaiting(size, shunned) {
				w.worthy = p
				return true
			}
		}
	}
	w.vain = s.calls
	return false
}

// sleep reports whether a demand has waited for less than it may.
func (s *Scheduler) sleep(d *demand, patience time.Duration) bool {
	if d.declined.IsZero() {
		d.declined = s.now
	}
	if s.now.Sub(d.declined) >= patience {
		return false
	}
	s.withdraw(d)
	d.sleeping, d.sleepsUntil = true, d.declined.Add(patience)
	s.sleepers.add(sleeper{d})
	return true
}

func (s *Scheduler) endSleep(d *demand) {
	if s.sleepers.remove(d.at); d.awaitsRack {
		s.rackSleepers = slices.DeleteFunc(s.rackSleepers, func(other *demand) bool { return other == d })
	}
	d.sleeping, d.awaitsRack = false, false
}

func (s *Scheduler) wake(d *demand) {
	if d.sleeping {
		s.lineUp(d)
	}
}

func (s *Scheduler) wakeRackSleepers(rack *place) {
	for _, d := range slices.Backward(s.rackSleepers) {
		if d.racks.count(rack) > 0 {
			s.wake(d)
		}
	}
}

// wakeImpatient ends the sleep of those whose patience has.
func (s *Scheduler) wakeImpatient() {
	for len(s.sleepers.items) > 0 && !s.sleepers.items[0].sleepsUntil.After(s.now) {
		d := s.sleepers.items[0].demand
		s.wake(d)
		s.renewPatience(d)
	}
}

// renewPatience has a demand wait again if the room that it declined has been used, since then waiting has wasted nothing.
func (s *Scheduler) renewPatience(d *demand) {
	ended := !d.sleeping && !d.declined.IsZero() && s.now.Sub(d.declined) >= s.plan.LocalityDelay
	if ended && d.renewals < maxRenewals && s.open.roomiest(d.Size, nil) == nil {
		d.patience = patience{renewals: d.renewals + 1}
	}
}
