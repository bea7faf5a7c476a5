package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// TakeMetrics returns what must be stored of the counters since the last call. It needs Options.Durable.
func (s *Scheduler) TakeMetrics() metrics.Changes { return s.journal.Take() }

// CountersRun reports whether some counter rises with the clock.
func (s *Scheduler) CountersRun() bool { return s.tree.root.Accrues() }

// prepareForReload prepares the counters and the histories of the queues that a plan renames, moves or removes.
func (qt *queueTree) prepareForReload(root *plannedQueue, successors map[*queue]*plannedQueue) {
	if qt.root == nil {
		return
	}
	renames, vacated := metrics.Renames{}, map[*queue]bool{}
	for _, q := range qt.root.subtree()[1:] {
		next, nextParent := successors[q], successors[q.parent]
		if next != nil && renames.Apply(q.path()) != next.spec.Path {
			renames[q.path()] = next.spec.Path
		}
		stays := next != nil && nextParent != nil && next.spec.Path == q.path() && nextParent.spec.Path == q.parent.path()
		if qt.journal != nil && (!stays || vacated[q.parent]) {
			vacated[q] = true
			q.Vacate()
		}
	}
	// A queue that is gone has no counters to hand on, but may still have usage history.
	for _, pq := range root.subtree() {
		if former := pq.spec.Formerly; former != "" && pq.queue == nil && qt.queues[former] == nil {
			renames[former] = pq.spec.Path
		}
	}
	qt.journal.Rename(renames)
	qt.renameHistories(renames)
}

// closePeriods comes before a kind gives up its position.
func (qt *queueTree) closePeriods() {
	if qt.journal != nil && qt.root != nil {
		for _, q := range qt.root.subtree() {
			q.ClosePeriods()
		}
	}
}

// restoreCounters takes up the stored counters, once the apps are in their queues. With none stored, the
// counters start from the live apps and containers.
func (s restorer) restoreCounters(stored *metrics.Stored) {
	if stored == nil || len(stored.Records)+len(stored.Open) == 0 {
		for a := range s.apps.inOrder.All() {
			a.Count(model.Counters{AppsSubmitted: 1, ContainersAllocated: uint64(a.AllocatedContainers())})
		}
		return
	}
	s.adoptCountedKinds(stored)
	for i := range stored.Records {
		r := &stored.Records[i]
		if q := s.accountAt(r.Key); q != nil {
			q.RestoreRecord(r, stored.Time)
		} else {
			s.journal.DropRecord(r)
		}
	}
	for _, p := range stored.Open {
		q := s.accountAt(p.Key)
		for above := p.Queue; q == nil && above != ""; above = above.Parent() {
			q = s.tree.queues[above]
		}
		q.RestorePeriod(p, stored.Time)
	}
	s.balanceRoot()
}

// accountAt returns the queue of a stored key, with the key's user in it, or nil.
func (s restorer) accountAt(key metrics.Key) *queue {
	q := s.tree.queueAt(key.Queue)
	if q != nil && key.User != "" {
		for u := q.join(key.User); u != nil; u = u.parent {
			s.tree.trackIdleness(u)
		}
	}
	return q
}

// adoptCountedKinds gives the free positions to kinds that only the counters still have.
func (s restorer) adoptCountedKinds(stored *metrics.Stored) {
	table := s.kinds
	adopt := func(kinds *vec.Kinds) {
		for _, name := range kinds.Names() {
			if free := slices.Index(table[:], resource.Name("")); free >= 0 && !table.Knows(name) {
				table[free] = name
			}
		}
	}
	for i := range stored.Records {
		adopt(&stored.Records[i].Kinds)
	}
	for i := range stored.Open {
		adopt(&stored.Open[i].Kinds)
	}
	s.adoptKinds(table)
}

// balanceRoot makes up for records that were set aside, so that what has begun and not ended is what is live.
func (s restorer) balanceRoot() {
	root := s.tree.root
	c := root.Counters()
	apps := int64(c.AppsSubmitted-c.AppsSucceeded-c.AppsFailed-c.AppsKilled) - int64(root.Apps())
	containers := int64(c.ContainersAllocated-c.ContainersReleased) - int64(root.AllocatedContainers())
	if apps != 0 || containers != 0 {
		root.Count(config.User(""), &metrics.Tally{Counters: model.Counters{
			AppsSubmitted: uint64(max(-apps, 0)), AppsFailed: uint64(max(apps, 0)),
			ContainersAllocated: uint64(max(-containers, 0)), ContainersReleased: uint64(max(containers, 0)),
		}})
	}
}
