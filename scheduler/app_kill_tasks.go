package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// CancelledTask is one that was killed while it waited.
type CancelledTask struct {
	App model.AppID
	model.Attempt
}

// KillTasks ends some of the tasks of one group for good, and returns those that had yet to end. They
// count as failed. The group may be left out if the job has only one.
func (s *Scheduler) KillTasks(caller model.Caller, id model.AppID, group string, indexes model.Indexes, message string) (model.Indexes, error) {
	a, err := s.apps.managedApp(caller, id)
	if err != nil {
		return nil, err
	}
	k, err := a.groupToKillIn(group, indexes)
	if err != nil {
		return nil, err
	}
	exit := model.Exit{Outcome: model.Killed, Message: cmp.Or(message, "killed by "+string(caller.User))}
	killed := s.apps.cancelWaiting(k, indexes, exit)
	running := slices.DeleteFunc(slices.Clone(k.containers), func(c *container) bool { return !indexes.Contains(c.index) })
	if len(killed) > 0 {
		s.apps.recount(k)
		s.backlog.askChanged(k)
		s.apps.goOn(k)
	}
	for _, c := range running {
		c.noRequeue, killed = true, append(killed, model.IndexRange{First: c.index, Last: c.index})
		s.apps.end(c, exit, true)
	}
	return model.NewIndexes(killed...), nil
}

func (a *app) groupToKillIn(group string, indexes model.Indexes) (*ask, error) {
	at := slices.IndexFunc(a.asks, func(k *ask) bool { return k.name() == group || group == "" })
	switch {
	case a.driven:
		return nil, model.Refuse(model.Conflict, "", "%s is a driven app, which ends its own containers", a.id)
	case a.gang:
		return nil, model.Refuse(model.Conflict, "", "%s is a gang, which runs whole or not at all: kill the app", a.id)
	case group == "" && len(a.asks) > 1:
		return nil, model.Refuse(model.Invalid, "group", "%s has several groups: name one, as in %s/%s", a.id, a.asks[0].name(), indexes)
	case at < 0:
		return nil, model.Refuse(model.NotFound, "group", "%s has no group %.64q", a.id, group)
	case indexes.Len() == 0 || indexes.Len() > model.MaxTasksPerKill:
		return nil, model.Refuse(model.Invalid, "indexes", "name from 1 to %d tasks", model.MaxTasksPerKill)
	}
	k := a.asks[at]
	if absent := indexes.Without(k.allIndexes()); len(absent) > 0 {
		return nil, model.Refuse(model.NotFound, "indexes", "%s of %s has no task %d", k.name(), a.id, absent[0].First)
	}
	return k, nil
}

func (k *ask) allIndexes() model.Indexes {
	return model.NewIndexes(k.group.Indexes.Between(0, int32(k.total))...)
}

// setCancelled takes tasks that have not begun out of the order in which the rest do.
func (k *ask) setCancelled(cancelled model.Indexes) {
	k.cancelled = cancelled
	if len(cancelled) > 0 {
		k.order = k.allIndexes().Without(cancelled)
	}
}

// cancelWaiting fails those of the tasks that have no container, and returns them.
func (as *appSet) cancelWaiting(k *ask, indexes model.Indexes, exit model.Exit) (killed []model.IndexRange) {
	if k.skippedFor != nil {
		return nil
	}
	a := k.app
	cancel := func(t task) {
		k.failed++
		a.failure = cmp.Or(a.failure, fmt.Sprintf("task %d of %s was killed while it waited: %s", t.index, k.name(), exit.Message))
		killed = append(killed, model.IndexRange{First: t.index, Last: t.index})
		as.output.Cancelled = append(as.output.Cancelled, CancelledTask{a.id, model.Attempt{
			AttemptKey: model.AttemptKey{Ask: k.number, Index: t.index, Number: t.attempt},
			Group:      k.group.Name, State: model.TaskKilled, Exit: exit, Ended: as.now,
		}})
		as.noteChange(a)
	}
	for position := range int32(indexes.Len()) {
		index := indexes.At(position)
		if at, listed := k.order.Position(index); listed && at >= k.nextIndex {
			cancel(task{index: index})
		}
	}
	k.setCancelled(model.NewIndexes(slices.Concat(killed, k.cancelled)...))
	k.again = slices.DeleteFunc(k.again, func(t task) bool {
		if indexes.Contains(t.index) {
			cancel(t)
		}
		return indexes.Contains(t.index)
	})
	return killed
}
