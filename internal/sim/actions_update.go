package sim

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func pausing(paused bool) func(*run, yamldoc.Node) error {
	return func(r *run, name yamldoc.Node) error {
		id := r.readLiveApp(name)
		if err := name.Err(); err != nil {
			return err
		}
		return r.core.Update(operator(), id, model.AppUpdate{Paused: &paused})
	}
}

func (r *run) update(argument yamldoc.Node) error {
	fields := argument.Fields("app", "priority", "timeout")
	id := r.readLiveApp(fields.Require("app"))
	var update model.AppUpdate
	if priority := fields.Get("priority"); priority.IsSet() {
		update.Priority = new(int32(priority.Int(0, math.MinInt32, math.MaxInt32)))
	}
	if timeout := fields.Get("timeout"); timeout.IsSet() {
		update.Timeout = new(timeout.Duration(0))
	}
	if err := argument.Err(); err != nil {
		return err
	}
	return r.core.Update(operator(), id, update)
}

func (r *run) killTasks(argument yamldoc.Node) error {
	fields := argument.Fields("app", "group", "indexes")
	id, group, indexes := r.readLiveApp(fields.Require("app")), fields.Get("group").Text(""), jobfile.ReadIndexes(fields.Require("indexes"))
	if err := argument.Err(); err != nil {
		return err
	}
	_, err := r.core.KillTasks(operator(), id, group, indexes, "killed by the scenario")
	return err
}

// endedBefore returns the finished apps that a job comes after.
func (r *run) endedBefore(job *model.Job) (ended []model.EndedApp) {
	for _, id := range slices.Concat(job.After, job.AfterAny) {
		if state, finished := r.endStates[id]; finished {
			ended = append(ended, model.EndedApp{ID: id, State: state})
		}
	}
	return ended
}
