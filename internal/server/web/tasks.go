package web

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// attemptsPerRead bounds the work that one read gives the scheduling loop.
const attemptsPerRead = 10_000

// taskMarked is shown for a running task that is to be preempted.
const taskMarked model.TaskState = "marked"

type tasksForm struct {
	page[taskForm]
	States map[model.TaskState]int `json:"states"`
	// Dropped counts the attempts that have ended and are no longer kept.
	Dropped int `json:"dropped"`
	// Failure is the first task that failed for good.
	Failure *taskForm `json:"failure,omitempty"`
	// Private says that the viewer sees messages, and may read logs.
	Private bool `json:"private"`
}

type taskForm struct {
	report.Task
	// Deadline is set if it is marked.
	Deadline float64 `json:"deadline,omitempty"`
}

func listTasks(ctx context.Context, r request) (*tasksForm, error) {
	app, err := r.app(ctx)
	if err != nil {
		return nil, err
	}
	from, err := r.number("tasks.from", 0)
	if err != nil {
		return nil, err
	}
	// An app may have a million tasks that wait. They come last, and are read only as far as needed.
	begun, err := r.attempts(ctx, app.ID, math.MaxInt,
		model.TaskRunning, model.TaskSucceeded, model.TaskFailed, model.TaskKilled, model.TaskPreempted, model.TaskLost)
	if err != nil {
		return nil, err
	}
	state, wanted := model.TaskState(r.Get("state")), 0
	if state == "" || state == model.TaskPending {
		wanted = app.Pending
	}
	waiting, err := r.attempts(ctx, app.ID, min(wanted, min(from, wanted)+rowsPerPage), model.TaskPending)
	if err != nil {
		return nil, err
	}
	deadlines, err := r.deadlines(ctx, app)
	if err != nil {
		return nil, err
	}

	form := &tasksForm{States: map[model.TaskState]int{model.TaskPending: app.Pending}, Dropped: begun.Dropped, Private: r.manages(ctx, app.ID)}
	var shown []*model.Attempt
	var failure *model.Attempt
	for i := range begun.Attempts {
		a := &begun.Attempts[i]
		if deadlines[a.Container] != 0 && a.State == model.TaskRunning {
			a.State = taskMarked
		}
		if a.State == model.TaskFailed && !a.Restarted && (failure == nil || a.Ended < failure.Ended) {
			failure = a
		}
		form.States[a.State]++
		if state == "" || state == a.State {
			shown = append(shown, a)
		}
	}
	for i := range waiting.Attempts {
		shown = append(shown, &waiting.Attempts[i])
	}
	list := taskListing(form.Private, deadlines)
	if failure != nil {
		form.Failure = new(list.form(failure))
	}
	form.page, err = list.page(r, shown)
	if r.Get("tasks.q") == "" {
		form.Total += max(wanted-len(waiting.Attempts), 0)
	}
	return form, err
}

// attempts reads those in some states, in steps, until it has enough or all.
func (r request) attempts(ctx context.Context, id model.AppID, enough int, states ...model.TaskState) (all manager.TaskList, _ error) {
	for filter := (manager.TaskFilter{All: true, States: states, Limit: attemptsPerRead}); len(all.Attempts) < enough; {
		next, err := r.Manager.Tasks(ctx, model.Caller{}, id, filter)
		all.Attempts, all.Dropped = append(all.Attempts, next.Attempts...), next.Dropped
		if err != nil || len(next.Attempts) < filter.Limit {
			return all, err
		}
		filter.From = next.Attempts[len(next.Attempts)-1].AttemptKey
		filter.From.Number++
	}
	return all, nil
}

// deadlines returns when each of an app's marked containers will be killed.
func (r request) deadlines(ctx context.Context, app *model.AppStatus) (map[model.ContainerID]model.Time, error) {
	deadlines := map[model.ContainerID]model.Time{}
	if app.Marked == 0 {
		return deadlines, nil
	}
	containers, err := r.Manager.AppContainers(ctx, app.ID, app.Running)
	for i := range containers {
		if c := &containers[i]; c.Marked {
			deadlines[c.ID] = c.Deadline
		}
	}
	return deadlines, err
}

// taskListing starts with the attempts that went wrong.
func taskListing(private bool, deadlines map[model.ContainerID]model.Time) listing[*model.Attempt, taskForm] {
	type attempt = *model.Attempt
	states := []model.TaskState{
		model.TaskPending, model.TaskSucceeded, model.TaskKilled, model.TaskPreempted, model.TaskLost, model.TaskRunning, taskMarked, model.TaskFailed,
	}
	byState := most(func(a attempt) int { return slices.Index(states, a.State) })
	return listing[attempt, taskForm]{
		name: "tasks",
		orders: map[string]func(x, y attempt) int{
			"": byState, "state": byState,
			"task":    func(x, y attempt) int { return x.Compare(y.AttemptKey) },
			"node":    byName(func(a attempt) model.NodeID { return a.Node }),
			"status":  most(func(a attempt) int32 { return a.Code }),
			"started": most(func(a attempt) model.Time { return a.Started }),
			"cpu":     most(func(a attempt) float64 { return a.Measured.CPUSeconds }),
			"memory":  most(func(a attempt) int64 { return int64(a.Measured.PeakMemory) }),
		},
		words: func(a attempt) []string {
			index := strconv.Itoa(int(a.Index))
			return []string{a.Group, index, "#" + index, string(a.Node), string(a.Outcome)}
		},
		form: func(a attempt) taskForm {
			form := taskForm{report.NewTasks([]model.Attempt{*a})[0], report.Seconds(deadlines[a.Container])}
			if !private {
				form.Message = ""
			}
			return form
		},
	}
}
