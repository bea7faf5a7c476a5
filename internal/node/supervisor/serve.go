package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// listenerFD is the socket, as a supervisor inherits it. Its standard input ends with its agent.
	listenerFD = 3
	// pollsPerVisit is how often the directory of a task that is idle is looked for.
	pollsPerVisit = 16
)

// request is the first message about a task.
type request struct {
	Dir Dir `json:"dir"`
	// Spec is nil for a task that has been started before.
	Spec *Spec `json:"spec,omitempty"`
	// Exec, if set, makes the connection about that command, and not about the task.
	Exec *Exec `json:"exec,omitempty"`
}

// server is the work of a supervisor.
type server struct {
	socket string
	reaper *reaper
	umask  fs.FileMode
	// oomScore is its own, which tasks inherit unless theirs is higher.
	oomScore int
	// shutdown ends, with the signal as its cause, when the supervisor is told to stop.
	shutdown context.Context
	// lookups has a token for each search for a program that is under way.
	lookups chan struct{}
	// working counts the tasks whose ends are not yet safe.
	working sync.WaitGroup

	mu sync.Mutex
	// tasks go by the names of their directories. A nil one may no longer start.
	tasks    map[string]*supervision
	isClosed bool
}

// serve returns when the agent has gone, or a signal has come, and no task is left.
func serve(socket string) error {
	inherited := os.NewFile(listenerFD, socket)
	listener, err := net.FileListener(inherited)
	if err != nil {
		return fmt.Errorf("%s is for the node agent's own use: %w", Command, err)
	}
	_ = inherited.Close() // The listener has a copy.
	closeInherited()
	if err := adoptOrphans(); err != nil {
		return fmt.Errorf("become the parent of the tasks' orphans: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	s := &server{
		socket: socket, umask: ownUmask(), reaper: startReaper(ctx), oomScore: ownOOMScore(), shutdown: onShutdown(),
		lookups: make(chan struct{}, maxLookups), tasks: map[string]*supervision{},
	}
	go acceptAll(listener, s.handle)
	go s.poll(ctx)

	agentGone := make(chan struct{})
	go func() {
		defer close(agentGone)
		_, _ = io.Copy(io.Discard, os.Stdin) // However it ends, the agent has.
	}()
	select {
	case <-agentGone:
	case <-s.shutdown.Done():
	}
	s.close()
	s.working.Wait()
	return nil
}

// onShutdown handles the signals that ask for one. That also keeps tasks from inheriting them as
// ignored, as under nohup.
func onShutdown() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() { cancel(fmt.Errorf("its supervisor got %s", unix.SignalName((<-signals).(syscall.Signal)))) }()
	return ctx
}

// closeInherited drops the files that the agent was itself started with, as by "5<node.creds" or
// flock. They would pass on to the tasks, with the rights of whoever opened them. Go's own files
// are told apart by their closing on exec.
func closeInherited() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // Those that it did read are still worth closing.
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > listenerFD {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = syscall.Close(fd) // Nothing was written to it.
			}
		}
	}
}

// close takes no more tasks. Those that it has can still be reached through their own directories.
func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isClosed = true
	_ = os.Remove(s.socket) // Its directory may have been deleted.
}

// handle serves a connection's tasks, one after another.
func (s *server) handle(conn net.Conn) {
	defer conn.Close()
	var task *supervision
	for messages := json.NewDecoder(conn); ; {
		var m struct {
			request
			order
		}
		if messages.Decode(&m) != nil {
			return
		}
		isRequest := m.Dir != ""
		if isRequest {
			task = s.admit(m.request)
		}
		switch {
		case task == nil:
			return
		case m.Exec != nil:
			task.serveExec(conn.(*net.UnixConn), m.Exec)
			return
		case isRequest:
			go task.board.relay(conn)
		default:
			select {
			case task.orders <- m.order:
			case <-task.board.ended: // The rest are dropped, while the last news goes out.
			}
		}
	}
}

// admit returns nil for a task that the supervisor does not have, and will not have.
func (s *server) admit(r request) *supervision {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := filepath.Base(string(r.Dir))
	task, isKnown := s.tasks[name]
	switch {
	case isKnown:
		return task
	case r.Spec == nil:
		// Its start may still be on its way from an agent that has died. The next one now counts it as lost.
		s.tasks[name] = nil
		return nil
	case s.isClosed:
		return nil
	}
	task = newSupervision(s, r.Dir, r.Spec)
	s.tasks[name] = task
	s.working.Go(func() {
		task.run()
		s.mu.Lock()
		delete(s.tasks, name)
		s.mu.Unlock()
		task.board.post(task.state)
		task.secureEnd()
	})
	return task
}

// poll wakes the tasks that may have changed. One that is idle costs next to nothing.
func (s *server) poll(ctx context.Context) {
	ticks := time.Tick(pollInterval)
	var tasks []*supervision
	for round := 0; ; round++ {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		for _, task := range s.tasks {
			if task != nil {
				tasks = append(tasks, task)
			}
		}
		s.mu.Unlock()
		for _, task := range tasks {
			last := task.lastSample.Load()
			if last == nil || last.isCurrent == nil || !last.isCurrent() || round%pollsPerVisit == 0 && task.isAbandoned() {
				notify(task.pollDue)
			}
		}
		clear(tasks)
		tasks = tasks[:0]
	}
}
