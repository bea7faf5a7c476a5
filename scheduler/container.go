package scheduler

import (
	"fmt"
	"slices"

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
	// drawn, if it took anything from reserved slices, says what. A pointer keeps a container to two
	// cache lines.
	drawn *[]draw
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
	s.batch.Drip()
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
		s.writeReceipt(c)
	} else {
		s.lull++
	}
	if c.marked {
		s.marks.Remove(&c.mark.due)
		s.setMarked(c, false)
	}
	s.batch.Drip()
	s.vacate(c)
	s.batch.Drip()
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
	s.spend(c)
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
	s.batch.Drip()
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
		s.recallGang(a, exit.Outcome)
	default:
		s.recount(k)
	}
	switch {
	case a.driven || a.books.AllocatedContainers+a.books.PendingContainers > 0:
		s.relieveLimits(a)
		s.batch.Drip()
		if a.books.PendingContainers > 0 {
			s.progress(k)
		}
	case a.failure != "":
		s.finish(a, model.AppFailed, a.failure)
	default:
		s.finish(a, model.AppSucceeded, "")
	}
}

// settleTask follows retire, and completes its event.
func (s *Scheduler) settleTask(c *container, exit model.Exit) {
	k := c.ask
	next := task{index: c.index, attempt: c.attempt + 1, failures: c.failures}
	switch exit.Outcome {
	case model.Succeeded:
		k.succeeded++
		return
	case model.Failed, model.TimedOut:
		if next.failures++; int(next.failures) > k.group.Retries {
			if k.failed++; k.app.failure == "" {
				k.app.failure, k.app.exitCode = describeFailure(c, exit), exit.Code
			}
			return
		}
	case model.Released, model.Expired:
		if !k.managed {
			k.dropped++
			return
		}
	case model.Preempted:
		k.preempted++
		next.evictions, next.lull = c.evictionsIn(s.lull)+1, s.lull
	case model.Lost, model.Rejected, model.Killed:
	}
	k.again = append(k.again, next)
	s.output.Events[len(s.output.Events)-1].Again = new(s.taskRecord(next))
}

func describeFailure(c *container, exit model.Exit) string {
	text := fmt.Sprintf("task %d of %s failed on %s", c.index, c.ask.name(), c.node.spec.ID)
	if exit.Code != 0 {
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

// recallGang sends the rest of a gang back to wait, after one member ended badly.
func (s *Scheduler) recallGang(a *app, cause model.Outcome) {
	for _, k := range a.asks {
		for _, c := range slices.Clone(k.containers) {
			exit := model.Exit{Outcome: model.Killed, Message: "its gang lost a member"}
			if c.mark != nil && (cause == model.Preempted || c.mark.signalled) {
				exit.Outcome = model.Preempted
			}
			s.retire(c, exit, true)
			s.settleTask(c, exit)
		}
		s.recount(k)
	}
}

func (s *Scheduler) containerOn(node model.NodeID, id model.ContainerID) *container {
	if c := s.findContainer(id); c != nil && c.launched && c.node.spec.ID == node {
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
	s.prefetchEnd(id.Serial)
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
