package supervisor

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// logFile takes what a supervisor says as it crashes.
	logFile = "log"
	// startTimeout gives up on a supervisor that is frozen.
	startTimeout = 30 * time.Second
)

// Starter hands an agent's tasks to its supervisor, and starts another if that one ends. It is safe
// for concurrent use.
type Starter struct {
	dir  Dir
	boot string

	mu sync.Mutex
	// current is nil while there is no supervisor.
	current *instance
}

// instance is the supervisor that takes new tasks. To close lifeline tells it that no more will come.
type instance struct {
	socket   string
	lifeline io.Closer
	idle     idleConnections
}

// NewStarter starts a supervisor. The directory is for its socket, and must be on the same file
// system as those of the tasks. The caller calls Close.
func NewStarter(dir Dir) *Starter {
	entries, _ := os.ReadDir(string(dir)) // Those that crashed left their sockets.
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket {
			_ = os.Remove(dir.Path(entry.Name()))
		}
	}
	s := &Starter{dir: dir, boot: bootID()}
	_, _ = s.otherThan(nil) // The first task tries again, and is told why not.
	return s
}

// Close leaves the supervisor to end with its last task.
func (s *Starter) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.letGo()
}

func (s *Starter) letGo() {
	if i := s.current; i != nil {
		i.idle.close()
		_, _ = i.lifeline.Close(), os.Remove(i.socket) // The supervisor may have ended.
	}
	s.current = nil
}

// Start runs a task, in a directory that has had none.
func (s *Starter) Start(dir Dir, spec *Spec) (*Link, error) {
	i, err := s.otherThan(nil)
	if err != nil {
		return nil, err
	}
	link, err := i.start(dir, spec)
	if !isGone(err) || !exists(string(dir)) {
		return link, err
	}
	i, err = s.otherThan(i)
	if err != nil {
		return nil, err
	}
	return i.start(dir, spec)
}

func (i *instance) start(dir Dir, spec *Spec) (*Link, error) {
	if err := os.Link(i.socket, dir.Path(socketLink)); err != nil {
		return nil, err
	}
	link, err := connect(request{Dir: dir, Spec: spec}, &i.idle)
	if err != nil {
		_ = os.Remove(dir.Path(socketLink)) // At worst it goes with the directory.
	}
	return link, err
}

// otherThan starts a supervisor, unless there is one that has not been found to have ended.
func (s *Starter) otherThan(ended *instance) (*instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != ended && s.current != nil {
		return s.current, nil
	}
	s.letGo()
	name := rand.Text()[:10]
	lifeline, err := s.startSupervisor(name)
	if err != nil {
		_ = os.Remove(s.dir.Path(name)) // It may never have been made.
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	s.current = &instance{socket: s.dir.Path(name), lifeline: lifeline}
	return s.current, nil
}

func (s *Starter) startSupervisor(name string) (lifeline io.Closer, err error) {
	cmd, err := self(roleSupervise, s.dir.Path(name))
	if err != nil {
		return nil, err
	}
	listener, err := s.dir.listen(name)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	log, err := os.OpenFile(s.dir.Path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	lifeline, err = cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// In a session of its own, it gets nothing that is meant for the agent, such as a Ctrl-C.
	cmd.Env, cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = []string{"GOGC=200"}, log, []*os.File{socket}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // This only reaps it: how its tasks ended is in their directories.
	return lifeline, nil
}
