package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// reference is a scheduler that is slow and plain. It takes only bare facts from the core (the
// tree, the nodes, the asks, the containers and the promises), and none of the ledger, the
// orderings, the index or the parked verdicts. It works all else out afresh for each decision.
type reference struct {
	s          *Scheduler
	apps       []*app
	nodes      []*node
	cluster    portion
	exhausted  [resource.MaxKinds]bool
	share, max map[*queue]portion
	guarantee  map[*queue]portion
}

func newReference(s *Scheduler) *reference {
	r := &reference{
		s: s, apps: slices.Collect(s.apps.inOrder.All()), nodes: slices.Collect(s.cluster.nodesByID.All()),
		share: map[*queue]portion{}, max: map[*queue]portion{}, guarantee: map[*queue]portion{},
	}
	for k := range r.cluster {
		r.exhausted[k] = true
		for _, n := range r.nodes {
			if !n.draining && n.problem == "" {
				r.cluster[k] += float64(n.Capacity[k])
			} else {
				r.cluster[k] += float64(min(sum(n.containers, every)[k], n.Capacity[k]))
			}
			r.exhausted[k] = r.exhausted[k] && (!n.ready || r.free(n)[k] <= 0)
		}
	}
	r.max[s.tree.root] = r.maxUnder(s.tree.root, r.cluster)
	r.share[s.tree.root] = r.max[s.tree.root]
	r.divide(s.tree.root)
	return r
}

// sum adds up the containers that pass a test, and the executors that only they keep.
func sum(containers []*container, test func(*container) bool) (total vector) {
	for i, c := range containers {
		if !test(c) {
			continue
		}
		total.Add(&c.ask.size)
		sibling := func(other *container) bool { return other.ask == c.ask && other.node == c.node }
		if c.ask.hasExecutor && slices.IndexFunc(containers, sibling) == i &&
			!slices.ContainsFunc(containers, func(other *container) bool { return sibling(other) && !test(other) }) {
			total.Add(&c.ask.executor)
		}
	}
	return total
}

func every(*container) bool { return true }

// group picks out apps: those of a queue, of a user in it, or just one.
type group func(*app) bool

func under(q *queue) group { return func(a *app) bool { return q.contains(a.leaf) } }

func ofUser(q *queue, user config.User) group {
	return func(a *app) bool { return a.user == user && q.contains(a.leaf) }
}

func only(one *app) group { return func(a *app) bool { return a == one } }

func (r *reference) total(g group, test func(*container) bool) (total vector, containers, running int) {
	for _, a := range r.apps {
		if !g(a) {
			continue
		}
		for _, k := range a.asks {
			part := sum(k.containers, test)
			total.Add(&part)
			containers += len(k.containers)
		}
		if a.granted {
			running++
		}
	}
	return total, containers, running
}

func (r *reference) allocated(g group) vector {
	total, _, _ := r.total(g, every)
	return total
}

func (r *reference) free(n *node) vector {
	used := sum(n.containers, every)
	return minus(n.Capacity, &used)
}

func (r *reference) reserved(q *queue) (total vector) {
	for _, n := range r.nodes {
		for _, sl := range n.slices {
			if q.contains(sl.owner()) {
				total.Add(&sl.idle)
			}
		}
	}
	return total
}

// dominant returns the highest ratio of used to of.
func dominant(used vector, of portion) (ratio float64, kind int) {
	for k := range used {
		if next := float64(used[k]) / of[k]; used[k] > 0 && next > ratio {
			ratio, kind = next, k
		}
	}
	return ratio, kind
}

// compareKeys orders lists of numbers, and takes those that differ by rounding alone as equal.
func compareKeys(x, y []float64) int {
	return slices.CompareFunc(x, y, func(a, b float64) int {
		if math.Abs(a-b) <= 1e-9*min(math.Abs(a), math.Abs(b)) {
			return 0
		}
		return cmp.Compare(a, b)
	})
}

func seniorityKey(a *app) []float64 { return []float64{-float64(a.priority), float64(a.id)} }

func (r *reference) queueKey(q *queue) []float64 {
	waiting := slices.DeleteFunc(slices.Clone(r.apps), func(a *app) bool {
		return !q.contains(a.leaf) || !slices.ContainsFunc(a.asks, func(k *ask) bool { return k.pending > 0 && k.need().feasible })
	})
	if len(waiting) == 0 {
		return nil
	}
	first := slices.MinFunc(waiting, func(x, y *app) int { return compareKeys(seniorityKey(x), seniorityKey(y)) })
	used, age := r.allocated(under(q)), float64(first.id)
	for k := range used {
		waitsForMore := slices.ContainsFunc(r.apps, func(a *app) bool { return a.leaf == q && a.Pending()[k] > 0 })
		if r.exhausted[k] && (len(q.children) > 0 || waitsForMore) {
			used[k] = 0
		}
	}
	ofCluster, kind := dominant(used, r.cluster)
	weighted := 0.0
	if ofCluster > 0 || q.Spec.Weight == 0 && q.parent.Spec.Policy == config.Fair {
		weighted = max(ofCluster, math.SmallestNonzeroFloat64) / q.Spec.Weight
	}
	switch q.parent.Spec.Policy {
	case config.Capacity:
		if ofShare, _ := dominant(used, q.Share); !math.IsInf(ofShare, 1) && q.Share != (portion{}) {
			return []float64{0, ofShare, age}
		}
		return []float64{1, weighted, age}
	case config.Fair:
		under := q.Guarantee != portion{} && (ofCluster == 0 || q.Guarantee[kind] > 0)
		for k, guarantee := range q.Guarantee {
			under = under && (guarantee == 0 || float64(used[k]) < guarantee)
		}
		if under {
			return []float64{0, float64(used[kind]) / max(q.Guarantee[kind], 1e-9), age}
		}
		return []float64{1, weighted, age}
	default:
		return seniorityKey(first)
	}
}

