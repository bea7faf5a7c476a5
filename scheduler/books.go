package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Books returns a copy of every QueueMetrics record, at a cost in proportion to their number.
func (s *Scheduler) Books() *model.Books {
	s.settle()
	s.updateUserShares() // Half way through a batch of placements, they lag.
	s.entitle()
	queues := s.root.subtree()
	records := 0
	for _, q := range queues {
		records += len(q.byName)
	}
	books := &model.Books{
		At: s.now, Kinds: s.kinds, Warnings: slices.Clone(s.warnings),
		Queues: make([]model.QueueStatus, 0, len(queues)), Users: make([]model.UserStatus, records),
		Nodes: map[model.NodeState]int{model.NodeReady: s.nodesByID.Len()},
	}
	for _, n := range s.special.items {
		state, _ := n.state()
		books.Nodes[model.NodeReady]--
		books.Nodes[state]++
	}
	held, units, users := s.heldByQueue(), s.kinds.units(), books.Users
	for _, q := range queues {
		status := s.queueStatus(q, held[q], units)
		for j, m := range q.byName {
			users[j].Queue, users[j].User = status.Path, m.user
			units.copyUsage(&users[j].Usage, &m.books, m.ceiling())
			status.ActiveUsers += min(m.books.Apps(), 1)
		}
		books.Queues, users = append(books.Queues, status), users[len(q.byName):]
	}
	return books
}

// heldByQueue returns the idle room that is kept for each queue's waiting work.
func (s *Scheduler) heldByQueue() map[*queue]vector {
	held := map[*queue]vector{}
	for _, n := range s.special.items {
		idle := atLeastZero(n.idle)
		for _, f := range slices.SortedFunc(slices.Values(n.footholds), func(x, y *foothold) int { return compareBy(x.ask.app.id, y.ask.app.id) }) {
			kept := plus(f.held, &f.stated.claimed)
			kept.LowerTo(&idle)
			idle.Sub(&kept)
			for q := f.ask.app.leaf; q != nil && !kept.IsZero(); q = q.parent {
				held[q] = plus(held[q], &kept)
			}
		}
	}
	return held
}

func (s *Scheduler) queueStatus(q *queue, held vector, units units) model.QueueStatus {
	s.accrue(q)
	status := model.QueueStatus{
		Path: q.path(), Policy: q.spec.Policy, State: q.state(), Leaf: q.isLeaf(), AutoCreated: q.autoCreated,
		Share: units.figures(&q.share), Entitlement: units.figures(&q.entitlement), Max: units.figures(&q.max),
		Marked: units.whole(&q.marked), Held: units.whole(&held), Reserved: units.whole(&q.reserved),
		UsedSeconds: units.figures(&q.usedSeconds), LostSeconds: units.figures(&q.lostSeconds), StarvedSeconds: q.starvedSeconds,
	}
	units.copyUsage(&status.Usage, &q.books, q.share)
	status.Grants.NodeLocal, status.Grants.RackLocal = q.grants[onNode], q.grants[inRack]
	status.Grants.OffRack, status.Grants.NoPreference = q.grants[anywhere], q.grants[noPreference]
	return status
}

// copyUsage fills a blank Usage, in which what is available is what has yet to reach the ceiling.
func (u units) copyUsage(to *model.Usage, books *metrics.QueueMetrics, ceiling portion) {
	for k, unit := range u {
		allocated := float64(books.Allocated[k])
		to.Pending[k], to.Allocated[k] = float64(books.Pending[k])/unit, allocated/unit
		to.Available[k] = max(ceiling[k]-allocated, 0) / unit
	}
	to.PendingContainers, to.AllocatedContainers = books.PendingContainers, books.AllocatedContainers
	to.AppsPending, to.AppsRunning, to.Counters = books.AppsPending, books.AppsRunning, books.Counters
}

// ceiling returns a user's limit in a leaf: the least of the leaf's max, their share under
// users.minShare, and what each users.max on the way up leaves for here. Elsewhere it is 0.
func (m *member) ceiling() (ceiling portion) {
	leaf := m.queue
	if !leaf.isLeaf() {
		return ceiling
	}
	if ceiling = leaf.max; leaf.sharesUsers {
		ceiling = m.share()
	}
	for q := leaf; q != nil && q.limitsUsers; q = q.parent {
		var elsewhere vector
		if above := q.members[m.user]; above != nil {
			elsewhere = minus(above.books.Allocated, &m.books.Allocated)
		}
		for k := range ceiling {
			ceiling[k] = min(ceiling[k], float64(q.userLimit[k]-elsewhere[k]))
		}
	}
	return ceiling
}
