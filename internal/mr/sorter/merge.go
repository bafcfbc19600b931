package sorter

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/gdfs/gdfs/internal/word"
)

// merger yields the records of several segments in order. It is a tournament tree in which each node remembers
// the loser of its match, so moving on costs one comparison for each level.
type merger struct {
	top *Reader // stands at the least record; nil at the end
	err error

	sources  []*Reader
	prefixes []uint64 // of each source's key, or exhausted
	losers   []int    // of the matches at nodes 1 and up; the children of node n are 2n and 2n+1, and source i is node len(sources)+i
	winner   int
}

// exhausted is above every prefix.
const exhausted = math.MaxUint64

func newMerger(sources []*Reader) *merger {
	m := &merger{sources: sources, prefixes: make([]uint64, len(sources)), losers: make([]int, len(sources))}
	if len(sources) > 0 {
		for i := range sources {
			m.advance(i)
		}
		m.crown(m.play(1))
	}
	return m
}

func (m *merger) advance(i int) {
	if source := m.sources[i]; source.Next() {
		m.prefixes[i] = prefixOf(source.Key())
	} else if m.prefixes[i] = exhausted; m.err == nil {
		m.err = source.Err()
	}
}

// play returns the winner below a node.
func (m *merger) play(node int) int {
	if node >= len(m.sources) {
		return node - len(m.sources)
	}
	a, b := m.play(2*node), m.play(2*node+1)
	if m.before(b, a) {
		a, b = b, a
	}
	m.losers[node] = b
	return a
}

func (m *merger) before(a, b int) bool {
	if m.prefixes[a] != m.prefixes[b] {
		return m.prefixes[a] < m.prefixes[b]
	}
	if prefix := m.prefixes[a]; prefix != exhausted && continues(prefix) {
		if order := bytes.Compare(m.sources[a].Key(), m.sources[b].Key()); order != 0 {
			return order < 0
		}
	}
	return a < b
}

func (m *merger) crown(winner int) {
	if m.winner, m.top = winner, m.sources[winner]; m.prefixes[winner] == exhausted || m.err != nil {
		m.top = nil
	}
}

func (m *merger) next() {
	m.advance(m.winner)
	m.replay()
}

// replay finds the new winner, once the last one has advanced.
func (m *merger) replay() {
	winner, prefixes, losers := m.winner, m.prefixes, m.losers
	least := prefixes[winner]
	for node := (len(losers) + winner) >> 1; node > 0; node >>= 1 {
		loser := losers[node]
		prefix := prefixes[loser]
		// Who wins cannot be predicted, so the two change places by a mask and not by a branch.
		_, wins := bits.Sub64(prefix, least, 0)
		if prefix == least && m.before(loser, winner) {
			wins = 1
		}
		change := (loser ^ winner) & -int(wins)
		losers[node], winner, least = loser^change, winner^change, least^(least^prefix)&-wins
	}
	m.crown(winner)
}

// Groups yields each key once, with its values as a stream.
type Groups struct {
	// Key is valid until the next call of Next.
	Key []byte
	// Together, if set, says whether a later key belongs to the group that began with Key. Otherwise only an equal one does.
	Together func(first, later []byte) bool
	// Keys and Records count what has been passed so far.
	Keys, Records int64

	merger *merger
	prefix uint64 // of Key
	taken  bool   // the merger's top has been handed out
	inside bool   // it may belong to Key
	total  int64
	files  runFiles
}

func newGroups(sources []*Reader, files runFiles) *Groups {
	g := &Groups{files: files}
	for _, source := range sources {
		g.total += source.left
	}
	g.merger = newMerger(sources)
	return g
}

// Next moves to the next key, past any values that were not read. When it returns false, see Err.
func (g *Groups) Next() bool {
	for g.inside {
		g.Value()
	}
	if g.merger.top == nil {
		return false
	}
	g.Key, g.prefix, g.inside = word.Append(g.Key[:0], g.merger.top.Key()), g.merger.prefixes[g.merger.winner], true
	g.Keys++
	return true
}

// Value returns the key's next value, which is valid until the next call.
func (g *Groups) Value() (value []byte, ok bool) {
	if !g.inside {
		return nil, false
	}
	if m := g.merger; g.taken {
		if m.advance(m.winner); !g.winnerHasKey() { // or else it wins again
			if m.replay(); m.top == nil || !g.winnerHasKey() && (g.Together == nil || !g.Together(g.Key, m.top.Key())) {
				g.taken, g.inside = false, false
				return nil, false
			}
		}
	}
	g.taken = true
	g.Records++
	return g.merger.top.Value(), true
}

func (g *Groups) winnerHasKey() bool {
	m := g.merger
	return m.prefixes[m.winner] == g.prefix && (!continues(g.prefix) || g.topHasKey())
}

func (g *Groups) topHasKey() bool { return string(g.merger.top.Key()) == string(g.Key) }

// ValueKey returns the key of the value that was last returned, and is valid as long as that.
func (g *Groups) ValueKey() []byte { return g.merger.top.Key() }

// Err returns what ended the records early, if anything did.
func (g *Groups) Err() error { return g.merger.err }

// Progress returns the fraction that has been read.
func (g *Groups) Progress() float32 {
	left := int64(0)
	for _, source := range g.merger.sources {
		left += source.left + int64(len(source.frame)-source.end)
	}
	return 1 - float32(left)/float32(max(1, g.total))
}

// Close releases the files.
func (g *Groups) Close() { g.files.close() }
