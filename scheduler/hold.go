package scheduler

import (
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

	// walkStoppedAt is the request group that was still to be tried at the last walk.
	walkStoppedAt *requestGroup
	plannerTransient
}

// Planning looks at every container on the nodes that would do. So that it takes no more than about a
// tenth of the loop's time, it may make so many steps a second, and save up so many.
const (
	stepsPerSecond = 500_000
	timePerStep    = time.Second / stepsPerSecond
	mostStepsSaved = 50_000
)

// Planning is busy once it has run ahead of a step each millisecond by busyAfter. A start that is only a
// guess then stands for guessStands.
const busyAfter, guessStands = 30 * time.Second, 10 * time.Second

// replanInterval is how often a holder looks for an earlier start on other nodes, unless its hold is the oldest.
const replanInterval = time.Minute

type plannerTransient struct {
	// spentUntil is the time up to which the allowance of steps has been used.
	spentUntil model.Time
	// busyUntil is the same, at a step each millisecond.
	busyUntil model.Time
	// restsUntil is when a walk may next come between two grants.
	restsUntil model.Time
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
	// overrun says that it waits for a task which has far outrun its guess.
	overrun bool
	// displaced says that it gave its room up to other work, and keeps its slips when it holds again.
	displaced bool

	takenAt model.Time
	// lastApp is the youngest app that there was when it was taken.
	lastApp model.AppID
	// A slip is when every task that it waits for started after lastContainer. After several, its room is
	// not lent on a guess, and it stays on its nodes, until closedUntil.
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

// doubtPlan has the node's holder planned again.
func (n *node) doubtPlan() {
	if holder := n.holder(); holder != nil {
		holder.plannedFor = 0
	}
}

func (k *ask) holdsALimit() bool {
	for u := k.app.userUsage; u != nil && u.queue.limited; u = u.parent {
		if u.limitHold.holder == k.id() || u.queue.limitHold.holder == k.id() {
			return true
		}
	}
	return k.holdsAPlace()
}

// leaveHolds follows the end of a container. Whether or not a plan counted on it, what is expected
// to come free falls by as much, so that no room is given away before the plan is made again.
func (c *container) leaveHolds() {
	leave := func(ending *vector) { *ending = atLeastZero(minus(*ending, &c.ask.cost)) }
	if len(c.node.askStates) > 0 {
		leave(&c.node.ending)
		c.node.doubtPlan()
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
	return k.heldPlace(b)
}

func (hp *holdPlanner) mostHeldNodes() int {
	return int(hp.config.Holds.Max.Of(float64(hp.cluster.nodesByID.Len())) + 1e-9)
}

// isCovered reports whether each of the unit's waiting containers has a promise.
func (k *ask) isCovered() bool {
	if a := k.app; a.gang {
		return a.PendingContainers() <= a.promised
	}
	return k.pending <= k.claims+k.holds
}

// couldHost reports whether some container of the unit would fit on the node if it were empty.
func (n *node) couldHost(need *need, scope *queue) bool {
	return need.fitsAnyOn(n, new(n.usableWhenEmpty(scope)))
}

// spend counts steps of planning against the allowance, and returns them as work.
func (hp *holdPlanner) spend(steps int) (work int) {
	hp.spentUntil = max(hp.spentUntil, hp.now.Add(-mostStepsSaved*timePerStep)).Add(time.Duration(min(steps, stepsPerSecond)) * timePerStep)
	hp.busyUntil = min(max(hp.busyUntil, hp.now).Add(time.Duration(steps)*time.Millisecond), hp.now.Add(2*busyAfter))
	return steps / stepsPerWork
}

func (hp *holdPlanner) isBusy() bool { return hp.busyUntil > hp.now.Add(busyAfter) }

// mayHold reports whether room is all that the unit waits for, on nodes or under a max.
func (hp *holdPlanner) mayHold(k *ask) bool {
	a := k.app
	return k.requestGroup != nil && !hp.cluster.waitsForLocality(k) && !k.outgrows().binds() &&
		(!a.overRunningApps().binds() || k.isHolder && k.holdsAPlace()) && (!k.master || !a.leaf.overMasterShare(a.user, &k.cost).binds())
}

// revokeStale takes back the holds that could not be taken now, and has those planned again whose
// planned start has passed.
func (hp *holdPlanner) revokeStale() {
	counted, nodes := hp.countedAgainstCap()
	for _, k := range slices.Backward(slices.Clone(hp.promises.holders)) {
		overCap := counted[k] && !k.hold.firm && nodes > hp.mostHeldNodes()
		if overCap {
			nodes -= len(k.heldNodes())
		}
		switch {
		case overCap || !hp.config.Holds.Enabled || !hp.mayHold(k) || hp.isOvertaken(k):
			hp.promises.revokeAll(k, held)
		case k.hold.start <= hp.now && k.plannedAt < hp.now:
			k.plannedFor = 0
		}
	}
}

// countedAgainstCap returns the holders that holds.max applies to, and how many nodes are held. Those of the
// others, which may pass the cap, count as one.
func (hp *holdPlanner) countedAgainstCap() (holders map[*ask]bool, nodes int) {
	holders, nodes = map[*ask]bool{}, hp.cluster.heldNodes.Len()+1
	if nodes-1 <= hp.mostHeldNodes() {
		return nil, nodes - 1
	}
	for _, k := range hp.promises.holders {
		holders[k] = !hp.hasOldestHold(k)
		if !holders[k] {
			nodes -= len(k.heldNodes())
		}
	}
	return holders, nodes
}

// isOvertaken reports whether an app that is senior to the holder has come to its leaf since it took its
// hold, and waits for the same nodes. That is one of higher priority or, under order: shortest, a shorter one.
func (hp *holdPlanner) isOvertaken(holder *ask) bool {
	leaf := holder.app.leaf
	if hp.apps.lastApp == holder.hold.lastApp && leaf.rejoinedAt <= holder.hold.takenAt {
		return false
	}
	for rg := range leaf.firstRequestGroups() {
		k := rg.first()
		// The rank has no priority if the policy ignores it.
		isSenior := bySeniority(k.app.rank.Seniority).Less(bySeniority(holder.app.rank.Seniority))
		isNew := k.app.id > holder.hold.lastApp || k.app.rejoinedAt > holder.hold.takenAt
		if isSenior && isNew && !k.isCovered() && hp.mayHold(k) &&
			!k.bindingLimit().binds() && holder.holdsNodeFor(k) {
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

// holdsNodeFor reports whether the unit holds room on a node that another could use.
func (k *ask) holdsNodeFor(other *ask) bool {
	return slices.ContainsFunc(k.heldNodes(), func(n *node) bool { return n.couldHost(other.need(), other.app.leaf.scope) })
}

// inDoubt reports whether other work may be first in line than at the last walk, or a plan be out of date.
func (hp *holdPlanner) inDoubt() bool {
	rg := hp.walkStoppedAt
	return hp.backlog.plansInDoubt || rg != nil && (rg.asks.Len() == 0 || !hp.backlog.isOpen(rg))
}

// due reports whether plans should be made before any more work is placed.
func (hp *holdPlanner) due() bool {
	if !hp.inDoubt() {
		return false
	}
	hp.backlog.plansInDoubt, hp.walkStoppedAt = false, nil
	return max(hp.spentUntil, hp.restsUntil) <= hp.now && (len(hp.promises.holders) > 0 || hp.anyOverdue || hp.anyTimeLimits())
}

func (hp *holdPlanner) anyTimeLimits() bool { return hp.runtimes.timed > 0 || hp.tree.anyLifetime }

// firmStart returns the start that would be promised at once to a unit with nothing ahead of it, or Never.
func (hp *holdPlanner) firmStart(k *ask) model.Time {
	if hp.config.Holds.Enabled && hp.runtimes.untimedUntil <= hp.now && hp.mayHold(k) && !hp.isSmall(k) {
		if p, _ := hp.earliestPlan(k, hp.cluster.sortedNodes(), limitedEnd, hp.allowance(k)); p != nil && !p.behindAHolder {
			return p.start()
		}
	}
	return model.Never
}

// earliestPlan leaves out the nodes that would be drained before the unit ended.
func (hp *holdPlanner) earliestPlan(k *ask, nodes []*node, countsOn endFilter, mostNodes int) (p *startPlan, steps int) {
	for {
		tl := hp.cluster.newTimeline(k, nodes, countsOn, hp.containersToFollow(k))
		tl.passedOver = !k.app.gang && hp.isPassedOver(k)
		p = tl.plan(mostNodes)
		steps += tl.steps
		if p == nil {
			return nil, steps
		}
		if _, _, others := k.placesOf(); others > 0 {
			p.behindAHolder = true
		}
		outlasts := hp.cluster.lastDrainOutlastedFrom(k, p.nodes[len(p.nodes)-1].start)
		if !slices.ContainsFunc(p.nodes, func(on nodePlan) bool { return on.node.drainsBy(outlasts) }) {
			return p, steps
		}
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.drainsBy(outlasts) })
	}
}

// containersToFollow shares the cost of planning among the holders, so that it does not grow with their number.
func (hp *holdPlanner) containersToFollow(k *ask) int {
	ahead := slices.Index(hp.promises.holders, k)
	switch {
	case hp.isBusy() && !hp.anyTimeLimits(): // A guess is not worth more.
		return fewestPlanned
	case ahead < 0:
		ahead = len(hp.promises.holders)
	case k.planAgainAt > hp.now:
		return fewestPlanned
	}
	return max(mostPlanned>>ahead, fewestPlanned)
}

// hasOldestHold reports whether no older hold is on any node that the unit could use.
func (hp *holdPlanner) hasOldestHold(k *ask) bool {
	for _, older := range hp.promises.holders {
		if older == k {
			break
		}
		if older.holdsNodeFor(k) {
			return false
		}
	}
	return true
}

// allowance returns on how many nodes the unit may hold room. The oldest hold on its nodes may pass
// holds.max, by one node or by one gang.
func (hp *holdPlanner) allowance(k *ask) int {
	left := hp.mostHeldNodes() - hp.cluster.heldNodes.Len()
	if k.isHolder {
		left = max(left, 0) + len(k.heldNodes())
	}
	switch {
	case !hp.hasOldestHold(k):
		return left
	case k.app.gang:
		return math.MaxInt
	}
	return max(left, 1)
}
