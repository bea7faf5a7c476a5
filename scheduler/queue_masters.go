package scheduler

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// masterUsage is what the masters in a subtree hold, or one user's there.
type masterUsage struct {
	held  vector
	count int
}

func (m *masterUsage) add(other *masterUsage, sign int) {
	m.held.AddTimes(&other.held, sign)
	m.count += sign * other.count
}

// countMaster follows a master that comes, or with a sign of -1 goes.
func (a *app) countMaster(cost *vector, sign int) {
	master := &masterUsage{*cost, 1}
	for u := a.userUsage; u != nil; u = u.parent {
		u.masters.add(master, sign)
		u.queue.masters.add(master, sign)
	}
}

// carryMasters adds a queue's masters to its ancestors', or with a sign of -1 takes them away.
func (q *queue) carryMasters(sign int) {
	for above := range q.parent.upwards() {
		above.masters.add(&q.masters, sign)
		for _, u := range q.users {
			if u.masters.count > 0 {
				above.userUsage(u.user).masters.add(&u.masters, sign)
			}
		}
	}
}

func (q *queue) overOwnMasterShare(wanted *vector) limit {
	return overshoot(limit{setting: model.SettingMaxMasterShare, queue: q}, &q.masterLimit, &q.masters.held, wanted)
}

// overMasterShare returns a limit that one more of a user's masters in a leaf would pass.
//
// A queue's first master may pass the queue's own limit, or a small queue could run no app at all. But
// many such queues must not fill the cluster with masters, so the limits above then hold. They also hold
// where the children's shares add up to more than their parent's, as under fifo. And whatever first
// masters have taken, the rest leave workers half of what each ancestor's limit would.
func (q *queue) overMasterShare(user config.User, wanted *vector) limit {
	if l := q.overUserMasterShare(user, wanted); l.binds() {
		return l
	}
	own := q.overOwnMasterShare(wanted)
	if own.binds() && q.masters.count > 0 {
		return own
	}
	for above := range q.parent.upwards() {
		overlaps := above.sharesOverlap && q.Spec.MaxMasterShare <= above.Spec.MaxMasterShare
		if l := above.overOwnMasterShare(wanted); l.binds() && above.masters.count > 0 && (own.binds() || overlaps) {
			return l
		}
		if above.masters.count > 0 && q.Spec.MaxMasterShare <= above.Spec.MaxMasterShare {
			most := vec.WholePart(&above.Share, (1+above.Spec.MaxMasterShare.Of(1))/2)
			if l := overshoot(limit{setting: model.SettingMaxMasterShare, queue: above}, &most, &above.masters.held, wanted); l.binds() {
				return l
			}
		}
	}
	return limit{}
}

// overUserMasterShare keeps part of each users.max for workers. A user's first master may pass it.
func (q *queue) overUserMasterShare(user config.User, wanted *vector) limit {
	for above := q; above != nil && above.limitsUsers; above = above.parent {
		u := above.userUsage(user)
		if u == nil || u.masters.count == 0 {
			continue
		}
		most := vec.WholePart(new(vec.PortionOf(&above.userLimit)), q.Spec.MaxMasterShare.Of(1))
		if l := overshoot(limit{setting: model.SettingMaxMasterShare, queue: above, userUsage: u}, &most, &u.masters.held, wanted); l.binds() {
			return l
		}
	}
	return limit{}
}
