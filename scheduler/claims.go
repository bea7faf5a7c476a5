package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// ceilings are the figures that a claimant must end within, one for each rule that it has used.
type ceilings uint8

const (
	queueEntitlement ceilings = 1 << iota
	appEntitlement
	userShare
	// priorityRule is no figure: the leaf must only go on allowing it.
	priorityRule
)

// grounds say from whom a claimant may take. Claimants with equal grounds find the same victims.
type grounds struct {
	// across lets it take from other leaves, where it lacks only kinds that are in queueUnder.
	across     bool
	queueUnder kindSet
	// guarantor is the nearest queue on its way up that would stay within its guarantee.
	guarantor *queue
	// capped is the nearest that has a max.
	capped *queue

	// The rest is set if it may take within its own leaf.
	leaf *queue
	// In a fair leaf: from other apps, where it lacks only kinds that are in appUnder.
	appUnder kindSet
	// With users.minShare: from other users, if it is under its user's share.
	member    *member
	userUnder bool
	// With preemption.byPriority: from apps below this priority.
	byPriority bool
	priority   int32
	// In a strict leaf, who may be taken depends on the very app.
	head *app
}

func (g *grounds) any() bool { return g.across || g.leaf != nil }

// claimsWithin reports whether a leaf's apps can take from each other at all.
func (q *queue) claimsWithin() bool {
	return q.apps.Len() > 1 && !q.spec.Preemption.Protected &&
		(q.appsShare || q.spec.Users.MinShare > 0 || q.spec.Preemption.ByPriority)
}

// nextClaimCost returns the least that one more plan could add to the unit's claims.
func (k *ask) nextClaimCost() *vector {
	if k.claims > 0 {
		return &k.size
	}
	return k.leastCost()
}

// groundsFor applies the claimant's check to one more container of the ask, or to its gang.
func (s *Scheduler) groundsFor(k *ask) (g grounds) {
	a, leaf := k.app, k.app.leaf
	if k.line == nil || k.claims >= k.pending || s.isChoosy(k) || s.barsClaim(k) ||
		!s.matured(k.since, leaf.spec.Preemption.After) || !s.matured(k.claimAgainAt, 0) ||
		k.master && s.hasClaimingMaster(leaf) {
		return g
	}
	cost := k.nextClaimCost()
	asked := kindsOf(cost)
	g.capped = leaf.nearestCapped()
	fitsUnder := func(acc *account, ceiling *portion) bool {
		return endsWithin(plus(acc.expected(), cost), ceiling, asked)
	}

	if bar := leaf.claimBar(); leaf.overdue && fitsUnder(&leaf.account, &leaf.entitlement) {
		g.queueUnder = kindsUnder(leaf.expected(), &bar)
		g.across = g.queueUnder&asked != 0
		for q := leaf; q.parent != nil && g.guarantor == nil; q = q.parent {
			if q.spec.Guarantee.IsSet() && fitsUnder(&q.account, &q.guarantee) {
				g.guarantor = q
			}
		}
	}
	switch {
	case !leaf.claimsWithin():
	case leaf.appsShare:
		if fitsUnder(&a.account, s.appEntitlement(a)) {
			g.appUnder = kindsUnder(a.expected(), new(s.appBar(a)))
		}
	default:
		if leaf.spec.Users.MinShare > 0 {
			share := a.member.share()
			g.member, g.userUnder = a.member, fitsUnder(&a.member.account, &share)
		}
		if g.byPriority = leaf.spec.Preemption.ByPriority; g.byPriority {
			g.priority = a.job.Priority
		}
	}
	if g.appUnder&asked != 0 || g.userUnder || g.byPriority {
		if g.leaf = leaf; leaf.strict {
			g.head = a
		}
	}
	return g
}

// appBar returns what an app of a fair leaf must be under in order to claim.
func (s *Scheduler) appBar(a *app) portion {
	return scaled(*s.appEntitlement(a), a.leaf.spec.Preemption.Threshold.Of(1))
}

// hasClaimingMaster keeps a leaf's masters to one claim at a time, since each counts against
// maxMasterShare only once it runs.
func (s *Scheduler) hasClaimingMaster(leaf *queue) bool {
	return leaf.claims > 0 && slices.ContainsFunc(s.claimants.items, func(f *foothold) bool { return f.ask.master && f.ask.app.leaf == leaf })
}

