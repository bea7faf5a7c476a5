package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (as *appSet) drivenApp(id model.AppID) (*app, error) {
	a, err := as.findApp(id)
	if err == nil && !a.driven {
		return nil, model.Refuse(model.Conflict, "", "%s is a job, which Heddle drives itself", id)
	}
	if err != nil {
		return nil, err
	}
	return a, a.refuseIfEnding()
}

// SetAsks states what a driven app wants in all. Asks that are not listed keep their totals, and
// one that is known already may leave its shape out. The scheduler keeps the asks, so the caller must
// not change them.
func (s *Scheduler) SetAsks(id model.AppID, asks []model.Ask) (warnings []string, err error) {
	a, err := s.apps.drivenApp(id)
	if err != nil {
		return nil, err
	}
	requests, err := s.tree.checker().CheckAsks(a.forAdmission(asks), asks)
	if err != nil {
		return nil, err
	}
	var added []*ask
	var fresh []*admission.Request
	for i, r := range requests {
		k, known := a.askByName[r.Group.Name]
		if !known {
			k = s.apps.addAsk(a, r)
			k.stated, added, fresh = &asks[i].Shape, append(added, k), append(fresh, r)
		}
		moved := !k.group.Prefer.Equal(r.Group.Prefer) || !slices.Equal(k.group.Avoid, r.Group.Avoid)
		if moved {
			s.changePlaces(k, r.Group)
		}
		if !known || moved || k.total != asks[i].Total {
			s.output.Asks = append(s.output.Asks, k.id())
			s.noteChange(a)
		}
		k.total = asks[i].Total
		if k.outstanding() == k.pending+k.withheld {
			continue
		}
		if k.shape == nil {
			s.apps.reviveAsk(k, r)
		}
		s.idlePeriod++
		s.apps.recount(k)
		s.backlog.askChanged(k)
	}
	warnings = s.explainer.warningsFor(added, fresh)
	s.apps.freeFinishedAsks(a)
	return warnings, nil
}

// changePlaces has an ask prefer and avoid what another group does. The containers that it has stay.
func (s *Scheduler) changePlaces(k *ask, places *model.TaskGroup) {
	group, stated := *k.group, *k.stated // Others may hold these.
	group.Prefer, group.Avoid, stated.Prefer = places.Prefer, places.Avoid, places.Prefer
	k.group, k.stated, k.prefers = &group, &stated, !group.Prefer.IsEmpty()
	if k.shape == nil {
		return
	}
	for _, ns := range slices.Clone(k.nodeStateList) {
		if k.avoids(ns.node) {
			s.promises.revoke(ns, held, ns.holds)
			s.promises.revoke(ns, claimed, ns.claims)
		}
	}
	s.disarm(k.localityTimer)
	s.idlePeriod++
	k.listCandidates()
	s.promises.trackPromises(k)
	s.backlog.reconsiderAsks(k.app, k.unit())
	s.backlog.retry(k)
	s.backlog.plansChanged()
	s.requestCycle()
}

func (a *app) forAdmission(stated []model.Ask) *admission.App {
	known := map[string]admission.Ask{}
	add := func(k *ask) {
		r := admission.Request{Group: k.group, Workload: k.workload, Master: k.master}
		if k.shape != nil {
			r.Size, r.Executor = k.size, k.executor
		}
		known[k.group.Name] = admission.Ask{Request: r, Stated: k.stated, Total: k.total, Spent: k.spent(), Outstanding: k.outstanding() + k.running}
	}
	var waiting vector
	for _, k := range a.asks {
		if k.outstanding()+k.running > 0 {
			waiting.AddTimes(&k.size, k.outstanding())
			add(k)
		}
	}
	for i := range stated {
		if k := a.askByName[stated[i].Name]; k != nil {
			add(k)
		}
	}
	return &admission.App{Leaf: a.leaf.Spec, Pending: &waiting, Asks: known}
}

// freeFinishedAsks drops the asks that have nothing running or waiting from an app that has more than
// the limit. Their names and counts are kept, so that stating one again still asks for no more.
func (as *appSet) freeFinishedAsks(a *app) {
	if len(a.asks) <= model.MaxGroupsPerApp {
		return
	}
	a.asks = slices.DeleteFunc(a.asks, func(k *ask) bool {
		if k.outstanding()+k.running == 0 && !k.master {
			as.shapes.releaseShape(k.shape)
			a.freedCounts.Add(new(k.counts()))
			k.shape, k.containers, k.nodeStates = nil, nil, nil
		}
		return k.shape == nil
	})
	as.reindexAsks(a)
}

func (as *appSet) reviveAsk(k *ask, r *admission.Request) {
	a := k.app
	a.freedCounts.Add(&model.TaskCounts{Succeeded: -k.succeeded, Failed: -k.failed, Preempted: -k.preempted})
	at, _ := slices.BinarySearchFunc(a.asks, k, func(x, y *ask) int { return cmp.Compare(x.number, y.number) })
	k.shape, a.asks = as.shapes.useShape(r), slices.Insert(a.asks, at, k)
	as.reindexAsks(a)
}

func (as *appSet) reindexAsks(a *app) {
	for i, k := range a.asks {
		k.index = i
	}
	as.backlog.appChanged(a)
}

