package server_test

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

var planRounds = flag.Int("plans", 6, "how many plans and checks to make against a busy server")

func proposal(text string) *pb.ConfigProposal {
	return &pb.ConfigProposal{Config: &pb.ConfigProposal_Text{Text: []byte(text)}}
}

func (c *cluster) plan(text string) *pb.ConfigPlan {
	c.t.Helper()
	response, err := c.admin.PlanConfig(c.ops, &pb.PlanConfigRequest{Proposal: proposal(text)})
	ok(c.t, err)
	return response.GetPlan()
}

func (c *cluster) apply(text string, base uint64) error {
	return errorOf(c.admin.ApplyConfig(c.ops, &pb.ApplyConfigRequest{Proposal: proposal(text), BaseVersion: base}))
}

func TestTheContainersInAPlanAreThoseThatGo(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 8)
		c.submit(job("dev", 8))
		n.start(8)
		starved := c.submit(job("prod", 6))
		pass(time.Second)

		plan := c.plan(preempting)
		var victims []string
		for _, preemption := range plan.GetPreemptions() {
			victims = append(victims, preemption.GetContainer())
		}
		equal(t, "the victims", 4, len(victims))
		equal(t, "commands to the node", nil, n.news())

		ok(t, c.apply(preempting, plan.GetBaseVersion()))
		pass(plan.GetSettleTime().AsDuration() - time.Millisecond)
		equal(t, "killed too soon", nil, killed(n.news()))
		pass(time.Millisecond)
		equal(t, "killed", victims, killed(n.news()))
		c.expectTasks(starved, &pb.TaskCounts{Pending: 2, Running: int64(plan.GetApps()[1].GetRunningAfter())})
	})
}

func TestOfManyWhoPlannedAgainstOneVersionOneApplies(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		var rivals errgroup.Group
		outcomes := make([]codes.Code, 8)
		for i := range outcomes {
			rivals.Go(func() error {
				text := fmt.Sprintf("%s    new%d: {}\n", twoQueues, i)
				_, err := c.admin.PlanConfig(c.ops, &pb.PlanConfigRequest{Proposal: proposal(text)})
				outcomes[i] = status.Code(c.apply(text, 1))
				return err
			})
		}
		ok(t, rivals.Wait())
		counts := map[codes.Code]int{}
		for _, code := range outcomes {
			counts[code]++
		}
		equal(t, "the outcomes", map[codes.Code]int{codes.OK: 1, codes.Aborted: 7}, counts)
		refused(t, c.apply(twoQueues, 0), codes.InvalidArgument, "base_version")
	})
}

func TestARenameIsRolledBackAfterRestarts(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		id := c.submit(job("dev", 1))
		ok(t, c.apply("root: {queues: {research: {formerly: dev}}}", 1))
		for _, file := range []string{twoQueues, "root: ["} {
			c = c.restart(0, file)
			equal(t, "the queue", "root.research", c.app(id).GetQueue())
			equal(t, "refused", file != twoQueues, c.configStatus().GetRefused())
		}
		back := &pb.ConfigProposal{Config: &pb.ConfigProposal_Version{Version: 1}}
		ok(t, errorOf(c.admin.ApplyConfig(c.ops, &pb.ApplyConfigRequest{Proposal: back, BaseVersion: 2})))
		c = c.restart(0, twoQueues)
		equal(t, "the queue and version", []any{"root.dev", uint64(3)}, []any{c.app(id).GetQueue(), c.configStatus().GetCurrent().GetVersion()})
	})
}

func TestAFailoverUndoesNothingAndHonoursAnEdit(t *testing.T) {
	options := server.Options{Etcd: store.EtcdOptions{Endpoints: []string{etcdtest.Start(t).Endpoint}, Lease: time.Hour}}
	standBy := func(queues string) *cluster {
		c := startCluster(t, queues, options)
		await(t, "the standby", func() bool {
			return strings.Contains(fmt.Sprint(errorOf(c.admin.GetConfigStatus(c.ops, &pb.GetConfigStatusRequest{}))), "standby")
		})
		return c
	}
	takeOver := func(leader, standby *cluster) *pb.ConfigStatus {
		ok(t, leader.Close())
		await(t, "the takeover", func() bool { return standby.ConfigStatus() != nil })
		return standby.ConfigStatus()
	}
	first := startCluster(t, twoQueues, options)
	await(t, "a leader", func() bool { return first.ConfigStatus() != nil })
	stale := standBy(oneQueue)
	ok(t, first.apply(threeQueues, 1))
	now := takeOver(first, stale)
	equal(t, "the version, and whether the file gives way", []any{uint64(2), true}, []any{now.GetCurrent().GetVersion(), now.GetSuperseded()})

	edited := standBy(twoQueues)
	edited.write(preempting)
	now = takeOver(stale, edited)
	equal(t, "the version, and whether the file gives way", []any{uint64(3), false}, []any{now.GetCurrent().GetVersion(), now.GetSuperseded()})
}

