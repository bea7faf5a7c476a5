package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// plan is the claims and marks for one container or one gang. They are in the ledger already, and
// nobody is told of them unless the whole plan works.
type plan struct {
	leader      *ask
	eligibility eligibility
	claims      []placement
	marks       []pick
	// former is what the leader's ceilings were before the plan.
	former ceilings
	// usedException is set once the plan has used its one victim under ByGuarantee.
	usedException bool
	// underMax is set once it has taken a victim to make room under a max.
	underMax bool
	// count is the number of containers marked.
	count int
}

type placement struct {
	ask  *ask
	node *node
}

// pick is one victim, which may be a whole gang.
type pick struct {
	containers []*container
	receipt    *model.Receipt
}

// claim plans room for one more container of the ask, or for its gang.
func (pr *preemptor) claim(ps *pass, k *ask) *plan {
	el := pr.eligibilityOf(k)
	if !el.any() {
		return nil
	}
	shared := ps.searchFor(k, el)
	if shared.failed {
		return nil
	}
	p := &plan{leader: k, eligibility: el}
	if !slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.claims > 0 }) {
		k.ceilings = 0
	}
	p.former = k.ceilings
	a := k.app
	a.leaf.bounded, a.bounded, a.userUsage.bounded = a.leaf.bounded && a.leaf.Claims() > 0, a.bounded && a.Claims() > 0, a.userUsage.bounded && a.userUsage.Claims() > 0
	// Victims for a max come first, since their nodes may then suit the claimant too. What the
	// slots really cost is known only after.
	shared.failed = !pr.planUnderMax(ps, p, k.nextClaimCost()) || !pr.planUnit(ps, p, shared) || !pr.planUnderMax(ps, p, &vector{})
	if !shared.failed && p.underMax {
		pr.trimPlan(ps, p)
	}
	if shared.failed || !k.staysWithin() || k.upsetsOthers() {
		pr.abandon(p)
		return nil
	}
	return p
}

func (pr *preemptor) planUnit(ps *pass, p *plan, shared *victimSearch) bool {
	if !p.leader.app.gang {
		return pr.planContainer(ps, p, p.leader, shared)
	}
	for _, k := range pr.cluster.largestFirst(p.leader.app) {
		// What a gang's search rules out holds only while its plan does.
		own := newVictimSearch()
		for range k.pending {
			if !pr.planContainer(ps, p, k, own) {
				return false
			}
		}
	}
	return true
}

func (pr *preemptor) planContainer(ps *pass, p *plan, k *ask, vs *victimSearch) bool {
	n, victims := pr.findNode(ps, p, k, vs)
	if n == nil {
		return false
	}
	lacked := k.lacks(n)
	for _, c := range victims {
		pr.pick(ps, p, c, pr.ruleAgainst(p, c, lacked, k.lacks(n), true))
	}
	if len(victims) == 0 && !p.underMax {
		p.leader.ceilings |= p.eligibility.mildestCeiling()
	}
	pr.promises.addPromise(k, n, claimed, 1)
	p.claims = append(p.claims, placement{k, n})
	return true
}

// pick adds a victim to a plan.
func (pr *preemptor) pick(ps *pass, p *plan, c *container, rule model.ClaimRule) {
	taken := pick{containers: slices.Clone(c.victims()), receipt: pr.decide(p, c, rule)}
	pr.marks.setAllMarked(taken.containers, true)
	p.marks, p.count, p.usedException = append(p.marks, taken), p.count+len(taken.containers), p.usedException || rule == model.ByGuarantee
	p.leader.ceilings |= p.ceilingOf(rule, c)
	pr.noteMarks(ps, taken.containers)
}

// unpick gives a victim back.
func (pr *preemptor) unpick(ps *pass, taken pick) {
	pr.marks.setAllMarked(taken.containers, false)
	pr.noteMarks(ps, taken.containers)
}

func (p *plan) ceilingOf(rule model.ClaimRule, victim *container) ceilings {
	switch {
	case rule == model.ByEntitlement || rule == model.ByGuarantee:
		return queueEntitlement
	case rule == model.ByFairShare:
		return appEntitlement
	case p.eligibility.userUsage != nil && p.eligibility.userUsage != victim.ask.app.userUsage:
		return userShare
	}
	return priorityRule
}

// mildestCeiling is for a slot that needs no victim of its own.
func (el *eligibility) mildestCeiling() ceilings {
	switch {
	case el.across:
		return queueEntitlement
	case el.Under != 0:
		return appEntitlement
	case el.WithinUserShare:
		return userShare
	}
	return priorityRule
}

// abandon undoes a plan. It cannot fail.
func (pr *preemptor) abandon(p *plan) {
	p.leader.ceilings = p.former
	for _, taken := range p.marks {
		pr.marks.setAllMarked(taken.containers, false)
	}
	for _, claim := range p.claims {
		pr.promises.addPromise(claim.ask, claim.node, claimed, -1)
	}
}

// commit tells everyone of a plan.
func (pr *preemptor) commit(p *plan) {
	for _, taken := range p.marks {
		for _, c := range taken.containers {
			pr.marks.announceMark(c, p.leader.app, taken.receipt)
		}
		pr.backlog.relieveLimits(taken.containers[0].ask.app)
	}
	for i, bounded := range p.leader.app.boundedFlags() {
		*bounded = *bounded || p.leader.ceilings&(1<<i) != 0
	}
	for _, k := range p.leader.unit() {
		pr.promises.trimPromises(k)
	}
	pr.promises.promisesChanged(p.leader)
}

// decide writes down the numbers on which a container is about to be marked.
func (pr *preemptor) decide(p *plan, c *container, rule model.ClaimRule) *model.Receipt {
	party := func(a *app, holding func(*account) vector) model.Party {
		acc, entitled := a.standard(rule)
		held := holding(acc)
		return model.Party{
			App: a.id, User: a.user, Queue: a.leaf.path(), Priority: a.priority,
			Held: pr.kinds.Amounts(vec.PortionOf(&held)), Entitled: pr.kinds.Amounts(entitled),
		}
	}
	return &model.Receipt{
		Rule: rule, Marked: pr.now,
		Victim: party(c.ask.app, (*account).Kept), Claimant: party(p.leader.app, (*account).Expected),
	}
}

// standard returns the account that a rule judges an app by, and what that account is due.
func (a *app) standard(rule model.ClaimRule) (*account, portion) {
	switch rule {
	case model.ByFairShare:
		return &a.Account, *a.fairShare()
	case model.ByMinShare:
		return &a.userUsage.Account, a.userUsage.share()
	case model.ByPriority:
		return &a.Account, portion{}
	default:
		return &a.leaf.Account, a.leaf.Entitlement
	}
}
