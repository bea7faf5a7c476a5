package scheduler

import (
	"math"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

const (
	// defaultRuntime is the guess for a user none of whose tasks has ended yet.
	defaultRuntime = time.Hour
	// A task that has run for farOverrun times its guess may well be one that never ends.
	farOverrun = 16
	// guessingLasts is how long after a task with no time limit has ended more such are expected.
	guessingLasts = 24 * time.Hour
	// mostUsersRemembered bounds the memory for run times. Past it, all are forgotten.
	mostUsersRemembered = 100_000
)

// runtimes has what the scheduler knows of how long tasks run. It never reads a simulated duration.
type runtimes struct {
	recent map[config.User]*recentRuns
	// untimedUntil is until when tasks with no time limit are expected.
	untimedUntil model.Time
	// timed counts the live containers that have a timeout.
	timed int
}

// recentRuns has the run times of a user's last two asks, which predict the next about as well as
// any longer history.
type recentRuns struct {
	last, before time.Duration
	ask          AskID
}

func (r runtimes) clone() runtimes {
	recent := make(map[config.User]*recentRuns, len(r.recent))
	for user, runs := range r.recent {
		recent[user] = new(*runs)
	}
	r.recent = recent
	return r
}

// expectedEnd is when a task is expected to end.
type expectedEnd struct {
	at model.Time
	// limited says that it will be killed then. Otherwise at is a guess.
	limited bool
	// overrun says that it has run for farOverrun times its user's recent tasks, and baseless that there were none.
	overrun, baseless bool
}

func (e *env) noteRuntime(c *container, outcome model.Outcome) {
	k, r := c.ask, &e.runtimes
	if !c.started || k.master || outcome != model.Succeeded && outcome != model.Released && !isFailure(outcome) {
		return
	}
	if k.limitFrom(e.now) == model.Never {
		r.untimedUntil = e.now.Add(guessingLasts)
	}
	took, runs := e.now.Sub(c.granted), r.recent[k.app.user]
	switch {
	case runs == nil:
		if r.recent == nil || len(r.recent) == mostUsersRemembered {
			r.recent = map[config.User]*recentRuns{}
		}
		r.recent[k.app.user] = &recentRuns{took, took, k.id()}
	case runs.ask == k.id() && k.app.gang:
		runs.last = took
	default:
		*runs = recentRuns{took, runs.last, k.id()}
	}
}

// guessRuntime returns how long one of the ask's tasks is likely to run.
func (e *env) guessRuntime(k *ask) time.Duration {
	runs := e.runtimes.recent[k.app.user]
	if runs == nil || k.master {
		return defaultRuntime
	}
	return max(runs.last/2+runs.before/2, time.Second)
}

// guessNextRuntime also allows for the ask's running tasks: if they have outrun the guess, so will the next.
func (e *env) guessNextRuntime(k *ask) time.Duration {
	var longest time.Duration
	for _, c := range k.containers[:min(len(k.containers), mostLookedAt)] {
		longest = max(longest, e.now.Sub(c.granted))
	}
	return doubledPast(e.guessRuntime(k), longest)
}

func doubledPast(guess, elapsed time.Duration) time.Duration {
	for guess <= elapsed && guess < math.MaxInt64/2 {
		guess *= 2
	}
	return guess
}

// limitFrom returns when one of the ask's tasks that began at a time would be killed, if ever.
func (k *ask) limitFrom(start model.Time) model.Time {
	limit := k.app.endOfLife()
	if k.group.Timeout > 0 {
		limit = min(limit, start.Add(k.group.Timeout))
	}
	return limit
}

func (a *app) endOfLife() model.Time {
	if lifetime := a.leaf.Spec.MaxLifetime; lifetime > 0 {
		return a.submitted.Add(lifetime)
	}
	return model.Never
}

// endFrom returns when the ask's unit would be expected to end, if it began at a time.
func (e *env) endFrom(k *ask, start model.Time) expectedEnd {
	end := expectedEnd{limited: true}
	for _, member := range k.unit() {
		at := member.limitFrom(start)
		if at == model.Never {
			at, end.limited = start.Add(e.guessNextRuntime(member)), false
			end.baseless = member.master || e.runtimes.recent[k.app.user] == nil
		}
		end.at = max(end.at, at)
	}
	return end
}

// endOf returns when a live container is expected to end. One that outruns the guess is expected to
// run as long again.
func (e *env) endOf(c *container) expectedEnd {
	limit := c.ask.limitFrom(e.now)
	for _, at := range [...]model.Time{c.timeoutAt, c.node.drainAt} {
		if at != 0 {
			limit = min(limit, at)
		}
	}
	if c.marked && c.mark != nil {
		limit = min(limit, model.Time(c.mark.due.Key()))
	}
	if limit != model.Never {
		return expectedEnd{at: max(limit, e.now), limited: true}
	}
	guess, elapsed := e.guessRuntime(c.ask), e.now.Sub(c.granted)
	return expectedEnd{at: c.granted.Add(doubledPast(guess, elapsed)), overrun: elapsed/farOverrun >= guess}
}

const (
	// order: shortest counts an app as younger than it is by delayPerLength times its length, and by as
	// much again for each time that it would fill the cluster.
	delayPerLength = 3
	// mostDelayForLength bounds that, and so for how long later apps can go on passing it.
	mostDelayForLength = 48 * time.Hour
	// idBits is the low part of such an age, which breaks ties within a second.
	idBits = 15
)

// shortestFirstAge returns an app's age for order: shortest: that of an app that came later by as much
// as it is long and large. The key never changes, and so waiting is what ages an app.
func (qt *queueTree) shortestFirstAge(a *app) uint64 {
	var delay float64
	if a.driven { // What it will ask for is not known.
		delay = delayPerLength * float64(defaultRuntime)
	}
	for _, k := range a.asks {
		length := qt.guessRuntime(k)
		if k.group.Timeout > 0 {
			length = k.group.Timeout
		}
		size, _ := vec.Dominant(new(times(&k.size, k.total))[:], &qt.cluster.total, 1)
		delay = max(delay, delayPerLength*float64(length)*(1+size))
	}
	due := a.submitted.Add(time.Duration(min(delay, float64(mostDelayForLength))))
	return uint64(due/model.Time(time.Second))<<idBits | uint64(a.id)%(1<<idBits)
}

// mayBePassed reports whether a shorter app that came now would go before this one.
func (e *env) mayBePassed(a *app) bool {
	return a.leaf.shortestFirst && a.shortestFirstAge>>idBits >= uint64(e.now/model.Time(time.Second))
}
