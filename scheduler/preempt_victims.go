package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// stage is how far a search for victims is prepared to go. Each is tried on every node before
// the next is tried on any.
type stage int

const (
	sparingMasters stage = iota
	takingMasters
	// lastStage allows one victim that leaves its owner under its entitlement: see ByGuarantee.
	lastStage
)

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

// ruleAgainst returns the rule that lets the plan take c, if any. The node lacked some kinds
// before the plan picked anything there, and still lacks some of them.
func (pr *preemptor) ruleAgainst(p *plan, c *container, lacked, lacks vec.Set, mayUseException bool) model.ClaimRule {
	el, claimant, victim := &p.eligibility, p.leader.app, c.ask.app
	settings := &victim.leaf.Spec.Preemption
	if c.marked || c.ended || victim == claimant || settings.Protected || c.evictionsIn(pr.idlePeriod) >= mostEvictions {
		return ""
	}
	yield, loss := c.yield(claimant.leaf.scope), c.loss()
	useful := vec.KindsOf(&yield) & lacks
	passes := func(rule model.ClaimRule) bool {
		acc, due := victim.standard(rule)
		return spares(acc, &loss, &due, useful)
	}
	var rule model.ClaimRule
	switch leaf := victim.leaf; {
	case useful == 0:
	case leaf != claimant.leaf:
		if !el.across || !lacked.Within(el.queueUnder) {
			break
		}
		if passes(model.ByEntitlement) {
			rule = model.ByEntitlement
		} else if mayUseException && el.guarantor != nil && !el.guarantor.contains(leaf) && !vec.EndsWithin(leaf.Kept(), &leaf.Entitlement, useful) {
			rule = model.ByGuarantee
		}
	case el.leaf == nil || leaf.strict && pr.wouldOvertake(victim, &loss, p.leader):
	default:
		rule = leaf.Policy.RuleAgainst(&el.Claimant, policy.Victim{SameUser: victim.user == claimant.user, Priority: victim.priority, Lacked: lacked})
		if rule == "" || rule != model.ByPriority && !passes(rule) {
			return ""
		}
	}
	if rule != "" && !pr.waited(c.granted, settings.MinRuntime) {
		return ""
	}
	return rule
}

// wouldOvertake reports whether a victim, once it waits again, would come before the claimant. In
// a strict leaf it would then take its room straight back.
func (pr *preemptor) wouldOvertake(victim *app, loss *vector, claimant *ask) bool {
	left, gained := minus(victim.Kept(), loss), claimant.app.Expected()
	return pr.tree.appRank(victim, &left).Less(pr.tree.appRank(claimant.app, &gained))
}

// findNode returns the node where one more of the ask's containers costs the fewest victims, and
// those victims in the order in which they pass their checks. The node is nil if there is none.
func (pr *preemptor) findNode(ps *pass, p *plan, k *ask, vs *victimSearch) (*node, []*container) {
	if n := pr.findFreeNode(ps, p, k, vs); n != nil {
		return n, nil
	}
	for st := sparingMasters; st <= lastStage; st++ {
		if vs.stages[st].exhausted || st == lastStage && (p.usedException || p.eligibility.guarantor == nil) {
			continue
		}
		if n, victims := pr.findVictims(ps, p, k, vs, st); n != nil {
			return n, victims
		}
		vs.stages[st].exhausted = true
	}
	return nil, nil
}

func (n *node) suitsClaim(k *ask) bool { return n.ready && n.isIn(k.pool) && n.takesClaimsOf(k) }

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
	suits := func(n *node) bool { return n.takesClaimsOf(k) }
	if scope := k.app.leaf.scope; scope != nil {
		if n := k.pool.Subpool("", view{scope: scope}).Find(&k.cost, suits); n != nil {
			return n
		}
	}
	return k.pool.Find(&k.cost, suits)
}

// mayHaveSpare says whether a claimant may have room on a node for which it takes no victim, and
// so passes no victim's check.
func (pr *preemptor) mayHaveSpare(p *plan, k *ask, n *node) bool {
	el, scope := &p.eligibility, k.app.leaf.scope
	if unheld := minus(n.future(scope), &n.held); vec.Lacking(k.claimCost(n), &unheld) != 0 {
		return pr.backlog.lendsTo(n.holder(), borrowerFor(p.leader))
	}
	room := pr.cluster.roomFor(k, n)
	// Priority alone gives a right only to what lower priorities leave.
	return el.mildestCeiling() != priorityRule || k.claimCost(n).Fits(&room) || slices.ContainsFunc(n.containers, func(c *container) bool {
		return c.marked && c.ask.app.leaf == el.leaf && c.ask.app.priority < el.AppPriority
	})
}

// findVictims goes through containers in the order in which they should be taken, and tries the
// node of each. It stops as soon as no node can be expected to do better.
func (pr *preemptor) findVictims(ps *pass, p *plan, k *ask, vs *victimSearch, st stage) (best *node, victims []*container) {
	progress := &vs.stages[st]
	if progress.skip == nil {
		progress.skip = map[*victimGroup]int{}
	}
	fewest := math.MaxInt
	workable := map[*node]bool{}
	try := func(c *container) bool {
		ps.work++
		n := c.node
		if works, tried := workable[n]; tried {
			return works
		}
		if c.marked || c.ended || c.ask.master && st == sparingMasters || !n.suitsClaim(k) {
			return false
		}
		if lacks := k.lacks(n); pr.ruleAgainst(p, c, lacks, lacks, st == lastStage) == "" {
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
	for o := range pr.sources(ps, &p.eligibility, p.leader.app.leaf) {
		pr.groupVictims(ps, o)
		ps.work++
		if o.leaf != p.leader.app.leaf && st != lastStage &&
			!spares(&o.leaf.Account, &o.smallest, &o.leaf.Entitlement, p.eligibility.queueUnder&vec.KindsOf(&k.cost)) {
			continue
		}
		for vg := range o.groups.All() {
			for i := progress.skip[vg]; i < len(vg.containers); i++ {
				if !try(vg.containers[i]) && best == nil {
					progress.skip[vg] = i + 1
				}
				if fewest <= max(progress.fewest, 1) {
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
