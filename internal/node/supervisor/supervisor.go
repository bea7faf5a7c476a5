// Package supervisor runs one task under a small process of its own, so that the task needs
// nothing from the agent that started it: its output is kept, its limits hold and its exit status
// is recorded whether or not an agent is running.
//
// A supervisor is this program, started with Command. It and the agent meet in a directory:
//
//	state.json          what the supervisor knows, replaced whole at each change
//	orders              a named pipe from the agent, with one JSON order on each line
//	guard               the same, for a task that has a guard
//	news                a named pipe to the agent: a byte means "look again"
//	stdout.N, stderr.N  the task's output from offset N
//	input               a socket that takes the task's standard input, if it has one
//	read.json           how far the reader who paces the task has got in stdout
//
// The supervisor holds both pipes open from before it starts until it ends. The end of news is
// therefore how an agent learns of its end, with no process id to mistake. A supervisor outlives
// upgrades, so these files may gain fields but never change their meaning.
package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/internal/atomicfile"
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

const (
	stateFile  = "state.json"
	ordersPipe = "orders"
	guardPipe  = "guard"
	newsPipe   = "news"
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
		err = supervise(Dir(args[1]))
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

// Spec says what to run. It reaches the supervisor through a pipe, and is never stored.
type Spec struct {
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
	// PacedStdout has the task wait, rather than lose output that is beyond the mark of NoteRead.
	PacedStdout bool
	// Umask is nil for that of the agent.
	Umask *fs.FileMode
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
	Boot string `json:"boot,omitempty"`
	// Group is the task's process group, and Processes are all that it had when last looked at.
	Group     int       `json:"group,omitempty"`
	Processes []Process `json:"processes,omitempty"`
	// Started says that the command has begun, and Signalled that it has been told of a mark.
	Started   bool `json:"started,omitempty"`
	Signalled bool `json:"signalled,omitempty"`
	// Paused says that its lease has ended, and its processes are stopped.
	Paused bool `json:"paused,omitempty"`
	// Exit is set once all its processes have gone and all its output is stored.
	Exit *Exit `json:"exit,omitempty"`
}

// Exit is the end of a task.
type Exit struct {
	Outcome model.Outcome `json:"outcome"`
	Code    int32         `json:"code"`
	Message string        `json:"message,omitempty"`
	// Private means that the message quotes the command, its directory or its environment.
	Private bool      `json:"private,omitempty"`
	Time    time.Time `json:"time"`
}

// Dir is one task's directory. Only the agent's account may enter it.
type Dir string

// Path returns the path of a file in the directory.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// State reads the task's state, which is empty until something has happened.
func (d Dir) State() (state State, err error) {
	err = d.Load(stateFile, &state)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return state, err
}

// Conclude records the end of a task that has no supervisor to do so.
func (d Dir) Conclude(exit *Exit) error { return d.Store(stateFile, State{Exit: exit}, true) }

// Load reads a JSON file of the directory.
func (d Dir) Load(name string, value any) error {
	data, err := os.ReadFile(d.Path(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", d.Path(name), err)
	}
	return nil
}

// Store replaces a JSON file of the directory in one step. Unless it is to be durable, a loss of
// power may leave it damaged.
func (d Dir) Store(name string, value any, durable bool) error {
	draft, err := atomicfile.New(d.Path(name), 0o600)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if err := json.NewEncoder(draft).Encode(value); err != nil {
		return err
	}
	if durable {
		return draft.Commit()
	}
	return draft.CommitUnsynced()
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
