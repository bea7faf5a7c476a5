package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// In the first release each task had a supervisor of its own, which a later agent adopts. It holds
// two named pipes in the task's directory open until it ends, and keeps state.json current.
//
// It holds no lease, and would take a renewal for an order to stop. So its task gets a guard: a second
// process, which holds the lease and passes orders on.
const (
	// ordersPipe and guardPipe take one JSON order on each line.
	ordersPipe = "orders"
	guardPipe  = "guard"
	// A byte from newsPipe means "look again".
	newsPipe = "news"
	// guardFD is guardPipe, as a guard inherits it.
	guardFD = 3
)

// pipeChannel is the way to a supervisor of the first release.
type pipeChannel struct {
	dir     Dir
	news    *os.File
	hasRead bool
	closing sync.Once
	closed  chan struct{}
}

func newPipeChannel(dir Dir, news *os.File) *pipeChannel {
	return &pipeChannel{dir: dir, news: news, closed: make(chan struct{})}
}

func (p *pipeChannel) receive() (News, error) {
	if p.hasRead {
		if err := p.awaitWakeUp(); err != nil {
			return News{}, err
		}
	}
	p.hasRead = true
	state, _ := p.dir.State() // One that cannot be read is dealt with at the end.
	return News{State: state, Output: true}, nil
}

func (p *pipeChannel) awaitWakeUp() error {
	read := make(chan error, 1)
	go func() { // Not every system can interrupt this wait, so nobody waits for it.
		var wakeUps [4096]byte
		_, err := p.news.Read(wakeUps[:])
		read <- err
	}()
	select {
	case err := <-read:
		return err
	case <-p.closed:
		return os.ErrClosed
	}
}

func (p *pipeChannel) send(o order) error {
	heard, err := p.dir.order(guardPipe, o)
	switch {
	case heard:
	case o.Renewal == nil:
		_, err = p.dir.order(ordersPipe, o)
	case err == nil && o.Renewal.Kind == Granted && o.Renewal.Length > 0:
		err = p.dir.startGuard(o)
	}
	return err
}

func (p *pipeChannel) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return p.news.Close()
}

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

func (d Dir) startGuard(first order) error {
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
	_, err = d.order(guardPipe, first)
	return err
}

// guard returns when the supervisor has ended.
func guard(dir Dir) error {
	closeInherited()
	p, err := newPauser(Lease{})
	if err != nil {
		return err
	}
	orders, look := make(chan order), time.Tick(pauseInterval)
	go readOrders(json.NewDecoder(os.NewFile(guardFD, guardPipe)), orders)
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

// readOrders returns when there are no more.
func readOrders(messages *json.Decoder, orders chan<- order) {
	for next := (order{}); messages.Decode(&next) == nil; next = (order{}) {
		orders <- next
	}
}
