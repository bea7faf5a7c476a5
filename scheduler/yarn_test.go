package scheduler_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// These are the cases from Hadoop's tests that a scenario cannot express. The others are in
// scenarios/yarn, and docs/coming-from-yarn.md says why some answers differ.

const yarnGi = 1 << 30

// yarnCluster schedules and audits after every command.
type yarnCluster struct {
	t        *testing.T
	core     *scheduler.Scheduler
	now      model.Time
	observed []model.Receipt
}

func yarnMust[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func yarnShape(resources string) model.Shape {
	return model.Shape{Resources: yarnMust(resource.ParseList(resources))}
}

// yarnStart makes a cluster with nodes of the given sizes, named n0, n1 and so on.
func yarnStart(t *testing.T, queues string, nodes ...string) *yarnCluster {
	t.Helper()
	c := &yarnCluster{t: t, core: yarnMust(scheduler.New(yarnMust(config.Parse([]byte(queues))), scheduler.Options{}, 0))}
	for i, size := range nodes {
		c.addNode(model.NodeID(fmt.Sprintf("n%d", i)), "", size)
	}
	return c
}

func (c *yarnCluster) settle(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
	for more := true; more; {
		more = c.core.Schedule(1000)
	}
	c.observed = append(c.observed, c.core.TakeOutput().Observed...)
	if problems := c.core.Audit().Problems; len(problems) > 0 {
		c.t.Fatalf("audit: %q", problems)
	}
}

func (c *yarnCluster) wait(d time.Duration) {
	c.t.Helper()
	for end := c.now.Add(d); c.now < end; {
		c.now = c.now.Add(time.Second)
		c.core.Advance(c.now)
		c.settle(nil)
	}
}

func (c *yarnCluster) addNode(id model.NodeID, rack model.Rack, size string) {
	c.t.Helper()
	c.settle(c.core.AddNode(model.NodeSpec{ID: id, Rack: rack, Resources: yarnShape(size).Resources, Workload: model.AnyWorkload}))
}

func (c *yarnCluster) reload(queues string) {
	c.t.Helper()
	_, err := c.core.Reload(yarnMust(config.Parse([]byte(queues))))
	c.settle(err)
}

// submit admits a driven app, with a master of the given size unless that is empty.
func (c *yarnCluster) submit(user config.User, queue, master string) model.AppID {
	c.t.Helper()
	job := &model.Job{Queue: queue, Driven: true}
	if master != "" {
		job.Master = &model.TaskGroup{Name: "master", Shape: yarnShape(master)}
	}
	admission, err := c.core.Submit(model.Caller{User: user}, job)
	c.settle(err)
	return admission.ID
}

func (c *yarnCluster) ask(id model.AppID, total int, size string) model.AppID {
	c.t.Helper()
	_, err := c.core.SetAsks(id, []model.Ask{{Name: "worker", Total: total, Shape: yarnShape(size)}})
	c.settle(err)
	return id
}

func (c *yarnCluster) finish(id model.AppID) {
	c.t.Helper()
	c.settle(c.core.Finish(id, model.AppSucceeded, ""))
}

func (c *yarnCluster) app(id model.AppID) model.AppStatus {
	c.t.Helper()
	status, ok := c.core.App(id)
	if !ok {
		c.t.Fatalf("%s has ended", id)
	}
	return status
}

func (c *yarnCluster) queue(path config.Path) model.QueueStatus {
	c.t.Helper()
	queues := c.core.Totals().Queues
	i := slices.IndexFunc(queues, func(q model.QueueStatus) bool { return q.Path == path })
	if i < 0 {
		c.t.Fatalf("there is no %s", path)
	}
	return queues[i]
}

func (c *yarnCluster) wantApps(path config.Path, running, pending int) {
	c.t.Helper()
	if q := c.queue(path); q.AppsRunning != running || q.AppsPending != pending {
		c.t.Errorf("%s has %d apps running and %d pending, want %d and %d", path, q.AppsRunning, q.AppsPending, running, pending)
	}
}

// wantGi allows for limits being whole bytes.
func (c *yarnCluster) wantGi(what string, bytes, gi float64) {
	c.t.Helper()
	if math.Abs(bytes-gi*yarnGi) > 1 {
		c.t.Errorf("%s is %vGi, want %vGi", what, bytes/yarnGi, gi)
	}
}

func (c *yarnCluster) wantHeadroom(gi float64, ids ...model.AppID) {
	c.t.Helper()
	for _, id := range ids {
		room, ok := c.core.Headroom(id)
		if !ok {
			c.t.Fatalf("%s has ended", id)
		}
		c.wantGi(fmt.Sprintf("the headroom of %s", id), float64(room[resource.Memory]), gi)
	}
}

// wantMarked checks how many of the apps' workers and masters are marked.
func (c *yarnCluster) wantMarked(ids []model.AppID, workers, masters []int) {
	c.t.Helper()
	got := map[string][]int{}
	for _, id := range ids {
		for _, group := range c.app(id).Groups {
			got[group.Name] = append(got[group.Name], group.Marked)
		}
	}
	if !slices.Equal(got["worker"], workers) || !slices.Equal(got["master"], masters) {
		c.t.Errorf("marked workers %v and masters %v, want %v and %v", got["worker"], got["master"], workers, masters)
	}
}

// TestFairScheduler.testComputeMaxAMResource. The weighted queue's limit is YARN's. For a queue
// with no share, YARN falls back on its max or on the free space; here it gets one master.
func TestYARNMastersTakeHalfTheShare(t *testing.T) {
	c := yarnStart(t, `root: {policy: fair, queues: {capped: {weight: 0, max: {cpu: 4, memory: 4Gi}}, open: {weight: 0}, weighted: {}}}`,
		"cpu=20,memory=20Gi")
	for _, queue := range []string{"capped", "open", "weighted"} {
		for range 11 {
			c.submit("u0", queue, "cpu=1,memory=1Gi")
		}
	}
	c.wantApps("root.capped", 1, 10)
	c.wantApps("root.open", 1, 10)
	c.wantApps("root.weighted", 10, 1)
}

// TestApplicationLimits.testLimitsComputation and TestLeafQueue.testInitializeQueue. YARN takes the
// fraction of the queue's max, and rounds up; here it is of the share.
func TestYARNMasterLimitFollowsTheShare(t *testing.T) {
	for _, test := range []struct {
		cluster, leaf    string
		shareGi, limitGi float64
	}{
		{"1600Gi", "guarantee: 10%, maxMasterShare: 10%", 160, 16},              // YARN: 160
		{"1920Gi", "guarantee: 10%, maxMasterShare: 10%", 192, 19.2},            // YARN: 192
		{"1600Gi", "guarantee: 10%, maxMasterShare: 50%", 160, 80},              // YARN: 800
		{"50Gi", "guarantee: 8.5%, max: 20%, maxMasterShare: 10%", 4.25, 0.425}, // YARN: 1
		{"50Gi", "guarantee: 80%, max: 99%, maxMasterShare: 10%", 40, 4},        // YARN: 5
	} {
		t.Run(test.cluster+" "+test.leaf, func(t *testing.T) {
			c := yarnStart(t, "root: {queues: {a: {"+test.leaf+"}, rest: {}}}", "memory="+test.cluster)
			totals := c.core.Totals()
			available := c.queue("root.a").Available
			c.wantGi("available", totals.Amounts(&available)[resource.Memory], test.shareGi)

			c.submit("u0", "a", "memory=1Gi")
			why := yarnMust(c.core.Explain(c.submit("u0", "a", fmt.Sprintf("memory=%.0fGi", math.Ceil(test.limitGi)))))
			if why.Reason != model.MasterLimit || why.Limit == nil {
				t.Fatalf("the second master: got %q (%s), want %q", why.Reason, why.Message, model.MasterLimit)
			}
			c.wantGi("the limit", why.Limit.Value, test.limitGi)
		})
	}
}

// A tenth of the cluster for masters, as in TestApplicationLimits.
const yarnMasterQueues = `root: {queues: {a: {guarantee: 10%, maxMasterShare: 100%, users: {minShare: 50%, max: 5x}}, rest: {}}}`

// TestApplicationLimits.testAMResourceLimit. YARN also limits each user's masters, and keeps the
// fourth app waiting; here only the queue's 8Gi binds.
func TestYARNMasterLimitIsPerQueue(t *testing.T) {
	c := yarnStart(t, yarnMasterQueues, "memory=80Gi")
	c.submit("u0", "a", "memory=2Gi")
	c.submit("u0", "a", "memory=2Gi")
	third := c.submit("u1", "a", "memory=2Gi")
	c.wantApps("root.a", 3, 0)
	c.submit("u1", "a", "memory=2Gi")
	c.wantApps("root.a", 4, 0)
	c.submit("u1", "a", "memory=2Gi")
	c.wantApps("root.a", 4, 1)
	c.finish(third)
	c.wantApps("root.a", 4, 0)
}

// TestApplicationLimits.testActiveApplicationLimits. YARN keeps u0 to 8 of the 16 GB, so u1's
// master starts; here u0 holds 12Gi, and u1 waits.
func TestYARNOneUserMayUseTheMasterLimit(t *testing.T) {
	c := yarnStart(t, yarnMasterQueues, "memory=160Gi")
	first := c.submit("u0", "a", "memory=4Gi")
	c.submit("u0", "a", "memory=4Gi")
	c.submit("u0", "a", "memory=4Gi")
	c.wantApps("root.a", 3, 0)
	c.finish(first)
	c.wantApps("root.a", 2, 0)
	c.submit("u0", "a", "memory=4Gi")
	c.wantApps("root.a", 3, 0)
	c.submit("u1", "a", "memory=8Gi")
	c.wantApps("root.a", 3, 1)
}

// TestLeafQueue.testComputeUserLimitAndSetHeadroom. The user's limit is 80% of 16Gi, or 12.8Gi.
func TestYARNHeadroom(t *testing.T) {
	t.Run("is the lesser of the limit and the free space", func(t *testing.T) {
		c := yarnStart(t, `root: {queues: {b: {guarantee: 80%, users: {max: 1x}}, rest: {}}}`, "memory=8Gi", "memory=8Gi")
		first := c.ask(c.submit("u0", "b", ""), 1, "memory=4Gi")
		c.wantHeadroom(8.8, first) // YARN rounds up to 9.
		second := c.ask(c.submit("u1", "b", ""), 1, "memory=4Gi")
		c.wantHeadroom(8, first, second)
	})
	t.Run("is not bound by minShare", func(t *testing.T) {
		c := yarnStart(t, `root: {queues: {b: {guarantee: 80%, users: {minShare: 50%, max: 1x}}, rest: {}}}`, "memory=8Gi", "memory=8Gi")
		first := c.ask(c.submit("u0", "b", ""), 1, "memory=2Gi")
		second := c.ask(c.submit("u1", "b", ""), 1, "memory=2Gi")
		c.wantHeadroom(10.8, first, second) // YARN has 5: half the guarantee, rounded up, less 2.
	})
}

// TestLeafQueue.testHeadroomWithMaxCap. The user's limit is 2 x 8.5% of 16Gi, or 2.72Gi. YARN rounds
// that up to 3, and grants the second app a container.
func TestYARNHeadroomUnderALoweredMax(t *testing.T) {
	const queues = `root: {queues: {a: {guarantee: 8.5%%, max: %s, users: {minShare: 50%%, max: 2x}}, rest: {}}}`
	c := yarnStart(t, fmt.Sprintf(queues, "100%"), "memory=8Gi", "memory=8Gi")
	first := c.ask(c.submit("u0", "a", ""), 1, "memory=2Gi")
	second := c.ask(c.submit("u0", "a", ""), 2, "memory=1Gi")
	c.wantHeadroom(0.72, first, second)
	c.wantApps("root.a", 1, 1)

	c.reload(fmt.Sprintf(queues, "10%"))
	other := c.ask(c.submit("u1", "a", ""), 1, "memory=1Gi")
	c.ask(second, 0, "memory=1Gi")
	c.wantHeadroom(0, first, second, other)
	c.wantGi("what the first app keeps", c.app(first).Resources.Allocated[resource.Memory], 2)
	if got := c.app(other).Reason; got != model.QueueMax {
		t.Errorf("u1 waits for %q, want %q", got, model.QueueMax)
	}
}

// TestLeafQueue.testUserHeadroomMultiApp, with its numbers.
func TestYARNHeadroomIsSharedByAUsersApps(t *testing.T) {
	c := yarnStart(t, `root: {queues: {a: {guarantee: 8.5%, users: {max: {memory: 3Gi}}}, rest: {}}}`, "memory=16Gi", "memory=16Gi")
	first, second, other := c.submit("u0", "a", ""), c.submit("u0", "a", ""), c.submit("u1", "a", "")
	c.ask(first, 1, "memory=1Gi")
	c.wantHeadroom(2, first, second)
	c.wantHeadroom(3, other)
	c.ask(second, 1, "memory=1Gi")
	c.wantHeadroom(1, first, second)
	c.wantHeadroom(3, other)
	c.settle(c.core.Release(first, c.core.AppContainers(first)[0].ID))
	c.wantHeadroom(2, first, second)
}

// TestFairSchedulerPreemption.testPreemptionSelectNonAMContainer, with its numbers. An app has one
// master, so four apps stand for its first.
func TestYARNPreemptionChangesNodeToSpareMasters(t *testing.T) {
	c := yarnStart(t, `{root: {policy: fair, maxMasterShare: 100%, queues: {p1: {}, p2: {}}}, preemption: {enabled: true}}`)
	var victims []model.AppID
	for _, node := range []model.NodeID{"n0", "n1"} {
		c.addNode(node, "", "cpu=12,memory=4Gi")
		for range 2 {
			victims = append(victims, c.ask(c.submit("u0", "p1", "cpu=1,memory=1Gi"), 1, "cpu=1,memory=1Gi"))
		}
	}
	claimant := c.ask(c.submit("u1", "p2", ""), 4, "cpu=2,memory=2Gi")
	c.wait(30 * time.Second)
	c.wantMarked(victims, []int{1, 1, 1, 1}, []int{0, 0, 0, 0})
	c.wait(15 * time.Second)
	if nodes := c.app(claimant).Nodes; nodes["n0"] != 1 || nodes["n1"] != 1 {
		t.Errorf("the claimant runs on %v, want one container on each node", nodes)
	}
}

// TestProportionalCapacityPreemptionPolicy.testSkipAMContainer and
// testAMResourcePercentForSkippedAMContainers, with their numbers. Apps are listed oldest first.
func TestYARNPreemptionTakesMastersLast(t *testing.T) {
	for name, test := range map[string]struct {
		guarantee, size  int
		workers, masters []int
	}{
		"workers are enough":     {guarantee: 50, size: 1, workers: []int{0, 2, 24, 24}, masters: []int{0, 0, 0, 0}},
		"workers are not enough": {guarantee: 90, size: 5, workers: []int{4, 4, 4, 4}, masters: []int{0, 0, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			// The masters start while a has the whole cluster for its share.
			c := yarnStart(t, `root: {queues: {a: {}}}`, "cpu=100")
			size := fmt.Sprintf("cpu=%d", test.size)
			workers := 25/test.size - 1
			var victims []model.AppID
			for range 4 {
				victims = append(victims, c.ask(c.submit("u0", "a", size), workers, size))
				c.wait(time.Second)
			}
			c.ask(victims[3], workers+20/test.size, size)
			c.reload(fmt.Sprintf(`{root: {queues: {a: {}, b: {guarantee: %d%%}}}, preemption: {enabled: true}}`, test.guarantee))
			c.ask(c.submit("u1", "b", ""), test.guarantee/test.size, size)
			c.wait(30 * time.Second)
			c.wantMarked(victims, test.workers, test.masters)
		})
	}
}

// TestProportionalCapacityPreemptionPolicy.testObserveOnly. Nothing is taken, as in YARN. b would
// claim the 20 that it asks for, and c its share of 20.
func TestYARNObserveOnlyTakesNothing(t *testing.T) {
	c := yarnStart(t, `
root: {queues: {a: {guarantee: 40%}, b: {guarantee: 40%}, c: {guarantee: 20%}}}
preemption: {enabled: true, observeOnly: true}`, "cpu=100")
	a := c.ask(c.submit("u0", "a", ""), 90, "cpu=1")
	c.ask(c.submit("u0", "b", ""), 30, "cpu=1")
	c.ask(a, 100, "cpu=1")
	c.ask(c.submit("u0", "c", ""), 50, "cpu=1")
	c.wait(5 * time.Minute)

	if got, want := c.app(a).TaskCounts, (model.TaskCounts{Running: 90, Pending: 10}); got != want {
		t.Errorf("a has %+v, want %+v", got, want)
	}
	claims := map[config.Path]int{}
	for _, receipt := range c.observed {
		if claims[receipt.Claimant.Queue]++; receipt.Victim.App != a {
			t.Errorf("%s would be taken from %s", receipt.Container, receipt.Victim.Queue)
		}
	}
	if len(claims) != 2 || claims["root.b"] != 20 || claims["root.c"] != 20 {
		t.Errorf("observed claims %v, want 20 for root.b and 20 for root.c", claims)
	}
}

// TestQueueMetrics.testNodeTypeMetrics, with its numbers. YARN also keeps them for each user.
func TestYARNGrantsAreCountedByLocality(t *testing.T) {
	c := yarnStart(t, `root: {queues: {leaf: {}}}`)
	c.addNode("preferred", "r1", "cpu=1")
	c.addNode("neighbour", "r1", "cpu=1")
	c.addNode("far", "r2", "cpu=2")
	shape := yarnShape("cpu=1")
	shape.Prefer.Nodes = []model.NodeID{"preferred"}
	_, err := c.core.SetAsks(c.submit("u0", "leaf", ""), []model.Ask{{Name: "worker", Total: 4, Shape: shape}})
	c.settle(err)
	c.wait(6 * time.Second)
	for _, path := range []config.Path{"root.leaf", "root"} {
		if got := c.queue(path).Grants; got.NodeLocal != 1 || got.RackLocal != 1 || got.OffRack != 2 || got.NoPreference != 0 {
			t.Errorf("%s counts %+v, want 1 node-local, 1 rack-local and 2 off-rack", path, got)
		}
	}
}
