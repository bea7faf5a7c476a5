package scheduler

import (
	"fmt"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Submit admits an app, or refuses it.
func (s *Scheduler) Submit(caller model.Caller, job *model.Job) (model.Admission, error) {
	checked, err := s.tree.checker().CheckJob(caller, job)
	if err != nil {
		return model.Admission{}, err
	}
	a := s.apps.build(caller.User, job, checked)
	s.idlePeriod++
	s.apps.enrol(a)
	a.Count(model.Counters{AppsSubmitted: 1})
	return model.Admission{ID: a.id, Queue: a.leaf.path(), Warnings: s.explainer.warningsFor(a.asks, checked.Requests)}, nil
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
func (as *appSet) build(user config.User, job *model.Job, checked admission.Submission) *app {
	a := newApp(as.lastApp+1, user, job, as.now)
	for _, r := range checked.Requests {
		k := as.addAsk(a, r)
		k.pending, k.since, k.servedAt = k.total, as.now, as.now
		a.AddPending(&k.size, k.total)
	}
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
