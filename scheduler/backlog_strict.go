package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// strictOrder is the order of a strict leaf, where only the first app's asks are tried.
type strictOrder struct {
	turns, runningTurns ordered.Tree[policy.Rank, *app]
	// bypassApp is a running app that must end before the head can go on, and so may pass it.
	// Each would otherwise wait for the other for ever.
	bypassApp *app
}

// turn is an app's place in both orders.
type turn struct {
	waiting, running ordered.Entry[policy.Rank, *app]
}

func firstOf(tree *ordered.Tree[policy.Rank, *app]) *app {
	if first := tree.First(); first != nil {
		return first.Value
	}
	return nil
}

func (q *queue) head() *app { return firstOf(&q.turns) }

func (bl *backlog) takeTurn(a *app) {
	leaf := a.leaf
	if a.turn == nil {
		a.turn = &turn{}
		a.turn.waiting.Value, a.turn.running.Value = a, a
	}
	before := leaf.head()
	leaf.runningTurns.Remove(&a.turn.running)
	if leaf.strict && a.entered && a.PendingContainers() > 0 {
		rank := bl.tree.appRank(a, a.Allocated())
		leaf.turns.Put(&a.turn.waiting, rank)
		if a.hasRun() {
			leaf.runningTurns.Put(&a.turn.running, rank)
		}
	} else {
		leaf.turns.Remove(&a.turn.waiting)
		a.turn = nil
		if leaf.bypassApp == a {
			leaf.bypassApp = nil
		}
	}
	head := leaf.head()
	bl.handOver(before, head)
	gated := leaf.runningTurns.Len() > 0 && (leaf.limitsApps && !head.hasRun() || head.master() != nil || leaf.masters.count > 0)
	bl.gatedLeaves.Put(leaf, gated)
	if !gated {
		bl.setBypassApp(leaf, nil)
	}
}

// updateBypassApps follows the limits on running apps and on masters, which move with what happens in
// other leaves too.
func (bl *backlog) updateBypassApps() {
	for _, leaf := range bl.gatedLeaves.Items() {
		bl.setBypassApp(leaf, awaitedBy(leaf.head()))
	}
}

// awaitedBy returns the first waiting app whose end the head of a leaf is itself waiting for.
func awaitedBy(head *app) *app {
	if head.waitsForAnAppToEnd() {
		return firstOf(&head.leaf.runningTurns)
	}
	if !slices.ContainsFunc(head.asks, func(k *ask) bool { return k.isHolder }) {
		return nil
	}
	for a := range head.leaf.runningTurns.All() {
		if holder := a.blockedHolder(); a != head && holder != nil && holder.app == head {
			return a
		}
	}
	return nil
}

func (a *app) waitsForAnAppToEnd() bool {
	master := a.master()
	return a.overRunningApps().binds() || master != nil && master.pending > 0 && a.leaf.overMasterShare(a.user, &master.cost).binds()
}

func (bl *backlog) setBypassApp(leaf *queue, bypassApp *app) {
	before := leaf.bypassApp
	leaf.bypassApp = bypassApp
	bl.handOver(before, bypassApp)
}

// handOver offers the asks of an app that has lost its turn, and of the one that has gained it.
func (bl *backlog) handOver(before, after *app) {
	for _, a := range []*app{before, after} {
		for i := 0; before != after && a != nil && i < len(a.asks); i++ {
			bl.regroup(a.asks[i])
		}
	}
}

// wouldLoseTurn reports whether the head of a strict leaf would no longer be, once the claims that
// it has were granted. It could not use another.
func (bl *backlog) wouldLoseTurn(a *app) bool {
	if a.turn == nil || a.Claims() == 0 {
		return false
	}
	next := a.turn.waiting.Next()
	return next != nil && next.Key().Less(bl.tree.appRank(a, new(plus(*a.Allocated(), a.Claimed()))))
}
