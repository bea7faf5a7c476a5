package model

import "cmp"

// TaskState is how an attempt stands.
type TaskState string

// The states. After TaskPreempted and TaskLost the task was to run again: one that may not is TaskFailed.
const (
	TaskPending   TaskState = "pending"
	TaskRunning   TaskState = "running"
	TaskSucceeded TaskState = "succeeded"
	TaskFailed    TaskState = "failed"
	TaskKilled    TaskState = "killed"
	TaskPreempted TaskState = "preempted"
	TaskLost      TaskState = "lost"
)

// AttemptKey names an attempt within its app.
type AttemptKey struct {
	// Ask is the group's place in its app, and Number how often the task had run before.
	Ask, Index, Number int32
}

// Compare orders attempts by group, index and number.
func (k AttemptKey) Compare(other AttemptKey) int {
	return cmp.Or(cmp.Compare(k.Ask, other.Ask), cmp.Compare(k.Index, other.Index), cmp.Compare(k.Number, other.Number))
}

// Attempt is one run of a task: past, under way, or waited for.
type Attempt struct {
	AttemptKey
	Group string
	State TaskState
	// Container, Node and Started, the time of the grant, are zero while it is pending.
	Container ContainerID
	Node      NodeID
	Started   Time
	// Exit and Ended are zero until it has ended. Restarted says that the task was to run again.
	Exit
	Ended     Time
	Restarted bool
	Workdir   string
	Measured  MeasuredUse
}

// StateAfter returns the state of an attempt that has ended.
func StateAfter(outcome Outcome, restarted bool) TaskState {
	switch {
	case outcome == Succeeded:
		return TaskSucceeded
	case outcome == Killed || outcome == Released:
		return TaskKilled
	case restarted && outcome == Preempted:
		return TaskPreempted
	case restarted && (outcome == Lost || outcome == Rejected || outcome == Expired):
		return TaskLost
	}
	return TaskFailed
}
