package scheduler

import (
	"fmt"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func (as *appSet) containerOn(node model.NodeID, id model.ContainerID) *container {
	if c := as.containers.find(id); c != nil && c.launched && c.node.Spec.ID == node {
		return c
	}
	return nil
}

// Started notes that a node has started a container. Like the other reports from nodes, it
// returns false and does nothing if the container has ended or is not that node's.
func (s *Scheduler) Started(node model.NodeID, id model.ContainerID) bool {
	c := s.apps.containerOn(node, id)
	if c == nil {
		return false
	}
	if c.started {
		if c.timeout != nil && !c.timeout.Linked() {
			s.apps.timeOutAt(c, c.timeout.Key().at)
		}
		return true
	}
	c.started, c.node.rejections = true, 0
	s.output.Started = append(s.output.Started, id)
	s.apps.unstarted.remove(c)
	if limit := c.ask.group.Timeout; limit > 0 {
		s.apps.timeOutAt(c, s.now.Add(limit))
	}
	return true
}

func (as *appSet) timeOutAt(c *container, at model.Time) {
	c.timeoutAt = at
	if as.waives(at) {
		return
	}
	// The first of a gang to time out decides whether it runs again, so a restored copy must agree on which.
	as.armRanked(&c.timeout, alarm{at, c.id.Serial}, func() {
		if c.node.missing || !c.node.connected {
			return // It may have ended in time. If not, Started sets this again.
		}
		as.end(c, model.Exit{Outcome: model.TimedOut, Message: fmt.Sprintf("it passed its timeout of %s", c.ask.group.Timeout)}, true)
	})
}

// Signalled notes that a node has told a task of its mark. The mark can no longer be lifted, and
// the task counts as preempted however it exits.
func (s *Scheduler) Signalled(node model.NodeID, id model.ContainerID) bool {
	c := s.apps.containerOn(node, id)
	if c != nil && c.mark != nil {
		c.mark.signalled = true
	}
	return c != nil
}

// Complete notes that a container has ended on its node.
func (s *Scheduler) Complete(node model.NodeID, id model.ContainerID, exit model.Exit) bool {
	c := s.apps.containerOn(node, id)
	if c == nil {
		return false
	}
	switch exit.Outcome {
	case model.Succeeded, model.Failed, model.TimedOut, model.OutOfMemory, model.Lost:
	case model.Rejected:
		s.cluster.backOff(c.node, exit.Message)
	case model.Preempted:
		if c.mark == nil {
			exit.Outcome = model.Lost
		}
	default:
		exit.Outcome = model.Failed
	}
	s.apps.end(c, exit, false)
	return true
}
