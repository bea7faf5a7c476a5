package server_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/state"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// tasks lists attempts as "INDEX.ATTEMPT STATE".
func (c *cluster) tasks(request *pb.ListTasksRequest) []string {
	return everyPage(c.t, func(token string) (*pb.ListTasksResponse, error) {
		request.PageToken = token
		return c.apps.ListTasks(c.ctx, request)
	}, func(page *pb.ListTasksResponse) []string {
		return namesOf(page.GetTasks(), func(a *pb.Attempt) string {
			return fmt.Sprintf("%d.%d %s", a.GetIndex(), a.GetAttempt(), protocol.Word(a.GetState()))
		})
	})
}

func inStates(id string, states ...pb.TaskState) *pb.ListTasksRequest {
	return &pb.ListTasksRequest{AppId: id, States: states, PageSize: 5000}
}

func TestTasksAreListedThroughRestartsAndAfterTheEnd(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n, sweep := c.join("n1", 3), job("", 7)
		sweep.Tasks[0].Retries = 1
		id := c.submit(sweep)
		first := n.start(3)
		pass(time.Second)
		n.report(&pb.Heartbeat{Completed: []*pb.Completion{
			{ContainerId: first[0], Outcome: pb.Outcome_OUTCOME_SUCCEEDED},
			{ContainerId: first[1], Outcome: pb.Outcome_OUTCOME_FAILED, ExitCode: 3, Message: "no input", Workdir: "/data"},
		}})
		second := n.start(2)
		other := c.join("n2", 1) // A retry would rather not run where it failed.
		retried := other.start(1)
		other.report(&pb.Heartbeat{Health: &pb.Health{Problem: "takes no more"}})
		other.complete(pb.Outcome_OUTCOME_FAILED, retried[0])
		n.complete(pb.Outcome_OUTCOME_LOST, first[2])
		n.report(&pb.Heartbeat{Health: &pb.Health{Problem: "takes no more"}})
		n.complete(pb.Outcome_OUTCOME_REJECTED, second[1])

		for range 2 {
			equal(t, "the latest", []string{"0.0 succeeded", "1.1 failed", "2.1 running", "3.0 running", "4.1 pending", "5.0 pending", "6.0 pending"},
				c.tasks(&pb.ListTasksRequest{AppId: id, PageSize: 2}))
			equal(t, "all", []string{
				"0.0 succeeded", "1.0 failed", "1.1 failed", "2.0 lost", "2.1 running", "3.0 running", "4.0 lost", "4.1 pending", "5.0 pending", "6.0 pending",
			}, c.tasks(&pb.ListTasksRequest{AppId: id, PageSize: 1, AllAttempts: true}))
			equal(t, "the failed", []string{"1.1 failed"}, c.tasks(inStates(id, pb.TaskState_TASK_STATE_FAILED)))
			c = c.restart(time.Second, oneQueue)
		}
		c.kill(id)
		c = c.restart(time.Second, oneQueue)
		equal(t, "at the end", []string{"0.0 succeeded", "1.1 failed", "2.1 killed", "3.0 killed", "4.0 lost"}, c.tasks(inStates(id)))

		request := &pb.ListTasksRequest{AppId: id, AllAttempts: true}
		own, err := c.apps.ListTasks(c.ctx, request)
		ok(t, err)
		failed := own.GetTasks()[1]
		equal(t, "its end", &pb.Completion{ContainerId: first[1], Outcome: pb.Outcome_OUTCOME_FAILED, ExitCode: 3, Message: "no input"}, failed.GetEnd())
		equal(t, "where it ran", "n1:/data", failed.GetNode()+":"+failed.GetWorkdir())
		equal(t, "how long", time.Second, failed.GetEndTime().AsTime().Sub(failed.GetStartTime().AsTime()))
		others, err := c.apps.ListTasks(c.as("bob"), request)
		ok(t, err)
		equal(t, "what another is told of the directory", "", others.GetTasks()[1].GetWorkdir())
		refused(t, errorOf(c.apps.ListTasks(c.ctx, &pb.ListTasksRequest{AppId: id, PageToken: "x"})), codes.InvalidArgument, "page_token")
	})
}

func TestFailuresOutlastSuccesses(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		const rounds, each = 6, state.KeptAttempts / 4
		n, id := c.join("n1", each), c.submit(job("", rounds*each+1))
		for round := range rounds {
			ids := n.start(each)
			if round == 0 {
				n.report(&pb.Heartbeat{Completed: append(completions(pb.Outcome_OUTCOME_FAILED, ids[:2]...), completions(pb.Outcome_OUTCOME_SUCCEEDED, ids[2:]...)...)})
			} else {
				n.complete(pb.Outcome_OUTCOME_SUCCEEDED, ids...)
			}
		}
		for range 2 {
			c = c.restart(time.Second, oneQueue)
			equal(t, "the failed", []string{"0.0 failed", "1.0 failed"}, c.tasks(inStates(id, pb.TaskState_TASK_STATE_FAILED)))
			page, err := c.apps.ListTasks(c.ctx, inStates(id))
			ok(t, err)
			kept := len(c.tasks(inStates(id, pb.TaskState_TASK_STATE_SUCCEEDED))) + 2
			if kept > state.KeptAttempts || kept < state.KeptAttempts*9/10 || int(page.GetDroppedAttempts())+kept != rounds*each {
				t.Errorf("of %d attempts, %d are kept and %d dropped", rounds*each, kept, page.GetDroppedAttempts())
			}
			c.kill(id)
		}
	})
}
