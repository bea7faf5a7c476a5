package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// lineup is the order in which a queue's waiting work is served.
type lineup struct {
	// touched says that the queue must be ranked again, and moved that its demand changed too.
	touched, moved bool
	// overLeaves says that none of the children has children in the config.
	overLeaves bool
	// appsShare and lines are for leaves.
	appsShare bool
	lines     ordered.Ranking[classMask, *classMask, line]
	// order holds the children that have lines below them, and place is the queue's own in its
	// parent's.
	order ordered.Ranking[classMask, *classMask, queue]
	place ordered.Place
	// shut has the classes that this queue's limits hold back.
	shut classMask
	// version moves with the demand in the subtree.
	version version
	// waiting holds a leaf's waiting apps, or the first of each child's.
	waiting ordered.List[app]
	first   nominee
}

// nominee is a queue's first waiting app, as its parent knows it.
type nominee struct {
	app       *app
	seniority policy.Seniority
	place     ordered.Place
}

// setWaiting adds an app to those that wait in a leaf, or removes it.
func (q *queue) setWaiting(a *app, waits bool) {
	if waits {
		q.waiting.Put(a, &a.waiting, bySeniority(a.seniority()), ordered.None{})
	} else {
		q.waiting.Remove(a, &a.waiting)
	}
	q.putForward(q.waiting.First())
}

// putForward tells a queue's ancestors who waits first in it, or with nil that nobody does.
func (q *queue) putForward(a *app) {
	for ; q.parent != nil && a != q.first.app; q, a = q.parent, q.parent.waiting.First() {
		q.parent.waiting.Remove(q.first.app, &q.first.place)
		if q.first.app = a; a != nil {
			q.first.seniority = a.seniority()
			q.parent.waiting.Put(a, &q.first.place, bySeniority(q.first.seniority), ordered.None{})
		}
	}
}

// offered returns the classes of the lines in the subtree that are worth trying.
func (q *queue) offered() classMask { return q.order.Sum().with(q.lines.Sum()).without(q.shut) }

// nextLine returns the line to try next, or nil. It goes straight down the tree: a queue is
// entered only if its mask shows a line below that is open.
func (s *Scheduler) nextLine() *line {
	open := classMask{math.MaxUint64, math.MaxUint64}.without(s.closed)
	q := s.root
	if !q.offered().overlaps(open) {
		return nil
	}
	for q.lines.Len() == 0 {
		open = open.without(q.shut)
		q = firstOpen(&q.order, open)
	}
	return firstOpen(&q.lines, open.without(q.shut))
}

func firstOpen[V any](r *ordered.Ranking[classMask, *classMask, V], open classMask) *V {
	if r.FirstSum().overlaps(open) {
		return r.First()
	}
	found, _ := r.Find(func(m *classMask) bool { return m.overlaps(open) }, nil)
	return found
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

func (s *Scheduler) touch(q *queue) {
	if !q.touched {
		q.touched = true
		s.touched = append(s.touched, q)
	}
}

// rerankTouched works upwards, so that a parent is ranked once for many of its children.
func (s *Scheduler) rerankTouched() {
	s.lastVersion++
	for i := 0; i < len(s.touched); i++ {
		q := s.touched[i]
		if q.moved {
			q.version = s.lastVersion
		}
		if parent := q.parent; parent != nil {
			s.rerank(q)
			s.touch(parent)
			parent.moved = parent.moved || q.moved
		}
		q.touched, q.moved = false, false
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
		q.parent.order.Remove(q, &q.place)
		return
	}
	standing := &s.standing
	standing.Allocated, standing.Guarantee, standing.Share, standing.Cluster = q.books.Allocated[:s.width], &q.guarantee, &q.share, &s.total
	standing.Weight, standing.First = q.weight, q.first.seniority
	if s.discounted != 0 {
		standing.Allocated = s.discount(q)[:s.width]
	}
	rank := q.parent.policy.Rank(standing)
	q.parent.order.Put(q, &q.place, packed(rank, 0), q.offered())
}

func (s *Scheduler) discount(q *queue) *vector {
	s.ranked = q.books.Allocated
	for k := 0; s.discounted>>k != 0; k++ {
		if s.discounted.has(k) && (len(q.children) > 0 || q.books.Pending[k] > 0) {
			s.ranked[k] = 0
		}
	}
	return &s.ranked
}

// discountExhaustedKinds leaves the kinds of which nothing is idle out of the ranks of parents,
// and of leaves that wait for more of them. Otherwise one team's GPUs would make their parent look
// too rich for another team to be given cpu. If every class needs the kind, nothing can be placed
// whatever the order, so a full cluster is not ranked over and over.
func (s *Scheduler) discountExhaustedKinds() {
	var exhausted kindSet
	for k, idle := range s.idle[:s.width] {
		if idle == 0 && s.root.books.Allocated[k] > 0 && s.abstainers[k] > 0 {
			exhausted |= 1 << k
		}
	}
	if exhausted != s.discounted {
		s.discounted = exhausted
		s.rerankAll()
	}
}
