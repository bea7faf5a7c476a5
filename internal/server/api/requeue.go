package api

import (
	"context"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// forbiddingRequeue returns a send that passes on no task's stdout while the task could be requeued.
// Like send, it is for one goroutine at a time.
func forbiddingRequeue(ctx context.Context, app model.AppID, send func(*heddlev1.ReadLogsResponse) error) func(*heddlev1.ReadLogsResponse) error {
	attempts := map[string]manager.AttemptState{}
	return func(response *heddlev1.ReadLogsResponse) error {
		switch entry := response.GetEntry(); {
		case entry.GetEnd() != nil:
			delete(attempts, entry.GetContainerId())
		case entry.GetChunk().GetStream() == heddlev1.LogStream_LOG_STREAM_STDOUT:
			attempt, known := attempts[entry.GetContainerId()]
			if !known {
				container, err := wire.ParseContainerID("container_id", entry.GetContainerId())
				if err != nil {
					return err
				}
				attempt, err = managerOf(ctx).ForbidRequeue(ctx, manager.Attempt{App: app, Container: container, Number: entry.GetAttempt()})
				if err != nil {
					return err
				}
				attempts[entry.GetContainerId()] = attempt
			}
			entry.Restarted = wire.Outcomes.Value(attempt.Restarted)
		}
		return send(response)
	}
}
