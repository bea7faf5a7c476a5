package scheduler

import "github.com/heddle-sched/heddle/config"

// Output is everything that the caller must act on since it last took one.
type Output struct {
	// Events are in the order in which they happened.
	Events []Event
	// Started lists the containers whose start was news.
	Started []ContainerID
	// Changed lists, once each, the apps whose state, queue or task counts changed.
	Changed []AppID
	// Finished holds the last status of the apps that ended. The scheduler has forgotten them.
	Finished []AppStatus
	// Preempted accounts for the containers that were, and Observed, once each, for those that
	// observe-only mode spared.
	Preempted, Observed []Receipt
	// Nodes and Queues name those whose records may have changed, come or gone.
	Nodes  []NodeID
	Queues []config.Path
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
	Container
	Deadline Time
	// Exit is set for Ended, and Again if its task then waits to run again.
	Exit  *Exit
	Again *TaskRecord
}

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
)

// Exit is the end of a container.
type Exit struct {
	Outcome Outcome
	// Code is the process's exit status, if it had one.
	Code    int32
	Message string
}

// ClaimRule names the rule under which a container was taken.
type ClaimRule string

// The rules.
const (
	ByEntitlement ClaimRule = "entitlement" // between queues
	ByGuarantee   ClaimRule = "guarantee"   // the same, though it leaves the victim under its entitlement
	ByFairShare   ClaimRule = "fair-share"  // between the apps of a fair leaf
	ByMinShare    ClaimRule = "min-share"   // between the users of a leaf
	ByPriority    ClaimRule = "priority"    // between the apps of a leaf
)

// Receipt accounts for one preempted container.
type Receipt struct {
	Container ContainerID
	Node      NodeID
	Rule      ClaimRule
	// Victim and Claimant have the numbers that the rule compared when the mark was made.
	Victim, Claimant Party
	Resources        Amounts
	// Killed is 0 in observe-only mode.
	Marked, Killed Time
	// LostSeconds is Resources times the seconds for which the container had run.
	LostSeconds Amounts
}

// Party is one side of a preemption.
type Party struct {
	App      AppID
	User     config.User
	Queue    config.Path
	Priority int32
	// Held and Entitled are the queue's, the app's or the user's, as the rule has it. Held has
	// earlier marks deducted for a victim, and earlier claims added for a claimant.
	Held, Entitled Amounts
}
