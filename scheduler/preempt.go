package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// preemptor claims room for work that is owed it, and marks the containers that must go.
type preemptor struct {
	*env
	cluster  *cluster
	tree     *queueTree
	shapes   *shapeCatalog
	backlog  *backlog
	promises *promiseSet
	marks    *markSet
	apps     *appSet

	// pass is the planning of claims, if it ran out of budget half way.
	pass *pass
	// lasting has the victims of very large leaves, until largeLeavesDue.
	lasting map[*queue]*victims
	// These last for one call of planClaims, in which only plans change what is on the nodes.
	suitable map[nodeSetKey]*nodeSet
	restarts restartRoom
	preemptorTransient
}

type preemptorTransient struct {
	// The containers marked since windowStart count against preemption.maxKills.
	windowStart model.Time
	windowMarks int
	// Dividing sets of nodes looks at all their containers, so those who can only claim there wait for nodePartsDue.
	nodePartsDue model.Time
	// largeLeavesDue is when very large leaves are next grouped, and their apps claim from each other. With
	// a time for each leaf, two could wake each other for ever.
	largeLeavesDue model.Time
	// observeAt is when observe-only mode next looks.
	observeAt model.Time
	// anyRelocating is false if no mark is ByRelocation.
	anyRelocating bool
	// claimsChecked counts the claims that have had their turn to be checked, while there are too many for one cycle.
	claimsChecked int
}

// The work that a plan counts for, and the most plans that observe-only mode makes at one look.
const (
	workPerPlan      = 10
	mostObservations = 1000
)

// mostLookedAtOnce is how many containers a search for victims looks at before it pauses.
const mostLookedAtOnce = 10_000

// pass goes once over the work that may claim. It can stop when its budget is spent, and go on
// after other commands: all that it remembers is only a hint, and is checked again before use.
type pass struct {
	// queue has the leaves in the order of service. Each makes one plan and goes to the back.
	queue []*claimants

	// owners has the leaves that run something, the furthest over its entitlement first.
	owners      ordered.Tree[excess, *owner]
	ownerOf     map[*queue]*owner
	ownersKnown bool
	// spare lists the nodes that may have room coming which nobody has claimed.
	spare    []*node
	searches map[searchKey]*victimSearch
	// divided counts the containers on the sets of nodes that have been divided.
	divided int
	// work counts the nodes and containers looked at.
	work int
	// paused says that a search has looked at enough for one turn, and will go on where it stopped.
	paused bool
}

// claimants are the asks of one leaf that have yet to fail.
type claimants struct {
	asks ordered.Tree[ordered.Rank, *ask]
}

type searchKey struct {
	eligibility
	need *need
	view view
	// solo is set if the ask's cost differs from node to node, or it avoids some.
	solo *ask
	// owner is set if it can use only some nodes, where its own part of those decides.
	owner *account
}

// victimSearch remembers how far the search for like claims has come. Taking a victim never makes another
// easier to take, so what was of no use once is skipped from then on.
type victimSearch struct {
	failed    bool
	spareSeen int
	stages    [lastStage + 1]struct {
		skip map[*victimGroup]int
		// fewest is the number of victims that the last slot took; the next will take no fewer.
		fewest    int
		exhausted bool
	}
}

func newVictimSearch() *victimSearch { return &victimSearch{} }

func (ps *pass) searchFor(k *ask, el eligibility, onlySomeSuit bool) *victimSearch {
	key := searchKey{eligibility: el, need: k.need(), view: k.view(false)}
	if k.countsByNode() && len(k.nodeStates) > 0 || k.avoidsNodes() {
		key.solo = k
	}
	if onlySomeSuit {
		key.owner = &k.app.leaf.Account
		if el.Under != 0 {
			key.owner = &k.app.Account
		}
	}
	if ps.searches[key] == nil {
		ps.searches[key] = newVictimSearch()
	}
	return ps.searches[key]
}

// beginAgain drops all that is remembered of passes.
func (pr *preemptor) beginAgain() {
	pr.pass = nil
	clear(pr.lasting)
}

