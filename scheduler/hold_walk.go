package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/packing"
)

// After a walk that passed so many classes and changed nothing, only cycles walk for a while.
const longWalk = 32

// walk goes through the waiting work in the order of service, up to the first that has yet to be tried.
// It stops when a plan has changed, since placement must then go first. Before that, it looks among some leaves
// for work that is being passed over.
func (hp *holdPlanner) walk(leaves []*queue) (work int) {
	if !hp.config.Holds.Enabled || hp.cluster.missing > 0 {
		return 0
	}
	hp.walkStoppedAt = hp.tree.firstRequestGroup()
	if rg := hp.walkStoppedAt; rg != nil && hp.backlog.isOpen(rg) && len(leaves) == 0 {
		return 0 // It would stop at once, as it does between most grants.
	}
	hp.walkStoppedAt = nil
	w := holdWalk{
		holdPlanner: hp, seen: map[*class]bool{}, holdersSeen: map[*ask]bool{},
		limitsWanted: map[*limitHold]bool{}, sizesWanted: map[nodeSize]bool{}, nodesWanted: map[*pool]int{},
	}
	if !slices.ContainsFunc(leaves, w.planOutOfTurn) {
		w.run()
	}
	if w.change == nil && len(w.seen) > longWalk {
		hp.restsUntil = hp.now.Add(cycleGap)
	}
	// What changes the order of service is left until the walk is over.
	if w.change != nil {
		w.change()
		hp.backlog.plansInDoubt = true
	}
	return hp.spend(w.steps)
}

// holdWalk is one walk. An ask is first in line for the nodes, and the limits, that no ask before it is
// still waiting for.
type holdWalk struct {
	*holdPlanner
	steps  int
	change func()

	seen         map[*class]bool
	limitsWanted map[*limitHold]bool
	sizesWanted  map[nodeSize]bool
	nodesWanted  map[*pool]int
	// allWanted says that some work ahead waits for every node.
	allWanted   bool
	holdersSeen map[*ask]bool
	// open has the nodes that nobody is waiting for, but for those in ahead. It is listed on first use.
	open   []*node
	listed bool
	ahead  []classKey
	sizes  []nodeSize
}

// nodeSize is the nodes of one capacity in a pool.
type nodeSize struct {
	pool     *pool
	capacity vector
}

func (w *holdWalk) run() {
	for rg := range w.tree.requestGroupsInOrder() {
		w.steps++
		if w.allWanted {
			break // No other work could take a hold.
		}
		if w.backlog.isOpen(rg) {
			w.walkStoppedAt = rg
			return
		}
		if !w.visit(rg) {
			return
		}
	}
	for _, k := range w.promises.holders {
		if k.requestGroup == nil || w.holdersSeen[k] || !w.mayPlan(k, true) {
			continue
		}
		startsNow := w.backlog.isOpen(k.requestGroup) && !k.binding().binds() && w.placer.fitsNow(k, nodeSearch{})
		if !startsNow && !w.visit(k.requestGroup) {
			return
		}
	}
}

// planOutOfTurn is for a leaf's first ask, if it may never be first in line. It reports whether holds are to change.
func (w *holdWalk) planOutOfTurn(leaf *queue) bool {
	rg := leaf.requestGroups.First()
	if rg == nil || w.spentUntil > w.now || w.steps > mostStepsSaved/2 {
		return false
	}
	k := rg.first()
	if k.isHolder || !w.isDeniedItsShare(k) && !w.isOvertakenOnItsNodes(k) || w.backlog.isOpen(rg) || !w.mayHold(k) || k.binding().binds() {
		return false
	}
	overdue := w.waited(k.servedAt, w.config.Holds.After)
	return w.mayPlan(k, overdue) && w.plan(k, overdue)
}

