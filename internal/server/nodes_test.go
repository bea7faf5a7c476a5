package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const succeeded = pb.Outcome_OUTCOME_SUCCEEDED

func TestAJobRunsToItsEnd(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{Epoch: 7, HeartbeatInterval: 3 * time.Second}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		equal(t, "the welcome", []*pb.Registered{{Epoch: 7, HeartbeatInterval: durationpb.New(3 * time.Second)}},
			pick(n.news(), (*pb.NodeCommand).GetRegistered))

		work := job("", 3)
		work.Tasks[0].Process = &pb.Process{Command: []string{"echo", "$HOME"}, Env: map[string]string{"A": "b"}, Workdir: "/srv"}
		work.Tasks[0].Timeout = durationpb.New(time.Hour)
		id := c.submit(work)
		equal(t, "the launch", []*pb.Launch{{
			AppId: id, AppName: "job", AppSubmitTime: timestamppb.Now(), User: "ann", Group: "work", Resources: cpus(1),
			Process: work.GetTasks()[0].GetProcess(), Timeout: durationpb.New(time.Hour),
			Tasks: []*pb.Task{{ContainerId: "c-7-1"}, {ContainerId: "c-7-2", Index: 1}},
		}}, pick(n.news(), (*pb.NodeCommand).GetLaunch))

		n.report(&pb.Heartbeat{Started: []string{"c-7-1", "c-7-2"}, Completed: completions(succeeded, "c-7-1")})
		news := n.news()
		equal(t, "acknowledged", []string{"c-7-1"}, acknowledged(news))
		equal(t, "launched into the space", []string{"c-7-3"}, launched(news))
		n.complete(succeeded, "c-7-2", "c-7-3")
		c.expectTasks(id, &pb.TaskCounts{Succeeded: 3})
		equal(t, "the state", pb.AppState_APP_STATE_SUCCEEDED, c.app(id).GetState())
	})
}

func TestAGangIsToldItsHosts(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		nodes := []*node{c.join("n1", 2), c.join("n2", 2)}
		gang := job("", 4)
		gang.Gang = true
		c.submit(gang)
		first := pick(nodes[0].news(), (*pb.NodeCommand).GetLaunch)
		equal(t, "launches", 1, len(first))
		described := first[0].GetGang()
		equal(t, "the gang", &pb.Gang{Size: 4, HostCount: 2, Hosts: []string{"n1", "n2"}},
			&pb.Gang{Size: described.GetSize(), HostCount: described.GetHostCount(), Hosts: slices.Sorted(slices.Values(described.GetHosts()))})

		nodes[1].hangUp()
		again := pick(c.join("n2", 2).news(), (*pb.NodeCommand).GetLaunch)
		equal(t, "the gang in a launch that is sent again", described, again[0].GetGang())
	})
}

func TestAGangIsToldAllItsHostsIfAVariableCanHoldThem(t *testing.T) {
	for _, test := range []struct{ size, nameLength, listed int }{{1025, 8, 1025}, {515, 253, 515}, {516, 253, 1}} {
		inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
			var last *node
			for i := range test.size {
				last = c.join(fmt.Sprintf("n%0*d", test.nameLength-1, i), 1)
			}
			gang := job("", int32(test.size))
			gang.Gang = true
			id := c.submit(gang)
			described := pick(last.news(), (*pb.NodeCommand).GetLaunch)[0].GetGang()
			equal(t, "size, hosts and listed hosts", []int{test.size, test.size, test.listed},
				[]int{int(described.GetSize()), int(described.GetHostCount()), len(described.GetHosts())})
			equal(t, "the app's nodes", test.size, len(c.app(id).GetNodes()))
		})
	}
}

func TestASilentNodeExpires(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		silent := c.join("silent", 1)
		id := c.submit(job("", 1))
		stale := silent.start(1)
		lively := c.join("lively", 1)
		for range 9 {
			pass(time.Minute)
			lively.report(&pb.Heartbeat{})
		}
		pass(59 * time.Second)
		equal(t, "just before the expiry", pb.NodeState_NODE_STATE_READY, c.nodeState("silent"))
		pass(2 * time.Second)
		equal(t, "just after", pb.NodeState_NODE_STATE_LOST, c.nodeState("silent"))
		refused(t, silent.end(), codes.Aborted, "silent")

		equal(t, "the attempt", 1, pick(lively.news(), (*pb.NodeCommand).GetLaunch)[0].GetTasks()[0].GetAttempt())
		equal(t, "killed on its return", stale, killed(c.register(registration("silent", 1, stale...)).news()))
		c.expectTasks(id, &pb.TaskCounts{Running: 1})
		c.expectMetrics(map[string]float64{"heddle_nodes_expired_total": 1, `heddle_nodes{state="ready"}`: 2})
	})
}

