package api

import (
	"context"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/admission"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (a *applications) Exec(stream heddlev1.ApplicationService_ExecServer) error {
	request, err := firstMessage(stream)
	if err != nil {
		return err
	}
	id, err := parseExec(request)
	if err != nil {
		return err
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		target, err := managerOf(ctx).ExecTarget(ctx, callerOf(ctx), id, request.GetGroup(), request.Index)
		if err != nil {
			return err
		}
		caller := execCaller{stream, target}
		// The first reply writes the audit log, so it comes before the command runs.
		if err := caller.send(&heddlev1.LogEntry{}); err != nil {
			return err
		}
		end, err := relay.Exec(ctx, logrelay.Target{App: id, Submitted: target.Submitted, Container: target.ID, Node: target.Node}, request, caller)
		if err != nil {
			return err
		}
		exit := model.Exit{Outcome: model.Failed, Code: end.GetExitCode(), Message: protocol.Clip(end.GetMessage())}
		if exit.Code == 0 {
			exit.Outcome = model.Succeeded
		}
		return caller.send(&heddlev1.LogEntry{Content: &heddlev1.LogEntry_End{End: wire.Completion(target.ID, &exit)}})
	})
}

func parseExec(request *heddlev1.ExecRequest) (model.AppID, error) {
	if len(request.GetCommand()) == 0 {
		return 0, wire.Invalid("command", "is missing")
	}
	process, err := wire.ParseProcess(&heddlev1.Process{Command: request.GetCommand(), Env: map[string]string{"TERM": request.GetTerm()}})
	if err == nil {
		err = admission.CheckProcess(&process, false, "exec")
	}
	if err != nil {
		return 0, err
	}
	return wire.ParseAppID("app_id", request.GetAppId())
}

// execCaller is an Exec, after its first message.
type execCaller struct {
	stream heddlev1.ApplicationService_ExecServer
	target manager.ExecTarget
}

func (c execCaller) Next() (*heddlev1.InputChunk, error) {
	message, err := c.stream.Recv()
	return message.GetInput(), err
}

func (c execCaller) Output(chunk *heddlev1.LogChunk) error {
	return c.send(&heddlev1.LogEntry{Content: &heddlev1.LogEntry_Chunk{Chunk: chunk}})
}

func (c execCaller) send(entry *heddlev1.LogEntry) error {
	t := &c.target
	entry.ContainerId, entry.Group, entry.Index, entry.Attempt = t.ID.String(), t.Group.Name, t.Index, t.Attempt
	return c.stream.Send(&heddlev1.ExecResponse{Node: string(t.Node), Entry: entry})
}

func (n *nodes) ServeExec(stream heddlev1.NodeService_ServeExecServer) error {
	first, err := firstMessage(stream)
	if err != nil {
		return err
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		return relay.ServeExec(ctx, model.NodeID(first.GetNode()), first.GetReadId(), stream)
	})
}
