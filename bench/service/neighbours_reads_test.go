//go:build linux

package service

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// These neighbours ask for what is costly to answer.

// callers is how many calls a neighbour keeps under way.
const callers = 8

func (n *neighbourhood) askingWhy(app string) disturbance {
	return n.inALoop(callers, func(ctx context.Context) error {
		_, err := n.noisy.ExplainApp(ctx, &heddlev1.ExplainAppRequest{AppId: app})
		return err
	})
}

func (n *neighbourhood) dryRunning(request *heddlev1.SubmitAppRequest) disturbance {
	return n.inALoop(callers, func(ctx context.Context) error {
		_, err := n.noisy.DryRunApp(ctx, &heddlev1.DryRunAppRequest{Job: request.GetJob()})
		return err
	})
}

func whyAmongLeaves(tb testing.TB, s scale) figures {
	leaves := repeated(s.of(10_000), func(i int) string { return fmt.Sprintf("q%d: {maxRunningApps: 1}", i) })
	n := startNeighbourhood(tb, s, "queues: {"+strings.Join(leaves, ", ")+"}", "")
	n.addPlainNodes()
	inEachLeaf := func(i int) *heddlev1.SubmitAppRequest { return job("", fmt.Sprint(noisyQueue, ".q", i), 1, nil) }
	n.backlog(len(leaves), inEachLeaf)
	n.awaitRunning(len(leaves))
	return n.probeBeside(n.askingWhy(n.backlog(len(leaves), inEachLeaf)))
}

// whyInALoop asks about an app that would fill the cluster but for its queue's max.
func whyInALoop(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "max: {cpu: 10}", "")
	return n.probeBeside(n.askingWhy(n.submitOne(noisyJob(plainTasks(n.addPlainNodes())))))
}

func dryRunsInALoop(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "", "")
	return n.probeBeside(n.dryRunning(noisyJob(plainTasks(n.addPlainNodes()))))
}

func dryRunOfSelectors(tb testing.TB, s scale) figures {
	n := startNeighbourhood(tb, s, "", "")
	n.addPlainNodes()
	return n.probeBeside(n.dryRunning(noisyJob(repeated(s.of(1000), func(i int) model.TaskGroup {
		return group(1, model.Shape{Resources: size(1, 2), Selector: model.Labels{"zone": fmt.Sprint("zone-", i)}})
	})...)))
}

// startHugeApp runs an app of the most tasks that one may have. A few end each second, so that it keeps changing.
func startHugeApp(tb testing.TB, s scale) (n *neighbourhood, app string) {
	n = startNeighbourhood(tb, s, "", "")
	n.addNodes("plain", s.of(fullNodes), "cpu=208,memory=416Gi")
	groups := repeated(s.of(model.MaxGroupsPerApp-1), func(i int) model.TaskGroup {
		tasks := plainTasks(1)
		tasks.Duration = new(time.Duration(i+1) * 200 * time.Millisecond)
		return tasks
	})
	lasting := s.of(model.MaxTasksPerApp) - len(groups)
	app = n.submitOne(noisyJob(append(groups, plainTasks(lasting))...))
	eventually(tb, "the app to start", func() bool { return n.usage().PendingContainers == 0 })
	n.awaitQuiet()
	return n, app
}

// awaitQuiet returns once the server has done with starting and storing the load.
func (n *neighbourhood) awaitQuiet() {
	eventually(n.tb, "the server to calm down", func() bool {
		const look = time.Second
		before := n.server.cpu()
		time.Sleep(look / time.Duration(n.shrink))
		return n.server.cpu()-before < 0.2*look.Seconds()
	})
}

func killHugeApp(tb testing.TB, s scale) figures {
	n, app := startHugeApp(tb, s)
	var took time.Duration
	found := n.probeBeside(func(context.Context) error {
		began := time.Now()
		reply, err := n.noisy.KillApp(tb.Context(), &heddlev1.KillAppRequest{AppId: app})
		took = time.Since(began)
		if state := reply.GetApp().GetState(); err == nil && state != heddlev1.AppState_APP_STATE_KILLED {
			return fmt.Errorf("after its kill the app is %s", state)
		}
		return err
	})
	found["kill-s"] = took.Seconds()
	n.awaitRunning(0)
	return found
}

func watchHugeApp(tb testing.TB, s scale) figures {
	const watches = 200
	n, app := startHugeApp(tb, s)
	conn := n.dialAs("noisy")
	return n.probeBeside(func(window context.Context) error {
		return inParallel(watches, watches, func(int) error {
			stream, err := heddlev1.NewApplicationServiceClient(conn).WatchApp(window, &heddlev1.WatchAppRequest{AppId: app})
			for err == nil {
				err = stream.RecvMsg(&emptypb.Empty{}) // To decode it is another machine's work.
				if err == nil {
					n.answered.Add(1)
				}
			}
			if window.Err() != nil {
				return nil
			}
			return err
		})
	})
}

func auditHugeApp(tb testing.TB, s scale) figures {
	n, _ := startHugeApp(tb, s)
	return n.probeBeside(n.inALoop(1, func(ctx context.Context) error {
		reply, err := n.Audit(ctx, &heddlev1.AuditRequest{})
		if len(reply.GetProblems()) > 0 {
			return fmt.Errorf("audit: %q", reply.GetProblems())
		}
		return err
	}))
}

func scrapeHugeApp(tb testing.TB, s scale) figures {
	n, _ := startHugeApp(tb, s)
	return n.probeBeside(n.inALoop(callers, func(ctx context.Context) error {
		return download(ctx, io.Discard, "http://"+n.http+"/metrics", "gzip")
	}))
}
