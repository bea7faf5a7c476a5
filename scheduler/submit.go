package scheduler

import (
	"fmt"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const maxGroupsPerUser = 1024

// submission is a job that has passed every check.
type submission struct {
	caller   model.Caller
	job      *model.Job
	requests []*request
	target   target
}

// Submit admits an app, or refuses it at the first check that fails: identifiers, uniqueness, the
// executor, valid resources, the queue, and last whether the queue allows those resources.
func (s *Scheduler) Submit(caller model.Caller, job *model.Job) (model.Admission, error) {
	checked, err := s.check(caller, job)
	if err != nil {
		return model.Admission{}, err
	}
	a := s.build(checked)
	s.lull++
	s.enrol(a)
	return model.Admission{ID: a.id, Queue: a.leaf.path(), Warnings: s.warningsFor(a.asks, checked.requests)}, nil
}

// enrol makes an app that has entered its leaf known by its id.
func (s *Scheduler) enrol(a *app) {
	s.lastApp = max(s.lastApp, a.id)
	s.apps[a.id] = a
	s.appsByID.Put(&a.listed, a.id)
	a.count(metrics.Counters{AppsSubmitted: 1})
	s.startClocks(a)
	s.noteChange(a)
}

func (s *Scheduler) check(caller model.Caller, job *model.Job) (*submission, error) {
	err := firstError(
		checkName(caller.User, "user"), checkNames(caller.Groups, maxGroupsPerUser, "groups"),
		checkText(job.Name, "name"), checkOutline(job),
	)
	if err != nil {
		return nil, err
	}
	checked := &submission{caller: caller, job: job, requests: requestsOf(job)}
	if err := s.checkForm(checked.requests); err != nil {
		return nil, err
	}
	if err := checkGangSize(job); err != nil {
		return nil, err
	}
	if checked.target, err = s.route(caller, job); err != nil {
		return nil, err
	}
	if err := checkPriority(job.Priority, checked.target.spec); err != nil {
		return nil, err
	}
	return checked, s.checkUsage(checked.requests, checked.target.spec)
}

func checkOutline(job *model.Job) error {
	switch {
	case job.Driven && len(job.Tasks) > 0:
		return model.Refuse(model.Invalid, "tasks", "a driven app lists no tasks: it asks for containers on its stream")
	case job.Driven && job.Gang:
		return model.Refuse(model.Invalid, "gang", "only a job can be a gang")
	case !job.Driven && job.Master != nil:
		return model.Refuse(model.Invalid, "master", "only a driven app has a master")
	case !job.Driven && len(job.Tasks) == 0:
		return model.Refuse(model.Invalid, "tasks", "a job needs at least one task")
	case len(job.Tasks) > model.MaxGroupsPerApp:
		return model.Refuse(model.Invalid, "tasks", "has %d groups, and the limit is %d", len(job.Tasks), model.MaxGroupsPerApp)
	}
	return nil
}

func checkGangSize(job *model.Job) error {
	tasks := 0
	for i := range job.Tasks {
		tasks += job.Tasks[i].Count
	}
	if job.Gang && tasks > model.MaxGangSize {
		return model.Refuse(model.Invalid, "gang", "has %d tasks, and the limit is %d", tasks, model.MaxGangSize)
	}
	return nil
}

func requestsOf(job *model.Job) []*request {
	if job.Master != nil {
		master := *job.Master
		if master.Count == 0 {
			master.Count = 1
		}
		return []*request{{list: "master", index: noIndex, group: &master, workload: master.Workload(), managed: true, master: true}}
	}
	requests := make([]*request, len(job.Tasks))
	for i, group := range job.Tasks {
		requests[i] = &request{list: "tasks", index: i, group: &group, workload: group.Workload(), managed: true}
	}
	return requests
}

// build makes the app and puts it in line. It counts nothing, so that withdraw leaves no trace.
func (s *Scheduler) build(checked *submission) *app {
	a := newApp(s.lastApp+1, checked.caller.User, checked.job, s.now)
	a.books.AppsPending = 1
	for _, r := range checked.requests {
		k := s.addAsk(a, r)
		k.pending, k.since, k.servedAt = k.total, s.now, s.now
		a.books.Pending.AddTimes(&k.size, k.total)
		a.books.PendingContainers += k.total
	}
	s.enter(a, s.open(checked.target))
	return a
}

// warningsFor says at once what would otherwise look like a long wait. Asks go with requests.
func (s *Scheduler) warningsFor(asks []*ask, requests []*request) (warnings []string) {
	if s.clusterMoved {
		s.settle()
	}
	for i, k := range asks {
		r := requests[i]
		if r.tinyExecutor() {
			warnings = append(warnings, fmt.Sprintf("%s.executor: %s is very small; is the unit right?", r.field(), r.group.Executor))
		}
		if k.pending == 0 || k.leader() != k {
			continue
		}
		if !k.need().feasible {
			warnings = append(warnings, fmt.Sprintf("%s cannot start: %s", k.unitName(), s.describeMisfit(k)))
		} else if l := s.outgrows(k); l.binds() {
			warnings = append(warnings, fmt.Sprintf("%s cannot start: it needs %s, and the %s of %s is %s",
				k.unitName(), spell(s.kinds[l.kind], l.wanted), l.setting, l.queue.path(), spell(s.kinds[l.kind], l.value)))
		}
	}
	return warnings
}

// outgrows returns a limit that the ask would pass even if nothing else ran.
func (s *Scheduler) outgrows(k *ask) limit {
	need := k.need()
	for m := k.app.member; m != nil && m.queue.limited; m = m.parent {
		if l := m.queue.overMax(vector{}, &need.total); l.binds() {
			return l
		}
		if l := m.overUserMax(vector{}, &need.total, need.tasks); l.binds() {
			return l
		}
	}
	return limit{}
}

func (k *ask) unitName() string {
	if k.app.gang {
		return "the gang"
	}
	return k.name()
}
