package server_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func jobWithInput(stdin pb.Stdin, tasks int32) *pb.Job {
	j := job("", tasks)
	j.Stdin, j.Tasks[0].Process = stdin, &pb.Process{Command: []string{"sort"}}
	return j
}

// offerInput returns the first answer to a WriteInput.
func (c *cluster) offerInput(ctx context.Context, app string) error {
	stream, err := c.apps.WriteInput(ctx)
	ok(c.t, err)
	ok(c.t, stream.Send(&pb.WriteInputRequest{AppId: app}))
	return errorOf(stream.Recv())
}

func TestANodeThatTakesNoInputRunsNoTaskThatNeedsIt(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("old", 4)
		id := c.submit(jobWithInput(pb.Stdin_STDIN_REQUIRED, 1))
		equal(t, "launched", nil, launched(n.news()))
		if app := c.app(id); app.GetState() != pb.AppState_APP_STATE_FAILED || !strings.Contains(app.GetMessage(), "node old cannot pass on standard input") {
			t.Errorf("the app is %v", app)
		}

		id = c.submit(jobWithInput(pb.Stdin_STDIN_OPTIONAL, 1))
		n.complete(succeeded, n.start(1)...)
		refused(t, c.offerInput(c.ctx, id), codes.FailedPrecondition, "node old cannot pass on standard input")
	})
}

func TestOnlyTheOwnerFeedsOrPacesAnApp(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		id := c.submit(jobWithInput(pb.Stdin_STDIN_REQUIRED, 1))
		for _, other := range []context.Context{c.as("bob"), c.ops} {
			refused(t, c.offerInput(other, id), codes.PermissionDenied, "only its owner")
			for _, request := range []*pb.ReadLogsRequest{{AppId: id, ForbidRequeue: true}, {AppId: id, Pace: true}} {
				stream, err := c.apps.ReadLogs(other, request)
				ok(t, err)
				refused(t, errorOf(stream.Recv()), codes.PermissionDenied, "only its owner")
			}
		}
	})
}

func TestAnAppRemembersItsLatestRestarts(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		const tasks = model.KeptRestarts + 20
		n, j := c.join("n1", tasks), job("", tasks)
		j.Tasks[0].Retries = 1
		id := c.submit(j)
		ids := n.start(tasks)
		n.complete(pb.Outcome_OUTCOME_FAILED, ids[:70]...)
		n.complete(pb.Outcome_OUTCOME_FAILED, ids[70:]...)
		restarts := c.app(id).GetRestarts()
		equal(t, "kept", model.KeptRestarts, len(restarts))
		for i, restart := range restarts {
			equal(t, "a restart", []any{int64(21 + i), ids[20+i], "n1"}, []any{restart.GetNumber(), restart.GetEnd().GetContainerId(), restart.GetNode()})
		}

		c = c.restart(time.Second, oneQueue)
		equal(t, "after a restart of the server", restarts, c.app(id).GetRestarts())
		c.kill(id)
		c = c.restart(time.Second, oneQueue)
		equal(t, "once it has finished", restarts, c.app(id).GetRestarts())
	})
}
