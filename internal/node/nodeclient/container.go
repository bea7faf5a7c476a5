package nodeclient

import (
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Runner runs containers. A node calls it, and its tasks, from one goroutine, which they must not
// hold up. They may report to a Container from any goroutine, during the call or later.
type Runner interface {
	// Start begins one task of a launch. Whatever happens, the runner calls Ended in the end.
	Start(container *Container, launch *heddlev1.Launch, task *heddlev1.Task) Task
}

// Task is what runs in a container. It may have ended by the time that a method is called.
type Task interface {
	// Kill stops the task, which then ends as model.Killed.
	Kill()
	// Mark warns that Kill will follow after the grace. Unmark takes the warning back.
	Mark(grace time.Duration)
	Unmark()
}

// Timer is a Task that enforces its own timeout.
type Timer interface {
	// SetTimeout replaces that of its launch; 0 is none.
	SetTimeout(timeout time.Duration)
}

// Container is where a runner reports on one task.
type Container struct {
	node *Node
	id   string
	// began is when the node got it.
	began     time.Time
	isAdopted bool
	// Only the node's Run touches these two.
	task   Task
	marked bool
	// The node's lock guards these.
	signalled bool
	workdir   string
	// meter is nil until the task has been measured.
	meter *meter
}

// Adopt takes on a task that an earlier process started, and returns where to report on it. It
// must be called before Run.
func (n *Node) Adopt(id string, task Task) *Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.live[id] = &Container{node: n, id: id, task: task, began: time.Now(), isAdopted: true}
	return n.live[id]
}

// SetWorkdir says where the task runs, for the reports that follow.
func (c *Container) SetWorkdir(dir string) {
	if len(dir) <= protocol.MaxWorkdirBytes && utf8.ValidString(dir) {
		c.whileLive(func() { c.workdir = dir })
	}
}

// Started reports that the task is running.
func (c *Container) Started() {
	c.whileLive(func() {
		c.node.report(func(h *heddlev1.Heartbeat) {
			h.Started = append(h.Started, c.id)
			addWorkdir(h, c.id, c.workdir)
		})
	})
}

func addWorkdir(h *heddlev1.Heartbeat, container, dir string) {
	if dir == "" {
		return
	}
	if h.Workdirs == nil {
		h.Workdirs = map[string]string{}
	}
	h.Workdirs[container] = dir
}

// Signalled reports that the task has been told of its mark, which can then not be taken back.
func (c *Container) Signalled() {
	c.whileLive(func() {
		c.signalled = true
		c.node.report(func(h *heddlev1.Heartbeat) { h.Signalled = append(h.Signalled, c.id) })
	})
}

// Ended reports the end of the task. Only the first report counts.
func (c *Container) Ended(exit model.Exit) { c.EndedAt(exit, time.Now()) }

// EndedAt is Ended for an end that may be some time ago.
func (c *Container) EndedAt(exit model.Exit, at time.Time) {
	c.whileLive(func() {
		// The manager may never hear of the signal, if the stream breaks first.
		if c.signalled && exit.Outcome != model.Killed {
			exit.Outcome = model.Preempted
		}
		message := &heddlev1.Completion{
			ContainerId: c.id, Outcome: wire.Outcomes.Value(exit.Outcome), ExitCode: exit.Code, Message: protocol.Clip(exit.Message),
			Workdir: c.workdir,
		}
		if c.meter != nil {
			message.Measurement = c.meter.take("", time.Now())
		}
		delete(c.node.live, c.id)
		c.node.completed[c.id] = &completion{message, at}
		c.node.report(func(h *heddlev1.Heartbeat) { h.Completed = append(h.Completed, message) })
	})
}

// completion is an end that the manager has yet to acknowledge.
type completion struct {
	message *heddlev1.Completion
	ended   time.Time
}

// unacknowledged returns the completions, each with its age. It needs the node's lock.
func (n *Node) unacknowledged() (all []*heddlev1.Completion) {
	for _, c := range n.completed {
		message := proto.CloneOf(c.message)
		message.EndedAgo, all = protocol.Duration(max(time.Since(c.ended), 0)), append(all, message)
	}
	return all
}

func (c *Container) whileLive(change func()) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	if c.node.live[c.id] == c {
		change()
	}
}

// obey carries out a command, unless it is of a kind that only a later release knows.
func (n *Node) obey(command *heddlev1.NodeCommand) {
	switch command := command.GetCommand().(type) {
	case *heddlev1.NodeCommand_Launch:
		for _, task := range command.Launch.GetTasks() {
			if container := n.accept(task.GetContainerId()); container != nil {
				container.task = n.options.Runner.Start(container, command.Launch, task)
			}
		}
	case *heddlev1.NodeCommand_Kill:
		if container := n.find(command.Kill.GetContainerId()); container != nil {
			container.task.Kill()
		}
	case *heddlev1.NodeCommand_Mark:
		if container := n.find(command.Mark.GetContainerId()); container != nil && !container.marked {
			container.marked = true
			container.task.Mark(command.Mark.GetGrace().AsDuration())
		}
	case *heddlev1.NodeCommand_Unmark:
		if container := n.find(command.Unmark.GetContainerId()); container != nil {
			container.unmark()
		}
	case *heddlev1.NodeCommand_SetTimeout:
		if container := n.find(command.SetTimeout.GetContainerId()); container != nil {
			if timer, ok := container.task.(Timer); ok {
				timer.SetTimeout(command.SetTimeout.GetTimeout().AsDuration())
			}
		}
	case *heddlev1.NodeCommand_Acknowledge:
		n.forget(command.Acknowledge.GetContainerIds())
		if n.options.Acknowledged != nil {
			n.options.Acknowledged(command.Acknowledge.GetContainerIds())
		}
	case *heddlev1.NodeCommand_Lease:
		n.takeLease(command.Lease)
	case *heddlev1.NodeCommand_Refusal:
		n.options.Observer.Refused(wire.ReadRefusal(command.Refusal))
	}
}

func (c *Container) unmark() {
	liftable := false
	c.whileLive(func() { liftable = c.marked && !c.signalled })
	if liftable {
		c.marked = false
		c.task.Unmark()
	}
}

// accept returns a new container, or nil if the node has seen its launch before.
func (n *Node) accept(id string) *Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.live[id] != nil || n.completed[id] != nil {
		return nil
	}
	n.live[id] = &Container{node: n, id: id, began: time.Now()}
	return n.live[id]
}

func (n *Node) find(id string) *Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.live[id]
}

func (n *Node) containers() []*Container {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Values(n.live))
}

func (n *Node) forget(ids []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range ids {
		delete(n.completed, id)
	}
	if out := n.outbox; out != nil {
		out.update(func() { out.awaited = false })
	}
}
