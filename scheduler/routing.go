package scheduler

import (
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// target is the leaf that an app is bound for. It may have yet to be created.
type target struct {
	leaf   *queue
	parent *queue
	spec   *config.Queue
	// assigned says that the queue file names this very leaf for the app.
	assigned bool
}

// nearest returns the leaf, or if it does not exist yet its parent.
func (t target) nearest() *queue {
	if t.leaf != nil {
		return t.leaf
	}
	return t.parent
}

// route finds the leaf for a new app, and checks that it may go there.
func (s *Scheduler) route(caller model.Caller, job *model.Job) (target, error) {
	t, err := s.applyRules(config.Applicant{User: caller.User, Groups: caller.Groups, App: job.Name, Requested: job.Queue})
	if err != nil {
		return t, err
	}
	return t, s.checkEntry(caller, t, nil)
}

func (s *Scheduler) applyRules(applicant config.Applicant) (target, error) {
	if len(s.config.Placement) == 0 {
		if applicant.Requested != "" {
			return s.resolve(applicant.Requested)
		}
		if s.queues[config.DefaultLeaf] != nil {
			return s.resolve(string(config.DefaultLeaf))
		}
		return target{}, model.Refuse(model.Invalid, "queue", "name a queue: there is no root.default and no placement rule")
	}
	var missing error
	for i := range s.config.Placement {
		rule := &s.config.Placement[i]
		name, ok := rule.Match(applicant)
		if !ok {
			continue
		}
		if rule.Reject {
			return target{}, model.Refuse(model.Denied, "queue", "placement rule %d (line %d) rejects this app", i+1, rule.Line)
		}
		t, err := s.resolve(name)
		// A rule such as root.{group} is for those whose queue exists, and lets the rest go on.
		if refusal, refused := errors.AsType[*model.Refusal](err); refused && refusal.Code == model.NotFound && rule.Queue != config.RequestedQueue {
			missing = err
			continue
		}
		t.assigned = !strings.HasSuffix(rule.Queue, "}")
		return t, err
	}
	return target{}, firstError(missing, model.Refuse(model.Denied, "queue", "no placement rule matches this app of %s", applicant.User))
}

// resolve reads a queue's name: a path, with or without "root.", or the name of just one leaf.
func (s *Scheduler) resolve(name string) (target, error) {
	path := config.Rooted(name)
	q := s.queues[path]
	if q == nil {
		switch leaves := s.leavesNamed(name); len(leaves) {
		case 0:
			return s.resolveNew(name, path)
		case 1:
			q = leaves[0]
		default:
			return target{}, model.Refuse(model.Invalid, "queue", "%q is ambiguous: it could be %s", name, listQueues(leaves))
		}
	}
	switch {
	case q.isLeaf() || q.draining:
		return target{leaf: q, parent: q.parent, spec: q.spec}, nil
	case q.spec.IsLeaf():
		return target{}, model.Refuse(model.Conflict, "queue", "%s takes apps once its former children have finished draining: %s", q.path(), listQueues(q.children))
	case len(q.children) == 0:
		return target{}, model.Refuse(model.Invalid, "queue", "%s is a parent, and apps go in leaves", q.path())
	}
	leaves := slices.DeleteFunc(q.subtree(), func(below *queue) bool { return !below.isLeaf() })
	return target{}, model.Refuse(model.Invalid, "queue", "%s is a parent, and apps go in leaves, such as %s", q.path(), listQueues(leaves))
}

// leavesNamed prefers the leaves of the file, so that neither a user's name nor a queue on its way
// out can make a name ambiguous for everyone else.
func (s *Scheduler) leavesNamed(name string) []*queue {
	var listed, others []*queue
	for _, q := range s.namesakes[name] {
		switch {
		case !q.spec.IsLeaf():
		case q.autoCreated || q.draining:
			others = append(others, q)
		default:
			listed = append(listed, q)
		}
	}
	if len(listed) > 0 {
		return listed
	}
	return others
}

func (s *Scheduler) resolveNew(name string, path config.Path) (target, error) {
	parent := s.queues[path.Parent()]
	if parent == nil || parent.spec.AutoCreate == nil || parent.draining {
		return target{}, model.Refuse(model.NotFound, "queue", "queue %.300q does not exist", name)
	}
	if !config.ValidName(path.Name()) {
		return target{}, model.Refuse(model.Invalid, "queue", "%.300q cannot be created: a name has 1 to %d letters, digits, - and _", name, config.MaxNameLength)
	}
	created := 0
	for _, child := range parent.children {
		if child.autoCreated {
			created++
		}
	}
	if created >= parent.spec.AutoCreate.Limit {
		return target{}, model.Refuse(model.Exhausted, "queue", "%s cannot be created: %s has reached its autoCreate.limit of %d", path, parent.path(), created)
	}
	return target{parent: parent, spec: fromTemplate(parent.spec, path.Name())}, nil
}

func listQueues(queues []*queue) string {
	paths := make([]string, len(queues))
	for i, q := range queues {
		paths[i] = string(q.path())
	}
	return listSome(paths)
}

// checkEntry says whether the caller may put one more app in the target. If it is moving, the
// queues that it is in already are not counted again.
func (s *Scheduler) checkEntry(caller model.Caller, t target, from *queue) error {
	switch {
	case t.leaf != nil && t.leaf.draining:
		return model.Refuse(model.Conflict, "queue", "%s is draining: it was removed from the queue file, and takes no new apps", t.spec.Path)
	case t.spec.Stopped:
		return model.Refuse(model.Conflict, "queue", "%s is stopped, and takes no new apps", t.spec.Path)
	case t.leaf == nil && t.spec.MaxApps != nil && *t.spec.MaxApps == 0:
		return model.Refuse(model.Exhausted, "queue", "the maxApps of %s is 0", t.spec.Path)
	}
	if err := s.checkAccess(caller, t); err != nil {
		return err
	}
	for q := t.nearest(); q != nil && !q.contains(from); q = q.parent {
		if most := q.spec.MaxApps; most != nil && q.books.Apps() >= *most {
			return model.Refuse(model.Exhausted, "queue", "%s has %s, and maxApps is %d", q.path(), plural(q.books.Apps(), "app"), *most)
		}
	}
	return nil
}

// open returns the target's leaf, creating it if need be.
func (s *Scheduler) open(t target) *queue {
	if t.leaf != nil {
		return t.leaf
	}
	return s.createLeaf(t.parent, t.spec.Path.Name())
}

// closeUnused undoes open.
func (s *Scheduler) closeUnused(t target, leaf *queue) {
	if t.leaf == nil {
		s.removeQueue(leaf)
	}
}
