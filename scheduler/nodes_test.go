package scheduler_test

import (
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func (r *rig) firstNodeIs(state model.NodeState, message ...string) {
	r.t.Helper()
	status, _ := r.Node("n-1")
	r.equal("state of n-1", status.State, state)
	r.mentions(status.Message, message...)
}

func TestUnhealthyNodeKeepsItsContainersAndTakesNoMore(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	r.submit(cpuJob("a", 6, 1))
	r.do(r.SetHealth("n-1", "disk full"))
	r.complete("a", 3, model.Succeeded)
	r.firstNodeIs(model.NodeUnhealthy, "disk full")
	r.counts("a", model.TaskCounts{Running: 1, Succeeded: 3, Pending: 2})
	r.do(r.SetHealth("n-1", ""))
	r.counts("a", model.TaskCounts{Running: 3, Succeeded: 3})
}

func TestDrainOutlivesTheNodesAbsence(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=4")
	r.submit(cpuJob("a", 1, 1))
	r.do(r.Drain("n-1", model.Drain{}))
	r.firstNodeIs(model.NodeDraining)
	r.do(r.RemoveNode("n-1"))
	r.do(r.addNode("n-1", "cpu=4"))
	r.firstNodeIs(model.NodeDrained)
	r.counts("a", model.TaskCounts{Pending: 1})
}

func TestNodeThatRejectsLaunchesIsBackedOffFrom(t *testing.T) {
	r := newRig(t, "root: {}", "cpu=1", "cpu=1")
	r.rejects = "n-1"
	r.submit(cpuJob("a", 2, 1))
	r.firstNodeIs(model.NodeBackingOff, "disk full")
	r.equal("reason", r.app("a").Reason, model.NodesUnavailable)

	// It is tried at 0, 1, 3, 7, 15 and 31 seconds, and no try uses up a retry.
	r.wait(time.Minute)
	r.equal("rejections", r.eventCount(scheduler.Ended), 6)
	r.counts("a", model.TaskCounts{Running: 1, Pending: 1})

	r.rejects = ""
	r.wait(3 * time.Second)
	r.firstNodeIs(model.NodeReady)
	r.counts("a", model.TaskCounts{Running: 2})
}
