package server_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// restart stops the server, and after a while starts another on its state.
func (c *cluster) restart(down time.Duration, queues string) *cluster {
	ok(c.t, c.Close())
	pass(down)
	return startCluster(c.t, queues, c.options)
}

func (c *cluster) gauges() map[string]float64 {
	gauges := c.scrape()
	maps.DeleteFunc(gauges, func(name string, _ float64) bool {
		return !strings.HasPrefix(name, "heddle_queue_") && !strings.HasPrefix(name, "heddle_user_") || strings.Contains(name, "_total{")
	})
	return gauges
}

func TestARestartKeepsWhatRunsAndWhatHasFinished(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 4)
		request := &pb.SubmitAppRequest{Job: job("dev", 1), IdempotencyKey: "once"}
		done, err := c.apps.SubmitApp(c.ctx, request)
		ok(t, err)
		n.complete(succeeded, n.start(1)...)
		id := c.submit(job("prod", 6))
		ids := launched(n.news())
		kept, finished, unheard := ids[:2], ids[2], ids[3]
		n.report(&pb.Heartbeat{Started: ids[:3]})
		gauges, final := c.gauges(), c.app(done.GetAppId())

		c = c.restart(time.Hour, twoQueues)
		equal(t, "the gauges, before any node is back", gauges, c.gauges())
		equal(t, "the finished app", final, c.app(done.GetAppId()))
		again, err := c.apps.SubmitApp(c.ctx, request)
		ok(t, err)
		equal(t, "the answer to its key", []any{done.GetAppId(), true}, []any{again.GetAppId(), again.GetDuplicate()})

		back := registration("n1", 4, kept...)
		back.Completed = completions(succeeded, finished)
		news := c.register(back).news()
		equal(t, "killed", nil, killed(news))
		equal(t, "acknowledged", []string{finished}, acknowledged(news))
		if got := launched(news); len(got) != 2 || got[0] != unheard || got[1][:len(got[1])-2] == unheard[:len(unheard)-2] {
			t.Errorf("launched %v, want %s again and one container of the new epoch", got, unheard)
		}
		c.expectTasks(id, &pb.TaskCounts{Pending: 1, Running: 4, Succeeded: 1})
		equal(t, "the next id", "app-3", c.submit(job("dev", 1)))
	})
}

func TestContainersAreKeptOverAMaxLoweredDuringARestart(t *testing.T) {
	inVirtualTime(t, "root: {queues: {a: {}}}", server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 4)
		id := c.submit(job("a", 5))
		ids := n.start(4)
		c = c.restart(0, "root: {queues: {b: {formerly: root.a, max: {cpu: 1}}}}")
		equal(t, "killed", nil, killed(c.register(registration("n1", 4, ids...)).news()))
		c.expectTasks(id, &pb.TaskCounts{Pending: 1, Running: 4})
		equal(t, "where and why it waits", []any{"root.b", pb.Reason_REASON_QUEUE_MAX}, []any{c.app(id).GetQueue(), c.app(id).GetReason()})
	})
}

func TestNothingIsPreemptedUntilTheRosterIsBack(t *testing.T) {
	for _, ending := range []string{"returns", "expires", "is drained"} {
		t.Run("the last node "+ending, func(t *testing.T) {
			inVirtualTime(t, preempting, server.Options{NodeExpiry: time.Hour}, func(t *testing.T, c *cluster) {
				first, second := c.join("n1", 2), c.join("n2", 2)
				c.submit(job("dev", 4))
				onFirst, onSecond := first.start(2), second.start(2)
				c = c.restart(0, preempting)
				claimant := c.submit(job("prod", 1))
				pass(30 * time.Minute)
				first = c.register(registration("n1", 2, onFirst...))
				pass(10 * time.Minute)
				why, err := c.apps.ExplainApp(c.ctx, &pb.ExplainAppRequest{AppId: claimant})
				ok(t, err)
				equal(t, "the reason", pb.Reason_REASON_RECOVERING, why.GetExplanation().GetReason())
				equal(t, "the remedy", "wait for n2, or drain any that will not be back", why.GetExplanation().GetRemedies()[0].GetText())
				equal(t, "marks", nil, pick(first.news(), (*pb.NodeCommand).GetMark))
				c.expectMetrics(map[string]float64{"heddle_recovery_missing_nodes": 1})

				switch ending {
				case "returns":
					c.register(registration("n2", 2, onSecond...))
				case "is drained":
					ok(t, errorOf(c.admin.DrainNode(c.ops, &pb.DrainNodeRequest{Node: "n2"})))
				case "expires":
					pass(21 * time.Minute)
				}
				pass(2 * time.Minute)
				c.expectTasks(claimant, &pb.TaskCounts{Running: 1})
				c.expectMetrics(map[string]float64{"heddle_recovery_missing_nodes": 0})
				if ending == "expires" {
					equal(t, "killed on its return", onSecond, killed(c.register(registration("n2", 2, onSecond...)).news()))
				}
			})
		})
	}
}

