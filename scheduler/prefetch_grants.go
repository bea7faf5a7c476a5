package scheduler

import "github.com/heddle-sched/heddle/internal/prefetch"

// forecast is a guess at what the next grants will touch.
type forecast struct {
	// upcoming holds the leaves that are likely to be served next, soonest first. The way from a leaf
	// to its first app's accounts is four misses long, so each is taken one step on with every grant.
	upcoming [4]*queue
	served   *queue
	// runnerUp is likely to be the next node that a search finds.
	runnerUp *node
}

// prefetchGrants is called as a leaf is about to be served.
func (s *Scheduler) prefetchGrants(serving *queue) {
	if serving == s.served {
		return // It may well go on, and all that it needs is at hand.
	}
	b, u := &s.batch, &s.upcoming
	s.served, u[0], u[1], u[2], u[3] = serving, u[1], u[2], u[3], s.root.leafInTurn(len(u))
	b.Fetch()
	if l := u[0].firstLine(); l != nil {
		k := l.first()
		k.app.prefetchMembers(b, memberHead)
		prefetch.Items(b, nextSlot(k.containers))
	}
	if l := u[1].firstLine(); l != nil {
		prefetch.Head(b, l.first(), appHead)
		if u[1].appsShare {
			l.asks.Prefetch(b)
		}
	}
	if l := u[2].firstLine(); l != nil {
		prefetch.Value(b, l)
		u[2].lines.Prefetch(b)
	}
	if len(s.spent) > 1 {
		prefetch.Value(b, s.spent[len(s.spent)-2])
	} else if len(s.blank) > 1 {
		prefetch.Value(b, s.blank[len(s.blank)-2])
	}
	if s.runnerUp != nil {
		prefetch.Items(b, nextSlot(s.runnerUp.containers))
	}
	prefetch.Head(b, u[3], queueHead)
	s.prefetchOutput()
	b.Begin()
}

// prefetchNodes is called when a search has found a node. It is mostly the first on its shelf.
func (s *Scheduler) prefetchNodes(found *shelf) {
	s.runnerUp = found.Near(1)
	prefetch.Head(&s.batch, found.Near(2), nodeHead)
}

// leafInTurn returns the leaf that is so many grants away, if siblings take turns.
func (q *queue) leafInTurn(grants int) *queue {
	for siblings := q.order.Len(); siblings > 0; siblings = q.order.Len() {
		next := q.order.Near(grants % siblings)
		if q.overLeaves {
			return next // To look at it would be to wait for it.
		}
		q, grants = next, grants/siblings
	}
	return q
}

func (q *queue) firstLine() *line {
	if q == nil {
		return nil
	}
	return q.lines.First()
}

// nextSlot returns where the next item will be appended, if there is room.
func nextSlot[T any](list []T) []T { return list[len(list):min(len(list)+1, cap(list))] }
