package remote

import (
	"context"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Submit sends a job until the manager admits or refuses it. The key makes that safe: the manager
// admits one app for it, however often it hears it.
func (m *Manager) Submit(ctx context.Context, job *model.Job, key string) (*heddlev1.SubmitAppResponse, error) {
	request := &heddlev1.SubmitAppRequest{Job: wire.Job(job), IdempotencyKey: key}
	if err := protocol.CheckJobSize(request, request.GetJob()); err != nil {
		return nil, wire.Invalid("", "%v", err)
	}
	return retry.Call(ctx, m.Retry, m.SubmitApp, request)
}

// Await is retry.Await in the scheduler's types.
func (m *Manager) Await(ctx context.Context, id model.AppID, seen func(*model.AppStatus)) (*model.AppStatus, error) {
	var last *model.AppStatus
	err := retry.Await(ctx, m.Retry, m, id.String(), func(app *heddlev1.App) {
		last = new(wire.ReadApp(app))
		seen(last)
	})
	if err != nil {
		return nil, err
	}
	return last, nil
}

// Tasks returns an app's attempts in any of the states, or with none in any state: all of them, or
// else each task's latest. It also says how many the manager no longer keeps.
func (m *Manager) Tasks(ctx context.Context, id string, all bool, states ...model.TaskState) (tasks []model.Attempt, dropped int, err error) {
	request := &heddlev1.ListTasksRequest{AppId: id, PageSize: pageSize, AllAttempts: all, States: each(states, wire.TaskStates.Value)}
	tasks, err = collect(0, func(token string) ([]model.Attempt, string, error) {
		request.PageToken = token
		page, err := m.ListTasks(ctx, request)
		dropped = int(page.GetDroppedAttempts())
		return each(page.GetTasks(), wire.ReadAttempt), page.GetNextPageToken(), err
	})
	return tasks, dropped, err
}
