package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/shares"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// When only some nodes suit a claimant, the cluster's entitlements say little: an owner can be within
// its own and still hold every one of them. So those nodes are divided by themselves, by the same policies.

// nodeSet is the nodes that could hold a shape, and everybody's part of them.
type nodeSet struct {
	members        map[*node]bool
	capacity, idle vector
	parts          map[*account]*nodePart
	// reaches says, of the shapes that have been asked about, whether any member could hold one.
	reaches map[*shape]bool
	// appsDivided has the leaves whose apps have their parts.
	appsDivided map[*queue]bool
}

// nodePart is what a queue or an app has on a set of nodes, and is due there.
type nodePart struct {
	// Kept has marks deducted.
	allocated, kept, claimed vector
	// It may claim while it is under threshold.
	share, entitlement, threshold portion
}

// nodeSetKey names the nodes of a pool that have at least some capacity, and are not to be drained by a time.
type nodeSetKey struct {
	pool     *pool
	capacity vector
	outlasts model.Time
}

// suitsOnlySome reports whether some node could not hold one of the unit's containers.
func (cl *cluster) suitsOnlySome(k *ask) bool {
	return k.outlasts != 0 || slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.hosts() < cl.nodesByID.Len() })
}

func (pr *preemptor) waitsForSomeNodes(leaf *queue) bool {
	for rg := range leaf.firstRequestGroups() {
		if pr.cluster.suitsOnlySome(rg.first()) {
			return true
		}
	}
	return false
}

// suitableFor returns the ready nodes that could hold one of the ask's containers, or nil if all could.
func (pr *preemptor) suitableFor(ps *pass, k *ask) *nodeSet {
	if k.outlasts == 0 && k.hosts() == pr.cluster.nodesByID.Len() {
		return nil
	}
	key := nodeSetKey{k.pool, pr.kinds.Limit(nil), k.outlasts}
	for capacity := range k.pool.Sizes() {
		if k.cost.Fits(&capacity) {
			key.capacity.LowerTo(&capacity)
		}
	}
	if set := pr.suitable[key]; set != nil {
		return set
	}
	set := &nodeSet{members: map[*node]bool{}, parts: map[*account]*nodePart{}, reaches: map[*shape]bool{}, appsDivided: map[*queue]bool{}}
	for _, n := range pr.cluster.sortedNodes() {
		if n.ready && n.isIn(k.pool) && k.cost.Fits(&n.Capacity) && !n.drainsBy(k.outlasts) {
			set.add(n)
			ps.divided += len(n.containers)
			ps.work += len(pr.suitable) * len(n.containers) // The first set costs no budget, or no plan could follow it.
		}
	}
	set.divide(pr.tree.root, &pr.cluster.total)
	if pr.suitable == nil {
		pr.suitable = map[nodeSetKey]*nodeSet{}
	}
	pr.suitable[key] = set
	return set
}

func (set *nodeSet) add(n *node) {
	set.members[n] = true
	set.capacity.Add(&n.Capacity)
	set.idle.Add(new(atLeastZero(n.idle)))
	for _, c := range n.containers {
		for _, part := range set.partsOf(c.ask.app) {
			part.allocated.Add(&c.ask.size)
			if !c.marked {
				part.kept.Add(&c.ask.size)
			}
		}
	}
	for _, ns := range n.askStates {
		set.count(ns.ask, 0, ns.claims)
	}
}

func (set *nodeSet) part(acc *account) *nodePart {
	if set.parts[acc] == nil {
		set.parts[acc] = &nodePart{}
	}
	return set.parts[acc]
}

func (set *nodeSet) partsOf(a *app) [2]*nodePart {
	return [...]*nodePart{set.part(&a.Account), set.part(&a.leaf.Account)}
}

func (set *nodeSet) count(k *ask, kept, claimed int) {
	for _, part := range set.partsOf(k.app) {
		part.kept.AddTimes(&k.size, kept)
		part.claimed.AddTimes(&k.size, claimed)
	}
}

// countOnSuitable follows a change in how many of an ask's containers are kept on a node, or claim it.
func (pr *preemptor) countOnSuitable(k *ask, n *node, kept, claimed int) {
	for _, set := range pr.suitable {
		if set.members[n] {
			set.count(k, kept, claimed)
		}
	}
}

// wanted returns the part of an app's demand that waits, and could go on the nodes.
func (set *nodeSet) wanted(a *app) (wanted vector) {
	for _, k := range a.asks {
		if k.wanted == 0 {
			continue
		}
		if _, known := set.reaches[k.shape]; !known {
			set.reaches[k.shape] = false
			for n := range set.members {
				if n.isIn(k.pool) && k.cost.Fits(&n.Capacity) {
					set.reaches[k.shape] = true
					break
				}
			}
		}
		if set.reaches[k.shape] {
			wanted.AddTimes(&k.size, k.demanded())
		}
	}
	return wanted
}