func TestANodeThatReturnsIsBroughtUpToDate(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 5)
		doomed := c.submit(job("", 1))
		orphan := n.start(1)[0]
		id := c.submit(job("", 4))
		ids := launched(n.news())
		kept, finished, vanished, unheard := ids[0], ids[1], ids[2], ids[3]
		n.report(&pb.Heartbeat{Started: []string{kept, finished, vanished}})

		n.hangUp()
		equal(t, "the state", pb.NodeState_NODE_STATE_DISCONNECTED, c.nodeState("n1"))
		c.kill(doomed)
		pass(5 * time.Minute)
		c.expectTasks(id, &pb.TaskCounts{Running: 4})

		again := registration("n1", 5, kept, orphan)
		again.Completed = completions(succeeded, finished)
		news := c.register(again).news()
		equal(t, "acknowledged", []string{finished}, acknowledged(news))
		equal(t, "killed", []string{orphan}, killed(news))
		relaunched := launched(news)
		if len(relaunched) != 2 || relaunched[0] != unheard || slices.Contains(ids, relaunched[1]) {
			t.Errorf("launched %v, want %s again and a new container for %s", relaunched, unheard, vanished)
		}
		c.expectTasks(id, &pb.TaskCounts{Running: 3, Succeeded: 1})
	})
}

func TestDuplicateAndLateReportsChangeNothing(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		id := c.submit(job("", 2))
		ids := n.start(2)
		n.report(&pb.Heartbeat{Started: ids})
		equal(t, "the answer to a second start", nil, n.news())

		n.complete(succeeded, ids[0], ids[0])
		n.complete(pb.Outcome_OUTCOME_FAILED, ids[0])
		equal(t, "acknowledged", []string{ids[0], ids[0], ids[0]}, acknowledged(n.news()))
		n.report(&pb.Heartbeat{Started: ids[:1], Signalled: ids[:1]})
		equal(t, "the answer to a late start", ids[:1], killed(n.news()))
		c.join("other", 1).complete(pb.Outcome_OUTCOME_FAILED, ids[1])

		c.expectTasks(id, &pb.TaskCounts{Running: 1, Succeeded: 1})
		c.expectMetrics(map[string]float64{
			`heddle_queue_containers_released_total{queue="root"}`: 1,
			`heddle_queue_allocated_containers{queue="root"}`:      1,
		})
		c.kill(id)
		equal(t, "killed", ids[1:], killed(n.news()))
		n.complete(pb.Outcome_OUTCOME_KILLED, ids[1])
		equal(t, "acknowledged", ids[1:], acknowledged(n.news()))
		c.expectMetrics(map[string]float64{`heddle_queue_containers_released_total{queue="root"}`: 2})
	})
}

func TestABadEntryIsRefusedAndTheRestApplied(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		id := c.submit(job("", 2))
		ids := n.start(2)
		for field, heartbeat := range map[string]*pb.Heartbeat{
			"started[1]":                {Started: []string{ids[0], "nonsense"}},
			"completed[0].container_id": {Completed: completions(succeeded, "")},
			"completed[0].outcome":      {Completed: completions(pb.Outcome_OUTCOME_RELEASED, ids[0])},
			"completed[1].outcome":      {Completed: append(completions(succeeded, ids[1]), completions(99, ids[0])...)},
		} {
			n.report(heartbeat)
			refusals := pick(n.news(), (*pb.NodeCommand).GetRefusal)
			equal(t, "refusals", 1, len(refusals))
			equal(t, "the field", field, refusals[0].GetField())
		}
		n.send(&pb.ConnectNodeRequest{Message: &pb.ConnectNodeRequest_Register{Register: registration("n2", 1)}})
		equal(t, "the field", "register", n.news()[0].GetRefusal().GetField())
		ok(t, n.end())
		c.expectTasks(id, &pb.TaskCounts{Running: 1, Succeeded: 1})
	})
}

