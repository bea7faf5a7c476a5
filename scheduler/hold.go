package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// holdPlanner gives large work that is first in line a planned start. It holds the room that the work
// will need then, on nodes and under limits, and lends that room to work that will end first.
type holdPlanner struct {
	*env
	cluster  *cluster
	tree     *queueTree
	shapes   *shapeCatalog
	backlog  *backlog
	promises *promiseSet
	placer   *placer
	apps     *appSet

	plannerTransient
}

// Planning looks at every container on the nodes that would do. So that it takes no more than about a
// tenth of the loop's time, it may make so many steps a second, and save up so many.
const (
	stepsPerSecond = 500_000
	timePerStep    = time.Second / stepsPerSecond
	mostStepsSaved = 200_000
)

type plannerTransient struct {
	// spentUntil is the time up to which the allowance of steps has been used.
	spentUntil model.Time
	// anyOverdue says that at the last cycle some work had waited holds.after.
	anyOverdue bool
}

// hold is the planned start of a unit.
type hold struct {
	// start is when it is expected to start. If it holds for several containers, the last starts at until.
	start, until model.Time
	waitsFor     model.AppID
	// limited says that all that it waits for has a time limit. Firm adds that only work with a time
	// limit may use its room, so that start is a bound.
	limited, firm bool

	takenAt model.Time
	// lastApp is the youngest app that there was when it was taken.
	lastApp model.AppID
	// It has slipped when all that it waits for is younger than lastContainer, and so has got in its way
	// since. If that goes on, its room is not lent on a guess, and it stays on its nodes, until closedUntil.
	lastContainer uint64
	slips         int
	closedUntil   model.Time
}

// limitHold is room that is held under a queue's max or a user's. Only one unit at a time has it.
type limitHold struct {
	holder AskID
	// The holder needs held at its planned start. Ending is to have come free by then.
	held, ending vector
}

func (h *limitHold) kept() vector { return atLeastZero(minus(h.held, &h.ending)) }

// isForOtherThan reports whether the room is held for another unit than k's.
func (h *limitHold) isForOtherThan(k *ask) bool {
	return h.holder != AskID{} && h.holder != k.leader().id()
}

// leaveHolds follows the end of a container. Whether or not a plan counted on it, what is expected
// to come free falls by as much, so that no room is given away before the plan is made again.
func (c *container) leaveHolds() {
	leave := func(ending *vector) { *ending = atLeastZero(minus(*ending, &c.ask.cost)) }
	if len(c.node.askStates) > 0 {
		leave(&c.node.ending)
	}
	for u := c.ask.app.userUsage; u != nil && u.queue.limited; u = u.parent {
		leave(&u.limitHold.ending)
		leave(&u.queue.limitHold.ending)
	}
}

// keptFrom returns the room under a limit that the ask must leave alone. It may be borrowing.
func (h *limitHold) keptFrom(k *ask, b *borrower) vector {
	if k.claims > 0 || !h.isForOtherThan(k) || b != nil && b.mayUseLimitOf(h.holder) {
		return vector{}
	}
	return h.kept()
}

// heldLimit returns a limit under which the room that the ask needs is held for another unit.
func (k *ask) heldLimit(b *borrower) limit {
	cost := k.leastCost()
	for u := k.app.userUsage; u != nil && u.queue.limited; u = u.parent {
		q := u.queue
		if kept := q.limitHold.keptFrom(k, b); !kept.IsZero() {
			if l := q.overMax(plus(q.usedUnderMax(k), &kept), cost); l.binds() {
				return l
			}
		}
		if kept := u.limitHold.keptFrom(k, b); !kept.IsZero() {
			if l := u.overUserMax(plus(kept, u.Allocated()), cost, u.AllocatedContainers()+k.need().tasks); l.binds() {
				return l
			}
		}
	}
	return limit{}
}

func (hp *holdPlanner) mostHeldNodes() int {
	return int(hp.config.Holds.Max.Of(float64(hp.cluster.nodesByID.Len())) + 1e-9)
}

// uncovered returns how many of the unit's waiting containers have no promise.
func (k *ask) uncovered() (containers int) {
	for _, member := range k.unit() {
		containers += member.pending - member.claims - member.holds
	}
	return containers
}

// couldHost reports whether some container of the unit would fit on the node if it were empty.
func (n *node) couldHost(need *need, scope *queue) bool {
	return need.slotsOn(n, n.usableWhenEmpty(scope)) > 0
}

