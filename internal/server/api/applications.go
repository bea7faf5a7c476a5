package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// watcherTimeout is how long a watcher may leave its stream full.
const watcherTimeout = time.Minute

type applications struct {
	heddlev1.UnimplementedApplicationServiceServer
	metrics *exporter.Service
}

func (a *applications) SubmitApp(ctx context.Context, request *heddlev1.SubmitAppRequest) (*heddlev1.SubmitAppResponse, error) {
	owner, err := ownerOf(ctx, request.GetOnBehalfOf())
	if err != nil {
		return nil, err
	}
	job, err := wire.ParseJob(request.GetJob())
	if err != nil {
		return nil, err
	}
	return submit(ctx, owner, job, request.GetIdempotencyKey())
}

func submit(ctx context.Context, owner model.Caller, job *model.Job, key string) (*heddlev1.SubmitAppResponse, error) {
	if len(key) > model.MaxTextLength {
		return nil, wire.Invalid("idempotency_key", "is longer than %d bytes", model.MaxTextLength)
	}
	submission := manager.Submission{Owner: owner, Job: job, Key: key}
	if submission.Key != "" {
		// Encoded afresh, a default that is spelt out is the same as one that is left out.
		job := wire.Job(submission.Job)
		job.Umask = nil // It comes from the submitter's surroundings, and the job is the same.
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(job)
		if err != nil {
			return nil, err
		}
		submission.Digest = sha256.Sum256(encoded)
	}
	admitted, err := managerOf(ctx).Submit(ctx, submission)
	if err != nil {
		return nil, err
	}
	response := wire.Admission(&admitted.Admission)
	response.Duplicate = admitted.Duplicate
	return response, nil
}

func (a *applications) DryRunApp(ctx context.Context, request *heddlev1.DryRunAppRequest) (*heddlev1.DryRunAppResponse, error) {
	owner, err := ownerOf(ctx, request.GetOnBehalfOf())
	if err != nil {
		return nil, err
	}
	job, err := wire.ParseJob(request.GetJob())
	if err != nil {
		return nil, err
	}
	explanation, err := managerOf(ctx).DryRun(ctx, owner, job)
	if err != nil {
		return nil, err
	}
	return &heddlev1.DryRunAppResponse{Explanation: wire.Explanation(&explanation)}, nil
}

func (a *applications) GetApp(ctx context.Context, request *heddlev1.GetAppRequest) (*heddlev1.GetAppResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	status, err := managerOf(ctx).AppWithStart(ctx, id)
	if err != nil {
		return nil, err
	}
	return &heddlev1.GetAppResponse{App: wire.App(status)}, nil
}

func (a *applications) ListApps(ctx context.Context, request *heddlev1.ListAppsRequest) (*heddlev1.ListAppsResponse, error) {
	page, err := newPage[*heddlev1.App](request)
	if err != nil {
		return nil, err
	}
	after, err := model.ParseAppID(page.after)
	if err != nil && page.after != "" {
		return nil, errPageToken()
	}
	filter := manager.AppFilter{User: config.User(request.GetUser()), NewestFirst: request.GetNewestFirst(), After: after}
	filter.States, err = wire.AppStates.ParseAll("states", request.GetStates())
	if err != nil {
		return nil, err
	}
	// A queue that has gone is still the queue of the apps that finished in it.
	path, unknown := findQueue(ctx, managerOf(ctx), request.GetQueue())
	filter.Queue = cmp.Or(path, config.Rooted(request.GetQueue()))

	for status, err := range managerOf(ctx).Apps(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if !page.add(status.ID.String(), wire.App(status)) {
			break
		}
	}
	if unknown != nil && len(page.items) == 0 && page.after == "" {
		return nil, unknown
	}
	return &heddlev1.ListAppsResponse{Apps: page.items, NextPageToken: page.next}, nil
}

func (a *applications) WatchApp(request *heddlev1.WatchAppRequest, stream heddlev1.ApplicationService_WatchAppServer) error {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return err
	}
	for encoded, err := range managerOf(stream.Context()).WatchEncoded(stream.Context(), id) {
		if err != nil {
			return err
		}
		sent := make(chan error, 1)
		go func() { sent <- stream.SendMsg(encodedMessage(encoded)) }() // Ending the stream ends it.
		select {
		case err := <-sent:
			if err != nil {
				return err
			}
		case <-time.After(watcherTimeout):
			a.metrics.SlowPeer()
			return manager.ErrTooSlow
		}
	}
	return nil
}

func (a *applications) KillApp(ctx context.Context, request *heddlev1.KillAppRequest) (*heddlev1.KillAppResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	killed, err := managerOf(ctx).Kill(ctx, callerOf(ctx), id, protocol.Clip(request.GetMessage()))
	if err != nil {
		return nil, err
	}
	return &heddlev1.KillAppResponse{App: wire.App(killed.Final), AlreadyFinished: killed.AlreadyFinished}, nil
}

func (a *applications) MoveApp(ctx context.Context, request *heddlev1.MoveAppRequest) (*heddlev1.MoveAppResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	queue, err := managerOf(ctx).Move(ctx, callerOf(ctx), id, request.GetQueue())
	if err != nil {
		return nil, err
	}
	return &heddlev1.MoveAppResponse{Queue: string(queue)}, nil
}

func (a *applications) ExplainApp(ctx context.Context, request *heddlev1.ExplainAppRequest) (*heddlev1.ExplainAppResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	explanation, err := managerOf(ctx).Explain(ctx, id)
	if err != nil {
		return nil, err
	}
	return &heddlev1.ExplainAppResponse{Explanation: wire.Explanation(&explanation)}, nil
}
