package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// ceilings are the figures that a claimant must end within, one for each rule that it has used.
type ceilings uint8

const (
	queueEntitlement ceilings = 1 << iota
	appEntitlement
	userShare
	// priorityRule is no figure: the leaf must only go on allowing it.
	priorityRule
	// partOfNodes is judged when the claim is made.
	partOfNodes
)

// eligibility says from whom a claimant may take. Claimants with equal eligibility find the same victims.
type eligibility struct {
	// across lets it take from other leaves, where it lacks only kinds that are in queueUnder.
	across     bool
	queueUnder vec.Set
	// onSuitableOnly lets it take from other leaves by ByNodeShare alone, as its own has its part of the cluster.
	onSuitableOnly bool
	// plentiful has the kinds that bar no claim, since they are idle and no other leaf waits for them.
	plentiful vec.Set
	// withinShare says that its leaf would stay within its share.
	withinShare bool
	// guarantor is the nearest queue on its way up that would stay within its guarantee.
	guarantor *queue
	// capped is the nearest that has a max.
	capped *queue

	// The rest is set if it may take within its own leaf.
	leaf *queue
	policy.Claimant
	// These are plentiful and withinShare among the apps of a leaf that they share equally.
	plentifulForApp vec.Set
	appWithinShare  bool
	// userUsage is set where users have shares.
	userUsage *userUsage
	// In a strict leaf, who may be taken depends on the very app.
	head *app
}

func (el *eligibility) any() bool { return el.across || el.onSuitableOnly || el.leaf != nil }

// claimsWithin reports whether a leaf's apps can take from each other at all.
func (q *queue) claimsWithin() bool {
	return q.apps.Len() > 1 && !q.Spec.Preemption.Protected && q.rules != policy.Rules{}
}

// nextClaimCost returns the least that one more plan could add to the unit's claims.
func (k *ask) nextClaimCost() *vector {
	if k.claims > 0 {
		return &k.size
	}
	return k.leastCost()
}

// eligibilityOf applies the claimant's check to one more container of the ask, or to its gang.
func (pr *preemptor) eligibilityOf(k *ask) (el eligibility) {
	a, leaf := k.app, k.app.leaf
	if k.requestGroup == nil || k.claims >= k.pending || pr.cluster.waitsForLocality(k) || k.barsClaim() ||
		!pr.waited(k.since, leaf.Spec.Preemption.After) || !pr.waited(k.claimAgainAt, 0) ||
		k.master && pr.promises.hasClaimingMaster(leaf) || pr.backlog.wouldLoseTurn(a) {
		return el
	}
	cost := k.nextClaimCost()
	asked := vec.KindsOf(cost)
	el.capped = leaf.nearestCapped()
	fitsUnder := func(acc *account, ceiling *portion) bool {
		return vec.EndsWithin(plus(acc.Expected(), cost), ceiling, asked)
	}

	fitsShare := func(acc *account, share *portion, plentiful vec.Set) bool {
		if plentiful == asked { // It lacks only a place for it, and that needs a share of something.
			return vec.KindsUnder(acc.Expected(), share)&asked != 0
		}
		return vec.EndsWithin(plus(acc.Expected(), cost), share, asked&^plentiful)
	}
	if threshold := leaf.claimThreshold(); leaf.overdue && fitsUnder(&leaf.Account, &leaf.Entitlement) {
		el.queueUnder = vec.KindsUnder(leaf.Expected(), &threshold)
		el.across, el.plentiful = el.queueUnder&asked != 0, pr.plentiful(cost, &leaf.Account)
		el.withinShare = el.across && fitsShare(&leaf.Account, &leaf.Share, el.plentiful)
		for q := leaf; el.across && q.parent != nil && el.guarantor == nil; q = q.parent {
			if q.Spec.Guarantee.IsSet() && fitsShare(&q.Account, &q.Guarantee, el.plentiful) {
				el.guarantor = q
			}
		}
	}
	el.onSuitableOnly = !el.across && leaf.AllocatedContainers() > 0 && !fitsUnder(&leaf.Account, &leaf.Entitlement) && pr.cluster.suitsOnlySome(k) &&
		!k.bindingLimit().binds() && pr.waited(pr.nodePartsDue, 0)
	if !leaf.claimsWithin() {
		return el
	}
	el.Rules = leaf.rules
	if el.FairShare && fitsUnder(&a.Account, new(a.fairShare())) {
		el.Under = vec.KindsUnder(a.Expected(), new(a.claimThreshold()))
		el.plentifulForApp = pr.plentiful(cost, &a.Account)
		el.appWithinShare = el.Under&asked != 0 && fitsShare(&a.Account, a.plainShare(true), el.plentifulForApp)
	}
	if el.MinShare {
		el.userUsage, el.WithinUserShare = a.userUsage, fitsUnder(&a.userUsage.Account, new(a.userUsage.share()))
	}
	if el.Priority {
		el.AppPriority = a.priority
	}
	if el.Under&asked != 0 || el.WithinUserShare || el.Priority {
		el.leaf = leaf
		if leaf.strict {
			el.head = a
		}
	}
	return el
}

// plentiful returns the kinds of a cost of which enough is idle for it, and for all that others wait for.
func (pr *preemptor) plentiful(cost *vector, own *account) vec.Set {
	wanted := plus(minus(*pr.tree.root.Pending(), own.Pending()), cost)
	return vec.KindsOf(cost) &^ vec.Lacking(&wanted, &pr.cluster.idle)
}

