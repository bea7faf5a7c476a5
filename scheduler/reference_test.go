package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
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
		s: s, apps: slices.Collect(s.appsByID.All()), nodes: slices.Collect(s.nodesByID.All()),
		share: map[*queue]portion{}, max: map[*queue]portion{}, guarantee: map[*queue]portion{},
	}
	for k := range r.cluster {
		r.exhausted[k] = true
		for _, n := range r.nodes {
			if len(n.containers) > 0 || !n.draining && n.problem == "" {
				r.cluster[k] += float64(n.capacity[k])
			}
			r.exhausted[k] = r.exhausted[k] && (!n.ready || r.free(n)[k] <= 0)
		}
	}
	r.max[s.root] = r.maxUnder(s.root, r.cluster)
	r.share[s.root] = r.max[s.root]
	r.divide(s.root)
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
		if a.books.ContainersAllocated > 0 {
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
	return minus(n.capacity, &used)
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

func (r *reference) maxUnder(q *queue, above portion) portion {
	for k, name := range r.s.kinds {
		if amount, set := q.spec.Max.Amount(name); set {
			above[k] = min(above[k], resolve(amount, above[k]))
		}
	}
	return above
}

func resolve(amount config.Amount, whole float64) float64 {
	if amount.Relative {
		return whole * float64(amount.Percent) / 100
	}
	return float64(amount.Quantity)
}

func (r *reference) divide(parent *queue) {
	whole, children := r.share[parent], parent.children
	guarantees, fractions := make([]portion, len(children)), make([]float64, len(children))
	// give shrinks what the chosen children ask of a kind to fit in room, and returns what is left.
	give := func(k int, room float64, named bool, asks func(i int, amount config.Amount) float64) float64 {
		wants, total := make([]float64, len(children)), 0.0
		for i, child := range children {
			if amount, set := child.spec.Guarantee.Amount(r.s.kinds[k]); set == named {
				wants[i] = asks(i, amount)
				total += wants[i]
			}
		}
		for i, want := range wants {
			if want > 0 {
				guarantees[i][k] = want * min(1, room/total)
			}
		}
		return max(room-total, 0)
	}
	var left portion
	for k := range whole {
		left[k] = give(k, whole[k], true, func(_ int, amount config.Amount) float64 { return resolve(amount, whole[k]) })
		for i := range children {
			if whole[k] > 0 {
				fractions[i] = max(fractions[i], guarantees[i][k]/whole[k])
			}
		}
	}
	for k := range whole {
		give(k, left[k], false, func(i int, _ config.Amount) float64 { return fractions[i] * whole[k] })
	}
	for i, child := range children {
		r.max[child], r.guarantee[child] = r.maxUnder(child, r.max[parent]), guarantees[i]
	}
	for k := 0; k < len(whole); k++ {
		at := func(child *queue, level float64) float64 {
			share := max(child.spec.Weight*level, r.guarantee[child][k])
			if parent.spec.Policy == config.FIFO {
				share = whole[k]
			} else if parent.spec.Policy == config.Capacity && child.spec.Guarantee.IsSet() {
				share = r.guarantee[child][k]
			}
			return min(share, r.max[child][k])
		}
		low, high := 0.0, 100*whole[k]
		for i := 0; i < 60 && high > 0; i++ {
			total, level := 0.0, (low+high)/2
			for _, child := range children {
				total += at(child, level)
			}
			if total > whole[k] {
				high = level
			} else {
				low = level
			}
		}
		for _, child := range children {
			share := r.share[child]
			if share[k] = at(child, low); share[k] < 1e-12*whole[k] {
				share[k] = 0 // Only the error of the search is left.
			}
			r.share[child] = share
		}
	}
	for _, child := range children {
		r.divide(child)
	}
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

func seniorityKey(a *app) []float64 { return []float64{-float64(a.job.Priority), float64(a.id)} }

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
		waitsForMore := slices.ContainsFunc(r.apps, func(a *app) bool { return a.leaf == q && a.books.Pending[k] > 0 })
		if r.exhausted[k] && (len(q.children) > 0 || waitsForMore) {
			used[k] = 0
		}
	}
	ofCluster, kind := dominant(used, r.cluster)
	weighted := 0.0
	if ofCluster > 0 || q.spec.Weight == 0 && q.parent.spec.Policy == config.Fair {
		weighted = max(ofCluster, math.SmallestNonzeroFloat64) / q.spec.Weight
	}
	switch q.parent.spec.Policy {
	case config.Capacity:
		if ofShare, _ := dominant(used, q.share); !math.IsInf(ofShare, 1) && q.share != (portion{}) {
			return []float64{0, ofShare, age}
		}
		return []float64{1, weighted, age}
	case config.Fair:
		under := q.guarantee != portion{} && (ofCluster == 0 || q.guarantee[kind] > 0)
		for k, guarantee := range q.guarantee {
			under = under && (guarantee == 0 || float64(used[k]) < guarantee)
		}
		if under {
			return []float64{0, float64(used[kind]) / max(q.guarantee[kind], 1e-9), age}
		}
		return []float64{1, weighted, age}
	default:
		return seniorityKey(first)
	}
}