// spend counts steps of planning against the allowance, and returns them as work.
func (hp *holdPlanner) spend(steps int) (work int) {
	hp.spentUntil = max(hp.spentUntil, hp.now.Add(-mostStepsSaved*timePerStep)).Add(time.Duration(steps) * timePerStep)
	return steps / stepsPerWork
}

// mayHold reports whether room is all that the unit waits for, on nodes or under a max.
func (hp *holdPlanner) mayHold(k *ask) bool {
	a := k.app
	return k.requestGroup != nil && !hp.cluster.waitsForLocality(k) && !k.outgrows().binds() && !a.overRunningApps().binds() &&
		!(k.master && a.leaf.overMasterShare(a.user, &k.cost).binds())
}

// revokeStale takes back the holds that could not be taken now, and has those planned again whose
// planned start has passed.
func (hp *holdPlanner) revokeStale() {
	for i, k := range slices.Backward(slices.Clone(hp.promises.holders)) {
		// The oldest hold counts as one node, since it may pass the cap.
		overCap := i > 0 && !k.hold.firm && hp.cluster.heldNodes.Len()-len(hp.promises.holders[0].heldNodes()) >= hp.mostHeldNodes()
		switch {
		case overCap || !hp.config.Holds.Enabled || !hp.mayHold(k) || hp.isOvertaken(k):
			hp.promises.revokeAll(k, held)
		case k.hold.start <= hp.now && k.plannedAt < hp.now:
			k.plannedFor = 0
		}
	}
}

// isOvertaken reports whether an app that is senior to the holder has come to its leaf since it took its
// hold, and waits for the same nodes. That is one of higher priority or, under order: shortest, a shorter one.
func (hp *holdPlanner) isOvertaken(holder *ask) bool {
	leaf := holder.app.leaf
	for rg := range leaf.requestGroups.All() {
		k := rg.first()
		// The rank has no priority if the policy ignores it.
		isSenior := bySeniority(k.app.rank.Seniority).Less(bySeniority(holder.app.rank.Seniority))
		if isSenior && k.app.id > holder.hold.lastApp && k.uncovered() > 0 && hp.mayHold(k) &&
			!k.bindingLimit().binds() && slices.ContainsFunc(holder.heldNodes(), func(n *node) bool { return n.couldHost(k.need(), leaf.scope) }) {
			return true
		}
	}
	return false
}

// heldNodes returns the nodes on which the unit holds room. One that a gang's groups share comes twice.
func (k *ask) heldNodes() (nodes []*node) {
	for _, member := range k.unit() {
		for _, ns := range member.nodeStateList {
			if ns.holds > 0 {
				nodes = append(nodes, ns.node)
			}
		}
	}
	return nodes
}

// due reports whether plans should be made before any more work is placed.
func (hp *holdPlanner) due() bool {
	if !hp.backlog.plansInDoubt {
		return false
	}
	hp.backlog.plansInDoubt = false
	return hp.spentUntil <= hp.now && (len(hp.promises.holders) > 0 || hp.anyOverdue || hp.anyTimeLimits())
}

func (hp *holdPlanner) anyTimeLimits() bool { return hp.runtimes.timed > 0 || hp.tree.anyLifetime }

