package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Output is everything that the caller must act on since it last took one.
type Output struct {
	// Events are in the order in which they happened.
	Events []Event
	// Started lists the containers whose start was news.
	Started []model.ContainerID
	// Changed lists, once each, the apps whose state, queue or task counts changed.
	Changed []model.AppID
	// Finished holds the last status of the apps that ended. The scheduler has forgotten them.
	Finished []model.AppStatus
	// Cancelled has the tasks that were killed while they waited.
	Cancelled []CancelledTask
	// Unrun has, group by group, the tasks that still waited when those ended. It leaves out gangs.
	Unrun map[model.AppID][]model.Indexes
	// Preempted accounts for the containers that were, and Observed, once each, for those that
	// observe-only mode spared.
	Preempted, Observed []model.Receipt
	// These name the others whose records may have changed, come or gone.
	Asks       []AskID
	Containers []model.ContainerID
	Nodes      []model.NodeID
	Queues     []config.Path
}

// AskID names one of an app's asks.
type AskID struct {
	App model.AppID
	Ask int32
}

// EventKind says what happened to a container.
type EventKind uint8

// The kinds of event.
const (
	// Launched: start the group's process on the node, then call Started.
	Launched EventKind = iota + 1
	// Granted: hand the container to its driven app, which calls Launch or Release.
	Granted
	// Marked: tell the app and the node that the container will be killed at Deadline.
	Marked
	// Unmarked: tell them that it will not be after all.
	Unmarked
	// Ended: the container counts nowhere any more. If Kill is set, its node must stop it.
	Ended
)

// Event is one thing that happened to a container.
type Event struct {
	Kind EventKind
	Kill bool
	model.Container
	Deadline model.Time
	// Granted and Exit are set for Ended, and Task if its task may yet run again.
	Granted model.Time
	Exit    *model.Exit
	Task    *TaskRecord
	// Measured is what a container that has Ended really used.
	Measured model.MeasuredUse
}

// TakeOutput returns what happened since the last call. Its slices are valid until the next.
func (s *Scheduler) TakeOutput() Output {
	for _, a := range s.changed {
		a.changed = false
		s.output.Changed = append(s.output.Changed, a.id)
	}
	s.changed = emptied(s.changed)
	s.output, s.lent = Output{Events: emptied(s.lent.Events), Started: s.lent.Started[:0], Changed: s.lent.Changed[:0]}, s.output
	return s.lent
}

func (e *env) noteChange(a *app) {
	if !a.changed {
		a.changed = true
		e.changed = append(e.changed, a)
	}
}

func (e *env) emit(kind EventKind, c *container) *Event {
	e.output.Events = append(e.output.Events, Event{})
	event := &e.output.Events[len(e.output.Events)-1]
	event.Kind, event.Container = kind, c.describe()
	return event
}

func (e *env) lastEvent() *Event { return &e.output.Events[len(e.output.Events)-1] }

func (e *env) noteNode(n *node) { e.output.Nodes = append(e.output.Nodes, n.Spec.ID) }

// emptied returns the slice with no items and its memory kept, unless a burst left it large.
func emptied[T any](items []T) []T {
	const worthKeeping = 1 << 16
	if cap(items) > worthKeeping {
		return nil
	}
	clear(items)
	return items[:0]
}
