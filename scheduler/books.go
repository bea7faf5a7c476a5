package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/policy"
)

// Books returns a copy of every QueueMetrics record, at a cost in proportion to their number.
func (s *Scheduler) Books() *Books {
	s.settle()
	s.updateUserShares() // Half way through a batch of placements, they lag.
	s.entitle()
	queues := s.root.subtree()
	records := 0
	for _, q := range queues {
		records += q.byName.Len()
	}
	books := &Books{
		At: s.now, Kinds: s.kinds, Warnings: slices.Clone(s.warnings),
		Queues: make([]QueueStatus, 0, len(queues)), Users: make([]UserStatus, 0, records),
		Nodes: map[NodeState]int{NodeReady: s.nodesByID.Len()},
	}
	for _, n := range s.special.items {
		state, _ := n.state()
		books.Nodes[NodeReady]--
		books.Nodes[state]++
	}
	held := s.heldByQueue()
	for _, q := range queues {
		status := s.queueStatus(q, held[q])
		for m := range q.byName.All() {
			books.Users = append(books.Users, UserStatus{Queue: q.path(), User: m.user, Usage: s.usage(&m.account, m.ceiling())})
			status.ActiveUsers += min(m.books.Apps(), 1)
		}
		books.Queues = append(books.Queues, status)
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

func (s *Scheduler) queueStatus(q *queue, held vector) QueueStatus {
	q.accrue(s.now)
	figures := func(v *vector) Figures { return s.kinds.figures(policy.PortionOf(v)) }
	status := QueueStatus{
		Path: q.path(), Policy: q.spec.Policy, State: q.state(), Leaf: q.isLeaf(), AutoCreated: q.autoCreated,
		Usage: s.usage(&q.account, q.share),
		Share: s.kinds.figures(q.share), Entitlement: s.kinds.figures(q.entitlement), Max: s.kinds.figures(q.max),
		Marked: figures(&q.marked), Held: figures(&held), Reserved: figures(&q.reserved),
		UsedSeconds: s.kinds.figures(q.usedSeconds), LostSeconds: s.kinds.figures(q.lostSeconds), StarvedSeconds: q.starvedSeconds,
	}
	status.Grants.NodeLocal, status.Grants.RackLocal = q.grants[onNode], q.grants[inRack]
	status.Grants.OffRack, status.Grants.NoPreference = q.grants[anywhere], q.grants[noPreference]
	return status
}

// usage copies an account, of which what is available is what it has yet to reach the ceiling.
func (s *Scheduler) usage(acc *account, ceiling portion) Usage {
	books := &acc.books
	allocated := policy.PortionOf(&books.Allocated)
	for k := range ceiling {
		ceiling[k] = max(ceiling[k]-allocated[k], 0)
	}
	return Usage{
		Pending: s.kinds.figures(policy.PortionOf(&books.Pending)), Allocated: s.kinds.figures(allocated), Available: s.kinds.figures(ceiling),
		PendingContainers: books.PendingContainers, AllocatedContainers: books.AllocatedContainers,
		AppsPending: books.AppsPending, AppsRunning: books.AppsRunning, Counters: books.Counters,
	}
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