// walk goes through the waiting work in the order of service, up to the first that has yet to be tried.
// It stops when a plan has changed, since placement must then go first.
func (hp *holdPlanner) walk() (work int) {
	if !hp.config.Holds.Enabled || hp.cluster.missing > 0 {
		return 0
	}
	w := holdWalk{holdPlanner: hp, seen: map[*class]bool{}, limitsWanted: map[*limitHold]bool{}}
	for rg := range hp.tree.requestGroupsInOrder() {
		w.steps++
		if hp.backlog.isOpen(rg) || !w.visit(rg) {
			break
		}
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
	// open has the nodes that nobody is waiting for, but for those in ahead. It is listed on first use.
	open   []*node
	listed bool
	ahead  []classKey
}

// visit plans for the first ask of a group, and reports whether the walk goes on.
func (w *holdWalk) visit(rg *requestGroup) bool {
	k := rg.first()
	if !k.isHolder && w.seen[rg.class] || !w.mayHold(k) {
		return true
	}
	overdue := k.isHolder || w.waited(k.servedAt, w.config.Holds.After)
	w.anyOverdue = w.anyOverdue || overdue
	binding := k.binding()
	if w.mayPlan(k, overdue) && (k.isHolder || !w.limitsWanted[binding.hold()]) {
		if w.spentUntil > w.now {
			w.cycleBy(w.spentUntil)
			return false
		}
		if w.plan(k, overdue) {
			return false
		}
	}
	switch {
	case k.uncovered() == 0:
	case binding.binds():
		w.limitsWanted[binding.hold()] = true
	default:
		w.seen[rg.class], w.ahead = true, append(w.ahead, rg.classKey)
	}
	return true
}

func (w *holdWalk) mayPlan(k *ask, overdue bool) bool {
	switch {
	case k.plannedFor == w.changes && k.plannedOverdue == overdue:
		return false
	case k.isHolder:
		return true
	}
	return (overdue || w.anyTimeLimits()) && !w.isSmall(k) && k.uncovered() > 0 && w.allowance(k) > 0 && w.waited(k.planAgainAt, 0)
}

// isSmall reports whether the end of any container would make room for the unit, so that it needs no hold.
func (hp *holdPlanner) isSmall(k *ask) bool {
	return k.need().tasks == 1 && k.cost.Fits(hp.shapes.smallest())
}

// firmStart returns the start that would be promised at once to a unit with nothing ahead of it, or Never.
func (hp *holdPlanner) firmStart(k *ask) model.Time {
	if hp.config.Holds.Enabled && hp.runtimes.untimedUntil <= hp.now && hp.mayHold(k) && !hp.isSmall(k) {
		if p := hp.cluster.newTimeline(k, hp.cluster.sortedNodes(), limitedEnd).plan(hp.allowance(k)); p != nil && !p.behindAHolder {
			return p.start()
		}
	}
	return model.Never
}

// allowance returns on how many nodes the unit may hold room. The oldest hold may pass holds.max, by
// one node or by one gang.
func (hp *holdPlanner) allowance(k *ask) int {
	holders, left := hp.promises.holders, hp.mostHeldNodes()-hp.cluster.heldNodes.Len()
	if k.isHolder {
		left = max(left, 0) + len(k.heldNodes())
	}
	switch {
	case len(holders) > 0 && holders[0] != k:
		return left
	case k.app.gang:
		return math.MaxInt
	}
	return max(left, 1)
}

// nodesFor returns the nodes that the unit is first in line for, and those that it holds already.
func (w *holdWalk) nodesFor(k *ask) (nodes []*node) {
	if !w.listed {
		w.listed, w.open = true, slices.Clone(w.cluster.sortedNodes())
	}
	w.steps += len(w.open) * (1 + len(w.ahead))
	w.open = slices.DeleteFunc(w.open, func(n *node) bool {
		return slices.ContainsFunc(w.ahead, func(c classKey) bool { return n.couldHost(c.need, c.scope) })
	})
	w.ahead = nil
	for _, n := range w.open {
		if n.held.IsZero() {
			nodes = append(nodes, n)
		}
	}
	return append(nodes, k.heldNodes()...)
}

// plan works out the unit's planned start, and reports whether its holds are to change.
func (w *holdWalk) plan(k *ask, overdue bool) (changed bool) {
	before := w.steps
	k.plannedFor, k.plannedOverdue, k.plannedAt = w.changes, overdue, w.now
	p := w.bestPlan(k, overdue)
	switch {
	case p == nil && k.isHolder:
		w.change = func() { w.promises.revokeAll(k, held) }
	case p == nil:
		// Costly searches that find nothing must leave some of the allowance for the work behind.
		const stepsPerRest = stepsPerSecond / 100
		k.planAgainAt = w.now.Add(time.Duration((w.steps-before)/stepsPerRest) * time.Second)
	case p.isInForce(k):
		w.noteStart(k, p)
	default:
		w.change = func() { w.putInForce(k, p) }
	}
	return w.change != nil
}

// bestPlan returns the earliest plan that breaks no promise, or nil. Until work has waited holds.after,
// it holds room only if time limits say when it will start.
func (w *holdWalk) bestPlan(k *ask, overdue bool) *startPlan {
	h := &k.hold
	find := func(nodes []*node, countsOn endFilter) *startPlan {
		tl := w.cluster.newTimeline(k, nodes, countsOn)
		p := tl.plan(w.allowance(k))
		w.steps += tl.steps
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
