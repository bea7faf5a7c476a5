package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// drive admits a driven app called a, with no master.
func (r *rig) drive(queue string) model.AppID {
	r.t.Helper()
	return r.admit(model.Caller{User: "ana"}, &model.Job{Name: "a", Queue: queue, Driven: true}).ID
}

// ask states how many 1-cpu containers app a wants in all.
func (r *rig) ask(total int) {
	r.t.Helper()
	_, err := r.SetAsks(r.ids["a"], []model.Ask{{Name: "worker", Total: total, Shape: model.Shape{Resources: r.list("cpu=1")}}})
	r.do(err)
}

func TestTotalCountsEveryContainerButThoseLost(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=3")
	id := r.drive("")
	r.ask(5)
	r.ask(5)
	r.counts("a", model.TaskCounts{Running: 3, Pending: 2})
	r.do(r.Release(id, r.containers("a")[0].ID))
	r.ask(5)
	r.counts("a", model.TaskCounts{Running: 3, Pending: 1})
	r.ask(0)
	r.counts("a", model.TaskCounts{Running: 3})
	r.ask(4)
	r.do(r.RemoveNode("n-1"))
	r.counts("a", model.TaskCounts{Pending: 3})

	_, err := r.SetAsks(id, []model.Ask{{Name: "worker", Total: 9, Shape: model.Shape{Resources: r.list("cpu=2")}}})
	r.refused(err, model.Conflict, "asks[0]", "another shape")
	r.counts("a", model.TaskCounts{Pending: 3})
}

func TestGrantIsAllocatedUntilItExpires(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	id := r.drive("")
	r.ask(2)
	grants := r.containers("a")
	_, err := r.Launch(id, grants[0].ID, &model.Process{})
	r.must(err)
	r.Started(grants[0].Node, grants[0].ID)
	r.wait(10*time.Minute - 1)
	r.equal("allocated", r.queue("root").AllocatedContainers, 2)
	r.wait(1)
	r.counts("a", model.TaskCounts{Running: 1})
	_, err = r.Launch(id, grants[1].ID, &model.Process{})
	r.refused(err, model.NotFound, "container")
}

func TestFinishingGivesBackGrantsThatWereNeverLaunched(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	id := r.drive("")
	r.ask(6)
	r.do(r.Finish(id, model.AppSucceeded, ""))
	root := r.queue("root")
	r.equal("allocated and pending", []model.Figures{root.Allocated, root.Pending}, []model.Figures{{}, {}})
}

func TestAsksWaitForTheMasterAndTheAppEndsWithIt(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	r.submit(cpuJob("other", 1, 3), "a, master: {resources: {cpu: 2}}")
	r.ask(1)
	r.counts("a", model.TaskCounts{Pending: 2})
	r.complete("other", 1, model.Succeeded)
	r.counts("a", model.TaskCounts{Running: 2})
	r.complete("a", 1, model.Failed)
	r.equal("state", r.app("a").State, model.AppFailed)
	r.equal("allocated", r.queue("root").Allocated, model.Figures{})
}

func TestHeadroomIsTheTightestLimitAndNeverNegative(t *testing.T) {
	const file = "root: {queues: {eng: {max: 50%, queues: {web: {users: {max: {memory: 3Gi}}}, ml: {}}}, ads: {}}}"
	r := newRig(t, file, "cpu=10,memory=8Gi", "cpu=10,memory=8Gi")
	id := r.drive("web")
	headroom := func(cpu, memoryGi float64) {
		t.Helper()
		list, _ := r.Headroom(id)
		r.equal("headroom", []float64{float64(list["cpu"]) / 1000, float64(list["memory"]) / (1 << 30)}, []float64{cpu, memoryGi})
	}
	headroom(10, 3)
	r.ask(2)
	r.submit(cpuJob("sibling, queue: ml", 5, 1))
	headroom(3, 3)
	r.submit(cpuJob("stranger, queue: ads", 12, 1))
	headroom(1, 3)

	// The parent's max falls to 5, under the 7 that it holds on the other node.
	idle := model.NodeID("n-1")
	if r.containers("a")[0].Node == idle {
		idle = "n-2"
	}
	r.do(r.RemoveNode(idle))
	headroom(0, 3)
	r.equal("allocated and available cpu", []float64{r.queue("eng").Allocated[0], r.queue("eng").Available[0]}, []float64{7, 0})
}

