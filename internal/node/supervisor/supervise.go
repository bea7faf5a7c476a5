package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// What a supervisor inherits.
const (
	ordersFD = 3
	newsFD   = 4
)

const (
	// killInterval is how often a task that is due to be gone is looked at, and killed again.
	killInterval = 25 * time.Millisecond
	// maxFutileKills gives up on processes that this account may not signal.
	maxFutileKills = 40
	// What a command leaves behind gets SIGTERM after linger, which lets a filter of its output
	// finish, and SIGKILL after at most leftoverGrace more.
	linger        = 200 * time.Millisecond
	leftoverGrace = 2 * time.Second
	// newsInterval keeps a task that writes all the time from waking the agent all the time.
	newsInterval = 20 * time.Millisecond
)

// supervision is the work of a supervisor. One goroutine runs it.
type supervision struct {
	dir    Dir
	spec   Spec
	state  State
	tree   tree
	pauser *pauser
	// changed holds a token while the agent is owed news.
	changed chan struct{}
	outputs []*capture

	// cause is why the task is being stopped, and status how its command exited. Whichever is set
	// first decides the outcome.
	cause  *Exit
	status *syscall.WaitStatus
	// failure is why the command could not be run.
	failure string
	// received is the signal that the supervisor itself got, if it got one.
	received os.Signal

	// killAt is zero until SIGTERM has been sent.
	killAt      time.Time
	futileKills int
	wasOver     bool
	nextLook    *time.Timer
}

func supervise(dir Dir) error {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(newsFD)
	if err := syscall.SetNonblock(newsFD, true); err != nil {
		return fmt.Errorf("%s is for the node agent's own use: %w", Command, err)
	}
	closeInherited()
	// Handling these also keeps the task from inheriting them as ignored, as under nohup.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	s := &supervision{dir: dir, changed: make(chan struct{}, 1), nextLook: time.NewTimer(pollInterval)}
	if err := json.NewDecoder(os.Stdin).Decode(&s.spec); err != nil {
		return fmt.Errorf("read the task: %w", err)
	}
	go s.sendNews()
	if launched, err := s.launch(); err != nil {
		s.state.Exit = &Exit{Outcome: model.Rejected, Message: err.Error()}
	} else {
		s.watch(launched, signals)
		s.state.Exit = s.verdict()
	}
	for _, output := range s.outputs {
		output.finish()
	}
	s.state.Exit.Time, s.state.Processes = time.Now(), nil
	// On a full disk the exit status waits here, and the task counts as running, until there is room.
	for s.storeEnd() != nil && !isAbandoned() {
		time.Sleep(time.Second)
	}
	return nil
}

func (s *supervision) storeEnd() error {
	for _, output := range s.outputs {
		if err := output.log.recordLosses(); err != nil {
			return err
		}
	}
	return s.dir.Store(stateFile, &s.state, true)
}

// closeInherited drops the files that the agent was itself started with, as by "5<node.creds" or
// flock. They would pass on to the task, with the rights of whoever opened them. Go's own files
// are told apart by their closing on exec.
func closeInherited() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // Those that it did read are still worth closing.
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > newsFD {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = syscall.Close(fd) // Nothing was written to it.
			}
		}
	}
}

