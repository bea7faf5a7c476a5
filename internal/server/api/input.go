package api

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (a *applications) WriteInput(stream heddlev1.ApplicationService_WriteInputServer) error {
	first, err := firstMessage(stream)
	if err != nil {
		return err
	}
	id, err := wire.ParseAppID("app_id", first.GetAppId())
	if err != nil {
		return err
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		target, err := awaitTarget(ctx, id, func(target *logrelay.Target) bool { return target != nil })
		if target == nil {
			return err
		}
		m := managerOf(ctx)
		if ready, err := m.TakesInput(ctx, target.Node); err != nil {
			return err
		} else if !ready {
			return status.Errorf(codes.Aborted, "node %s is not connected, or takes no input", target.Node)
		}
		// The node may be cut off, and never say that the container has ended.
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		go func() {
			_, err := awaitTarget(ctx, id, func(now *logrelay.Target) bool { return now == nil || *now != *target })
			if err == nil {
				err = errContainerEnded()
			}
			stop(err)
		}()
		return relay.Write(ctx, *target, &inputWriter{stream: stream, target: *target})
	})
}

func errContainerEnded() error { return status.Error(codes.Aborted, "the container has ended") }

// awaitTarget waits until the container that takes an app's input, which is nil if there is none,
// is as wanted. It returns nil if the app finishes first.
func awaitTarget(ctx context.Context, id model.AppID, wanted func(*logrelay.Target) bool) (*logrelay.Target, error) {
	m := managerOf(ctx)
	for app, err := range m.Watch(ctx, id) {
		if err != nil {
			return nil, err
		}
		now, err := m.InputTarget(ctx, callerOf(ctx), id)
		if err != nil || now.Finished {
			return nil, err
		}
		var target *logrelay.Target
		if c := now.Container; c != nil {
			target = &logrelay.Target{App: id, Submitted: app.Submitted, Container: c.ID, Attempt: c.Attempt, Node: c.Node}
		}
		if wanted(target) {
			return target, nil
		}
	}
	return nil, nil
}

// inputWriter is a WriteInput, after its first message.
type inputWriter struct {
	stream heddlev1.ApplicationService_WriteInputServer
	target logrelay.Target
	// forbidden says that the task will not be requeued.
	forbidden bool
}

func (w *inputWriter) Next() (*heddlev1.InputChunk, error) {
	message, err := w.stream.Recv()
	if err != nil {
		return nil, err
	}
	if message.GetChunk().GetOffset() < 0 {
		return nil, wire.Invalid("chunk.offset", "is negative")
	}
	if ctx := w.stream.Context(); message.GetForbidRequeue() && len(message.GetChunk().GetData()) > 0 && !w.forbidden {
		attempt, err := managerOf(ctx).ForbidRequeue(ctx, manager.Attempt{App: w.target.App, Container: w.target.Container, Number: w.target.Attempt})
		if err != nil {
			return nil, err
		}
		w.forbidden = attempt.Live
		if !attempt.Live {
			return nil, errContainerEnded()
		}
	}
	return message.GetChunk(), nil
}

func (w *inputWriter) Report(progress *heddlev1.InputProgress) error {
	return w.stream.Send(&heddlev1.WriteInputResponse{ContainerId: w.target.Container.String(), Progress: progress})
}

func (n *nodes) ReceiveInput(stream heddlev1.NodeService_ReceiveInputServer) error {
	first, err := firstMessage(stream)
	if err != nil {
		return err
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		return relay.Receive(ctx, model.NodeID(first.GetNode()), first.GetReadId(), stream)
	})
}
