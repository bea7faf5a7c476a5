package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func administers(c model.Caller, q *queue) bool {
	for above := range q.upwards() {
		if above.spec.ACL.Admin.Admits(c.User, c.Groups) {
			return true
		}
	}
	return c.ClusterAdmin
}

func (s *Scheduler) checkAccess(caller model.Caller, t target) error {
	if administers(caller, t.parent) || t.spec.ACL.Admin.Admits(caller.User, caller.Groups) {
		return nil
	}
	if created := t.leaf == nil || t.leaf.autoCreated; created && !t.assigned && !s.mayEnterCreated(caller, t.spec.Path) {
		return model.Refuse(model.Denied, "queue", "%s may not submit to %s: placement rules keep it for the user or group of that name", caller.User, t.spec.Path)
	}
	nearest := t.spec
	for q := t.parent; nearest.ACL.Submit == nil && q != nil; q = q.parent {
		nearest = q.spec
	}
	if nearest.ACL.Submit != nil && !nearest.ACL.Submit.Admits(caller.User, caller.Groups) {
		return model.Refuse(model.Denied, "queue", "%s may not submit to %s: see the acl.submit of %s", caller.User, t.spec.Path, nearest.Path)
	}
	return nil
}

// mayEnterCreated keeps the queues that rules name after users, or groups, for those alone.
func (s *Scheduler) mayEnterCreated(caller model.Caller, path config.Path) bool {
	personal := false
	for _, rule := range s.config.Placement {
		pattern := config.Path(rule.Queue)
		if !matchesPattern(path.Parent(), pattern.Parent()) {
			continue
		}
		switch pattern.Name() {
		case config.UserSegment:
			if personal = true; path.Name() == config.EscapeName(string(caller.User)) {
				return true
			}
		case config.GroupSegment:
			named := func(group config.Group) bool { return path.Name() == config.EscapeName(string(group)) }
			if personal = true; slices.ContainsFunc(caller.Groups, named) {
				return true
			}
		}
	}
	return !personal
}

func matchesPattern(path, pattern config.Path) bool {
	return slices.EqualFunc(strings.Split(string(path), "."), strings.Split(string(pattern), "."),
		func(segment, want string) bool { return segment == want || strings.HasPrefix(want, "{") })
}

func (s *Scheduler) managedApp(caller model.Caller, id model.AppID) (*app, error) {
	a, err := s.findApp(id)
	if err == nil && a.user != caller.User && !administers(caller, a.leaf) {
		return nil, model.Refuse(model.Denied, "", "%s belongs to %s, and %s is not an admin of %s", id, a.user, caller.User, a.leaf.path())
	}
	return a, err
}

// Administers reports whether the caller is an admin of a queue, or if that has gone, of the
// nearest above it.
func (s *Scheduler) Administers(caller model.Caller, path config.Path) bool {
	for path != "" && s.queues[path] == nil {
		path = path.Parent()
	}
	return administers(caller, cmp.Or(s.queues[path], s.root))
}

// AuthorizeAdmin says whether the caller is an admin of the root, and so of the whole cluster.
func (s *Scheduler) AuthorizeAdmin(caller model.Caller) error {
	if !administers(caller, s.root) {
		return model.Refuse(model.Denied, "", "%s is not an admin of root", caller.User)
	}
	return nil
}
