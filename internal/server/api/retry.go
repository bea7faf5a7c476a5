package api

import (
	"context"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func (a *applications) GetJob(ctx context.Context, request *heddlev1.GetJobRequest) (*heddlev1.GetJobResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	job, err := managerOf(ctx).Job(ctx, callerOf(ctx), id)
	if err != nil {
		return nil, err
	}
	message := wire.Job(job)
	if process := message.GetMaster().GetProcess(); process != nil {
		process.Env = launch.WithoutSpec(process.GetEnv()) // With it, a queue's admin could run commands as the owner.
	}
	return &heddlev1.GetJobResponse{Job: message}, nil
}

func (a *applications) RetryApp(ctx context.Context, request *heddlev1.RetryAppRequest) (*heddlev1.RetryAppResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	job, err := managerOf(ctx).JobToRetry(ctx, callerOf(ctx), id, request.GetFailedOnly())
	if err != nil {
		return nil, err
	}
	if len(request.GetAfter()) > 0 {
		job.AfterAny = nil
		job.After, err = wire.ParseAppIDs("after", request.GetAfter())
		if err != nil {
			return nil, err
		}
	}
	submitted, err := submit(ctx, callerOf(ctx), job, request.GetIdempotencyKey())
	if err != nil {
		return nil, err
	}
	response := &heddlev1.RetryAppResponse{Submitted: submitted}
	for i := range job.Tasks {
		response.Tasks += int64(job.Tasks[i].Count)
	}
	return response, nil
}