func TestTheHistoryComesInPages(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		for base := range uint64(4) {
			ok(t, c.apply(fmt.Sprintf("%s# %d\n", twoQueues, base), base+1))
		}
		var versions []uint64
		for request := (&pb.ListConfigVersionsRequest{PageSize: 2}); request.GetPageToken() != "" || versions == nil; {
			page, err := c.admin.ListConfigVersions(c.ops, request)
			ok(t, err)
			for _, version := range page.GetVersions() {
				versions = append(versions, version.GetVersion())
			}
			request.PageToken = page.GetNextPageToken()
		}
		equal(t, "the versions", []uint64{5, 4, 3, 2, 1}, versions)
	})
}

// teams returns a file of 50 queues. With a number, it renames one, favours another and adds a kind.
func teams(edition int) string {
	var text strings.Builder
	text.WriteString("preemption: {enabled: true, after: 30s, grace: 15s}\nroot:\n  policy: fair\n  queues:\n")
	for i := range 50 {
		switch {
		case edition > 0 && i == 0:
			fmt.Fprintf(&text, "    renamed%d: {formerly: t0, max: {kind%d: 1}}\n", edition, edition)
		case edition > 0 && i == 1+edition%49:
			fmt.Fprintf(&text, "    t%d: {weight: 10}\n", i)
		default:
			fmt.Fprintf(&text, "    t%d: {}\n", i)
		}
	}
	return text.String()
}

func liveHeap() int64 {
	// Pools of buffers take two collections to empty.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// busyServer keeps a full cluster turning over, with marks and holds in flight, and calls between
// once a round. It returns the metrics at the end, and how much the heap grew once it was warm.
func busyServer(t *testing.T, between func(c *cluster, round int)) (metrics map[string]float64, growth int64) {
	const nodes, cores, warmUp = 10, 100, 5
	options := server.Options{FinishedApps: 1, NodeExpiry: 24 * time.Hour, GrantExpiry: 24 * time.Hour}
	inVirtualTime(t, teams(0), options, func(_ *testing.T, c *cluster) {
		var fleet []*node
		for i := range nodes {
			fleet = append(fleet, c.join(fmt.Sprint("n", i), cores))
		}
		var apps []string
		submit := func(i int) {
			apps = append(apps, c.submitAs(c.as(config.User(fmt.Sprint("u", i%10))), job(fmt.Sprint("t", i%50), 40)))
		}
		for i := range 50 {
			submit(i)
		}
		for round := range warmUp + *planRounds {
			if round == warmUp {
				growth = -liveHeap()
			}
			c.kill(apps[0])
			apps = apps[1:]
			submit(round)
			pass(7 * time.Second)
			for _, n := range fleet {
				if news := n.news(); len(news) > 0 {
					n.report(&pb.Heartbeat{Started: launched(news), Completed: completions(pb.Outcome_OUTCOME_KILLED, killed(news)...)})
				}
			}
			between(c, round)
		}
		growth += liveHeap()
		metrics = c.scrape()
	})
	// What counts the calls themselves, or describes the process, is bound to differ.
	maps.DeleteFunc(metrics, func(series string, _ float64) bool {
		return !strings.HasPrefix(series, "heddle_") || strings.HasPrefix(series, "heddle_rpc_") ||
			strings.HasPrefix(series, "heddle_loop_") || strings.HasPrefix(series, "heddle_store_commit_")
	})
	return metrics, growth
}

// Two servers do the same work, and only one of them is asked for plans.
func TestPlansAndChecksLeaveNoTrace(t *testing.T) {
	// One snapshot of this cluster is over 100 KiB, and each round takes up to two.
	const tolerance = 512 << 10
	undisturbed, usualGrowth := busyServer(t, func(*cluster, int) {})
	foreseen := 0
	metrics, growth := busyServer(t, func(c *cluster, round int) {
		text := teams(round + 1)
		plan := c.plan(text)
		equal(c.t, "problems", nil, plan.GetProblems())
		foreseen += len(plan.GetPreemptions())
		ok(c.t, errorOf(config.Parse([]byte(text))))
		bad := []string{text + "    bad: {max: half}\n", strings.Replace(teams(0), "t7: {}", "t7: {queues: {a: {}}}", 1)}[round%2]
		equal(c.t, "problems", 1, len(c.plan(bad).GetProblems()))
	})
	equal(t, "the metrics", undisturbed, metrics)
	preempted := metrics[`heddle_queue_containers_preempted_total{queue="root"}`]
	t.Logf("%d rounds: %d series alike; %.0f containers granted, %.0f preempted and %d preemptions foreseen; the heap grew by %d KiB, and by %d KiB without plans",
		*planRounds, len(metrics), metrics[`heddle_queue_containers_allocated_total{queue="root"}`], preempted, foreseen, growth>>10, usualGrowth>>10)
	if foreseen == 0 || preempted == 0 || growth-usualGrowth > tolerance {
		t.Error("the server was not busy, or plans left memory behind")
	}
}