func TestABadRegistrationLeavesTheOldStream(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		good := c.join("n1", 1)
		for says, spoil := range map[string]func(*pb.Register){
			"instance":                func(r *pb.Register) { r.Instance = "" },
			"node: is missing":        func(r *pb.Register) { r.Node = nil },
			"node.workload":           func(r *pb.Register) { r.Node.Workload = 0 },
			"node.resources":          func(r *pb.Register) { r.Node.Resources.CpuMillis = -1 },
			"node.name":               func(r *pb.Register) { r.Node.Name = strings.Repeat("n", 1000) },
			"running[0].container_id": func(r *pb.Register) { r.Running = []*pb.RunningContainer{{}} },
		} {
			r := registration("n1", 1)
			spoil(r)
			refused(t, c.register(r).end(), codes.InvalidArgument, says)
		}
		refused(t, c.register(nil).end(), codes.InvalidArgument, "node")
		ok(t, good.end())
	})
}

func TestTwoProcessesDoNotFightOverAName(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		halfOpen := c.join("n1", 1)
		first := c.join("n1", 1)
		refused(t, halfOpen.end(), codes.Aborted, "newer stream")
		equal(t, "the state", pb.NodeState_NODE_STATE_READY, c.nodeState("n1"))

		rival := registration("n1", 1)
		rival.Instance = "second"
		second := c.register(rival)
		refused(t, first.end(), codes.AlreadyExists, "n1")
		refused(t, c.join("n1", 1).end(), codes.AlreadyExists, "n1")
		c.submit(job("", 1))
		second.start(1)

		second.hangUp()
		ok(t, c.join("n1", 1).end())
	})
}

func TestARegistrationThatWasOvertakenLosesNothing(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		delayed, current := registration("n1", 1), registration("n1", 1)
		delayed.Sequence, current.Sequence = 4, 5
		n := c.register(current)
		c.submit(job("", 1))
		n.start(1)

		refused(t, c.register(delayed).end(), codes.Aborted, "newer stream")
		ok(t, n.end())
		c.expectMetrics(map[string]float64{`heddle_queue_containers_released_total{queue="root"}`: 0})

		restarted := registration("n1", 1)
		restarted.Instance, restarted.Sequence = "second", 1
		ok(t, c.register(restarted).end())
	})
}

func TestAnUnhealthyNodeKeepsItsWorkAndTakesNoMore(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		c.submit(job("", 1))
		n.start(1)
		n.report(&pb.Heartbeat{Health: &pb.Health{Problem: "disk full"}})
		n.report(&pb.Heartbeat{})
		id := c.submit(job("", 1))
		equal(t, "commands", nil, n.news())
		equal(t, "the state", pb.NodeState_NODE_STATE_UNHEALTHY, c.nodeState("n1"))
		equal(t, "the reason", pb.Reason_REASON_NODES_UNAVAILABLE, c.app(id).GetReason())
		n.report(&pb.Heartbeat{Health: &pb.Health{}})
		n.start(1)
	})
}

func TestDrainAndUndo(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		id := c.submit(job("", 1))
		ids := n.start(1)
		request := &pb.DrainNodeRequest{Node: "n1", Deadline: durationpb.New(time.Minute)}
		refused(t, errorOf(c.admin.DrainNode(c.ctx, request)), codes.PermissionDenied, "ann")
		refused(t, errorOf(c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: "n9"})), codes.NotFound, "n9")
		drained, err := c.admin.DrainNode(c.ops, request)
		ok(t, err)
		equal(t, "the state", pb.NodeState_NODE_STATE_DRAINING, drained.GetNode().GetState())

		pass(time.Minute - time.Second)
		equal(t, "commands before the deadline", nil, n.news())
		pass(time.Second)
		equal(t, "killed", ids, killed(n.news()))
		equal(t, "the state", pb.NodeState_NODE_STATE_DRAINED, c.nodeState("n1"))
		c.expectTasks(id, &pb.TaskCounts{Pending: 1})

		ok(t, errorOf(c.admin.UndrainNode(c.ops, &pb.UndrainNodeRequest{Node: "n1"})))
		n.start(1)
	})
}

func TestLaunchesAreCutToFitAMessage(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(_ *testing.T, c *cluster) {
		for range 8 {
			large := job("", 1)
			large.Tasks[0].Process = &pb.Process{Command: slices.Repeat([]string{strings.Repeat("x", 100_000)}, 10)}
			c.submit(large)
		}
		c.join("n1", 8).start(8) // The client has gRPC's default limit of 4 MiB.
	})
}
