package metrics

import (
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// SetPath says under which path the queue's counters go to a journal, which may be nil. Vacate comes
// before a change of path.
func (q *QueueMetrics) SetPath(path config.Path, journal *Journal) { q.path, q.journal = path, journal }

func (q *QueueMetrics) key() Key { return Key{Queue: q.path} }
func (u *UserMetrics) key() Key  { return Key{u.queue.path, u.name} }

func (q *QueueMetrics) recordChanged() {
	if j := q.journal; j != nil && !q.record.stale {
		q.record.stale, j.staleQueues = true, append(j.staleQueues, q)
	}
}

func (u *UserMetrics) recordChanged() {
	if j := u.queue.journal; j != nil && !u.record.stale {
		u.record.stale, j.staleUsers = true, append(j.staleUsers, u)
	}
}

func (q *QueueMetrics) read(now model.Time) Record {
	r := Record{Key: q.key(), Kinds: *q.journal.kinds, Tally: q.closed}
	r.Starved = q.History(now).Starved
	if q.starvedLeaves > 0 {
		r.StarvedAt = now
	}
	return r
}

// addClosed adds to the records of the queue and its ancestors, and of a user in them.
func (q *QueueMetrics) addClosed(name config.User, t *Tally) {
	for above := q; above != nil; above = above.parent {
		above.closed.add(t)
		above.recordChanged()
		if user := above.users[name]; user != nil {
			user.closed.Add(&t.Counters)
			user.recordChanged()
		}
	}
}

// ClosePeriods closes the open periods of the queue's users.
func (q *QueueMetrics) ClosePeriods() {
	for _, name := range slices.Sorted(maps.Keys(q.users)) {
		q.users[name].closeNow()
	}
}

// Vacate comes before a reload gives the queue another path or other ancestors, or removes it. What it
// has counted goes to the ancestors that it has now, and its records are written again.
func (q *QueueMetrics) Vacate() {
	changes := &q.journal.changes
	q.record.drop(q.key(), &changes.DroppedRecords)
	q.recordChanged()
	for _, name := range slices.Sorted(maps.Keys(q.users)) {
		u := q.users[name]
		u.closeNow()
		u.record.drop(u.key(), &changes.DroppedRecords)
		u.recordChanged()
		if u.period != nil {
			u.period.drop(u.key(), &changes.DroppedPeriods)
			u.periodChanged()
		}
	}
}

// Remove drops the record of a queue that has left the tree, once its users have been removed.
func (q *QueueMetrics) Remove() {
	if q.journal != nil {
		q.record.drop(q.key(), &q.journal.changes.DroppedRecords)
	}
}

// RestoreRecord takes up a stored record of the queue, or of a user who has been added to it. Nothing
// may have been counted yet.
func (q *QueueMetrics) RestoreRecord(r *Record, until model.Time) {
	if u := q.users[r.User]; u != nil {
		u.counters, u.closed, u.record.stored = r.Counters, r.Counters, true
		return
	}
	q.closed = Tally{r.Counters, *r.rearranged(&r.Kinds, q.journal.kinds)}
	q.counters, q.history, q.record.stored = q.closed.Counters, q.closed.History, true
	if r.StarvedAt != 0 {
		q.history.Starved += max(until.Sub(r.StarvedAt), 0)
		q.recordChanged()
	}
}

// DropRecord deletes a stored record whose queue is gone.
func (j *Journal) DropRecord(r *Record) {
	j.changes.DroppedRecords = append(j.changes.DroppedRecords, r.Key)
}

// RestorePeriod closes a period that was left open, at the given time, and adds it to this queue and
// its ancestors. It follows every RestoreRecord.
func (q *QueueMetrics) RestorePeriod(p Period, until model.Time) {
	j := q.journal
	j.changes.DroppedPeriods = append(j.changes.DroppedPeriods, p.Key)
	p.Used.Accrue(&p.Rate, until.Sub(p.To))
	if !p.Rate.IsZero() {
		p.To = max(p.To, until)
	}
	clear(p.Rate[:])
	j.log(&p)
	q.Count(p.User, &Tally{p.Counters, *p.rearranged(&p.Kinds, j.kinds)})
}

// Count adds what belongs to no open period to the queue and its ancestors, and to a user in them.
func (q *QueueMetrics) Count(name config.User, t *Tally) {
	q.addClosed(name, t)
	for above := q; above != nil; above = above.parent {
		above.counters.Add(&t.Counters)
		above.history.add(&t.History)
		if user := above.users[name]; user != nil {
			user.counters.Add(&t.Counters)
		}
	}
}
