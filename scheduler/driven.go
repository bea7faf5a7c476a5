package scheduler

import (
	"cmp"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (s *Scheduler) drivenApp(id model.AppID) (*app, error) {
	a, err := s.findApp(id)
	if err == nil && !a.driven {
		return nil, model.Refuse(model.Conflict, "", "%s is a job, which Heddle drives itself", id)
	}
	return a, err
}

// SetAsks states what a driven app wants in all. Asks that are not listed keep their totals, and
// one that is known already may leave its shape out. The scheduler keeps the asks, so the caller must
// not change them.
func (s *Scheduler) SetAsks(id model.AppID, asks []model.Ask) (warnings []string, err error) {
	a, err := s.drivenApp(id)
	if err != nil {
		return nil, err
	}
	if len(asks) > model.MaxGroupsPerApp {
		return nil, model.Refuse(model.Invalid, "asks", "an app may have at most %d", model.MaxGroupsPerApp)
	}
	known := make(map[string]*ask, len(a.asks))
	for _, k := range a.asks {
		known[k.group.Name] = k
	}
	requests, fresh, err := s.checkAsks(a, asks, known)
	if err != nil {
		return nil, err
	}
	added := len(a.asks)
	for i, r := range requests {
		k := known[r.group.Name]
		if k == nil {
			k = s.addAsk(a, r)
			k.stated = &asks[i].Shape
		}
		if k.total != asks[i].Total || k.index >= added {
			s.noteChange(a)
		}
		if k.total = asks[i].Total; k.outstanding() != k.pending {
			s.lull++
			s.recount(k)
			s.reconsiderAsk(k)
		}
	}
	return s.warningsFor(a.asks[added:], fresh), nil
}

// checkAsks returns a request for each ask, and those among them that are new.
func (s *Scheduler) checkAsks(a *app, asks []model.Ask, known map[string]*ask) (requests, fresh []*request, err error) {
	for i, wish := range asks {
		r := &request{
			list: "asks", index: i, workload: cmp.Or(wish.Workload&model.AnyWorkload, model.AnyWorkload),
			group: &model.TaskGroup{Name: wish.Name, Count: wish.Total, Shape: wish.Shape},
		}
		if err := checkName(wish.Name, ".name"); err != nil {
			return nil, nil, r.blame(err)
		}
		if wish.Total > model.MaxAskTotal {
			return nil, nil, model.Refuse(model.Invalid, r.field()+".total", "an ask may come to %d containers in its life: go on under another name", model.MaxAskTotal)
		}
		requests = append(requests, r)
		switch k := known[wish.Name]; {
		case k == nil:
			fresh = append(fresh, r)
		case k.master:
			return nil, nil, model.Refuse(model.Invalid, r.field()+".name", "%q is the name of the master", wish.Name)
		case !wish.SameAs(&model.Shape{}) && (!wish.SameAs(k.stated) || r.workload != k.pool.workload):
			return nil, nil, model.Refuse(model.Conflict, r.field(), "%q was first stated with another shape; give the new one a name of its own", wish.Name)
		case wish.Total > 0:
			// The app may have moved, or its queue changed, since the shape passed.
			if err := s.checkSize(&k.size, a.leaf.spec, ".resources"); err != nil && wish.Total > k.total {
				return nil, nil, r.blame(err)
			}
			// Limits are on what is outstanding, so that a long-lived app does not wear them out.
			r.group.Shape, r.group.Count = k.group.Shape, max(wish.Total-k.succeeded-k.failed-k.dropped, 0)
		default:
			r.group.Shape = k.group.Shape
		}
	}
	if len(a.asks)+len(fresh) > model.MaxGroupsPerApp {
		return nil, nil, model.Refuse(model.Exhausted, "asks", "an app may have at most %d", model.MaxGroupsPerApp)
	}
	if err := s.checkForm(requests); err != nil {
		return nil, nil, err
	}
	if err := s.checkUsage(fresh, a.leaf.spec); err != nil {
		return nil, nil, err
	}
	return requests, fresh, s.checkOutstanding(a, requests)
}

// checkOutstanding applies the limits on one app to the asks that are restated and those that
// are not, together.
func (s *Scheduler) checkOutstanding(a *app, requests []*request) error {
	restated := make(map[string]bool, len(requests))
	for _, r := range requests {
		restated[r.group.Name] = true
	}
	var all []*request
	for _, k := range a.asks {
		if !restated[k.group.Name] {
			all = append(all, &request{list: "asks", index: noIndex, group: &model.TaskGroup{Count: k.pending + k.running}, size: k.size, executor: k.executor})
		}
	}
	total, err := s.checkTotal(append(all, requests...))
	if err != nil {
		return err
	}
	return s.checkLedger(minus(total, &a.books.Pending))
}

// grantOf returns one of a driven app's live grants, or nil if it has ended.
func (s *Scheduler) grantOf(id model.AppID, name model.ContainerID) (*container, error) {
	c := s.containers.find(name)
	if c != nil && c.ask.app.id == id && !c.ask.managed {
		return c, nil
	}
	if _, err := s.drivenApp(id); err != nil || c == nil {
		return nil, err
	}
	return nil, model.Refuse(model.Denied, "container", "%s is not a grant of %s", name, id)
}

// Launch notes that a driven app starts a process in its grant. No event follows: the caller
// sends the process to the node.
func (s *Scheduler) Launch(id model.AppID, name model.ContainerID, process *model.Process) (model.Container, error) {
	c, err := s.grantOf(id, name)
	switch {
	case err != nil:
		return model.Container{}, err
	case c == nil:
		return model.Container{}, model.Refuse(model.NotFound, "container", "%s does not exist, or has ended", name)
	case c.launched:
		return model.Container{}, model.Refuse(model.Conflict, "container", "%s is launched already", name)
	case c.node.spec.Workload&process.Workload() == 0 && len(process.Command) > 0:
		return model.Container{}, model.Refuse(model.Invalid, "process.command", "%s is on %s, which is simulated and runs no commands", name, c.node.spec.ID)
	case c.node.spec.Workload&process.Workload() == 0:
		return model.Container{}, model.Refuse(model.Invalid, "process.command", "%s is on %s, which is real and needs a command", name, c.node.spec.ID)
	}
	if err := checkProcess(process, false, "process"); err != nil {
		return model.Container{}, err
	}
	c.launched = true
	s.awaitStart(c)
	return s.describe(c), nil
}

// Release gives a container back. One that has ended already is no error.
func (s *Scheduler) Release(id model.AppID, name model.ContainerID) error {
	c, err := s.grantOf(id, name)
	if c != nil {
		s.end(c, model.Exit{Outcome: model.Released}, true)
	}
	return err
}

// Finish ends a driven app as succeeded or failed.
func (s *Scheduler) Finish(id model.AppID, state model.AppState, message string) error {
	a, err := s.drivenApp(id)
	if err != nil {
		return err
	}
	if state != model.AppSucceeded && state != model.AppFailed {
		return model.Refuse(model.Invalid, "state", "an app finishes as %s or %s", model.AppSucceeded, model.AppFailed)
	}
	s.finish(a, state, message)
	return nil
}

// Headroom returns how much more an app could be granted now, as far as its queues' and its
// user's limits and the idle part of the cluster allow.
func (s *Scheduler) Headroom(id model.AppID) (resource.List, bool) {
	a := s.apps[id]
	if a == nil {
		return nil, false
	}
	s.settle()
	// What is reserved is headroom only for those who may use it.
	var own vector
	for q := range a.leaf.upwards() {
		own.Add(&q.reserved)
		for i := 0; i < len(q.children) && !q.reserved.IsZero(); i++ {
			own.Sub(&q.children[i].reserved)
		}
	}
	room := plus(minus(s.idle, &s.root.reserved), &own)
	for m := a.member; m != nil; m = m.parent {
		foreign := atLeastZero(minus(m.queue.reserved, &own))
		ofQueue := minus(minus(m.queue.limit, &m.queue.books.Allocated), &foreign)
		ofUser := minus(m.queue.userLimit, &m.books.Allocated)
		room.LowerTo(&ofQueue)
		room.LowerTo(&ofUser)
	}
	room = atLeastZero(room)
	return s.kinds.list(&room), true
}