// unwantedSizes returns the sizes of node that could hold one of the unit's tasks, and that no work ahead is
// known to wait for. With none, there is no need to look at the nodes themselves. They last until the next call.
func (w *holdWalk) unwantedSizes(k *ask) []nodeSize {
	w.sizes = w.sizes[:0]
	parts := k.need().parts
	for _, p := range parts[:min(len(parts), mostGroupsCounted)] {
		for capacity := range p.pool.Sizes() {
			w.steps++
			if size := (nodeSize{p.pool, capacity}); p.cost.Fits(&capacity) && !w.sizesWanted[size] {
				w.sizes = append(w.sizes, size)
			}
		}
	}
	return w.sizes
}

func (w *holdWalk) want(sizes []nodeSize) {
	if !w.tree.root.sliced.IsZero() { // Slices set nodes of one size apart.
		return
	}
	for _, size := range sizes {
		if !w.sizesWanted[size] {
			w.sizesWanted[size] = true
			w.nodesWanted[size.pool] += size.pool.Sizes()[size.capacity]
			w.allWanted = w.allWanted || w.nodesWanted[size.pool] == w.cluster.nodesByID.Len()
		}
	}
}

// visit plans for the first ask of a group, and reports whether the walk goes on.
func (w *holdWalk) visit(rg *requestGroup) bool {
	k := rg.first()
	if k.isHolder {
		w.holdersSeen[k] = true
	}
	if !k.isHolder && w.seen[rg.class] || !w.mayHold(k) {
		return true
	}
	overdue := k.isHolder || w.waited(k.servedAt, w.config.Holds.After)
	w.anyOverdue = w.anyOverdue || overdue
	sizes := w.unwantedSizes(k)
	if len(sizes) == 0 && !k.isHolder {
		return true
	}
	binding := k.binding()
	if w.mayPlan(k, overdue) && (k.isHolder || !w.limitsWanted[binding.hold()]) {
		if w.spentUntil > w.now || w.steps > mostStepsSaved {
			w.cycleBy(max(w.spentUntil, w.now.Add(cycleGap)))
			return false
		}
		if w.plan(k, overdue) {
			return false
		}
	}
	if overdue && w.spentUntil <= w.now && w.displace(k, binding) {
		return false
	}
	switch {
	case k.isCovered() || k.isStuck || w.isStalled(k):
	case binding.binds():
		w.limitsWanted[binding.hold()] = true
	default:
		w.seen[rg.class], w.ahead = true, append(w.ahead, rg.classKey)
		w.want(sizes)
	}
	return true
}

func (w *holdWalk) mayPlan(k *ask, overdue bool) bool {
	switch {
	case k.plannedFor == w.changes && k.plannedOverdue == overdue:
		return false
	case k.isHolder && k.hold.firm && k.hold.start > w.now && k.app.overRunningApps().binds():
		return false // It has lent its place until that start, so no earlier one could be kept.
	case k.isHolder && !k.hold.limited && w.isBusy() && !w.waited(k.plannedAt, guessStands):
		return false
	case k.isHolder: // Of the many that there may be, most are planned again only if their own nodes change.
		isDue := k.plannedFor == 0 || (k == w.promises.holders[0] || k.holdsALimit()) && k.planAgainAt <= w.now ||
			w.now.Sub(k.plannedAt) >= replanInterval
		if !isDue {
			k.plannedFor = w.changes
		}
		return isDue
	}
	return (overdue || w.anyTimeLimits()) && w.needsHold(k) && !k.isCovered() && w.allowance(k) > 0 && w.waited(k.planAgainAt, 0) &&
		!w.backsOff(k)
}

// backsOff keeps work that is beyond its share from idling nodes again and again, only to be preempted.
func (w *holdWalk) backsOff(k *ask) bool {
	const mostDoublings = 10
	if k.preempted == 0 || len(k.again) == 0 || !w.config.Preemption.Enabled {
		return false
	}
	w.tree.entitle()
	return !k.fitsWithinShare() && !w.waited(k.since, w.config.Holds.After<<min(max(k.again[0].attempt-1, 0), mostDoublings))
}

