package server_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestSubmitIsIdempotent(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{FinishedAge: time.Hour}, func(t *testing.T, c *cluster) {
		request := &pb.SubmitAppRequest{Job: job("", 1), IdempotencyKey: "k"}
		expect := func(user, id string, duplicate bool) {
			t.Helper()
			response, err := c.apps.SubmitApp(metadata.AppendToOutgoingContext(t.Context(), "heddle-user", user), request)
			ok(t, err)
			equal(t, "the id, and whether it is a duplicate", []any{id, duplicate}, []any{response.GetAppId(), response.GetDuplicate()})
		}
		expect("ann", "app-1", false)
		request.Job.Tasks[0].Count = nil // The same job, spelt another way.
		expect("ann", "app-1", true)
		expect("bob", "app-2", false)
		refused(t, errorOf(c.apps.SubmitApp(c.ctx, &pb.SubmitAppRequest{Job: job("", 2), IdempotencyKey: "k"})), codes.AlreadyExists, "app-1")

		c.kill("app-1")
		pass(time.Hour - time.Second)
		expect("ann", "app-1", true)
		pass(time.Second)
		expect("ann", "app-3", false)
	})
}

func TestRefusalsNameTheField(t *testing.T) {
	inVirtualTime(t, "root: {queues: {default: {maxApps: 1}, shut: {state: stopped}}}", server.Options{}, func(t *testing.T, c *cluster) {
		negative := job("", 1)
		negative.Tasks[0].Shape.Resources.MemoryBytes = -1
		for field, job := range map[string]*pb.Job{"job": nil, "tasks[0].resources.memory": negative, "tasks[0].count": job("", -1)} {
			_, err := c.apps.SubmitApp(c.ctx, &pb.SubmitAppRequest{Job: job})
			refused(t, err, codes.InvalidArgument, field)
			refusal, _ := wire.ReadStatus(err)
			equal(t, "the field in the details", field, refusal.Field)
		}
		submit := func(job *pb.Job) error { return errorOf(c.apps.SubmitApp(c.ctx, &pb.SubmitAppRequest{Job: job})) }
		refused(t, submit(job("nowhere", 1)), codes.NotFound, "nowhere")
		refused(t, submit(job("shut", 1)), codes.FailedPrecondition, "stopped")
		refused(t, submit(&pb.Job{Name: strings.Repeat("x", protocol.MaxRequestBytes)}), codes.ResourceExhausted, "larger than max")
		equal(t, "the first id", "app-1", c.submit(job("", 1)))
		refused(t, submit(job("", 1)), codes.ResourceExhausted, "maxApps")
		refused(t, errorOf(c.apps.GetApp(c.ctx, &pb.GetAppRequest{AppId: "etl"})), codes.InvalidArgument, "app_id")
		refused(t, errorOf(c.apps.GetApp(c.ctx, &pb.GetAppRequest{AppId: "2"})), codes.NotFound, "app-2")
	})
}

func TestWhoIsCalling(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		who := func(pairs ...string) (*pb.GetServerInfoResponse, error) {
			return c.admin.GetServerInfo(metadata.AppendToOutgoingContext(t.Context(), pairs...), &pb.GetServerInfoRequest{})
		}
		for _, test := range []struct {
			pairs []string
			want  []any
		}{
			{nil, []any{"anon", []string{}, false}},
			{[]string{"heddle-user", "ops", "heddle-groups", "a, b", "heddle-groups", "c"}, []any{"ops", []string{"a", "b", "c"}, true}},
			{[]string{"heddle-user-bin", "zoë", "heddle-groups-bin", "a,b"}, []any{"zoë", []string{"a,b"}, false}},
		} {
			info, err := who(test.pairs...)
			ok(t, err)
			equal(t, "the caller", test.want, []any{info.GetUser(), info.GetGroups(), info.GetClusterAdmin()})
		}
		refused(t, errorOf(who("heddle-user-bin", "\xff")), codes.InvalidArgument, "UTF-8")
		refused(t, errorOf(who("heddle-groups-bin", "a\x1b[2J")), codes.InvalidArgument, "heddle-groups")
		refused(t, errorOf(who("heddle-user", strings.Repeat("a", 254))), codes.InvalidArgument, "253")
		refused(t, errorOf(who("heddle-user", "a", "heddle-user-bin", "b")), codes.InvalidArgument, "more than one")
	})
}

