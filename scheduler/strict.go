package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// strictOrder is the order of a strict leaf, where only the first app's asks stand in lines.
type strictOrder struct {
	turns, runningTurns ordered.Tree[policy.Rank, *app]
	// passer is a running app that must end before the head can go on, and so may pass it.
	// Each would otherwise wait for the other for ever.
	passer *app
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

func (s *Scheduler) takeTurn(a *app) {
	leaf := a.leaf
	if a.turn == nil {
		a.turn = &turn{}
		a.turn.waiting.Value, a.turn.running.Value = a, a
	}
	before := leaf.head()
	leaf.runningTurns.Remove(&a.turn.running)
	if leaf.strict && a.entered && a.books.PendingContainers > 0 {
		rank := s.appRank(a, &a.books.Allocated)
		if leaf.turns.Put(&a.turn.waiting, rank); a.hasRun() {
			leaf.runningTurns.Put(&a.turn.running, rank)
		}
	} else {
		leaf.turns.Remove(&a.turn.waiting)
		if a.turn = nil; leaf.passer == a {
			leaf.passer = nil
		}
	}
	head := leaf.head()
	s.handOver(before, head)
	gated := leaf.runningTurns.Len() > 0 && (leaf.limitsApps && !head.hasRun() || head.master() != nil || leaf.masterCount > 0)
	if s.gatedLeaves.set(leaf, gated); !gated {
		s.setPasser(leaf, nil)
	}
}

// updatePassers follows the limits on running apps and on masters, which move with what happens in
// other leaves too.
func (s *Scheduler) updatePassers() {
	for _, leaf := range s.gatedLeaves.items {
		s.setPasser(leaf, s.awaitedBy(leaf.head()))
	}
}

// awaitedBy returns the first waiting app whose end the head of a leaf is itself waiting for.
func (s *Scheduler) awaitedBy(head *app) *app {
	if s.waitsForAnAppToEnd(head) {
		return firstOf(&head.leaf.runningTurns)
	}
	if !slices.ContainsFunc(head.asks, func(k *ask) bool { return k.hold != nil }) {
		return nil
	}
	for a := range head.leaf.runningTurns.All() {
		if holder := a.blockedHolder(); a != head && holder != nil && holder.app == head {
			return a
		}
	}
	return nil
}

func (s *Scheduler) waitsForAnAppToEnd(a *app) bool {
	master := a.master()
	return a.overRunningApps().binds() || master != nil && master.pending > 0 && a.leaf.overMasterShare(&master.cost).binds()
}

func (s *Scheduler) setPasser(leaf *queue, passer *app) {
	before := leaf.passer
	leaf.passer = passer
	s.handOver(before, passer)
}

// handOver offers the asks of an app that has lost its turn, and of the one that has gained it.
func (s *Scheduler) handOver(before, after *app) {
	for _, a := range []*app{before, after} {
		for i := 0; before != after && a != nil && i < len(a.asks); i++ {
			s.offer(a.asks[i])
		}
	}
}

// wouldLoseTurn reports whether the head of a strict leaf would no longer be, once the claims that
// it has were granted. It could not use another.
func (s *Scheduler) wouldLoseTurn(a *app) bool {
	if a.turn == nil || a.claims == 0 {
		return false
	}
	next := a.turn.waiting.Next()
	return next != nil && next.Key().Less(s.appRank(a, new(plus(a.books.Allocated, &a.claimed))))
}
