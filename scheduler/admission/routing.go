package admission

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Target is the leaf that an app is bound for.
type Target struct {
	Queue
	// New says that the leaf has yet to be created.
	New bool
	// assigned says that the queue file names this very leaf for the app.
	assigned bool
}

// route applies the placement rules.
func (c *Checker) route(applicant config.Applicant) (Target, error) {
	if len(c.Config.Placement) == 0 {
		if applicant.Requested != "" {
			return c.FindLeaf(applicant.Requested)
		}
		if _, found := c.Tree.Queue(config.DefaultLeaf); found {
			return c.FindLeaf(string(config.DefaultLeaf))
		}
		return Target{}, model.Refuse(model.Invalid, "queue", "name a queue: there is no root.default and no placement rule")
	}
	var missing error
	for i := range c.Config.Placement {
		rule := &c.Config.Placement[i]
		name, ok := rule.Match(applicant)
		if !ok {
			continue
		}
		if rule.Reject {
			return Target{}, model.Refuse(model.Denied, "queue", "placement rule %d (line %d) rejects this app", i+1, rule.Line)
		}
		t, err := c.FindLeaf(name)
		// A rule such as root.{group} is for those whose queue exists, and lets the rest go on.
		if isNotFound(err) && rule.Queue != config.RequestedQueue {
			missing = err
			continue
		}
		t.assigned = !strings.HasSuffix(rule.Queue, "}")
		return t, err
	}
	return Target{}, cmp.Or(missing, model.Refuse(model.Denied, "queue", "no placement rule matches this app of %s", applicant.User))
}

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*model.Refusal](err)
	return refused && refusal.Code == model.NotFound
}

// FindLeaf is FindQueue for a place to put an app: a leaf, or one that could be created.
func (c *Checker) FindLeaf(name string) (Target, error) {
	q, err := FindQueue(c.Tree, name, "queue")
	switch {
	case isNotFound(err):
		return c.newLeaf(name, err)
	case err != nil || q.Leaf || q.Draining:
		return Target{Queue: q}, err
	case q.Spec.IsLeaf():
		return Target{}, model.Refuse(model.Conflict, "queue", "%s takes apps once its former children have finished draining: %s", q.Path, listQueues(c.Tree.Children(q.Path)))
	}
	if leaves := c.leavesUnder(q); len(leaves) > 0 {
		return Target{}, model.Refuse(model.Invalid, "queue", "%s is a parent, and apps go in leaves, such as %s", q.Path, listQueues(leaves))
	}
	return Target{}, model.Refuse(model.Invalid, "queue", "%s is a parent, and apps go in leaves", q.Path)
}

func (c *Checker) newLeaf(name string, notFound error) (Target, error) {
	path := config.Rooted(name)
	parent, found := c.Tree.Queue(path.Parent())
	if !found || parent.Spec.AutoCreate == nil || parent.Draining {
		return Target{}, notFound
	}
	if !config.ValidName(path.Name()) {
		return Target{}, model.Refuse(model.Invalid, "queue", "%.300q cannot be created: a name has 1 to %d letters, digits, - and _", name, config.MaxNameLength)
	}
	created := len(slices.DeleteFunc(c.Tree.Children(parent.Path), func(q Queue) bool { return !q.AutoCreated }))
	if created >= parent.Spec.AutoCreate.Limit {
		return Target{}, model.Refuse(model.Exhausted, "queue", "%s cannot be created: %s has reached its autoCreate.limit of %d", path, parent.Path, created)
	}
	return Target{Queue: Queue{Path: path, Spec: FromTemplate(parent.Spec, path.Name()), Leaf: true, AutoCreated: true}, New: true}, nil
}

// CheckEntry says whether the caller may put a job's app in the target. If it is moving from another
// leaf, the queues that it is in already are not counted again.
func (c *Checker) CheckEntry(caller model.Caller, job *model.Job, t Target, from config.Path) error {
	switch {
	case t.Draining:
		return model.Refuse(model.Conflict, "queue", "%s is draining: it was removed from the queue file, and takes no new apps", t.Path)
	case t.Spec.Stopped:
		return model.Refuse(model.Conflict, "queue", "%s is stopped, and takes no new apps", t.Path)
	case t.New && t.Spec.MaxApps != nil && *t.Spec.MaxApps == 0:
		return model.Refuse(model.Exhausted, "queue", "the maxApps of %s is 0", t.Path)
	}
	if err := c.checkAccess(caller, t); err != nil {
		return err
	}
	for q := range c.upwards(t.Path) {
		if most := q.Spec.MaxApps; most != nil && q.Apps >= *most && !q.Path.Contains(from) {
			return model.Refuse(model.Exhausted, "queue", "%s has %s, and maxApps is %d", q.Path, explain.Count(q.Apps, "app"), *most)
		}
	}
	return checkPriority(job.Priority, t.Spec)
}
