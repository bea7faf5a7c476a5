package manager

import (
	"context"
	"sync/atomic"
	"time"
)

// pulse is the sign of life of a node or a driven app. Its streams keep it up to date themselves,
// so a heartbeat that says nothing else never reaches the loop.
type pulse struct {
	// heard is on the clock of time awake.
	heard atomic.Int64
	// queued counts the peer's messages that wait to get into the loop's queue. Its stream is not
	// read meanwhile, so the silence is the manager's doing.
	queued atomic.Int32
	expiry time.Duration
	expire func()
}

func (p *pulse) beat(c *clock) { p.heard.Store(int64(c.awake())) }

// postFrom is post for a peer's message.
func (m *Manager) postFrom(ctx context.Context, p *pulse, run func()) error {
	p.queued.Add(1)
	defer p.queued.Add(-1)
	defer p.beat(&m.clock)
	return m.enqueue(ctx, m.commands, request{run: run})
}

// left returns how much longer the peer may stay silent.
func (p *pulse) left(awake time.Duration) time.Duration {
	if p.queued.Load() > 0 {
		return p.expiry
	}
	return p.expiry - max(awake-time.Duration(p.heard.Load()), 0)
}

// liveness finds the peers that have been silent for too long.
type liveness struct {
	pulses map[*pulse]struct{}
	// shortest is the least expiry that a pulse can have.
	shortest time.Duration
	// While there are peers the loop turns at least once a tick, so a longer gap is a stall.
	tick     time.Duration
	lastTurn time.Duration
	// swept is when all pulses were last looked at, and nobody can be overdue until quiet after.
	// With healthy peers that is nearly a whole expiry.
	swept, quiet time.Duration
	// suspects were overdue then.
	suspects []*pulse
}

func newLiveness(shortest time.Duration) liveness {
	return liveness{pulses: map[*pulse]struct{}{}, shortest: shortest, tick: min(max(shortest/10, time.Millisecond), time.Second)}
}

func (l *liveness) track(p *pulse, c *clock) {
	p.beat(c)
	l.pulses[p] = struct{}{}
}

// inherit tracks a pulse that is as old as another, and never beats.
func (l *liveness) inherit(p, from *pulse) {
	p.heard.Store(from.heard.Load())
	l.pulses[p] = struct{}{}
}

func (l *liveness) untrack(p *pulse) { delete(l.pulses, p) }

// noteTurn takes a stall off the time awake, and returns that time.
func (l *liveness) noteTurn(c *clock) time.Duration {
	now := c.elapsed()
	if gap := now - l.lastTurn; gap > 2*l.tick && len(l.pulses) > 0 {
		c.stalled.Add(int64(gap - l.tick))
	}
	l.lastTurn = now
	return now - time.Duration(c.stalled.Load())
}

// overdue returns some of the pulses that have expired, and tracks them no more.
func (l *liveness) overdue(c *clock, most int) (expired []*pulse) {
	awake := l.noteTurn(c) // The stall may have been in this very turn.
	if len(l.suspects) == 0 && awake-l.swept >= l.quiet {
		l.sweep(awake)
	}
	for len(l.suspects) > 0 && len(expired) < most {
		p := l.suspects[0]
		l.suspects = l.suspects[1:]
		if _, tracked := l.pulses[p]; tracked && p.left(awake) <= 0 {
			l.untrack(p)
			expired = append(expired, p)
		}
	}
	return expired
}

func (l *liveness) sweep(awake time.Duration) {
	l.swept, l.quiet, l.suspects = awake, l.shortest, nil
	for p := range l.pulses {
		if left := p.left(awake); left <= 0 {
			l.suspects = append(l.suspects, p)
		} else {
			l.quiet = min(l.quiet, max(left, l.tick))
		}
	}
}

func (l *liveness) idleTime() time.Duration {
	switch {
	case len(l.suspects) > 0:
		return 0
	case len(l.pulses) > 0:
		return l.tick
	}
	return forever
}
