package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// A holder that is planned again soon looks at fewer nodes, and those must include its own.
func TestABoundIsKeptAmongManyContainers(t *testing.T) {
	r := newRig(t, "root: {}")
	for i := range 40 {
		r.do(r.addNode(fmt.Sprint("n-", i), "cpu=64"))
	}
	r.submit("long, tasks: [{count: 2520, tasksPerNode: 63, resources: {cpu: 1}, timeout: 10h}]")
	for i, count := range []int{20, 19, 1} {
		r.submit(fmt.Sprintf("short-%d, tasks: [{count: %d, resources: {cpu: 1}, timeout: %ds}]", i, count, 598+i))
	}
	r.wait(10 * time.Second)
	r.submit("gang, gang: true, tasks: [{count: 40, resources: {cpu: 1}, timeout: 1h}]")
	r.submit("filler, tasks: [{count: 100, resources: {cpu: 1}, timeout: 5h}]")
	r.wait(time.Minute)
	start := r.explain("gang").Start
	r.equal("the start", []any{start.At.Sub(0), start.Bound}, []any{10 * time.Minute, true})
	r.wait(9 * time.Minute)
	r.counts("gang", model.TaskCounts{Running: 40})
}

func TestAJobOfManyGroupsKeepsItsPlaceInAnExplanation(t *testing.T) {
	r := newRig(t, "root: {policy: fair}", "cpu=4")
	r.submit("large, tasks: [" + strings.Repeat("{count: 10, resources: {cpu: 1}, timeout: 1h}, ", 20) + "]")
	r.submit(cpuJob("small", 1, 0.5))
	e := r.explain("small")
	r.equal("those ahead, and the start", []any{e.AheadCount, e.Start.At.Sub(0)}, []any{0, time.Hour})
}

func TestAnotherLeafsFailingClaimDoesNotStopALargeLeafsOwn(t *testing.T) {
	r := newRig(t, "{root: {queues: {a: {policy: fair}, b: {}, p: {preemption: {protected: true}}}}, holds: {enabled: false}, preemption: {enabled: true}}")
	for i := range 60 {
		r.do(r.addNode(fmt.Sprint("n-", i), "cpu=101"))
	}
	r.submit("pin, queue: p, tasks: [{count: 60, tasksPerNode: 1, resources: {cpu: 1}}]")
	for i := range 5000 {
		r.admit(r.read(cpuJob(fmt.Sprintf("s%d, queue: a", i), 1, 1)))
	}
	r.turn()
	r.submit(cpuJob("hog, queue: a", 1000, 1), cpuJob("rival, queue: b", 1, 101))
	r.wait(30100 * time.Millisecond)
	r.submit(cpuJob("late, queue: a", 1, 1))
	r.wait(46 * time.Second)
	r.counts("late", model.TaskCounts{Running: 1})
}

func TestAdviceOnADrainCountsTheWaitForRoom(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=8")
	r.submit("first, tasks: [{resources: {cpu: 8}, timeout: 10m}]")
	r.do(r.Drain("n-1", model.Drain{At: r.now.Add(15 * time.Minute)}))
	for _, timeout := range []string{"8m", "8h"} {
		r.submit(fmt.Sprintf("job-%s, tasks: [{resources: {cpu: 1}, timeout: %[1]s}]", timeout))
		e := r.explain("job-" + timeout)
		r.equal("the reason", e.Reason, model.NodesUnavailable)
		r.mentions(e.Remedies[0].Text, "timeout under 5m")
	}
}

func TestAdviceNamesTheNodeOfTheEstimatedStart(t *testing.T) {
	r := newRig(t, "{root: {}, holds: {enabled: false}}", "cpu=4", "cpu=4")
	r.submit("sooner, tasks: [{resources: {cpu: 4}, timeout: 10m}]", "later, tasks: [{resources: {cpu: 3}, timeout: 1h}]")
	r.submit(cpuJob("waiting", 1, 2))
	e := r.explain("waiting")
	r.equal("what it waits for", e.Start.WaitsFor, r.ids["sooner"])
	r.mentions(e.Remedies[len(e.Remedies)-1].Text, "2 cpu to come free on n-1")
}

func TestAClaimThatFindsNoVictimInALargeLeafLetsTheSchedulerRest(t *testing.T) {
	for _, claimant := range []string{"a", "b"} {
		r := newRig(t, "{root: {queues: {a: {policy: fair, preemption: {minRuntime: 10h}}, b: {}}}, preemption: {enabled: true}}", "cpu=5000")
		r.submit(cpuJob("first, queue: a", 2500, 1))
		for i := range 2500 {
			r.admit(r.read(cpuJob(fmt.Sprintf("app-%d, queue: a", i), 1, 1)))
		}
		r.turn()
		r.submit(cpuJob("late, queue: "+claimant, 1, 1))
		r.wait(time.Minute)
		if next, ok := r.NextDeadline(); ok && next.Sub(r.now) < time.Second {
			t.Errorf("with a claimant in %s, the next turn is due in %s", claimant, next.Sub(r.now))
		}
	}
}

func TestTwoLargeLeavesDoNotWakeEachOther(t *testing.T) {
	const leaf = "{policy: fair, preemption: {minRuntime: 10h}}"
	r := newRig(t, "{root: {queues: {a: "+leaf+", b: "+leaf+"}}, preemption: {enabled: true}}", "cpu=16000")
	for _, queue := range []string{"a", "b"} {
		r.admit(r.read(cpuJob("first-"+queue+", queue: "+queue, 2000, 1)))
		for i := range 6000 {
			r.admit(r.read(cpuJob(fmt.Sprintf("%s-%d, queue: %[1]s", queue, i), 1, 1)))
		}
	}
	r.turn()
	r.submit(cpuJob("late-a, queue: a", 1, 1))
	r.wait(150 * time.Millisecond)
	r.submit(cpuJob("late-b, queue: b", 1, 1))
	r.wait(time.Minute)
	if next, ok := r.NextDeadline(); ok && next.Sub(r.now) < time.Second {
		t.Errorf("the next turn is due in %s", next.Sub(r.now))
	}
}
