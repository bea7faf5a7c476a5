package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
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
	// startDelay lets the start of a very short task be told with its end, which halves the messages.
	startDelay = 10 * time.Millisecond
	// syncDelay is how long the manager has to store an end, before the node's own disk is made to.
	syncDelay = 100 * time.Millisecond
)

// processSet is all the processes of a task.
type processSet interface {
	// signal sends each signal once to every process, and returns how many it could reach.
	signal(signals ...syscall.Signal) (reached int)
	freeze()
	thaw()
	isEmpty() bool
	measure() sample
	// total returns what is known only at the end of a task, which ran for so long.
	total(age time.Duration) Usage
	// explain adds what it knows of why a task has failed.
	explain(exit *Exit)
	close()
}

// supervision is the care of one task. One goroutine runs it, and others use only the first fields.
type supervision struct {
	dir        Dir
	board      board
	orders     chan order
	pollDue    chan struct{}
	lastSample atomic.Pointer[sample]

	server    *server
	spec      *Spec
	state     State
	began     time.Time
	family    *family
	processes processSet
	killers   groupKillers
	pauser    *pauser
	outputs   []*capture
	files     *outputFiles

	// cause is why the task is being stopped, and status how its command exited. Whichever is set
	// first decides the outcome.
	cause  *Exit
	status *syscall.WaitStatus
	// failure is why the command could not be run.
	failure string

	// timedOut is nil if there is no timeout.
	launchedAt time.Time
	timeout    time.Duration
	timedOut   <-chan time.Time

	// killAt is zero until SIGTERM has been sent.
	killAt      time.Time
	futileKills int
	wasOver     bool
	// nextLook runs only while there is a reason to look before the next poll.
	nextLook *time.Timer
}

func newSupervision(server *server, dir Dir, spec *Spec) *supervision {
	s := &supervision{
		dir: dir, board: board{ended: make(chan struct{})}, orders: make(chan order), pollDue: make(chan struct{}, 1),
		server: server, spec: spec, state: State{Boot: spec.Marker.Boot, Marker: spec.Marker}, began: time.Now(),
		nextLook: time.NewTimer(pollInterval),
	}
	s.nextLook.Stop()
	return s
}

// run returns when the task's end is stored.
func (s *supervision) run() {
	exit, err := s.execute()
	if _, isOwnFault := errors.AsType[cannotRun](err); isOwnFault {
		exit = &Exit{Outcome: model.Failed, Code: CodeCannotRun, Message: err.Error(), Private: true}
	} else if err != nil {
		exit = &Exit{Outcome: model.Rejected, Message: err.Error()}
	}
	for _, output := range s.outputs {
		output.finish()
	}
	s.files.close(exit)
	exit.Time = time.Now()
	s.state = State{Started: s.state.Started, Signalled: s.state.Signalled, Exit: exit}
	// On a full disk the exit status waits here, and the task counts as running, until there is room.
	for s.storeEnd() != nil && !s.isAbandoned() {
		select {
		case <-time.After(time.Second):
		case <-s.orders:
		}
	}
	_ = os.Remove(s.dir.Path(socketLink)) // At worst it goes with the directory.
}

func (s *supervision) storeEnd() error {
	for _, output := range s.outputs {
		if err := output.log.recordLosses(); err != nil {
			return err
		}
	}
	return s.dir.appendEnd(&s.state)
}

// secureEnd sees to it that the end outlasts a loss of power. The manager stores ends in groups, and
// usually at once, so few need a wait for this node's disk.
func (s *supervision) secureEnd() {
	select {
	case <-time.After(syncDelay):
	case <-s.server.shutdown.Done():
	}
	if !s.dir.IsAcknowledged() {
		_ = s.dir.syncRecord() // The directory may have been deleted, and nothing else could be done.
	}
}

// execute returns when the task has no process left. An error means that it never ran.
func (s *supervision) execute() (*Exit, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.family = s.server.reaper.join(s.spec.Marker)
	defer s.family.leave()
	var err error
	s.pauser, err = newPauser(s.spec.Lease)
	if err != nil {
		return nil, err
	}
	defer s.pauser.alarm.close()
	killer, err := newExitKiller()
	if err != nil {
		return nil, err
	}
	defer killer.close()
	s.killers = groupKillers{}
	defer s.killers.close()
	s.processes, err = s.newProcessSet()
	if err != nil {
		return nil, err
	}
	defer s.processes.close()
	leader, err := s.launch(ctx)
	if err != nil {
		return nil, err
	}
	killer.aimAt(leader.pid)
	s.keepLease()
	if leader.release != nil {
		leader.release()
	}
	s.watch(leader)

	exit, total := s.verdict(), s.processes.total(time.Since(s.began))
	if s.spec.Memory > 0 {
		total.PeakMemory = min(total.PeakMemory, s.spec.Memory)
	}
	exit.Usage = Usage{CPU: max(s.state.Usage.CPU, total.CPU), PeakMemory: max(s.state.Usage.PeakMemory, total.PeakMemory)}
	if exit.Outcome == model.Failed {
		s.processes.explain(exit)
	}
	return exit, nil
}

func (s *supervision) newProcessSet() (processSet, error) {
	group := s.spec.Marker.Cgroup
	if group == "" {
		return &tree{family: s.family, meter: treeMeter{limit: s.spec.Memory}}, nil
	}
	clock, err := group.OpenCPUClock()
	return &confined{group: group, family: s.family, clock: clock, limit: s.spec.Memory}, err
}

func (s *supervision) launch(ctx context.Context) (*spawned, error) {
	var files stdio
	defer files.close()
	if err := s.openStdio(ctx, &files); err != nil {
		return nil, err
	}
	leader, err := s.spawn(s.spec, &files)
	if err != nil {
		return nil, err
	}
	s.state.Group = leader.pid
	if t, isTree := s.processes.(*tree); isTree {
		t.group = leader.pid
	}
	return leader, nil
}

