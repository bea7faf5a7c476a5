package server_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestAPlannedDrainSurvivesARestart(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		c.submit(job("", 1))
		ids := n.start(1)
		at := timestamppb.New(time.Now().Add(time.Minute))
		drain := func(at *timestamppb.Timestamp) error {
			return errorOf(c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: "n1", DrainTime: at, Reason: "new disks"}))
		}
		refused(t, drain(timestamppb.New(time.Now().Add(-time.Second))), codes.InvalidArgument, "has passed")
		refused(t, drain(&timestamppb.Timestamp{}), codes.InvalidArgument, "1970")
		refused(t, drain(timestamppb.New(time.Now().AddDate(600, 0, 0))), codes.InvalidArgument, "2262")
		ok(t, drain(at))

		c = c.restart(time.Second, oneQueue)
		n = c.register(registration("n1", 2, ids...))
		reply, err := c.admin.GetNode(c.ctx, &pb.GetNodeRequest{Node: "n1"})
		ok(t, err)
		node := reply.GetNode()
		equal(t, "the node", []any{pb.NodeState_NODE_STATE_READY, at, "new disks"}, []any{node.GetState(), node.GetDrainTime(), node.GetDrainReason()})
		pass(time.Until(at.AsTime()) - time.Second)
		equal(t, "killed early", nil, killed(n.news()))
		pass(time.Second)
		equal(t, "killed", ids, killed(n.news()))
		equal(t, "the state", pb.NodeState_NODE_STATE_DRAINED, c.nodeState("n1"))
	})
}

func TestGetAppEstimatesAStartThatIsNotPlanned(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n, hour := c.join("n1", 1), job("", 1)
		hour.Tasks[0].Timeout = durationpb.New(time.Hour)
		c.submit(hour)
		n.start(1)
		second, third := c.submit(hour), c.submit(hour)
		want := &pb.StartEstimate{Time: timestamppb.New(time.Now().Add(2 * time.Hour)), WaitsForAppId: second}
		equal(t, "the estimate", want, c.app(third).GetEstimatedStart())
	})
}
