package scheduler

import (
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// strictOrder is the order of a strict leaf, where only the first app's asks stand in lines.
type strictOrder struct {
	turns, runningTurns ordered.Tree[policy.Rank, ordered.None, *app]
	// passer is the first running app, while the head cannot start until a running app has ended.
	// Each would otherwise wait for the other for ever.
	passer *app
}

// turn is an app's place in both orders.
type turn struct {
	waiting, running ordered.Entry[policy.Rank, ordered.None, *app]
}

func firstOf(tree *ordered.Tree[policy.Rank, ordered.None, *app]) *app {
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
	if leaf.strict && a.inLeaf.Linked() && a.books.PendingContainers > 0 {
		rank := s.appRank(a, &a.books.Allocated)
		if leaf.turns.Put(&a.turn.waiting, rank, ordered.None{}); a.hasRun() {
			leaf.runningTurns.Put(&a.turn.running, rank, ordered.None{})
		}
	} else {
		leaf.turns.Remove(&a.turn.waiting)
		if a.turn = nil; leaf.passer == a {
			leaf.passer = nil
		}
	}
	head := leaf.head()
	s.handOver(before, head)
	gated := leaf.runningTurns.Len() > 0 && (leaf.limitsApps && !head.hasRun() || head.master() != nil)
	if s.gatedLeaves.set(leaf, gated); !gated {
		s.setPasser(leaf, nil)
	}
}

// updatePassers follows the limits on running apps and on masters, which move with what happens in
// other leaves too.
func (s *Scheduler) updatePassers() {
	for _, leaf := range s.gatedLeaves.items {
		var passer *app
		if head := leaf.head(); s.waitsForAnAppToEnd(head) {
			passer = firstOf(&leaf.runningTurns)
		}
		s.setPasser(leaf, passer)
	}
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
