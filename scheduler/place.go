package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/metrics"
)

// placer puts containers on nodes and in the metrics, and takes them off again.
type placer struct {
	*env
	cluster  *cluster
	tree     *queueTree
	backlog  *backlog
	promises *promiseSet

	// single saves an allocation for each placement that is not a gang's.
	single [1]*container
}

// attempt is the result of looking for room. If it worked, the containers are already on their
// nodes and in the ledger, but nobody has been told: they must be granted or undone.
type attempt struct {
	placed []*container
	// If it failed, at least short tasks had no room.
	short int
	// mayPack says that the groups of a gang may only have been in each other's way.
	mayPack bool
	// gaveUp says that the search for a packing ran out of budget.
	gaveUp bool
	nodeSearch
}

// serve tries the first ask of a request group, and hands its containers to accept, or else sets the request group
// aside under what stopped it. It returns the work done.
func (pl *placer) serve(rg *requestGroup, accept func(*ask, []*container) (work int)) (work int) {
	k, c := rg.first(), rg.class
	if k.outlasts != pl.cluster.lastDrainOutlasted(k) { // It has waited too long to end in time.
		pl.backlog.regroup(k)
		return 1
	}
	if rg.leaf.limited || k.master {
		if binding := k.binding(); binding.binds() {
			pl.backlog.parkOnLimit(rg, binding)
			return 1
		}
	}
	if c.short > 0 && !rg.retrying && !rg.isSized() {
		pl.backlog.park(rg, &c.parked)
		return 1
	}
	var result attempt
	work = pl.attempt(k, &result)
	switch {
	case result.short == 0:
		work += len(k.app.alike) / 4 // All of them move with the app's rank.
		work += accept(k, result.placed)
	case result.ruledOut.binds():
		pl.backlog.park(rg, &pl.backlog.parked)
	case rg.isSized():
		pl.backlog.setAsideSized(rg)
	case pl.cluster.waitsForLocality(k) || k.avoidsNodes() || k.perNode > 0 && k.running > 0:
		rg.retrying = false
		pl.backlog.park(rg, &c.parked)
		pl.backlog.roomSeekers.Add(c)
	default:
		rg.retrying = false
		pl.backlog.closeClass(c, result.short)
		pl.backlog.rerankRequestGroup(rg)
	}
	pl.tree.demandMoved = false // Users' shares stand until the batch is over.
	return work
}

// attempt places one container of the ask, or all of its gang.
func (pl *placer) attempt(k *ask, result *attempt) (work int) {
	if k.app.gang {
		return pl.attemptGang(k.app, result)
	}
	n, near := pl.findNode(k, &result.nodeSearch)
	if n == nil {
		result.short = 1
		return 1
	}
	pl.single[0] = pl.allocate(k, n, near)
	result.placed = pl.single[:]
	return 1
}

// allocate puts a container of the ask on a node and in the ledger.
func (pl *placer) allocate(k *ask, n *node, near nearness) *container {
	c := &container{ask: k, node: n, near: near}
	added := &k.size
	if k.countsByNode() || len(k.nodeStateList) > 0 && k.nodeStates[n] != nil {
		ns := k.stateOn(n)
		if k.countsByNode() {
			ns.tasks++
			if ns.tasks == 1 && k.hasExecutor {
				ns.draws = pl.cluster.take(n, k.app.leaf.scope, &k.executor)
				added = &k.cost
				k.executors++
			}
		}
		c.redeemed = ns.redeem()
		pl.promises.sync(ns)
	}
	c.draws = pl.cluster.take(n, k.app.leaf.scope, &k.size)
	k.pending--
	k.app.Allocate(pl.now, metrics.Container{Size: &k.size, Cost: added, Locality: near})
	pl.tree.countRunning(k, added, 1)
	return c
}

// release takes a container off its node, and returns what that frees.
func (pl *placer) release(c *container) (freed *vector) {
	k, n := c.ask, c.node
	freed = &k.size
	pl.cluster.giveBack(n, &k.size, c.draws)
	if k.countsByNode() {
		ns := k.nodeStates[n]
		ns.tasks--
		if ns.tasks == 0 && k.hasExecutor {
			pl.cluster.giveBack(n, &k.executor, ns.draws)
			freed = &k.cost
			ns.draws = nil
			k.executors--
		}
		pl.promises.sync(ns)
	}
	pl.tree.countRunning(k, freed, -1)
	return freed
}

// undo takes back containers that were never granted. It cannot fail.
func (pl *placer) undo(placed []*container) {
	for _, c := range slices.Backward(placed) {
		if c.redeemed != noPromise {
			pl.promises.addPromise(c.ask, c.node, c.redeemed, 1)
		}
		c.ask.pending++
		c.ask.app.Undo(metrics.Container{Size: &c.ask.size, Cost: pl.release(c), Locality: c.near})
	}
}

// advance moves an app's rank on, after containers were placed for it. It reports
// whether they were its first.
func (pl *placer) advance(k *ask) (started bool) {
	a := k.app
	started = !a.hasRun()
	if started {
		a.SetRunning(true)
	}
	if a.leaf.sharesUsers {
		pl.backlog.updateYield(a.userUsage)
	}
	if started && a.leaf.limitsApps {
		pl.backlog.appChanged(a)
	}
	pl.backlog.askChanged(k)
	return started
}

func (pl *placer) fitsNow(k *ask, how nodeSearch) bool {
	result, demandMoved := attempt{nodeSearch: how}, pl.tree.demandMoved
	pl.attempt(k, &result)
	pl.undo(result.placed)
	pl.tree.demandMoved = demandMoved // Or users' shares would move within a batch.
	return result.short == 0
}
