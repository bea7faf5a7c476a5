package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// reach is which rules a search for victims may use. Each adds to those before it.
type reach uint8

const (
	// sparingOwners leaves every owner at or over what it is due.
	sparingOwners reach = iota
	// crossing lets an owner that is over its entitlement end under it: ByGuarantee and ByShare.
	crossing
	// amongSuitable judges both sides by their parts of the nodes that suit the claimant: ByNodeShare.
	amongSuitable
	// relocating takes tasks that can restart at once elsewhere: ByRelocation.
	relocating
	// downToShares takes from a leaf that is within its entitlement but over its share. The rest of its
	// entitlement is then scraps that it cannot use: ByShare.
	downToShares
)

// stage is how far a search for victims is prepared to go. Each is tried on every node before the next
// is tried on any: a reach without masters, and then with them.
type stage uint8

// lastStage takes no master.
const lastStage = 2 * stage(downToShares)

func (st stage) reach() reach { return reach(st / 2) }

func (st stage) spares(c *container) bool { return c.ask.master && st%2 == 0 }

// lacks returns the kinds of which a node will have too little for one more of the ask's
// containers, even after its marked containers have gone.
func (k *ask) lacks(n *node) vec.Set {
	future := n.future(k.app.leaf.scope)
	return vec.Lacking(k.claimCost(n), &future)
}

// claimCost is costOn, for a node where an earlier claim may have paid for the executor.
func (k *ask) claimCost(n *node) *vector {
	if ns := k.nodeStates[n]; ns != nil && ns.claims > 0 {
		return &k.size
	}
	return k.costOn(n)
}

// loss returns what marking c takes from its owner: its whole gang, or itself with its executor
// if it is the last to use it.
func (c *container) loss() vector {
	k := c.ask
	if k.app.gang {
		return k.app.Kept()
	}
	if ns := k.nodeStates[c.node]; k.hasExecutor && ns.tasks-ns.markedTasks == 1 {
		return k.cost
	}
	return k.size
}

// yield returns what a claimant of the given scope stands to get from c, executor and all.
func (c *container) yield(scope *queue) vector {
	if len(c.node.slices) == 0 {
		return c.ask.cost
	}
	return withoutForeign(c.ask.cost, c.allDraws(), scope)
}

// spares is the victim's check. It reports whether
//
//	allocated - already marked - picked in this plan - this container
//
// leaves an account at or above what it is due, in at least one of the given kinds.
func spares(acc *account, loss *vector, due *portion, kinds vec.Set) bool {
	return kinds&^vec.KindsUnder(minus(acc.Kept(), loss), due) != 0
}

// ruleAgainst returns the mildest rule that lets the plan take c, if any. The node lacked some kinds
// before the plan picked anything there, and still lacks some of them.
func (pr *preemptor) ruleAgainst(p *plan, c *container, lacked, lacks vec.Set, st stage) model.ClaimRule {
	victim := c.ask.app
	settings := &victim.leaf.Spec.Preemption
	if c.marked || c.ended || victim == p.leader.app || settings.Protected || st.spares(c) || c.evictionsIn(pr.idlePeriod) >= mostEvictions {
		return ""
	}
	useful := vec.KindsOf(new(c.yield(p.leader.app.leaf.scope))) & lacks
	if useful == 0 {
		return ""
	}
	rule := pr.ruleBetween(p, c, lacked, useful, st.reach())
	if rule == "" || !pr.waited(c.granted, settings.MinRuntime) {
		return ""
	}
	return rule
}

// ruleBetween weighs the owner of c against the claimant. Useful has the kinds that c would help with.
func (pr *preemptor) ruleBetween(p *plan, c *container, lacked, useful vec.Set, r reach) model.ClaimRule {
	el, claimant, victim, loss := &p.eligibility, p.leader.app, c.ask.app, c.loss()
	leaf, within := victim.leaf, victim.leaf == claimant.leaf
	rule, withinShare := model.ByEntitlement, el.withinShare
	switch {
	case !within && (el.onSuitableOnly || pr.isJudgedOnSuitable(p, c, r)):
		if r >= amongSuitable && p.suitable.allows(p, c, useful) {
			return model.ByNodeShare
		}
		return ""
	case !within && (!el.across || !lacked.Within(el.queueUnder|el.plentiful)):
		return ""
	case within && (el.leaf == nil || leaf.strict && pr.wouldOvertake(victim, &loss, p.leader)):
		return ""
	case within:
		rule = leaf.Policy.RuleAgainst(&el.Claimant, policy.Victim{SameUser: victim.user == claimant.user, Priority: victim.priority, Lacked: lacked &^ el.plentifulForApp})
		withinShare = el.appWithinShare
	}
	if rule == "" || rule == model.ByPriority {
		return rule
	}
	acc, due := victim.standard(rule)
	guaranteed := !within && el.guarantor != nil && !el.guarantor.contains(leaf)
	switch isOver := !vec.EndsWithin(acc.Kept(), &due, useful); {
	case spares(acc, &loss, &due, useful):
		return rule
	case r == sparingOwners || rule == model.ByMinShare:
		return ""
	case isOver && guaranteed:
		return model.ByGuarantee
	case isOver && withinShare && !victim.overOnlyByHistory(within, acc.Kept(), victim.plainShare(within), useful):
		return model.ByShare
	case r >= amongSuitable && p.suitable.allows(p, c, useful):
		return model.ByNodeShare
	case r >= relocating && (withinShare || guaranteed) && pr.restartNode(p, c) != nil:
		return model.ByRelocation
	case r == downToShares && !within && withinShare && spares(acc, &loss, &leaf.Share, useful) && leaf.borrowsFrom(claimant.leaf, useful):
		return model.ByShare
	}
	return ""
}