// HasAsk reports whether a driven app has ever stated an ask of this name.
func (s *Scheduler) HasAsk(id model.AppID, name string) bool {
	a := s.apps.byID[id]
	return a != nil && a.askByName[name] != nil
}

// FreedAsks returns the asks that an app's status no longer lists, with what they have spent.
func (s *Scheduler) FreedAsks(id model.AppID) (groups []model.GroupStatus) {
	if a := s.apps.byID[id]; a != nil {
		for _, k := range a.everyAsk {
			if k.shape == nil && k.spent() > 0 {
				groups = append(groups, model.GroupStatus{Name: k.group.Name, Spent: k.spent()})
			}
		}
	}
	return groups
}

// grantOf returns one of a driven app's live grants, or nil if it has ended.
func (as *appSet) grantOf(id model.AppID, name model.ContainerID) (*container, error) {
	c := as.containers.find(name)
	if c != nil && c.ask.app.id == id && !c.ask.managed && !c.ask.app.isEnding {
		return c, nil
	}
	if _, err := as.drivenApp(id); err != nil || c == nil {
		return nil, err
	}
	return nil, model.Refuse(model.Denied, "container", "%s is not a grant of %s", name, id)
}

// Launch notes that a driven app starts a process in its grant. No event follows: the caller
// sends the process to the node.
func (s *Scheduler) Launch(id model.AppID, name model.ContainerID, process *model.Process) (model.Container, error) {
	c, err := s.apps.grantOf(id, name)
	switch {
	case err != nil:
		return model.Container{}, err
	case c == nil:
		return model.Container{}, model.Refuse(model.NotFound, "container", "%s does not exist, or has ended", name)
	case c.launched:
		return model.Container{}, model.Refuse(model.Conflict, "container", "%s is launched already", name)
	case c.node.Spec.Workload&process.Workload() == 0 && len(process.Command) > 0:
		return model.Container{}, model.Refuse(model.Invalid, "process.command", "%s is on %s, which is simulated and runs no commands", name, c.node.Spec.ID)
	case c.node.Spec.Workload&process.Workload() == 0:
		return model.Container{}, model.Refuse(model.Invalid, "process.command", "%s is on %s, which is real and needs a command", name, c.node.Spec.ID)
	}
	if err := admission.CheckProcess(process, false, "process"); err != nil {
		return model.Container{}, err
	}
	c.launched = true
	s.apps.awaitStart(c)
	return c.describe(), nil
}

// Release gives a container back. One that has ended already is no error.
func (s *Scheduler) Release(id model.AppID, name model.ContainerID) error {
	c, err := s.apps.grantOf(id, name)
	if c != nil {
		s.apps.end(c, model.Exit{Outcome: model.Released}, true)
	}
	return err
}

// Result is how a driven app says that it has ended.
type Result struct {
	State   model.AppState
	Message string
}

// Finish ends a driven app as succeeded or failed.
func (s *Scheduler) Finish(id model.AppID, state model.AppState, message string) error {
	a, err := s.apps.finishingApp(id, state)
	if err == nil {
		s.apps.finish(a, state, message)
	}
	return err
}

// FinishWithMaster is Finish once the app's master has ended, however that ends. With no master
// running, that is now.
func (s *Scheduler) FinishWithMaster(id model.AppID, result Result) error {
	a, err := s.apps.finishingApp(id, result.State)
	if err != nil {
		return err
	}
	if master := a.master(); master == nil || master.running == 0 {
		s.apps.finish(a, result.State, result.Message)
		return nil
	}
	a.result = result
	s.noteChange(a)
	return nil
}

func (as *appSet) finishingApp(id model.AppID, state model.AppState) (*app, error) {
	a, err := as.drivenApp(id)
	if err == nil && state != model.AppSucceeded && state != model.AppFailed {
		return nil, model.Refuse(model.Invalid, "state", "an app finishes as %s or %s", model.AppSucceeded, model.AppFailed)
	}
	return a, err
}

// Headroom returns how much more an app could be granted now, as far as its queues' and its
// user's limits and the idle part of the cluster allow.
func (s *Scheduler) Headroom(id model.AppID) (resource.List, bool) {
	a := s.apps.byID[id]
	if a == nil {
		return nil, false
	}
	s.backlog.refresh()
	// What is reserved is headroom only for those who may use it.
	var own vector
	for q := range a.leaf.upwards() {
		own.Add(&q.reserved)
		for i := 0; i < len(q.children) && !q.reserved.IsZero(); i++ {
			own.Sub(&q.children[i].reserved)
		}
	}
	room := plus(minus(s.cluster.idle, &s.tree.root.reserved), &own)
	for u := a.userUsage; u != nil; u = u.parent {
		foreign := atLeastZero(minus(u.queue.reserved, &own))
		ofQueue := minus(minus(u.queue.Limit, u.queue.Allocated()), &foreign)
		ofUser := minus(u.queue.userLimit, u.Allocated())
		room.LowerTo(&ofQueue)
		room.LowerTo(&ofUser)
	}
	room = atLeastZero(room)
	return s.kinds.List(&room), true
}
