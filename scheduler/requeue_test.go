package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (r *rig) attempts(name string) (attempts map[int32]int32) {
	attempts = map[int32]int32{}
	for _, c := range r.containers(name) {
		attempts[c.Index] = c.Attempt
	}
	return attempts
}

func TestAGangRestartsWhole(t *testing.T) {
	for _, cause := range []model.Outcome{model.Failed, model.TimedOut, model.OutOfMemory, model.Lost, model.Rejected} {
		t.Run(string(cause), func(t *testing.T) {
			r := newRig(t, "root: {}", "cpu=3")
			r.submit("mpi, gang: true, tasks: [{count: 3, retries: 1, resources: {cpu: 1}}]")
			r.complete("mpi", 2, model.Succeeded)
			r.complete("mpi", 1, cause)
			r.wait(time.Minute) // A node that rejects a launch rests.
			r.equal("attempts", r.attempts("mpi"), map[int32]int32{0: 1, 1: 1, 2: 1})
			r.counts("mpi", model.TaskCounts{Running: 3})
			r.complete("mpi", 3, model.Succeeded)
			r.counts("mpi", model.TaskCounts{Succeeded: 3})
		})
	}
}

func TestAMemberThatSucceedsKeepsItsFailures(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=2")
	r.submit("mpi, gang: true, tasks: [{count: 2, retries: 1, resources: {cpu: 1}}]")
	r.complete("mpi", 1, model.Failed)
	r.complete("mpi", 1, model.Succeeded)
	r.complete("mpi", 1, model.Failed)
	r.equal("state after each has failed once", r.app("mpi").State, model.AppRunning)
	r.complete("mpi", 1, model.Failed)
	r.equal("state", r.app("mpi").State, model.AppFailed)
}

func TestAGangStoredWithoutItsFinishedMembersRestartsWhole(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=3")
	r.submit("mpi, gang: true, tasks: [{count: 3, retries: 1, resources: {cpu: 1}}]")
	r.complete("mpi", 2, model.Succeeded)
	snapshot := r.Snapshot()
	snapshot.Apps[0].Asks[0].Tasks = snapshot.Apps[0].Asks[0].Tasks[:1] // As format 1 has it.
	var err error
	r.Scheduler, err = scheduler.Restore(snapshot, scheduler.Options{Epoch: 2})
	r.do(err)
	r.counts("mpi", model.TaskCounts{Running: 1, Succeeded: 2})
	r.complete("mpi", 1, model.Failed)
	r.equal("attempts", r.attempts("mpi"), map[int32]int32{0: 1, 1: 1, 2: 1})
}

func TestAnInterruptedTaskThatMayNotBeRequeuedFails(t *testing.T) {
	forbid := map[string]func(*rig, *model.Job){
		"by the job": func(r *rig, job *model.Job) {
			job.NoRequeue = true
			r.admit(operator, job)
			r.turn()
		},
		"while it runs": func(r *rig, job *model.Job) {
			r.admit(operator, job)
			r.turn()
			r.must(r.ForbidRequeue(r.containers("it")[0].ID))
		},
	}
	interrupt := map[string]func(*rig){
		"its node was lost":    func(r *rig) { r.do(r.RemoveNode("n-1")) },
		"its node was drained": func(r *rig) { r.do(r.Drain("n-1", model.Drain{Deadline: new(time.Duration)})) },
		"preempted for app-2": func(r *rig) {
			r.submit(cpuJob("owner, queue: b", 1, 1))
			r.wait(time.Hour)
		},
	}
	for how, submit := range forbid {
		for cause, end := range interrupt {
			t.Run(how+", "+cause, func(t *testing.T) {
				r := newRig(t, "{root: {queues: {a: {}, b: {guarantee: 100%}}}, preemption: {enabled: true}}", "cpu=1")
				_, job := r.read("it, queue: a, tasks: [{retries: 3, resources: {cpu: 1}}]")
				submit(r, job)
				end(r)
				r.equal("state", r.app("it").State, model.AppFailed)
				r.mentions(r.app("it").Message, "may not be requeued", cause)
			})
		}
	}
}

func TestAFinishedMemberKeepsItsGangFromBeingRequeued(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=2")
	r.submit("mpi, gang: true, tasks: [{count: 2, resources: {cpu: 1}}]")
	first := r.containers("mpi")[0].ID
	r.must(r.ForbidRequeue(first))
	r.complete("mpi", 1, model.Succeeded)
	r.refused(r.ForbidRequeue(first), model.NotFound, "container")
	r.complete("mpi", 1, model.Lost)
	r.equal("state", r.app("mpi").State, model.AppFailed)
}

func TestTheMastersResultIsTheApps(t *testing.T) {
	for _, master := range []model.Exit{{Outcome: model.Succeeded}, {Outcome: model.Failed, Code: 9}} {
		r := newRig(t, "root: {}", "cpu=2")
		r.submit("sweep, master: {resources: {cpu: 1}}")
		id := r.ids["sweep"]
		_, err := r.SetAsks(id, []model.Ask{{Name: "worker", Total: 1, Shape: model.Shape{Resources: r.list("cpu=1")}}})
		r.do(err)
		containers := r.containers("sweep")
		_, err = r.Launch(id, containers[1].ID, &model.Process{})
		r.must(err)
		r.Complete("n-1", containers[1].ID, model.Exit{Outcome: model.Failed, Code: 3})
		r.Complete("n-1", containers[0].ID, master)
		r.turn()
		r.equal("exit code", r.app("sweep").ExitCode, master.Code)
		if master.Outcome == model.Failed {
			r.mentions(r.app("sweep").Message, "master", "status 9")
		}
	}
}
