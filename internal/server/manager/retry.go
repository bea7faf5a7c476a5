package manager

import (
	"context"
	"slices"

	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Job returns what an app was submitted as, to its owner and the admins of its queue. It must not be changed.
func (m *Manager) Job(ctx context.Context, caller model.Caller, id model.AppID) (*model.Job, error) {
	type found struct {
		live  *model.Job
		rerun state.Rerun
	}
	f, err := storedQuery(ctx, m, func() (found, error) {
		a, err := m.apps.find(id)
		if err != nil {
			return found{}, err
		}
		_, live, _ := m.core.Identity(id)
		return found{live, a.Rerun()}, m.checkManages(caller, a)
	})
	switch {
	case err != nil:
		return nil, err
	case f.live != nil:
		return f.live, nil
	}
	return keptJob(id, f.rerun)
}

func keptJob(id model.AppID, rerun state.Rerun) (*model.Job, error) {
	job, err := rerun.Job()
	if job == nil && err == nil {
		return nil, model.Refuse(model.Conflict, "", "%s finished before the server was upgraded, and its job was not kept", id)
	}
	return job, err
}

// JobToRetry returns the job that runs a finished app again: all of it, or only the tasks that did
// not succeed. It answers only the owner, as whom that would run.
func (m *Manager) JobToRetry(ctx context.Context, caller model.Caller, id model.AppID, failedOnly bool) (*model.Job, error) {
	a, err := storedQuery(ctx, m, func() (*app, error) {
		a, err := m.apps.find(id)
		switch {
		case err != nil:
			return nil, err
		case caller.User != a.user:
			return nil, model.Refuse(model.Denied, "", "%s belongs to %s, and only its owner may retry it", id, a.user)
		case a.Final == nil:
			return nil, model.Refuse(model.Conflict, "", "%s has not finished: wait for it, or kill it", id)
		}
		return a, nil // What is read below no longer changes.
	})
	if err != nil {
		return nil, err
	}
	job, err := keptJob(id, a.Rerun())
	switch {
	case err != nil:
		return nil, err
	case job.Driven && job.Master == nil:
		return nil, model.Refuse(model.Conflict, "", "%s was driven from outside the cluster: start its driver again", id)
	case a.alias() != "":
		return nil, model.Refuse(model.Conflict, "", "%s was submitted by another program, as %.100s: run that program again", id, a.alias())
	case job.Stdin == model.StdinRequired:
		return nil, model.Refuse(model.Conflict, "", "%s read its standard input from heddle run, and that was not kept: run it again", id)
	case failedOnly && a.Final.State == model.AppSucceeded:
		return nil, model.Refuse(model.Conflict, "", "%s succeeded, so it has no failed tasks", id)
	}
	job.Stdin, job.PacedStdout = "", false
	if a.Final.HasStarted { // They were met, and may have been forgotten since.
		job.After, job.AfterAny = nil, nil
	}
	if !failedOnly || job.Gang || job.Driven {
		return job, nil
	}
	unsuccessful, err := a.Rerun().Unsuccessful()
	if err != nil {
		return nil, err
	}
	if len(unsuccessful) != len(job.Tasks) {
		return nil, model.Refuse(model.Conflict, "", "which tasks of %s failed is not known, since it began before the server was upgraded; retry all of them", id)
	}
	narrow(job, unsuccessful)
	return job, nil
}

// narrow leaves each of a job's groups only these tasks.
func narrow(job *model.Job, tasks []model.Indexes) {
	for i := range job.Tasks {
		job.Tasks[i].Indexes, job.Tasks[i].Count = tasks[i], tasks[i].Len()
	}
	succeeded := map[string]bool{}
	job.Tasks = slices.DeleteFunc(job.Tasks, func(group model.TaskGroup) bool {
		succeeded[group.Name] = group.Count == 0
		return group.Count == 0
	})
	for i := range job.Tasks {
		job.Tasks[i].After = slices.DeleteFunc(job.Tasks[i].After, func(name string) bool { return succeeded[name] })
	}
}
