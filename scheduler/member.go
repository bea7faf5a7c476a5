package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// restPerApp keeps a long backlog, under limits or a fifo parent, from being walked for every
// release: the walks get about a tenth of the loop's time. Users' shares then lag by a tenth of a
// second for each 10,000 apps.
const restPerApp = 10 * time.Microsecond

// member is one user in one queue.
type member struct {
	queue *queue
	// parent is the same user in the parent queue. It is kept up only while the user has apps.
	parent *member
	account

	// In a leaf with users.minShare, a user at their limit yields: their lines go to the back.
	yields bool
	user   config.User
	idle   ordered.Entry[instant, *member]
	// parked holds the lines that wait for this user to come back under a limit.
	parked waitlist
	lines  []*line
}

// join returns the user's record in a queue, linked to their records all the way up.
func (q *queue) join(user config.User) *member {
	if q == nil {
		return nil
	}
	m := q.members[user]
	if m == nil {
		m = &member{queue: q, user: user}
		m.idle.Value = m
		q.members[user] = m
		q.byName = slices.Insert(q.byName, q.placeOf(user), m)
	}
	m.parent = q.parent.join(user)
	return m
}

func (q *queue) placeOf(user config.User) int {
	at, _ := slices.BinarySearchFunc(q.byName, user, func(m *member, user config.User) int { return cmp.Compare(m.user, user) })
	return at
}

// forget drops records. It closes the gaps in each queue's list once, however many go.
func (s *Scheduler) forget(members []*member) {
	var queues roster[*queue]
	places := make([]int, len(members))
	for i, m := range members {
		places[i] = m.queue.placeOf(m.user)
	}
	for i, m := range members {
		s.idleMembers.Remove(&m.idle)
		delete(m.queue.members, m.user)
		m.queue.byName[places[i]] = nil
		queues.add(m.queue)
	}
	for _, q := range queues.items {
		q.byName = slices.DeleteFunc(q.byName, func(m *member) bool { return m == nil })
	}
}

// trackIdleness starts or stops the clock on which a record with no apps is forgotten.
func (s *Scheduler) trackIdleness(m *member) {
	switch {
	case m.books.Apps() > 0:
		s.idleMembers.Remove(&m.idle)
	case !m.idle.Linked():
		s.idleMembers.Put(&m.idle, instant(s.now))
	}
}

func (s *Scheduler) nextUserExpiry() model.Time {
	return earliest(&s.idleMembers).Add(s.config.Metrics.UserIdle)
}

func (s *Scheduler) forgetIdleUsers() {
	var expired []*member
	for s.idleMembers.Len() > s.config.Metrics.MaxUsers || s.idleMembers.Len() > 0 && s.nextUserExpiry() <= s.now {
		expired = append(expired, s.idleMembers.First().Value)
		s.idleMembers.Remove(s.idleMembers.First())
	}
	s.forget(expired)
}

// share returns the user's limit under users.minShare.
func (m *member) share() portion {
	users := &m.queue.spec.Users
	part := users.Weight(m.user) * max(users.MinShare.Of(1), 1/m.queue.userWeights)
	if !(part < 1) {
		return m.queue.userBasis
	}
	return scaled(m.queue.userBasis, part)
}

func (m *member) atShare() bool {
	if !m.queue.sharesUsers {
		return false
	}
	share := m.share()
	load, _ := policy.Dominant(m.books.Allocated[:], &share, 1)
	return load >= 1
}

// updateUserShares follows the moves of users' limits that come with no grant or release: another
// user arriving, or a sibling queue wanting less. It runs before a batch of placements and after,
// never between two of them.
func (s *Scheduler) updateUserShares() {
	if len(s.minShareLeaves) == 0 {
		return
	}
	if s.now != s.userSharesAt && !s.matured(s.userSharesDue, 0) {
		return
	}
	s.appsWalked = 0
	s.entitle()
	s.userSharesAt, s.userSharesDue = s.now, s.now.Add(time.Duration(s.appsWalked)*restPerApp)
	for _, leaf := range s.minShareLeaves {
		if leaf.usersDivided {
			continue
		}
		leaf.usersDivided, leaf.userBasis, leaf.userWeights = true, leaf.entitlement, 0
		for _, m := range leaf.byName {
			if m.books.Apps() > 0 {
				leaf.userWeights += leaf.spec.Users.Weight(m.user)
			}
		}
		for _, m := range leaf.byName {
			s.updateYield(m)
		}
	}
	s.rerankTouched()
}

func (s *Scheduler) updateYield(m *member) {
	if yields := m.atShare(); yields != m.yields {
		m.yields = yields
		for _, l := range m.lines {
			s.position(l)
		}
	}
}