func (r *reference) appKey(a *app) []float64 {
	if a.leaf.spec.Policy != config.Fair {
		return seniorityKey(a)
	}
	ofCluster, _ := dominant(r.allocated(only(a)), r.cluster)
	return []float64{ofCluster, float64(a.id)}
}

// userShare is the limit of users.minShare, on the entitlement that the batch began with.
func (r *reference) userShare(a *app) portion {
	users, weights := &a.leaf.spec.Users, 0.0
	seen := map[config.User]bool{}
	for _, other := range r.apps {
		if other.leaf == a.leaf && !seen[other.user] {
			seen[other.user], weights = true, weights+users.Weight(other.user)
		}
	}
	return scaled(a.leaf.userBasis, min(1, users.Weight(a.user)*max(float64(users.MinShare)/100, 1/weights)))
}

func (r *reference) yields(a *app) bool {
	if a.leaf.spec.Users.MinShare == 0 {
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

// line returns the waiting asks under a queue in the order of service; a gang by its first.
func (r *reference) line(q *queue) (asks []*ask) {
	children := slices.Clone(q.children)
	sortByKey(children, r.queueKey)
	for _, child := range children {
		asks = append(asks, r.line(child)...)
	}
	isPending := func(k *ask) bool { return k.pending > 0 }
	apps := slices.DeleteFunc(slices.Clone(r.apps), func(a *app) bool { return a.leaf != q || !slices.ContainsFunc(a.asks, isPending) })
	if sortByKey(apps, r.appKey); q.spec.Strict {
		running := slices.IndexFunc(apps, func(a *app) bool { return a.books.ContainersAllocated > 0 })
		if running > 0 && r.isGated(apps[0]) {
			apps = apps[running:]
		}
		apps = apps[:min(len(apps), 1)]
	}
	slices.SortStableFunc(apps, func(x, y *app) int { return compareBools(r.yields(x), r.yields(y)) })
	for _, a := range apps {
		for _, k := range a.asks {
			if isPending(k) {
				if asks = append(asks, k); a.job.Gang || k.master {
					break
				}
			}
		}
	}
	return asks
}

// isGated reports whether an app cannot start until another has ended.
func (r *reference) isGated(a *app) bool {
	for q := a.leaf; q != nil && a.books.ContainersAllocated == 0; q = q.parent {
		_, _, running := r.total(under(q), every)
		_, _, own := r.total(ofUser(q, a.user), every)
		if most, ofOne := q.spec.MaxRunningApps, q.spec.Users.MaxRunningApps; most != nil && running >= *most || ofOne != nil && own >= *ofOne {
			return true
		}
	}
	masters, _, _ := r.total(under(a.leaf), func(c *container) bool { return c.ask.master })
	master := a.master()
	return master != nil && master.pending > 0 && !masters.IsZero() &&
		!endsWithin(plus(masters, &master.cost), new(scaled(r.share[a.leaf], a.leaf.spec.MaxMasterShare.Of(1))), kindsOf(&master.cost))
}

// allows reports whether every limit lets the app add so many containers, at this cost, of which
// the draws come out of reserved slices.
func (r *reference) allows(k *ask, containers int, cost vector, draws []draw) bool {
	a := k.app
	passes := func(used, added vector, limit func(kind int) float64) bool {
		for kind := range added {
			if added[kind] > 0 && float64(used[kind]+added[kind]) > limit(kind)*(1+1e-12) {
				return false
			}
		}
		return true
	}
	for q := a.leaf; q != nil; q = q.parent {
		used := r.allocated(under(q))
		own, ownContainers, _ := r.total(ofUser(q, a.user), every)
		reserved, beyondSlices := r.reserved(q), cost
		if q.claims > 0 {
			ends := r.expected(under(q))
			// What others have claimed under the max is theirs, if marked containers do not cover it.
			if k.claims > 0 || a.job.Gang {
				ends.Sub(&a.claimed)
			}
			used.RaiseTo(&ends)
		}
		for _, d := range draws {
			if q.contains(d.slice.owner()) {
				beyondSlices.Sub(&d.amount)
			}
		}
		queueMax := func(kind int) float64 {
			switch amount, set := q.spec.Max.Amount(r.s.kinds[kind]); {
			case !set || amount.Percent >= 100:
				return math.Inf(1)
			case amount.Relative:
				return r.max[q][kind]
			default:
				return float64(amount.Quantity)
			}
		}
		users := &q.spec.Users
		userMax := func(kind int) float64 {
			if most, set := users.Max[r.s.kinds[kind]]; set {
				return float64(most)
			} else if users.MaxMultiple > 0 && ownContainers+containers > 1 {
				return users.MaxMultiple * r.share[q][kind]
			}
			return math.Inf(1)
		}
		if !passes(used, cost, queueMax) || !passes(plus(used, &reserved), beyondSlices, queueMax) || !passes(own, cost, userMax) {
			return false
		}
	}
	return !r.isGated(a)
}

func (r *reference) suits(k *ask, n *node) bool {
	for key, value := range k.group.Selector {
		if n.spec.Labels[key] != value {
			return false
		}
	}
	prefer, waited, waits := k.group.Prefer, r.s.now.Sub(k.since), r.s.config.Locality
	if len(prefer.Nodes) == 0 {
		waits.NodeWait = 0
	}
	inRack := slices.Contains(prefer.Racks, n.spec.Rack) || slices.ContainsFunc(r.nodes, func(other *node) bool {
		return other.spec.Rack == n.spec.Rack && slices.Contains(prefer.Nodes, other.spec.ID)
	})
	return n.ready && k.pool.workload&n.spec.Workload != 0 &&
		(len(prefer.Nodes)+len(prefer.Racks) == 0 || slices.Contains(prefer.Nodes, n.spec.ID) ||
			inRack && waited >= waits.NodeWait || waited >= waits.NodeWait+waits.RackWait)
}

func hasExecutorOn(k *ask, n *node, test func(*container) bool) bool {
	return slices.ContainsFunc(n.containers, func(c *container) bool { return c.ask == k && test(c) })
}

func unmarked(c *container) bool { return !c.marked }

// coming returns what the marked containers on a node will give back that the leaf may use.
func coming(n *node, leaf *queue) vector {
	total := sum(n.containers, func(c *container) bool { return c.marked })
	for _, c := range n.containers {
		if c.marked {
			total = withoutForeign(total, c.draws, leaf)
		}
	}
	for _, f := range n.footholds {
		if !hasExecutorOn(f.ask, n, unmarked) {
			total = withoutForeign(total, f.draws, leaf)
		}
	}
	return total
}

// promised returns the room that is claimed and held on a node for asks other than k.
func promised(n *node, k *ask) (claimed, held vector) {
	for _, f := range n.footholds {
		if f.ask == k {
			continue
		}
		claimed.AddTimes(&f.ask.size, f.claims)
		held.AddTimes(&f.ask.size, f.holds)
		if first := !hasExecutorOn(f.ask, n, unmarked); first && f.claims > 0 {
			claimed.Add(&f.ask.executor)
		} else if first && f.holds > 0 {
			held.Add(&f.ask.executor)
		}
	}
	return claimed, held
}

func (r *reference) usable(n *node, leaf *queue) vector {
	usable := r.free(n)
	for _, sl := range n.slices {
		if !sl.owner().contains(leaf) {
			usable.Sub(&sl.idle)
		}
	}
	return usable
}

// seats returns how many of the ask's containers go on a node now, limits aside, and what the
// first would cost.
func (r *reference) seats(k *ask, n *node) (seats int, cost vector) {
	if cost = k.cost; hasExecutorOn(k, n, unmarked) {
		cost = k.size
	}
	claimed, held := promised(n, k)
	room, soon := r.usable(n, k.app.leaf), coming(n, k.app.leaf)
	unclaimed := minus(plus(room, &soon), &claimed)
	room.LowerTo(&unclaimed)
	own := 0
	if f := k.footholds[n]; f != nil {
		own = f.claims + f.holds
	}
	for next := cost; r.suits(k, n); next = k.size {
		left := room
		if seats >= own {
			left.Sub(&held)
		}
		if left = atLeastZero(left); !next.Fits(&left) {
			break
		}
		room, seats = minus(room, &next), seats+1
	}
	return seats, cost
}

func (r *reference) takes(k *ask, n *node) bool {
	seats, cost := r.seats(k, n)
	return seats > 0 && r.allows(k, 1, cost, n.draws(k.app.leaf, cost))
}

// verdict says whether an ask can be served. It is unsure only of gangs whose fate depends on how
// they are packed: those of mixed shapes, or under a limit that differs from node to node.
func (r *reference) verdict(k *ask) (servable, sure bool) {
	if !k.app.job.Gang {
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
	for _, k := range r.line(r.s.root) {
		if servable, sure := r.verdict(k); servable {
			if acceptable = append(acceptable, k); sure {
				return acceptable, true
			}
		}
	}
	return acceptable, false
}
