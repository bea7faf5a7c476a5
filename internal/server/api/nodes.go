package api

import (
	"context"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (n *nodes) ReportReplaced(ctx context.Context, request *heddlev1.ReportReplacedRequest) (*heddlev1.ReportReplacedResponse, error) {
	if err := managerOf(ctx).ReportReplaced(ctx, request); err != nil {
		return nil, err
	}
	return &heddlev1.ReportReplacedResponse{}, nil
}

func (a *admin) ForgetNode(ctx context.Context, request *heddlev1.ForgetNodeRequest) (*heddlev1.ForgetNodeResponse, error) {
	if err := managerOf(ctx).ForgetNode(ctx, callerOf(ctx), model.NodeID(request.GetNode()), request.GetForce()); err != nil {
		return nil, err
	}
	a.Logger.Info("node forgotten", "node", request.GetNode(), "user", callerOf(ctx).User, "force", request.GetForce())
	return &heddlev1.ForgetNodeResponse{}, nil
}
