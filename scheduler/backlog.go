package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// backlog has the work that waits, in the order of service, and sets aside what cannot start until
// something changes.
//
// It is told of a change by the call that is named for the record: askChanged, appChanged, or on the
// other parts nodeChanged and treeChanged. Those only take notes, so an extra call is harmless.
type backlog struct {
	*env
	cluster *cluster
	tree    *queueTree
	shapes  *shapeCatalog

	classes          map[classKey]*class
	freeBits, closed classMask
	// roomSeekers are the classes that are closed, or have parked request groups.
	roomSeekers ordered.Set[*class]
	// parked holds the request groups that wait for either room or a limit, whichever comes first.
	parked waitlist
	// sizedGroups counts the request groups that are found by size.
	sizedGroups int
	roomOffer   roomOffer
	// limitedUsers are those that may have parked request groups.
	limitedUsers ordered.Set[*userUsage]
	// gatedLeaves are the strict leaves in which a running app may have to pass the head.
	gatedLeaves   ordered.Set[*queue]
	promisedGangs ordered.Set[*app]
	// plansInDoubt says that a start may have to be planned before more work is placed.
	plansInDoubt bool
	// classesWithout counts, for each kind, the classes that do without it.
	classesWithout [resource.MaxKinds]int
	// mostRankedApart is lower in tests.
	mostRankedApart int
}

func newBacklog(qt *queueTree, sc *shapeCatalog) *backlog {
	return &backlog{
		env: qt.env, cluster: qt.cluster, tree: qt, shapes: sc, mostRankedApart: mostRankedApart,
		classes: map[classKey]*class{}, freeBits: classMask{math.MaxUint64 &^ alwaysOpen, math.MaxUint64},
	}
}

// appChanged follows any change to an app: its queue, its settings, or what it holds or asks for.
func (bl *backlog) appChanged(a *app) {
	a.rank = bl.tree.appRank(a, a.Allocated())
	bl.reconsiderAsks(a, a.asks)
}

// askChanged follows any change to one ask: its counts, its containers, its promises or its reach.
func (bl *backlog) askChanged(k *ask) {
	a := k.app
	rank := bl.tree.appRank(a, a.Allocated())
	switch movesOthers := rank != a.rank && len(a.asks) > 1; {
	case movesOthers && len(a.asks) > bl.mostRankedApart && !k.master && !a.gang:
		bl.reconsiderAsks(a, k.unit())
		bl.rerankLargeApp(a)
	case movesOthers || k.master:
		bl.appChanged(a)
	case k.requestGroup == nil || k.requestGroup.solo != nil || k.pending == 0 || len(k.nodeStateList) > 0 || a.gang || k.prefers || a.failures != nil || len(k.group.Avoid) > 0 || a.leaf.strict || a.leaf.limitsApps:
		bl.reconsiderAsks(a, k.unit())
	default: // Mostly only its rank can have changed, and not its group.
		bl.trackDemand(k)
		bl.rerankAsk(k, packed(rank, k.index))
	}
	a.rank = rank
	bl.retry(k.leader())
}

func (bl *backlog) reconsiderAsks(a *app, asks []*ask) {
	if a.gang {
		bl.shapes.trackGang(a)
	}
	for _, k := range asks {
		bl.trackDemand(k)
		bl.trackLocality(k)
	}
	if waits := a.feasibleAsks > 0; waits != a.waits {
		a.waits = waits
		a.leaf.setWaiting(a, waits)
		bl.tree.touch(a.leaf)
	}
	if a.leaf.strict || a.turn != nil {
		bl.takeTurn(a)
	}
	for _, k := range asks {
		bl.regroup(k)
	}
}

// forgetVerdicts wakes every request group, and has all demand measured again, after limits have changed.
func (bl *backlog) forgetVerdicts() {
	bl.plansChanged()
	bl.tree.lastVersion++
	bl.tree.demandMoved = true
	for _, c := range bl.roomSeekers.Copy() {
		bl.reopen(c)
	}
	for _, u := range bl.limitedUsers.Items() {
		bl.wake(&u.parked)
	}
	bl.limitedUsers = ordered.Set[*userUsage]{}
	bl.wake(&bl.parked)
	for _, q := range bl.tree.root.subtree() {
		q.shut, q.version = classMask{}, bl.tree.lastVersion
		bl.wake(&q.parked)
	}
	bl.tree.rerankAll()
}

// limitsChanged resolves the limits in a subtree again, with its shares as they are, and wakes what they held back.
func (bl *backlog) limitsChanged(top *queue) {
	for _, q := range top.subtree() {
		above := &bl.cluster.total
		if q.parent != nil {
			above = &q.parent.Max
		}
		q.ResolveMax(&bl.kinds, above)
		bl.tree.resolveShareLimits(q)
		q.shut, q.moved = classMask{}, true
		bl.wake(&q.parked)
		for _, u := range q.users {
			bl.wake(&u.parked)
		}
		bl.tree.touch(q)
	}
	bl.wake(&bl.parked)
}

