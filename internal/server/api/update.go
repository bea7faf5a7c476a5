package api

import (
	"context"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (a *applications) UpdateApp(ctx context.Context, request *heddlev1.UpdateAppRequest) (*heddlev1.UpdateAppResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	update := model.AppUpdate{Priority: request.Priority, Paused: request.Paused}
	update.Timeout, err = wire.ParseDuration("timeout", request.GetTimeout())
	if err != nil {
		return nil, err
	}
	status, err := managerOf(ctx).Update(ctx, callerOf(ctx), id, update)
	if err != nil {
		return nil, err
	}
	return &heddlev1.UpdateAppResponse{App: wire.App(status)}, nil
}

func (a *applications) KillTasks(ctx context.Context, request *heddlev1.KillTasksRequest) (*heddlev1.KillTasksResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	indexes, err := model.ParseIndexes(request.GetIndexes())
	if err != nil {
		return nil, wire.Invalid("indexes", "%v", err)
	}
	killed, err := managerOf(ctx).KillTasks(ctx, callerOf(ctx), id, request.GetGroup(), indexes, protocol.Clip(request.GetMessage()))
	if err != nil {
		return nil, err
	}
	return &heddlev1.KillTasksResponse{Killed: killed.String()}, nil
}
