package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// env is what every part of the scheduler has: the settings, the time, and the output.
type env struct {
	options Options
	config  *config.Config
	kinds   vec.Kinds
	// width is how many positions of a vector can be other than 0.
	width int
	// journal is nil unless the options say Durable.
	journal *metrics.Journal

	clock
	cycleTransient
	idlePeriod idlePeriod
	runtimes   runtimes

	// The caller reads one output while the other fills.
	output, lent Output
	changed      []*app
}

// cycleTransient says when preemption and holds were last looked at, and when they will be next.
type cycleTransient struct {
	cycleAt, lastCycleAt model.Time
	// cycleRest, if it is longer than cycleGap, takes its place.
	cycleRest   time.Duration
	lastGrantAt model.Time
	// changes counts the events that could move a planned start. It is never 0.
	changes uint64
}

func newEnv(options Options, now model.Time) *env {
	e := &env{
		options: options, kinds: vec.BuiltInKinds(), width: vec.BuiltIn,
		clock: clock{now: now}, cycleTransient: cycleTransient{cycleAt: model.Never, lastCycleAt: now, changes: 1},
	}
	if options.Durable {
		e.journal = metrics.NewJournal(&e.kinds, now)
	}
	return e
}

// cycleGap is the least time between two cycles. A cycle looks at all the work that waits, so
// a busy cluster must not have one for each release.
const cycleGap = 200 * time.Millisecond

func (e *env) requestCycle() { e.cycleBy(e.now) }

func (e *env) cycleBy(at model.Time) {
	if at > e.lastCycleAt {
		at = max(at, e.lastCycleAt.Add(max(cycleGap, e.cycleRest)))
	}
	e.cycleAt = min(e.cycleAt, at)
}

// waited reports whether a wait is over, and if not, has a cycle when it is.
func (e *env) waited(since model.Time, wait time.Duration) bool {
	if due := since.Add(wait); due > e.now {
		e.cycleBy(due)
		return false
	}
	return true
}

// waives reports whether a deadline for work to end is not to be enforced.
func (e *env) waives(deadline model.Time) bool {
	return e.options.NoDeadlines && deadline > e.now
}

// idlePeriod numbers the periods in which no app arrives or asks, no task ends but by preemption, and the
// config stands.
type idlePeriod uint32
