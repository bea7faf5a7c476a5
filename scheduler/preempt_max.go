package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// A claimant can lack room under a max as well as on a node: a department is at its max, and one
// of its teams has borrowed another's guarantee. The max does not bar such a claim, since victims
// from under that same queue make room within it. Without this the guarantee would never come back.

// barsClaim reports whether a limit holds the ask back that no victim could clear.
func (k *ask) barsClaim() bool {
	if !k.app.leaf.limited && !k.master {
		return false
	}
	cost := k.leastCost()
	for q := k.app.leaf.nearestCapped(); q != nil; q = q.parent.nearestCapped() {
		used := plus(*q.Allocated(), &q.reserved)
		// A max that was lowered kills nothing. And a victim in a slice would free nothing under the
		// max, since its room stays reserved.
		if vec.Lacking(&used, &q.Limit)&vec.KindsOf(cost) != 0 || vec.Lacking(cost, new(minus(q.Limit, &used)))&vec.KindsOf(&q.sliced) != 0 {
			return true
		}
	}
	return k.outgrows().binds() || k.bindingBesideMax().binds()
}

// claimedByOthers returns the room under a queue's max that is claimed for others than k, and that
// marked containers will not make.
func (q *queue) claimedByOthers(k *ask) vector {
	claimed := minus(*q.Claimed(), q.Marked())
	if k.claims > 0 || k.app.gang {
		claimed.Sub(k.app.Claimed())
	}
	return atLeastZero(claimed)
}

// kindsOverMax returns the kinds in which a queue would pass its max, once its marks have gone and
// its claims, and so much more, have been granted.
func (q *queue) kindsOverMax(more *vector) vec.Set {
	wanted := plus(*q.Claimed(), more)
	room := minus(minus(q.Limit, &q.reserved), new(q.Kept()))
	return vec.Lacking(&wanted, &room)
}

// nearestCapped returns the nearest queue on the way up that has a max, or nil.
func (q *queue) nearestCapped() *queue {
	for q != nil && !q.Spec.Max.IsSet() {
		q = q.parent
	}
	return q
}

// planUnderMax marks victims until the claimant's queues all have room under their max for so
// much more. It reports whether they do.
func (pr *preemptor) planUnderMax(ps *pass, p *plan, more *vector) bool {
	for q := p.eligibility.capped; q != nil; q = q.parent.nearestCapped() {
		d := maxShortfall{queue: q, more: more, asked: vec.KindsOf(&p.leader.need().total)}
		d.lacked = d.lacks()
		if d.lacked != 0 && (d.lacked&vec.KindsOf(&q.sliced) != 0 || !pr.clearShortfall(ps, p, d)) {
			return false
		}
	}
	return true
}

// maxShortfall is the want of room under one queue's max.
type maxShortfall struct {
	queue *queue
	more  *vector
	// lacked is those of the kinds asked for that were short before any victim was picked.
	asked, lacked vec.Set
}

func (d maxShortfall) lacks() vec.Set { return d.queue.kindsOverMax(d.more) & d.asked }

// clearShortfall picks as pickVictims does on a node: stage by stage, greedily, with false starts.
func (pr *preemptor) clearShortfall(ps *pass, p *plan, d maxShortfall) bool {
	before, ceilings := *p, p.leader.ceilings
	for st := stage(0); st.reach() <= crossing; st++ {
		if !pr.isWorthTrying(p, st) {
			continue
		}
		var avoid []vector
		for range mostFalseStarts {
			var first *container
			for d.lacks() != 0 {
				c, rule := pr.bestVictimUnder(ps, p, d, st, avoid)
				if c == nil {
					break
				}
				pr.pick(ps, p, candidate{container: c, rule: rule})
				first = cmp.Or(first, c)
			}
			if d.lacks() == 0 {
				p.underMax = true
				return true
			}
			if first == nil {
				break
			}
			for _, taken := range p.marks[len(before.marks):] {
				pr.unpick(ps, taken)
			}
			*p, p.leader.ceilings, avoid = before, ceilings, append(avoid, first.ask.size)
		}
	}
	return false
}

// mostCompared bounds the victims that are compared for each pick under a max, where any container
// of the subtree would do.
const mostCompared = 256

func (pr *preemptor) bestVictimUnder(ps *pass, p *plan, d maxShortfall, st stage, avoid []vector) (best *container, bestRule model.ClaimRule) {
	q, lacks := d.queue, d.lacks()
	short := minus(plus(plus(q.Expected(), &q.reserved), d.more), &q.Limit)
	compared, most := 0, 0.0
	for o := range pr.sources(ps, p, st) {
		if !q.contains(o.leaf) {
			continue
		}
		if !pr.groupVictims(ps, o) {
			return nil, ""
		}
		for vg := range o.groups.All() {
			for _, c := range vg.remaining(ps) {
				ps.work++
				rule := pr.ruleAgainst(p, c, d.lacked, lacks, st)
				if rule == "" || slices.Contains(avoid, c.ask.size) || c.ask.app.leaf != o.leaf { // It may have moved.
					continue
				}
				worth := coverage(c.loss(), &short, lacks) / float64(c.victimCount())
				if worth > most {
					best, bestRule, most = c, rule, worth
				}
				compared++
				if compared == mostCompared || worth == coverage(short, &short, lacks) {
					return best, bestRule
				}
			}
		}
	}
	return best, bestRule
}

// isNeeded reports whether some claim fails unless the containers, which are not marked at the
// moment, go: for want of room on their nodes, or under a max above them.
func isNeeded(unit []*container) bool {
	for q := unit[0].ask.app.leaf.nearestCapped(); q != nil; q = q.parent.nearestCapped() {
		if q.Claims() > 0 && q.kindsOverMax(&vector{})&vec.KindsOf(new(unit[0].loss())) != 0 {
			return true
		}
	}
	return slices.ContainsFunc(unit, func(c *container) bool { return !c.node.coversClaims() })
}

// trimPlan gives back the victims that a plan took for room under a max and then turned out not to need.
func (pr *preemptor) trimPlan(ps *pass, p *plan) {
	p.marks = slices.DeleteFunc(p.marks, func(taken pick) bool {
		if !pr.isNeedless(taken.containers, func() bool { return !isNeeded(taken.containers) }) {
			return false
		}
		pr.unpick(ps, taken)
		p.count -= len(taken.containers)
		return true
	})
}
