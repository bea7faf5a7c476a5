package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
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

// Reason says why work waits. It is empty when none does.
type Reason string

// The reasons.
const (
	NeverFits        Reason = "never-fits"
	NoRoom           Reason = "no-room"
	QueueMax         Reason = "queue-max"
	UserMax          Reason = "user-max"
	UserShare        Reason = "user-share"
	RunningAppsLimit Reason = "running-apps-limit"
	MasterLimit      Reason = "master-limit"
	BehindStrictHead Reason = "behind-strict-head"
	LocalityWait     Reason = "locality-wait"
	Reserved         Reason = "reserved"
	Held             Reason = "held"
	NodesUnavailable Reason = "nodes-unavailable"
	Preempting       Reason = "preempting"
	Recovering       Reason = "recovering"
)

// TaskCounts count tasks. Running is granted and not ended, marked ones included. Failed counts
// tasks that are out of retries, and Preempted every time that one was.
type TaskCounts struct {
	Pending, Running, Marked, Succeeded, Failed, Preempted int
}

// AppStatus is a copy of an app's state.
type AppStatus struct {
	ID           AppID
	Name         string
	User         config.User
	Queue        config.Path
	Priority     int32
	Gang, Driven bool
	State        AppState
	Reason       Reason
	// Message gives the reason with its numbers, or says why the app failed or was killed.
	Message string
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
}

