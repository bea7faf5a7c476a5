package server_test

import (
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func drivenJob(queue string) *pb.Job { return &pb.Job{Name: "driven", Queue: queue, Driven: true} }

func (c *cluster) expectContainers(pending, allocated float64) {
	c.t.Helper()
	c.expectMetrics(map[string]float64{
		`heddle_queue_pending_containers{queue="root"}`:                    pending,
		`heddle_queue_allocated_containers{queue="root"}`:                  allocated,
		`heddle_queue_allocated_memory_bytes{queue="root.default"}`:        allocated * (1 << 30),
		`heddle_user_allocated_cpu_cores{queue="root.default",user="ann"}`: allocated,
	})
}

func TestAResentAskAsksForNothingMore(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		c.join("n1", 2)
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		equal(t, "grants", 2, len(d.ask(3)))
		equal(t, "grants for the same ask", nil, d.ask(3))
		c.expectContainers(1, 2)

		d.hangUp()
		d = c.attach(id)
		d.news()
		equal(t, "grants for it on a new stream", nil, d.ask(3))
		c.join("n2", 10)
		equal(t, "grants once there is room", 1, len(granted(d.news())))
		c.expectContainers(0, 3)
	})
}

func TestAnUnlaunchedGrantCountsUntilItExpires(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{GrantExpiry: time.Minute}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		d := c.attach(c.submit(drivenJob("")))
		d.send(askFor(2))
		grants := pick(d.news(), (*pb.DriveEvent).GetGrant)
		equal(t, "the time left", time.Minute, time.Until(grants[0].GetExpireTime().AsTime()))
		idle, used := grants[0].GetContainerId(), grants[1].GetContainerId()
		d.launch(used, "work")
		equal(t, "launched", []string{used}, n.start(1))

		pass(59 * time.Second)
		c.expectContainers(0, 2)
		pass(time.Second)
		equal(t, "ended", map[string]pb.Outcome{idle: pb.Outcome_OUTCOME_EXPIRED}, ended(d.news()))
		c.expectContainers(0, 1)

		d.launch(idle, "work")
		equal(t, "refusals of a late launch", 1, len(pick(d.news(), (*pb.DriveEvent).GetReply)))
		equal(t, "launched", nil, launched(n.news()))
	})
}

func TestAnUnacknowledgedCompletionCountsNowhere(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 1)
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		container := d.ask(1)[0]
		d.launch(container, "work")
		n.start(1)
		n.report(&pb.Heartbeat{Completed: []*pb.Completion{{ContainerId: container, Outcome: pb.Outcome_OUTCOME_FAILED, ExitCode: 3, Message: "oops"}}})

		want := []*pb.Completion{{ContainerId: container, Ask: "worker", Outcome: pb.Outcome_OUTCOME_FAILED, ExitCode: 3, Message: "oops"}}
		equal(t, "completions", want, pick(d.news(), (*pb.DriveEvent).GetCompletion))
		c.expectContainers(0, 0)
		c.submitAs(c.as("bob"), job("", 1))
		n.start(1)

		d = c.attach(id)
		equal(t, "completions on a new stream", want, pick(d.news(), (*pb.DriveEvent).GetCompletion))
		d.acknowledge(container, container)
		equal(t, "completions once acknowledged", nil, ended(c.attach(id).news()))
		c.expectMetrics(map[string]float64{`heddle_queue_containers_released_total{queue="root"}`: 1})
	})
}

func TestAttachingRestatesEverything(t *testing.T) {
	inVirtualTime(t, "root: {queues: {default: {max: {cpu: 5, memory: 5Gi}}}}", server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 8)
		id := c.submit(drivenJob(""))
		old := c.attach(id)
		ids := old.ask(3)
		old.launch(ids[0], "work")
		n.start(1)
		old.release(ids[2])

		var kinds []string
		events := c.attach(id).news()
		for _, event := range events {
			m := event.ProtoReflect()
			kinds = append(kinds, string(m.WhichOneof(m.Descriptor().Oneofs().Get(0)).Name()))
		}
		equal(t, "events", []string{"attached", "grant", "grant", "completion", "synced", "headroom"}, kinds)
		equal(t, "the total", 3, events[0].GetAttached().GetApp().GetGroups()[0].GetCount())
		for _, grant := range pick(events, (*pb.DriveEvent).GetGrant) {
			running := grant.GetContainerId() == ids[0]
			equal(t, "launched, and safe from expiry", []bool{running, running}, []bool{grant.GetLaunched(), grant.GetExpireTime() == nil})
		}
		equal(t, "ended", map[string]pb.Outcome{ids[2]: pb.Outcome_OUTCOME_RELEASED}, ended(events))
		equal(t, "headroom", cpus(3), events[5].GetHeadroom())
		refused(t, old.end(), codes.AlreadyExists, id)
	})
}

