package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// checker returns the checks of package admission, for the state as it is.
func (qt *queueTree) checker() *admission.Checker {
	return &admission.Checker{Config: qt.config, Kinds: &qt.kinds, Pending: qt.root.Pending(), Withheld: &qt.withheld, Tree: qt}
}

// Queue implements admission.Tree.
func (qt *queueTree) Queue(path config.Path) (admission.Queue, bool) {
	if q := qt.queues[path]; q != nil {
		return q.forAdmission(), true
	}
	return admission.Queue{}, false
}

// Named implements admission.Tree.
func (qt *queueTree) Named(name string) []admission.Queue { return forAdmission(qt.namesakes[name]) }

// Children implements admission.Tree.
func (qt *queueTree) Children(path config.Path) []admission.Queue {
	return forAdmission(qt.queues[path].children)
}

func (q *queue) forAdmission() admission.Queue {
	return admission.Queue{Path: q.path(), Spec: q.Spec, Leaf: q.isLeaf(), Draining: q.draining, AutoCreated: q.autoCreated, Apps: q.Apps()}
}

func forAdmission(queues []*queue) []admission.Queue {
	all := make([]admission.Queue, len(queues))
	for i, q := range queues {
		all[i] = q.forAdmission()
	}
	return all
}

// open returns the target's leaf, creating it if need be.
func (qt *queueTree) open(t admission.Target) *queue {
	if qt.queues[t.Path] == nil {
		return qt.createLeaf(qt.queues[t.Path.Parent()], t.Spec)
	}
	return qt.queues[t.Path]
}

// closeUnused undoes open.
func (qt *queueTree) closeUnused(t admission.Target) {
	if t.New {
		qt.removeQueue(qt.queues[t.Path])
	}
}

// Administers reports whether the caller is an admin of a queue, or if that has gone, of the
// nearest above it.
func (s *Scheduler) Administers(caller model.Caller, path config.Path) bool {
	return s.tree.checker().Administers(caller, path)
}

// AuthorizeAdmin says whether the caller is an admin of the root, and so of the whole cluster.
func (s *Scheduler) AuthorizeAdmin(caller model.Caller) error {
	if !s.Administers(caller, config.Root) {
		return model.Refuse(model.Denied, "", "%s is not an admin of root", caller.User)
	}
	return nil
}
