package scheduler

import (
	"fmt"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Submit admits an app, or refuses it. Ended has the finished apps that the job comes after. The job must
// not be changed afterwards.
func (s *Scheduler) Submit(caller model.Caller, job *model.Job, ended ...model.EndedApp) (model.Admission, error) {
	checked, after, err := s.apps.check(caller, job, ended)
	if err != nil {
		return model.Admission{}, err
	}
	a := s.apps.build(caller.User, job, checked, after)
	s.idlePeriod++
	s.apps.enrol(a)
	s.apps.link(a)
	a.Count(model.Counters{AppsSubmitted: 1})
	return model.Admission{ID: a.id, Queue: a.leaf.path(), Warnings: s.explainer.warningsFor(a.asks, checked.Requests)}, nil
}

func (as *appSet) check(caller model.Caller, job *model.Job, ended []model.EndedApp) (checked admission.Submission, after dependencies, err error) {
	checked, err = as.tree.checker().CheckJob(caller, job)
	if err == nil {
		after, err = as.checkDependencies(job, ended)
	}
	return checked, after, err
}

// enrol makes an app that has entered its leaf known by its id.
func (as *appSet) enrol(a *app) {
	as.lastApp = max(as.lastApp, a.id)
	as.byID[a.id] = a
	as.inOrder.Put(&a.listed, a.id)
	as.startClocks(a)
	as.noteChange(a)
}

// build makes the app and adds it to the backlog. It counts nothing, so that withdraw leaves no trace.
func (as *appSet) build(user config.User, job *model.Job, checked admission.Submission, after dependencies) *app {
	a := newApp(as.lastApp+1, user, job, as.now)
	for _, r := range checked.Requests {
		k := as.addAsk(a, r)
		k.since, k.servedAt = as.now, as.now
	}
	a.dependencies = after
	as.countWaiting(a)
	as.enter(a, as.tree.open(checked.Target))
	return a
}

// warningsFor says at once what would otherwise look like a long wait. Asks go with requests.
func (ex *explainer) warningsFor(asks []*ask, requests []*admission.Request) (warnings []string) {
	if ex.cluster.clusterMoved {
		ex.backlog.refresh()
	}
	for i, k := range asks {
		if warning := requests[i].Warning(); warning != "" {
			warnings = append(warnings, warning)
		}
		if k.pending == 0 && k.withheld > 0 && !k.alone.feasible {
			warnings = append(warnings, k.name()+" cannot start: no registered node could hold one of its tasks")
		}
		if k.pending == 0 || k.leader() != k {
			continue
		}
		if !k.need().feasible {
			warnings = append(warnings, fmt.Sprintf("%s cannot start: %s", k.unitName(), ex.diagnose(obstacle{reason: model.NeverFits, ask: k}).Message()))
		} else if l := k.outgrows(); l.binds() {
			warnings = append(warnings, fmt.Sprintf("%s cannot start: %s", k.unitName(), l.facts(&ex.kinds).Outgrown()))
		}
	}
	return warnings
}
