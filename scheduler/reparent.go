package scheduler

import (
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
)

// move is a queue that a reload gives another parent. Its gauges go with it. Its counters are added
// to the ancestors that it gains, and stay with those that it leaves, since a counter never falls.
type move struct {
	queue  *queue
	gained []*queue
	// record is a copy, because the queue may itself gain from another move.
	record *record
}

// record is a queue's counters at one moment.
type record struct {
	counters metrics.Counters
	history  history
	users    map[config.User]metrics.Counters
}

func recordOf(q *queue) *record {
	r := &record{counters: q.books.Counters, history: q.history, users: map[config.User]metrics.Counters{}}
	for user, m := range q.members {
		r.users[user] = m.books.Counters
	}
	return r
}

// movesIn returns the moves that a blueprint makes, parents first.
func movesIn(root *blueprint) (moves []*move) {
	ancestors := map[*queue][]*queue{}
	for _, b := range root.subtree() {
		above := append(slices.Clone(ancestors[b.queue]), b.queue)
		for _, child := range b.children {
			ancestors[child.queue] = above
			if q := child.queue; q.parent != nil && q.parent != b.queue {
				moves = append(moves, &move{queue: q, record: recordOf(q)})
			}
		}
	}
	for q := range ancestors {
		maps.DeleteFunc(q.countedFrom, func(gone *queue, _ *record) bool { return ancestors[gone] == nil })
	}
	for _, m := range moves {
		q := m.queue
		former := slices.Collect(q.parent.upwards())
		for _, ancestor := range ancestors[q] {
			// A former ancestor that comes along brings these same counts.
			brings := func(f *queue) bool { return f == ancestor || slices.Contains(ancestors[f], ancestor) }
			if !slices.ContainsFunc(former, brings) {
				m.gained = append(m.gained, ancestor)
			}
		}
		for _, f := range former {
			if !slices.Contains(ancestors[q], f) {
				if f.countedFrom == nil {
					f.countedFrom = map[*queue]*record{}
				}
				f.countedFrom[q] = m.record
			}
		}
	}
	return moves
}

// lift takes the queue off its parent.
func (m *move) lift(s *Scheduler) {
	q := m.queue
	s.carry(q, -1)
	q.parent.order.Remove(q, &q.place)
	q.putForward(nil)
	q.parent = nil
}

// land adds the queue to the books of its new ancestors.
func (m *move) land(s *Scheduler) {
	q := m.queue
	for _, user := range q.byName {
		q.join(user.user)
	}
	for _, ancestor := range m.gained {
		// A queue that comes back brings only what it has counted since it left.
		had := ancestor.countedFrom[q]
		if delete(ancestor.countedFrom, q); had == nil {
			had = &record{}
		}
		ancestor.books.Count(new(m.record.counters.Since(had.counters)))
		ancestor.history.add(new(m.record.history.since(&had.history)))
		for user, counters := range m.record.users {
			ancestor.members[user].books.Count(new(counters.Since(had.users[user])))
		}
	}
	s.carry(q, 1)
	q.putForward(q.waiting.First())
}

// carry adds a queue's gauges to those of its ancestors, or with a sign of -1 takes them away.
func (s *Scheduler) carry(q *queue, sign int) {
	for above := range q.parent.upwards() {
		above.account.add(&q.account, sign)
		above.reserved.AddTimes(&q.reserved, sign)
		above.sliced.AddTimes(&q.sliced, sign)
		above.overdueLeaves += sign * q.overdueLeaves
		for user, m := range q.members {
			if m.books.Apps() > 0 {
				above.members[user].add(&m.account, sign)
			}
		}
	}
}
