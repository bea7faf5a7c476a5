package scheduler

import "github.com/heddle-sched/heddle/scheduler/vec"

func (qt *queueTree) watchStarvation(waiting []*queue) {
	for _, leaf := range qt.starving.Copy() {
		if leaf.requestGroups.Len() == 0 {
			qt.setStarved(leaf, false)
		}
	}
	for _, leaf := range waiting {
		qt.setStarved(leaf, leaf.isStarved())
	}
}

func (q *queue) isStarved() bool {
	threshold := q.claimThreshold()
	under := vec.KindsUnder(*q.Allocated(), &threshold)
	if under == 0 {
		return false
	}
	for rg := range q.firstRequestGroups() {
		k := rg.first()
		cost := k.leastCost()
		if asked := vec.KindsOf(cost); asked&under != 0 &&
			vec.EndsWithin(plus(*q.Allocated(), cost), &q.Entitlement, asked) && !k.barsClaim() {
			return true
		}
	}
	return false
}

// claimThreshold returns what a leaf must be under in order to claim.
func (q *queue) claimThreshold() portion { return q.parent.ClaimThreshold(&q.Division) }

func (qt *queueTree) setStarved(leaf *queue, starved bool) {
	if starved != leaf.starved {
		leaf.starved, leaf.starvedSince = starved, qt.now
		qt.starving.Put(leaf, starved)
	}
	if overdue := starved && qt.waited(leaf.starvedSince, leaf.Spec.Preemption.After); overdue != leaf.overdue {
		leaf.overdue = overdue
		leaf.SetStarved(qt.now, overdue)
	}
}
