package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// plannedQueue is one queue of the tree that a reload would leave. A reload draws the whole of it,
// and checks it, before it touches anything.
type plannedQueue struct {
	// former is the spec that it replaces, once it has.
	spec, former *config.Queue
	// queue is the live queue that carries on here, or nil.
	queue                 *queue
	children              []*plannedQueue
	draining, autoCreated bool
}

// reloadPlan decides which live queue carries on where.
type reloadPlan struct {
	queues map[config.Path]*queue
	// successors has the live queues that the new file accounts for.
	successors map[*queue]*plannedQueue
}

func outline(spec *config.Queue) *plannedQueue {
	pq := &plannedQueue{spec: spec}
	for _, child := range spec.Children {
		pq.children = append(pq.children, outline(child))
	}
	return pq
}

func (pq *plannedQueue) subtree() []*plannedQueue {
	all := []*plannedQueue{pq}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].children...)
	}
	return all
}

// match pairs the file's queues with live ones: by formerly, else by path, else by name under a
// parent that moved.
func (rp *reloadPlan) match(root *plannedQueue) {
	all := root.subtree()
	pair := func(pq *plannedQueue, q *queue) {
		if pq.queue == nil && q != nil && rp.successors[q] == nil {
			pq.queue, rp.successors[q] = q, pq
		}
	}
	for _, pq := range all {
		old := rp.queues[pq.spec.Formerly]
		if old == nil || rp.queues[pq.spec.Path] != nil {
			continue
		}
		// An ancestor that is a parent already has no apps of its own to hand down to a leaf.
		if !pq.spec.Formerly.Contains(pq.spec.Path) || old.isLeaf() || !pq.spec.IsLeaf() {
			pair(pq, old)
		}
	}
	for _, pq := range all {
		pair(pq, rp.queues[pq.spec.Path])
	}
	for _, pq := range all {
		for i := 0; pq.queue != nil && i < len(pq.children); i++ {
			pair(pq.children[i], rp.queues[pq.queue.path().Child(pq.children[i].spec.Path.Name())])
		}
	}
}

// keepBusy adds to the plan the live queues that the file does not list: created ones carry
// on while their parent still creates, and the others drain if they have apps.
func (rp *reloadPlan) keepBusy(pq *plannedQueue) error {
	if q := pq.queue; q != nil {
		if q.apps.Len() > 0 && !pq.spec.IsLeaf() {
			return model.Refuse(model.Conflict, "", "line %d: %s has %s, so it cannot become a parent: give one of its children `formerly: %s` to take them over",
				pq.spec.Line, q.path(), explain.Count(q.apps.Len(), "app"), q.path())
		}
		for _, child := range q.children {
			if rp.successors[child] != nil {
				continue
			}
			if err := rp.keepUnlisted(pq, child); err != nil {
				return err
			}
		}
	}
	for _, child := range pq.children {
		if err := rp.keepBusy(child); err != nil {
			return err
		}
	}
	return nil
}

func (rp *reloadPlan) keepUnlisted(parent *plannedQueue, q *queue) error {
	name := q.path().Name()
	pq := &plannedQueue{queue: q, autoCreated: q.autoCreated}
	switch {
	case q.autoCreated && parent.spec.AutoCreate != nil && !parent.draining:
		pq.spec = admission.FromTemplate(parent.spec, name)
	case rp.leavesAppsBehind(q):
		spec := *q.Spec
		spec.Path, spec.Guarantee = parent.spec.Path.Child(name), config.Size{}
		pq.spec, pq.draining = &spec, true
	default:
		return nil
	}
	// Only a move can bring two queues to one path.
	if parent.queue.path() != parent.spec.Path &&
		slices.ContainsFunc(parent.children, func(other *plannedQueue) bool { return other.spec.Path == pq.spec.Path }) {
		return model.Refuse(model.Conflict, "", "line %d: %s would move to %s, which another queue takes", parent.spec.Line, q.path(), pq.spec.Path)
	}
	parent.children, rp.successors[q] = append(parent.children, pq), pq
	return nil
}

func (rp *reloadPlan) leavesAppsBehind(q *queue) bool {
	return rp.successors[q] == nil && (q.apps.Len() > 0 || slices.ContainsFunc(q.children, rp.leavesAppsBehind))
}

func (rp *reloadPlan) checkReservations(reserved []*node) error {
	for _, n := range reserved {
		for _, sl := range n.slices {
			for i, owner := range sl.owners {
				successor := rp.successors[owner]
				if successor == nil || successor.draining {
					return model.Refuse(model.Conflict, "", "%s has a reservation on %s: release it first, or carry it along with `formerly`", owner.path(), n.Spec.ID)
				}
				if i > 0 && !rp.successors[sl.owners[i-1]].spec.Path.Contains(successor.spec.Path) {
					return model.Refuse(model.Conflict, "", "line %d: %s would leave %s, under which it has a reservation on %s: release that first",
						successor.spec.Line, owner.path(), sl.owners[i-1].path(), n.Spec.ID)
				}
			}
			if err := rp.checkUsers(n, sl); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkUsers refuses to move a leaf out from under a slice that its containers are in.
func (rp *reloadPlan) checkUsers(n *node, sl *slice) error {
	for _, c := range n.containers {
		leaf := rp.successors[c.ask.app.leaf]
		if leaf != nil && !rp.successors[sl.owner()].spec.Path.Contains(leaf.spec.Path) &&
			slices.ContainsFunc(c.allDraws(), func(from draw) bool { return from.slice == sl }) {
			return model.Refuse(model.Conflict, "", "line %d: %s would leave %s while it uses capacity reserved for it on %s",
				leaf.spec.Line, c.ask.app.leaf.path(), sl.owner().path(), n.Spec.ID)
		}
	}
	return nil
}
