package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// A claimant can lack room under a max as well as on a node: a department is at its max, and one
// of its teams has borrowed another's guarantee. The max does not bar such a claim, since victims
// from under that same queue make room within it. Without this the guarantee would never come back.

// barsClaim reports whether a limit holds the ask back that no victim could clear.
func (s *Scheduler) barsClaim(k *ask) bool {
	if !k.app.leaf.limited && !k.master {
		return false
	}
	cost := k.leastCost()
	for q := k.app.leaf.nearestCapped(); q != nil; q = q.parent.nearestCapped() {
		used := plus(q.books.Allocated, &q.reserved)
		// A max that was lowered kills nothing. And a victim in a slice would free nothing under the
		// max, since its room stays reserved.
		if lacking(&used, &q.limit)&kindsOf(cost) != 0 || lacking(cost, new(minus(q.limit, &used)))&kindsOf(&q.sliced) != 0 {
			return true
		}
	}
	return s.outgrows(k).binds() || s.bindingBesideMax(k).binds()
}

// spokenFor returns the room under a queue's max that is claimed for others than k, and that
// marked containers will not make.
func (q *queue) spokenFor(k *ask) vector {
	claimed := minus(q.claimed, &q.marked)
	if k.claims > 0 || k.app.gang {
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
	for q := p.grounds.capped; q != nil; q = q.parent.nearestCapped() {
		d := overdraft{queue: q, more: more, asked: kindsOf(&p.leader.need().total)}
		if d.lacked = d.lacks(); d.lacked != 0 && (d.lacked&kindsOf(&q.sliced) != 0 || !s.clearOverdraft(r, p, d)) {
			return false
		}
	}
	return true
}

// overdraft is the want of room under one queue's max.
type overdraft struct {
	queue *queue
	more  *vector
	// lacked is those of the kinds asked for that were short before any victim was picked.
	asked, lacked kindSet
}

func (d overdraft) lacks() kindSet { return d.queue.overdrawn(d.more) & d.asked }

// clearOverdraft picks as pickVictims does on a node: stage by stage, greedily, with false starts.
func (s *Scheduler) clearOverdraft(r *round, p *plan, d overdraft) bool {
	before, ceilings := *p, p.leader.ceilings
	for st := sparingMasters; st <= lastStage; st++ {
		var avoid []vector
		for range mostFalseStarts {
			var first *container
			for d.lacks() != 0 {
				c, rule := s.bestVictimUnder(r, p, d, st, avoid)
				if c == nil {
					break
				}
				s.pick(r, p, c, rule)
				first = cmp.Or(first, c)
			}
			if d.lacks() == 0 {
				p.forHeadroom = true
				return true
			}
			if first == nil {
				break
			}
			for _, taken := range p.marks[len(before.marks):] {
				s.unpick(r, taken)
			}
			*p, p.leader.ceilings, avoid = before, ceilings, append(avoid, first.ask.size)
		}
	}
	return false
}

// mostCompared bounds the victims that are compared for each pick under a max, where any container
// of the subtree would do.
const mostCompared = 256

func (s *Scheduler) bestVictimUnder(r *round, p *plan, d overdraft, st stage, avoid []vector) (best *container, bestRule model.ClaimRule) {
	q, lacks := d.queue, d.lacks()
	short := minus(plus(plus(q.expected(), &q.reserved), d.more), &q.limit)
	compared, most := 0, 0.0
	for o := range r.sources(s, &p.grounds, p.leader.app.leaf) {
		if !q.contains(o.leaf) {
			continue
		}
		o.fillBands(s, r)
		for b := range o.bands.All() {
			for _, c := range b.remaining() {
				r.work++
				rule := s.ruleAgainst(p, c, d.lacked, lacks, st == lastStage && !p.bent)
				if rule == "" || c.ask.master && st == sparingMasters || slices.Contains(avoid, c.ask.size) {
					continue
				}
				worth := coverage(c.loss(), &short, lacks) / float64(c.toll())
				if worth > most {
					best, bestRule, most = c, rule, worth
				}
				if compared++; compared == mostCompared || worth == coverage(short, &short, lacks) {
					return best, bestRule
				}
			}
		}
	}
	return best, bestRule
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
func (s *Scheduler) trimPlan(r *round, p *plan) {
	p.marks = slices.DeleteFunc(p.marks, func(taken pick) bool {
		s.setAllMarked(taken.containers, false)
		if s.isNeeded(taken.containers) {
			s.setAllMarked(taken.containers, true)
			return false
		}
		s.unpick(r, taken)
		p.count -= len(taken.containers)
		return true
	})
}
