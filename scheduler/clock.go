package scheduler

import (
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// instant is a Time as a key. Things that fall due together keep the order of their arrival.
type instant model.Time

func (t instant) Less(other instant) bool { return t < other }

// alarm is an instant with a rank, for timers whose order must not depend on when they were set.
type alarm struct {
	at   model.Time
	rank uint64
}

func (a alarm) Less(other alarm) bool {
	return a.at < other.at || a.at == other.at && a.rank < other.rank
}

type timer = ordered.Entry[alarm, func()]

type clock struct {
	now    model.Time
	timers ordered.Tree[alarm, func()]
}

// arm sets the timer in a slot, making it if need be.
func (c *clock) arm(slot **timer, at model.Time, fire func()) { c.armRanked(slot, alarm{at: at}, fire) }

func (c *clock) armRanked(slot **timer, when alarm, fire func()) {
	if *slot == nil {
		*slot = new(timer)
	}
	(*slot).Value = fire
	c.timers.Put(*slot, when)
}

func (c *clock) disarm(t *timer) {
	if t != nil {
		c.timers.Remove(t)
	}
}

// dueAt returns when a timer fires, or 0 if it is not set.
func dueAt(t *timer) model.Time {
	if t == nil || !t.Linked() {
		return 0
	}
	return t.Key().at
}

func (c *clock) nextTimer() model.Time {
	if first := c.timers.First(); first != nil {
		return first.Key().at
	}
	return model.Never
}

func (c *clock) runTimers() {
	for c.timers.Len() > 0 && c.nextTimer() <= c.now {
		due := c.timers.First()
		c.timers.Remove(due)
		due.Value()
	}
}

func earliest[V any](tree *ordered.Tree[instant, V]) model.Time {
	if first := tree.First(); first != nil {
		return model.Time(first.Key())
	}
	return model.Never
}
