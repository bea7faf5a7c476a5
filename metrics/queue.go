package metrics

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// QueueMetrics is the account of a queue, with its whole subtree. It belongs to the queue's identity
// and not to its config, so a reload cannot lose it. It must not be copied.
type QueueMetrics struct {
	journal   *Journal
	accruedAt model.Time
	// starvedLeaves counts those in the subtree.
	starvedLeaves int
	Account
	history History

	parent *QueueMetrics
	users  map[config.User]*UserMetrics
	// countedFrom has the counters that former descendants had when they moved out.
	countedFrom map[*QueueMetrics]*reading

	path config.Path
	// closed leaves out the open periods. Its Starved is not kept up.
	closed Tally
	record storeState
}

// UserMetrics is the account of one user in one queue, with its whole subtree.
type UserMetrics struct {
	queue *QueueMetrics
	// parent is the same user in the parent queue. It is kept up only while the user has apps.
	parent *UserMetrics
	Account

	name   config.User
	period *openPeriod
	// closed leaves out the open periods.
	closed model.Counters
	record storeState
}

// Locality is how near a container came to where it preferred to be.
type Locality uint8

// The localities, nearest first.
const (
	NodeLocal Locality = iota
	RackLocal
	OffRack
	NoPreference
)

// Init starts the metrics of a new queue. Parent is nil for the root, or if Reparent is to follow.
func (q *QueueMetrics) Init(parent *QueueMetrics, now model.Time) {
	q.parent, q.accruedAt, q.users = parent, now, map[config.User]*UserMetrics{}
}

// AddUser starts a user's account, in memory that the caller provides.
func (q *QueueMetrics) AddUser(name config.User, user *UserMetrics) {
	user.queue, user.name, q.users[name] = q, name, user
}

// RemoveUser drops the account of a user who has no apps. The queue keeps what they added to it.
func (q *QueueMetrics) RemoveUser(name config.User) {
	if user := q.users[name]; q.journal != nil {
		user.closeNow()
		user.record.drop(user.key(), &q.journal.changes.DroppedRecords)
	}
	delete(q.users, name)
}

// link joins a user's accounts from this queue up to the root, and returns the first.
func (q *QueueMetrics) link(name config.User) *UserMetrics {
	if q == nil {
		return nil
	}
	user := q.users[name]
	user.parent = q.parent.link(name)
	return user
}

// History returns a copy of the history, up to now.
func (q *QueueMetrics) History(now model.Time) History {
	q.accrue(now)
	return q.history
}

// accrue brings the counters of time up to date. It comes before any change in their rates.
func (q *QueueMetrics) accrue(now model.Time) {
	if now == q.accruedAt {
		return
	}
	elapsed := now.Sub(q.accruedAt)
	q.accruedAt = now
	q.history.Used.Accrue(new(q.counted()), elapsed)
	if q.starvedLeaves > 0 {
		q.history.Starved += elapsed
	}
}

// Accrues reports whether some of the queue's counters rise with the clock.
func (q *QueueMetrics) Accrues() bool { return q.gauges.AllocatedContainers+q.starvedLeaves > 0 }

// SetStarved starts the count of a leaf's starved time, or stops one that was started.
func (q *QueueMetrics) SetStarved(now model.Time, starved bool) {
	change := -1
	if starved {
		change = 1
	}
	for above := q; above != nil; above = above.parent {
		above.accrue(now)
		above.addStarvedLeaves(change)
	}
}

func (q *QueueMetrics) addStarvedLeaves(change int) {
	if (q.starvedLeaves > 0) != (q.starvedLeaves+change > 0) {
		q.recordChanged()
	}
	q.starvedLeaves += change
}

// ForgetKind clears the history of a position in the vectors, which another kind is to take. The periods
// that have any of it must have been closed.
func (q *QueueMetrics) ForgetKind(k int) {
	q.history.forgetKind(k)
	q.closed.forgetKind(k)
}