// watch returns when the task has no process left.
func (s *supervision) watch(leader *spawned) {
	launched, shutdown := leader.launched, s.server.shutdown.Done()
	var lingered, startUntold <-chan time.Time
	s.launchedAt = time.Now()
	s.setTimeout(s.spec.Timeout)
	for gone := false; !gone || launched != nil; {
		select {
		case s.failure = <-launched:
			launched, s.state.Started = nil, s.failure == ""
			if s.spec.Stdin { // Its input waits for this news.
				s.board.post(s.state)
			} else {
				startUntold = time.After(startDelay)
			}
		case <-startUntold:
			s.board.post(s.state)
		case status := <-leader.exited:
			s.status, lingered = &status, time.After(linger)
			s.lastSample.Store(nil)
			gone = s.processes.isEmpty()
		case <-s.family.shrunk:
			gone = gone || s.status != nil && s.processes.isEmpty()
		case <-lingered:
			if s.killAt.IsZero() {
				s.stop(Exit{}, min(s.spec.Grace, leftoverGrace))
			}
		case order := <-s.orders:
			s.obey(order)
		case <-s.pauser.alarm.rings:
			s.keepLease()
		case <-s.timedOut:
			s.stop(Exit{Outcome: model.TimedOut, Message: fmt.Sprintf("it passed its timeout of %s", s.timeout)}, s.spec.Grace)
		case <-shutdown:
			shutdown = nil
			s.stop(s.lostToShutdown(), s.spec.Grace)
		case <-s.pollDue:
			gone = s.look() || gone
		case <-s.nextLook.C:
			gone = s.look() || gone
		}
	}
	// A machine that shuts down signals every process, and the task may be the first to get it.
	if s.cause == nil && s.verdict().Code == codeSignal+int32(syscall.SIGTERM) {
		select {
		case <-s.server.shutdown.Done():
			s.cause = new(s.lostToShutdown())
		case <-time.After(linger):
		}
	}
}

func (s *supervision) setTimeout(timeout time.Duration) {
	s.timeout, s.timedOut = timeout, nil
	if timeout > 0 {
		s.timedOut = time.After(timeout - time.Since(s.launchedAt))
	}
}

func (s *supervision) lostToShutdown() Exit {
	return Exit{Outcome: model.Lost, Message: context.Cause(s.server.shutdown).Error()}
}

// stop sends SIGTERM, once, and sees to it that SIGKILL follows within the grace.
func (s *supervision) stop(cause Exit, grace time.Duration) {
	if s.pauser.killIfPaused(s.processes) {
		grace = 0
	}
	if killAt := time.Now().Add(grace); s.killAt.IsZero() {
		s.killAt = killAt
		if s.status == nil {
			s.cause = &cause
		}
		if grace > 0 {
			s.processes.signal(syscall.SIGTERM, syscall.SIGCONT) // A stopped process could not handle it.
		}
		if s.cause != nil && cause.Outcome == model.Preempted {
			s.state.Signalled = true
			s.store()
			s.board.post(s.state)
		}
	} else if killAt.Before(s.killAt) {
		s.killAt = killAt
	}
	s.nextLook.Reset(time.Until(s.killAt))
}

// look enforces the limits and the deadline, and reports whether there is nothing left to wait for.
func (s *supervision) look() (gone bool) {
	if !s.killAt.IsZero() && !time.Now().Before(s.killAt) {
		s.nextLook.Reset(killInterval)
		if s.processes.signal(syscall.SIGKILL) > 0 || s.status == nil {
			return false
		}
		s.futileKills++
		return s.processes.isEmpty() || s.futileKills >= maxFutileKills
	}
	if !s.killAt.IsZero() {
		s.nextLook.Reset(time.Until(s.killAt))
	}
	s.measure()
	if s.isAbandoned() {
		s.stop(Exit{Outcome: model.Lost}, s.spec.Grace)
	}
	return s.status != nil && s.processes.isEmpty()
}

func (s *supervision) measure() {
	now := s.processes.measure()
	s.killers.follow(now.groups, s.state.Group)
	if s.lastSample.Load() == nil && s.status == nil {
		s.settleIn()
	}
	t, isPolled := s.processes.(*tree)
	if isPolled && !slices.Equal(s.state.Processes, t.known) {
		s.state.Processes = t.known
		s.store()
	}
	if !s.state.Started { // The memory is still this program's.
		now.memory, now.isCurrent = 0, nil
	}
	if isPolled {
		s.checkMemory(now.memory)
	}
	if s.status == nil {
		s.lastSample.Store(&now)
	}
	before := s.state.Usage
	s.state.Usage = Usage{CPU: max(before.CPU, now.cpu), Memory: now.memory, PeakMemory: max(before.PeakMemory, now.memory)}
	if s.state.Usage != before {
		s.board.post(s.state)
	}
}

// settleIn does what is not worth doing for a task that ends before the first poll.
func (s *supervision) settleIn() {
	for _, pid := range s.family.members() { // A fork that was under way at the start missed the limits.
		s.applyLimits(pid)
	}
	s.dir.reserveLosses(Stdout)
	s.dir.reserveLosses(Stderr)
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

// store writes the state of a task that lives. A full disk is no reason to disturb it.
func (s *supervision) store() { _ = s.dir.Store(stateFile, &s.state, false) }

// isAbandoned reports that the task's directory has been deleted, so that no agent can ever find
// the task again.
func (s *supervision) isAbandoned() bool { return !exists(s.dir.Path(socketLink)) }
