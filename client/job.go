package client

import (
	"io/fs"
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// Job describes an app to submit. It has Tasks, or a Master, or is Driven with neither.
type Job struct {
	// Name is a label. It need not be unique.
	Name string
	// Queue is a path, with or without "root.", or the name of just one leaf. The cluster's
	// placement rules have the last word.
	Queue string
	// Priority orders the apps of a capacity or fifo leaf, highest first.
	Priority int32
	// Gang starts all the tasks together, or none.
	Gang  bool
	Tasks []TaskGroup
	// NoRequeue, a job file's "requeue: false", fails a task that is preempted or lost with its
	// node, instead of running it again.
	NoRequeue bool
	// After must all succeed, and AfterAny all end, before the app asks for room. If one of After
	// does not succeed, the app fails.
	After, AfterAny []AppID
	// Umask is the file mode creation mask of the app's commands. With nil, it is the node's.
	Umask *fs.FileMode

	// Driven makes an app that has no tasks until [Client.Drive] asks for containers.
	Driven bool
	// Master makes a driven app whose driver runs in the cluster, as this one task. The app ends
	// as the task does, once that has used up its Retries. See [Client.DriveAsMaster].
	Master *TaskGroup
	// SilentMarks sends a container no SIGTERM when it is marked for preemption. It runs until its
	// [Mark.Deadline], and is then killed.
	SilentMarks bool
	// Annotations are the app's first. See [Driver.Annotate].
	Annotations map[string]string

	// IdempotencyKey makes it safe to run the submitting program again: for as long as the manager
	// remembers the app, and by default for a day after it finished, the same user, key and job give
	// that app and no new one.
	IdempotencyKey string
}

// TaskGroup is a number of like tasks.
type TaskGroup struct {
	// Name is unique in the job, or empty.
	Name string
	// Count is how many tasks there are. 0 means 1.
	Count int
	// Indexes, in place of Count, lists the tasks' indexes, as in "17,88,100-120".
	Indexes string
	// After names the job's groups whose tasks must all succeed first.
	After []string
	// MaxParallel bounds the tasks that run at once, and TasksPerNode those on one node. 0 is no bound.
	MaxParallel, TasksPerNode int

	// Resources are what each task needs.
	Resources resource.List
	// Executor is overhead that is charged once on each node where the group has tasks.
	Executor resource.List
	// Selector has labels that a node must have.
	Selector map[string]string
	Prefer   Preference

	// These are as in a [Process].
	Command        []string
	Env            map[string]string
	Workdir        string
	Stdout, Stderr string
	Duration       time.Duration

	// Timeout, unless 0, kills and fails a task that has run for so long.
	Timeout time.Duration
	// Retries is how often each task may fail and run again. One that is preempted, or lost with
	// its node, runs again regardless, unless the job has NoRequeue.
	Retries int
}

// Preference lists places that are worth a short wait: first the nodes, then the racks.
type Preference struct {
	Nodes, Racks []string
}

// Process is what runs in a container.
type Process struct {
	// Command is the program and its arguments. No shell reads them. With none, the process is
	// simulated, and only simulated nodes take it.
	Command []string
	Env     map[string]string
	// Workdir defaults to a fresh directory.
	Workdir string
	// Stdout and Stderr name files that get a copy of the output, by their paths from Workdir. {app},
	// {group}, {index} and {attempt} stand for the task's.
	Stdout, Stderr string
	// Duration is how long a simulated process runs. 0 means until it is killed.
	Duration time.Duration
}

// Ask is a driven app's wish for containers of one shape.
type Ask struct {
	// Name is unique in the app.
	Name string
	// Total counts the ask's containers since the app began, live or ended, so stating it again
	// asks for nothing more. One that is preempted, lost or rejected does not count, and is replaced
	// without asking. To replace any other, add 1. Lowering it withdraws what has not been granted.
	// See [Driver.Spent].
	Total int

	// The other fields are the shape, and are as in a [TaskGroup]. The shape may be left out
	// after the first time. Whenever it is given, Prefer and Avoid replace the last; the rest never changes.
	Resources resource.List
	Executor  resource.List
	Selector  map[string]string
	Prefer    Preference
	// Avoid has nodes that the ask is not to be granted. The containers that it has there stay.
	Avoid []string
	// Simulated asks for containers on simulated nodes, for processes with no command.
	Simulated bool
	// NoReplace counts containers that are preempted, lost or rejected towards Total too, so that
	// none is replaced until the app asks.
	NoReplace bool
}
