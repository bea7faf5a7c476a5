package admission

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Ask is one that a driven app has stated before.
type Ask struct {
	Request
	// Stated is its shape before rounding. It is nil for the master.
	Stated *model.Shape
	// Spent is the part of Total that has ended for good, and Outstanding what runs or waits.
	Total, Spent, Outstanding int
}

// App is a driven app that states asks.
type App struct {
	Leaf    *config.Queue
	Pending *resource.Vector
	// Asks has those that are stated again or are outstanding, by name.
	Asks map[string]Ask
}

// CheckAsks returns a request for each ask, or refuses them all.
func (c *Checker) CheckAsks(app *App, asks []model.Ask) ([]*Request, error) {
	if len(asks) > model.MaxGroupsPerApp {
		return nil, model.Refuse(model.Invalid, "asks", "one message may state at most %d", model.MaxGroupsPerApp)
	}
	var requests, fresh []*Request
	for i, wish := range asks {
		r := &Request{
			list: "asks", index: i, Workload: cmp.Or(wish.Workload&model.AnyWorkload, model.AnyWorkload),
			Group: &model.TaskGroup{Name: wish.Name, Count: wish.Total, Shape: wish.Shape, NoReplace: wish.NoReplace, Avoid: slices.Sorted(slices.Values(wish.Avoid))},
		}
		err := checkName(wish.Name, ".name")
		switch before, known := app.Asks[wish.Name]; {
		case err != nil:
		case wish.Total > model.MaxAskTotal:
			err = model.Refuse(model.Invalid, ".total", "an ask may come to %d containers in its life: go on under another name", model.MaxAskTotal)
		case known:
			err = c.restate(r, &before, app.Leaf)
		default:
			fresh = append(fresh, r)
		}
		if err != nil {
			return nil, r.blame(err)
		}
		requests = append(requests, r)
	}
	if err := c.checkForm(requests); err != nil {
		return nil, err
	}
	if err := c.checkUsage(fresh, app.Leaf); err != nil {
		return nil, err
	}
	return requests, c.checkOutstanding(app, requests)
}

// restate checks a request against the ask of its name, and gives it that ask's shape. If it has a shape of
// its own, it keeps the places that it prefers and avoids.
func (c *Checker) restate(r *Request, before *Ask, leaf *config.Queue) error {
	g := r.Group
	shaped := !g.SameAs(&model.Shape{}) || !g.Prefer.IsEmpty() || len(g.Avoid) > 0
	switch {
	case before.Master:
		return model.Refuse(model.Invalid, ".name", "%q is the name of the master", g.Name)
	case shaped && (!g.SameAs(before.Stated) || r.Workload != before.Workload || g.NoReplace != before.Group.NoReplace):
		return model.Refuse(model.Conflict, "", "%q was first stated with another shape; give the new one a name of its own", g.Name)
	case g.Count > before.Total:
		// The app may have moved, or its queue changed, since the shape passed.
		if err := c.CheckSize(new(c.Kinds.Vector(before.Group.Resources)), leaf, ".resources"); err != nil {
			return err
		}
	}
	// Limits are on what is outstanding, so that a long-lived app does not wear them out.
	g.Count = max(g.Count-before.Spent, min(g.Count, 0))
	if !shaped {
		g.Prefer, g.Avoid = before.Group.Prefer, before.Group.Avoid
	}
	g.Resources, g.Executor, g.Selector = before.Group.Resources, before.Group.Executor, before.Group.Selector
	g.NoReplace, r.Workload = before.Group.NoReplace, before.Workload
	return nil
}

// checkOutstanding applies the limits on one app to the asks that are stated now and those that are
// not, together.
func (c *Checker) checkOutstanding(app *App, requests []*Request) error {
	others, unfinished := maps.Clone(app.Asks), 0
	for _, r := range requests {
		unfinished += min(r.Group.Count+others[r.Group.Name].Outstanding, 1)
		delete(others, r.Group.Name)
	}
	var all []*Request
	for _, name := range slices.Sorted(maps.Keys(others)) {
		k := others[name]
		all = append(all, &Request{list: "asks", index: noIndex, Group: &model.TaskGroup{Count: k.Outstanding}, Size: k.Size, Executor: k.Executor})
	}
	if unfinished+len(others) > model.MaxGroupsPerApp {
		return model.Refuse(model.Exhausted, "asks", "an app may have at most %d with containers that run or wait", model.MaxGroupsPerApp)
	}
	total, err := c.checkTotal(append(all, requests...))
	if err != nil {
		return err
	}
	total.Sub(app.Pending)
	return c.checkLedger(total)
}
