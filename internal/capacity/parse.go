package capacity

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gdfs/gdfs/internal/conf"
	"github.com/gdfs/gdfs/internal/spell"
)

const prefix = "yarn.scheduler.capacity."

// The properties of a queue.
const (
	QueuesKey          = "queues"
	CapacityKey        = "capacity"
	MaximumKey         = "maximum-capacity"
	StateKey           = "state"
	UserFactorKey      = "user-limit-factor"
	UserMinimumKey     = "minimum-user-limit-percent"
	MasterShareKey     = "maximum-am-resource-percent"
	maxApplicationsKey = "maximum-applications"
	maxMemoryKey       = "maximum-allocation-mb"
	maxCoresKey        = "maximum-allocation-vcores"
	orderingKey        = "ordering-policy"
	submittersKey      = "acl_submit_applications"
	noPreemptionKey    = "disable_preemption"
	noneWithinKey      = "intra-queue-preemption.disable_preemption"
)

var (
	properties = []string{
		QueuesKey, CapacityKey, MaximumKey, StateKey, UserFactorKey, UserMinimumKey, MasterShareKey, maxApplicationsKey,
		maxMemoryKey, maxCoresKey, orderingKey, submittersKey, noPreemptionKey, noneWithinKey,
	}
	// ignoredGroups begin those of Hadoop's properties that end like ours.
	ignoredGroups = []string{"accessible-node-labels", "leaf-queue-template", "auto-queue-creation-v2"}

	queueName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_-]+$`) })
)

const (
	defaultQueue = "default"

	// slack lets three queues have 33.34% each.
	slack = 0.0005
)

// Parse makes a plan of the settings that concern queues. With none of those it has one fair queue, root.default.
func Parse(settings conf.Settings) (*Plan, error) {
	r := &reader{settings: relevant(settings)}
	if err := r.settings.Check(); err != nil {
		return nil, err
	}
	unlimited := Bound{Most: math.MaxInt64}
	cluster := &Queue{
		MasterShare: r.masterShare(prefix+MasterShareKey, 0.5), UserMinimum: r.percentage(prefix + UserMinimumKey),
		UserFactor:  r.userFactor(prefix+UserFactorKey, 0),
		MaxMemoryMB: r.bound(conf.LargestMemory.Name, unlimited), MaxCores: r.bound(conf.LargestCores.Name, unlimited),
		MaxApplications: r.bound(prefix+maxApplicationsKey, Bound{10000, prefix + maxApplicationsKey}),
		Preemptable:     true, PreemptableWithin: conf.PreemptionWithin.Get(r.settings),
	}
	p := &Plan{
		Root:     &Queue{Path: "root", Capacity: 1, Maximum: 1, Guarantee: 1, Limit: 1},
		Settings: r.settings, LocalityDelay: conf.LocalityDelay.Get(r.settings), Grace: conf.PreemptionGrace.Get(r.settings),
		mappingsOverride: r.boolean(prefix+"queue-mappings-override.enable", false),
	}
	if r.text(prefix+"node-locality-delay") != "" && r.bound(prefix+"node-locality-delay", Bound{}).Most == 0 {
		p.LocalityDelay = 0
	}
	r.queue(p.Root, cluster)
	for q := range p.Root.All() {
		if !conf.Preemption.Get(r.settings) {
			q.Preemptable, q.PreemptableWithin = false, false
		}
		p.Root.MasterShare = max(p.Root.MasterShare, q.MasterShare)
	}
	r.checkKeys(p.Root)
	if p.mappings = r.mappings(p); r.err != nil {
		return nil, r.err
	}
	return p, nil
}

func (r *reader) masterShare(key string, fallback float64) float64 {
	return r.number(key, fallback, 1, "a fraction from 0 to 1, such as 0.5")
}

func (r *reader) userFactor(key string, fallback float64) float64 {
	const give = "a number above 0, or -1 for no limit"
	if r.text(key) == "" {
		return fallback
	}
	factor := r.number(key, -1, math.MaxInt32, give)
	if factor == 0 {
		r.refuse(key, give)
	}
	return max(0, factor)
}

// queue reads all but a queue's shares, and then its children.
func (r *reader) queue(q, inherited *Queue) {
	q.MasterShare = r.masterShare(q.Key(MasterShareKey), inherited.MasterShare)
	q.UserFactor = r.userFactor(q.Key(UserFactorKey), inherited.UserFactor)
	if q.UserMinimum = inherited.UserMinimum; r.text(q.Key(UserMinimumKey)) != "" {
		q.UserMinimum = r.percentage(q.Key(UserMinimumKey))
	}
	q.MaxApplications = r.bound(q.Key(maxApplicationsKey), inherited.MaxApplications)
	q.MaxMemoryMB = r.allocation(q.Key(maxMemoryKey), inherited.MaxMemoryMB, conf.LargestMemory)
	q.MaxCores = r.allocation(q.Key(maxCoresKey), inherited.MaxCores, conf.LargestCores)
	q.Stopped = r.either(q.Key(StateKey), false, "RUNNING", "STOPPED") || inherited.Stopped
	q.Preemptable = !r.boolean(q.Key(noPreemptionKey), !inherited.Preemptable)
	q.PreemptableWithin = !r.boolean(q.Key(noneWithinKey), !inherited.PreemptableWithin) && conf.PreemptionWithin.Get(r.settings)
	q.submitters = parseACL(r.settings[q.Key(submittersKey)], q.Parent == nil)

	names := r.list(q.Key(QueuesKey))
	if len(names) == 0 && q.Parent == nil {
		names = []string{defaultQueue}
	}
	for i, name := range names {
		if !queueName().MatchString(name) || name == "root" || slices.Contains(names[:i], name) {
			r.refuse(q.Key(QueuesKey), "different names of letters, digits, - and _, and not root")
			return
		}
		q.Children = append(q.Children, &Queue{Path: q.Path + "." + name, Parent: q})
	}
	r.shares(q)
	for _, child := range q.Children {
		r.queue(child, q)
	}
	if q.IsLeaf() { // a parent's policy is one for queues, of which there is only one here
		q.FIFO = r.either(q.Key(orderingKey), false, "fair", "fifo")
		q.PreemptableWithin = q.PreemptableWithin && q.Preemptable
	}
}

func (r *reader) allocation(key string, inherited Bound, cluster conf.Key[int]) Bound {
	own := r.bound(key, inherited)
	if most, set := cluster.Lookup(r.settings); set && own.Most > int64(most) {
		r.fail(key, "is %d, which is more than %s (%d)", own.Most, cluster.Name, most)
	}
	return own
}

// shares divides a queue among its children. Those with weights share what those with percentages leave.
func (r *reader) shares(parent *Queue) {
	weights := map[*Queue]float64{}
	var given, weight float64
	var terms []string
	for _, q := range parent.Children {
		key := q.Key(CapacityKey)
		digits, weighted := strings.CutSuffix(r.text(key), "w")
		n, err := strconv.ParseFloat(digits, 64)
		switch {
		case r.text(key) == "":
			weights[q] = 1
		case err != nil || !(n >= 0) || n > 10000 || n > 100 && !weighted:
			r.refuse(key, "a percentage from 0 to 100, or a weight such as 2w")
		case weighted:
			weights[q] = n
		default:
			q.Capacity, terms = n/100, append(terms, q.Name()+" "+digits)
			if given += q.Capacity; given > 1+slack {
				r.fail(key, "brings the queues of %s to more than 100%% (%s); lower one of them", parent.Path, strings.Join(terms, " + "))
			}
		}
		weight += weights[q]
	}
	if len(weights) == 0 && given > 0 && given < 0.01+slack {
		r.fail(parent.Children[0].Key(CapacityKey), "and its siblings come to only %.4g%% (%s); give percentages, such as 70", 100*given, strings.Join(terms, " + "))
	}
	for _, q := range parent.Children {
		if weights[q] > 0 {
			q.Capacity = max(0, 1-given) * weights[q] / weight
		}
		q.Maximum = r.percentage(q.Key(MaximumKey))
		q.Guarantee, q.Limit = q.Capacity*parent.Guarantee, q.Maximum*parent.Limit
		if q.Guarantee > q.Limit+slack && weights[q] == 0 {
			r.fail(q.Key(MaximumKey), "allows %.4g%% of the cluster, but the queue's capacity guarantees it %.4g%%", 100*q.Limit, 100*q.Guarantee)
		}
		q.Guarantee = min(q.Guarantee, q.Limit)
	}
}

// checkKeys refuses the properties of queues that do not exist, and slips in the names of properties.
func (r *reader) checkKeys(root *Queue) {
	for _, key := range slices.Sorted(maps.Keys(r.settings)) {
		rest, isOfQueue := strings.CutPrefix(key, root.Key(""))
		if !isOfQueue {
			if q, property := root.owner(strings.TrimPrefix(key, prefix)); q != root && slices.Contains(properties, property) {
				r.fail(key, "is not a setting; did you mean %s?", q.Key(property))
			}
			continue
		}
		q, property := root.owner(rest)
		first, _, _ := strings.Cut(property, ".")
		isOfChild := slices.ContainsFunc(properties, func(known string) bool { return strings.HasSuffix(property, "."+known) })
		switch meant := spell.Nearest(property, properties); {
		case meant == property || slices.Contains(ignoredGroups, first):
		case q == root && first == defaultQueue: // left over from Hadoop's stock file
		case isOfChild:
			r.fail(key, "is about the unknown queue %s.%s; add that to %s, or remove the key", q.Path, first, q.Key(QueuesKey))
		case meant != "":
			r.fail(key, "is not a setting; did you mean %s?", q.Key(meant))
		}
	}
}

// owner parts what follows a queue's path in a key into the descendant that it names and that one's property.
func (q *Queue) owner(rest string) (*Queue, string) {
	for _, child := range q.Children {
		if property, found := strings.CutPrefix(rest, child.Name()+"."); found {
			return child.owner(property)
		}
	}
	return q, rest
}

// KeyAgainst returns the key that keeps a path from being that of a queue for applications.
func (p *Plan) KeyAgainst(path string) string {
	q, _ := p.Root.owner(strings.TrimPrefix(path, "root.") + ".")
	return q.Key(QueuesKey)
}