func TestMaxContainerIsCheckedAgainWhenATotalGrows(t *testing.T) {
	r := newRig(t, "root: {queues: {big: {}, small: {maxContainer: {cpu: 1}}}}", "cpu=8")
	id := r.admit(operator, &model.Job{Queue: "big", Driven: true}).ID
	ask := model.Ask{Name: "work", Shape: model.Shape{Resources: r.list("cpu=8")}}
	_, err := r.SetAsks(id, []model.Ask{ask})
	r.do(err)
	_, err = r.Move(operator, id, "small")
	r.do(err)

	ask.Total = 1
	_, err = r.SetAsks(id, []model.Ask{ask})
	r.refused(err, model.Invalid, "asks[0].resources.cpu", "maxContainer", "root.small")
}

func TestAHoldDoesNotStarveTheAppWhoseMasterItWaitsFor(t *testing.T) {
	for _, queue := range []string{"a", "b"} {
		r := newRig(t, "root: {queues: {a: {guarantee: 95%}, b: {guarantee: 5%}}}", "cpu=4", "cpu=4", "cpu=4", "cpu=4")
		master := &model.TaskGroup{Shape: model.Shape{Resources: r.list("cpu=1")}}
		id := r.admit(operator, &model.Job{Name: "driven", Queue: queue, Driven: true, Master: master}).ID
		r.turn()
		r.submit(cpuJob("gang, queue: a, gang: true", 16, 1))
		r.wait(2 * time.Minute)
		_, err := r.SetAsks(id, []model.Ask{{Name: "work", Total: 1, Shape: master.Shape}})
		r.do(err)
		r.wait(time.Minute)
		r.counts("driven", model.TaskCounts{Running: 2})
		r.do(r.Finish(id, model.AppSucceeded, ""))
		r.counts("gang", model.TaskCounts{Running: 16})
	}
}

// A gang that needs the whole cluster waits for the master, whose app waits for one more container.
func TestAnAppThatAGangWaitsForIsServedWhateverStandsBeforeIt(t *testing.T) {
	for _, file := range []string{"root: {}", "root: {policy: fair}", "root: {strict: true}", "root: {policy: fair, strict: true}"} {
		r := newRig(t, file, "cpu=4", "cpu=4")
		one := model.Shape{Resources: r.list("cpu=1")}
		r.admit(operator, &model.Job{Name: "driven", Driven: true, Master: &model.TaskGroup{Shape: one}})
		r.turn()
		r.submit(cpuJob("gang, gang: true, priority: 1", 8, 1))
		r.wait(2 * time.Minute)
		r.admit(operator, &model.Job{Name: "other", Driven: true, Priority: 1})
		for _, name := range []string{"driven", "other"} {
			_, err := r.SetAsks(r.ids[name], []model.Ask{{Name: "work", Total: 1, Shape: one}})
			r.do(err)
		}

		r.wait(time.Minute)
		r.equal("containers under "+file, r.app("driven").Running, 2)
	}
}

func TestFinishedAsksAreFreed(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=1")
	id := r.drive("")
	state := func(name string, total int) error {
		_, err := r.SetAsks(id, []model.Ask{{Name: name, Total: total, Shape: model.Shape{Resources: r.list("cpu=1")}}})
		r.Schedule(1000)
		return err
	}
	const stages = 2*model.MaxGroupsPerApp + 500
	for stage := range stages {
		r.must(state(fmt.Sprint("stage-", stage), 1))
		c := r.containers("a")[0]
		_, err := r.Launch(id, c.ID, &model.Process{})
		r.must(err)
		r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
	}
	if listed := len(r.app("a").Groups); listed > model.MaxGroupsPerApp || listed+len(r.FreedAsks(id)) != stages {
		t.Errorf("%d asks are listed and %d freed, of %d", listed, len(r.FreedAsks(id)), stages)
	}

	restored, err := scheduler.Restore(r.Snapshot(), scheduler.Options{Epoch: 2})
	r.must(err)
	r.Scheduler = restored
	r.do(state("stage-0", 1))
	r.counts("a", model.TaskCounts{Succeeded: stages})
	r.do(state("stage-0", 3))
	r.counts("a", model.TaskCounts{Succeeded: stages, Running: 1, Pending: 1})

	for i := range model.MaxGroupsPerApp - 1 {
		r.must(state(fmt.Sprint("waiting-", i), 1))
	}
	r.refused(state("one-more", 1), model.Exhausted, "asks", "run or wait")
	r.refused(state("stage-1", 2), model.Exhausted, "asks", "run or wait")
	r.turn()
}
