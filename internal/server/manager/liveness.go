package manager

import (
	"context"
	"sync/atomic"
	"time"
)

// heartbeat is the latest sign of life of a node or a driven app. Its streams keep it up to date
// themselves, so a message that says nothing else never reaches the loop.
type heartbeat struct {
	// heard is on the clock of time awake.
	heard atomic.Int64
	// queued counts the peer's messages that wait to get into the loop's queue. Its stream is not
	// read meanwhile, so the silence is the manager's doing.
	queued atomic.Int32
	expiry time.Duration
	expire func()
}

func (h *heartbeat) beat(c *clock) { h.heard.Store(int64(c.awake())) }

// postFrom is post for a peer's message.
func (m *Manager) postFrom(ctx context.Context, h *heartbeat, run func()) error {
	return m.whileUnread(h, func() error { return m.post(ctx, run) })
}

// whileUnread excuses a peer's silence for as long as its message waits for room.
func (m *Manager) whileUnread(h *heartbeat, wait func() error) error {
	h.queued.Add(1)
	defer h.queued.Add(-1)
	defer h.beat(&m.clock)
	return wait()
}

// left returns how much longer the peer may stay silent.
func (h *heartbeat) left(awake time.Duration) time.Duration {
	if h.queued.Load() > 0 {
		return h.expiry
	}
	return h.expiry - max(awake-time.Duration(h.heard.Load()), 0)
}

// liveness finds the peers that have been silent for too long.
type liveness struct {
	heartbeats map[*heartbeat]struct{}
	// shortest is the least expiry that a heartbeat can have.
	shortest time.Duration
	// While there are peers the loop turns at least once a tick, so a longer gap is a stall.
	tick     time.Duration
	lastTurn time.Duration
	// swept is when all heartbeats were last looked at, and nobody can be overdue until quiet after.
	// With healthy peers that is nearly a whole expiry.
	swept, quiet time.Duration
	// suspects were overdue then.
	suspects []*heartbeat
}

func newLiveness(shortest time.Duration) liveness {
	return liveness{heartbeats: map[*heartbeat]struct{}{}, shortest: shortest, tick: min(max(shortest/10, time.Millisecond), time.Second)}
}

func (l *liveness) track(h *heartbeat, c *clock) {
	h.beat(c)
	l.heartbeats[h] = struct{}{}
}

// inherit tracks a heartbeat that is as old as another, and never beats.
func (l *liveness) inherit(h, from *heartbeat) {
	h.heard.Store(from.heard.Load())
	l.heartbeats[h] = struct{}{}
}

func (l *liveness) untrack(h *heartbeat) { delete(l.heartbeats, h) }

// noteTurn takes a stall off the time awake, and returns that time.
func (l *liveness) noteTurn(c *clock) time.Duration {
	now := c.elapsed()
	if gap := now - l.lastTurn; gap > 2*l.tick && len(l.heartbeats) > 0 {
		c.stalled.Add(int64(gap - l.tick))
	}
	l.lastTurn = now
	return now - time.Duration(c.stalled.Load())
}

// overdue returns some of the heartbeats that have expired, and tracks them no more.
func (l *liveness) overdue(c *clock, most int) (expired []*heartbeat) {
	awake := l.noteTurn(c) // The stall may have been in this very turn.
	if len(l.suspects) == 0 && awake-l.swept >= l.quiet {
		l.sweep(awake)
	}
	for len(l.suspects) > 0 && len(expired) < most {
		h := l.suspects[0]
		l.suspects = l.suspects[1:]
		if _, tracked := l.heartbeats[h]; tracked && h.left(awake) <= 0 {
			l.untrack(h)
			expired = append(expired, h)
		}
	}
	return expired
}

func (l *liveness) sweep(awake time.Duration) {
	l.swept, l.quiet, l.suspects = awake, l.shortest, nil
	for h := range l.heartbeats {
		if left := h.left(awake); left <= 0 {
			l.suspects = append(l.suspects, h)
		} else {
			l.quiet = min(l.quiet, max(left, l.tick))
		}
	}
}

func (l *liveness) idleTime() time.Duration {
	switch {
	case len(l.suspects) > 0:
		return 0
	case len(l.heartbeats) > 0:
		return l.tick
	}
	return forever
}
