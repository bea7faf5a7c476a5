package scheduler

import (
	"fmt"
	"strings"

	"github.com/heddle-sched/heddle/internal/ordered"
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
	mark *mark
	// timed says that it has a timeout. Once it has started, timeoutAt is when that runs out.
	timed     bool
	timeoutAt model.Time
	timeout   *timer
	expires   model.Time
	// measured is nil until its node has said what it uses.
	measured *measured
}

// list makes a container known by its id, to its node and to its ask.
func (as *appSet) list(c *container) {
	k, n := c.ask, c.node
	if k.containers == nil {
		k.containers = make([]*container, 0, min(k.total, 16))
	}
	if n.containers == nil {
		n.containers = make([]*container, 0, 16)
	}
	c.nodeSlot, c.askSlot = int32(len(n.containers)), int32(len(k.containers))
	n.containers, k.containers = append(n.containers, c), append(k.containers, c)
	as.containers.add(c)
	k.app.countOn(n, 1)
	as.setTimed(c, k.group.Timeout > 0)
}

func (a *app) countOn(n *node, containers int) {
	if a.onNode == nil {
		return
	}
	a.onNode[n] += containers
	if a.onNode[n] == 0 {
		delete(a.onNode, n)
	}
}

func (a *app) containersByNode() map[*node]int {
	if a.onNode != nil {
		return a.onNode
	}
	counts := map[*node]int{}
	for _, k := range a.asks {
		for _, c := range k.containers {
			counts[c.node]++
		}
	}
	return counts
}

func (c *container) describe() model.Container {
	return model.Container{
		ID: c.id, App: c.ask.app.id, Node: c.node.Spec.ID,
		Group: c.ask.group, Ask: c.ask.number, Index: c.index, Attempt: c.attempt,
	}
}

// grant makes placed containers real.
func (as *appSet) grant(placed []*container) {
	first := placed[0].ask
	a := first.app
	for _, c := range placed {
		k := c.ask
		as.lastSerial++
		c.id, c.granted, c.task, c.launched = model.ContainerID{Epoch: as.options.Epoch, Serial: as.lastSerial}, as.now, k.nextTask(c.node), k.managed
		as.list(c)
		as.awaitStart(c)
		k.servedAt = as.now
		if c.redeemed == claimed {
			redeemMarks(c)
		}
		if c.redeemed != noPromise {
			as.backlog.relieveLimits(a)    // It may have cost less than was promised.
			as.cluster.nodeChanged(c.node) // A promise that was met from a slice kept unreserved room from others too.
		}
		if k.managed {
			as.emit(Launched, c)
		} else {
			as.emit(Granted, c)
		}
	}
	for _, k := range first.unit() {
		as.promises.trimPromises(k)
	}
	a.leaf.servedAt, as.lastGrantAt = as.now, as.now
	a.leaf.members.setRunning(a, true)
	if a.onNode == nil && a.AllocatedContainers() > mostWalked {
		a.onNode = a.containersByNode()
	}
	if as.placer.advance(first) {
		a.started, a.granted = as.now, true
		a.CountWait(as.now.Sub(a.submitted))
		if len(as.promises.holders) > 0 {
			a.dropPlaces(func(holder AskID) bool { return holder.App == a.id })
			as.backlog.relieveLimits(a)
		}
	}
	as.noteChange(a)
}

// retire is the one way in which a container stops counting. Kill tells its node to stop it.
func (as *appSet) retire(c *container, exit model.Exit, kill bool) {
	k, n := c.ask, c.node
	if exit.Outcome == model.Preempted {
		k.preempted++
		as.marks.writeReceipt(c)
	} else {
		as.idlePeriod++
	}
	as.marks.containerEnded(c)
	c.endMeasuring()
	freed := as.placer.release(c)
	if n.uncountedSince != 0 {
		k.app.Resume(as.now, freed, n.uncountedSince, as.now)
	}
	k.app.Release(as.now, freed)
	c.ended = true
	k.app.countOn(n, -1)
	k.app.leaf.members.setRunning(k.app, k.app.AllocatedContainers() > 0)
	as.containers.remove(c)
	as.unstarted.remove(c)
	as.disarm(c.timeout)
	as.setTimed(c, false)
	c.leaveHolds()
	as.cluster.nodeChanged(n)
	ordered.SwapOut(&k.containers, int(c.askSlot)).askSlot = c.askSlot
	ordered.SwapOut(&n.containers, int(c.nodeSlot)).nodeSlot = c.nodeSlot
	if !n.ready {
		as.cluster.updateNode(n)
	}
	event := as.emit(Ended, c)
	event.Granted, event.Exit, event.Kill = c.granted, &exit, kill && c.launched
	event.Measured = c.measuredUse()
}

