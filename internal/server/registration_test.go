package server_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestANodeRegistersInParts(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n, id := c.join("n1", 3), c.submit(job("", 3))
		started := n.start(3)
		n.hangUp()
		parts := []*pb.RegisterPart{
			{Node: "n1", Running: []*pb.RunningContainer{{ContainerId: started[0]}}},
			{Node: "n1", Completed: completions(pb.Outcome_OUTCOME_SUCCEEDED, started[1])},
		}
		refused(t, c.register(registration("n2", 3), parts...).end(), codes.InvalidArgument, "register_part")
		c.expectTasks(id, &pb.TaskCounts{Running: 3})

		n = c.register(registration("n1", 3, started[2]), parts...)
		equal(t, "launches after it", 0, len(launched(n.news())))
		c.expectTasks(id, &pb.TaskCounts{Running: 2, Succeeded: 1})
	})
}
