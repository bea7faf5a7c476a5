package metrics_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

const second = model.Time(time.Second)

// tree is root, with a parent eng over the leaf etl, and the leaf ops. Ann has an account in each.
type tree struct {
	root, eng, etl, ops metrics.QueueMetrics
	ann                 map[*metrics.QueueMetrics]*metrics.UserMetrics
}

func newTree() *tree {
	tr := &tree{ann: map[*metrics.QueueMetrics]*metrics.UserMetrics{}}
	for _, link := range tr.links(&tr.eng) {
		link.Queue.Init(link.Parent, 0)
		tr.ann[link.Queue] = &metrics.UserMetrics{}
		link.Queue.AddUser("ann", tr.ann[link.Queue])
	}
	return tr
}

func (tr *tree) links(parentOfETL *metrics.QueueMetrics) []metrics.Link {
	return []metrics.Link{{Queue: &tr.root}, {Queue: &tr.eng, Parent: &tr.root}, {Queue: &tr.ops, Parent: &tr.root}, {Queue: &tr.etl, Parent: parentOfETL}}
}

// start has an app in etl ask for three containers of 2 units, and run one from the time 0.
func (tr *tree) start() (*metrics.AppMetrics, metrics.Container) {
	app, size := metrics.NewApp(), &resource.Vector{2}
	c := metrics.Container{Size: size, Cost: size, Locality: metrics.RackLocal}
	app.AddPending(size, 3)
	app.Enter(0, &tr.etl, "ann")
	app.Allocate(0, c)
	app.SetRunning(true)
	return &app, c
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func running() metrics.Gauges {
	return metrics.Gauges{AppsRunning: 1, PendingContainers: 2, AllocatedContainers: 1, Allocated: resource.Vector{2}, Pending: resource.Vector{4}}
}

func TestAnAllocationRollsUpThroughUserQueueAndAncestors(t *testing.T) {
	tr := newTree()
	app, _ := tr.start()
	expect(t, "the app", app.Gauges(), running())
	for _, q := range []*metrics.QueueMetrics{&tr.etl, &tr.eng, &tr.root} {
		expect(t, "a queue", q.Gauges(), running())
		expect(t, "its user", tr.ann[q].Gauges(), running())
		expect(t, "its rack-local grants", q.History(0).Grants[metrics.RackLocal], 1)
	}
	expect(t, "the other leaf", tr.ops.Gauges(), metrics.Gauges{})
}

func TestUndoLeavesNoTrace(t *testing.T) {
	tr := newTree()
	app, c := tr.start()
	counters, history := tr.root.Counters(), tr.root.History(0)
	app.Allocate(0, c)
	app.Undo(c)
	expect(t, "gauges", tr.root.Gauges(), running())
	expect(t, "counters", tr.root.Counters(), counters)
	expect(t, "history", tr.root.History(0), history)
}

func TestResourceSecondsRunFromAllocateToRelease(t *testing.T) {
	tr := newTree()
	app, c := tr.start()
	app.Release(10*second, c.Cost)
	expect(t, "used", new(tr.root.History(60*second)).Used.Seconds(), vec.Portion{20})
	expect(t, "counters", tr.ann[&tr.root].Counters(), model.Counters{ContainersAllocated: 1, ContainersReleased: 1})
}

func TestAvailableIsWhatHasYetToReachTheCeiling(t *testing.T) {
	tr := newTree()
	tr.start()
	for ceiling, want := range map[float64]float64{5: 3, 1: 0} {
		var usage model.Usage
		tr.etl.Report(&usage, vec.Units{1}, &vec.Portion{ceiling})
		expect(t, "available", usage.Available[0], want)
	}
}

func TestAMarkIsDeductedOnlyFromWhatIsKept(t *testing.T) {
	tr := newTree()
	app, c := tr.start()
	app.AddPreemption(metrics.Preemption{Marked: *c.Cost, Claims: 2, Claimed: resource.Vector{4}})
	expect(t, "allocated, kept and expected", [3]resource.Vector{*tr.root.Allocated(), tr.root.Kept(), tr.root.Expected()}, [3]resource.Vector{{2}, {}, {4}})
}

func TestAnAppThatMovesTakesItsGaugesAndLeavesItsCounters(t *testing.T) {
	tr := newTree()
	app, _ := tr.start()
	app.Leave(5 * second)
	app.Enter(5*second, &tr.ops, "ann")
	expect(t, "the old parent", tr.eng.Gauges(), metrics.Gauges{})
	expect(t, "the new leaf", tr.ops.Gauges(), running())
	expect(t, "grants, old and new", [2]uint64{tr.eng.Counters().ContainersAllocated, tr.ops.Counters().ContainersAllocated}, [2]uint64{1, 0})
	expect(t, "seconds, old and new", [2]float64{tr.eng.History(8 * second).Used[0].Seconds(), tr.ops.History(8 * second).Used[0].Seconds()}, [2]float64{10, 6})
}

func TestAQueueThatMovesAndReturnsIsCountedOnce(t *testing.T) {
	tr := newTree()
	app, c := tr.start()
	metrics.Reparent(0, tr.links(&tr.ops))
	expect(t, "the old parent", tr.eng.Gauges(), metrics.Gauges{})
	expect(t, "the new parent's user", tr.ann[&tr.ops].Gauges(), running())
	app.Allocate(0, c)
	metrics.Reparent(0, tr.links(&tr.eng))
	for _, q := range []*metrics.QueueMetrics{&tr.root, &tr.eng, &tr.ops} {
		expect(t, "grants", [2]uint64{q.Counters().ContainersAllocated, tr.ann[q].Counters().ContainersAllocated}, [2]uint64{2, 2})
	}
}
