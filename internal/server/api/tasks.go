package api

import (
	"context"
	"fmt"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// attemptKeyFormat is that of a page's token.
const attemptKeyFormat = "%d/%d/%d"

func (a *applications) ListTasks(ctx context.Context, request *heddlev1.ListTasksRequest) (*heddlev1.ListTasksResponse, error) {
	id, err := wire.ParseAppID("app_id", request.GetAppId())
	if err != nil {
		return nil, err
	}
	page, err := newPage[*heddlev1.Attempt](request)
	if err != nil {
		return nil, err
	}
	// One more than fits shows whether there is another page.
	filter := manager.TaskFilter{All: request.GetAllAttempts(), Limit: page.size + 1}
	if from := &filter.From; page.after != "" {
		if _, err := fmt.Sscanf(page.after, attemptKeyFormat, &from.Ask, &from.Index, &from.Number); err != nil {
			return nil, errPageToken()
		}
		if filter.All {
			from.Number++
		} else { // The task may have been restarted since, and must not be listed twice.
			from.Index, from.Number = from.Index+1, 0
		}
	}
	filter.States, err = wire.TaskStates.ParseAll("states", request.GetStates())
	if err != nil {
		return nil, err
	}
	list, err := managerOf(ctx).Tasks(ctx, callerOf(ctx), id, filter)
	if err != nil {
		return nil, err
	}
	for i := range list.Attempts {
		attempt := &list.Attempts[i]
		if !page.add(fmt.Sprintf(attemptKeyFormat, attempt.Ask, attempt.Index, attempt.Number), wire.Attempt(attempt)) {
			break
		}
	}
	return &heddlev1.ListTasksResponse{Tasks: page.items, NextPageToken: page.next, DroppedAttempts: int64(list.Dropped)}, nil
}
