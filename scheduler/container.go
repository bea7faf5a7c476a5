package scheduler

import (
	"fmt"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type container struct {
	// Until it starts, it is on the expiry list.
	earlier, later    *container
	nodeSlot, askSlot int32

	ask     *ask
	node    *node
	id      model.ContainerID
	granted model.Time
	// draws is what it took from reserved slices.
	draws []draw
	task

	near     nearness
	redeemed promise
	// launched: its node has been told to start it. started: the node has said that it did.
	launched, started, ended bool
	marked, observed         bool
	// mark stays after it is lifted, in case the node had acted on it already.
	mark    *mark
	timeout *timer
	expires model.Time
}

// list makes a container known by its id, to its node and to its ask.
func (s *Scheduler) list(c *container) {
	k, n := c.ask, c.node
	if k.containers == nil {
		k.containers = make([]*container, 0, min(k.total, 16))
	}
	if n.containers == nil {
		n.containers = make([]*container, 0, 16)
	}
	c.nodeSlot, c.askSlot = int32(len(n.containers)), int32(len(k.containers))
	n.containers, k.containers = append(n.containers, c), append(k.containers, c)
	n.smallestKnown = false
	s.containers.add(c)
}

func (s *Scheduler) describe(c *container) model.Container {
	return model.Container{
		ID: c.id, App: c.ask.app.id, Node: c.node.spec.ID,
		Group: c.ask.group, Ask: int32(c.ask.index), Index: c.index, Attempt: c.attempt,
	}
}

func (s *Scheduler) emit(kind EventKind, c *container) *Event {
	s.output.Events = append(s.output.Events, Event{})
	event := &s.output.Events[len(s.output.Events)-1]
	event.Kind, event.Container = kind, s.describe(c)
	return event
}

// grant makes seated containers real.
func (s *Scheduler) grant(seats []*container) {
	first := seats[0].ask
	a := first.app
	for _, c := range seats {
		k := c.ask
		s.lastSerial++
		c.id, c.granted, c.task, c.launched = model.ContainerID{Epoch: s.options.Epoch, Serial: s.lastSerial}, s.now, k.nextTask(), k.managed
		s.list(c)
		s.awaitStart(c)
		k.servedAt = s.now
		if c.redeemed == claimed {
			redeemMarks(c)
		}
		if c.redeemed != noPromise {
			s.free(c.node) // A promise that was met from a slice kept unreserved room from others too.
		}
		for q := a.leaf; q != nil; q = q.parent {
			q.grants[c.near]++
		}
		if k.managed {
			s.emit(Launched, c)
		} else {
			s.emit(Granted, c)
		}
	}
	a.countGrants(len(seats))
	for _, k := range first.unit() {
		s.trimPromises(k)
	}
	if s.advance(first) {
		a.started = s.now
	}
	s.noteChange(a)
}

func (k *ask) nextTask() task {
	if len(k.again) > 0 {
		next := k.again[0]
		k.again = k.again[1:]
		return next
	}
	k.nextIndex++
	return task{index: k.nextIndex - 1}
}

// retire is the one way in which a container stops counting. Kill tells its node to stop it.
func (s *Scheduler) retire(c *container, exit model.Exit, kill bool) {
	k, n := c.ask, c.node
	if exit.Outcome == model.Preempted {
		k.app.count(metrics.Counters{ContainersPreempted: 1})
		k.preempted++
		s.writeReceipt(c)
	} else {
		s.lull++
	}
	if c.marked {
		s.marks.Remove(&c.mark.due)
		s.setMarked(c, false)
	}
	s.vacate(c)
	c.ended, n.smallestKnown = true, false
	s.containers.remove(c)
	s.unstarted.remove(c)
	s.disarm(c.timeout)
	k.app.countRelease()
	s.free(n)
	for q := k.app.leaf; q != nil && s.root.claims > 0; q = q.parent {
		s.marksInDoubt = s.marksInDoubt || q.claims > 0 && q.spec.Max.IsSet()
	}
	swapOut(&k.containers, int(c.askSlot)).askSlot = c.askSlot
	swapOut(&n.containers, int(c.nodeSlot)).nodeSlot = c.nodeSlot
	if !n.ready {
		s.updateNode(n)
	}
	event := s.emit(Ended, c)
	event.Exit, event.Kill = &exit, kill && c.launched
}

// end retires a container of an app that may go on, and decides what becomes of its task.
func (s *Scheduler) end(c *container, exit model.Exit, kill bool) {
	k, a := c.ask, c.ask.app
	if c.mark != nil && c.mark.signalled {
		exit.Outcome = model.Preempted
	}
	s.retire(c, exit, kill)
	s.settleTask(c, exit)
	s.noteChange(a)

	switch {
	case k.failed > 0 && (k.master || a.gang):
		s.finish(a, model.AppFailed, a.failure)
		return
	case k.succeeded > 0 && k.master:
		s.finish(a, model.AppSucceeded, "")
		return
	case a.gang && exit.Outcome != model.Succeeded:
		s.restartGang(a, exit.Outcome)
	default:
		s.recount(k)
	}
	switch {
	case a.driven || a.books.AllocatedContainers+a.books.PendingContainers > 0:
		s.relieveLimits(a)
		if a.books.PendingContainers > 0 {
			s.progress(k)
		}
	case a.failure != "":
		s.finish(a, model.AppFailed, a.failure)
	default:
		s.finish(a, model.AppSucceeded, "")
	}
}

// settleTask decides what becomes of a container's task. It follows retire, and completes its event.
func (s *Scheduler) settleTask(c *container, exit model.Exit) {
	k := c.ask
	switch outcome := exit.Outcome; {
	case outcome == model.Succeeded:
		k.succeeded++
		if k.app.gang {
			member := finishedMember{c.task, c.id, c.node.spec.ID}
			k.finished, s.lastEvent().Task = append(k.finished, member), new(member.record())
		}
	case !k.managed && (outcome == model.Released || outcome == model.Expired):
		k.dropped++
	case c.mayRunAgain(outcome):
		s.requeue(c, outcome)
	default:
		k.failed++
		// What a driven app's workers do is its own affair: its result is its master's.
		if k.managed && k.app.failure == "" {
			k.app.failure, k.app.exitCode = describeFailure(c, exit), exit.Code
		}
	}
}

func (s *Scheduler) lastEvent() *Event { return &s.output.Events[len(s.output.Events)-1] }

func isFailure(outcome model.Outcome) bool {
	return outcome == model.Failed || outcome == model.TimedOut
}

// requeue has a retired container's task wait to run again.
func (s *Scheduler) requeue(c *container, outcome model.Outcome) {
	next := c.next()
	if isFailure(outcome) {
		next.failures++
	} else if outcome == model.Preempted {
		next.evictions, next.lull = c.evictionsIn(s.lull)+1, s.lull
	}
	c.ask.again, s.lastEvent().Task = append(c.ask.again, next), new(s.taskRecord(next))
}

// mayRunAgain is false for a task that is out of retries. It is also false for one that was
// interrupted, if it or its gang may have done work that must not be repeated.
func (c *container) mayRunAgain(outcome model.Outcome) bool {
	a := c.ask.app
	switch {
	case isFailure(outcome):
		return int(c.failures) < c.ask.group.Retries
	case !c.ask.managed || outcome == model.Rejected && !a.gang:
		return true
	}
	return !a.job.NoRequeue && !c.noRequeue && (!a.gang || !a.anyMemberBarsRequeue())
}

// ForbidRequeue has a live container's task fail if it is preempted or lost, and with it its gang.
func (s *Scheduler) ForbidRequeue(id model.ContainerID) error {
	c := s.containers.find(id)
	if c == nil {
		return model.Refuse(model.NotFound, "container", "%s does not exist, or has ended", id)
	}
	if !c.noRequeue {
		c.noRequeue, s.output.Containers = true, append(s.output.Containers, id)
	}
	return nil
}

func describeFailure(c *container, exit model.Exit) string {
	text := fmt.Sprintf("task %d of %s failed on %s", c.index, c.ask.name(), c.node.spec.ID)
	if !isFailure(exit.Outcome) {
		text = fmt.Sprintf("task %d of %s was %s on %s, and may not be requeued", c.index, c.ask.name(), exit.Outcome, c.node.spec.ID)
	} else if exit.Code != 0 {
		text += fmt.Sprintf(" with exit status %d", exit.Code)
	}
	if exit.Message != "" {
		text += ": " + exit.Message
	}
	return text
}

func (k *ask) name() string {
	if k.group.Name != "" {
		return k.group.Name
	}
	if k.master {
		return "master"
	}
	return fmt.Sprintf("tasks[%d]", k.index)
}

func (s *Scheduler) containerOn(node model.NodeID, id model.ContainerID) *container {
	if c := s.containers.find(id); c != nil && c.launched && c.node.spec.ID == node {
		return c
	}
	return nil
}

// Started notes that a node has started a container. Like the other reports from nodes, it
// returns false and does nothing if the container has ended or is not that node's.
func (s *Scheduler) Started(node model.NodeID, id model.ContainerID) bool {
	c := s.containerOn(node, id)
	if c == nil {
		return false
	}
	if c.started {
		if c.timeout != nil && !c.timeout.Linked() {
			s.timeOutAt(c, c.timeout.Key().at)
		}
		return true
	}
	c.started, c.node.rejections = true, 0
	s.output.Started = append(s.output.Started, id)
	s.unstarted.remove(c)
	if limit := c.ask.group.Timeout; limit > 0 {
		s.timeOutAt(c, s.now.Add(limit))
	}
	return true
}

func (s *Scheduler) timeOutAt(c *container, at model.Time) {
	if s.waives(at) {
		return
	}
	// The first of a gang to time out decides whether it runs again, so a restored copy must agree on which.
	s.armRanked(&c.timeout, alarm{at, c.id.Serial}, func() {
		if c.node.missing {
			return // It may have ended in time. If not, Started sets this again.
		}
		s.end(c, model.Exit{Outcome: model.TimedOut, Message: fmt.Sprintf("it passed its timeout of %s", c.ask.group.Timeout)}, true)
	})
}

// Signalled notes that a node has told a task of its mark. The mark can no longer be lifted, and
// the task counts as preempted however it exits.
func (s *Scheduler) Signalled(node model.NodeID, id model.ContainerID) bool {
	c := s.containerOn(node, id)
	if c != nil && c.mark != nil {
		c.mark.signalled = true
	}
	return c != nil
}

// Complete notes that a container has ended on its node.
func (s *Scheduler) Complete(node model.NodeID, id model.ContainerID, exit model.Exit) bool {
	c := s.containerOn(node, id)
	if c == nil {
		return false
	}
	switch exit.Outcome {
	case model.Succeeded, model.Failed, model.TimedOut, model.Lost:
	case model.Rejected:
		s.backOff(c.node, exit.Message)
	case model.Preempted:
		if c.mark == nil {
			exit.Outcome = model.Lost
		}
	default:
		exit.Outcome = model.Failed
	}
	s.end(c, exit, false)
	return true
}