func TestAccessListsApply(t *testing.T) {
	const queues = "root:\n  acl: {admin: {users: [boss]}}\n  queues:\n    eng: {acl: {submit: {groups: [eng]}, admin: {users: [lead]}}}\n"
	inVirtualTime(t, queues, server.Options{}, func(t *testing.T, c *cluster) {
		request := &pb.SubmitAppRequest{Job: job("eng", 1)}
		refused(t, errorOf(c.apps.SubmitApp(c.ctx, request)), codes.PermissionDenied, "ann")
		id := c.submitAs(c.as("ann", "eng"), request.GetJob())
		refused(t, errorOf(c.apps.KillApp(c.as("bob", "eng"), &pb.KillAppRequest{AppId: id})), codes.PermissionDenied, "bob")
		ok(t, errorOf(c.apps.KillApp(c.as("lead"), &pb.KillAppRequest{AppId: id})))

		refused(t, errorOf(c.admin.Audit(c.as("lead"), &pb.AuditRequest{})), codes.PermissionDenied, "lead")
		refused(t, errorOf(c.admin.ReloadConfig(c.as("lead"), &pb.ReloadConfigRequest{})), codes.PermissionDenied, "lead")
		refused(t, errorOf(c.admin.UndrainNode(c.as("lead"), &pb.UndrainNodeRequest{})), codes.PermissionDenied, "lead")
		ok(t, errorOf(c.admin.Audit(c.as("boss"), &pb.AuditRequest{})))

		request.OnBehalfOf = &pb.Principal{User: "cy"}
		refused(t, errorOf(c.apps.SubmitApp(c.as("boss"), request)), codes.PermissionDenied, "on_behalf_of")
		refused(t, errorOf(c.apps.SubmitApp(c.ops, request)), codes.PermissionDenied, "cy")
		request.OnBehalfOf.Groups = []string{"eng"}
		response, err := c.apps.SubmitApp(c.ops, request)
		ok(t, err)
		equal(t, "the owner", "cy", c.app(response.GetAppId()).GetUser())
	})
}

func TestKillIsSafeToRepeat(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		request := &pb.KillAppRequest{AppId: c.submit(job("", 1)), Message: "wrong input"}
		for _, again := range []bool{false, true} {
			response, err := c.apps.KillApp(c.ctx, request)
			ok(t, err)
			equal(t, "already finished", again, response.GetAlreadyFinished())
			equal(t, "the state", pb.AppState_APP_STATE_KILLED, response.GetApp().GetState())
		}
		why, err := c.apps.ExplainApp(c.ctx, &pb.ExplainAppRequest{AppId: request.GetAppId()})
		ok(t, err)
		if message := why.GetExplanation().GetMessage(); !strings.Contains(message, "killed") || !strings.Contains(message, "wrong input") {
			t.Errorf("the explanation is %q", message)
		}
		refused(t, errorOf(c.apps.MoveApp(c.ctx, &pb.MoveAppRequest{AppId: request.GetAppId()})), codes.FailedPrecondition, "finished")
	})
}

