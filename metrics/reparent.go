package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Link is a queue and the parent that it is to have.
type Link struct{ Queue, Parent *QueueMetrics }

// Reparent rearranges the tree. Links has every queue that is to be in it, parents first. The users
// of a queue that moves must have been added to its new ancestors. With a journal, all of its subtree
// must have been vacated.
//
// A queue's gauges go with it. Its counters are added to the ancestors that it gains, and stay with
// those that it leaves, since a counter never falls.
func Reparent(now model.Time, links []Link) {
	for _, link := range links {
		link.Queue.accrue(now)
	}
	moves := movesIn(links)
	for _, m := range moves {
		m.queue.carry(-1)
		m.queue.parent = nil
	}
	for _, link := range links {
		link.Queue.parent = link.Parent
	}
	for _, m := range moves {
		m.land()
	}
}

// move is a queue that gets another parent.
type move struct {
	queue  *QueueMetrics
	gained []*QueueMetrics
	// counted is a copy, because the queue may itself gain from another move.
	counted *reading
}

// reading is a queue's counters at one moment.
type reading struct {
	counters model.Counters
	history  History
	users    map[config.User]model.Counters
}

func (q *QueueMetrics) reading() *reading {
	r := &reading{counters: q.counters, history: q.history, users: map[config.User]model.Counters{}}
	for name, user := range q.users {
		r.users[name] = user.counters
	}
	return r
}

func (q *QueueMetrics) ancestors() (all []*QueueMetrics) {
	for above := q.parent; above != nil; above = above.parent {
		all = append(all, above)
	}
	return all
}

// movesIn returns the moves that the links make, parents first.
func movesIn(links []Link) (moves []*move) {
	ancestors := make(map[*QueueMetrics][]*QueueMetrics, len(links))
	for _, link := range links {
		q := link.Queue
		if link.Parent != nil {
			ancestors[q] = append(slices.Clip(ancestors[link.Parent]), link.Parent)
		}
		if q.parent != nil && q.parent != link.Parent {
			moves = append(moves, &move{queue: q, counted: q.reading()})
		}
	}
	for _, link := range links {
		maps.DeleteFunc(link.Queue.countedFrom, func(gone *QueueMetrics, _ *reading) bool { return ancestors[gone] == nil })
	}
	for _, m := range moves {
		former := m.queue.ancestors()
		for _, ancestor := range ancestors[m.queue] {
			// A former ancestor that comes along brings these same counts.
			brings := func(f *QueueMetrics) bool { return f == ancestor || slices.Contains(ancestors[f], ancestor) }
			if !slices.ContainsFunc(former, brings) {
				m.gained = append(m.gained, ancestor)
			}
		}
		for _, f := range former {
			if !slices.Contains(ancestors[m.queue], f) {
				if f.countedFrom == nil {
					f.countedFrom = map[*QueueMetrics]*reading{}
				}
				f.countedFrom[m.queue] = m.counted
			}
		}
	}
	return moves
}

// land adds the queue to the accounts of its new ancestors.
func (m *move) land() {
	q := m.queue
	for name := range q.users {
		q.link(name)
	}
	for _, ancestor := range m.gained {
		// A queue that comes back brings only what it has counted since it left.
		had := cmp.Or(ancestor.countedFrom[q], &reading{})
		delete(ancestor.countedFrom, q)
		brought := Tally{m.counted.counters.Since(had.counters), m.counted.history.since(&had.history)}
		ancestor.counters.Add(&brought.Counters)
		ancestor.history.add(&brought.History)
		ancestor.closed.add(&brought)
		ancestor.recordChanged()
		for name, counters := range m.counted.users {
			user, brought := ancestor.users[name], counters.Since(had.users[name])
			user.counters.Add(&brought)
			user.closed.Add(&brought)
			user.recordChanged()
		}
	}
	q.carry(1)
}

// carry adds a queue's gauges to those of its ancestors, or with a sign of -1 takes them away.
func (q *QueueMetrics) carry(sign int) {
	for _, above := range q.ancestors() {
		above.Account.carry(&q.Account, sign)
		above.addStarvedLeaves(sign * q.starvedLeaves)
		for name, user := range q.users {
			if user.Apps() > 0 {
				above.users[name].carry(&user.Account, sign)
			}
		}
	}
}
