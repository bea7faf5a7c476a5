package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/shares"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// userUsage is one user in one queue.
type userUsage struct {
	queue *queue
	// parent is the same user in the parent queue. It is kept up only while the user has apps.
	parent *userUsage
	metrics.UserMetrics
	userTransient
	masters masterUsage
	// In a leaf with users.minShare, a user at their limit yields: their request groups go to the back.
	yields bool
	// In a leaf with history, discount lowers their weight.
	discount       policy.Discount
	historyTouched bool
	user           config.User
	idle           ordered.Entry[instant, *userUsage]
	// parked holds the request groups that wait for this user to come back under a limit.
	parked        waitlist
	requestGroups []*requestGroup
}

type userTransient struct {
	limitHold limitHold
	// placeHolder holds a place under users.maxRunningApps.
	placeHolder AskID
	// bounded says that one of their claims stands only while they end within their share.
	bounded bool
}

// join returns the user's record in a queue, linked to their records all the way up.
func (q *queue) join(user config.User) *userUsage {
	if q == nil {
		return nil
	}
	u := q.userUsage(user)
	if u == nil {
		u = &userUsage{queue: q, user: user}
		u.idle.Value = u
		q.AddUser(user, &u.UserMetrics)
		q.users = slices.Insert(q.users, q.placeOf(user), u)
	}
	u.parent = q.parent.join(user)
	return u
}

// userUsage returns the user's record in a queue, or nil.
func (q *queue) userUsage(user config.User) *userUsage {
	if at := q.placeOf(user); at < len(q.users) && q.users[at].user == user {
		return q.users[at]
	}
	return nil
}

func (q *queue) placeOf(user config.User) int {
	at, _ := slices.BinarySearchFunc(q.users, user, func(u *userUsage, user config.User) int { return cmp.Compare(u.user, user) })
	return at
}

// forget drops records. It closes the gaps in each queue's list once, however many go.
func (qt *queueTree) forget(users []*userUsage) {
	var queues ordered.Set[*queue]
	places := make([]int, len(users))
	for i, u := range users {
		places[i] = u.queue.placeOf(u.user)
	}
	for i, u := range users {
		qt.idleUsers.Remove(&u.idle)
		u.queue.RemoveUser(u.user)
		u.queue.users[places[i]] = nil
		queues.Add(u.queue)
	}
	for _, q := range queues.Items() {
		q.users = slices.DeleteFunc(q.users, func(u *userUsage) bool { return u == nil })
	}
}

// trackIdleness starts or stops the clock on which a record with no apps is forgotten.
func (qt *queueTree) trackIdleness(u *userUsage) {
	switch {
	case u.Apps() > 0:
		qt.idleUsers.Remove(&u.idle)
	case !u.idle.Linked():
		qt.idleUsers.Put(&u.idle, instant(qt.now))
	}
}

func (qt *queueTree) nextUserExpiry() model.Time {
	return earliest(&qt.idleUsers).Add(qt.config.Metrics.UserIdle)
}

func (qt *queueTree) forgetIdleUsers() {
	const mostAtOnce = 1024 // After a restart, all idle users expire together.
	var expired []*userUsage
	for qt.idleUsers.Len() > qt.config.Metrics.MaxUsers || qt.idleUsers.Len() > 0 && qt.nextUserExpiry() <= qt.now && len(expired) < mostAtOnce {
		expired = append(expired, qt.idleUsers.First().Value)
		qt.idleUsers.Remove(qt.idleUsers.First())
	}
	qt.forget(expired)
}

// share returns the user's limit under users.minShare.
func (u *userUsage) share() portion {
	return shares.UserShare(&u.queue.Spec.Users, u.user, u.queue.userWeights, &u.queue.userBasis)
}

func (u *userUsage) atShare() bool {
	if !u.queue.sharesUsers {
		return false
	}
	share := u.share()
	load, _ := vec.Dominant(u.Allocated()[:], &share, 1)
	return load >= 1
}
