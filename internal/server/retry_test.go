package server_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/state"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// retryFailed returns the new app, and the indexes of each of its groups.
func (c *cluster) retryFailed(id string) (string, []string) {
	reply, err := c.apps.RetryApp(c.ctx, &pb.RetryAppRequest{AppId: id, FailedOnly: true})
	ok(c.t, err)
	spec, err := c.apps.GetJob(c.ctx, &pb.GetJobRequest{AppId: reply.GetSubmitted().GetAppId()})
	ok(c.t, err)
	return reply.GetSubmitted().GetAppId(), namesOf(spec.GetJob().GetTasks(), (*pb.TaskGroup).GetIndexes)
}

func TestARetryHasExactlyTheTasksThatDidNotSucceed(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		sweep := job("", 1)
		sweep.Tasks = append(sweep.Tasks, &pb.TaskGroup{Indexes: "3,10-14,20-21", Shape: sweep.GetTasks()[0].GetShape()})
		n, id := c.join("n1", 4), c.submit(sweep)
		first := n.start(4)
		n.complete(pb.Outcome_OUTCOME_SUCCEEDED, first[0], first[2])
		n.complete(pb.Outcome_OUTCOME_FAILED, first[1])
		second := n.start(3)
		n.complete(pb.Outcome_OUTCOME_SUCCEEDED, second[1])
		n.start(1)
		n.complete(pb.Outcome_OUTCOME_REJECTED, second[0])
		refused(t, errorOf(c.apps.RetryApp(c.ctx, &pb.RetryAppRequest{AppId: id})), codes.FailedPrecondition, "has not finished")

		c = c.restart(time.Second, oneQueue)
		c.kill(id)
		c = c.restart(time.Second, oneQueue)
		again, indexes := c.retryFailed(id)
		equal(t, "the failed, killed, waiting and unbegun", []string{"3,11-12,14,20-21"}, indexes)
		equal(t, "its tasks", []string{"3.0 pending", "11.0 pending", "12.0 pending", "14.0 pending", "20.0 pending", "21.0 pending"},
			c.tasks(&pb.ListTasksRequest{AppId: again, PageSize: 2}))

		whole, err := c.apps.RetryApp(c.ctx, &pb.RetryAppRequest{AppId: id})
		ok(t, err)
		equal(t, "the tasks of a whole retry", 9, whole.GetTasks())
	})
}

func TestARetryHasTheFailuresThatAreNoLongerListed(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		const each = state.KeptAttempts * 2 / 5
		n, id := c.join("n1", each), c.submit(job("", 3*each+1))
		for range 3 {
			n.complete(pb.Outcome_OUTCOME_FAILED, n.start(each)...)
		}
		n.complete(pb.Outcome_OUTCOME_SUCCEEDED, n.start(1)...)
		_, indexes := c.retryFailed(id)
		equal(t, "the indexes", []string{"0-11999"}, indexes)
	})
}
