package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	minPollGap = 200 * time.Millisecond
	// restFactor keeps the listing of a long backlog to a tenth of the time.
	restFactor = 9
	maxPollGap = 10 * time.Second

	// stuckLimit is how long nodes have to join, or a limit to be raised, before jobs are given up.
	stuckLimit = 30 * time.Second

	// pageSlack leaves room on the first page for apps that are newer than the replay's latest.
	pageSlack   = 100
	maxPageSize = 5000
)

// waiter is a job with no task running.
type waiter struct {
	job *trace.Job
	app model.AppStatus
}

// follow lists apps until every job has ended, and gives up on those that can never start.
func (r *replay) follow(ctx context.Context) error {
	var stuckSince time.Time
	for {
		began := time.Now()
		running, waiters, err := r.survey(ctx)
		if err != nil {
			return err
		}
		rest := min(max(restFactor*time.Since(began), minPollGap), maxPollGap)
		progress := r.tracker.report(running)
		if progress.Done == progress.Jobs {
			return nil
		}

		var stuck []waiter
		if running == 0 && progress.Done+len(waiters) == progress.Jobs {
			stuck, err = r.findStuck(ctx, waiters)
			if err != nil {
				return err
			}
		}
		switch {
		case len(stuck) == 0:
			stuckSince = time.Time{}
		case stuckSince.IsZero():
			stuckSince = time.Now()
			r.tracker.notice(stalled, fmt.Sprintf("nothing that is left can start, and will be killed if that lasts for %v: %s",
				stuckLimit, stuck[0].describe()))
		case time.Since(stuckSince) >= stuckLimit:
			stuckSince = time.Time{}
			if err := r.abandon(ctx, stuck); err != nil {
				return err
			}
		}
		if !sleep.For(ctx, rest) {
			return ctx.Err()
		}
	}
}

// survey lists the manager's apps from the newest back to the oldest job that has not ended.
func (r *replay) survey(ctx context.Context) (running int, waiters []waiter, err error) {
	unseen := r.tracker.openJobs()
	if len(unseen) == 0 {
		return 0, nil, nil
	}
	ids := slices.Collect(maps.Keys(unseen))
	oldest, newest := slices.Min(ids), slices.Max(ids)
	request := &heddlev1.ListAppsRequest{NewestFirst: true, PageSize: int32(min(newest-oldest+pageSlack, maxPageSize))}
	for more := true; more; {
		page, err := retry.Call(ctx, r.retryPolicy(), r.manager.ListApps, request)
		if err != nil {
			return 0, nil, err
		}
		request.PageToken = page.GetNextPageToken()
		more = request.PageToken != ""
		for _, listed := range page.GetApps() {
			app := wire.ReadApp(listed)
			more = more && app.ID > oldest
			// A manager that has lost its state gives the same ids to other apps.
			job := unseen[app.ID]
			if job == nil || app.Name != job.Name() || app.User != job.Owner().User {
				continue
			}
			delete(unseen, app.ID)
			switch {
			case app.State.Finished():
				r.tracker.finish(job, &app)
			case app.Running > 0:
				running++
			default:
				waiters = append(waiters, waiter{job: job, app: app})
			}
		}
	}
	for id, job := range unseen {
		r.tracker.lose(job, id)
	}
	slices.Reverse(waiters)
	if i := slices.IndexFunc(waiters, waiter.neverFits); i >= 0 {
		r.tracker.notice(tooWide, "unless more nodes join, some jobs can never fit: "+waiters[i].describe())
	}
	return running, waiters, nil
}

func (w waiter) neverFits() bool { return w.app.Reason == model.NeverFits }

func (w waiter) awaitsNodes() bool {
	return w.app.Reason == model.NodesUnavailable || w.app.Reason == model.Recovering
}

func (w waiter) describe() string {
	return fmt.Sprintf("%s, on line %d: %s", w.job.Name(), w.job.Line, w.app.Message)
}

// findStuck picks the waiters whose wait no task's end can cure. Those that only stand behind one
// of them are left out, to have their turn when it has gone.
func (r *replay) findStuck(ctx context.Context, waiters []waiter) ([]waiter, error) {
	only := func(keep func(waiter) bool) []waiter {
		return slices.DeleteFunc(slices.Clone(waiters), func(w waiter) bool { return !keep(w) })
	}
	reply, err := retry.Call(ctx, r.retryPolicy(), r.manager.ListQueues, &heddlev1.ListQueuesRequest{PageSize: 1})
	if err != nil {
		return nil, err
	}
	if root := reply.GetQueues(); len(root) == 0 || root[0].GetUsage().GetAllocatedContainers() > 0 {
		return only(waiter.neverFits), nil
	}
	// The whole cluster is idle. Nodes that are away may return, and whatever else binds now always will.
	if slices.ContainsFunc(waiters, waiter.awaitsNodes) {
		r.tracker.notice(nodesAway, "waiting for nodes that take no work at present")
		return only(waiter.neverFits), nil
	}
	if heads := only(func(w waiter) bool { return w.app.Reason != model.BehindStrictHead }); len(heads) > 0 {
		return heads, nil
	}
	return waiters, nil
}

// abandon kills jobs, which would otherwise stay in their queue after the replay has gone.
func (r *replay) abandon(ctx context.Context, stuck []waiter) error {
	for _, w := range stuck {
		request := &heddlev1.KillAppRequest{AppId: w.app.ID.String(), Message: "the replay gave up on it: " + w.app.Message}
		reply, err := retry.Call(r.withRights(ctx, w.job), r.retryPolicy(), r.manager.KillApp, request)
		if err != nil {
			return err
		}
		final := wire.ReadApp(reply.GetApp())
		final.Reason = w.app.Reason
		r.tracker.finish(w.job, &final)
	}
	return nil
}
