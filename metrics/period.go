package metrics

import (
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// openPeriod is what a user has done in a leaf, and that is in no Record yet. A user who holds
// anything always has one.
type openPeriod struct {
	storeState
	// changes counts those that are not stored. An Undo takes one back.
	changes         int
	from, accruedAt model.Time
	Tally
	waits  Waits
	listed ordered.Entry[hourEnd, *UserMetrics]
}

// change returns the open period of a user in a leaf, up to date, for a change to be made to it or to
// what the user holds. It returns nil if there is no journal.
func (u *UserMetrics) change() *openPeriod {
	if u == nil || u.queue.journal == nil {
		return nil
	}
	now := u.queue.journal.now
	if u.period != nil && model.Time(u.period.listed.Key()) <= now {
		u.closePastHours()
	}
	if u.period == nil {
		u.openPeriod(now)
	}
	u.accrue(now)
	u.periodChanged()
	return u.period
}

func (u *UserMetrics) openPeriod(at model.Time) {
	if u.period == nil {
		u.period = &openPeriod{listed: ordered.Entry[hourEnd, *UserMetrics]{Value: u}}
	}
	p := u.period
	p.from, p.accruedAt, p.Tally, p.waits = at, at, Tally{}, Waits{}
	u.queue.journal.open.Put(&p.listed, hourEnd(startOfHour(at).Add(time.Hour)))
}

func (u *UserMetrics) periodChanged() {
	p, j := u.period, u.queue.journal
	p.changes++
	if !p.stale {
		p.stale, j.stalePeriods = true, append(j.stalePeriods, u)
	}
}

func (u *UserMetrics) accrue(until model.Time) {
	if p := u.period; until > p.accruedAt {
		p.Used.Accrue(new(u.counted()), until.Sub(p.accruedAt))
		p.accruedAt = until
	}
}

func (u *UserMetrics) readPeriod() Period {
	p := u.period
	return Period{Key: u.key(), Kinds: *u.queue.journal.kinds, From: p.from, To: p.accruedAt, Tally: p.Tally, Waits: p.waits, Rate: u.counted()}
}

// closePastHours closes a period at the end of its hour, and then one for the whole hours since.
func (u *UserMetrics) closePastHours() {
	u.closePeriod(model.Time(u.period.listed.Key()))
	if thisHour := startOfHour(u.queue.journal.now); u.period != nil && u.period.from < thisHour {
		u.closePeriod(thisHour)
	}
}

// closeNow closes the open period, if there is one.
func (u *UserMetrics) closeNow() {
	if u.period != nil {
		u.change()
		u.closePeriod(u.queue.journal.now)
	}
}

// closePeriod moves the open period to the records and the log. The next begins if the user holds anything.
func (u *UserMetrics) closePeriod(at model.Time) {
	u.accrue(at)
	closed, j := u.readPeriod(), u.queue.journal
	holding := !closed.Rate.IsZero()
	closed.Rate = resource.Vector{}
	if closed.Tally != (Tally{}) || len(closed.Waits.Buckets) > 0 {
		u.queue.addClosed(u.name, &closed.Tally)
		j.log(&closed)
	}
	if holding {
		u.openPeriod(at)
		u.periodChanged()
		return
	}
	u.period.drop(u.key(), &j.changes.DroppedPeriods)
	j.open.Remove(&u.period.listed)
	u.period = nil
}