// newPass returns nil if nobody could claim.
func (pr *preemptor) newPass(waiting []*queue) *pass {
	if pr.largeLeavesDue <= pr.now {
		clear(pr.lasting)
	}
	settings := &pr.config.Preemption
	if !settings.Enabled || pr.cluster.missing > 0 || settings.ObserveOnly && len(waiting) > 0 && !pr.waited(pr.observeAt, 0) {
		return nil
	}
	ps := &pass{ownerOf: map[*queue]*owner{}, searches: map[searchKey]*victimSearch{}}
	for _, leaf := range waiting {
		claimsWithin := leaf.claimsWithin() && (leaf.members.running <= mostWalked || pr.waited(pr.largeLeavesDue, 0))
		if !leaf.overdue && !claimsWithin && !pr.waitsForSomeNodes(leaf) {
			continue
		}
		c, left := &claimants{}, mostWalked/len(waiting)+mostGroupsPerLeaf
		for rg := range leaf.requestGroups.All() {
			for k := range rg.all() {
				if k.claims >= k.pending {
					continue
				}
				// Those that get their claims make way, in the next pass, for the ones behind them.
				left--
				if k.barsClaim() || left < 0 && k != rg.first() {
					break
				}
				if el := pr.eligibilityOf(k); el.any() {
					c.asks.Put(&ordered.Entry[ordered.Rank, *ask]{Value: k}, pr.claimPlace(k))
				}
			}
			if left < -mostGroupsPerLeaf {
				break
			}
		}
		if c.asks.Len() > 0 {
			ps.queue = append(ps.queue, c)
		}
	}
	if len(ps.queue) == 0 {
		return nil
	}
	ps.spare = pr.cluster.heldNodes.Copy()
	for c := range pr.marks.byDeadline.All() {
		ps.addSpare(c.node)
	}
	return ps
}

// claimPlace is an ask's place in its leaf as it will be once its claims are granted.
func (pr *preemptor) claimPlace(k *ask) ordered.Rank {
	return pr.tree.userPlace(k.app.userUsage, new(k.app.userUsage.Expected()), pr.tree.askRank(k, new(k.app.Expected())))
}

func (ps *pass) addSpare(n *node) {
	if len(ps.spare) == 0 || ps.spare[len(ps.spare)-1] != n {
		ps.spare = append(ps.spare, n)
	}
}

// planClaims makes plans until none is left to make or the budget is spent, and returns the work.
func (pr *preemptor) planClaims(ps *pass, budget int) (work int) {
	settings := &pr.config.Preemption
	pr.findRestartNodes()
	defer func() { pr.suitable, pr.restarts = nil, restartRoom{} }()
	var observed []*plan
	for len(ps.queue) > 0 && (work < budget || settings.ObserveOnly) {
		leaf := ps.queue[0]
		first := leaf.asks.First()
		p := pr.claim(ps, first.Value)
		work, ps.work = work+1+ps.work/workPerPlan, 0
		if ps.paused {
			ps.paused = false
			continue
		}
		if p == nil {
			leaf.asks.Remove(first)
			if leaf.asks.Len() == 0 {
				ps.queue = ps.queue[1:]
			}
			continue
		}
		work += workPerPlan
		leaf.asks.Put(first, pr.claimPlace(first.Value))
		ps.queue = append(ps.queue[1:], leaf)
		switch {
		case settings.ObserveOnly:
			observed = append(observed, p)
			if len(observed) == mostObservations {
				ps.queue = nil
			}
		case pr.withinKillCap(settings, p.count):
			pr.commit(p)
		default:
			pr.abandon(p)
			ps.queue = nil
		}
	}
	if len(ps.queue) == 0 && ps.divided > mostWalked {
		pr.nodePartsDue = pr.now.Add(time.Duration(ps.divided) * restPerApp)
	}
	if settings.ObserveOnly {
		pr.observe(observed)
	}
	return work
}

// observe reports the victims of plans, each once, and takes the plans back.
func (pr *preemptor) observe(plans []*plan) {
	for _, p := range plans {
		for _, taken := range p.marks {
			for _, c := range taken.containers {
				if !c.observed {
					c.observed = true
					receipt, _ := pr.marks.receiptFor(c, taken.receipt)
					pr.output.Observed = append(pr.output.Observed, receipt)
				}
			}
		}
	}
	for _, p := range slices.Backward(plans) {
		pr.abandon(p)
	}
	pr.observeAt = pr.now.Add(pr.config.Preemption.Interval)
}

// withinKillCap counts a plan's marks against preemption.maxKills, unless they would pass it. The
// first plan of an interval always goes ahead, or a large gang could never be taken.
func (pr *preemptor) withinKillCap(settings *config.Preemption, marks int) bool {
	if settings.MaxKills == 0 || marks == 0 {
		return true
	}
	if pr.windowMarks == 0 || pr.now >= pr.windowStart.Add(settings.Interval) {
		pr.windowStart, pr.windowMarks = pr.now, 0
	} else if pr.windowMarks+marks > settings.MaxKills {
		pr.cycleBy(pr.windowStart.Add(settings.Interval))
		return false
	}
	pr.windowMarks += marks
	return true
}

// killOverdue ends the marked containers whose grace is over, and returns how many.
func (pr *preemptor) killOverdue(budget int) (kills int) {
	for ; kills < budget && pr.marks.byDeadline.Len() > 0 && earliest(&pr.marks.byDeadline) <= pr.now; kills++ {
		c := pr.marks.byDeadline.First().Value
		claimant := c.mark.receipt.Claimant
		pr.apps.end(c, model.Exit{Outcome: model.Preempted, Message: fmt.Sprintf("preempted for %s in %s", claimant.App, claimant.Queue)}, true)
	}
	return kills
}
