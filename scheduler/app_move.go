package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Move takes an app, with its containers and its gauges, to another leaf, and returns its path.
// The app keeps its age, and what it added to counters stays behind.
func (s *Scheduler) Move(caller model.Caller, id model.AppID, name string) (config.Path, error) {
	a, err := s.apps.managedApp(caller, id)
	if err != nil {
		return "", err
	}
	if err := a.refuseIfEnding(); err != nil {
		return "", err
	}
	target, err := s.tree.checker().FindLeaf(name)
	if err != nil || target.Path == a.leaf.path() {
		return target.Path, err
	}
	if err := s.tree.checker().CheckEntry(caller, a.job, target, a.leaf.path()); err != nil {
		return "", err
	}
	leaf := s.tree.open(target)
	if err := s.apps.checkMove(a, leaf); err != nil {
		s.tree.closeUnused(target)
		return "", err
	}
	left := a.userUsage
	s.apps.leave(a)
	s.apps.enter(a, leaf)
	// Its marks were justified by the queue that it left.
	s.marks.liftMarks(a)
	s.apps.startClocks(a)
	s.tree.noteDeparture(left)
	s.noteChange(a)
	return leaf.path(), nil
}

func (as *appSet) checkMove(a *app, leaf *queue) error {
	as.backlog.refresh()
	for _, k := range a.asks {
		if err := as.tree.checker().CheckSize(&k.size, leaf.Spec, "resources"); err != nil && k.outstanding()+k.running > 0 {
			return err
		}
		for _, c := range k.containers {
			for _, d := range c.allDraws() {
				if !d.slice.owner().contains(leaf) {
					return model.Refuse(model.Conflict, "queue", "%s uses capacity on %s that is reserved for %s, which %s may not use",
						a.id, c.node.Spec.ID, d.slice.owner().path(), leaf.path())
				}
			}
		}
	}
	if l := a.limitOnMove(leaf); l.binds() {
		return model.Refuse(model.Conflict, "queue", "%s cannot move: %s", a.id, l.facts(&as.kinds))
	}
	return nil
}

// limitOnMove returns a limit that the app would pass by moving to a leaf.
func (a *app) limitOnMove(leaf *queue) limit {
	held := a.Allocated()
	for q := leaf; !q.contains(a.leaf); q = q.parent {
		u := q.userUsage(a.user)
		if u == nil {
			u = &userUsage{queue: q, user: a.user}
		}
		found := []limit{
			q.overMax(plus(*q.Allocated(), &q.reserved), held),
			u.overUserMax(*u.Allocated(), held, u.AllocatedContainers()+a.AllocatedContainers()),
		}
		if a.hasRun() {
			found = append(found, u.overRunningApps(q.AppsRunning(), u.AppsRunning()))
		}
		if master := a.master(); q == leaf && q.masters.count > 0 && master != nil && master.running > 0 {
			found = append(found, q.overOwnMasterShare(&master.cost))
		}
		for _, l := range found {
			if l.binds() {
				return l
			}
		}
	}
	return limit{}
}