func TestATaskThatEndedInTimeDuringAnOutageDoesNotTimeOut(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n, limited := c.join("n1", 2), job("", 2)
		limited.Tasks[0].Timeout = durationpb.New(time.Minute)
		id := c.submit(limited)
		ids := n.start(2)
		c = c.restart(time.Hour, oneQueue)
		pass(time.Minute)
		back := registration("n1", 2, ids[1])
		back.Completed = completions(succeeded, ids[0])
		n = c.register(back)
		pass(2 * time.Second)
		equal(t, "killed", ids[1:], killed(n.news()))
		c.expectTasks(id, &pb.TaskCounts{Succeeded: 1, Failed: 1})
	})
}

func TestAnAppThatFinishedInTimeDuringAnOutageIsNotKilledForItsLifetime(t *testing.T) {
	const limited = "root: {maxLifetime: 5m}"
	inVirtualTime(t, limited, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		punctual, late := c.submit(job("", 1)), c.submit(job("", 1))
		ids := n.start(2)
		c = c.restart(time.Hour, limited)
		pass(time.Minute)
		back := registration("n1", 2, ids[1])
		back.Completed = completions(succeeded, ids[0])
		c.register(back)
		pass(2 * time.Second)
		equal(t, "their states", []pb.AppState{pb.AppState_APP_STATE_SUCCEEDED, pb.AppState_APP_STATE_KILLED},
			[]pb.AppState{c.app(punctual).GetState(), c.app(late).GetState()})
	})
}

func TestAnAskCannotRunOutOfIndexes(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		d := c.attach(c.submit(drivenJob("")))
		d.send(askFor(1<<31 - 1))
		replies := pick(d.news(), (*pb.DriveEvent).GetReply)
		if len(replies) != 1 || !strings.Contains(replies[0].GetRefusal().GetMessage(), "go on under another name") {
			t.Errorf("got %v", replies)
		}
	})
}

func TestADrivenAppResumesAfterARestart(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 4)
		id := c.submit(drivenJob(""))
		d := c.attach(id)
		ids := d.ask(4)
		acked, unacked, unheard, idle := ids[0], ids[1], ids[2], ids[3]
		d.launch(acked, "work")
		d.launch(unacked, "work")
		n.complete(succeeded, n.start(2)...)
		d.acknowledge(acked)
		d.launch(unheard, "echo", "hello")
		d.news()

		c = c.restart(time.Hour, oneQueue)
		launches := pick(c.join("n1", 4).news(), (*pb.NodeCommand).GetLaunch)
		equal(t, "what is launched again", []any{1, []string{"echo", "hello"}}, []any{len(launches), launches[0].GetProcess().GetCommand()})
		d = c.attach(id)
		news := d.news()
		equal(t, "grants", []string{unheard, idle}, granted(news))
		equal(t, "completions", map[string]pb.Outcome{unacked: succeeded}, ended(news))
		equal(t, "what restating the total brings", nil, d.ask(4))
		equal(t, "what one more brings", 1, len(d.ask(5)))
	})
}

func TestEachUserHasASubmissionRateOfTheirOwn(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{SubmitRate: 2}, func(t *testing.T, c *cluster) {
		for range 10 {
			c.submit(job("", 1))
		}
		_, err := c.apps.SubmitApp(c.ctx, &pb.SubmitAppRequest{Job: job("", 1)})
		refused(t, err, codes.ResourceExhausted, "ann is submitting more than 2 apps a second")
		equal(t, "the details", []any{&errdetails.RetryInfo{RetryDelay: durationpb.New(500 * time.Millisecond)}}, status.Convert(err).Details())
		c.submitAs(c.as("bob"), job("", 1))
		pass(500 * time.Millisecond)
		c.submit(job("", 1))
		c.expectMetrics(map[string]float64{"heddle_submissions_throttled_total": 1})
	})
}

func TestAGangOutlastsARestartWhole(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		nodes := map[string]*node{"n1": c.join("n1", 1), "n2": c.join("n2", 1)}
		gang := job("", 2)
		gang.Gang, gang.Tasks[0].Retries = true, 1
		id := c.submit(gang)
		news := nodes["n1"].news()
		described := pick(news, (*pb.NodeCommand).GetLaunch)[0].GetGang()
		nodes["n1"].complete(succeeded, launched(news)...)

		c = c.restart(0, oneQueue)
		first, second := c.join("n1", 1), c.join("n2", 1)
		news = second.news()
		equal(t, "the gang in a launch that is sent again", described, pick(news, (*pb.NodeCommand).GetLaunch)[0].GetGang())
		second.complete(pb.Outcome_OUTCOME_FAILED, launched(news)...)
		equal(t, "launches on each node", []int{1, 1}, []int{len(launched(first.news())), len(launched(second.news()))})

		c = c.restart(0, oneQueue)
		c.expectTasks(id, &pb.TaskCounts{Running: 2})
	})
}
