// Package sim runs the scheduler in virtual time, on scenarios and on job logs.
//
// Its nodes have no delay, take every task, and run a marked task until it ends or is killed.
package sim

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// scheduleBudget is how much the core does between two looks at the context.
	scheduleBudget = 100_000
	// maxRestlessRounds bounds the rounds at one instant in which no task finishes. Past it the
	// core is going in circles, and a run that fails is more use than one that never returns.
	maxRestlessRounds = 2 * model.MaxTasksPerApp
)

// cluster is a scheduler, its clock and its nodes.
type cluster struct {
	core *scheduler.Scheduler
	now  model.Time
	// ends also holds tasks that were killed, whose ends the core ignores.
	ends  taskEnds
	tally *tally
	// onFinish is given the last status of each app, which the core then forgets.
	onFinish func(*model.AppStatus)
}

func newCluster(cfg *config.Config, onFinish func(*model.AppStatus)) (*cluster, error) {
	core, err := scheduler.New(cfg, scheduler.Options{Epoch: 1}, 0)
	if err != nil {
		return nil, err
	}
	return &cluster{core: core, tally: newTally(), onFinish: onFinish}, nil
}

// addNodes adds nodes, or replaces those of the same name.
func (c *cluster) addNodes(nodes []model.NodeSpec) error {
	for _, node := range nodes {
		node.Workload = model.AnyWorkload
		old, _ := c.core.Node(node.ID)
		if err := c.core.AddNode(node); err != nil {
			return fmt.Errorf("node %q: %w", node.ID, err)
		}
		c.tally.resize(c.now, old.Resources, node.Resources)
	}
	return nil
}

func (c *cluster) loseNode(id model.NodeID) error {
	node, _ := c.core.Node(id)
	if err := c.core.RemoveNode(id); err != nil {
		return err
	}
	c.tally.resize(c.now, node.Resources, nil)
	return nil
}

func (c *cluster) submit(owner model.Caller, job *model.Job, ended ...model.EndedApp) (model.AppID, error) {
	admission, err := c.core.Submit(owner, job, ended...)
	if err == nil {
		c.tally.admit(c.now, admission.ID)
	}
	return admission.ID, err
}

// liveApps returns the apps that have not finished, oldest first.
func (c *cluster) liveApps() []model.AppStatus {
	return c.core.Apps(0, c.tally.unfinished()+1)
}

func (c *cluster) audit() error {
	if problems := c.core.Audit().Problems; len(problems) > 0 {
		return fmt.Errorf("the audit failed, which is a fault in Heddle: %s", strings.Join(problems, "; "))
	}
	return nil
}

// next returns when a task next ends or a timer next runs.
func (c *cluster) next() (model.Time, bool) {
	deadline, ok := c.core.NextDeadline()
	if len(c.ends) > 0 && (!ok || c.ends[0].at < deadline) {
		return c.ends[0].at, true
	}
	return deadline, ok
}

// runUntil lets everything happen that is due up to the given time, that instant included.
func (c *cluster) runUntil(ctx context.Context, until model.Time) error {
	for next, ok := c.next(); ok && next <= until; next, ok = c.next() {
		c.now = max(c.now, next)
		if err := c.runUntilIdle(ctx); err != nil {
			return err
		}
	}
	c.now = until
	c.core.Advance(until)
	return nil
}

// runUntilIdle runs the core until it has nothing left to do at this instant. In each round every task
// that is due ends before anything is placed, so a task that takes no time ends in the next.
func (c *cluster) runUntilIdle(ctx context.Context) error {
	for restless := 0; restless < maxRestlessRounds; restless++ {
		c.core.Advance(c.now)
		if c.endTasks() {
			restless = 0
		}
		for more := true; more; more = c.core.Schedule(scheduleBudget) {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		acted := c.act(c.core.TakeOutput())
		if next, ok := c.next(); !acted && (!ok || next > c.now) {
			return nil
		}
	}
	return fmt.Errorf("the scheduler does not come to rest at %v", time.Duration(c.now))
}

func (c *cluster) endTasks() (ended bool) {
	for len(c.ends) > 0 && c.ends[0].at <= c.now {
		task := heap.Pop(&c.ends).(taskEnd)
		ended = c.core.Complete(task.node, task.id, model.Exit{Outcome: model.Succeeded}) || ended
	}
	return ended
}

// act plays the nodes' part, and reports whether it told the core anything.
func (c *cluster) act(output scheduler.Output) (acted bool) {
	for i := range output.Events {
		switch event := &output.Events[i]; event.Kind {
		case scheduler.Launched:
			acted = true
			c.core.Started(event.Node, event.ID)
			c.tally.start(c.now, &event.Container)
			if duration := event.Group.Duration; duration != nil {
				heap.Push(&c.ends, taskEnd{at: c.now.Add(*duration), node: event.Node, id: event.ID})
			}
		case scheduler.Ended:
			c.tally.end(c.now, &event.Container)
		case scheduler.Granted, scheduler.Marked, scheduler.Unmarked:
		}
	}
	for i := range output.Finished {
		c.tally.finish(c.now, &output.Finished[i])
		c.onFinish(&output.Finished[i])
	}
	return acted
}

type taskEnd struct {
	at   model.Time
	node model.NodeID
	id   model.ContainerID
}

// taskEnds is a heap, with the soonest end first and then the oldest container.
type taskEnds []taskEnd

func (h *taskEnds) Len() int      { return len(*h) }
func (h *taskEnds) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *taskEnds) Push(task any) { *h = append(*h, task.(taskEnd)) }

func (h *taskEnds) Less(i, j int) bool {
	a, b := &(*h)[i], &(*h)[j]
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.id.Serial, b.id.Serial)) < 0
}

func (h *taskEnds) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
