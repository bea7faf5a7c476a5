package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Tasks are withheld while they wait for something other than room: a dependency, the end of a
// pause, or a place under maxParallel. They are not pending, so the backlog, the shares, the holds
// and the metrics know nothing of them.

// listedAwaited is how many of the things that work waits for are named.
const listedAwaited = 3

func (a *app) isWithheld() bool { return a.paused || a.awaited > 0 || a.unmet != "" }

// eligible returns how many of the ask's outstanding tasks may have a container now.
func (k *ask) eligible() int {
	switch most := k.group.MaxParallel; {
	case k.app.isWithheld() || k.awaitedGroups > 0:
		return 0
	case most > 0:
		return min(k.outstanding(), max(most-k.running, 0))
	}
	return k.outstanding()
}

// setWithheld keeps the totals of withheld tasks.
func (qt *queueTree) setWithheld(k *ask, tasks int) {
	if change := tasks - k.withheld; change != 0 {
		k.withheld, k.app.withheld = tasks, k.app.withheld+change
		qt.withheld.AddTimes(&k.size, change)
	}
}

// countWaiting is the first recount, of an app that is in no queue yet.
func (as *appSet) countWaiting(a *app) {
	a.linkGroups()
	for _, k := range a.asks {
		k.pending = k.eligible()
		a.AddPending(&k.size, k.pending)
		as.tree.setWithheld(k, k.outstanding()-k.pending)
	}
}

// recountApp follows a change in whether an app is withheld.
func (as *appSet) recountApp(a *app) {
	for _, k := range a.asks {
		as.recount(k)
	}
	as.rejoin(a)
	as.backlog.relieveLimits(a)
	as.backlog.appChanged(a)
	as.noteChange(a)
}

// withholding says why an app's withheld tasks wait.
func (as *appSet) withholding(a *app) *explain.Withholding {
	w := &explain.Withholding{App: a.id, Reason: model.Dependency, Unmet: a.unmet}
	switch {
	case a.paused && a.unmet == "":
		w.Reason = model.Paused
	case a.isWithheld():
		w.Count = a.awaited
		for _, list := range [...][]model.AppID{a.job.After, a.job.AfterAny} {
			for i := 0; i < len(list) && len(w.Awaited) < min(listedAwaited, a.awaited); i++ {
				if earlier := as.byID[list[i]]; earlier != nil && !slices.Contains(w.Awaited, earlier.id.String()) {
					w.Awaited, w.AnyEnd = append(w.Awaited, earlier.id.String()), w.AnyEnd || !slices.Contains(a.job.After, earlier.id)
				}
			}
		}
	default:
		k := a.asks[slices.IndexFunc(a.asks, func(k *ask) bool { return k.withheld > 0 })]
		w.Group, w.Count = k.name(), k.awaitedGroups
		if k.awaitedGroups == 0 {
			w.Reason, w.Count = model.MaxParallel, k.group.MaxParallel
		}
		for _, earlier := range a.asks {
			if earlier.succeeded < earlier.total && len(w.Awaited) < listedAwaited && slices.Contains(k.group.After, earlier.group.Name) {
				w.Awaited = append(w.Awaited, earlier.name())
			}
		}
	}
	return w
}

// skippedGroups names the groups that will never run, or returns "".
func (a *app) skippedGroups() string {
	var names []string
	var cause *ask
	for _, k := range a.asks {
		if k.skippedFor != nil {
			names, cause = append(names, k.name()), k.skippedFor
		}
	}
	if cause == nil {
		return ""
	}
	return explain.Skipped(names[:min(len(names), listedAwaited)], len(names), cause.name())
}
