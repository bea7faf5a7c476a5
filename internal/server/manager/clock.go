package manager

import (
	"sync/atomic"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// clock is the wall time at start-up plus the monotonic time since. Setting the system's clock
// therefore neither turns it back nor fires every timer.
type clock struct {
	start time.Time
	// stalled is the time for which the loop should have run and did not.
	stalled atomic.Int64
}

func (c *clock) now() model.Time { return model.Time(c.start.UnixNano()).Add(c.elapsed()) }

func (c *clock) elapsed() time.Duration { return time.Since(c.start) }

// awake is the time by which silence is measured. It leaves out stalls, in which a peer could not
// have been heard.
func (c *clock) awake() time.Duration { return c.elapsed() - time.Duration(c.stalled.Load()) }
