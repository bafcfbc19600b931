// Package chronicle sums up the attempts of a job of any size in a few tens of kilobytes, for its page.
package chronicle

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/gdfs/gdfs/internal/yarn"
	"github.com/gdfs/gdfs/proto/mrpb"
)

const (
	// MaxSize is the room that any job's chronicle gets.
	MaxSize = 64 << 10

	maxAttempts = 1000
	maxLoads    = 101 // odd, so that the median is among them
	maxNotes    = 60
	maxNote     = 200 // bytes

	// A straggler has worked for twice as long as the median attempt of its phase, and for a second more.
	stragglerFactor = 2
	stragglerMs     = 1000
)

// Entry is an attempt as whoever watches the job notes it down.
type Entry struct {
	Reduce, Backup  bool
	Task, Number    int32
	State           mrpb.Attempt_State
	Locality        mrpb.Attempt_Locality
	Node, Container string
	Start, End      int64 // Unix milliseconds; the end of one that runs is now
	Input           int64 // bytes
	note            string
}

// Conclude notes how an attempt has ended, which may undo its success. It does nothing to a nil entry.
func (e *Entry) Conclude(state mrpb.Attempt_State, why string) {
	if e != nil {
		e.State, e.note = state, clip(why, maxNote)
	}
}

func clip(text string, most int) string {
	if len(text) > most {
		return text[:most] + "…"
	}
	return text
}

// Write returns the chronicle of entries that are in the order of their starts. It adds to base, which has the counters and
// the settings, as many attempts as fit into room bytes. allMapsDone says whether reduces have all that they wait for.
func Write(base *mrpb.Chronicle, entries []*Entry, allMapsDone bool, room int) *mrpb.Chronicle {
	if len(entries) == 0 {
		return base
	}
	s := survey(entries, allMapsDone)
	base.LengthMs, base.MapsEndedMs, base.AllAttempts = s.ended-s.began, s.mapsEnded-s.began, int32(len(entries))
	base.Loads, base.AllLoads = loads(entries)
	for most := maxAttempts; ; most = most * 3 / 4 {
		if s.fill(base, s.choose(most)); most == 0 || proto.Size(base) <= room {
			return base
		}
	}
}

// overview is what can be said only of all entries together.
type overview struct {
	entries                 []*Entry
	began, mapsEnded, ended int64
	usual                   map[bool]int64 // the median work of a map, and of a reduce, that has succeeded
}

func survey(entries []*Entry, allMapsDone bool) *overview {
	s := &overview{entries: entries, began: entries[0].Start, usual: map[bool]int64{}}
	s.mapsEnded, s.ended = s.began, s.began
	for _, e := range entries {
		if s.began, s.ended = min(s.began, e.Start), max(s.ended, e.End); !e.Reduce && e.State == mrpb.Attempt_SUCCEEDED {
			s.mapsEnded = max(s.mapsEnded, e.End)
		}
	}
	if !allMapsDone {
		s.mapsEnded = s.ended
	}
	for _, reduce := range []bool{false, true} {
		var times []int64
		for _, e := range entries {
			if e.Reduce == reduce && e.State == mrpb.Attempt_SUCCEEDED {
				times = append(times, s.work(e))
			}
		}
		if slices.Sort(times); len(times) > 1 {
			s.usual[reduce] = times[(len(times)-1)/2]
		}
	}
	return s
}

// work is an attempt's time, less that in which it has waited for maps.
func (s *overview) work(e *Entry) int64 {
	if e.Reduce {
		return max(0, e.End-max(e.Start, s.mapsEnded))
	}
	return e.End - e.Start
}

func (s *overview) straggles(e *Entry) bool {
	usual, known := s.usual[e.Reduce]
	return known && e.State != mrpb.Attempt_FAILED && s.work(e) > max(stragglerFactor*usual, usual+stragglerMs)
}

// The kinds of attempt, from the most telling to the least.
const (
	failed = iota
	straggling
	running
	killed
	plainReduce
	plainMap
	kinds
)

