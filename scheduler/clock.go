package scheduler

import "github.com/heddle-sched/heddle/internal/ordered"

// instant is a Time as a key. Things that fall due together keep the order of their arrival.
type instant Time

func (t instant) Less(other instant) bool { return t < other }

type timer = ordered.Entry[instant, ordered.None, func()]

type clock struct {
	now    Time
	timers ordered.Tree[instant, ordered.None, func()]
}

// arm sets the timer in a slot, making it if need be.
func (c *clock) arm(slot **timer, at Time, fire func()) {
	if *slot == nil {
		*slot = new(timer)
	}
	(*slot).Value = fire
	c.timers.Put(*slot, instant(at), ordered.None{})
}

func (c *clock) disarm(t *timer) {
	if t != nil {
		c.timers.Remove(t)
	}
}

// dueAt returns when a timer fires, or 0 if it is not set.
func dueAt(t *timer) Time {
	if t == nil || !t.Linked() {
		return 0
	}
	return Time(t.Key())
}

func (c *clock) nextTimer() Time { return earliest(&c.timers) }

func (c *clock) runTimers() {
	for c.timers.Len() > 0 && c.nextTimer() <= c.now {
		due := c.timers.First()
		c.timers.Remove(due)
		due.Value()
	}
}

func earliest[V any](tree *ordered.Tree[instant, ordered.None, V]) Time {
	if first := tree.First(); first != nil {
		return Time(first.Key())
	}
	return endOfTime
}