// isJudgedOnSuitable keeps the rules for the cluster and for some nodes from undoing each other. What was won
// on some nodes is taken by the cluster's rules only once, and by a rival for those nodes only as a last resort.
func (pr *preemptor) isJudgedOnSuitable(p *plan, c *container, r reach) bool {
	return c.ask.wonOnSuitable && (c.evictionsIn(pr.idlePeriod) > 0 || r < downToShares && pr.cluster.suitsOnlySome(p.leader))
}

// borrowsFrom reports whether a leaf's side of the tree is over its share where it parts from another's.
func (q *queue) borrowsFrom(other *queue, kinds vec.Set) bool {
	for !q.parent.contains(other) {
		q = q.parent
	}
	return !vec.EndsWithin(q.Kept(), &q.Share, kinds)
}

// wouldOvertake reports whether a victim, once it waits again, would come before the claimant. In
// a strict leaf it would then take its room straight back.
func (pr *preemptor) wouldOvertake(victim *app, loss *vector, claimant *ask) bool {
	left, gained := minus(victim.Kept(), loss), claimant.app.Expected()
	return pr.tree.appRank(victim, &left).Less(pr.tree.appRank(claimant.app, &gained))
}

// findNode returns the node where one more of the ask's containers costs the fewest victims, and
// those victims in the order in which they pass their checks. The node is nil if there is none.
func (pr *preemptor) findNode(ps *pass, p *plan, k *ask, vs *victimSearch) (*node, []candidate) {
	if n := pr.findFreeNode(ps, p, k, vs); n != nil {
		return n, nil
	}
	p.placing, p.suitable = k, nil
	for st := range p.lastStage + 1 {
		if st.reach() >= amongSuitable {
			p.suitable = pr.suitableFor(ps, k)
		}
		if vs.stages[st].exhausted || !pr.isWorthTrying(p, st) {
			continue
		}
		if n, victims := pr.findVictims(ps, p, k, vs, st); n != nil || ps.paused {
			return n, victims
		}
		vs.stages[st].exhausted = true
	}
	return nil, nil
}

// isWorthTrying is false for a stage that could take nothing that earlier ones could not.
func (pr *preemptor) isWorthTrying(p *plan, st stage) bool {
	el := &p.eligibility
	withinShare := el.withinShare || el.appWithinShare || el.guarantor != nil
	switch {
	case st%2 == 1 && pr.tree.root.masters.count == 0:
		return false
	case st.reach() == amongSuitable:
		return p.suitable != nil && (el.across || el.onSuitableOnly || el.Under != 0)
	case st.reach() == downToShares:
		return el.withinShare
	case st.reach() == relocating:
		return withinShare && pr.shapes.smallest().Fits(&pr.cluster.idle)
	}
	return withinShare || st.reach() == sparingOwners
}

// suitsClaim reports whether the ask may have one more claim on the node, and keepsClaims those that it has.
func (n *node) suitsClaim(k *ask) bool { return n.keepsClaims(k) && !k.willFill(n) }

func (n *node) keepsClaims(k *ask) bool { return n.admits(k) && n.takesClaimsOf(k) }

// findFreeNode looks for room that is free, or is coming anyway.
func (pr *preemptor) findFreeNode(ps *pass, p *plan, k *ask, vs *victimSearch) *node {
	// Placement would have found free room by itself, unless a max stood in the way or the rest of
	// a gang had none. It comes first, so that no victim is needed for longer than it must be.
	if k.app.gang || p.eligibility.capped != nil {
		if n := pr.findIdleNode(k); n != nil {
			ps.addSpare(n)
			return n
		}
	}
	for ; vs.spareSeen < len(ps.spare); vs.spareSeen++ {
		ps.work++
		if n := ps.spare[vs.spareSeen]; n.suitsClaim(k) && k.lacks(n) == 0 && pr.mayHaveSpare(p, k, n) {
			return n
		}
	}
	return nil
}