func (s *overview) kindOf(e *Entry) int {
	switch {
	case e.State == mrpb.Attempt_FAILED:
		return failed
	case s.straggles(e):
		return straggling
	case e.State == mrpb.Attempt_RUNNING:
		return running
	case e.State == mrpb.Attempt_KILLED:
		return killed
	case e.Reduce:
		return plainReduce
	}
	return plainMap
}

// choose gives each kind half of the places that are left, or more if the kinds after it need less.
func (s *overview) choose(places int) (chosen []*Entry) {
	var byKind [kinds][]*Entry
	for _, e := range s.entries {
		kind := s.kindOf(e)
		byKind[kind] = append(byKind[kind], e)
	}
	slices.SortStableFunc(byKind[straggling], func(a, b *Entry) int { return cmp.Compare(s.work(b), s.work(a)) }) // thin keeps the first
	later := len(s.entries)
	for _, some := range byKind {
		later -= len(some)
		left := places - len(chosen)
		chosen = append(chosen, thin(some, max(left/2, left-later))...)
	}
	return chosen
}

// thin returns at most that many items, at even steps from the first to the last.
func thin[T any](items []T, most int) (some []T) {
	if len(items) <= most {
		return items
	}
	for i := range most {
		some = append(some, items[i*(len(items)-1)/max(1, most-1)])
	}
	return some
}

// table gives texts numbers.
type table struct {
	texts   []string
	numbers map[string]int32
}

// index returns -1 for a new text if there are as many as there may be.
func (t *table) index(text string, most int) int32 {
	if _, known := t.numbers[text]; !known && len(t.texts) >= most {
		return -1
	} else if !known {
		t.numbers[text], t.texts = int32(len(t.texts)), append(t.texts, text)
	}
	return t.numbers[text]
}

func (s *overview) fill(c *mrpb.Chronicle, chosen []*Entry) {
	nodes, notes := table{numbers: map[string]int32{}}, table{numbers: map[string]int32{}}
	c.Attempts = nil
	for _, e := range chosen {
		id, _ := yarn.ParseContainer(e.Container) // without one, there is only no link to its logs
		a := &mrpb.Attempt{
			Reduce: e.Reduce, Task: e.Task, Number: e.Number, State: e.State, Locality: e.Locality, Backup: e.Backup, Straggler: s.straggles(e),
			StartMs: e.Start - s.began, TookMs: max(0, e.End-e.Start), InputBytes: e.Input,
			Node: nodes.index(e.Node, len(chosen)), Master: id.Attempt.Number, Epoch: id.Epoch, Container: id.Number,
		}
		if e.note != "" {
			a.Note = 1 + notes.index(e.note, maxNotes)
		}
		c.Attempts = append(c.Attempts, a)
	}
	slices.SortStableFunc(c.Attempts, func(a, b *mrpb.Attempt) int {
		return cmp.Or(cmp.Compare(a.StartMs, b.StartMs), cmp.Compare(a.Task, b.Task), cmp.Compare(a.Number, b.Number))
	})
	c.Nodes, c.Notes = nodes.texts, notes.texts
}

// loads counts reduces that run too, since the one with too much to do is the last to end.
func loads(entries []*Entry) (some []*mrpb.Load, all int32) {
	fetched := map[int32]int64{}
	for _, e := range entries {
		if e.Reduce && (e.State == mrpb.Attempt_SUCCEEDED || e.Input > 0) {
			fetched[e.Task] = max(fetched[e.Task], e.Input)
		}
	}
	ranked := slices.SortedFunc(maps.Keys(fetched), func(a, b int32) int { return cmp.Or(cmp.Compare(fetched[b], fetched[a]), cmp.Compare(a, b)) })
	for _, task := range thin(ranked, maxLoads) {
		some = append(some, &mrpb.Load{Task: task, Bytes: fetched[task]})
	}
	return some, int32(len(ranked))
}
