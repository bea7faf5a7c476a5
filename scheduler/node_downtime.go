package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// After a restart nobody knows how long a container ran on while the manager was down, and a counter
// cannot be taken back. So a node's containers add no resource-seconds until the node has reported.

// CountDowntime adds the time for which a node's containers ran since the manager went down, if that is
// still to be done. EndedAgo says how long ago each ended, and 0 for those that run. It comes before AddNode,
// which otherwise takes them all to be running.
func (s *Scheduler) CountDowntime(id model.NodeID, endedAgo func(model.ContainerID) (_ time.Duration, reported bool)) {
	if n := s.cluster.nodes[id]; n != nil {
		s.apps.countDowntime(n, func(c *container) model.Time {
			if ago, reported := endedAgo(c.id); reported || !c.launched {
				return s.now.Add(-ago)
			}
			return n.uncountedSince
		})
	}
}

// AwaitsDowntime reports whether CountDowntime has anything to do for a node.
func (s *Scheduler) AwaitsDowntime(id model.NodeID) bool {
	n := s.cluster.nodes[id]
	return n != nil && n.uncountedSince != 0
}

func (as *appSet) countDowntime(n *node, ranUntil func(*container) model.Time) {
	if n.uncountedSince == 0 {
		return
	}
	executorsUntil := map[*ask]model.Time{}
	for rest := n.containers; len(rest) > 0; {
		k, until, alike := rest[0].ask, ranUntil(rest[0]), 1
		for alike < len(rest) && rest[alike].ask == k && ranUntil(rest[alike]) == until {
			alike++
		}
		rest = rest[alike:]
		k.app.Resume(as.now, new(times(&k.size, alike)), n.uncountedSince, until)
		if k.hasExecutor {
			executorsUntil[k] = max(executorsUntil[k], until)
		}
	}
	for _, ns := range n.askStates {
		if until, has := executorsUntil[ns.ask]; has {
			ns.ask.app.Resume(as.now, &ns.ask.executor, n.uncountedSince, until)
		}
	}
	n.uncountedSince = 0
	as.noteNode(n)
}

// suspend leaves a restored container out of the resource-seconds.
func (s restorer) suspend(c *container, cost *vector) {
	if s.journal == nil {
		return
	}
	c.ask.app.Suspend(cost)
	if c.node.uncountedSince == 0 {
		c.node.uncountedSince = s.countedUntil
		s.noteNode(c.node)
	}
}
