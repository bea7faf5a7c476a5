package explain

import (
	"fmt"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Diagnosis is why some work waits. Only the fields that bear on its reason are set.
type Diagnosis struct {
	Reason model.Reason
	Queue  config.Path
	// Tasks must start together, and need Total. Task is the one that is hardest to place.
	Tasks int
	Total resource.List
	Task  Task

	Limit  Limit
	Misfit Misfit
	// Node would do, but for the reason.
	Node Node
	// Excluded says that the ask itself lists that node among those to avoid.
	Excluded bool
	// App is in the way. Stuck says that it can never start.
	App   model.AppID
	Stuck bool
	// HasRoom says that nothing is in the way, and the scheduler has yet to reach the work.
	HasRoom bool
	// GaveUp says that the search for a packing did, and Lasts that the reason would hold even if nothing ran.
	GaveUp, Lasts bool
	// Nodes are those that the work has claimed or holds, or that have yet to report.
	Nodes []model.NodeID
	// Marked counts the containers that are to be preempted for it.
	Marked int
	// Missing of the Registered nodes have not reported since a restart.
	Missing, Registered int
	// Left is the longest that the reason can last, or the time to a planned drain.
	Left time.Duration
}

// Task is what one container needs.
type Task struct {
	Cost     resource.List
	Selector model.Labels
	Workload model.Workload
	// PerNode, unless 0, is the most that one node may have.
	PerNode int
	// Fits says that some node could hold it, and Selects that some node matches it.
	Fits, Selects bool
}

// Node is the state of a node.
type Node struct {
	ID      model.NodeID
	State   model.NodeState
	Problem string
}

// Misfit has the kinds of which work needs more than the largest node has, or the whole cluster.
type Misfit struct{ Needed, Available resource.List }

// Message gives the reason with its numbers.
func (d *Diagnosis) Message() string {
	switch d.Reason {
	case "":
		return ""
	case model.NeverFits:
		return d.misfit()
	case model.BehindStrictHead:
		if d.Stuck {
			return fmt.Sprintf("%s is strict, and %s is first in line but can never fit: kill it or move it", d.Queue, d.App)
		}
		return fmt.Sprintf("%s is strict, and %s is first in line", d.Queue, d.App)
	case model.Preempting:
		return fmt.Sprintf("it has claimed room on %s, and %s will be preempted within %s", List(d.Nodes), Count(d.Marked, "container"), roughly(d.Left))
	case model.Recovering:
		return fmt.Sprintf("the manager has restarted, and waits for %d of %s to report: until then their room is not used, and nothing is preempted",
			d.Missing, Count(d.Registered, "node"))
	case model.LocalityWait:
		return fmt.Sprintf("the nodes that it prefers are full, and it waits up to %s more for them", roughly(d.Left))
	case model.AvoidingNodes:
		if d.Excluded {
			return fmt.Sprintf("it has asked to avoid the nodes that have room, such as %s", d.Node.ID)
		}
		return fmt.Sprintf("its tasks keep failing on the nodes that have room, such as %s, and not elsewhere, so it has stopped using them", d.Node.ID)
	case model.TasksPerNode:
		return fmt.Sprintf("the nodes that have room, such as %s, each run the %s that it allows on one node", d.Node.ID, Count(d.Task.PerNode, "task"))
	case model.Reserved:
		if d.Lasts {
			return fmt.Sprintf("what it needs is reserved for other queues, as on %s, so waiting will not help", d.Node.ID)
		}
		return fmt.Sprintf("the room that is free is reserved for other queues, as on %s", d.Node.ID)
	case model.Held:
		return fmt.Sprintf("the room that is free is held for other work, as on %s for %s", d.Node.ID, d.App)
	case model.NodesUnavailable:
		if d.Node.State == model.NodeReady {
			return fmt.Sprintf("the nodes with room are to be drained before it would end, as %s is in %s", d.Node.ID, d.Left.Round(time.Second))
		}
		return fmt.Sprintf("the nodes with room take no work: %s is %s", d.Node.ID, d.Node.State)
	case model.NoRoom:
		return d.noRoom()
	default:
		return d.Limit.String()
	}
}

func (d *Diagnosis) noRoom() string {
	if d.HasRoom {
		return "a node has room; the scheduler has not reached this app yet"
	}
	text := fmt.Sprintf("no node has %s free", Amounts(d.Total))
	if d.Tasks > 1 {
		text = fmt.Sprintf("its %d tasks need %s at once, and the nodes have no room for them all%s", d.Tasks, Amounts(d.Total), d.Task.perNodeClause())
	}
	if d.GaveUp {
		text = fmt.Sprintf("its %d tasks need %s at once, and the search for a way to pack them into the free room gave up", d.Tasks, Amounts(d.Total))
	}
	if len(d.Nodes) > 0 {
		// Host names can be long, and would bury the reason.
		text += fmt.Sprintf("; it holds room on %s as it comes free", listUpTo(3, d.Nodes))
	}
	return text
}

func (t *Task) perNodeClause() string {
	if t.PerNode == 0 {
		return ""
	}
	return fmt.Sprintf(", with at most %d on each", t.PerNode)
}

// misfit says why the registered nodes could never hold the work.
func (d *Diagnosis) misfit() string {
	task, short, node := &d.Task, &d.Misfit, "node"
	if len(task.Selector) > 0 {
		node = "node with " + labels(task.Selector)
	}
	switch {
	case d.Registered == 0:
		return "no node is registered"
	case task.Fits && len(short.Needed) > 0:
		return fmt.Sprintf("its %d tasks need %s at once, and the cluster has %s", d.Tasks, Amounts(short.Needed), Amounts(short.Available))
	case task.Fits:
		return fmt.Sprintf("the nodes that suit it could not hold its %d tasks at once, even empty%s", d.Tasks, task.perNodeClause())
	case !task.Selects && task.Workload == model.Commands:
		return fmt.Sprintf("no %s that runs commands is registered", node)
	case !task.Selects && task.Workload == model.Simulated && len(task.Selector) == 0:
		return "it has no command, and no simulated node is registered: give it one, as in command: [python, train.py]"
	case !task.Selects:
		return fmt.Sprintf("no %s is registered", node)
	case len(short.Needed) > 0:
		return fmt.Sprintf("it needs %s, and the largest %s has %s", Amounts(short.Needed), node, Amounts(short.Available))
	}
	return fmt.Sprintf("no one %s has %s", node, Amounts(task.Cost))
}
