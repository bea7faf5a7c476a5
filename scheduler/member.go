package scheduler

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// restPerApp keeps a long backlog, under limits or a fifo parent, from being walked for every
// release. Users' shares then lag by a tenth of a second for each 20,000 apps.
const restPerApp = 5 * time.Microsecond

type userName config.User

func (u userName) Less(other userName) bool { return u < other }

// member is one user in one queue.
type member struct {
	queue *queue
	// parent is the same user in the parent queue. It is kept up only while the user has apps.
	parent *member
	// In a leaf with users.minShare, a user at their limit yields: their lines go to the back.
	yields bool
	account

	user   config.User
	listed ordered.Entry[userName, ordered.None, *member]
	idle   ordered.Entry[instant, ordered.None, *member]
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
		m.listed.Value, m.idle.Value = m, m
		q.members[user] = m
		q.byName.Put(&m.listed, userName(user), ordered.None{})
	}
	m.parent = q.parent.join(user)
	return m
}

func (s *Scheduler) forget(m *member) {
	s.idleMembers.Remove(&m.idle)
	m.queue.byName.Remove(&m.listed)
	delete(m.queue.members, m.user)
}

// trackIdleness starts or stops the clock on which a record with no apps is forgotten.
func (s *Scheduler) trackIdleness(m *member) {
	switch {
	case m.books.Apps() > 0:
		s.idleMembers.Remove(&m.idle)
	case !m.idle.Linked():
		s.idleMembers.Put(&m.idle, instant(s.now), ordered.None{})
	}
}

func (s *Scheduler) nextUserExpiry() Time {
	return earliest(&s.idleMembers).Add(s.config.Metrics.UserIdle)
}

func (s *Scheduler) forgetIdleUsers() {
	for s.idleMembers.Len() > s.config.Metrics.MaxUsers || s.idleMembers.Len() > 0 && s.nextUserExpiry() <= s.now {
		s.forget(s.idleMembers.First().Value)
	}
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
	load, _ := policy.Dominant(&m.books.Allocated, &share, 1)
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
		for m := range leaf.byName.All() {
			if m.books.Apps() > 0 {
				leaf.userWeights += leaf.spec.Users.Weight(m.user)
			}
		}
		for m := range leaf.byName.All() {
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
