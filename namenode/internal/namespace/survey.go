package namespace

import (
	"github.com/gdfs/gdfs/internal/fault"
	"github.com/gdfs/gdfs/proto/fspb"
)

// To delete a tree, a caller must be able to remove its entries one at a time. That takes every right to each directory
// that has entries, and in a sticky one the ownership of it or of them.
//
// A command checks a small tree itself. A large one would hold up every other call, so the command changes nothing and asks
// for a survey: the leader walks the tree in short reads, and sends the command again with what it has found. That counts
// only if the tree's revision is still the same. So each change that could take the right away must call revise.

const (
	// surveyStep is how many entries a command or a read looks at.
	surveyStep = 1000

	// staleSurveyStep is how far a command goes by itself once a survey has come too late, as all would on a busy tree.
	staleSurveyStep = 20_000
)

// Surveyor walks one tree, over any number of reads.
type Surveyor struct {
	*fspb.Survey
	pending []place // the next one last
}

// place is the entries of a directory from a name on.
type place struct {
	dir  uint64
	from string
}

// NewSurveyor starts on the directory that a Result has named.
func (t Tree) NewSurveyor(dir uint64) *Surveyor {
	return &Surveyor{&fspb.Survey{Directory: dir, Revision: uint64(t.sums(dir).revision)}, []place{{dir: dir}}}
}

// Done reports whether the survey is complete.
func (s *Surveyor) Done() bool { return len(s.pending) == 0 || s.Refusal != nil }

// Step does a bounded part of the survey.
func (s *Surveyor) Step(t Tree) { s.advance(t, surveyStep) }

func (s *Surveyor) advance(t Tree, budget int) {
	for budget > 0 && !s.Done() {
		next := s.pending[len(s.pending)-1]
		s.pending = s.pending[:len(s.pending)-1]
		budget--
		if dir := t.inode(next.dir); dir != nil {
			seen, err := s.visit(t, dir, next.from, budget)
			if budget -= seen; err != nil && t.lineage(dir) != nil { // else it has been deleted since it was found
				s.Refusal = fault.Encode(err)
			}
		}
	}
}

// visit looks at no more than limit entries, and leaves the others and its subdirectories pending.
func (s *Surveyor) visit(t Tree, dir *inode, from string, limit int) (seen int, err error) {
	if err := t.require(dir, read|write|execute); err != nil {
		if t.isEmpty(dir) {
			return 0, nil
		}
		return 0, err
	}
	guarded := dir.Mode&sticky != 0 && !t.owns(dir)
	if !guarded && t.sums(dir.id).directories == 0 {
		return 0, nil
	}
	var below []place
	for name, entry := range t.tx.Scan(key(entryPrefix, dir.id), from) {
		if seen == limit {
			s.pending = append(s.pending, place{dir.id, name})
			break
		}
		seen++
		if isDirectory := entry[8] == 1; isDirectory {
			below = append(below, place{dir: decodeID(entry)})
		}
		if !guarded {
			continue
		}
		if child := t.inode(decodeID(entry)); child != nil && !t.owns(child) {
			return seen, t.mayUnlink(spot{dir, name, child})
		}
	}
	s.pending = append(s.pending, below...)
	return seen, nil
}

// mayEmpty says whether the caller could remove everything below n. If it cannot tell, it asks in result for a survey.
func (t Tree) mayEmpty(n *inode, survey *fspb.Survey, result *fspb.Result) (may bool, err error) {
	if !n.Directory || t.caller.GetSuperuser() {
		return true, nil
	}
	s := t.NewSurveyor(n.id)
	s.Step(t) // also with a survey in hand, since no revision covers the rights to n itself while it is empty
	switch {
	case s.Done() || survey == nil:
	case survey.Directory == s.Directory && survey.Revision == s.Revision:
		return survey.Refusal == nil, fault.Decode(survey.Refusal)
	default:
		s.advance(t, staleSurveyStep)
	}
	if !s.Done() {
		result.Unsurveyed = n.id
		return false, nil
	}
	return s.Refusal == nil, fault.Decode(s.Refusal)
}

// revise outdates the surveys of all trees that hold dir.
func (t Tree) revise(dir *inode) {
	for _, n := range t.lineage(dir) {
		sums := t.sums(n.id)
		sums.revision++
		t.saveSums(n.id, sums)
	}
}

// entryRevises reports whether one more entry in dir could take away somebody's right to empty a tree. Most cannot:
// the rights to a directory with entries count already, and so do those to its parent, which are usually the same.
func (t Tree) entryRevises(dir *inode) bool {
	if dir.Mode&sticky != 0 {
		return true
	}
	parent := t.parent(dir)
	return parent != nil && (dir.Mode != parent.Mode || dir.Owner != parent.Owner || dir.Group != parent.Group) && t.isEmpty(dir)
}
