package admission

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Administers reports whether the caller is an admin of a queue, or if that has gone, of the nearest
// above it.
func (c *Checker) Administers(caller model.Caller, path config.Path) bool {
	for q := range c.upwards(cmp.Or(path, config.Root)) {
		if q.Spec.ACL.Admin.Admits(caller.User, caller.Groups) {
			return true
		}
	}
	return caller.ClusterAdmin
}

func (c *Checker) checkAccess(caller model.Caller, t Target) error {
	err := c.checkSubmitter(caller, t)
	if err == nil || t.Spec.ACL.Admin.Admits(caller.User, caller.Groups) || c.Administers(caller, t.Path) {
		return nil
	}
	return err
}

func (c *Checker) checkSubmitter(caller model.Caller, t Target) error {
	if t.AutoCreated && !t.assigned && !c.mayEnterCreated(caller, t.Path) {
		return model.Refuse(model.Denied, "queue", "%s may not submit to %s: placement rules keep it for the user or group of that name", caller.User, t.Path)
	}
	nearest := t.Spec
	for q := range c.upwards(t.Path.Parent()) {
		if nearest.ACL.Submit == nil {
			nearest = q.Spec
		}
	}
	if nearest.ACL.Submit != nil && !nearest.ACL.Submit.Admits(caller.User, caller.Groups) {
		return model.Refuse(model.Denied, "queue", "%s may not submit to %s: see the acl.submit of %s", caller.User, t.Path, nearest.Path)
	}
	return nil
}

// mayEnterCreated keeps the queues that rules name after users, or groups, for those alone.
func (c *Checker) mayEnterCreated(caller model.Caller, path config.Path) bool {
	personal, own := false, false
	for _, rule := range c.Config.Placement {
		pattern := config.Path(rule.Queue)
		if !matchesPattern(path.Parent(), pattern.Parent()) {
			continue
		}
		switch pattern.Name() {
		case config.UserSegment:
			personal, own = true, own || path.Name() == config.EscapeName(string(caller.User))
		case config.GroupSegment:
			named := func(group config.Group) bool { return path.Name() == config.EscapeName(string(group)) }
			personal, own = true, own || slices.ContainsFunc(caller.Groups, named)
		}
	}
	return own || !personal
}

func matchesPattern(path, pattern config.Path) bool {
	return slices.EqualFunc(strings.Split(string(path), "."), strings.Split(string(pattern), "."),
		func(segment, want string) bool { return segment == want || strings.HasPrefix(want, "{") })
}