func (pr *preemptor) findIdleNode(k *ask) *node {
	suits := func(n *node) bool { return n.suitsClaim(k) && pr.restarts.on[n] == (vector{}) }
	return k.findIdle(suits)
}

// findIdle returns a node that is accepted and has room for the ask now, or nil.
func (k *ask) findIdle(accept func(*node) bool) *node {
	if scope := k.app.leaf.scope; scope != nil {
		if n := k.pool.Subpool("", view{scope: scope}).Find(&k.cost, accept); n != nil {
			return n
		}
	}
	return k.pool.Find(&k.cost, accept)
}

// mayHaveSpare says whether a claimant may have room on a node for which it takes no victim, and
// so passes no victim's check.
func (pr *preemptor) mayHaveSpare(p *plan, k *ask, n *node) bool {
	el, scope := &p.eligibility, k.app.leaf.scope
	if unheld := minus(n.future(scope), &n.held); vec.Lacking(k.claimCost(n), &unheld) != 0 {
		return pr.backlog.lendsTo(n.holder(), n.plannedStart, &borrower{ask: p.leader, end: expectedEnd{at: model.Never}, withinShare: p.leader.fitsWithinShare()})
	}
	room := pr.cluster.roomFor(k, n)
	if el.mildestCeiling() == partOfNodes {
		return k.claimCost(n).Fits(&room) || k.app.Claims() > 0 && k.nodeStates[n] != nil && k.app.gang
	}
	// Priority alone gives a right only to what lower priorities leave.
	return el.mildestCeiling() != priorityRule || k.claimCost(n).Fits(&room) || slices.ContainsFunc(n.containers, func(c *container) bool {
		return c.marked && c.ask.app.leaf == el.leaf && c.ask.app.priority < el.AppPriority
	})
}

// findVictims goes through containers in the order in which they should be taken, and tries the
// node of each. It stops as soon as no node can be expected to do better.
func (pr *preemptor) findVictims(ps *pass, p *plan, k *ask, vs *victimSearch, st stage) (best *node, victims []candidate) {
	progress := &vs.stages[st]
	if progress.skip == nil {
		progress.skip = map[*victimGroup]int{}
	}
	fewest, lookUntil := math.MaxInt, ps.work+mostLookedAtOnce
	workable := map[*node]bool{}
	try := func(c *container) bool {
		ps.work++
		n := c.node
		if works, tried := workable[n]; tried {
			return works
		}
		if c.marked || c.ended || st.spares(c) || !n.suitsClaim(k) || pr.restarts.on[n] != (vector{}) {
			return false
		}
		if lacks := k.lacks(n); pr.ruleAgainst(p, c, lacks, lacks, st) == "" {
			return false
		}
		ps.work += len(n.containers)
		picks, count := pr.pickVictims(p, k, n, st, fewest)
		if picks != nil {
			best, victims, fewest = n, picks, count
		}
		// Once there is a plan to beat, a node that fails may only be dearer.
		workable[n] = best != nil
		return best != nil
	}
	for o := range pr.sources(ps, p, st) {
		if st.reach() == downToShares && pr.tree.excessOf(&o.leaf.Account, &o.leaf.Share) <= 0 {
			continue
		}
		if !pr.groupVictims(ps, o) {
			return nil, nil
		}
		ps.work++
		if o.leaf != p.leader.app.leaf && st.reach() == sparingOwners &&
			!spares(&o.leaf.Account, &o.smallest, &o.leaf.Entitlement, (p.eligibility.queueUnder|p.eligibility.plentiful)&vec.KindsOf(&k.cost)) {
			continue
		}
		for vg := range o.groups.All() {
			if o.leaf == p.leader.app.leaf && o.leaf.rules.FairShare && st.reach() <= crossing && vg.place.Key() <= 0 {
				break // No app from here on is over its part.
			}
			for i, containers := progress.skip[vg], vg.inOrder(ps); i < len(containers); i++ {
				if !try(containers[i]) && best == nil {
					progress.skip[vg] = i + 1
				}
				if fewest <= max(progress.fewest, 1) {
					return best, victims
				}
				// A gang's search would have to begin again, so it goes on until it has a plan.
				if ps.work > lookUntil && (best != nil || !k.app.gang) {
					ps.paused = best == nil
					return best, victims
				}
			}
		}
	}
	progress.fewest = fewest
	return best, victims
}

// mostEvictions is how often one task may be preempted in one idle period. The checks on victims and
// claimants settle by themselves while entitlements stand still. But demand under a limit is counted
// in whole containers, and so can shift with a kill; this bound makes sure that kills stop anyway.
const mostEvictions = 3

func (t task) evictionsIn(now idlePeriod) int32 {
	if t.idlePeriod != now {
		return 0
	}
	return t.evictions
}