// staysWithin reports whether, with all claims granted and all marks gone, the ask's unit ends
// within its limits and its ceilings. A plan is kept only if this holds, and so is a claim.
func (s *Scheduler) staysWithin(leader *ask) bool {
	a := leader.app
	asked := kindsOf(&leader.need().total)
	var earlier vector
	if !a.job.Gang {
		earlier = times(&leader.size, leader.claims-1)
	}
	// It must end within its entitlement, and be under the bar but for its latest claim. Other
	// claims are left out of the second, so that a later one cannot undo an earlier.
	holds := func(acc *account, entitlement, bar *portion) bool {
		return endsWithin(acc.expected(), entitlement, asked) && kindsUnder(plus(acc.kept(), &earlier), bar)&asked != 0
	}
	if leader.ceilings&queueEntitlement != 0 && !holds(&a.leaf.account, &a.leaf.entitlement, new(a.leaf.claimBar())) {
		return false
	}
	if leader.ceilings&appEntitlement != 0 && (!a.leaf.appsShare || !holds(&a.account, s.appEntitlement(a), new(s.appBar(a)))) {
		return false
	}
	if leader.ceilings&userShare != 0 && (a.leaf.spec.Users.MinShare == 0 || !endsWithin(a.member.expected(), new(a.member.share()), asked)) {
		return false
	}
	if leader.ceilings&priorityRule != 0 && (a.leaf.appsShare || !a.leaf.spec.Preemption.ByPriority) {
		return false
	}
	return !slices.ContainsFunc(leader.unit(), func(k *ask) bool { return k.pending > 0 && s.overcommitted(k) })
}

// nearestAccounts returns the accounts that have ceilings, in the order of those.
func (a *app) nearestAccounts() [3]*account {
	return [3]*account{&a.leaf.account, &a.account, &a.member.account}
}

// upsetsOthers reports whether a plan under one rule takes an account past the ceiling that an
// earlier claim, under another, has to stay within. The two would undo each other for ever.
func (s *Scheduler) upsetsOthers(k *ask) bool {
	a, asked := k.app, kindsOf(&k.need().total)
	return a.leaf.bounded && !endsWithin(a.leaf.expected(), &a.leaf.entitlement, asked) ||
		a.bounded && a.leaf.appsShare && !endsWithin(a.expected(), s.appEntitlement(a), asked) ||
		a.member.bounded && !endsWithin(a.member.expected(), new(a.member.share()), asked)
}

// revokeStaleClaims takes back the claims that could not be made now, latest first, so that
// nothing is killed for a need that has gone.
func (s *Scheduler) revokeStaleClaims() {
	settings := &s.config.Preemption
	verdicts := map[*ask]bool{}
	justified := func(leader *ask) bool {
		if !verdicts[leader] {
			verdicts[leader] = settings.Enabled && !settings.ObserveOnly &&
				leader.line != nil && !s.isChoosy(leader) && !s.barsClaim(leader) && s.staysWithin(leader)
		}
		return verdicts[leader]
	}
	for _, f := range slices.Backward(s.claimants.snapshot()) {
		k, n := f.ask, f.node
		for f.claims > 0 && (!n.suitsClaim(k) || !s.coversClaims(n) || !justified(k.leader())) {
			k.leader().claimAgainAt = s.now.Add(reviewGap)
			if k.app.job.Gang {
				s.revokeAll(k, claimed)
			} else {
				s.revoke(f, claimed, 1)
				s.promisesChanged(k)
			}
		}
	}
}

func (n *node) takesClaimsOf(k *ask) bool {
	return len(n.slices) == 0 || n.claims == 0 || n.claimScope() == k.app.leaf.scope
}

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
	receipt    *Receipt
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
		s.trimPlan(p)
	}
	if shared.failed || !s.staysWithin(k) || s.upsetsOthers(k) {
		s.abandon(p)
		return nil
	}
	return p
}

func (s *Scheduler) planSeats(r *round, p *plan, shared *hunt) bool {
	if !p.leader.app.job.Gang {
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
func (s *Scheduler) pick(r *round, p *plan, c *container, rule ClaimRule) {
	taken := pick{containers: slices.Clone(c.victims()), receipt: s.decide(p, c, rule)}
	s.setAllMarked(taken.containers, true)
	p.marks, p.count, p.bent = append(p.marks, taken), p.count+len(taken.containers), p.bent || rule == ByGuarantee
	p.leader.ceilings |= p.ceilingOf(rule, c)
	r.noteMarks(s, taken.containers)
}

func (p *plan) ceilingOf(rule ClaimRule, victim *container) ceilings {
	switch {
	case rule == ByEntitlement || rule == ByGuarantee:
		return queueEntitlement
	case rule == ByFairShare:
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
func (s *Scheduler) decide(p *plan, c *container, rule ClaimRule) *Receipt {
	party := func(a *app, holding func(*account) vector) Party {
		acc, entitled := s.standard(a, rule)
		held := holding(acc)
		return Party{
			App: a.id, User: a.user, Queue: a.leaf.path(), Priority: a.job.Priority,
			Held: s.kinds.amounts(policy.PortionOf(&held)), Entitled: s.kinds.amounts(entitled),
		}
	}
	return &Receipt{
		Rule: rule, Marked: s.now,
		Victim: party(c.ask.app, (*account).kept), Claimant: party(p.leader.app, (*account).expected),
	}
}

// standard returns the account that a rule judges an app by, and what that account is due.
func (s *Scheduler) standard(a *app, rule ClaimRule) (*account, portion) {
	switch rule {
	case ByFairShare:
		return &a.account, *s.appEntitlement(a)
	case ByMinShare:
		return &a.member.account, a.member.share()
	case ByPriority:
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
