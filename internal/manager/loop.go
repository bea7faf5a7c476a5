package manager

import (
	"context"
	"math"
	"time"
)

// The bounds on one turn. Together they keep it to some milliseconds.
const (
	commandsPerTurn = 1024
	commandTime     = 5 * time.Millisecond
	scheduleBudget  = 4096
	queriesPerTurn  = 256
	queryTime       = 2 * time.Millisecond
	expiriesPerTurn = 64
	forgetPerTurn   = 1024

	// maxUnsettled is how long queries wait for the core to place all that it can. Until it has,
	// the reasons that it gives may be about to change.
	maxUnsettled = 50 * time.Millisecond

	forever = time.Duration(math.MaxInt64)
)

// Run is the loop. It returns nil when ctx ends, or else ErrBroken. Every call and stream then
// ends with ErrStopped.
func (m *Manager) Run(ctx context.Context) (err error) {
	defer close(m.stopped)
	defer m.stopOnFault(&err)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		select {
		case r := <-m.commands:
			timer.Reset(m.turn(&r, nil))
		case r := <-m.openQueries():
			timer.Reset(m.turn(nil, &r))
		case <-timer.C:
			timer.Reset(m.turn(nil, nil))
		case <-ctx.Done():
		}
	}
	return nil
}

// openQueries returns nil, which is never ready, while queries are to wait for the core.
func (m *Manager) openQueries() <-chan request {
	if !m.unsettled.IsZero() && time.Since(m.unsettled) < maxUnsettled {
		return nil
	}
	return m.queries
}

// turn does one round of work, starting with the request that woke the loop, and returns how long
// the loop may then sleep.
func (m *Manager) turn(firstCommand, firstQuery *request) time.Duration {
	began := time.Now()
	m.advance()

	if drain(m.commands, firstCommand, commandsPerTurn, commandTime, m.apply) > 0 {
		m.effects.changed = true
	}
	for _, silent := range m.liveness.overdue(&m.clock, expiriesPerTurn) {
		m.apply(request{run: silent.expire})
		m.effects.changed = true
	}
	m.apps.forget(m.now, m.options.FinishedAge, m.options.FinishedApps)

	more := m.core.Schedule(scheduleBudget)
	m.dispatch()
	m.sendHeadroom()
	m.release()

	switch {
	case !more:
		m.unsettled = time.Time{}
	case m.unsettled.IsZero():
		m.unsettled = began
	}
	drain(m.openQueries(), firstQuery, queriesPerTurn, queryTime, m.answer)
	m.release()

	m.options.Metrics.Turn(time.Since(began), len(m.commands))
	if more {
		return 0
	}
	return m.idleTime()
}

// advance brings the core up to the present. A stall does not count against grants: word of their
// launch, or of their start, may have been waiting all along.
func (m *Manager) advance() {
	awake := m.liveness.noteTurn(&m.clock)
	elapsed := m.liveness.lastTurn // With a second reading, a stall could fall between the two.
	if stalled := elapsed - awake; stalled > m.excused {
		m.core.ExtendGrants(stalled - m.excused)
		m.excused = stalled
	}
	m.now = m.Started().Add(elapsed)
	m.core.Advance(m.now)
	m.dispatch()
}

// apply runs a command, and takes in what the core made of it, so that the next one finds the
// manager's records and the core's in agreement.
func (m *Manager) apply(r request) {
	m.serve(r)
	m.dispatch()
}

func (m *Manager) serve(r request) {
	if r.done != nil {
		m.effects.signal(r.done)
	}
	r.run()
}

// drain handles first, if there is one, and then what is waiting, within both bounds.
func drain(queue <-chan request, first *request, most int, within time.Duration, handle func(request)) (handled int) {
	began := time.Now()
	if first != nil {
		handle(*first)
		handled++
	}
	for ; handled < most && time.Since(began) < within; handled++ {
		select {
		case r := <-queue:
			handle(r)
		default:
			return handled
		}
	}
	return handled
}

// release lets the effects of what has been decided leave the loop.
func (m *Manager) release() {
	decided := m.effects.seal()
	if decided.changed {
		m.publisher.version.Add(1) // Before any reply, so that a reader sees its own writes.
	}
	decided.deliver()
}

func (m *Manager) idleTime() time.Duration {
	now := m.clock.now()
	idle := m.liveness.idleTime()
	if deadline, ok := m.core.NextDeadline(); ok {
		idle = min(idle, deadline.Sub(now))
	}
	if deadline, ok := m.apps.nextForgetting(m.options.FinishedAge, m.options.FinishedApps); ok {
		idle = min(idle, deadline.Sub(now))
	}
	return idle
}
