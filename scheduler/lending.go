package scheduler

import "slices"

// borrower is an ask that may use room which is held for others.
type borrower struct {
	*ask
	// withinShare says that its unit fits within its leaf's share and entitlement.
	withinShare bool
}

func borrowerFor(k *ask) *borrower {
	leaf, cost := k.app.leaf, &k.need().total
	held, asked := plus(plus(leaf.books.Allocated, cost), &leaf.claimed), kindsOf(cost)
	if k.app.gang {
		held.Sub(&k.app.claimed)
	}
	return &borrower{k, endsWithin(held, &leaf.share, asked) && endsWithin(held, &leaf.entitlement, asked)}
}

// holder returns the leader of the unit that holds room on the node, or nil.
func (n *node) holder() *ask {
	if i := slices.IndexFunc(n.footholds, func(f *foothold) bool { return f.holds > 0 }); i >= 0 {
		return n.footholds[i].ask.leader()
	}
	return nil
}

// blockedHolder returns the holder that waits for the app's master to end, if there is one.
// A master that is only rehearsed counts as running, but has no container on record.
func (a *app) blockedHolder() *ask {
	if master := a.master(); master != nil && len(master.containers) > 0 {
		return master.containers[0].node.holder()
	}
	return nil
}

// lendsTo is the one rule for who may use held room. A hold must not keep another queue from its
// share, nor jump its own leaf's line. Nor may it starve an app whose end it is waiting for.
func (s *Scheduler) lendsTo(holder *ask, b *borrower) bool {
	switch {
	case holder == nil || holder == b.ask || holder == b.app.blockedHolder():
		return true
	case holder.app.leaf != b.app.leaf:
		return b.withinShare
	}
	return b.withinShare && s.placeOf(b.ask).Less(s.placeOf(holder))
}

// lendHeldRoom gives held room to work that may use it and has waited preemption.after. It reports
// whether it granted anything.
func (s *Scheduler) lendHeldRoom(waiting []*queue) (granted bool) {
	if len(s.holders) == 0 {
		return false
	}
	var asks roster[*ask]
	for _, leaf := range waiting {
		for l := range leaf.lines.All() {
			asks.add(l.first())
		}
	}
	// An app that a holder waits for has a right of its own, wherever it stands in its line.
	for _, n := range s.heldNodes.items {
		for _, c := range n.containers {
			for i := 1; c.ask.master && i < len(c.ask.app.asks); i++ {
				asks.add(c.ask.app.asks[i])
			}
		}
	}
	borrowers := slices.DeleteFunc(asks.items, func(k *ask) bool {
		after := k.app.leaf.spec.Preemption.After
		return k.line == nil || !s.mayBorrow(borrowerFor(k)) ||
			!s.matured(k.servedAt, after) && (!k.app.leaf.overdue || !s.matured(k.since, after))
	})
	if len(borrowers) == 0 {
		return false
	}
	reviewAt := s.reviewAt
	s.setLending(true)
	for _, k := range borrowers {
		s.listFootholds(k)
		for k.line != nil {
			if s.borrower = borrowerFor(k); !s.mayBorrow(s.borrower) {
				break
			}
			var result attempt
			if s.attempt(k, &result); result.short > 0 {
				break
			}
			s.grant(result.seats)
			granted = true
		}
	}
	s.borrower = nil
	if s.setLending(false); !granted {
		s.reviewAt = reviewAt // A gang that was tried and undone is no news.
	}
	return granted
}

func (s *Scheduler) mayBorrow(b *borrower) bool {
	return (b.withinShare || b.app.blockedHolder() != nil) && !s.binding(b.ask).binds() &&
		slices.ContainsFunc(s.holders, func(holder *ask) bool { return holder != b.ask && s.lendsTo(holder, b) })
}

func (s *Scheduler) setLending(lending bool) {
	s.lendingHolds = lending
	for _, n := range s.heldNodes.items {
		s.reindex(n)
	}
}
