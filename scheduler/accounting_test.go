package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestFiveReleasesInOneTurnCountAsFive(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=8")
	r.submit(cpuJob("a", 8, 1))
	r.complete("a", 5, model.Succeeded)
	want := model.Usage{
		Allocated: model.Figures{3}, Available: model.Figures{5}, AllocatedContainers: 3, AppsRunning: 1,
		Counters: model.Counters{ContainersAllocated: 8, ContainersReleased: 5, AppsSubmitted: 1},
	}
	r.equal("root", r.queue("root").Usage, want)
	r.equal("leaf", r.queue("default").Usage, want)
	r.equal("user", r.Totals().Users[1].Usage, want)
}

func TestAppThatEndsWithAGrantInFlightLeavesNothing(t *testing.T) {
	for name, started := range map[string]bool{"the node reports first": true, "the app ends first": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "root: {}", "cpu=8")
			id := r.admit(r.read("a, tasks: [{resources: {cpu: 2}, executor: {cpu: 1}}]")).ID
			r.Schedule(100)
			c := r.containers("a")[0]
			if started {
				r.Started(c.Node, c.ID)
			}
			r.do(r.Kill(operator, id, ""))
			r.equal("late start is taken", r.Started(c.Node, c.ID), false)
			r.equal("late end is taken", r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded}), false)
			r.equal("node is told to stop it", r.events[len(r.events)-1].Kill, true)
			r.wait(20 * time.Minute)
			r.equal("root", r.queue("root").Usage, model.Usage{
				Available: model.Figures{8},
				Counters:  model.Counters{ContainersAllocated: 1, ContainersReleased: 1, AppsSubmitted: 1, AppsKilled: 1},
			})
		})
	}
}

func TestNodeCannotEndAnotherNodesContainer(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=1", "cpu=500m")
	r.submit(cpuJob("a", 1, 1))
	r.equal("report is taken", r.Complete("n-2", r.containers("a")[0].ID, model.Exit{Outcome: model.Failed}), false)
	r.counts("a", model.TaskCounts{Running: 1})
}

func TestRefusedReloadChangesNothing(t *testing.T) {
	r := newRig(t, "root: {queues: {a: {}, b: {}}}", "cpu=8")
	r.submit(cpuJob("a, queue: a", 12, 1))
	totals, cfg := r.Totals(), r.Config()
	if r.reload("root: {queues: {c: {formerly: b, max: {fpga: 1}}, a: {max: 10%, queues: {x: {}}}}}") == nil {
		t.Fatal("a busy leaf became a parent")
	}
	r.turn()
	r.equal("totals", r.Totals(), totals)
	r.equal("config is the same", r.Config() == cfg, true)
}

// Work is what Schedule counts, and not time.
func TestPlacementCostDoesNotDependOnBlockedWork(t *testing.T) {
	steps := func(blocked int) (steps int) {
		r := newRig(t, "root: {queues: {a: {}, capped: {max: {cpu: 1}}}}", "cpu=3")
		r.submit(cpuJob("busy, queue: capped", 1, 1), cpuJob("a, queue: a", 1000, 1))
		for _, text := range []string{cpuJob("over-max, queue: capped", 1, 1), cpuJob("too-wide, queue: a, priority: 1", 1, 3)} {
			caller, job := r.read(text)
			for range blocked {
				r.admit(caller, job)
			}
		}
		r.turn()
		for range 50 {
			c := r.containers("a")[0]
			r.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded})
			for r.Schedule(1) {
				steps++
			}
		}
		r.counts("a", model.TaskCounts{Running: 2, Succeeded: 50, Pending: 948})
		return steps
	}
	if few, many := steps(2), steps(2000); few != many {
		t.Errorf("50 placements took %d steps beside 4 blocked apps, and %d beside 4000", few, many)
	}
}