func TestHeadroomIsSentWhenItHasChanged(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		c.join("n1", 4)
		d := c.attach(c.submit(drivenJob("")))
		equal(t, "at first", []*pb.Resources{cpus(4)}, pick(d.news(), (*pb.DriveEvent).GetHeadroom))
		d.send(&pb.DriveAppRequest{})
		equal(t, "unchanged", nil, d.news())
		c.join("n2", 2)
		d.send(&pb.DriveAppRequest{Message: &pb.DriveAppRequest_Heartbeat{}})
		equal(t, "with another node", []*pb.Resources{cpus(6)}, pick(d.news(), (*pb.DriveEvent).GetHeadroom))
		d.send(askFor(6))
		equal(t, "with none left", []*pb.Resources{{}}, pick(d.news(), (*pb.DriveEvent).GetHeadroom))
	})
}

func TestALaunchWaitsForItsNodeToReturn(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 3)
		d := c.attach(c.submit(drivenJob("")))
		ids := d.ask(3)
		n.hangUp()
		d.launch(ids[0], "first")
		d.launch(ids[1], "second")
		commands := map[string][]string{}
		for _, launch := range pick(c.join("n1", 3).news(), (*pb.NodeCommand).GetLaunch) {
			equal(t, "tasks", 1, len(launch.GetTasks()))
			commands[launch.GetTasks()[0].GetContainerId()] = launch.GetProcess().GetCommand()
		}
		equal(t, "launches", map[string][]string{ids[0]: {"first"}, ids[1]: {"second"}}, commands)
	})
}

func TestARefusedMessageLosesNothing(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		c.join("n1", 4)
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		mine := d.ask(1)[0]
		d.launch(mine)
		other := c.submit(drivenJob(""))
		theirs := c.attach(other).ask(1)[0]

		halfGood := askFor(3)
		halfGood.GetSetAsks().Asks = append(halfGood.GetSetAsks().Asks, &pb.Ask{Name: "bad", Total: 1, Shape: &pb.Shape{Resources: cpus(-1)}})
		for i, request := range []*pb.DriveAppRequest{
			halfGood,
			askFor(-1),
			attachTo(id),
			{Message: &pb.DriveAppRequest_Launch{Launch: &pb.LaunchContainer{ContainerId: mine}}},
			{Message: &pb.DriveAppRequest_Launch{Launch: &pb.LaunchContainer{ContainerId: theirs}}},
			{Message: &pb.DriveAppRequest_Release{Release: &pb.Release{ContainerIds: []string{mine, "nonsense"}}}},
			{Message: &pb.DriveAppRequest_Finish{Finish: &pb.Finish{State: pb.AppState_APP_STATE_RUNNING}}},
		} {
			request.Sequence = uint64(i)
			d.send(request)
			replies := pick(d.news(), (*pb.DriveEvent).GetReply)
			if len(replies) != 1 || replies[0].GetSequence() != uint64(i) || replies[0].GetRefusal().GetCode() == 0 {
				t.Errorf("%v got %v", request, replies)
			}
		}
		d.release(theirs)
		c.expectTasks(id, &pb.TaskCounts{Running: 1})
		c.expectTasks(other, &pb.TaskCounts{Running: 1})
		equal(t, "grants afterwards", 1, len(d.ask(2)))
	})
}

func TestAttachIsChecked(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		refused(t, c.attachAs(c.as("bob"), id).end(), codes.PermissionDenied, "bob")
		refused(t, c.attach("app-99").end(), codes.NotFound, "app-99")
		refused(t, c.attach("x").end(), codes.InvalidArgument, "attach.app_id")
		refused(t, c.attach(c.submit(job("", 1))).end(), codes.FailedPrecondition, "not a driven app")
		ok(t, d.end())
	})
}

