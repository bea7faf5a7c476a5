package scheduler

import "slices"

// A claimant can lack room under a max as well as on a node: a department is at its max, and one
// of its teams has borrowed another's guarantee. The max does not bar such a claim, since victims
// from under that same queue make room within it. Without this the guarantee would never come back.

// barsClaim reports whether a limit holds the ask back that no victim could clear.
func (s *Scheduler) barsClaim(k *ask) bool {
	if !k.app.leaf.limited && !k.master {
		return false
	}
	for q := range k.app.leaf.upwards() {
		// A victim in a slice would free nothing under the max: its room stays reserved.
		if q.slicesBelow > 0 && q.overMax(plus(q.books.Allocated, &q.reserved), k.leastCost()).binds() {
			return true
		}
	}
	return s.outgrows(k).binds() || s.bindingBesideMax(k).binds()
}

// spokenFor returns the room under a queue's max that is claimed for others than k, and that
// marked containers will not make.
func (q *queue) spokenFor(k *ask) vector {
	claimed := minus(q.claimed, &q.marked)
	if k.claims > 0 || k.app.job.Gang {
		claimed.Sub(&k.app.claimed)
	}
	return atLeastZero(claimed)
}

// overdrawn returns the kinds in which a queue would pass its max, once its marks have gone and
// its claims, and so much more, have been granted.
func (q *queue) overdrawn(more *vector) kindSet {
	wanted := plus(q.claimed, more)
	room := minus(minus(q.limit, &q.reserved), new(q.kept()))
	return lacking(&wanted, &room)
}

// nearestCapped returns the nearest queue on the way up that has a max, or nil.
func (q *queue) nearestCapped() *queue {
	for q != nil && !q.spec.Max.IsSet() {
		q = q.parent
	}
	return q
}

// planHeadroom marks victims until the claimant's queues all have room under their max for so
// much more. It reports whether they do.
func (s *Scheduler) planHeadroom(r *round, p *plan, more *vector) bool {
	asked := kindsOf(&p.leader.need().total)
	for q := p.grounds.capped; q != nil; q = q.parent.nearestCapped() {
		lacked := q.overdrawn(more) & asked
		for lacks := lacked; lacks != 0; lacks = q.overdrawn(more) & asked {
			c, rule := s.findVictimUnder(r, p, q, lacked, lacks)
			if c == nil {
				return false
			}
			s.pick(r, p, c, rule)
			p.forHeadroom = true
		}
	}
	return true
}

func (s *Scheduler) findVictimUnder(r *round, p *plan, q *queue, lacked, lacks kindSet) (*container, ClaimRule) {
	for st := sparingMasters; st <= lastStage && q.slicesBelow == 0; st++ {
		for o := range r.sources(s, &p.grounds, p.leader.app.leaf) {
			if !q.contains(o.leaf) {
				continue
			}
			o.fillBands(s, r)
			for b := range o.bands.All() {
				for _, c := range b.remaining() {
					r.work++
					rule := s.ruleAgainst(p, c, lacked, lacks, st == lastStage && !p.bent)
					if rule != "" && (!c.ask.master || st != sparingMasters) {
						return c, rule
					}
				}
			}
		}
	}
	return nil, ""
}

// isNeeded reports whether some claim fails unless the containers, which are not marked at the
// moment, go: for want of room on their nodes, or under a max above them.
func (s *Scheduler) isNeeded(unit []*container) bool {
	for q := unit[0].ask.app.leaf.nearestCapped(); q != nil; q = q.parent.nearestCapped() {
		if q.claims > 0 && q.overdrawn(&vector{})&kindsOf(new(unit[0].loss())) != 0 {
			return true
		}
	}
	return slices.ContainsFunc(unit, func(c *container) bool { return !s.coversClaims(c.node) })
}

// trimPlan gives back the victims that a plan took for headroom and then turned out not to need.
func (s *Scheduler) trimPlan(p *plan) {
	p.marks = slices.DeleteFunc(p.marks, func(taken pick) bool {
		s.setAllMarked(taken.containers, false)
		if s.isNeeded(taken.containers) {
			s.setAllMarked(taken.containers, true)
			return false
		}
		for _, c := range taken.containers {
			s.reindex(c.node)
		}
		p.count -= len(taken.containers)
		return true
	})
}
