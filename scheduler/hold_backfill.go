package scheduler

import (
	"cmp"
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// These bound the asks that one round of backfill looks at, and the work that it does after its first
// grant. They are not the caller's budget, so that a copy of the state comes to the same grants.
const (
	mostBackfillCandidates = 5000
	mostBackfillWork       = 1000
)

// borrower is an ask that may use room which is held for others.
type borrower struct {
	*ask
	// end is when it would end if it started now.
	end expectedEnd
	// withinShare says that its unit fits within its leaf's share and entitlement.
	withinShare bool
	// mayUseLimitOf says whether it may use the room that is held for a unit under a limit.
	mayUseLimitOf func(holder AskID) bool
}

func (k *ask) fitsWithinShare() bool {
	leaf, cost := k.app.leaf, &k.need().total
	held, asked := plus(plus(*leaf.Allocated(), cost), leaf.Claimed()), vec.KindsOf(cost)
	if k.app.gang {
		held.Sub(k.app.Claimed())
	}
	return vec.EndsWithin(held, &leaf.Share, asked) && vec.EndsWithin(held, &leaf.Entitlement, asked)
}

// holder returns the leader of the unit that holds room on the node, or nil.
func (n *node) holder() *ask {
	if i := slices.IndexFunc(n.askStates, func(ns *askNodeState) bool { return ns.holds > 0 }); i >= 0 {
		return n.askStates[i].ask.leader()
	}
	return nil
}

// blockedHolder returns the holder that waits for the app's master to end, if there is one.
// A master that is only simulated counts as running, but has no container on record.
func (a *app) blockedHolder() *ask {
	if master := a.master(); master != nil && len(master.containers) > 0 {
		return master.containers[0].node.holder()
	}
	return nil
}

// lendsTo is the one rule for who may use room that is held for a start at the given time.
//
// Work that is expected to end first may. So may an app whose end the holder is waiting for. And a hold
// must not keep another queue from its share, nor go out of turn in its own leaf. But with preemption off,
// a share is no right to delay a start that time limits have fixed, or that has slipped often.
func (bl *backlog) lendsTo(holder *ask, start model.Time, b *borrower) bool {
	if holder == nil || holder == b.ask || holder == b.app.blockedHolder() {
		return true
	}
	h := &holder.hold
	closed := h.closedUntil > bl.now
	lendsOnAGuess := !h.firm && !closed && (!h.limited || !b.end.baseless)
	switch {
	case b.end.at <= start && (b.end.limited && h.limited || lendsOnAGuess):
		return true
	case !b.withinShare || !bl.config.Preemption.Enabled && (h.limited || closed):
		return false
	}
	return holder.app.leaf != b.app.leaf || bl.tree.placeOf(b.ask).Less(bl.tree.placeOf(holder))
}

// backfill lends held room, once nothing else can be placed. It returns the work done, and whether it
// granted anything.
func (hp *holdPlanner) backfill() (work int, granted bool) {
	if len(hp.promises.holders) == 0 {
		hp.cluster.index.DropSubpools(func(v view) bool { return v.lent })
		return 0, false
	}
	found := hp.findBorrowers(hp.tree.requestGroupsInOrder(), hp.mostToLend(), hp.byTimeOrShare, func(*ask) bool { return true })
	// Work that was turned down may do once a guess has proved too short, or a hold is open again.
	for _, holder := range hp.promises.holders {
		switch h := &holder.hold; {
		case found.longestRefused == 0 || h.limited:
		case h.closedUntil > hp.now:
			hp.cycleBy(h.closedUntil)
		case h.start < found.longestRefused && h.start > hp.now:
			hp.cycleBy(h.start)
		}
	}
	work, granted = hp.lend(found.borrowers, hp.byTimeOrShare, mostBackfillWork)
	return work + found.steps/stepsPerWork, granted
}

// grantOrBackfill grants what has been placed, unless it waits behind a holder of its own leaf. Then those
// that it is ahead of by age alone go first if they can use the held room. Otherwise one long task would
// take the idle nodes in which several short ones could have run and ended.
func (hp *holdPlanner) grantOrBackfill(k *ask, placed []*container) (work int) {
	leaf := k.app.leaf
	hp.backlog.plansInDoubt = true // After a grant, other work may be first in line.
	hasLooked := func() bool {
		return leaf.backfilledFor == hp.changes || hp.isBusy() && hp.now.Sub(leaf.backfilledAt) < guessStands
	}
	if len(hp.promises.holders) == 0 || hasLooked() || hp.spentUntil > hp.now || !hp.isBehindAHolder(k) {
		hp.apps.grant(placed)
		return 0
	}
	hp.placer.undo(placed)
	onNode, place := hp.mostToLend(), hp.tree.placeOf(k)
	for _, c := range placed {
		onNode.RaiseTo(&c.node.counted)
	}
	isEqual := func(k *ask) bool {
		other := hp.tree.placeOf(k)
		return !k.isHolder && other.Major == place.Major && other.Middle == place.Middle
	}
	found := hp.findBorrowers(leaf.firstRequestGroups(), onNode, hp.byTime, isEqual)
	// After one grant it may be another leaf's turn.
	work, granted := hp.lend(found.borrowers, hp.byTime, 0)
	if !granted {
		leaf.backfilledFor, leaf.backfilledAt = hp.changes, hp.now // Its next attempt is granted.
	}
	return work + hp.spend(found.steps)
}

// isBehindAHolder goes by the place that the ask's request group had before it was placed.
func (hp *holdPlanner) isBehindAHolder(k *ask) bool {
	return slices.ContainsFunc(hp.promises.holders, func(holder *ask) bool {
		return holder.app.leaf == k.app.leaf && hp.tree.placeOf(holder).Less(k.requestGroup.place.Rank())
	})
}

// lend grants held room to the shortest work first. Once it has granted any, it keeps to a budget.
func (hp *holdPlanner) lend(candidates []borrower, borrowerFor func(*ask) borrower, budget int) (work int, granted bool) {
	slices.SortStableFunc(candidates, func(x, y borrower) int { return cmp.Compare(x.end.at, y.end.at) })
	// Where work has failed, longer work that is like it would too.
	type kind struct {
		requestGroupKey
		leaf                           *queue
		limited, baseless, withinShare bool
		blockedHolder                  *ask
	}
	failed, before := map[kind]bool{}, hp.cycleTransient
	isSpent := func() bool { return granted && work >= budget }
	for i := 0; i < len(candidates) && !isSpent(); i++ {
		k := candidates[i].ask
		for k.listCandidates(); k.requestGroup != nil && !isSpent(); {
			hp.backlog.regroup(k)
			b := borrowerFor(k)
			like := kind{k.requestGroup.requestGroupKey, k.app.leaf, b.end.limited, b.end.baseless, b.withinShare, k.app.blockedHolder()}
			if failed[like] || !hp.mayBorrow(&b) {
				break
			}
			result := attempt{nodeSearch: nodeSearch{borrower: &b}}
			work += hp.placer.attempt(k, &result)
			if result.short > 0 {
				failed[like] = true
				break
			}
			hp.apps.grant(result.placed)
			granted = true
		}
	}
	if granted {
		hp.backlog.plansChanged()
	} else {
		hp.cycleAt = before.cycleAt // A gang that was tried and undone is no news.
	}
	return work, granted
}

// borrowerSearch is the result of looking through the backlog for work that may use held room.
type borrowerSearch struct {
	borrowers []borrower
	// longestRefused is the latest end of the work that may not.
	longestRefused model.Time
	steps          int
}

// mostToLend returns a bound on the room that borrowing could give a task on any one node.
func (hp *holdPlanner) mostToLend() (most vector) {
	if slices.ContainsFunc(hp.promises.holders, (*ask).holdsALimit) {
		return hp.cluster.idle
	}
	for _, n := range hp.cluster.heldNodes.Items() {
		most.RaiseTo(&n.counted)
	}
	return most
}

// findBorrowers passes over the work that has no task which fits in onNode.
func (hp *holdPlanner) findBorrowers(groups iter.Seq[*requestGroup], onNode vector, borrowerFor func(*ask) borrower, accept func(*ask) bool) (found borrowerSearch) {
	if !hp.shapes.smallest().Fits(&onNode) {
		return found
	}
	for rg := range groups {
		found.steps++
		k := rg.first()
		if !k.leastCost().Fits(&hp.cluster.idle) || !k.need().hasExecutor && !k.need().smallest.Fits(&onNode) || k.bindingLimit().binds() {
			continue
		}
		for k := range rg.all() {
			found.steps++
			if found.steps > mostBackfillCandidates && k != rg.first() || !accept(k) {
				break
			}
			if b := borrowerFor(k); hp.mayBorrow(&b) {
				found.borrowers = append(found.borrowers, b)
			} else if !k.isHolder {
				found.longestRefused = max(found.longestRefused, b.end.at)
			}
		}
	}
	return found
}

// byTime returns a borrower that has no right to held room but that it would end in time.
func (hp *holdPlanner) byTime(k *ask) borrower { return borrower{ask: k, end: hp.endFrom(k, hp.now)} }

// byTimeOrShare also counts the ask's share, once it has waited preemption.after. It is for cycles,
// since between them entitlements are out of date.
func (hp *holdPlanner) byTimeOrShare(k *ask) borrower {
	b, leaf := hp.byTime(k), k.app.leaf
	after := leaf.Spec.Preemption.After
	b.withinShare = k.fitsWithinShare() && (hp.waited(k.servedAt, after) || leaf.overdue && hp.waited(k.since, after))
	return b
}

// mayBorrow reports whether some holder would lend to the borrower, and no limit stands in its way.
func (hp *holdPlanner) mayBorrow(b *borrower) bool {
	lends := func(holder *ask) bool { return holder != b.ask && hp.backlog.lendsTo(holder, holder.hold.until, b) }
	if !slices.ContainsFunc(hp.promises.holders, lends) || b.bindingLimit().binds() {
		return false
	}
	b.mayUseLimitOf = func(id AskID) bool { return lends(hp.apps.askByID(id)) }
	return !b.heldLimit(b).binds()
}

// simulateBackfill adds to a trial what the app would be lent.
func (hp *holdPlanner) simulateBackfill(a *app, r *trial) {
	for _, k := range a.asks {
		for k.requestGroup != nil && len(r.steps) < mostSimulated {
			b := hp.byTimeOrShare(k)
			if !hp.mayBorrow(&b) {
				break
			}
			result := attempt{nodeSearch: nodeSearch{borrower: &b}}
			hp.placer.attempt(k, &result)
			if result.short > 0 {
				break
			}
			hp.placer.addToTrial(r, result.placed)
		}
	}
	hp.backlog.refresh()
}