// end retires a container of an app that may go on, and decides what becomes of its task.
func (as *appSet) end(c *container, exit model.Exit, kill bool) {
	k, a := c.ask, c.ask.app
	if c.mark != nil && c.mark.signalled {
		exit.Outcome = model.Preempted
	}
	as.retire(c, exit, kill)
	if a.isEnding {
		k.dropped++
		as.recount(k)
		return
	}
	as.decideTask(c, exit)
	as.noteRuntime(c, exit.Outcome)
	as.noteChange(a)

	switch {
	case k.master && a.result.State != "":
		as.finish(a, a.result.State, a.result.Message)
		return
	case k.failed > 0 && (k.master || a.gang):
		as.finish(a, model.AppFailed, a.failure)
		return
	case k.succeeded > 0 && k.master:
		as.finish(a, model.AppSucceeded, "")
		return
	case a.gang && exit.Outcome != model.Succeeded:
		as.restartGang(a, exit.Outcome)
	default:
		as.recount(k)
	}
	as.noteOutcome(c, exit.Outcome)
	as.goOn(k)
}

// goOn follows the end of some of an ask's tasks, and finishes a job that has none left.
func (as *appSet) goOn(k *ask) {
	a := k.app
	as.tellFollowers(k)
	switch {
	case a.driven || a.AllocatedContainers()+a.PendingContainers()+a.withheld > 0:
		as.backlog.relieveLimits(a)
		if a.PendingContainers() > 0 {
			as.backlog.askChanged(k)
		}
	case a.failure != "":
		as.finish(a, model.AppFailed, strings.TrimSuffix(a.failure+"; "+a.skippedGroups(), "; "))
	default:
		as.finish(a, model.AppSucceeded, "")
	}
}

// decideTask decides what becomes of a container's task. It follows retire, and completes its event.
func (as *appSet) decideTask(c *container, exit model.Exit) {
	k := c.ask
	switch outcome := exit.Outcome; {
	case outcome == model.Succeeded:
		k.succeeded++
		if k.app.gang {
			member := finishedMember{c.task, c.id, c.node.Spec.ID}
			k.finished, as.lastEvent().Task = append(k.finished, member), new(member.record())
		}
	case !k.managed && (outcome == model.Released || outcome == model.Expired || k.group.NoReplace && !isFailure(outcome)):
		k.dropped++
	case c.mayRunAgain(outcome):
		as.requeue(c, outcome)
	default:
		k.failed++
		// What a driven app's workers do is its own affair: its result is its master's.
		if k.managed && k.app.failure == "" && k.app.result.State != model.AppSucceeded {
			k.app.failure, k.app.exitCode = describeFailure(c, exit), exit.Code
		}
	}
}

func isFailure(outcome model.Outcome) bool {
	return outcome.IsFailure()
}

// requeue has a retired container's task wait to run again.
func (as *appSet) requeue(c *container, outcome model.Outcome) {
	next := c.next()
	if isFailure(outcome) {
		next.failures++
	} else if outcome == model.Preempted {
		next.evictions, next.idlePeriod = c.evictionsIn(as.idlePeriod)+1, as.idlePeriod
	}
	c.ask.again, as.lastEvent().Task = append(c.ask.again, next), new(as.taskRecord(next))
}

// mayRunAgain is false for a task that is out of retries. It is also false for one that was
// interrupted, if it or its gang may have done work that must not be repeated.
func (c *container) mayRunAgain(outcome model.Outcome) bool {
	a := c.ask.app
	switch {
	case c.ask.master && a.result.State != "":
		return false
	case isFailure(outcome):
		return int(c.failures) < c.ask.group.Retries
	case !c.ask.managed || outcome == model.Rejected && !a.gang:
		return true
	}
	return !a.job.NoRequeue && !c.noRequeue && (!a.gang || !a.anyMemberBarsRequeue())
}

// ForbidRequeue has a live container's task fail if it is preempted or lost, and with it its gang.
func (s *Scheduler) ForbidRequeue(id model.ContainerID) error {
	c := s.apps.containers.find(id)
	if c == nil {
		return model.Refuse(model.NotFound, "container", "%s does not exist, or has ended", id)
	}
	if !c.noRequeue {
		c.noRequeue, s.output.Containers = true, append(s.output.Containers, id)
	}
	return nil
}

func describeFailure(c *container, exit model.Exit) string {
	text := fmt.Sprintf("task %d of %s failed on %s", c.index, c.ask.name(), c.node.Spec.ID)
	switch {
	case exit.Outcome == model.Killed && !c.ask.app.gang:
		text = fmt.Sprintf("task %d of %s was killed on %s", c.index, c.ask.name(), c.node.Spec.ID)
	case !isFailure(exit.Outcome):
		text = fmt.Sprintf("task %d of %s was %s on %s, and may not be requeued", c.index, c.ask.name(), exit.Outcome, c.node.Spec.ID)
	case exit.Code != 0:
		text += fmt.Sprintf(" with exit status %d", exit.Code)
	}
	if exit.Message != "" {
		text += ": " + exit.Message
	}
	return text
}
