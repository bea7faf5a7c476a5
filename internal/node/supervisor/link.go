package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// orderTimeout gives up on a supervisor that is frozen, and has no room for more orders.
const orderTimeout = time.Second

// order asks for SIGTERM now, and SIGKILL after the grace.
type order struct {
	// Outcome is what the task then ends as, unless it was already being stopped.
	Outcome model.Outcome `json:"outcome"`
	Grace   time.Duration `json:"grace"`
	// Renewal, if set, makes it an order to change the lease instead.
	Renewal *Renewal `json:"renewal,omitempty"`
	// Timeout, if set, makes it an order to change that instead.
	Timeout *time.Duration `json:"timeout,omitempty"`
	// run, if set, is work from within the supervisor for the task's own goroutine.
	run func()
}

// Link is an agent's hold on a task. Dropping it does nothing to the task. One goroutine may wait
// for news while any others give orders, which do nothing once the supervisor has ended.
type Link struct{ channel channel }

// channel is a way to a supervisor.
type channel interface {
	receive() (News, error)
	send(order) error
	io.Closer
}

// Attach links to the supervisor of a directory. If there is none, Next says so at once.
func Attach(dir Dir) (*Link, error) {
	link, err := connect(request{Dir: dir}, nil)
	if !isGone(err) {
		return link, err
	}
	news, err := openNews(dir.Path(newsPipe))
	if errors.Is(err, fs.ErrNotExist) {
		return &Link{noChannel{}}, nil
	}
	return &Link{newPipeChannel(dir, news)}, err
}

// Next waits for news. It returns io.EOF if the supervisor has ended, or does not have the task.
// No news follows one that has an Exit.
func (l *Link) Next() (News, error) { return l.channel.receive() }

// Stop has the supervisor send SIGTERM, and SIGKILL after the grace. A later order can only bring
// SIGKILL forward. A paused task gets SIGKILL alone.
func (l *Link) Stop(outcome model.Outcome, grace time.Duration) error {
	return l.channel.send(order{Outcome: outcome, Grace: grace})
}

// Renew changes the task's lease, in turn with the orders to stop.
func (l *Link) Renew(r Renewal) error { return l.channel.send(order{Renewal: &r}) }

// SetTimeout replaces the task's timeout, which counts from its start; 0 is none.
func (l *Link) SetTimeout(timeout time.Duration) error {
	if _, isOld := l.channel.(*pipeChannel); isOld { // It would take this for an order to stop.
		return errors.New("its supervisor is of the first release")
	}
	return l.channel.send(order{Timeout: &timeout})
}

// Close lets go of the task, and ends a wait for news. It may be called again. Orders that have been given are still carried out.
func (l *Link) Close() { _ = l.channel.Close() } // Every write has been checked.

type noChannel struct{}

func (noChannel) receive() (News, error) { return News{}, io.EOF }
func (noChannel) send(order) error       { return nil }
func (noChannel) Close() error           { return nil }

// isGone reports whether an error says that no supervisor is at the other end.
func isGone(err error) bool {
	for _, gone := range []error{fs.ErrNotExist, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, io.ErrUnexpectedEOF} {
		if errors.Is(err, gone) {
			return true
		}
	}
	return false
}

// CollectExit returns the end of a task of which there is no more news. If its supervisor ended before
// it, it kills what is left of the task, which counts as lost. The marker is zero if it is not known.
// The exit is good even with an error, which says that it could not be recorded.
func (d Dir) CollectExit(marker Marker) (*Exit, error) {
	state, err := d.State()
	if state.Exit != nil {
		return state.Exit, nil
	}
	marker = cmp.Or(marker, state.Marker)
	boot := cmp.Or(state.Boot, marker.Boot)
	wasHandedOver := os.Remove(d.Path(socketLink)) == nil || state.Group != 0
	exit := &Exit{Outcome: model.Lost, Time: time.Now(), Usage: Usage{CPU: state.Usage.CPU, PeakMemory: state.Usage.PeakMemory}}
	switch {
	case err != nil:
		exit.Message = "its record cannot be read: " + err.Error()
	case boot != "" && boot != bootID():
		exit.Message = "its machine restarted"
	case !wasHandedOver:
		exit.Message = "its node stopped while starting it"
	default:
		exit.Message = "its supervisor was killed"
	}
	if boot == bootID() {
		remains := tree{marker: marker, group: state.Group, known: state.Processes}
		kill := func() int {
			if group := marker.Cgroup; group != "" && group.Kill() == nil && group.IsPopulated() {
				return max(len(group.Processes()), 1)
			}
			return remains.signal(syscall.SIGKILL)
		}
		if left := killUntilGone(kill); left > 0 {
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
