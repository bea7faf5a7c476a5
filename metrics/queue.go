package metrics

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// QueueMetrics is the account of a queue, with its whole subtree. It belongs to the queue's identity
// and not to its config, so a reload cannot lose it. It must not be copied.
type QueueMetrics struct {
	Account
	history   History
	accruedAt model.Time
	// starvedLeaves counts those in the subtree.
	starvedLeaves int

	parent *QueueMetrics
	users  map[config.User]*UserMetrics
	// countedFrom has the counters that former descendants had when they moved out.
	countedFrom map[*QueueMetrics]*reading
}

// UserMetrics is the account of one user in one queue, with its whole subtree.
type UserMetrics struct {
	Account
	queue *QueueMetrics
	// parent is the same user in the parent queue. It is kept up only while the user has apps.
	parent *UserMetrics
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

// History holds the counters that queues have and users do not.
type History struct {
	Grants [NoPreference + 1]uint64
	// UsedSeconds and LostSeconds are resource-seconds: all that were allocated, and those thrown
	// away by preemption.
	UsedSeconds, LostSeconds vec.Portion
	// StarvedSeconds is the time for which any leaf in the subtree was starved.
	StarvedSeconds float64
}

func (h *History) add(other *History) {
	for i := range h.Grants {
		h.Grants[i] += other.Grants[i]
	}
	for k := range h.UsedSeconds {
		h.UsedSeconds[k] += other.UsedSeconds[k]
		h.LostSeconds[k] += other.LostSeconds[k]
	}
	h.StarvedSeconds += other.StarvedSeconds
}

func (h History) since(earlier *History) History {
	for i := range h.Grants {
		h.Grants[i] -= earlier.Grants[i]
	}
	for k := range h.UsedSeconds {
		h.UsedSeconds[k] = max(h.UsedSeconds[k]-earlier.UsedSeconds[k], 0)
		h.LostSeconds[k] = max(h.LostSeconds[k]-earlier.LostSeconds[k], 0)
	}
	h.StarvedSeconds -= earlier.StarvedSeconds
	return h
}

// Init starts the metrics of a new queue. Parent is nil for the root, or if Reparent is to follow.
func (q *QueueMetrics) Init(parent *QueueMetrics, now model.Time) {
	q.parent, q.accruedAt, q.users = parent, now, map[config.User]*UserMetrics{}
}

// AddUser starts a user's account, in memory that the caller provides.
func (q *QueueMetrics) AddUser(name config.User, user *UserMetrics) {
	user.queue, q.users[name] = q, user
}

// RemoveUser drops the account of a user who has no apps. The queue keeps what they added to it.
func (q *QueueMetrics) RemoveUser(name config.User) { delete(q.users, name) }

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
	seconds := now.Sub(q.accruedAt).Seconds()
	q.accruedAt = now
	for k, quantity := range q.gauges.Allocated {
		q.history.UsedSeconds[k] += float64(quantity) * seconds
	}
	if q.starvedLeaves > 0 {
		q.history.StarvedSeconds += seconds
	}
}

// SetStarved starts the count of a leaf's starved time, or stops one that was started.
func (q *QueueMetrics) SetStarved(now model.Time, starved bool) {
	change := -1
	if starved {
		change = 1
	}
	for above := q; above != nil; above = above.parent {
		above.accrue(now)
		above.starvedLeaves += change
	}
}

// ForgetKind clears the history of a position in the vectors, which another kind is to take.
func (q *QueueMetrics) ForgetKind(k int) { q.history.UsedSeconds[k], q.history.LostSeconds[k] = 0, 0 }
