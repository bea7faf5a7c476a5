package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// stepsToRest counts the calls of Schedule, with the least budget, until it has nothing more to do.
func (r *rig) stepsToRest() (steps int) {
	for r.Schedule(1) {
		steps++
	}
	r.turn()
	return steps
}

func TestAReleaseDoesNotTryEverySizeThatWaits(t *testing.T) {
	steps := map[int]int{}
	for _, sizes := range []int{300, 3000} {
		r := newRig(t, "root: {}", "cpu=8,memory=64Gi,gpu=2", "cpu=8,memory=64Gi")
		r.submit("busy, tasks: [{count: 2, resources: {cpu: 1, gpu: 1}}]")
		for i := range sizes {
			r.admit(r.read(fmt.Sprintf("size-%d, tasks: [{resources: {cpu: 1, memory: %dMi, gpu: 1}}]", i, 1024+i)))
		}
		r.turn()
		c := r.containers("busy")[0]
		r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
		steps[sizes] = r.stepsToRest()
		r.counts("size-0", model.TaskCounts{Running: 1})
	}
	if steps[3000] > steps[300] {
		t.Errorf("steps for so many sizes: %v", steps)
	}
}

func TestALargeAppIsEndedOverSeveralTurns(t *testing.T) {
	r := newRig(t, "root: {queues: {a: {}, b: {}}}", "cpu=5000", "cpu=5000")
	r.submit(cpuJob("large, queue: a", 12_000, 1), cpuJob("other, queue: b", 1, 1))
	r.equal("containers by node", r.app("large").Nodes, map[model.NodeID]int{"n-1": 5000, "n-2": 5000})
	r.must(r.Kill(operator, r.ids["large"], ""))

	r.Schedule(100)
	if running := r.app("large").Running; running < 9900 || running == 10_000 {
		t.Errorf("after one short turn, %d of 10,000 tasks run", running)
	}
	r.equal("other tasks that run meanwhile", r.app("other").Running, 1)
	r.equal("problems half way", len(r.Audit().Problems), 0)
	c := r.containers("large")[0]
	r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Lost})

	_, err := r.Move(operator, r.ids["large"], "b")
	r.refused(err, model.Conflict, "", "is ending")

	restored, err := scheduler.Restore(r.Snapshot(), scheduler.Options{Epoch: 2})
	r.must(err)
	for restored.Schedule(1000) {
	}
	r.equal("the end after a restart", restored.TakeOutput().Finished[0].State, model.AppKilled)

	r.turn()
	large := r.app("large")
	r.equal("the end", []any{large.State, large.Message, large.Running}, []any{model.AppKilled, "killed by operator", 0})
	r.equal("containers ever granted", r.queue("a").ContainersAllocated, uint64(10_000))
}

func TestALongBacklogUnderALimitIsNoDemand(t *testing.T) {
	for _, limit := range []string{"max: {cpu: 10}", "users: {max: {cpu: 10}}", "maxRunningApps: 10"} {
		r := newRig(t, "root: {policy: fair, queues: {a: {"+limit+"}, b: {}}}", "cpu=100")
		for i := range 3000 {
			r.admit(r.read(cpuJob(fmt.Sprintf("app-%d, queue: a", i), 1, 1)))
		}
		r.submit(cpuJob("other, queue: b", 200, 1))
		if entitled := r.queue("b").Entitlement[0]; entitled < 80 || entitled > 90 {
			t.Errorf("beside %s, the other queue is entitled to %g of 100 cpu", limit, entitled)
		}
	}
}

func TestAnAppGetsItsShareOfALeafOfThousands(t *testing.T) {
	r := newRig(t, "{root: {policy: fair}, preemption: {enabled: true}}", "cpu=6000")
	r.submit(cpuJob("first", 3000, 1))
	for i := range 3000 {
		r.admit(r.read(cpuJob(fmt.Sprint("app-", i), 1, 1)))
	}
	r.turn()
	r.submit(cpuJob("late", 1, 1))
	r.wait(46 * time.Second)
	r.equal("late tasks that run, and first's preempted", []int{r.app("late").Running, r.app("first").Preempted}, []int{1, 1})
}
