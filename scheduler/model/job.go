package model

import (
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// Limits on what may be submitted or registered.
const (
	MaxTasksPerApp  = 1_000_000
	MaxAskTotal     = 2_000_000_000 // so that every task has an index
	MaxGangSize     = 100_000
	MaxGroupsPerApp = 1000
	MaxDependencies = 10_000 // on apps, and among a job's groups
	MaxTasksPerKill = 10_000
	MaxLabels       = 64
	MaxPreferred    = 1000 // nodes, and racks, in one preference
	MaxTextLength   = 253  // of a name, a label's key or its value, in bytes
	// MaxArgumentLength is Linux's limit on one argument, or one NAME=VALUE, less the NUL that ends it.
	MaxArgumentLength = 128<<10 - 1
	// MaxExecBytes is Linux's default limit on all of them together, less room for what the node adds.
	MaxExecBytes = 2<<20 - 256<<10
)

// Caller is who asks for something.
type Caller struct {
	User   config.User
	Groups []config.Group
	// ClusterAdmin passes every access list.
	ClusterAdmin bool
}

// Job describes an app. The scheduler keeps what it is given, so the caller must not change it.
type Job struct {
	Name string
	// Queue is a path, with or without "root.", or a unique leaf name. Empty leaves it to the
	// placement rules.
	Queue    string
	Priority int32
	// Gang starts all the tasks together, or none.
	Gang  bool
	Tasks []TaskGroup
	// NoRequeue fails a task that is preempted, or lost with its node, instead of running it again.
	NoRequeue bool
	// After must all succeed, and AfterAny all end, before the app asks for room.
	After, AfterAny []AppID

	// Driven apps have no Tasks: they state what they want with SetAsks.
	Driven bool
	// Master, for a driven app, is one task that starts before any other. The app ends with it.
	Master *TaskGroup

	// Annotations and SilentMarks are for the manager.
	Annotations Annotations
	SilentMarks bool

	// The rest is for the nodes. Stdin is that of the first task of the first group, or of the master.
	Stdin Stdin
	// Terminal, if set, puts that task on a pseudo-terminal.
	Terminal *WindowSize
	// PacedStdout has tasks wait for their reader, rather than lose output.
	PacedStdout bool
	// Umask is nil for that of the node.
	Umask *fs.FileMode
}

// WindowSize is the size of a terminal, in characters. A side of 0 is the usual one.
type WindowSize struct{ Rows, Columns uint16 }

// Stdin says whether a job's first task has a standard input. Its zero value is an empty one.
type Stdin string

// On a node that takes no input, a task that requires it fails, and another finds it empty.
const (
	StdinRequired Stdin = "required"
	StdinOptional Stdin = "optional"
)

// TaskGroup is a number of like tasks.
type TaskGroup struct {
	// Name is unique in its app. A job may leave it out.
	Name  string
	Count int
	// Indexes, unless nil, has Count of them.
	Indexes Indexes
	Shape
	Process
	// Timeout kills and fails a task that has run this long; 0 is none.
	Timeout time.Duration
	// Retries is how often each task may fail and run again.
	Retries int
	// After names the groups whose tasks must all succeed first.
	After []string
	// MaxParallel bounds the tasks that run at once, and TasksPerNode those on one node; 0 is no bound.
	MaxParallel, TasksPerNode int
	// NoReplace and Avoid are those of a driven app's Ask. Avoid is sorted.
	NoReplace bool
	Avoid     []NodeID
}

// Shape says what a container needs, and where it may go.
type Shape struct {
	Resources resource.List
	Selector  Labels
	Prefer    Preference
	// Executor is overhead, charged once on each node where the group has containers.
	Executor resource.List
}

// SameAs reports whether two shapes need the same, whatever they prefer.
func (sh *Shape) SameAs(other *Shape) bool {
	return maps.Equal(sh.Resources, other.Resources) && maps.Equal(sh.Executor, other.Executor) && maps.Equal(sh.Selector, other.Selector)
}

// Preference lists the nodes, and the racks, that a container is worth waiting for.
type Preference struct {
	Nodes []NodeID
	Racks []Rack
}

// Equal reports whether two preferences list the same places, in the same order.
func (p Preference) Equal(other Preference) bool {
	return slices.Equal(p.Nodes, other.Nodes) && slices.Equal(p.Racks, other.Racks)
}

// IsEmpty reports whether any node will do as well as another.
func (p Preference) IsEmpty() bool { return len(p.Nodes)+len(p.Racks) == 0 }

// Process says what runs in a container. With no Command it is simulated.
type Process struct {
	Command []string
	Env     map[string]string
	Workdir string
	// Stdout and Stderr are from Workdir, unless they are absolute.
	Stdout, Stderr OutputPath
	// Duration is how long a simulated task runs. With nil, it runs until it is killed.
	Duration *time.Duration
}

// Workload is a set of the kinds of process: those that a node takes, or that an ask will launch.
type Workload uint8

// The workloads.
const (
	Commands Workload = 1 << iota
	Simulated
	AnyWorkload = Commands | Simulated
)

// Workload returns the kind of node that the process needs.
func (p *Process) Workload() Workload {
	if len(p.Command) > 0 {
		return Commands
	}
	return Simulated
}

// Ask is a driven app's wish for containers of one shape.
type Ask struct {
	// Name is unique in its app. Of its shape, only the preference may change.
	Name string
	// Total counts every container of this ask since the app began, live or ended, but for those
	// that were preempted or lost with their node. Stating it again therefore asks for no more.
	Total int
	Shape
	Workload Workload
	// NoReplace counts those that were preempted or lost towards Total too.
	NoReplace bool
	// Avoid has nodes that it is not to be granted. It is read whenever the shape is given.
	Avoid []NodeID
}
