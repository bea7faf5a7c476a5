package supervisor

import (
	"time"

	"golang.org/x/sys/unix"
)

// On macOS this clock goes on while the machine sleeps.
const leaseClock = unix.CLOCK_MONOTONIC

// alarm rings at an Instant, or sooner: Go's timers stand still while the machine sleeps.
type alarm struct {
	timer *time.Timer
	rings <-chan time.Time
}

func newAlarm() (*alarm, error) {
	timer := time.NewTimer(pollInterval)
	return &alarm{timer: timer, rings: timer.C}, nil
}

// set replaces any earlier time.
func (a *alarm) set(at Instant) { a.timer.Reset(min(time.Duration(at-Now()), pollInterval)) }

func (a *alarm) close() { a.timer.Stop() }
