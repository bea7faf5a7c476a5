package metrics

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// counted returns what adds to the resource-seconds: all that is allocated, but for containers that
// may have ended while the manager was down.
func (a *Account) counted() resource.Vector {
	counted := a.gauges.Allocated
	counted.Sub(&a.uncounted)
	return counted
}

// Suspend leaves an adopted container out of the resource-seconds, until Resume. The app is in no queue yet.
func (a *AppMetrics) Suspend(cost *resource.Vector) { a.uncounted.Add(cost) }

// Resume counts a suspended container again, and adds the time for which it ran meanwhile.
func (a *AppMetrics) Resume(now model.Time, cost *resource.Vector, from, to model.Time) {
	period, leaf := a.user.change(), a.user.queue
	var ran Tally
	ran.Used.Accrue(cost, to.Sub(from))
	if to > from && from < startOfHour(now) {
		leaf.Count(a.user.name, &ran)
		leaf.journal.log(&Period{Key: a.user.key(), Kinds: *leaf.journal.kinds, From: from, To: to, Tally: ran})
	} else {
		a.addHistory(period, &ran.History)
	}
	for q := range a.queues() {
		q.accrue(now)
	}
	for account := range a.accounts() {
		account.uncounted.Sub(cost)
	}
}
