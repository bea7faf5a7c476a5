package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// borrower is an ask that may use room which is held for others.
type borrower struct {
	*ask
	// withinShare says that its unit fits within its leaf's share and entitlement.
	withinShare bool
}

func borrowerFor(k *ask) *borrower {
	leaf, cost := k.app.leaf, &k.need().total
	held, asked := plus(plus(*leaf.Allocated(), cost), leaf.Claimed()), vec.KindsOf(cost)
	if k.app.gang {
		held.Sub(k.app.Claimed())
	}
	return &borrower{k, vec.EndsWithin(held, &leaf.Share, asked) && vec.EndsWithin(held, &leaf.Entitlement, asked)}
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

// lendsTo is the one rule for who may use held room. A hold must not keep another queue from its
// share, nor go out of turn in its own leaf. Nor may it starve an app whose end it is waiting for.
func (bl *backlog) lendsTo(holder *ask, b *borrower) bool {
	switch {
	case holder == nil || holder == b.ask || holder == b.app.blockedHolder():
		return true
	case holder.app.leaf != b.app.leaf:
		return b.withinShare
	}
	return b.withinShare && bl.tree.placeOf(b.ask).Less(bl.tree.placeOf(holder))
}

// lendHeldRoom gives held room to work that may use it and has waited preemption.after. It reports
// whether it granted anything.
func (hp *holdPlanner) lendHeldRoom(waiting []*queue) (granted bool) {
	if len(hp.promises.holders) == 0 {
		hp.cluster.index.DropSubpools(func(v view) bool { return v.lent })
		return false
	}
	var asks ordered.Set[*ask]
	for _, leaf := range waiting {
		for rg := range leaf.requestGroups.All() {
			asks.Add(rg.first())
		}
	}
	// An app that a holder waits for has a right of its own, wherever it stands in its request group.
	for _, n := range hp.cluster.heldNodes.Items() {
		for _, c := range n.containers {
			for i := 1; c.ask.master && i < len(c.ask.app.asks); i++ {
				asks.Add(c.ask.app.asks[i])
			}
		}
	}
	borrowers := slices.DeleteFunc(asks.Copy(), func(k *ask) bool {
		after := k.app.leaf.Spec.Preemption.After
		return k.requestGroup == nil || !hp.mayBorrow(borrowerFor(k)) ||
			!hp.waited(k.servedAt, after) && (!k.app.leaf.overdue || !hp.waited(k.since, after))
	})
	if len(borrowers) == 0 {
		return false
	}
	cycleAt := hp.cycleAt
	for _, k := range borrowers {
		k.listCandidates()
		for k.requestGroup != nil {
			result := attempt{nodeSearch: nodeSearch{borrower: borrowerFor(k)}}
			if !hp.mayBorrow(result.borrower) {
				break
			}
			hp.placer.attempt(k, &result)
			if result.short > 0 {
				break
			}
			hp.apps.grant(result.placed)
			granted = true
		}
	}
	if !granted {
		hp.cycleAt = cycleAt // A gang that was tried and undone is no news.
	}
	return granted
}

func (hp *holdPlanner) mayBorrow(b *borrower) bool {
	return (b.withinShare || b.app.blockedHolder() != nil) && !b.ask.binding().binds() &&
		slices.ContainsFunc(hp.promises.holders, func(holder *ask) bool { return holder != b.ask && hp.backlog.lendsTo(holder, b) })
}
