package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// mostEndedAtOnce is how many containers an app may have and still finish in one command. A larger one
// waits for nothing more from then on, and finishes once Schedule has ended its containers.
const mostEndedAtOnce = 4096

func (as *appSet) beginEnding(a *app, result Result) {
	if a.ending != nil {
		return
	}
	// The failure is stored, so after a crash half way the app cannot pass for one that succeeded.
	a.ending, a.failure = &result, cmp.Or(a.failure, result.Message, "it was ended")
	as.ending = append(as.ending, a)
	for _, k := range a.asks {
		as.promises.dropPromises(k)
	}
	as.backlog.appChanged(a)
	as.noteChange(a)
}

// goOnEnding ends up to budget containers of the app that has been ending for longest, and returns the work.
func (as *appSet) goOnEnding(budget int) (work int) {
	a := as.ending[0]
	for _, k := range a.asks {
		for ; len(k.containers) > 0 && work < budget; work++ {
			as.retire(k.containers[len(k.containers)-1], model.Exit{Outcome: model.Killed, Message: appEnded}, true)
			k.dropped++
		}
		as.recount(k) // Places under its maxParallel have come free.
	}
	as.backlog.relieveLimits(a)
	if a.AllocatedContainers() == 0 {
		as.ending = slices.Delete(as.ending, 0, 1)
		result := *a.ending
		a.ending = nil
		as.finish(a, result.State, result.Message)
	}
	return work + 1
}
