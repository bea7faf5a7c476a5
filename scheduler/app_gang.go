package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// finishedMember is a task of a gang that has succeeded while others still run.
type finishedMember struct {
	task
	container model.ContainerID
	node      model.NodeID
}

func (m finishedMember) record() TaskRecord {
	return TaskRecord{
		Index: m.index, Attempt: m.attempt, Failures: m.failures, NoRequeue: m.noRequeue,
		Succeeded: true, Container: m.container, Node: m.node,
	}
}

func (a *app) anyMemberBarsRequeue() bool {
	return slices.ContainsFunc(a.asks, func(k *ask) bool {
		return slices.ContainsFunc(k.containers, func(c *container) bool { return c.noRequeue }) ||
			slices.ContainsFunc(k.finished, func(m finishedMember) bool { return m.noRequeue })
	})
}

// restartGang sends a whole gang back to wait, after one member ended badly.
func (as *appSet) restartGang(a *app, cause model.Outcome) {
	for _, k := range a.asks {
		for _, c := range slices.Clone(k.containers) {
			exit := model.Exit{Outcome: model.Killed, Message: "its gang lost a member"}
			if c.mark != nil && (cause == model.Preempted || c.mark.signalled) {
				exit.Outcome = model.Preempted
			}
			as.retire(c, exit, true)
			as.requeue(c, exit.Outcome)
		}
		k.requeueFinished()
		as.recount(k)
	}
}

// requeueFinished has the members that succeeded wait with the rest of their gang, in order of index.
func (k *ask) requeueFinished() {
	for _, member := range k.finished {
		k.again = append(k.again, member.next())
	}
	k.finished, k.succeeded = nil, 0
	slices.SortFunc(k.again, func(x, y task) int { return cmp.Compare(x.index, y.index) })
}
