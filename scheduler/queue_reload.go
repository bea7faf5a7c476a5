package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
)

// Reload puts a config in force, whole, or refuses it. Apps, containers, gauges and counters
// carry over. The warnings say where the cluster cannot cover what the config promises.
func (s *Scheduler) Reload(cfg *config.Config) (warnings []string, err error) {
	kinds, err := s.withKinds(cfg.Kinds, nil, "")
	if err != nil {
		return nil, err
	}
	rp := reloadPlan{queues: s.tree.queues, successors: map[*queue]*plannedQueue{}}
	root := outline(cfg.Root)
	rp.match(root)
	reserved := s.cluster.reservedNodes()
	if err := cmp.Or(rp.keepBusy(root), rp.checkReservations(reserved)); err != nil {
		return nil, err
	}

	s.backlog.followHistory()
	s.tree.rerankTouched()
	s.adoptKinds(kinds)
	s.cluster.useConfig(cfg)
	s.idlePeriod++
	s.tree.prepareForReload(root, rp.successors)
	s.rebuild(root)
	for _, n := range reserved {
		n.sortSlices()
		s.noteNode(n)
	}
	s.cluster.index.SetStrategy(cfg.Allocation.Strategy)
	s.backlog.refresh()
	s.marks.recheckVictims()
	return slices.Clone(s.tree.warnings), nil
}

// rebuild makes the plan the tree. It cannot fail.
func (s *Scheduler) rebuild(root *plannedQueue) {
	var before []*queue
	if s.tree.root != nil {
		before = s.tree.root.subtree()
	}
	for _, q := range before {
		s.tree.noteIfDraining(q)
	}
	links, moved := s.tree.link(root)
	for len(moved) > 0 && len(s.promises.holders) > 0 { // They may hold room under queues that they leave.
		s.promises.revokeAll(s.promises.holders[0], held)
	}
	for _, q := range moved {
		q.detach()
	}
	s.tree.queues, s.tree.namesakes, s.tree.minShareLeaves = map[config.Path]*queue{}, map[string][]*queue{}, nil
	s.tree.root = s.tree.attach(root, nil)
	for _, q := range moved {
		q.reattach()
	}
	metrics.Reparent(s.now, links)
	for _, q := range before {
		if s.tree.queues[q.path()] != q {
			s.tree.dismantle(q)
		}
	}
	s.cluster.index.DropSubpools(func(view) bool { return true })
	s.preemptor.beginAgain()
	for _, pq := range root.subtree() {
		s.reconfigured(pq.queue, pq.former, len(moved) > 0)
	}
}

// link makes the plan's new queues. It returns every queue with its parent to be, parents first,
// and those for which that is a change.
func (qt *queueTree) link(root *plannedQueue) (links []metrics.Link, moved []*queue) {
	all := root.subtree()
	for _, pq := range all {
		if pq.queue == nil {
			pq.queue = &queue{}
			pq.queue.Init(nil, qt.now)
		}
	}
	links = append(links, metrics.Link{Queue: &root.queue.QueueMetrics})
	for _, pq := range all {
		for _, child := range pq.children {
			q := child.queue
			links = append(links, metrics.Link{Queue: &q.QueueMetrics, Parent: &pq.queue.QueueMetrics})
			if q.parent != nil && q.parent != pq.queue {
				moved = append(moved, q)
			}
		}
	}
	return links, moved
}

// detach takes a queue that moves off its parent.
func (q *queue) detach() {
	q.carrySlices(-1)
	q.carryMasters(-1)
	q.leaveOrder()
	q.putForward(nil)
	q.parent = nil
}

// reattach follows, once it has its new parent.
func (q *queue) reattach() {
	for _, u := range q.users {
		q.join(u.user)
	}
	q.carrySlices(1)
	q.carryMasters(1)
	q.putForward(q.waiting.First())
}

func (q *queue) carrySlices(sign int) {
	for above := range q.parent.upwards() {
		above.reserved.AddTimes(&q.reserved, sign)
		above.sliced.AddTimes(&q.sliced, sign)
	}
}

func (qt *queueTree) attach(pq *plannedQueue, parent *queue) *queue {
	q := pq.queue
	if q.Spec != nil && q.path() != pq.spec.Path {
		for a := range q.apps.All() {
			qt.noteChange(a)
		}
	}
	pq.former = cmp.Or(q.Spec, pq.spec)
	q.parent, q.children, q.draining, q.autoCreated = parent, nil, pq.draining, pq.autoCreated
	qt.configure(q, pq.spec)
	qt.noteIfDraining(q)
	for _, child := range pq.children {
		q.children = append(q.children, qt.attach(child, q))
	}
	return q
}

// reconfigured applies a queue's new settings to what is in it. It leaves alone what they cannot
// bear on, so that the pause does not grow with the work that runs.
func (s *Scheduler) reconfigured(q *queue, former *config.Queue, treeChanged bool) {
	s.backlog.reconfigureHistory(q, former)
	if !q.followsTemplate() {
		s.disarm(q.idleTimer)
	}
	if len(q.children) == 0 {
		s.tree.retireIfEmpty(q)
	}
	if treeChanged || former.Users.MinShare != q.Spec.Users.MinShare {
		for _, u := range q.users {
			s.tree.trackIdleness(u)
			if u.yields && !q.sharesUsers {
				s.backlog.updateYield(u)
			}
		}
	}
	if former.MaxLifetime == q.Spec.MaxLifetime && q.PendingContainers() == 0 && q.Marked().IsZero() {
		return
	}
	for a := range q.apps.All() {
		s.apps.limitLifetime(a)
		if a.PendingContainers() > 0 {
			s.backlog.appChanged(a)
		}
		if q.Spec.Preemption.Protected && !a.Marked().IsZero() {
			s.marks.liftMarks(a)
		}
	}
}

// useConfig puts in force the settings that are not those of a queue.
func (cl *cluster) useConfig(cfg *config.Config) {
	cl.config = cfg
	for _, n := range cl.heldNodes.Items() {
		cl.nodeChanged(n)
	}
}

// Successors returns the path that each live queue would have after a reload, and leaves out those
// that would go. It means nothing for a config that Reload would refuse.
func (s *Scheduler) Successors(cfg *config.Config) map[config.Path]config.Path {
	rp := reloadPlan{queues: s.tree.queues, successors: map[*queue]*plannedQueue{}}
	root := outline(cfg.Root)
	rp.match(root)
	_ = rp.keepBusy(root) // Reload says why it refuses.
	successors := make(map[config.Path]config.Path, len(rp.successors))
	for q, successor := range rp.successors {
		successors[q.path()] = successor.spec.Path
	}
	return successors
}
