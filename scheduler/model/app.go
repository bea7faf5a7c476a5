package model

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// Amounts are resources as reports show them: cores, bytes and counts, with fractions. A kind
// that is left out is 0.
type Amounts map[resource.Name]float64

// AppState is where an app is in its life.
type AppState string

// The states. An app is running from its first container to its end.
const (
	AppPending   AppState = "pending"
	AppRunning   AppState = "running"
	AppSucceeded AppState = "succeeded"
	AppFailed    AppState = "failed"
	AppKilled    AppState = "killed"
)

// Finished reports whether the state is final.
func (s AppState) Finished() bool { return s != AppPending && s != AppRunning }

// TaskCounts count tasks. Running is granted and not ended, marked ones included. Failed counts
// tasks that are out of retries, and Preempted every time that one was.
type TaskCounts struct {
	Pending, Running, Marked, Succeeded, Failed, Preempted int
}

// Add adds other's counts to these.
func (t *TaskCounts) Add(other *TaskCounts) {
	t.Pending += other.Pending
	t.Running += other.Running
	t.Marked += other.Marked
	t.Succeeded += other.Succeeded
	t.Failed += other.Failed
	t.Preempted += other.Preempted
}

// AppStatus is a copy of an app's state.
type AppStatus struct {
	ID           AppID
	Name         string
	User         config.User
	Queue        config.Path
	Priority     int32
	Gang, Driven bool
	Paused       bool
	State        AppState
	Reason       Reason
	// Message gives the reason with its numbers, or says why the app failed or was killed.
	Message string
	// Start is set if its waiting work has a planned start.
	Start *StartEstimate
	// ExitCode, once the app has finished, is that of the first task that failed for good.
	ExitCode int32
	// Submitted is always set; Started unless the app never ran (see HasStarted); Ended once it
	// has finished.
	Submitted, Started, Ended Time
	HasStarted                bool
	TaskCounts
	Resources struct{ Allocated, Pending, Marked Amounts }
	// Nodes counts running tasks.
	Nodes  map[NodeID]int
	Groups []GroupStatus
	// Receipts are those of the latest preemptions, oldest first.
	Receipts []Receipt
	// Restarts are the latest, oldest first. The manager keeps them, and not the scheduler.
	Restarts []Restart
	// Annotations are the manager's too.
	Annotations Annotations
}

// GroupStatus is the state of one task group, or of one ask of a driven app.
type GroupStatus struct {
	Name  string
	Count int
	// Spent is the part of Count that has ended for good.
	Spent int
	// ListsIndexes says that its tasks' indexes need not count from 0.
	ListsIndexes bool
	Resources    Amounts
	TaskCounts
	Measured MeasuredUse
}

// ContainerStatus is a live container.
type ContainerStatus struct {
	Container
	Granted Time
	// Launched is false while a driven app sits on the grant; Started, until its node confirms.
	Launched, Started bool
	// Expires is when it will be taken back, unless it has Started.
	Expires Time
	// Deadline is when it will be killed, if it is Marked.
	Marked   bool
	Deadline Time
}

// Admission is the answer to a submission that was accepted.
type Admission struct {
	ID       AppID
	Queue    config.Path
	Warnings []string
}

// EndedApp is an app that has finished.
type EndedApp struct {
	ID    AppID
	State AppState
}

// AppUpdate is a change to an app's settings. What is nil stays as it is.
type AppUpdate struct {
	Priority *int32
	// Timeout is that of all its tasks; 0 is none.
	Timeout *time.Duration
	Paused  *bool
}