// GroupStatus is the state of one task group, or of one ask of a driven app.
type GroupStatus struct {
	Name  string
	Count int
	// Spent is the part of Count that has ended for good.
	Spent     int
	Resources Amounts
	TaskCounts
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

// QueueState says whether a queue takes new apps.
type QueueState string

// The states.
const (
	QueueRunning  QueueState = "running"
	QueueStopped  QueueState = "stopped"
	QueueDraining QueueState = "draining" // removed from the file, and not yet empty
)

// Figures are amounts by position, in cores, bytes and counts. Books.Kinds names the positions.
type Figures [resource.MaxKinds]float64

// Usage is a copy of the QueueMetrics of a queue, or of a user in it.
type Usage struct {
	Pending, Allocated, Available          Figures
	PendingContainers, AllocatedContainers int
	AppsPending, AppsRunning               int
	metrics.Counters
}

// QueueStatus is a copy of a queue's state.
type QueueStatus struct {
	Path              config.Path
	Policy            config.Policy
	State             QueueState
	Leaf, AutoCreated bool
	Usage
	Share, Entitlement, Max Figures
	// Marked is to be preempted from the queue. Held is idle and kept for its waiting work.
	// Reserved is idle and reserved for it.
	Marked, Held, Reserved Figures
	// ActiveUsers have an app here that has not finished.
	ActiveUsers int
	// Grants counts containers by how near they came to where they preferred to be.
	Grants struct{ NodeLocal, RackLocal, OffRack, NoPreference uint64 }
	// UsedSeconds and LostSeconds are resource-seconds: all that were allocated, and those thrown
	// away by preemption.
	UsedSeconds, LostSeconds Figures
	// StarvedSeconds is the time for which work here has waited past preemption.after while its
	// leaf was under its entitlement.
	StarvedSeconds float64
}

// UserStatus is a copy of one user's QueueMetrics in one queue.
type UserStatus struct {
	Queue config.Path
	User  config.User
	Usage
}

// Books is a copy of every queue's and every user's QueueMetrics at one instant.
type Books struct {
	At Time
	// Kinds names the positions of Figures. An unused position has no name.
	Kinds [resource.MaxKinds]resource.Name
	// Queues has parents before their children, and siblings in the order of the file.
	Queues []QueueStatus
	// Users are in the order of Queues, then by name.
	Users []UserStatus
	Nodes map[NodeState]int
	// Warnings say where the cluster cannot cover what the config promises.
	Warnings []string
}

// Amounts names the figures, and leaves out the kinds other than cpu and memory that are 0.
func (b *Books) Amounts(figures *Figures) Amounts {
	amounts := Amounts{}
	for k, name := range b.Kinds {
		if figures[k] != 0 || name == resource.CPU || name == resource.Memory {
			amounts[name] = figures[k]
		}
	}
	return amounts
}

// NodeState says whether a node takes new containers. Only a ready one does.
type NodeState string

// The states.
const (
	NodeReady        NodeState = "ready"
	NodeDisconnected NodeState = "disconnected" // its containers stand until it returns or is removed
	NodeUnhealthy    NodeState = "unhealthy"
	NodeBackingOff   NodeState = "backing-off" // it rejected launches
	NodeDraining     NodeState = "draining"
	NodeDrained      NodeState = "drained"
)

// NodeStatus is a copy of a node's state.
type NodeStatus struct {
	NodeSpec
	State NodeState
	// Message says why the node is not ready.
	Message    string
	Allocated  resource.List
	Containers int
	// HeldFor is the app that the node is emptying for, or 0.
	HeldFor AppID
	Slices  []SliceStatus
}

// SliceStatus is a reserved part of a node.
type SliceStatus struct {
	Node       NodeID
	Owners     []config.Path
	Size, Idle resource.List
}

// Admission is the answer to a submission that was accepted.
type Admission struct {
	ID       AppID
	Queue    config.Path
	Warnings []string
}

// Explanation answers "why is my app waiting?".
type Explanation struct {
	// App is 0 for a dry run.
	App   AppID
	Queue config.Path
	// Reason is empty if nothing waits, or in a dry run if the app would start at once.
	Reason  Reason
	Message string
	// Group is the waiting task group that the rest is about, and Need what it needs to go on:
	// one task, or the whole gang.
	Group  string
	Need   resource.List
	Waited time.Duration
	// Limit is the limit that binds, if one does.
	Limit *Limit
	// Nodes counts every node once, under the first thing that makes it unsuitable.
	Nodes []NodeCount
	// Ahead lists the first few waiting apps that are served before this one, of AheadCount.
	Ahead      []Rival
	AheadCount int
	// Remedies, taken together, are the smallest change that would let the work start.
	Remedies []Remedy
	// Warnings are those that the submission would draw, in a dry run.
	Warnings []string
}

// Limit is a setting that holds work back, with its numbers.
type Limit struct {
	Queue config.Path
	// User is set if the limit is on one user.
	User config.User
	// Setting is the key in the queue file, such as users.max.
	Setting Setting
	// Resource is empty if the limit counts apps.
	Resource            resource.Name
	Value, Used, Wanted float64
}

// Setting is a key of the queue file.
type Setting string

// The settings that can hold work back.
const (
	SettingMax                Setting = "max"
	SettingUserMax            Setting = "users.max"
	SettingUserMinShare       Setting = "users.minShare"
	SettingMaxRunningApps     Setting = "maxRunningApps"
	SettingUserMaxRunningApps Setting = "users.maxRunningApps"
	SettingMaxMasterShare     Setting = "maxMasterShare"
	SettingStrict             Setting = "strict"
	SettingNodeWait           Setting = "locality.nodeWait"
	SettingRackWait           Setting = "locality.rackWait"
	SettingHolds              Setting = "holds.enabled"
)

// NodeVerdict says whether a node suits a task, or why not.
type NodeVerdict string

// The verdicts, in the order in which they are tried.
const (
	WrongWorkload NodeVerdict = "wrong-workload"
	WrongLabels   NodeVerdict = "wrong-labels"
	TooSmall      NodeVerdict = "too-small"
	Unavailable   NodeVerdict = "unavailable"
	TooFull       NodeVerdict = "too-full"
	ReservedAway  NodeVerdict = "reserved"
	HeldAway      NodeVerdict = "held"
	NotPreferred  NodeVerdict = "not-preferred"
	Suits         NodeVerdict = "suits"
)

// NodeCount is the number of nodes with one verdict.
type NodeCount struct {
	Verdict NodeVerdict
	// Resource is the kind that is short, for TooSmall and TooFull.
	Resource resource.Name
	Count    int
	// Example is one of them.
	Example NodeID
}

// Rival is a waiting app that comes before another.
type Rival struct {
	App     AppID
	Name    string
	User    config.User
	Queue   config.Path
	Pending int
}

// Remedy is one change that helps waiting work.
type Remedy struct {
	// Text is the change in words: "raise root.dev max from 40 to 44 cpu".
	Text string
	// Setting, if the change is to the queue file, is the key to set to Value, which is YAML.
	// Queue is empty for a key at the top of the file.
	Queue   config.Path
	Setting Setting
	Value   string
}

// AuditReport is the result of recounting the books from the containers.
type AuditReport struct {
	Queues, Users, Apps, Nodes, Containers int
	// Problems is empty if the books balance.
	Problems []string
}
