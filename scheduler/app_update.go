package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Update changes the settings of an app. If that changes its job, Identity returns a new one.
func (s *Scheduler) Update(caller model.Caller, id model.AppID, update model.AppUpdate) error {
	a, err := s.apps.managedApp(caller, id)
	if err != nil {
		return err
	}
	if err := cmp.Or(a.refuseIfEnding(), admission.CheckUpdate(a.job, a.leaf.Spec, update)); err != nil {
		return err
	}
	if update.Priority != nil && *update.Priority != a.priority {
		s.apps.setPriority(a, *update.Priority)
	}
	if update.Timeout != nil {
		s.apps.setTimeout(a, *update.Timeout)
	}
	if update.Paused != nil && *update.Paused != a.paused {
		a.paused = *update.Paused
		s.apps.recountApp(a)
	}
	s.noteChange(a)
	return nil
}

// setPriority takes back the app's claims and holds, which it had by its old place in line.
func (as *appSet) setPriority(a *app, priority int32) {
	as.leave(a)
	a.job = new(*a.job)
	a.job.Priority, a.priority = priority, priority
	as.enter(a, a.leaf)
	as.rejoin(a)
}

// rejoin has an app count as one that has just come to its leaf.
func (as *appSet) rejoin(a *app) {
	a.rejoinedAt, a.leaf.rejoinedAt = as.now, as.now
	as.idlePeriod++
	as.backlog.plansChanged()
}

// setTimeout counts a running task's new timeout from its start.
func (as *appSet) setTimeout(a *app, timeout time.Duration) {
	a.job, a.timeoutChanged = new(*a.job), true
	a.job.Tasks = slices.Clone(a.job.Tasks)
	for i := range a.job.Tasks {
		a.job.Tasks[i].Timeout = timeout
	}
	if a.hasMaster {
		a.job.Master = new(*a.job.Master)
		a.job.Master.Timeout = timeout
	}
	for _, k := range a.asks {
		if !k.managed {
			continue
		}
		former := k.group.Timeout
		k.group = new(*k.group)
		k.group.Timeout = timeout
		for _, c := range k.containers {
			as.moveTimeout(c, former)
		}
	}
	as.backlog.appChanged(a)
	as.backlog.plansChanged()
	as.requestCycle()
}

func (as *appSet) moveTimeout(c *container, former time.Duration) {
	timeout, start := c.ask.group.Timeout, c.granted
	if c.timeoutAt != 0 {
		start = c.timeoutAt.Add(-former)
	}
	as.setTimed(c, timeout > 0)
	as.disarm(c.timeout)
	c.timeout, c.timeoutAt = nil, 0
	if c.started && timeout > 0 {
		as.timeOutAt(c, start.Add(timeout))
	}
	as.output.Containers = append(as.output.Containers, c.id)
}

func (as *appSet) setTimed(c *container, timed bool) {
	if timed && !c.timed {
		as.runtimes.timed++
	} else if c.timed && !timed {
		as.runtimes.timed--
	}
	c.timed = timed
}
