package manager

import (
	"context"
	"math"
	"time"
)

// The bounds on one turn. Together they keep it to some milliseconds.
const (
	commandsPerTurn  = 1024
	commandTime      = 5 * time.Millisecond
	scheduleBudget   = 256
	schedulesPerTurn = 16
	scheduleTime     = 3 * time.Millisecond
	queriesPerTurn   = 256
	queryTime        = 2 * time.Millisecond
	expiriesPerTurn  = 64
	forgetPerTurn    = 1024

	reportTimeWhilePlacing = scheduleTime / 4

	// maxQueryDelay is how long queries wait for the core to place all that it can. Until it has,
	// the reasons that it gives may be about to change.
	maxQueryDelay = 50 * time.Millisecond

	forever = time.Duration(math.MaxInt64)
)

// Run is the loop. It returns nil when ctx ends, or else the store's error or ErrBroken. Every call
// and stream then ends with ErrStopped.
func (m *Manager) Run(ctx context.Context) (err error) {
	defer close(m.stopped)
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastCommitTime, abandon) })()
	defer func() { _ = m.awaitCommit() }() // After a fault, that is the error to tell.
	defer m.stopOnFault(&err)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		var woken firstRequests
		select {
		case r := <-m.unlessCongested(m.submissions):
			woken.submission = &r
		case r := <-m.unlessCongested(m.commands):
			woken.command = &r
		case r := <-m.openReports():
			woken.report = &r
		case r := <-m.openQueries():
			woken.query = &r
		case r := <-m.openReads():
			woken.read = &r
		case <-m.committed():
		case <-timer.C:
		case <-ctx.Done():
			continue
		}
		// This is not left to the choice above, which in a busy loop could pass it over many times.
		if err := m.followCommit(writing); err != nil {
			return err
		}
		timer.Reset(m.turn(writing, woken))
	}
	return m.flush(writing)
}

// firstRequests has the request that woke the loop, if one did.
type firstRequests struct{ submission, command, report, query, read *request }

// unlessCongested returns nil, which is never ready, while commands are to wait for the store.
func (m *Manager) unlessCongested(commands <-chan request) <-chan request {
	if m.congested() {
		return nil
	}
	return commands
}

// openReports returns nil while nodes' reports are to wait for the store, as placement does. They do
// not wait for long, since time goes on, and a task that has ended must not time out.
func (m *Manager) openReports() <-chan request {
	if m.placementPaused() && time.Since(m.lastCommit) < maxQueryDelay {
		return nil
	}
	return m.unlessCongested(m.reports)
}

// reportTime returns how long a turn may spend on nodes' reports. A loop that is behind fills the
// room that it has before it hears of more. Nodes gather their reports meanwhile, and each is then
// sent its new tasks together, so the busier the loop, the less a container costs.
func (m *Manager) reportTime() time.Duration {
	if m.placingSince.IsZero() || m.surge.rest() > 0 {
		return commandTime
	}
	return reportTimeWhilePlacing
}

// openQueries returns nil while queries are to wait for the core.
func (m *Manager) openQueries() <-chan request {
	if !m.placingSince.IsZero() && time.Since(m.placingSince) < maxQueryDelay {
		return nil
	}
	return m.queries
}

// openReads returns nil while callers' reads are to wait for the core, or have had their share.
func (m *Manager) openReads() <-chan request {
	if m.openQueries() == nil || m.readsRest() > 0 {
		return nil
	}
	return m.reads
}

// turn does one round of work, starting with the request that woke the loop, and returns how long
// the loop may then sleep.
func (m *Manager) turn(ctx context.Context, first firstRequests) time.Duration {
	began := time.Now()
	// Peers are not heard meanwhile, so this counts as a stall, and none of them expires for it.
	congested := m.congested()
	more := !congested && m.decide(ctx, first)
	m.publish(ctx)

	switch {
	case !more:
		m.placingSince = time.Time{}
	case m.placingSince.IsZero():
		m.placingSince = began
	}
	answered := drain(first.query, m.openQueries(), queriesPerTurn, queryTime, m.answer)
	answered += drain(first.read, m.openReads(), queriesPerTurn, queryTime, m.answer)
	if answered > 0 {
		m.release(ctx)
	}

	m.options.Metrics.Turn(time.Since(began), len(m.commands)+len(m.submissions)+len(m.reports))
	idle := forever
	switch {
	case congested:
	case more && !m.placementPaused():
		return m.surge.rest()
	case more: // The end of the commit wakes it sooner.
		idle = maxQueryDelay
	default:
		idle = m.idleTime()
	}
	if m.placementPaused() && !congested {
		idle = min(idle, maxQueryDelay) // Reports may be waiting.
	}
	if m.openQueries() != nil && m.openReads() == nil {
		idle = min(idle, m.readsRest())
	}
	return idle
}

func (m *Manager) publish(ctx context.Context) {
	if m.changed {
		m.changed = false
		m.publisher.version.Add(1) // Before any reply, so that a reader sees its own writes.
	}
	m.release(ctx)
}

// decide runs commands and places work, and reports whether there may be more to place.
func (m *Manager) decide(ctx context.Context, first firstRequests) (more bool) {
	m.advance()
	applied := drain(first.report, m.openReports(), commandsPerTurn, m.reportTime(), m.apply)
	applied += drain(first.command, m.commands, commandsPerTurn, commandTime, m.apply)
	applied += drain(first.submission, m.submissions, commandsPerTurn, commandTime, m.apply)
	if applied > 0 {
		m.changed = true
	}
	for _, silent := range m.liveness.overdue(&m.clock, expiriesPerTurn) {
		m.apply(request{run: silent.expire})
		m.changed = true
	}
	m.forget()
	m.forgetLost()
	if !m.placingSince.IsZero() && len(m.effects.signals) > 0 {
		m.publish(ctx) // The core is busy with earlier work, which replies need not wait for.
	}
	more = m.place()
	m.sendHeadroom()
	m.followRecovery()
	m.options.Metrics.Memory(m.recorder.LiveMemory(), m.apps.finished.bytes)
	m.appMemory.Store(int64(m.recorder.LiveMemory() + m.apps.finished.bytes))
	return more
}

// place lets the core work for a while, and reports whether it may have more to do.
func (m *Manager) place() (more bool) {
	began := time.Now()
	for i := 0; i < schedulesPerTurn && time.Since(began) < scheduleTime && !m.placementPaused() && m.surge.rest() == 0; i++ {
		more = m.core.Schedule(scheduleBudget)
		m.dispatch()
		if !more {
			return false
		}
	}
	return true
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
	if r.when == atOnce {
		defer close(r.done)
	} else if r.done != nil {
		m.effects.signal(r.done)
	}
	r.run()
}

// drain handles the first request, if there is one, and then those that wait, within both bounds.
func drain(first *request, queue <-chan request, most int, within time.Duration, handle func(request)) (handled int) {
	began := time.Now()
	if first != nil {
		handle(*first)
		handled++
	}
	for ; handled == 0 || handled < most && time.Since(began) < within; handled++ {
		select {
		case r := <-queue:
			handle(r)
		default:
			return handled
		}
	}
	return handled
}

func (m *Manager) idleTime() time.Duration {
	now := m.clock.now()
	idle := m.liveness.idleTime()
	if deadline, ok := m.core.NextDeadline(); ok {
		idle = min(idle, deadline.Sub(now))
	}
	if deadline, ok := m.nextForgetting(); ok {
		idle = min(idle, deadline.Sub(now))
	}
	if deadline, ok := m.nextLostForgetting(); ok {
		idle = min(idle, deadline.Sub(now))
	}
	return idle
}
