package server_test

import (
	"slices"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	after, grace = 30 * time.Second, 15 * time.Second
	preempting   = twoQueues + "preemption: {enabled: true, after: 30s, grace: 15s}\n"
)

func marked(commands []*pb.NodeCommand) []string {
	return slices.Sorted(slices.Values(idsOf(pick(commands, (*pb.NodeCommand).GetMark))))
}

func TestAStarvedQueueRegainsItsGuarantee(t *testing.T) {
	inVirtualTime(t, preempting, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 8)
		borrower := c.submit(job("dev", 8))
		n.start(8)
		pass(time.Minute)
		starved := c.submit(job("prod", 6))

		pass(after - time.Second)
		equal(t, "commands before it may claim", nil, n.news())
		pass(time.Second)
		news := n.news()
		victims := marked(news)
		equal(t, "marks", 4, len(victims))
		equal(t, "the grace", grace, news[0].GetMark().GetGrace().AsDuration())
		equal(t, "the reason", pb.Reason_REASON_PREEMPTING, c.app(starved).GetReason())
		c.expectTasks(borrower, &pb.TaskCounts{Running: 8, Marked: 4})

		pass(grace + time.Second)
		news = n.news()
		equal(t, "killed", victims, slices.Sorted(slices.Values(killed(news))))
		equal(t, "launches", 4, len(launched(news)))
		c.expectMetrics(map[string]float64{
			`heddle_queue_allocated_cpu_cores{queue="root.prod"}`:        4,
			`heddle_queue_containers_preempted_total{queue="root.dev"}`:  4,
			`heddle_queue_lost_cpu_core_seconds_total{queue="root.dev"}`: 4 * (time.Minute + after + grace).Seconds(),
		})
		receipts := c.app(borrower).GetReceipts()
		equal(t, "receipts", victims, slices.Sorted(slices.Values(idsOf(receipts))))
		equal(t, "the claimant", starved, receipts[0].GetClaimant().GetAppId())
	})
}

func TestMarksReachAppsAndNodesAndAreLifted(t *testing.T) {
	inVirtualTime(t, preempting, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		id := c.submit(drivenJob("dev"))
		d := c.attach(id)
		ids := d.ask(2)
		claimant := c.submit(job("prod", 1))
		pass(after)
		victim := idsOf(pick(d.news(), (*pb.DriveEvent).GetMark))
		equal(t, "marks", 1, len(victim))

		n.news()
		d.launch(ids[0])
		d.launch(ids[1])
		equal(t, "marks that follow a late launch", victim, marked(n.news()))

		pass(5 * time.Second)
		n, d = c.register(registration("n1", 2, ids...)), c.attach(id)
		marks := pick(n.news(), (*pb.NodeCommand).GetMark)
		equal(t, "marks on new streams", marks, pick(d.news(), (*pb.DriveEvent).GetMark))
		equal(t, "the grace that is left", grace-5*time.Second, marks[0].GetGrace().AsDuration())

		c.kill(claimant)
		equal(t, "lifted at the node", victim, idsOf(pick(n.news(), (*pb.NodeCommand).GetUnmark)))
		equal(t, "lifted at the app", victim, idsOf(pick(d.news(), (*pb.DriveEvent).GetUnmark)))
		pass(time.Minute)
		c.expectTasks(id, &pb.TaskCounts{Running: 2})
	})
}

func TestASignalledTaskCountsAsPreempted(t *testing.T) {
	inVirtualTime(t, preempting, server.Options{}, func(_ *testing.T, c *cluster) {
		n := c.join("n1", 2)
		borrower := c.submit(job("dev", 2))
		n.start(2)
		claimant := c.submit(job("prod", 1))
		pass(after)
		victim := marked(n.news())
		n.report(&pb.Heartbeat{Signalled: victim, Completed: completions(succeeded, victim...)})
		c.expectTasks(borrower, &pb.TaskCounts{Running: 1, Pending: 1, Preempted: 1})
		c.expectTasks(claimant, &pb.TaskCounts{Running: 1})
	})
}

func TestObserveOnlyIsCountedAndKillsNothing(t *testing.T) {
	inVirtualTime(t, twoQueues+"preemption: {enabled: true, observeOnly: true}\n", server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		c.submit(job("dev", 2))
		n.start(2)
		c.submit(job("prod", 1))
		pass(2 * time.Minute)
		equal(t, "commands", nil, n.news())
		c.expectMetrics(map[string]float64{"heddle_preemptions_observed_total": 1})
	})
}