// launch starts the process that will become the task. The channel then brings why it could not,
// or "" once it has.
func (s *supervision) launch() (<-chan string, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("become the parent of the task's orphans: %w", err)
	}
	var err error
	s.pauser, err = newPauser(s.spec.Lease)
	if err != nil {
		return nil, err
	}
	cmd, err := self(roleExec)
	if err != nil {
		return nil, err
	}
	for stream, to := range []*io.Writer{Stdout: &cmd.Stdout, Stderr: &cmd.Stderr} {
		output, pipe, err := startCapture(s.dir, Stream(stream), &s.spec, s.announce)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		s.outputs, *to = append(s.outputs, output), pipe
	}
	if s.spec.Stdin {
		pipe, err := startInput(s.dir, s.spec.Account)
		if err != nil {
			return nil, fmt.Errorf("open the task's standard input: %w", err)
		}
		defer pipe.Close()
		cmd.Stdin = pipe
	}
	theirSpec, spec, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirSpec.Close()
	failure, theirFailure, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirFailure.Close()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirSpec, theirFailure}, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	// The process does nothing until it has the spec, so no task runs that is not on record.
	leader, err := inspect(cmd.Process.Pid)
	if err != nil {
		return nil, err
	}
	if err := killGroupOnExit(leader.PID); err != nil {
		return nil, err
	}
	s.tree = tree{parent: os.Getpid(), group: leader.PID, known: []Process{leader.Process}}
	s.state = State{Boot: bootID(), Group: leader.PID, Processes: s.tree.known}
	if err := s.dir.Store(stateFile, &s.state, false); err != nil {
		return nil, err
	}
	s.keepLease()
	launched := make(chan string, 1)
	go func() {
		// Either fails only if the process has died, which its exit status tells.
		_ = json.NewEncoder(spec).Encode(&s.spec)
		why, _ := io.ReadAll(failure)
		_, _ = spec.Close(), failure.Close()
		launched <- string(why)
	}()
	return launched, nil
}

// watch returns when the task has no process left.
func (s *supervision) watch(launched <-chan string, signals <-chan os.Signal) {
	orders := readOrders()
	exited, childless := reap(s.tree.group)
	var timeout, lingered <-chan time.Time
	if s.spec.Timeout > 0 {
		timeout = time.After(s.spec.Timeout)
	}
	for gone := false; !gone || s.status == nil || launched != nil; {
		select {
		case s.failure = <-launched:
			launched, s.state.Started = nil, s.failure == ""
			s.publish()
		case status := <-exited:
			s.status, lingered = &status, time.After(linger)
			s.nextLook.Reset(killInterval)
		case <-childless:
			childless = nil
			gone = keepsOrphans || len(s.tree.scan()) == 0
		case <-lingered:
			if s.killAt.IsZero() {
				s.stop(Exit{}, min(s.spec.Grace, leftoverGrace))
			}
		case order := <-orders:
			s.obey(order)
		case <-s.pauser.alarm.rings:
			s.keepLease()
		case <-timeout:
			s.stop(Exit{Outcome: model.TimedOut, Message: fmt.Sprintf("it passed its timeout of %s", s.spec.Timeout)}, s.spec.Grace)
		case s.received = <-signals:
			s.stop(s.shutdown(), s.spec.Grace)
		case <-s.nextLook.C:
			gone = s.look() || gone
		}
	}
	// A machine that shuts down signals every process, and the task may be the first to get it.
	if s.cause == nil && s.verdict().Code == codeSignal+int32(syscall.SIGTERM) {
		if s.received == nil {
			select {
			case s.received = <-signals:
			case <-time.After(linger):
				return
			}
		}
		s.cause = new(s.shutdown())
	}
}

func (s *supervision) shutdown() Exit {
	return Exit{Outcome: model.Lost, Message: "its supervisor got " + unix.SignalName(s.received.(syscall.Signal))}
}

// stop sends SIGTERM, once, and sees to it that SIGKILL follows within the grace.
func (s *supervision) stop(cause Exit, grace time.Duration) {
	if s.pauser.killIfPaused(&s.tree) {
		grace = 0
	}
	if killAt := time.Now().Add(grace); s.killAt.IsZero() {
		s.killAt = killAt
		if s.status == nil {
			s.cause = &cause
		}
		if grace > 0 {
			s.tree.signal(syscall.SIGTERM, syscall.SIGCONT) // A stopped process could not handle it.
		}
		if s.cause != nil && cause.Outcome == model.Preempted {
			s.state.Signalled = true
			s.publish()
		}
	} else if killAt.Before(s.killAt) {
		s.killAt = killAt
	}
	s.nextLook.Reset(min(time.Until(s.killAt), pollInterval))
}

