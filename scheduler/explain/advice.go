package explain

import (
	"fmt"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Prospects are the facts that advice needs beyond a Diagnosis. They cost more to find.
type Prospects struct {
	// Node is the nearest to having room, and lacks Short.
	Node  model.NodeID
	Short resource.List
	// ReservedFor, if set, has a reservation that would make up Short.
	ReservedFor string
	Preemption  Preemption
	// BeforeDrain is from when there is expected to be room until a planned drain.
	BeforeDrain time.Duration
}

// Preemption says whether waiting work may preempt. The zero value is that it is owed nothing.
type Preemption struct {
	// Queue is under its entitlement, or with WithinLeaf, the app is under its part of Queue.
	Queue      config.Path
	WithinLeaf bool
	Enabled    bool
	// Overdue says that it has waited preemption.after. Otherwise it has Left to go.
	Overdue bool
	Left    time.Duration
}

// Clause returns words to add to a sentence, or none.
func (p Preemption) Clause() string {
	owed := fmt.Sprintf("%s is under its entitlement", p.Queue)
	if p.WithinLeaf {
		owed = fmt.Sprintf("it is under its fair part of %s", p.Queue)
	}
	switch {
	case p.Queue == "":
		return ""
	case !p.Enabled:
		return fmt.Sprintf("; %s, and preemption is off", owed)
	case !p.Overdue:
		return fmt.Sprintf("; %s, and may preempt in %s", owed, roughly(p.Left))
	}
	return fmt.Sprintf("; %s, but nothing that it may preempt now would make room", owed)
}

// Advice says what would help where no setting of the queue file makes room.
func (d *Diagnosis) Advice(p *Prospects) string {
	switch {
	case d.Reason == model.NeverFits && !d.Task.Selects && d.Task.Workload == model.Simulated && d.Registered > 0 && len(d.Task.Selector) == 0:
		return "give its tasks a command, or for a simulation join nodes with heddle nm-sim"
	case d.Reason == model.NeverFits:
		return "add " + d.newNodes() + ", or ask for less"
	case d.Reason == model.Preempting:
		return "wait: the room is on its way"
	case d.Reason == model.Recovering:
		return fmt.Sprintf("wait for %s, or drain any that will not be back", List(d.Nodes))
	case d.Reason == model.Reserved && p.ReservedFor != "":
		return fmt.Sprintf("release %s of what is reserved for %s on %s", Amounts(p.Short), p.ReservedFor, d.Node.ID)
	case d.Reason == model.Reserved:
		return fmt.Sprintf("release a reservation on %s", d.Node.ID)
	case d.Reason == model.Held:
		return fmt.Sprintf("wait for %s to start", d.App)
	case d.Reason == model.AvoidingNodes && d.Excluded:
		return fmt.Sprintf("wait for room on other nodes, and look in its logs for why it avoids %s", d.Node.ID)
	case d.Reason == model.AvoidingNodes:
		return fmt.Sprintf("wait for room on other nodes, and look at why its tasks fail on %s", d.Node.ID)
	case d.Reason == model.TasksPerNode:
		return "wait for one of its tasks to end, or add " + d.newNodes()
	case d.GaveUp:
		return "give it fewer sizes of task, or add " + d.newNodes()
	case d.Reason == model.NodesUnavailable && d.Node.State == model.NodeReady && p.BeforeDrain < time.Second:
		return fmt.Sprintf("wait until the drain of %s is undone, or add %s", d.Node.ID, d.newNodes())
	case d.Reason == model.NodesUnavailable && d.Node.State == model.NodeReady:
		return fmt.Sprintf("give it a timeout under %s, or wait until the drain of %s is undone", p.BeforeDrain.Truncate(time.Second), d.Node.ID)
	case d.Reason == model.NodesUnavailable:
		return d.Node.advice()
	case d.HasRoom:
		return "wait a moment"
	case p.Node != "" && d.Tasks == 1:
		return fmt.Sprintf("wait for %s to come free on %s, the nearest to having room, or add %s", Amounts(p.Short), p.Node, d.newNodes()) + p.Preemption.Clause()
	}
	return "wait for running work to end, or add " + d.newNodes() + p.Preemption.Clause()
}

func (d *Diagnosis) newNodes() string {
	task := &d.Task
	text := "a node with " + Amounts(task.Cost)
	if d.Tasks > 1 && task.Fits {
		text = fmt.Sprintf("nodes until %d tasks, of up to %s each, fit at once", d.Tasks, Amounts(task.Cost))
	}
	if !task.Selects && task.Workload == model.Commands {
		text += ", able to run commands"
	}
	if len(task.Selector) > 0 {
		text += ", labelled " + labels(task.Selector)
	}
	return text
}

func (n Node) advice() string {
	switch n.State {
	case model.NodeDraining, model.NodeDrained:
		return fmt.Sprintf("undo the drain of %s", n.ID)
	case model.NodeDisconnected:
		return fmt.Sprintf("bring %s back", n.ID)
	default:
		return fmt.Sprintf("repair %s: %s", n.ID, n.Problem)
	}
}