// claimThreshold returns what an app of a fair leaf must be under in order to claim.
func (a *app) claimThreshold() portion {
	return vec.Scaled(a.fairShare(), a.leaf.Spec.Preemption.Threshold.Of(1))
}

// staysWithin reports whether, with all claims granted and all marks gone, the ask's unit ends
// within its limits and its ceilings. A plan is kept only if this holds, and so is a claim.
func (k *ask) staysWithin() bool {
	a := k.app
	asked := vec.KindsOf(&k.need().total)
	var earlier vector
	if !a.gang {
		earlier = times(&k.size, k.claims-1)
	}
	// It must end within its entitlement, and be under the threshold but for its latest claim. Other
	// claims are left out of the second, so that a later one cannot undo an earlier.
	holds := func(acc *account, entitlement, threshold *portion) bool {
		return vec.EndsWithin(acc.Expected(), entitlement, asked) && vec.KindsUnder(plus(acc.Kept(), &earlier), threshold)&asked != 0
	}
	if k.ceilings&queueEntitlement != 0 && !holds(&a.leaf.Account, &a.leaf.Entitlement, new(a.leaf.claimThreshold())) {
		return false
	}
	if k.ceilings&appEntitlement != 0 && (!a.leaf.rules.FairShare || !holds(&a.Account, new(a.fairShare()), new(a.claimThreshold()))) {
		return false
	}
	if k.ceilings&userShare != 0 && (!a.leaf.sharesUsers || !vec.EndsWithin(a.userUsage.Expected(), new(a.userUsage.share()), asked)) {
		return false
	}
	if k.ceilings&priorityRule != 0 && !a.leaf.rules.Priority {
		return false
	}
	return !slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.pending > 0 && member.overcommitted() })
}

// boundedFlags returns the flags of its leaf, itself and its user, in the order of their ceilings.
func (a *app) boundedFlags() [3]*bool {
	return [3]*bool{&a.leaf.bounded, &a.bounded, &a.userUsage.bounded}
}

// upsetsClaims reports whether an account of the app is past a ceiling that some claim has to stay within.
// Whatever took it there, a plan under another rule or a lifted mark, would undo that claim for ever.
func (a *app) upsetsClaims(kinds vec.Set) bool {
	a.dropStaleBounds()
	return a.leaf.bounded && !vec.EndsWithin(a.leaf.Expected(), &a.leaf.Entitlement, kinds) ||
		a.bounded && a.leaf.rules.FairShare && !vec.EndsWithin(a.Expected(), new(a.fairShare()), kinds) ||
		a.userUsage.bounded && !vec.EndsWithin(a.userUsage.Expected(), new(a.userUsage.share()), kinds)
}

func (a *app) dropStaleBounds() {
	a.leaf.bounded, a.bounded = a.leaf.bounded && a.leaf.Claims() > 0, a.bounded && a.Claims() > 0
	a.userUsage.bounded = a.userUsage.bounded && a.userUsage.Claims() > 0
}

// revokeStaleClaims takes back the claims that could not be made now, latest first, so that
// nothing is killed for a need that has gone.
func (pr *preemptor) revokeStaleClaims(kills int) {
	settings := &pr.config.Preemption
	verdicts := map[*ask]bool{}
	justified := func(leader *ask) bool {
		if !verdicts[leader] {
			verdicts[leader] = settings.Enabled && !settings.ObserveOnly &&
				leader.requestGroup != nil && !pr.cluster.waitsForLocality(leader) && !leader.barsClaim() && leader.staysWithin()
		}
		return verdicts[leader]
	}
	for _, ns := range slices.Backward(pr.claimsToCheck(kills)) {
		k, n := ns.ask, ns.node
		for ns.claims > 0 && (!n.keepsClaims(k) || !n.coversClaims() || !justified(k.leader())) {
			k.leader().claimAgainAt = pr.now.Add(cycleGap)
			if k.app.gang {
				pr.promises.revokeAll(k, claimed)
			} else {
				pr.promises.revoke(ns, claimed, 1)
				pr.promises.promisesChanged(k)
			}
		}
	}
}

// claimsToCheck returns all the claims, unless they are very many. Then they take turns, but for those on
// the nodes of the next so many kills.
func (pr *preemptor) claimsToCheck(kills int) (claims []*askNodeState) {
	const mostChecked = 500
	all := pr.promises.claimants.Items()
	if len(all) <= mostChecked {
		return slices.Clone(all)
	}
	for range mostChecked {
		claims = append(claims, all[pr.claimsChecked%len(all)])
		pr.claimsChecked++
	}
	pr.cycleBy(pr.now.Add(cycleGap))
	var nodes ordered.Set[*node]
	for c := range pr.marks.byDeadline.All() {
		if kills == 0 || model.Time(c.mark.due.Key()) > pr.now {
			break
		}
		nodes.Add(c.node)
		kills--
	}
	for _, n := range nodes.Items() {
		claims = append(claims, n.askStates...)
	}
	return claims
}

func (n *node) takesClaimsOf(k *ask) bool {
	return len(n.slices) == 0 || n.Claims == 0 || n.claimScope() == k.app.leaf.scope
}
