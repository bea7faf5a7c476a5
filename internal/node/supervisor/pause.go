package supervisor

import (
	"slices"
	"syscall"
	"time"
)

const (
	// pauseInterval is how often a paused task is stopped again, in case someone has continued it.
	pauseInterval = time.Second
	// maxFreezeRounds gives up on processes that fork all the time and may not be signalled.
	maxFreezeRounds = 100
)

// pauser keeps a task's processes stopped while its lease has ended.
type pauser struct {
	lease Lease
	// alarm rings when enforce is due.
	alarm  *alarm
	paused bool
	// killed means that the task was ordered to stop while it was paused, and so never resumes.
	killed bool
}

func newPauser(lease Lease) (*pauser, error) {
	alarm, err := newAlarm()
	return &pauser{lease: lease, alarm: alarm}, err
}

func (p *pauser) renew(r Renewal) { p.lease = p.lease.Renewed(r, Now()) }

// enforce pauses or resumes the task, as its lease says.
func (p *pauser) enforce(processes processSet) {
	now := Now()
	if p.killed || p.lease.HasEnded(now) {
		p.paused = true
		processes.freeze()
		p.alarm.set(now + Instant(pauseInterval))
		return
	}
	if p.paused {
		p.paused = false
		processes.thaw()
	}
	if p.lease.ends() {
		p.alarm.set(p.lease.end())
	}
}

// killIfPaused reports whether it has killed the task. To let one that is paused handle SIGTERM would
// be to let it run.
func (p *pauser) killIfPaused(processes processSet) bool {
	p.enforce(processes)
	if p.paused {
		p.killed = true
		processes.signal(syscall.SIGKILL)
	}
	return p.paused
}

// freeze stops every member, and those that they fork meanwhile.
func (t *tree) freeze() {
	t.signal(syscall.SIGSTOP)
	for range maxFreezeRounds {
		stopped := t.known
		t.signal(syscall.SIGSTOP)
		if slices.Equal(stopped, t.known) {
			return
		}
	}
}

func (t *tree) thaw() { t.signal(syscall.SIGCONT) }

// keepLease enforces the lease, and tells the agent when that pauses or resumes the task.
func (s *supervision) keepLease() {
	s.pauser.enforce(s.processes)
	if s.state.Paused != s.pauser.paused {
		s.state.Paused = s.pauser.paused
		s.board.post(s.state)
	}
}

func (s *supervision) obey(o order) {
	switch {
	case o.run != nil:
		o.run()
	case o.Timeout != nil:
		s.setTimeout(*o.Timeout)
	case o.Renewal != nil:
		s.pauser.renew(*o.Renewal)
		s.keepLease()
	default:
		s.stop(Exit{Outcome: o.Outcome}, o.Grace)
	}
}