func (r *reference) appKey(a *app) []float64 {
	key := seniorityKey(a)
	if a.leaf.Spec.Order == config.Shortest { // In two parts, since keys that are nearly equal count as equal.
		key = append(key[:1], float64(a.shortestFirstAge>>20), float64(a.shortestFirstAge%(1<<20)))
	}
	if a.leaf.Spec.Policy == config.Fair {
		key[0], _ = dominant(r.allocated(only(a)), r.cluster)
	}
	return key
}

// userShare is the limit of users.minShare, on the entitlement that the batch began with.
func (r *reference) userShare(a *app) portion {
	users, weights := &a.leaf.Spec.Users, 0.0
	seen := map[config.User]bool{}
	for _, other := range r.apps {
		if other.leaf == a.leaf && !seen[other.user] {
			seen[other.user], weights = true, weights+users.Weight(other.user)
		}
	}
	return vec.Scaled(a.leaf.userBasis, min(1, users.Weight(a.user)*max(float64(users.MinShare)/100, 1/weights)))
}

func (r *reference) yields(a *app) bool {
	if a.leaf.Spec.Users.MinShare == 0 {
		return false
	}
	ofShare, _ := dominant(r.allocated(ofUser(a.leaf, a.user)), r.userShare(a))
	return ofShare >= 1
}

func sortByKey[T comparable](items []T, key func(T) []float64) {
	keys := map[T][]float64{}
	for _, item := range items {
		keys[item] = key(item)
	}
	slices.SortStableFunc(items, func(x, y T) int { return compareKeys(keys[x], keys[y]) })
}

// inOrder returns the waiting asks under a queue in the order of service; a gang by its first.
func (r *reference) inOrder(q *queue) (asks []*ask) {
	children := slices.Clone(q.children)
	sortByKey(children, r.queueKey)
	for _, child := range children {
		asks = append(asks, r.inOrder(child)...)
	}
	isPending := func(k *ask) bool { return k.pending > 0 }
	apps := slices.DeleteFunc(slices.Clone(r.apps), func(a *app) bool { return a.leaf != q || !slices.ContainsFunc(a.asks, isPending) })
	if sortByKey(apps, r.appKey); q.Spec.Strict {
		running := slices.IndexFunc(apps, func(a *app) bool { return a.granted })
		if running > 0 && r.isGated(apps[0]) {
			apps = []*app{apps[0], apps[running]}
		} else if awaited := slices.IndexFunc(apps, func(a *app) bool { return a != apps[0] && holdsMasterOf(apps[0], a) }); awaited > 0 && !r.isGated(apps[0]) {
			apps = []*app{apps[0], apps[awaited]}
		} else {
			apps = apps[:min(len(apps), 1)]
		}
	}
	slices.SortStableFunc(apps, func(x, y *app) int { return compareBools(r.yields(x), r.yields(y)) })
	for _, a := range apps {
		for _, k := range a.asks {
			if isPending(k) {
				if asks = append(asks, k); a.gang || k.master {
					break
				}
			}
		}
	}
	return asks
}

// verdict says whether an ask can be served. It is unsure only of gangs whose fate depends on how
// they are packed: those of mixed shapes, or under a limit that differs from node to node.
func (r *reference) verdict(k *ask) (servable, sure bool) {
	if !k.app.gang {
		return slices.ContainsFunc(r.nodes, func(n *node) bool { return r.takes(k, n) }), true
	}
	var least, most vector
	tasks, groups, enough := 0, 0, true
	for _, member := range k.app.asks {
		seats := 0
		for _, n := range r.nodes {
			fit, _ := r.seats(member, n)
			seats += fit
		}
		enough = enough && seats >= member.pending
		least.AddTimes(&member.size, member.pending)
		most.AddTimes(&member.cost, member.pending)
		tasks, groups = tasks+member.pending, groups+min(member.pending, 1)
	}
	// The promises to one group of a gang stand in the way of the others only until they are used.
	hasPromises := slices.ContainsFunc(k.app.asks, func(member *ask) bool { return member.claims+member.holds > 0 })
	if !enough && (groups == 1 || !hasPromises) || k.app.leaf.scope == nil && !r.allows(k, tasks, least, nil) {
		return false, true
	}
	return true, groups == 1 && r.allows(k, tasks, most, nil)
}

// next returns the asks that the next grant may go to, and whether there must be one.
func (r *reference) next() (acceptable []*ask, must bool) {
	for _, k := range r.inOrder(r.s.tree.root) {
		if servable, sure := r.verdict(k); servable {
			if acceptable = append(acceptable, k); sure {
				return acceptable, true
			}
		}
	}
	return acceptable, false
}

// behindAHolder returns the waiting asks of the leaves in which some ask holds room.
func (r *reference) behindAHolder() []*ask {
	return slices.DeleteFunc(r.inOrder(r.s.tree.root), func(k *ask) bool {
		return !slices.ContainsFunc(r.s.promises.holders, func(holder *ask) bool { return holder != k && holder.app.leaf == k.app.leaf })
	})
}

// mayGoBefore reports whether an ask may use held room before the next is served: it must be of the
// same leaf, and not behind by priority.
func (r *reference) mayGoBefore(k, next *ask) bool {
	return k.app.leaf == next.app.leaf && r.yields(k.app) == r.yields(next.app) && compareKeys(r.appKey(k.app)[:1], r.appKey(next.app)[:1]) <= 0
}
