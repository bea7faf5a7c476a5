package server_test

import (
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	lost    = pb.NodeState_NODE_STATE_LOST
	ready   = pb.NodeState_NODE_STATE_READY
	unknown = pb.NodeState_NODE_STATE_UNSPECIFIED
)

// listNodes asks for pages of two.
func (c *cluster) listNodes(states ...pb.NodeState) (names []string) {
	c.t.Helper()
	for request := (&pb.ListNodesRequest{PageSize: 2, States: states}); ; {
		page, err := c.admin.ListNodes(c.ctx, request)
		ok(c.t, err)
		for _, node := range page.GetNodes() {
			names = append(names, node.GetSpec().GetName())
		}
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			return names
		}
	}
}

func TestANodeThatExpiresIsListedAsLostUntilItReturns(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		for _, name := range []string{"a", "c", "e"} {
			c.join(name, 4)
		}
		expired := timestamppb.New(time.Now().Add(server.DefaultExpiry))
		pass(time.Hour)
		c = c.restart(time.Hour, oneQueue)
		c.join("b", 1)
		c.join("d", 1)
		equal(t, "all nodes", []string{"a", "b", "c", "d", "e"}, c.listNodes())
		equal(t, "the lost ones", []string{"a", "c", "e"}, c.listNodes(lost))
		c.expectMetrics(map[string]float64{`heddle_nodes{state="lost"}`: 3, `heddle_nodes{state="ready"}`: 2})
		got, err := c.admin.GetNode(c.ctx, &pb.GetNodeRequest{Node: "c"})
		ok(t, err)
		equal(t, "since when", expired, got.GetNode().GetLostTime())
		equal(t, "its size", cpus(4), got.GetNode().GetSpec().GetResources())

		c.join("c", 4)
		equal(t, "on its return", ready, c.nodeState("c"))
		equal(t, "the lost ones after a restart", []string{"a", "e"}, c.restart(0, oneQueue).listNodes(lost))
	})
}

func TestALostNodeIsForgottenWithItsDrainAndReservations(t *testing.T) {
	for name, forget := range map[string]func(*cluster) *cluster{
		"on request": func(c *cluster) *cluster {
			refused(c.t, errorOf(c.admin.ForgetNode(c.ctx, &pb.ForgetNodeRequest{Node: "n1"})), codes.PermissionDenied, "ann")
			ok(c.t, errorOf(c.admin.ForgetNode(c.ops, &pb.ForgetNodeRequest{Node: "n1"})))
			return c
		},
		"after 30 days": func(c *cluster) *cluster {
			c = c.restart(30*24*time.Hour-time.Minute, twoQueues)
			equal(c.t, "just before", lost, c.nodeState("n1"))
			pass(time.Minute)
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
				c.join("n1", 4)
				ok(t, errorOf(c.admin.Reserve(c.ops, &pb.ReserveRequest{Node: "n1", Resources: cpus(1), To: []string{"dev"}})))
				ok(t, errorOf(c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: "n1"})))
				pass(server.DefaultExpiry)
				c = forget(c)
				equal(t, "the state", unknown, c.nodeState("n1"))

				c = c.restart(0, twoQueues)
				equal(t, "after a restart", unknown, c.nodeState("n1"))
				reserved, err := c.admin.ListReservations(c.ops, &pb.ListReservationsRequest{})
				ok(t, err)
				equal(t, "reservations", nil, reserved.GetReservations())
				c.join("n1", 4)
				equal(t, "on its return", ready, c.nodeState("n1"))
			})
		})
	}
}

func TestOnlyForceForgetsANodeThatMayStillRunTasks(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		forget := func(force bool) error {
			return errorOf(c.admin.ForgetNode(c.ops, &pb.ForgetNodeRequest{Node: "n1", Force: force}))
		}
		n := c.register(leasing("n1", "a"))
		c.submit(job("", 1))
		n.start(1)
		other := c.join("n2", 1)
		refused(t, forget(true), codes.FailedPrecondition, "stop its agent")
		n.hangUp()
		refused(t, forget(false), codes.FailedPrecondition, "--force")
		ok(t, forget(true))
		other.start(1)
		equal(t, "the nodes", []string{"n2"}, c.listNodes())
	})
}