// Whoever drives an app runs commands as its owner.
func TestAQueueAdminMayKillAnAppButNotDriveIt(t *testing.T) {
	inVirtualTime(t, "root: {acl: {admin: {users: [boss]}}}", server.Options{}, func(t *testing.T, c *cluster) {
		id := c.submit(drivenJob(""))
		refused(t, c.attachAs(c.as("boss"), id).end(), codes.PermissionDenied, "boss")
		byClusterAdmin := c.attachAs(c.ops, id)
		ok(t, byClusterAdmin.end())
		ok(t, errorOf(c.apps.KillApp(c.as("boss"), &pb.KillAppRequest{AppId: id})))
		refused(t, c.attachAs(c.as("boss"), id).end(), codes.PermissionDenied, "boss")
	})
}

func TestFinishIsAnsweredThoughTheAppClosesItsSide(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		ids := d.ask(2)
		d.launch(ids[0])
		n.start(1)
		finish := &pb.Finish{State: pb.AppState_APP_STATE_SUCCEEDED, Message: "done"}
		ok(t, d.stream.Send(&pb.DriveAppRequest{Sequence: 9, Message: &pb.DriveAppRequest_Finish{Finish: finish}}), d.stream.CloseSend())

		events := d.news()
		equal(t, "replies", []*pb.Reply{{Sequence: 9}}, pick(events, (*pb.DriveEvent).GetReply))
		equal(t, "killed", ids[:1], killed(n.news()))
		c.expectContainers(0, 0)
		late := c.attach(id)
		for stream, events := range map[*driver][]*pb.DriveEvent{d: events, late: late.news()} {
			equal(t, "the last event", c.app(id), events[len(events)-1].GetFinished())
			if err := stream.end(); !errors.Is(err, io.EOF) {
				t.Errorf("the stream ended with %v", err)
			}
		}
		equal(t, "the state", pb.AppState_APP_STATE_SUCCEEDED, c.app(id).GetState())
	})
}

func TestASilentAppExpires(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{AppExpiry: time.Minute}, func(t *testing.T, c *cluster) {
		c.join("n1", 2)
		never, silent, lively := c.submit(drivenJob("")), c.submit(drivenJob("")), c.submit(drivenJob(""))
		c.attach(silent).ask(1)
		d := c.attach(lively)
		pass(59 * time.Second)
		d.send(&pb.DriveAppRequest{})
		c.expectContainers(0, 1)
		pass(2 * time.Second)
		c.expectContainers(0, 0)
		for id, want := range map[string]string{never: "it was silent for 1m0s", silent: "it was silent for 1m0s", lively: ""} {
			equal(t, "failed", want != "", c.app(id).GetState() == pb.AppState_APP_STATE_FAILED)
			equal(t, "the message", want, c.app(id).GetMessage())
		}
	})
}

func TestAnAppIsNotBlamedWhileItsMasterWaits(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{AppExpiry: time.Minute}, func(t *testing.T, c *cluster) {
		work := drivenJob("")
		work.Master = &pb.TaskGroup{Shape: &pb.Shape{Resources: cpus(1)}, Process: &pb.Process{Command: []string{"master"}}}
		id := c.submit(work)
		pass(time.Hour)
		n := c.join("n1", 4)
		master := n.start(1)

		d := c.attach(id)
		equal(t, "grants, of which the master is none", nil, granted(d.news()))
		worker := d.ask(1)
		d.launch(worker[0], "work")
		n.start(1)
		pass(61 * time.Second)
		equal(t, "killed", slices.Concat(master, worker), slices.Sorted(slices.Values(killed(n.news()))))
		equal(t, "the state", pb.AppState_APP_STATE_FAILED, c.app(id).GetState())
	})
}

func TestAnAppThatDoesNotReadIsDropped(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		c.join("n1", 2)
		id := c.submit(drivenJob(""))
		deaf, err := c.apps.DriveApp(c.ctx)
		ok(t, err, deaf.Send(attachTo(id)), deaf.Send(askFor(1)))
		go func() {
			// Each draws a refusal, and the stream has room for some thousands of those.
			for err := error(nil); err == nil; {
				err = deaf.Send(attachTo(id))
			}
		}()
		synctest.Wait()
		c.expectMetrics(map[string]float64{"heddle_slow_streams_dropped_total": 1})
		for err == nil {
			_, err = deaf.Recv()
		}
		refused(t, err, codes.ResourceExhausted, "not being read")
		equal(t, "grants on the next stream", 1, len(granted(c.attach(id).news())))
	})
}
