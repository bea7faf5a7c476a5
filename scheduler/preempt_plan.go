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
	approach
	claims []placement
	marks  []pick
	// former is what the leader's ceilings were before the plan.
	former ceilings
	// placing is the ask of the unit that a node is being found for.
	placing *ask
	// suitable is set while the search goes by the nodes that suit the claimant.
	suitable *nodeSet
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
	shared := ps.searchFor(k, el, pr.cluster.suitsOnlySome(k))
	if shared.failed {
		return nil
	}
	for _, approach := range approachesFor(k) {
		p := &plan{leader: k, eligibility: el, approach: approach}
		works := pr.makePlan(ps, p, shared)
		if works && k.staysWithin() && !k.app.upsetsClaims(vec.KindsOf(&k.need().total)) {
			shared.failed = false
			return p
		}
		pr.abandon(p)
		shared.failed = !works && !ps.paused
		if ps.paused {
			break
		}
	}
	return nil
}

// approach is one way to make a plan.
type approach struct {
	lastStage stage
	// packed chooses a gang's nodes by search, and not for one task after another.
	packed bool
}

// approachesFor tries a search for a gang before it takes more than a good packing would.
func approachesFor(k *ask) []approach {
	if k.need().tasks == 1 {
		return []approach{{lastStage, false}}
	}
	return []approach{{lastStage - 1, false}, {lastStage - 1, true}, {lastStage, false}, {lastStage, true}}
}

func (pr *preemptor) makePlan(ps *pass, p *plan, shared *victimSearch) bool {
	k := p.leader
	if !slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.claims > 0 }) {
		k.ceilings = 0
	}
	p.former = k.ceilings
	k.app.dropStaleBounds()
	// Victims for a max come first, since their nodes may then suit the claimant too. What the
	// slots really cost is known only after.
	works := pr.planUnderMax(ps, p, k.nextClaimCost()) && pr.planUnit(ps, p, shared) && pr.planUnderMax(ps, p, &vector{}) && !ps.paused
	if works && p.underMax {
		pr.trimPlan(ps, p)
	}
	return works
}

func (pr *preemptor) planUnit(ps *pass, p *plan, shared *victimSearch) bool {
	if !p.leader.app.gang {
		return pr.planContainer(ps, p, p.leader, shared)
	}
	if p.packed {
		return pr.planByPacking(ps, p)
	}
	for _, k := range pr.cluster.hardestFirst(p.leader.app) {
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
	if n != nil {
		pr.claimOn(ps, p, k, n, victims)
	}
	return n != nil
}

func (pr *preemptor) claimOn(ps *pass, p *plan, k *ask, n *node, victims []candidate) {
	for _, victim := range victims {
		pr.pick(ps, p, victim)
	}
	if len(victims) == 0 && !p.underMax {
		p.leader.ceilings |= p.eligibility.mildestCeiling()
	}
	pr.promises.addPromise(k, n, claimed, 1)
	pr.countOnSuitable(k, n, 0, 1)
	p.claims = append(p.claims, placement{k, n})
}

// pick adds a victim to a plan.
func (pr *preemptor) pick(ps *pass, p *plan, victim candidate) {
	taken := pick{containers: slices.Clone(victim.victims()), receipt: pr.decide(p, victim.container, victim.rule)}
	pr.take(p, victim)
	p.marks, p.count = append(p.marks, taken), p.count+len(taken.containers)
	p.leader.ceilings |= p.ceilingOf(victim.rule, victim.container)
	pr.noteMarks(ps, taken.containers)
}

// unpick gives a victim back.
func (pr *preemptor) unpick(ps *pass, taken pick) {
	pr.giveBack(taken.containers)
	pr.noteMarks(ps, taken.containers)
}

func (p *plan) ceilingOf(rule model.ClaimRule, victim *container) ceilings {
	switch {
	case victim.ask.app.leaf != p.leader.app.leaf && p.eligibility.onSuitableOnly:
		return partOfNodes
	case victim.ask.app.leaf != p.leader.app.leaf:
		return queueEntitlement
	case rule != model.ByMinShare && rule != model.ByPriority:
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
	case el.leaf == nil:
		return partOfNodes
	}
	return priorityRule
}

// abandon undoes a plan. It cannot fail.
func (pr *preemptor) abandon(p *plan) {
	p.leader.ceilings = p.former
	for _, taken := range p.marks {
		pr.giveBack(taken.containers)
	}
	for _, claim := range p.claims {
		pr.promises.addPromise(claim.ask, claim.node, claimed, -1)
		pr.countOnSuitable(claim.ask, claim.node, 0, -1)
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
		k.wonOnSuitable = k.wonOnSuitable || p.leader.ceilings&partOfNodes != 0
		pr.promises.trimPromises(k)
	}
	pr.promises.promisesChanged(p.leader)
}

// decide writes down the numbers on which a container is about to be marked.
func (pr *preemptor) decide(p *plan, c *container, rule model.ClaimRule) *model.Receipt {
	within, basis := c.ask.app.leaf == p.leader.app.leaf, rule
	if within && reachOf(rule) > sparingOwners {
		basis = model.ByFairShare
	}
	party := func(a *app, holding func(*account) vector) model.Party {
		acc, entitled := a.standard(basis)
		held := holding(acc)
		if rule == model.ByNodeShare {
			part := p.suitable.partOf(a, within)
			held, entitled = part.kept, part.entitlement
			if a == p.leader.app {
				held.Add(&part.claimed)
			}
		}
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
		return &a.Account, a.fairShare()
	case model.ByMinShare:
		return &a.userUsage.Account, a.userUsage.share()
	case model.ByPriority:
		return &a.Account, portion{}
	default:
		return &a.leaf.Account, a.leaf.Entitlement
	}
}
