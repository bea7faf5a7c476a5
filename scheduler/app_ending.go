package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// mostEndedAtOnce is how many containers an app may have and still finish in one command. A larger one
// waits for nothing more from then on, and finishes once Schedule has ended its containers.
const mostEndedAtOnce = 4096

func (as *appSet) beginEnding(a *app, result Result) {
	if a.isEnding {
		return
	}
	a.isEnding, a.result, as.endingApps = true, result, append(as.endingApps, a)
	for _, k := range a.asks {
		as.promises.dropPromises(k)
	}
	as.backlog.appChanged(a)
	as.noteChange(a)
}

// goOnEnding ends up to budget containers of the app that has been ending for longest, and returns the work.
func (as *appSet) goOnEnding(budget int) (work int) {
	a := as.endingApps[0]
	for _, k := range a.asks {
		for ; len(k.containers) > 0 && work < budget; work++ {
			as.retire(k.containers[len(k.containers)-1], model.Exit{Outcome: model.Killed, Message: appEnded}, true)
			k.dropped++
		}
		as.recount(k) // Places under its maxParallel have come free.
	}
	as.backlog.relieveLimits(a)
	if a.AllocatedContainers() == 0 {
		a.isEnding, as.endingApps = false, slices.Delete(as.endingApps, 0, 1)
		as.finish(a, a.result.State, a.result.Message)
	}
	return work + 1
}

func (a *app) refuseIfEnding() error {
	if a.isEnding {
		return model.Refuse(model.Conflict, "", "%s is ending", a.id)
	}
	return nil
}
