package model

// Container is one grant of resources on one node.
type Container struct {
	ID   ContainerID
	App  AppID
	Node NodeID
	// Group is shared, and never changes. Its resources are as rounded at admission. For a
	// driven app's ask it holds the name and the shape.
	Group *TaskGroup
	// Ask is the group's place in its app, Index the task's in its group, and Attempt how often it
	// ran before; all from 0.
	Ask, Index, Attempt int32
}

// Outcome says how a container ended.
type Outcome string

// The outcomes. Succeeded, Failed and Rejected come from nodes, and so does Preempted once the
// node has signalled the mark to the task.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	TimedOut  Outcome = "timed-out"
	Preempted Outcome = "preempted"
	Lost      Outcome = "lost"     // with its node
	Rejected  Outcome = "rejected" // the node could not start it; it is not the task's fault
	Expired   Outcome = "expired"  // it was not launched in time
	Released  Outcome = "released" // by its driven app
	Killed    Outcome = "killed"   // with its app, or its gang
	// OutOfMemory comes from nodes too, and is a failure like any other.
	OutOfMemory Outcome = "out-of-memory"
)

// IsFailure reports whether the task itself is to blame, so that it uses up a retry.
func (o Outcome) IsFailure() bool { return o == Failed || o == TimedOut || o == OutOfMemory }

// Exit is the end of a container.
type Exit struct {
	Outcome Outcome
	// Code is the process's exit status, if it had one.
	Code    int32
	Message string
}
