package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

type waitingEntry = ordered.Entry[policy.Seniority, ordered.None, *app]

// lineup is the order in which a queue's waiting work is served.
type lineup struct {
	// order holds the children that have lines below them, and place is the queue's entry in its
	// parent's.
	order ordered.Tree[policy.Rank, classMask, *queue]
	place ordered.Entry[policy.Rank, classMask, *queue]
	// version moves with the demand in the subtree.
	version version
	// waiting holds a leaf's waiting apps, or the first of each child's; first is the queue's
	// entry in its parent's.
	waiting ordered.Tree[policy.Seniority, ordered.None, *app]
	first   waitingEntry

	// shut has the classes that this queue's limits hold back, and parked the lines that they hold
	// back which no class speaks for.
	shut   classMask
	parked waitlist

	// The rest is for leaves.
	appsShare  bool
	lines      ordered.Tree[linePlace, classMask, *line]
	linesByKey map[lineKey]*line
	// touched says that the leaf must be ranked again, and moved that its demand changed too.
	touched, moved bool
	strictOrder
}

// setWaiting adds an app to those that wait in q, or removes it, and tells q's ancestors if that
// changes who is first.
func (q *queue) setWaiting(entry *waitingEntry, a *app, waits bool) {
	if entry.Value = a; waits {
		q.waiting.Put(entry, a.seniority(), ordered.None{})
	} else {
		q.waiting.Remove(entry)
	}
	if q.parent == nil {
		return
	}
	switch first := q.waiting.First(); {
	case first == nil:
		q.parent.setWaiting(&q.first, nil, false)
	case first.Value != q.first.Value:
		q.parent.setWaiting(&q.first, first.Value, true)
	}
}

// offered returns the classes of the lines in the subtree that are worth trying.
func (q *queue) offered() classMask { return q.order.Sum().Merge(q.lines.Sum()).without(q.shut) }

// nextLine returns the line to try next, or nil. It goes straight down the tree: a queue is
// entered only if its mask shows a line below that is open.
func (s *Scheduler) nextLine() *line {
	open := classMask{math.MaxUint64, math.MaxUint64}.without(s.closed)
	isOpen := func(m *classMask) bool { return m.overlaps(open) }
	q := s.root
	if !q.offered().overlaps(open) {
		return nil
	}
	for {
		open = open.without(q.shut)
		if q.lines.Len() > 0 {
			return q.lines.Find(isOpen, nil).Value
		}
		q = q.order.Find(isOpen, nil).Value
	}
}

// waitingLeaves returns the leaves that have lines, open or not, in the order of service.
func (s *Scheduler) waitingLeaves() []*queue {
	var leaves []*queue
	var visit func(*queue)
	visit = func(q *queue) {
		if q.lines.Len() > 0 {
			leaves = append(leaves, q)
		}
		for child := range q.order.All() {
			visit(child)
		}
	}
	visit(s.root)
	return leaves
}

func (s *Scheduler) touch(leaf *queue) {
	if !leaf.touched {
		leaf.touched = true
		s.touched = append(s.touched, leaf)
	}
}

func (s *Scheduler) rerankTouched() {
	for _, leaf := range s.touched {
		s.lastVersion++
		for q := leaf; q != nil; q = q.parent {
			s.rerank(q)
			if leaf.moved {
				q.version = s.lastVersion
			}
		}
		leaf.touched, leaf.moved = false, false
	}
	s.touched = s.touched[:0]
}

func (s *Scheduler) rerankAll() {
	for _, q := range slices.Backward(s.root.subtree()) {
		s.rerank(q)
	}
}

func (s *Scheduler) rerank(q *queue) {
	switch {
	case q.parent == nil:
		return
	case q.waiting.Len() == 0 || q.order.Len()+q.lines.Len() == 0:
		q.parent.order.Remove(&q.place)
		return
	}
	ranked := &q.books.Allocated
	if s.discounted != 0 {
		s.ranked, ranked = *ranked, &s.ranked
	}
	for k := 0; s.discounted>>k != 0; k++ {
		if s.discounted.has(k) && (len(q.children) > 0 || q.books.Pending[k] > 0) {
			ranked[k] = 0
		}
	}
	rank := q.parent.policy.Rank(policy.Standing{
		Allocated: ranked, Guarantee: &q.guarantee, Share: &q.share, Cluster: &s.total,
		Weight: q.weight, First: q.first.Key(),
	})
	q.parent.order.Put(&q.place, rank, q.offered())
}

// discountExhaustedKinds leaves the kinds of which nothing is idle out of the ranks of parents,
// and of leaves that wait for more of them. Otherwise one team's GPUs would make their parent look
// too rich for another team to be given cpu. If every class needs the kind, nothing can be placed
// whatever the order, so a full cluster is not ranked over and over.
func (s *Scheduler) discountExhaustedKinds() {
	var exhausted kindSet
	for k := range s.idle {
		if s.idle[k] == 0 && s.root.books.Allocated[k] > 0 && s.abstainers[k] > 0 {
			exhausted |= 1 << k
		}
	}
	if exhausted != s.discounted {
		s.discounted = exhausted
		s.rerankAll()
	}
}
