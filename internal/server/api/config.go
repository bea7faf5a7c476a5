package api

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/plan"
	"github.com/heddle-sched/heddle/internal/queuefile/reload"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// plansAtOnce bounds the copies of the cluster that are in memory, and the cores that they take.
	plansAtOnce = 2
	// planTimeout is how long each of a plan's two copies may run.
	planTimeout = 20 * time.Second
)

// configurer returns the reloader, to an admin of root.
func configurer(ctx context.Context) (*reload.Reloader, error) {
	return termOf(ctx).Reloader, managerOf(ctx).AuthorizeAdmin(ctx, callerOf(ctx))
}

func (a *admin) ReloadConfig(ctx context.Context, _ *heddlev1.ReloadConfigRequest) (*heddlev1.ReloadConfigResponse, error) {
	reloader, err := configurer(ctx)
	if err != nil {
		return nil, err
	}
	return reloader.Reload(ctx, heddlev1.ConfigSource_CONFIG_SOURCE_RELOAD, callerOf(ctx).User)
}

func (a *admin) GetConfigStatus(ctx context.Context, _ *heddlev1.GetConfigStatusRequest) (*heddlev1.GetConfigStatusResponse, error) {
	return &heddlev1.GetConfigStatusResponse{Status: termOf(ctx).Reloader.Status()}, nil
}

func (a *admin) PlanConfig(ctx context.Context, request *heddlev1.PlanConfigRequest) (*heddlev1.PlanConfigResponse, error) {
	reloader, err := configurer(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case a.planning <- struct{}{}:
		defer func() { <-a.planning }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var snapshot *scheduler.Snapshot
	proposal, base, err := reloader.Preview(request.GetProposal(), func() (err error) {
		snapshot, err = managerOf(ctx).Snapshot(ctx)
		return err
	})
	if problems, invalid := errors.AsType[config.Problems](err); invalid {
		return refusedPlan(base, problems), nil
	} else if err != nil {
		return nil, err
	}
	made, err := plan.Make(ctx, plan.Request{Snapshot: snapshot, Config: proposal.Config, Caller: callerOf(ctx), Timeout: planTimeout})
	if refusal, refused := errors.AsType[*model.Refusal](err); refused {
		return refusedPlan(base, config.Problems{{File: request.GetProposal().GetFile(), Message: refusal.Error()}}), nil
	} else if err != nil {
		return nil, err
	}
	made.BaseVersion, made.InForce, made.Warnings = base, proposal.InForce, slices.Concat(made.GetWarnings(), proposal.Warnings)
	return &heddlev1.PlanConfigResponse{Plan: made}, nil
}

func refusedPlan(base uint64, problems config.Problems) *heddlev1.PlanConfigResponse {
	return &heddlev1.PlanConfigResponse{Plan: &heddlev1.ConfigPlan{BaseVersion: base, Problems: wire.Problems(problems)}}
}

func (a *admin) ApplyConfig(ctx context.Context, request *heddlev1.ApplyConfigRequest) (*heddlev1.ApplyConfigResponse, error) {
	reloader, err := configurer(ctx)
	switch {
	case err != nil:
		return nil, err
	case request.GetBaseVersion() == 0:
		return nil, wire.Invalid("base_version", "is required: give the version that this config is to replace")
	case len(request.GetMessage()) > protocol.MaxMessageBytes:
		return nil, wire.Invalid("message", "is longer than %d bytes", protocol.MaxMessageBytes)
	}
	response, err := reloader.Apply(ctx, request, callerOf(ctx).User, hostOf(ctx))
	if errors.Is(err, reload.ErrOutdated) {
		return nil, status.Error(codes.Aborted, err.Error())
	}
	return response, err
}

// hostOf returns the address that a call came from, without its port.
func hostOf(ctx context.Context) string {
	from, ok := peer.FromContext(ctx)
	if !ok {
		return ""
	}
	if host, _, err := net.SplitHostPort(from.Addr.String()); err == nil {
		return host
	}
	return from.Addr.String()
}

func (a *admin) ListConfigVersions(ctx context.Context, request *heddlev1.ListConfigVersionsRequest) (*heddlev1.ListConfigVersionsResponse, error) {
	reloader, err := configurer(ctx)
	if err != nil {
		return nil, err
	}
	page, err := newPage[*heddlev1.ConfigVersion](request)
	if err != nil {
		return nil, err
	}
	last, err := strconv.ParseUint(page.after, 10, 64)
	if err != nil && page.after != "" {
		return nil, errPageToken()
	}
	for _, record := range slices.Backward(reloader.History()) {
		version := record.GetVersion()
		if (page.after == "" || version.GetVersion() < last) && !page.add(strconv.FormatUint(version.GetVersion(), 10), version) {
			break
		}
	}
	return &heddlev1.ListConfigVersionsResponse{Versions: page.items, NextPageToken: page.next}, nil
}

func (a *admin) GetConfig(ctx context.Context, request *heddlev1.GetConfigRequest) (*heddlev1.GetConfigResponse, error) {
	reloader, err := configurer(ctx)
	if err != nil {
		return nil, err
	}
	record, err := reloader.Version(request.GetVersion())
	if err != nil {
		return nil, err
	}
	return &heddlev1.GetConfigResponse{Version: record.GetVersion(), Text: record.GetText()}, nil
}
