package client

import (
	"time"
)

// AppID names an app, as in app-12.
type AppID string

// State is where an app is in its life.
type State string

// An app is pending until its first container, and then running until it finishes.
const (
	StatePending   State = "pending"
	StateRunning   State = "running"
	StateSucceeded State = "succeeded"
	StateFailed    State = "failed"
	StateKilled    State = "killed"
)

// Finished reports whether the state is an app's last.
func (s State) Finished() bool { return s == StateSucceeded || s == StateFailed || s == StateKilled }

// Reason says why work waits, in the words of "heddle why": never-fits, no-room, queue-max and so
// on. It is empty if nothing waits.
type Reason string

// ReasonNeverFits means that no node of the cluster could hold the work, even if it were empty.
const ReasonNeverFits Reason = "never-fits"

// App is the state of an app at one time.
type App struct {
	ID         AppID
	Name, User string
	// Queue is the full path of its leaf.
	Queue    string
	Priority int32
	// Paused says that it gets no new containers until [Client.Resume].
	Paused bool

	State  State
	Reason Reason
	// Message gives the reason with its numbers, or says why the app failed or was killed.
	Message string
	// ExitCode, once the app has finished, is that of the first task that failed for good.
	ExitCode int

	// Each is zero until it has happened.
	Submitted, Started, Ended time.Time
	// EstimatedStart is for its waiting work, or nil. List and Watch have only the starts that are planned.
	EstimatedStart *StartEstimate

	Tasks TaskCounts
	// Groups are a job's task groups, or a driven app's master and asks.
	Groups []GroupStatus
	// Restarts are the latest 100, oldest first.
	Restarts []Restart
	// Annotations are what its job and its driver say of it.
	Annotations map[string]string
}

// StartEstimate says when waiting work is expected to start.
type StartEstimate struct {
	At time.Time
	// Bound says that At follows from time limits: the work starts by then, unless other work overtakes
	// it by right or nodes are lost. Otherwise At is a guess.
	Bound bool
	// WaitsFor is the app whose task must end last for the work to start, or empty.
	WaitsFor AppID
}

// Restart is the end of an attempt, after which its task was to run again.
type Restart struct {
	// Number counts the app's restarts, from 1.
	Number int
	// Group and Index name the task, and Attempt is how often it had run before.
	Group          string
	Index, Attempt int
	Node           string

	Outcome  Outcome
	ExitCode int
	Message  string
	Ended    time.Time
}

// GroupStatus is the state of one task group, or of one ask.
type GroupStatus struct {
	Name string
	// Total is the group's Count, or the ask's Total.
	Total int
	Tasks TaskCounts
}

// TaskCounts count tasks by state. Running includes Marked. Failed tasks are out of retries.
// Preempted counts each time that one was.
type TaskCounts struct {
	Pending, Running, Marked, Succeeded, Failed, Preempted int
}

// Admission is the answer to a submission.
type Admission struct {
	ID AppID
	// Queue is the full path of the leaf that the app went to.
	Queue string
	// Warnings are what the owner should know, such as that no node could hold a task.
	Warnings []string
}

// Explanation says why an app waits.
type Explanation struct {
	Reason Reason
	// Message gives the reason with its numbers, or says how a finished app ended.
	Message string
	// Remedies, taken together, are the smallest change that would let the work start.
	Remedies []string
	// EstimatedStart is nil if nothing that is expected to end would let the work start.
	EstimatedStart *StartEstimate
}
