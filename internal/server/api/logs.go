package api

import (
	"context"
	"errors"
	"iter"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/logrelay"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (a *applications) ReadLogs(request *heddlev1.ReadLogsRequest, stream heddlev1.ApplicationService_ReadLogsServer) error {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return err
	}
	request.AppId = id.String() // As the nodes know it.
	if request.GetForbidRequeue() || request.GetPace() {
		app, err := managerOf(stream.Context()).Owner(stream.Context(), id)
		if err != nil {
			return err
		}
		if app.User != callerOf(stream.Context()).User {
			return denied("%s belongs to %s, and only its owner may set forbid_requeue or pace", id, app.User)
		}
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		sources := func(ctx context.Context) iter.Seq2[logrelay.Sources, error] { return logSources(ctx, id) }
		if request.GetForbidRequeue() {
			return relay.Read(ctx, request, sources, forbiddingRequeue(ctx, id, stream.Send))
		}
		return relay.Read(ctx, request, sources, stream.Send)
	})
}

// logSources checks the caller's right to the logs again at each change of the app.
func logSources(ctx context.Context, id model.AppID) iter.Seq2[logrelay.Sources, error] {
	m := managerOf(ctx)
	return func(yield func(logrelay.Sources, error) bool) {
		for app, err := range m.Watch(ctx, id) {
			if err != nil {
				yield(logrelay.Sources{}, err)
				return
			}
			now, err := m.LogSources(ctx, callerOf(ctx), id)
			if !yield(logrelay.Sources{Submitted: app.Submitted, Nodes: now.Nodes, Finished: now.Finished}, err) {
				return
			}
		}
	}
}

func (n *nodes) WatchLogReads(request *heddlev1.WatchLogReadsRequest, stream heddlev1.NodeService_WatchLogReadsServer) error {
	if name := request.GetNode(); name == "" || len(name) > model.MaxTextLength {
		return wire.Invalid("node", "a name must have 1 to %d bytes", model.MaxTextLength)
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		return relay.Listen(ctx, model.NodeID(request.GetNode()), stream.Send)
	})
}

func (n *nodes) SendLogs(stream heddlev1.NodeService_SendLogsServer) error {
	first, err := firstMessage(stream)
	if err != nil {
		return err
	}
	return withRelay(stream.Context(), func(ctx context.Context, relay *logrelay.Relay) error {
		return relay.Deliver(ctx, model.NodeID(first.GetNode()), first.GetReadId(), stream)
	})
}

// withRelay ends the work with the term, so that nodes and readers move on to the next leader.
func withRelay(ctx context.Context, work func(context.Context, *logrelay.Relay) error) error {
	term := termOf(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-term.Store.Done():
			cancel(manager.ErrStopped)
		case <-ctx.Done():
		}
	}()
	err := work(ctx, &term.Logs)
	if err != nil && errors.Is(context.Cause(ctx), manager.ErrStopped) {
		return manager.ErrStopped
	}
	return err
}
