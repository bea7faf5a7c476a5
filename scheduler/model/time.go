package model

import (
	"time"
)

// Time is an instant on the caller's clock, in nanoseconds: since 1970 in a server, and since
// the start in a simulation.
type Time int64

// Add returns the instant d later, or the end of time if that is sooner.
func (t Time) Add(d time.Duration) Time {
	if later := t + Time(d); d <= 0 || later > t {
		return later
	}
	return Never
}

// Sub returns the time from earlier to t.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// Never is later than any other time.
const Never Time = 1<<63 - 1