func TestDryRunAndWhyAgreeAndMoveHelps(t *testing.T) {
	inVirtualTime(t, "root: {queues: {small: {max: {cpu: 1}}, large: {}}}", server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 4)
		c.submit(job("small", 1))
		n.start(1)
		dry, err := c.apps.DryRunApp(c.ctx, &pb.DryRunAppRequest{Job: job("small", 1)})
		ok(t, err)
		c.expectMetrics(map[string]float64{`heddle_queue_apps_submitted_total{queue="root"}`: 1})
		id := c.submit(job("small", 1))
		equal(t, "the id after a dry run", "app-2", id)
		why, err := c.apps.ExplainApp(c.ctx, &pb.ExplainAppRequest{AppId: id})
		ok(t, err)
		for _, answer := range []*pb.Explanation{dry.GetExplanation(), why.GetExplanation()} {
			equal(t, "the reason", pb.Reason_REASON_QUEUE_MAX, answer.GetReason())
			equal(t, "the limit", &pb.Limit{Queue: "root.small", Setting: "max", Resource: "cpu", Value: 1, Used: 1, Wanted: 1}, answer.GetLimit())
			equal(t, "remedies", 1, len(answer.GetRemedies()))
		}

		moved, err := c.apps.MoveApp(c.ctx, &pb.MoveAppRequest{AppId: id, Queue: "large"})
		ok(t, err)
		equal(t, "the queue", "root.large", moved.GetQueue())
		n.start(1)

		huge := job("large", 1)
		huge.Tasks[0].Shape.Resources = cpus(5)
		response, err := c.apps.SubmitApp(c.ctx, &pb.SubmitAppRequest{Job: huge})
		ok(t, err)
		equal(t, "warnings for a task that can never fit", 1, len(response.GetWarnings()))
	})
}

func TestWatchFollowsAnAppToItsEnd(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{FinishedApps: 1}, func(t *testing.T, c *cluster) {
		id := c.submit(job("", 1))
		watch, err := c.apps.WatchApp(c.ctx, &pb.WatchAppRequest{AppId: id})
		ok(t, err)
		expect := func(state pb.AppState, reason pb.Reason) {
			t.Helper()
			response, err := watch.Recv()
			ok(t, err)
			equal(t, "the state and reason", []any{state, reason}, []any{response.GetApp().GetState(), response.GetApp().GetReason()})
		}
		expect(pb.AppState_APP_STATE_PENDING, pb.Reason_REASON_NEVER_FITS)
		sick := registration("n1", 1)
		sick.Health = &pb.Health{Problem: "warming up"}
		n := c.register(sick)
		expect(pb.AppState_APP_STATE_PENDING, pb.Reason_REASON_NODES_UNAVAILABLE)
		n.report(&pb.Heartbeat{Health: &pb.Health{}})
		expect(pb.AppState_APP_STATE_RUNNING, pb.Reason_REASON_UNSPECIFIED)

		n.complete(succeeded, n.start(1)...)
		c.kill(c.submit(job("", 1))) // The watched app is forgotten before the watcher looks again.
		refused(t, errorOf(c.apps.GetApp(c.ctx, &pb.GetAppRequest{AppId: id})), codes.NotFound, id)
		expect(pb.AppState_APP_STATE_SUCCEEDED, pb.Reason_REASON_UNSPECIFIED)
		if _, err := watch.Recv(); !errors.Is(err, io.EOF) {
			t.Errorf("the stream ended with %v", err)
		}
	})
}

func TestAWatcherThatDoesNotReadIsDropped(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 1)
		wide := &pb.Job{}
		for i := range 400 { // So that a few states fill the stream.
			wide.Tasks = append(wide.Tasks, &pb.TaskGroup{Name: fmt.Sprintf("%0200d", i), Shape: &pb.Shape{Resources: cpus(1)}})
		}
		id := c.submit(wide)
		watch, err := c.apps.WatchApp(c.ctx, &pb.WatchAppRequest{AppId: id})
		ok(t, err)
		for range 10 {
			n.complete(succeeded, n.start(1)...)
			pass(10 * time.Second)
		}
		c.expectMetrics(map[string]float64{"heddle_slow_streams_dropped_total": 1})
		for err == nil {
			_, err = watch.Recv()
		}
		refused(t, err, codes.ResourceExhausted, "not being read")
	})
}
