package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// order asks for SIGTERM now, and SIGKILL after the grace.
type order struct {
	// Outcome is what the task then ends as, unless it was already being stopped.
	Outcome model.Outcome `json:"outcome"`
	Grace   time.Duration `json:"grace"`
	// Renewal, if set, makes it an order to change the lease instead.
	Renewal *Renewal `json:"renewal,omitempty"`
}

// Link is an agent's hold on a supervisor. Dropping it does nothing to the task.
type Link struct {
	dir  Dir
	news *os.File
}

// Start runs a task under a new supervisor, in a directory that has had none.
func Start(dir Dir, spec *Spec) (*Link, error) {
	cmd, err := self(roleSupervise, string(dir))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{ordersPipe, newsPipe} {
		if err := unix.Mkfifo(dir.Path(name), 0o600); err != nil {
			return nil, &fs.PathError{Op: "mkfifo", Path: dir.Path(name), Err: err}
		}
		pipe, err := os.OpenFile(dir.Path(name), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, pipe)
	}
	input, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	link, err := Attach(dir)
	if err != nil {
		return nil, err
	}
	// In a session of its own, it gets nothing that is meant for the agent, such as a Ctrl-C.
	cmd.Stdin, cmd.SysProcAttr = bytes.NewReader(input), &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		link.Close()
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	go func() { _ = cmd.Wait() }() // This only reaps it: how the task ended is in its state.
	return link, nil
}

// Attach links to the supervisor of a directory. If there is none, Wait says so at once.
func Attach(dir Dir) (*Link, error) {
	news, err := openNews(dir.Path(newsPipe))
	if errors.Is(err, fs.ErrNotExist) {
		return &Link{dir: dir}, nil
	}
	return &Link{dir: dir, news: news}, err
}

// Wait returns nil when the task's state or output may have changed, and io.EOF once the
// supervisor has ended.
func (l *Link) Wait() error {
	if l.news == nil {
		return io.EOF
	}
	var news [4096]byte
	_, err := l.news.Read(news[:])
	return err
}

// Close lets go of the supervisor.
func (l *Link) Close() {
	if l.news != nil {
		_ = l.news.Close() // Nothing was written to it.
	}
}

// Stop has the supervisor send SIGTERM, and SIGKILL after the grace. A later order can only bring
// SIGKILL forward. A paused task gets SIGKILL alone. With no supervisor it does nothing.
func (d Dir) Stop(outcome model.Outcome, grace time.Duration) error {
	o := order{Outcome: outcome, Grace: grace}
	guarded, err := d.order(guardPipe, o)
	if !guarded {
		_, err = d.order(ordersPipe, o)
	}
	return err
}

// Renew changes the task's lease, in turn with the orders to stop. With no supervisor it does nothing.
func (d Dir) Renew(r Renewal) error {
	_, err := d.order(ordersPipe, order{Renewal: &r})
	return err
}

// orderTimeout gives up on a supervisor that is frozen, and whose pipe has filled.
const orderTimeout = time.Second

// order reports whether a process is there to read it.
func (d Dir) order(name string, o order) (heard bool, err error) {
	pipe, err := d.openOrders(name)
	if pipe == nil {
		return false, err
	}
	defer pipe.Close()
	_ = pipe.SetWriteDeadline(time.Now().Add(orderTimeout)) // Where a pipe has no deadline, a write does not wait.
	err = json.NewEncoder(pipe).Encode(o)
	if errors.Is(err, syscall.EPIPE) {
		return false, nil
	}
	return true, err
}

// openOrders returns nil if nobody reads the pipe.
func (d Dir) openOrders(name string) (*os.File, error) {
	pipe, err := os.OpenFile(d.Path(name), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENXIO) {
		return nil, nil
	}
	return pipe, err
}

// CollectExit returns the end of a task whose supervisor has ended. If that was before its time, it
// kills what is left of the task, which counts as lost. The exit is good even with an error, which
// says that it could not be recorded.
func (d Dir) CollectExit() (*Exit, error) {
	state, err := d.State()
	if state.Exit != nil {
		return state.Exit, nil
	}
	exit := &Exit{Outcome: model.Lost, Time: time.Now()}
	switch {
	case err != nil:
		exit.Message = "its record cannot be read: " + err.Error()
	case state.Group == 0:
		exit.Message = "its node stopped while starting it"
	case state.Boot != bootID():
		exit.Message = "its machine restarted"
	default:
		exit.Message = "its supervisor was killed"
		remains := tree{group: state.Group, known: state.Processes}
		if left := killUntilGone(func() int { return remains.signal(syscall.SIGKILL) }); left > 0 {
			exit.Message += fmt.Sprintf(", and SIGKILL has not ended %d of its processes", left)
		}
	}
	return exit, d.Conclude(exit)
}

// killTimeout gives up on a process that is stuck in the kernel, as on a dead mount.
const killTimeout = 10 * time.Second

// killUntilGone returns how many processes kill still found when it was given up.
func killUntilGone(kill func() int) int {
	for began := time.Now(); ; time.Sleep(killInterval) {
		if left := kill(); left == 0 || time.Since(began) >= killTimeout {
			return left
		}
	}
}
