//go:build linux

package service

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// These neighbours send what is costly to keep.

// withEnvironment has tasks whose environment takes a megabyte.
func withEnvironment(tasks model.TaskGroup) model.TaskGroup {
	tasks.Env = map[string]string{}
	for i := range 10 {
		tasks.Env[fmt.Sprint("V", i)] = strings.Repeat("x", 100_000)
	}
	return tasks
}

// largeEnvironment has the server crash while the launches of a second such job are on their way.
func largeEnvironment(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "", "")
	n.addPlainNodes()
	tasks := withEnvironment(group(s.of(fullNodes), model.Shape{Resources: size(17, 2)})) // One fits on a node.
	tasks.Duration = new(time.Millisecond)
	awaitAll := func(jobs int) error {
		for tb.Context().Err() == nil {
			page, err := n.ListApps(tb.Context(), &heddlev1.ListAppsRequest{User: "noisy", States: []heddlev1.AppState{heddlev1.AppState_APP_STATE_SUCCEEDED}})
			if err != nil || len(page.GetApps()) == jobs {
				return err
			}
			time.Sleep(100 * time.Millisecond)
		}
		return tb.Context().Err()
	}
	found := n.probeBeside(func(context.Context) error {
		if _, err := submit(tb.Context(), n.noisy, noisyJob(tasks)); err != nil {
			return err
		}
		return awaitAll(1)
	})
	n.submitOne(noisyJob(tasks))
	n.restart()
	must(tb, awaitAll(2))
	found["restart-peak-MiB"] = n.server.peakResidentMiB()
	return found
}

// flooding submits a job so many times, however long that takes, and passes on those that are admitted.
func (n *neighbourhood) flooding(jobs int, request *heddlev1.SubmitAppRequest, admitted func(app string) error) disturbance {
	return func(context.Context) error {
		return inParallel(jobs, callers, func(int) error {
			reply, err := submit(n.tb.Context(), n.noisy, request)
			if err == nil && admitted != nil {
				err = admitted(reply.GetAppId())
			}
			return n.tally(err)
		})
	}
}

// startBlocked has a queue in which all that the neighbour submits waits.
func startBlocked(tb testing.TB, s scale) *neighbourhood {
	n := startNeighbourhood(tb, s, "maxRunningApps: 1", "")
	n.addPlainNodes()
	n.submitOne(noisyJob(plainTasks(1)))
	return n
}

func jobsOfManyGroups(tb testing.TB, s scale) figures {
	n := startBlocked(tb, s)
	return n.probeBeside(n.flooding(s.of(2840), manyGroups(), nil))
}

func largeJobs(tb testing.TB, s scale) figures {
	n := startBlocked(tb, s)
	request := noisyJob(repeated(4, func(int) model.TaskGroup { return withEnvironment(plainTasks(1)) })...)
	return n.probeBeside(n.flooding(s.of(135), request, nil))
}

// largeFinishedJobs wants an app of the prober's, and its key, to outlast them.
func largeFinishedJobs(tb testing.TB, s scale) figures {
	n, ctx := startBlocked(tb, s), tb.Context()
	keyed := job("keyed", probeQueue, 1, new(time.Millisecond))
	keyed.IdempotencyKey = "once"
	first, err := n.prober.SubmitApp(ctx, keyed)
	must(tb, err)

	found := n.probeBeside(n.flooding(s.of(1000), noisyJob(withEnvironment(plainTasks(1))), func(app string) error {
		_, err := n.noisy.KillApp(ctx, &heddlev1.KillAppRequest{AppId: app})
		return err
	}))
	_, err = n.prober.GetApp(ctx, &heddlev1.GetAppRequest{AppId: first.GetAppId()})
	must(tb, err)
	again, err := n.prober.SubmitApp(ctx, keyed)
	if must(tb, err); again.GetAppId() != first.GetAppId() {
		tb.Fatalf("one key admitted %s and %s", first.GetAppId(), again.GetAppId())
	}
	return found
}

// tinyTasksAndARestart probes from the moment that the server leads again.
func tinyTasksAndARestart(tb testing.TB, s scale) figures {
	n, tasks := startNeighbourhood(tb, s, "", ""), s.of(200_000)
	n.addNodes("large", 1, "cpu=256,memory=1Ti")
	tiny := size(0, 0)
	for name := range tiny {
		tiny[name] = 1
	}
	n.submitOne(noisyJob(group(tasks, model.Shape{Resources: tiny})))
	n.awaitRunning(tasks)
	n.awaitQuiet()
	n.restart()
	found := n.probeBeside(nil)
	found["node-back-s"] = n.server.await("recovery is over").Time.Sub(n.server.began).Seconds()
	n.awaitRunning(tasks)
	page, err := n.ListApps(tb.Context(), &heddlev1.ListAppsRequest{User: "noisy"})
	must(tb, err)
	expect(tb, "tasks that ran again", len(page.GetApps()[0].GetRestarts()), 0)
	return found
}
