package capacity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gdfs/gdfs/internal/fault"
)

const mappingsKey = prefix + "queue-mappings"

// Submitter is a user and their groups, the primary one first.
type Submitter struct {
	User   string
	Groups []string
}

// acl is "user,user group,group", where * is everybody and a space nobody.
type acl struct {
	everybody     bool
	users, groups []string
}

func parseACL(text string, open bool) acl {
	users, groups, _ := strings.Cut(strings.Trim(text, "\r\n\t"), " ")
	if strings.ContainsAny(text, "\r\n") { // it is indented on a line of its own
		users, groups, _ = strings.Cut(strings.TrimSpace(text), " ")
	}
	names := func(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }
	return acl{text == "" && open || strings.TrimSpace(text) == "*", names(users), names(groups)}
}

// Admits reports whether the list of a queue, or of one above it, has the submitter.
func (q *Queue) Admits(who Submitter) bool {
	a := q.submitters
	return a.everybody || slices.Contains(a.users, who.User) ||
		slices.ContainsFunc(who.Groups, func(group string) bool { return slices.Contains(a.groups, group) }) ||
		q.Parent != nil && q.Parent.Admits(who)
}

// mapping is "u:user:queue" or "g:group:queue".
type mapping struct {
	ofGroup     bool
	name, queue string
}

func (r *reader) mappings(p *Plan) (all []mapping) {
	for _, text := range r.list(mappingsKey) {
		parts := strings.Split(text, ":")
		if len(parts) != 3 || parts[0] != "u" && parts[0] != "g" || slices.Contains(parts, "") {
			r.fail(mappingsKey, "cannot have %q: give u:USER:QUEUE or g:GROUP:QUEUE", text)
			return nil
		}
		m := mapping{parts[0] == "g", parts[1], parts[2]}
		if !strings.Contains(m.queue, "%") {
			if _, err := p.Leaf(m.queue); err != nil {
				r.fail(mappingsKey, "has %q, but %v", text, err)
			}
		}
		all = append(all, m)
	}
	return all
}

// targets returns the names of the queues to which a mapping would send a submitter.
func (m mapping) targets(who Submitter) (names []string) {
	if m.ofGroup && !slices.Contains(who.Groups, m.name) || !m.ofGroup && m.name != who.User && m.name != "%user" {
		return nil
	}
	primary, secondary := "", []string{""}
	if len(who.Groups) > 0 {
		primary, secondary = who.Groups[0], append(secondary, who.Groups[1:]...)
	}
	for _, group := range secondary {
		names = append(names, strings.NewReplacer("%user", who.User, "%primary_group", primary, "%secondary_group", group).Replace(m.queue))
	}
	return names
}

// Leaf returns the queue for applications that has a path, or alone has a name or the last parts of a path.
func (p *Plan) Leaf(name string) (*Queue, error) {
	var leaves []string
	var found []*Queue
	problem := "there is no queue %q"
	for q := range p.Root.All() {
		matches := strings.HasSuffix("."+q.Path, "."+name)
		if q.IsLeaf() {
			if leaves = append(leaves, q.Path); matches {
				found = append(found, q)
			}
		} else if matches {
			problem = "the queue %q holds other queues, not applications"
		}
	}
	if len(found) == 1 {
		return found[0], nil
	} else if len(found) > 1 {
		problem = "several queues are called %q"
	}
	return nil, fault.Invalid.Errorf(problem+"; the queues are %s", name, strings.Join(leaves, ", "))
}

// Place returns the queue that takes a submission for the one named, which may be none.
func (p *Plan) Place(name string, who Submitter) (*Queue, error) {
	name = cmp.Or(name, defaultQueue)
	if name == defaultQueue || p.mappingsOverride {
		name = cmp.Or(p.mapped(who), name)
	}
	q, err := p.Leaf(name)
	switch {
	case err != nil:
		return nil, err
	case q.Stopped:
		stopped := q
		for stopped.Parent != nil && stopped.Parent.Stopped {
			stopped = stopped.Parent
		}
		return nil, fault.Invalid.Errorf("the queue %s is stopped (%s); %s", q.Path, stopped.Key(StateKey), p.choices(who))
	case !q.Admits(who):
		return nil, fault.Permission.Errorf("%s may not submit to the queue %s (%s); %s", who.User, q.Path, q.Key(submittersKey), p.choices(who))
	}
	return q, nil
}

// mapped returns the path that the first mapping which leads to a queue gives.
func (p *Plan) mapped(who Submitter) string {
	for _, m := range p.mappings {
		for _, name := range m.targets(who) {
			if q, err := p.Leaf(name); err == nil {
				return q.Path
			}
		}
	}
	return ""
}

func (p *Plan) choices(who Submitter) string {
	var open []string
	for q := range p.Root.All() {
		if q.IsLeaf() && !q.Stopped && q.Admits(who) {
			open = append(open, q.Path)
		}
	}
	if len(open) == 0 {
		return "no queue is open to " + who.User
	}
	return "the queues open to " + who.User + " are " + strings.Join(open, ", ")
}