// refresh works out all that follows from the commands since the last call. Commands only note
// what they disturbed, so that a batch of them pays once.
func (bl *backlog) refresh() {
	if bl.cluster.drainsMoved {
		bl.replanDrains()
	}
	if bl.cluster.clusterMoved {
		bl.resizeCluster()
	}
	if bl.tree.sharesMoved {
		bl.tree.redivide()
		bl.forgetVerdicts()
	}
	bl.followHistory()
	bl.updateBypassApps()
	bl.offerFreedRoom()
	bl.tree.rerankTouched()
	if bl.tree.demandMoved {
		bl.tree.demandMoved = false
		bl.updateUserShares()
	}
	bl.discountExhaustedKinds()
}

// replanDrains follows a change in the planned drains, which may move any ask to another class.
func (bl *backlog) replanDrains() {
	bl.cluster.listDrainTimes()
	bl.tree.treeChanged()
	for _, leaf := range bl.tree.root.subtree() {
		for _, a := range slices.Collect(leaf.waiting.All()) {
			bl.appChanged(a)
		}
	}
}

// resizeCluster follows a change in the nodes, which moves every share and every dominant share.
func (bl *backlog) resizeCluster() {
	bl.cluster.clusterMoved, bl.cluster.total = false, vec.PortionOf(&bl.cluster.inService)
	bl.tree.treeChanged()
	flipped := bl.shapes.retest()
	for _, q := range bl.tree.root.subtree() {
		bl.tree.weighNow(&q.historyGroup)
		var stale []*app
		if q.rebaseRanks(&bl.cluster.total) {
			stale = slices.Clone(q.members.withContainers())
		}
		if flipped {
			stale = slices.Collect(q.apps.All())
		}
		for _, a := range stale {
			if a.PendingContainers() > 0 {
				bl.appChanged(a)
			}
		}
	}
}

// offerFreedRoom wakes the work that the nodes which gained room could now take. Opening a class
// costs nothing until its turn comes, so the room is spent in policy order and no herd forms.
func (bl *backlog) offerFreedRoom() {
	if len(bl.cluster.freed) == 0 {
		return
	}
	bl.plansChanged()
	for _, n := range bl.cluster.freed {
		n.freed = false
		if !n.ready {
			continue
		}
		for i := bl.roomSeekers.Len() - 1; i >= 0; i-- {
			c := bl.roomSeekers.Items()[i]
			slots := c.need.slotsOn(n, bl.cluster.room(n, c.view, nil))
			if slots > 0 && slots >= c.short {
				bl.reopen(c)
			} else {
				c.short -= slots
			}
		}
		for _, ns := range n.askStates {
			bl.retryIfFits(ns)
		}
	}
	bl.offer(bl.cluster.freed)
	bl.cluster.freed = emptied(bl.cluster.freed)
	// A gang may make up the rest of its number anywhere.
	for _, a := range bl.promisedGangs.Items() {
		bl.retry(a.lead)
	}
	bl.wake(&bl.parked)
}

// retryIfFits tells an ask of room that has come free at one of its nodes.
func (bl *backlog) retryIfFits(ns *askNodeState) {
	if bl.cluster.fitsOn(ns.ask, ns.node, false) {
		ns.list()
		bl.retry(ns.ask.leader())
	}
}

// discountExhaustedKinds leaves the kinds of which nothing is idle out of the ranks of parents,
// and of leaves that wait for more of them. Otherwise one team's GPUs would make their parent look
// too rich for another team to be given cpu. If every class needs the kind, nothing can be placed
// whatever the order, so a full cluster is not ranked over and over.
func (bl *backlog) discountExhaustedKinds() {
	var exhausted vec.Set
	for k, idle := range bl.cluster.idle[:bl.width] {
		if idle == 0 && bl.tree.root.Allocated()[k] > 0 && bl.classesWithout[k] > 0 {
			exhausted |= 1 << k
		}
	}
	if exhausted != bl.tree.discounted {
		bl.tree.discounted = exhausted
		bl.tree.rerankAll()
	}
}

// trackDemand keeps the leaf's total of pending work that some node could hold.
func (bl *backlog) trackDemand(k *ask) {
	a, wanted := k.app, 0
	if k.pending > 0 && a.entered && !a.isEnding && k.need().feasible {
		wanted = k.pending
	}
	if wanted == k.wanted {
		return
	}
	more := min(wanted, 1) - min(k.wanted, 1)
	a.feasibleAsks, a.leaf.waitingAsks = a.feasibleAsks+more, a.leaf.waitingAsks+more
	if k.hasExecutor {
		a.leaf.wanted.Sub(new(k.wish(k.wanted)))
		a.leaf.wanted.Add(new(k.wish(wanted)))
	} else {
		a.leaf.wanted.AddTimes(&k.size, wanted-k.wanted)
	}
	k.wanted, a.leaf.moved = wanted, true
	bl.tree.touch(a.leaf)
}

// trackLocality has the ask tried again when its reach next grows.
func (bl *backlog) trackLocality(k *ask) {
	if !k.prefers {
		return
	}
	reach, until := bl.cluster.reachUntil(k)
	if t := k.localityTimer; t != nil && t.Linked() && t.Key().at <= bl.now && k.pending > 0 {
		return // It is about to fire, and must not lose its retry.
	}
	if reach == anywhere {
		bl.disarm(k.localityTimer)
		return
	}
	bl.arm(&k.localityTimer, until, func() {
		bl.askChanged(k)
		bl.requestCycle()
	})
}

// plansChanged follows a change that could move a planned start, or make other work first in line.
func (bl *backlog) plansChanged() {
	bl.changes++
	bl.plansInDoubt = true
}