// divide works out every leaf's part, as if the nodes were the whole cluster.
func (set *nodeSet) divide(root *queue, cluster *portion) {
	var fraction portion
	for k, amount := range set.capacity {
		if amount > 0 {
			fraction[k] = float64(amount) / cluster[k]
		}
	}
	queues := root.subtree()
	divisions := make(map[*queue]*shares.Division, len(queues))
	childrenOf := func(q *queue) (children []*shares.Division) {
		for _, child := range q.children {
			children = append(children, divisions[child])
		}
		return children
	}
	for _, q := range slices.Backward(queues) {
		d, part := q.OnNodes(&fraction), set.part(&q.Account)
		has := shares.Holding{Allocated: &part.allocated, Reserved: &vector{}}
		if len(q.children) > 0 {
			d.MeasureParent(has, childrenOf(q))
		} else {
			var wanted vector
			for _, a := range q.firstWaitingApps() {
				wanted.Add(new(set.wanted(a)))
			}
			d.MeasureLeaf(has, &wanted)
		}
		divisions[q] = d
		if q.parent != nil {
			set.part(&q.parent.Account).allocated.Add(&part.allocated)
		}
	}
	divisions[root].Entitlement = divisions[root].Share
	for _, q := range queues {
		if len(q.children) == 0 {
			continue
		}
		entitlements, squeezed := divisions[q].Entitle(childrenOf(q), q.appsBelow)
		for i, child := range q.children {
			d, part := divisions[child], set.part(&child.Account)
			d.Entitlement, d.Squeezed = entitlements[i], squeezed
			part.share, part.entitlement, part.threshold = d.Share, d.Entitlement, divisions[q].ClaimThreshold(d)
		}
	}
}

// partOf returns an app's leaf's part, or if it is judged within its leaf, its own.
func (set *nodeSet) partOf(a *app, within bool) *nodePart {
	leaf := a.leaf
	if !within {
		return set.part(&leaf.Account)
	}
	if !set.appsDivided[leaf] {
		set.appsDivided[leaf] = true
		var apps []*app
		var demands []vector
		for _, other := range leaf.runningAndFirstWaiting() {
			if demand := plus(set.wanted(other), &set.part(&other.Account).allocated); !demand.IsZero() {
				apps, demands = append(apps, other), append(demands, demand)
			}
		}
		whole := shares.Division{Policy: leaf.Policy, Entitlement: vec.PortionOf(new(plus(set.part(&leaf.Account).allocated, &set.idle)))}
		for i, entitlement := range leaf.entitleApps(&whole, apps, demands) {
			part := set.part(&apps[i].Account)
			part.share, part.entitlement = vec.Scaled(whole.Entitlement, 1/float64(len(apps))), entitlement
			part.threshold = vec.Scaled(entitlement, leaf.Spec.Preemption.Threshold.Of(1))
		}
	}
	return set.part(&a.Account)
}

// allows applies the claimant's check and the victim's to their parts of the nodes. A nil set allows nothing.
func (set *nodeSet) allows(p *plan, c *container, useful vec.Set) bool {
	useful &= vec.KindsOf(&c.ask.size) // The parts leave executors out.
	if set == nil || !set.members[c.node] || useful == 0 {
		return false
	}
	k, within := p.placing, c.ask.app.leaf == p.leader.app.leaf
	claimant, owner := set.partOf(k.app, within), set.partOf(c.ask.app, within)
	// Only what the nodes have run short of is judged.
	expected, asked := plus(claimant.kept, &claimant.claimed), useful|vec.Lacking(&k.size, &set.idle)
	ends := plus(expected, &k.size)
	if k.app.gang { // One victim may make room for all the rest.
		ends.AddTimes(&k.size, k.pending-k.claims-1)
	}
	if !useful.Within(vec.KindsUnder(expected, &claimant.threshold)) || !vec.EndsWithin(ends, &claimant.entitlement, asked) {
		return false
	}
	left := owner.kept
	for _, member := range c.victims() {
		if set.members[member.node] {
			left.Sub(&member.ask.size)
		}
	}
	return useful&^vec.KindsUnder(left, &owner.entitlement) != 0 ||
		!vec.EndsWithin(owner.kept, &owner.entitlement, useful) && vec.EndsWithin(ends, &claimant.share, asked) &&
			!c.ask.app.overOnlyByHistory(within, owner.kept, &owner.share, useful)
}
