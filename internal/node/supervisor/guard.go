package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A supervisor outlives upgrades, and one that holds no lease would take a renewal for an order to
// stop. Its task gets a guard: a second process, which holds the lease and passes orders on.

// RenewGuard is Renew for a task whose supervisor holds no lease. A grant starts its guard.
func (d Dir) RenewGuard(r Renewal) error {
	heard, err := d.order(guardPipe, order{Renewal: &r})
	if heard || err != nil || r.Kind != Granted || r.Length == 0 {
		return err
	}
	cmd, err := self(roleGuard, string(d))
	if err != nil {
		return err
	}
	if err := unix.Mkfifo(d.Path(guardPipe), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkfifo", Path: d.Path(guardPipe), Err: err}
	}
	pipe, err := os.OpenFile(d.Path(guardPipe), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer pipe.Close()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{pipe}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start a guard: %w", err)
	}
	go func() { _ = cmd.Wait() }() // This only reaps it.
	_, err = d.order(guardPipe, order{Renewal: &r})
	return err
}

// guard returns when the supervisor has ended.
func guard(dir Dir) error {
	closeInherited()
	p, err := newPauser(Lease{})
	if err != nil {
		return err
	}
	orders, look := readOrders(), time.Tick(pauseInterval)
	for {
		var next order
		select {
		case next = <-orders:
		case <-p.alarm.rings:
		case <-look:
			if !dir.isSupervised() {
				return nil
			}
			continue
		}
		state, _ := dir.State() // Without it, no process is known to be the task's.
		processes := &tree{group: state.Group, known: state.Processes}
		if next.Renewal != nil {
			p.renew(*next.Renewal)
		}
		p.enforce(processes)
		if next.Outcome == "" {
			continue
		}
		if p.paused {
			next.Grace, p.killed = 0, true
		}
		if _, err := dir.order(ordersPipe, next); err != nil {
			return err
		}
	}
}

func (d Dir) isSupervised() bool {
	pipe, err := d.openOrders(ordersPipe)
	if pipe != nil {
		_ = pipe.Close() // Nothing was written to it.
	}
	return pipe != nil || err != nil
}
