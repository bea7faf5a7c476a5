package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// plan is the claims and marks for one container or one gang. They are in the ledger already, and
// nobody is told of them unless the whole plan works.
type plan struct {
	leader  *ask
	grounds grounds
	claims  []seat
	marks   []pick
	// former is what the leader's ceilings were before the plan.
	former ceilings
	// bent is set once the plan has used its one victim under ByGuarantee.
	bent bool
	// forHeadroom is set once it has taken a victim to make room under a max.
	forHeadroom bool
	// count is the number of containers marked.
	count int
}

type seat struct {
	ask  *ask
	node *node
}

// pick is one victim, which may be a whole gang.
type pick struct {
	containers []*container
	receipt    *model.Receipt
}

// claim plans room for one more container of the ask, or for its gang.
func (s *Scheduler) claim(r *round, k *ask) *plan {
	g := s.groundsFor(k)
	if !g.any() {
		return nil
	}
	shared := r.huntFor(k, g)
	if shared.failed {
		return nil
	}
	p := &plan{leader: k, grounds: g}
	if !slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.claims > 0 }) {
		k.ceilings = 0
	}
	p.former = k.ceilings
	for _, acc := range k.app.nearestAccounts() {
		acc.bounded = acc.bounded && acc.claims > 0
	}
	// Victims for a max come first, since their nodes may then seat the claimant too. What the
	// seats really cost is known only after.
	shared.failed = !s.planHeadroom(r, p, k.nextClaimCost()) || !s.planSeats(r, p, shared) || !s.planHeadroom(r, p, &vector{})
	if !shared.failed && p.forHeadroom {
		s.trimPlan(r, p)
	}
	if shared.failed || !s.staysWithin(k) || s.upsetsOthers(k) {
		s.abandon(p)
		return nil
	}
	return p
}

func (s *Scheduler) planSeats(r *round, p *plan, shared *hunt) bool {
	if !p.leader.app.gang {
		return s.planSeat(r, p, p.leader, shared)
	}
	for _, k := range s.largestFirst(p.leader.app) {
		// What a gang's search rules out holds only while its plan does.
		own := newHunt()
		for range k.pending {
			if !s.planSeat(r, p, k, own) {
				return false
			}
		}
	}
	return true
}

func (s *Scheduler) planSeat(r *round, p *plan, k *ask, h *hunt) bool {
	n, victims := s.findSeat(r, p, k, h)
	if n == nil {
		return false
	}
	lacked := s.lacks(k, n)
	for _, c := range victims {
		s.pick(r, p, c, s.ruleAgainst(p, c, lacked, s.lacks(k, n), true))
	}
	if len(victims) == 0 && !p.forHeadroom {
		p.leader.ceilings |= p.grounds.mildestCeiling()
	}
	f := s.foothold(k, n)
	f.promise(claimed, 1)
	s.restate(f)
	s.reindex(n)
	p.claims = append(p.claims, seat{k, n})
	return true
}

// pick adds a victim to a plan.
func (s *Scheduler) pick(r *round, p *plan, c *container, rule model.ClaimRule) {
	taken := pick{containers: slices.Clone(c.victims()), receipt: s.decide(p, c, rule)}
	s.setAllMarked(taken.containers, true)
	p.marks, p.count, p.bent = append(p.marks, taken), p.count+len(taken.containers), p.bent || rule == model.ByGuarantee
	p.leader.ceilings |= p.ceilingOf(rule, c)
	r.noteMarks(s, taken.containers)
}

// unpick gives a victim back.
func (s *Scheduler) unpick(r *round, taken pick) {
	s.setAllMarked(taken.containers, false)
	r.noteMarks(s, taken.containers)
}

func (p *plan) ceilingOf(rule model.ClaimRule, victim *container) ceilings {
	switch {
	case rule == model.ByEntitlement || rule == model.ByGuarantee:
		return queueEntitlement
	case rule == model.ByFairShare:
		return appEntitlement
	case p.grounds.member != nil && p.grounds.member != victim.ask.app.member:
		return userShare
	}
	return priorityRule
}

// mildestCeiling is for a seat that needs no victim of its own.
func (g *grounds) mildestCeiling() ceilings {
	switch {
	case g.across:
		return queueEntitlement
	case g.appUnder != 0:
		return appEntitlement
	case g.userUnder:
		return userShare
	}
	return priorityRule
}

// abandon undoes a plan. It cannot fail.
func (s *Scheduler) abandon(p *plan) {
	p.leader.ceilings = p.former
	for _, taken := range p.marks {
		s.setAllMarked(taken.containers, false)
	}
	for _, claim := range p.claims {
		f := claim.ask.footholds[claim.node]
		f.promise(claimed, -1)
		s.restate(f)
	}
	for _, claim := range p.claims {
		s.reindex(claim.node)
	}
	for _, taken := range p.marks {
		for _, c := range taken.containers {
			s.reindex(c.node)
		}
	}
}

// commit tells everyone of a plan.
func (s *Scheduler) commit(p *plan) {
	for _, taken := range p.marks {
		for _, c := range taken.containers {
			s.announceMark(c, taken.receipt)
		}
		s.relieveLimits(taken.containers[0].ask.app)
	}
	for i, acc := range p.leader.app.nearestAccounts() {
		acc.bounded = acc.bounded || p.leader.ceilings&(1<<i) != 0
	}
	for _, k := range p.leader.unit() {
		s.trimPromises(k)
	}
	s.promisesChanged(p.leader)
}

// decide writes down the numbers on which a container is about to be marked.
func (s *Scheduler) decide(p *plan, c *container, rule model.ClaimRule) *model.Receipt {
	party := func(a *app, holding func(*account) vector) model.Party {
		acc, entitled := s.standard(a, rule)
		held := holding(acc)
		return model.Party{
			App: a.id, User: a.user, Queue: a.leaf.path(), Priority: a.priority,
			Held: s.kinds.amounts(policy.PortionOf(&held)), Entitled: s.kinds.amounts(entitled),
		}
	}
	return &model.Receipt{
		Rule: rule, Marked: s.now,
		Victim: party(c.ask.app, (*account).kept), Claimant: party(p.leader.app, (*account).expected),
	}
}

// standard returns the account that a rule judges an app by, and what that account is due.
func (s *Scheduler) standard(a *app, rule model.ClaimRule) (*account, portion) {
	switch rule {
	case model.ByFairShare:
		return &a.account, *s.appEntitlement(a)
	case model.ByMinShare:
		return &a.member.account, a.member.share()
	case model.ByPriority:
		return &a.account, portion{}
	default:
		return &a.leaf.account, a.leaf.entitlement
	}
}

// withinKillCap counts a plan's marks against preemption.maxKills, unless they would pass it. The
// first plan of an interval always goes ahead, or a large gang could never be taken.
func (s *Scheduler) withinKillCap(settings *config.Preemption, marks int) bool {
	if settings.MaxKills == 0 || marks == 0 {
		return true
	}
	if s.windowMarks == 0 || s.now >= s.windowStart.Add(settings.Interval) {
		s.windowStart, s.windowMarks = s.now, 0
	} else if s.windowMarks+marks > settings.MaxKills {
		s.reviewBy(s.windowStart.Add(settings.Interval))
		return false
	}
	s.windowMarks += marks
	return true
}
