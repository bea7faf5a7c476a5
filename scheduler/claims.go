package scheduler

import "slices"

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
		(q.appsShare || q.sharesUsers || q.spec.Preemption.ByPriority)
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
		k.master && s.hasClaimingMaster(leaf) || s.wouldLoseTurn(a) {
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
		if leaf.sharesUsers {
			share := a.member.share()
			g.member, g.userUnder = a.member, fitsUnder(&a.member.account, &share)
		}
		if g.byPriority = leaf.spec.Preemption.ByPriority; g.byPriority {
			g.priority = a.priority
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
	if !a.gang {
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
	if leader.ceilings&userShare != 0 && (!a.leaf.sharesUsers || !endsWithin(a.member.expected(), new(a.member.share()), asked)) {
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
			if k.app.gang {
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
