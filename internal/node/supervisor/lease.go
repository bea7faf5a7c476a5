package supervisor

import (
	"time"

	"golang.org/x/sys/unix"
)

// Instant is a time on a clock that all of a machine's processes share, which nobody can set and
// which goes on while the machine is suspended.
type Instant time.Duration

// Now reads that clock.
func Now() Instant {
	var now unix.Timespec
	_ = unix.ClockGettime(leaseClock, &now) // It fails only for a clock that the system lacks.
	return Instant(now.Nano())
}

// Lease is the time for which the manager will not run a task elsewhere. The zero value never ends.
type Lease struct {
	From   Instant       `json:"from"`
	Length time.Duration `json:"length"`
	// Local says that the only manager is in the agent's own process. It cannot give the node up, so
	// the lease does not end.
	Local bool `json:"local,omitempty"`
}

func (l Lease) ends() bool   { return l.Length > 0 && !l.Local }
func (l Lease) end() Instant { return l.From + Instant(l.Length) }

// HasEnded reports whether the task must be paused.
func (l Lease) HasEnded(now Instant) bool { return l.ends() && now >= l.end() }

// RenewalKind says why a lease changes.
type RenewalKind string

// The kinds of renewal.
const (
	// Granted replaces the lease with the manager's, and so resumes a paused task.
	Granted RenewalKind = "granted"
	// NoLeader says that no manager led at From. One that leads later waits a whole expiry, so the
	// lease starts again there. One that has ended stays so: the task may already run elsewhere.
	NoLeader RenewalKind = "no-leader"
	// Detached replaces a local lease, since its manager now runs without the agent.
	Detached RenewalKind = "detached"
)

// Renewal is news about a lease.
type Renewal struct {
	Kind RenewalKind `json:"kind"`
	Lease
}

// Renewed returns the lease as the news leaves it.
func (l Lease) Renewed(r Renewal, now Instant) Lease {
	switch {
	case r.Kind == Granted, r.Kind == Detached && l.Local:
		return r.Lease
	case r.Kind == NoLeader && !l.HasEnded(now):
		l.From = max(l.From, r.From)
	}
	return l
}
