// Package supervisor runs a node's tasks under a process apart from the agent, so that they need
// nothing from it: their output is kept, their limits hold and their exit statuses are recorded
// whether or not an agent is running.
//
// A supervisor is this program, started with Command. Each agent starts its own, which lasts until
// the agent has gone and its last task has ended. They meet in each task's directory:
//
//	supervisor          a second name for the supervisor's socket, while the task lives
//	task.json           the agent's record, and on a second line how the task ended
//	state.json          what is needed to find it if the supervisor dies, or an end that was not added to the record
//	stdout.N, stderr.N  the task's output from offset N
//	input               a socket that takes the task's standard input, if it has one
//	read.json           how far the reader who paces the task has got in stdout
//	acknowledged        says that the manager has recorded the task's end
//
// A connection to the socket is about one task at a time, and carries JSON: a request and then
// orders from the agent, and news from the supervisor. Its end is how an agent learns of a supervisor's,
// with no process id to mistake. A supervisor outlives upgrades, so these files and messages may gain
// fields but never change their meaning. Only Spec is free to change: it comes from the same program.
package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Command is the first argument that turns the program into one of this package's processes.
const Command = "__task"

// The roles that may follow Command.
const (
	roleSupervise = "supervise"
	roleGuard     = "guard"
	roleExec      = "exec"
	roleClear     = "clear"
)

// The exit statuses of a command that never ran, as a shell gives them.
const (
	CodeCannotRun = 126
	CodeNotFound  = 127
	codeSignal    = 128
)

// Main runs the process that args, which follow Command, ask for. It returns the exit status.
func Main(args []string) int {
	var err error
	switch {
	case len(args) == 2 && args[0] == roleSupervise:
		err = serve(args[1])
	case len(args) == 2 && args[0] == roleGuard:
		err = guard(Dir(args[1]))
	case len(args) == 1 && args[0] == roleExec:
		return becomeTask()
	case len(args) == 2 && args[0] == roleClear:
		err = clearAsOwner(args[1])
	default:
		err = errors.New(Command + " is for the node agent's own use")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// self prepares this program to run in a role, with nothing of this process's surroundings.
func self(args ...string) (*exec.Cmd, error) {
	path, err := executable()
	return &exec.Cmd{
		Path: path,
		Args: append([]string{"heddle", Command}, args...),
		Dir:  "/",
		Env:  []string{"GOMAXPROCS=1", "GOGC=25"},
	}, err
}

// Spec says what to run. It is never stored.
type Spec struct {
	Marker  Marker
	Command []string
	// Env is the whole environment.
	Env     map[string]string
	Workdir string
	// Account is nil for a task that runs as the agent does.
	Account *Account
	// Memory, in bytes, and Timeout are 0 if there is no limit.
	Memory  int64
	Timeout time.Duration
	// Grace is the time from SIGTERM to SIGKILL, when the supervisor itself stops the task.
	Grace time.Duration
	// Lease is the task's first.
	Lease Lease
	// LogLimit is the most that is kept of each stream, in bytes.
	LogLimit int64
	// Stdin gives the task what is sent through OpenInput. Without it, its standard input is empty.
	Stdin bool
	// Terminal, with Stdin, makes all its streams one pseudo-terminal, whose output counts as Stdout.
	Terminal *model.WindowSize
	// Files has one for each Stream.
	Files [2]OutputFile
	// PacedStdout has the task wait, rather than lose output that is beyond the mark of NoteRead.
	PacedStdout bool
	// Umask is nil for that of the agent.
	Umask *fs.FileMode
}

func (s *Spec) environ() []string {
	env := make([]string, 0, len(s.Env))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}

// Marker tells a task's processes from all others. The agent records it before the task starts, so
// none runs that could not be found again.
type Marker struct {
	// Boot names the run of the machine.
	Boot string `json:"boot"`
	// Tag is inherited by every process of the task. It counts only on those of UID, or of root.
	Tag tag `json:"tag"`
	UID int `json:"uid"`
	// Cgroup is "" on a node that polls. The agent makes it, with its limits.
	Cgroup cgroup.Group `json:"cgroup,omitempty"`
}

// tag is a random number, or 0 on a system where a process cannot carry one.
type tag uint64

// NewMarker returns one that is like no other. The account is nil for the agent's own.
func (s *Starter) NewMarker(account *Account) Marker {
	m := Marker{Boot: s.boot, Tag: newTag(), UID: os.Getuid()}
	if account != nil {
		m.UID = account.UID
	}
	return m
}

// Account is whom a process runs as.
type Account struct {
	UID    int   `json:"uid"`
	GID    int   `json:"gid"`
	Groups []int `json:"groups"`
}

// State is what has become of a task so far.
type State struct {
	// Boot names the run of the machine in which the process ids have a meaning.
	Boot   string `json:"boot,omitempty"`
	Marker Marker `json:"marker,omitzero"`
	// Group is the task's process group, and Processes are all that it had when last looked at.
	Group     int       `json:"group,omitempty"`
	Processes []Process `json:"processes,omitempty"`
	// Started says that the command has begun, and Signalled that it has been told of a mark.
	Started   bool `json:"started,omitempty"`
	Signalled bool `json:"signalled,omitempty"`
	// Paused says that its lease has ended, and its processes are stopped.
	Paused bool  `json:"paused,omitempty"`
	Usage  Usage `json:"usage,omitzero"`
	// Exit is set once all its processes have gone and all its output is stored.
	Exit *Exit `json:"exit,omitempty"`
}

// Usage is what a task has been measured to use. Memory is in bytes, and 0 if none has been seen.
type Usage struct {
	CPU        time.Duration `json:"cpu,omitempty"`
	Memory     int64         `json:"memory,omitempty"`
	PeakMemory int64         `json:"peakMemory,omitempty"`
}

// Exit is the end of a task.
type Exit struct {
	Outcome model.Outcome `json:"outcome"`
	Code    int32         `json:"code"`
	Message string        `json:"message,omitempty"`
	// Private means that the message quotes the command, its directory or its environment.
	Private bool      `json:"private,omitempty"`
	Time    time.Time `json:"time"`
	Usage   Usage     `json:"usage,omitzero"`
}

// assume gives up root's rights, for good, for those of the account.
func (a *Account) assume() error {
	if a == nil {
		return nil
	}
	if err := syscall.Setgroups(a.Groups[:min(len(a.Groups), maxGroups)]); err != nil {
		return err
	}
	if err := syscall.Setgid(a.GID); err != nil {
		return err
	}
	return syscall.Setuid(a.UID)
}