// nodesFor returns the nodes that the unit is first in line for, and those that it holds already.
func (w *holdWalk) nodesFor(k *ask) (nodes []*node) {
	if w.allWanted {
		return k.heldNodes()
	}
	if !w.listed {
		w.listed, w.open = true, slices.Clone(w.cluster.sortedNodes())
	}
	w.steps += len(w.open) * (1 + len(w.ahead))
	w.open = slices.DeleteFunc(w.open, func(n *node) bool {
		return slices.ContainsFunc(w.ahead, func(c classKey) bool { return n.couldHost(c.need, c.scope) })
	})
	w.ahead = nil
	// A plan may look only at the first nodes, so those take turns.
	nodes = k.heldNodes()
	for i, first := 0, int(uint64(w.now/model.Time(time.Second))*7919%uint64(len(w.open)+1)); i < len(w.open); i++ {
		if n := w.open[(first+i)%len(w.open)]; n.held.IsZero() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// plan works out the unit's planned start, and reports whether its holds are to change.
func (w *holdWalk) plan(k *ask, overdue bool) (changed bool) {
	before := w.steps
	k.plannedFor, k.plannedOverdue, k.plannedAt = w.changes, overdue, w.now
	p := w.bestPlan(k, overdue)
	k.isStuck = p == nil && overdue && k.app.gang && !w.fitsOnEmptyNodes(k)
	// A costly search must leave some of the allowance for the work behind, the more so if it has a plan.
	stepsPerRest := stepsPerSecond / 100
	if p != nil {
		stepsPerRest /= 5
	}
	k.planAgainAt = max(k.planAgainAt, w.now.Add(time.Duration((w.steps-before)/stepsPerRest)*time.Second))
	switch {
	case p == nil && k.isHolder:
		w.change = func() { w.promises.revokeAll(k, held) }
	case p == nil:
	case p.isInForce(k):
		w.noteStart(k, p)
	default:
		w.change = func() { w.putInForce(k, p) }
	}
	return w.change != nil
}

// fitsOnEmptyNodes reports whether a gang could start if all that runs on the ready nodes were to end.
func (w *holdWalk) fitsOnEmptyNodes(k *ask) bool {
	nodes, _ := k.nodesToPlanOn(w.cluster.sortedNodes(), mostPlanned)
	rooms := make([]vector, len(nodes))
	for i, n := range nodes {
		rooms[i] = n.usableWhenEmpty(k.app.leaf.scope)
	}
	found := pack(k.unit(), nodes, rooms)
	w.steps += len(nodes) + found.Work
	return found.Outcome == packing.Packed
}

// bestPlan returns the earliest plan that breaks no promise, or nil. Until work has waited holds.after,
// it holds room only if time limits say when it will start.
func (w *holdWalk) bestPlan(k *ask, overdue bool) *startPlan {
	h := &k.hold
	find := func(nodes []*node, countsOn endFilter) *startPlan {
		p, steps := w.earliestPlan(k, nodes, countsOn, w.allowance(k))
		w.steps += steps
		return p
	}
	switch {
	case k.isHolder && h.firm:
		p := find(w.nodesFor(k), limitedEnd)
		if p == nil || p.start() > h.start {
			p = cmp.Or(find(k.heldNodes(), limitedEnd), p)
		}
		if p != nil {
			return p
		}
	case k.isHolder && !h.limited && h.closedUntil > w.now:
		// If it counted on the end of a task that came since, the next could take that one's room.
		if p := find(k.heldNodes(), func(c *container, _ expectedEnd) bool { return c.id.Serial <= h.lastContainer }); p != nil {
			return p
		}
	case !overdue:
		return find(w.nodesFor(k), limitedEnd)
	}
	return find(w.nodesFor(k), anyEnd)
}