// look enforces the limits and the deadline, and reports whether there is nothing left to wait for.
func (s *supervision) look() (gone bool) {
	if !s.killAt.IsZero() && !time.Now().Before(s.killAt) {
		s.nextLook.Reset(killInterval)
		if s.tree.signal(syscall.SIGKILL) > 0 || s.status == nil {
			return false
		}
		s.futileKills++
		return !keepsOrphans || s.futileKills >= maxFutileKills
	}
	next := pollInterval
	if !s.killAt.IsZero() {
		next = min(next, time.Until(s.killAt))
	}
	s.nextLook.Reset(next)

	members := s.tree.quickScan()
	if !slices.Equal(s.state.Processes, s.tree.known) {
		s.state.Processes = s.tree.known
		s.publish()
	}
	s.checkMemory(members)
	if isAbandoned() {
		s.stop(Exit{Outcome: model.Lost}, s.spec.Grace)
	}
	return !keepsOrphans && s.status != nil && len(members) == 0
}

// checkMemory kills a task that is over its limit twice in a row. Once is not enough: between
// vfork and exec, a child seems to hold all of its parent's memory again.
func (s *supervision) checkMemory(members []member) {
	if s.spec.Memory == 0 || !s.state.Started {
		return
	}
	used := memoryOf(members, s.spec.Memory)
	over := used > s.spec.Memory
	switch {
	case over && s.wasOver:
		s.stop(Exit{Outcome: model.Failed, Message: fmt.Sprintf("it was killed for using %s of memory, over its limit of %s",
			mebibytes(used), resource.FormatQuantity(resource.Memory, resource.Quantity(s.spec.Memory)))}, 0)
	case over:
		s.nextLook.Reset(killInterval)
	}
	s.wasOver = over
}

func mebibytes(bytes int64) string {
	return fmt.Sprintf("%dMi", (bytes+int64(resource.MiB)-1)/int64(resource.MiB))
}

func (s *supervision) verdict() *Exit {
	exit := &Exit{Outcome: model.Failed, Code: int32(s.status.ExitStatus()), Message: s.failure, Private: s.failure != ""}
	if s.status.Signaled() {
		exit.Code = codeSignal + int32(s.status.Signal())
		exit.Message = fmt.Sprintf("it was ended by signal %d (%s)", s.status.Signal(), s.status.Signal())
	}
	if s.cause != nil {
		exit.Outcome, exit.Message = s.cause.Outcome, s.cause.Message
	} else if exit.Code == 0 {
		exit.Outcome = model.Succeeded
	}
	return exit
}

// publish stores the state for the agent. A full disk is no reason to disturb the task.
func (s *supervision) publish() {
	_ = s.dir.Store(stateFile, &s.state, false)
	s.announce()
}

// announce may be called from any goroutine.
func (s *supervision) announce() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *supervision) sendNews() {
	for range s.changed {
		_, _ = syscall.Write(newsFD, []byte{0}) // If the pipe is full, the agent has news enough.
		time.Sleep(newsInterval)
	}
}

func readOrders() <-chan order {
	orders := make(chan order)
	go func() {
		for decoder := json.NewDecoder(os.NewFile(ordersFD, ordersPipe)); ; {
			var next order
			if decoder.Decode(&next) != nil {
				return
			}
			orders <- next
		}
	}()
	return orders
}

// reap collects this process's children. It tells how the leader exited, and then when none is left.
func reap(leader int) (<-chan syscall.WaitStatus, <-chan struct{}) {
	exited, childless := make(chan syscall.WaitStatus), make(chan struct{})
	whom := leader
	if keepsOrphans {
		whom = -1
	}
	go func() {
		defer close(childless)
		for {
			var status syscall.WaitStatus
			switch pid, err := syscall.Wait4(whom, &status, 0, nil); {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case pid == leader:
				exited <- status
				leader = 0 // A later process may get its id.
			}
		}
	}()
	return exited, childless
}

// isAbandoned reports that the task's directory has been deleted, so that no agent can ever find
// the task again.
func isAbandoned() bool {
	var pipe syscall.Stat_t
	return syscall.Fstat(newsFD, &pipe) == nil && pipe.Nlink == 0
}
