// Package admission decides whether a job, an ask or a node is accepted, and which leaf an app goes
// in. It reads the config and the queue tree, and changes nothing. Every error is a *model.Refusal.
package admission

import (
	"cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

const maxGroupsPerUser = 1024

// Checker checks against one state of a cluster.
type Checker struct {
	Config *config.Config
	Kinds  *vec.Kinds
	// Pending and Withheld are all that waits in the cluster: for room, and for something else.
	Pending, Withheld *resource.Vector
	Tree              Tree
}

// Submission is a job that has passed every check.
type Submission struct {
	Requests []*Request
	Target   Target
}

// CheckJob refuses a job at the first check that fails: identifiers, uniqueness, the executor, valid
// resources, the queue, and last whether the queue allows those resources.
func (c *Checker) CheckJob(caller model.Caller, job *model.Job) (Submission, error) {
	err := cmp.Or(
		checkName(caller.User, "user"), checkNames(caller.Groups, maxGroupsPerUser, "groups"),
		checkText(job.Name, "name"), checkOutline(job),
	)
	if err != nil {
		return Submission{}, err
	}
	requests := requestsOf(job)
	if err := cmp.Or(c.checkForm(requests), checkGangSize(job), checkOrder(job, requests), checkSharedOutput(requests)); err != nil {
		return Submission{}, err
	}
	target, err := c.route(config.Applicant{User: caller.User, Groups: caller.Groups, App: job.Name, Requested: job.Queue})
	if err != nil {
		return Submission{}, err
	}
	if err := c.CheckEntry(caller, job, target, ""); err != nil {
		return Submission{}, err
	}
	return Submission{requests, target}, c.checkUsage(requests, target.Spec)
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
	case job.Terminal != nil && job.Stdin != model.StdinRequired:
		return model.Refuse(model.Invalid, "terminal", "only a job that requires a standard input can have one")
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

func requestsOf(job *model.Job) []*Request {
	if job.Master != nil {
		master := *job.Master
		if master.Count == 0 {
			master.Count = 1
		}
		return []*Request{{list: "master", index: noIndex, Group: &master, Workload: master.Workload(), Managed: true, Master: true}}
	}
	requests := make([]*Request, len(job.Tasks))
	for i := range job.Tasks {
		group := &job.Tasks[i]
		requests[i] = &Request{list: "tasks", index: i, Group: group, Workload: group.Workload(), Managed: true}
	}
	return requests
}
