package client

import (
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// ContainerID names a container, as in c-1767225600000-12.
type ContainerID string

// Event is news for a driven app: a [Grant], [Mark], [Unmark], [Completion] or [Headroom];
// or a [MasterAttempt] or [Drain]. A program passes over the kinds that it has no use for.
type Event interface{ isEvent() }

// Grant is a container that the app now holds. It counts against the app's limits from now on, and
// expires unless it is launched or released within the manager's --grant-expiry.
type Grant struct {
	Container ContainerID
	// Ask is the name of the ask that it answers.
	Ask  string
	Node string
	// Resources are its size, as the queue file rounds it.
	Resources resource.List
	// Launched means that an earlier driver of the app has launched it.
	Launched bool
}

// Mark warns that a container will be preempted. The node sends its process SIGTERM, unless the
// job has SilentMarks.
type Mark struct {
	Container ContainerID
	// Master means that the container is the app's master, and so not one of its grants.
	Master bool
	// Deadline is when it will be killed, on this machine's clock.
	Deadline time.Time
}

// Unmark says that a marked container will not be preempted after all.
type Unmark struct {
	Container ContainerID
}

// Completion is the end of a container. It may come with no [Grant] before it, if the container
// was granted and ended while this driver was not there to be told.
type Completion struct {
	Container ContainerID
	// Ask is the name of the ask that it answered.
	Ask      string
	Outcome  Outcome
	ExitCode int
	Message  string
}

// Headroom is how much more the app could be granted now, as far as its limits and the idle part
// of the cluster allow. Only the latest is kept for the program to read.
type Headroom struct {
	Resources resource.List
}

// MasterAttempt says that the app's master has a container, or that the container has ended.
type MasterAttempt struct {
	Container ContainerID
	Node      string
	// Attempt is how often the master ran before.
	Attempt int
	// End is nil while it runs. If it ended while the driver was cut off, its outcome is empty, and
	// [App.Restarts] has the rest.
	End *Completion
}

// Drain says that a node where the app has containers is being drained, now or at a planned time,
// or no longer is.
type Drain struct {
	Node     string
	Draining bool
	// Deadline is when its containers will be killed, on this machine's clock, or else zero.
	Deadline time.Time
}

func (MasterAttempt) isEvent() {}
func (Drain) isEvent()         {}
func (Grant) isEvent()         {}
func (Mark) isEvent()          {}
func (Unmark) isEvent()        {}
func (Completion) isEvent()    {}
func (Headroom) isEvent()      {}

// Outcome says how a container ended.
type Outcome string

// These outcomes count towards an ask's Total.
const (
	OutcomeSucceeded Outcome = "succeeded"
	OutcomeFailed    Outcome = "failed"
	// OutcomeOutOfMemory is a failure: the task passed its memory limit, or its node ran out.
	OutcomeOutOfMemory Outcome = "out-of-memory"
	// OutcomeExpired means that the grant was not launched in time.
	OutcomeExpired  Outcome = "expired"
	OutcomeReleased Outcome = "released"
)

// These do not, so that the container is replaced, unless its ask has NoReplace or the app has finished.
const (
	OutcomePreempted Outcome = "preempted"
	// OutcomeLost means that the container went with its node.
	OutcomeLost Outcome = "lost"
	// OutcomeRejected means that the node could not start the process.
	OutcomeRejected Outcome = "rejected"
	OutcomeKilled   Outcome = "killed"
)

func (o Outcome) spends() bool {
	return o == OutcomeSucceeded || o == OutcomeFailed || o == OutcomeOutOfMemory || o == OutcomeExpired || o == OutcomeReleased
}
