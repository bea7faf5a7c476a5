package scheduler

import (
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// serviceOrder is the order in which a queue's waiting work is served.
type serviceOrder struct {
	// touched says that the queue must be ranked again, and moved that its demand changed too.
	touched, moved bool
	// loadRanked says that some app here has had a rank that depends on the size of the cluster.
	loadRanked bool
	// rankBasis is that size.
	rankBasis portion
	// requestGroups is for leaves.
	requestGroups ordered.Ranking[classMask, *classMask, requestGroup]
	// order holds the children that have request groups below them, and place is the queue's own in its
	// parent's.
	order ordered.Ranking[classMask, *classMask, queue]
	place ordered.Place
	sizeOrder
	// shut has the classes that this queue's limits hold back.
	shut classMask
	// version moves with the demand in the subtree.
	version version
	// waiting holds a leaf's waiting apps, or the first of each child's.
	waiting ordered.List[app]
	first   firstWaiting
}

// firstWaiting is a queue's first waiting app, as its parent knows it.
type firstWaiting struct {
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
		q.first.app = a
		if a != nil {
			q.first.seniority = a.seniority()
			q.parent.waiting.Put(a, &q.first.place, bySeniority(q.first.seniority), ordered.None{})
		}
	}
}

// offered returns the classes of the request groups in the subtree that are worth trying.
func (q *queue) offered() classMask { return q.order.Sum().with(q.requestGroups.Sum()).without(q.shut) }

func (qt *queueTree) touch(q *queue) {
	if !q.touched {
		q.touched = true
		qt.touched = append(qt.touched, q)
	}
}

// rerankTouched works upwards, so that a parent is ranked once for many of its children.
func (qt *queueTree) rerankTouched() {
	qt.lastVersion++
	for i := 0; i < len(qt.touched); i++ {
		q := qt.touched[i]
		if q.moved {
			q.version = qt.lastVersion
		}
		if parent := q.parent; parent != nil {
			qt.rerank(q)
			qt.touch(parent)
			parent.moved = parent.moved || q.moved
		}
		q.touched, q.moved = false, false
	}
	qt.touched = qt.touched[:0]
}

func (qt *queueTree) rerankAll() {
	for _, q := range slices.Backward(qt.root.subtree()) {
		qt.rerank(q)
	}
}

func (qt *queueTree) rerank(q *queue) {
	switch {
	case q.parent == nil:
		return
	case q.waiting.Len() == 0 || q.order.Len()+q.requestGroups.Len() == 0:
		q.leaveOrder()
		return
	}
	usage := &qt.usage
	usage.Allocated, usage.Guarantee, usage.Share, usage.Cluster = q.Allocated()[:qt.width], &q.Guarantee, &q.Share, &qt.cluster.total
	usage.Weight, usage.Discount, usage.First = q.Spec.Weight, q.Discount, q.first.seniority
	if qt.discounted != 0 {
		usage.Allocated = qt.discount(q)[:qt.width]
	}
	rank := q.parent.Policy.Rank(usage)
	q.parent.order.Put(q, &q.place, packed(rank, 0), q.offered())
	if q.hasSized() {
		q.parent.sizedChildren.Put(q, &q.sizedPlace, q.place.Rank(), q.leastNeeds())
	} else {
		q.parent.sizedChildren.Remove(q, &q.sizedPlace)
	}
}

func (q *queue) leaveOrder() {
	q.parent.order.Remove(q, &q.place)
	q.parent.sizedChildren.Remove(q, &q.sizedPlace)
}

func (qt *queueTree) discount(q *queue) *vector {
	qt.ranked = *q.Allocated()
	for k := 0; qt.discounted>>k != 0; k++ {
		if qt.discounted.Has(k) && (len(q.children) > 0 || q.Pending()[k] > 0) {
			qt.ranked[k] = 0
		}
	}
	return &qt.ranked
}

// leavesInOrder yields the leaves that have request groups, open or not, in the order of service.
func (qt *queueTree) leavesInOrder() iter.Seq[*queue] {
	return func(yield func(*queue) bool) { qt.root.eachWaitingLeaf(yield) }
}

func (q *queue) eachWaitingLeaf(yield func(*queue) bool) bool {
	if q.requestGroups.Len() > 0 {
		return yield(q)
	}
	for child := range q.order.All() {
		if !child.eachWaitingLeaf(yield) {
			return false
		}
	}
	return true
}

// mostGroupsPerLeaf is how far into a leaf's backlog holds, backfill and preemption look.
const mostGroupsPerLeaf = 200

// firstRequestGroups yields up to mostGroupsPerLeaf of a leaf's request groups.
func (q *queue) firstRequestGroups() iter.Seq[*requestGroup] {
	return func(yield func(*requestGroup) bool) {
		left := mostGroupsPerLeaf
		for rg := range q.requestGroups.All() {
			left--
			if !yield(rg) || left == 0 {
				return
			}
		}
	}
}

// requestGroupsInOrder yields the first request groups of every leaf, in the order of service.
func (qt *queueTree) requestGroupsInOrder() iter.Seq[*requestGroup] {
	return func(yield func(*requestGroup) bool) {
		for leaf := range qt.leavesInOrder() {
			for rg := range leaf.firstRequestGroups() {
				if !yield(rg) {
					return
				}
			}
		}
	}
}

// firstRequestGroup returns the first in the order of service, open or not, or nil.
func (qt *queueTree) firstRequestGroup() *requestGroup {
	q := qt.root
	for q.order.Len() > 0 {
		q = q.order.First()
	}
	return q.requestGroups.First()
}
