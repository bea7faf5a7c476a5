package scheduler

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// schedule runs the core one decision at a time, and checks each. If interrupted, it stops early,
// as a server does when its budget is spent.
func (sim *simulation) schedule(interrupted bool) {
	s := sim.s
	fresh := s.tree.demandMoved || s.tree.sharesMoved || s.cluster.clusterMoved
	s.backlog.refresh()
	sim.checkDivision(fresh)
	for decisions := 0; ; decisions++ {
		if interrupted && sim.IntN(4) == 0 {
			return
		}
		if decisions == 2000 {
			sim.failf("the core does not run out of things to do")
		}
		if !sim.checkNextGrant() && !sim.checkCycle() {
			break
		}
	}
	if s.Schedule(1) {
		sim.failf("the core has more to do, after it had nothing")
	}
	sim.checkState()
}

// checkNextGrant holds the core to the reference, and reports whether there was a grant.
func (sim *simulation) checkNextGrant() bool {
	s := sim.s
	var (
		ref        *reference
		acceptable []*ask
		must       bool
		hosts      map[*ask][]*node
		borrowers  []*ask
	)
	sim.collect()
	// Holds may be taken or moved before the grant, and then the reference must look again.
	for seen := uint64(0); len(s.output.Events) == 0; {
		for s.cluster.freedWithMarks.Len() > 0 || s.marks.inDoubt {
			s.marks.liftNeedlessMarks()
		}
		sim.collect()
		s.backlog.refresh()
		if seen != s.changes {
			seen, ref, hosts = s.changes, newReference(s), map[*ask][]*node{}
			acceptable, must = ref.next()
			borrowers = slices.DeleteFunc(ref.behindAHolder(), func(k *ask) bool {
				return !slices.ContainsFunc(acceptable, func(next *ask) bool { return ref.mayGoBefore(k, next) })
			})
			for _, k := range acceptable {
				hosts[k] = slices.DeleteFunc(slices.Clone(ref.nodes), func(n *node) bool { return !ref.takes(k, n) })
			}
		}
		if s.backlog.nextRequestGroup() == nil {
			break
		}
		holders := len(s.promises.holders)
		s.Schedule(1)
		sim.seen["hold"] += max(len(s.promises.holders)-holders, 0)
	}
	events := sim.collect()
	if len(events) == 0 {
		if must {
			k := acceptable[len(acceptable)-1]
			sim.failf("%s of %s is parked, and could be placed", k.name(), k.app.id)
		}
		return false
	}
	c := s.apps.containers.find(events[0].ID)
	isServed := func(k *ask) bool { return slices.Contains(k.unit(), c.ask) }
	switch {
	case slices.ContainsFunc(borrowers, isServed):
		sim.seen["backfill"]++
	case len(acceptable) == 0:
		sim.failf("the core served %s, and the reference nobody", c.ask.app.id)
	case !slices.ContainsFunc(acceptable, isServed):
		k := acceptable[len(acceptable)-1]
		for _, q := range s.tree.root.subtree()[1:] {
			sim.tell("%s ranks %v in the core, and %v in the reference", q.path(), q.place.Rank(), ref.queueKey(q))
		}
		sim.failf("the core served %s of %s in %s, and the reference %s of %s in %s",
			c.ask.name(), c.ask.app.id, c.ask.app.leaf.path(), k.name(), k.app.id, k.app.leaf.path())
	case !c.ask.app.gang && !slices.Contains(hosts[c.ask], c.node):
		sim.failf("%s may not go on %s", events[0].ID, c.node.Spec.ID)
	}
	sim.checkGrants(events)
	return true
}

// checkGrants sees that no node and no max is overshot in a kind that was just granted.
func (sim *simulation) checkGrants(events []Event) {
	for _, e := range events {
		c := sim.s.apps.containers.find(e.ID)
		if e.Kind != Launched && e.Kind != Granted {
			continue
		}
		if used := sum(c.node.containers, every); vec.Lacking(&used, &c.node.Capacity)&vec.KindsOf(&c.ask.size) != 0 {
			sim.failf("%s overfills %s", e.ID, e.Node)
		}
		for q := range c.ask.app.leaf.upwards() {
			if vec.Lacking(q.Allocated(), &q.Limit)&vec.KindsOf(&c.ask.size) != 0 {
				sim.failf("%s takes %s past its max", e.ID, q.path())
			}
		}
		if a := c.ask.app; a.gang && a.PendingContainers() > 0 {
			sim.failf("the gang %s has started in part", a.id)
		}
	}
}

// checkCycle lets the core make at most one plan, and reports whether it had anything to do.
func (sim *simulation) checkCycle() bool {
	s := sim.s
	if !s.cycleDue() && !s.holds.inDoubt() && len(s.apps.unmetApps) == 0 {
		return false
	}
	holders := len(s.promises.holders)
	s.Schedule(1)
	sim.seen["hold"] += max(len(s.promises.holders)-holders, 0)
	events := sim.collect()
	sim.checkGrants(events)
	var marked []*container
	for _, e := range events {
		if e.Kind == Marked {
			marked = append(marked, s.apps.containers.find(e.ID))
		}
	}
	if len(marked) > 0 {
		sim.checkPlan(marked)
	}
	return true
}

// checkPlan applies the victim's check to each mark of one plan, in order, and the claimant's check
// to the whole, on amounts that it recounts itself.
func (sim *simulation) checkPlan(marked []*container) {
	s, ref := sim.s, newReference(sim.s)
	claimant := s.apps.byID[marked[0].mark.receipt.Claimant.App]
	standard := func(a *app, rule model.ClaimRule, within bool) (group, portion) {
		switch {
		case rule == model.ByFairShare || reachOf(rule) > sparingOwners && within:
			return only(a), a.fairShare()
		case rule == model.ByMinShare:
			return ofUser(a.leaf, a.user), ref.userShare(a)
		default:
			return under(a.leaf), a.leaf.Entitlement
		}
	}
	// Which of the claimant's asks the plan is for is not told, so any that has claims will do.
	var asked []vec.Set
	for _, k := range claimant.asks {
		if k.claims > 0 {
			asked = append(asked, vec.KindsOf(&k.need().total))
		}
	}
	for i, c := range marked {
		victim, rule := c.ask.app, c.mark.receipt.Rule
		sim.seen[string(rule)]++
		if i > 0 && victim.gang && marked[i-1].ask.app == victim {
			continue
		}
		unit, within := c.victims(), victim.leaf == claimant.leaf
		owner, due := standard(victim, rule, within)
		isEarlier := func(other *container) bool { return other.marked && !slices.Contains(marked[i:], other) }
		earlier, _, _ := ref.total(owner, isEarlier)
		gone, _, _ := ref.total(owner, func(other *container) bool { return isEarlier(other) || slices.Contains(unit, other) })
		before, after, useful := minus(ref.allocated(owner), &earlier), minus(ref.allocated(owner), &gone), vec.Set(0)
		for _, member := range unit {
			for _, kinds := range asked {
				useful |= vec.KindsOf(&member.ask.cost) & kinds
			}
		}
		var passes bool
		switch rule {
		case model.ByPriority:
			passes = victim.priority < claimant.priority && victim.leaf.Spec.Preemption.ByPriority
		case model.ByGuarantee, model.ByShare:
			passes = !vec.EndsWithin(before, &due, useful) || !within && useful&^vec.KindsUnder(after, new(ref.share[victim.leaf])) != 0
		case model.ByNodeShare:
			passes = ref.suitsOnlySome(claimant) && exceeds(c.mark.receipt.Victim)
		case model.ByRelocation:
			passes = !victim.gang && !c.ask.master && slices.ContainsFunc(ref.nodes, func(n *node) bool {
				return n != c.node && ref.suits(c.ask, n) && c.ask.size.Fits(new(atLeastZero(ref.usable(n, victim.leaf))))
			})
		default:
			passes = useful&^vec.KindsUnder(after, &due) != 0
		}
		settings := victim.leaf.Spec.Preemption
		if !passes || settings.Protected || s.now.Sub(c.granted) < settings.MinRuntime || slices.ContainsFunc(unit, unmarked) ||
			within && (rule == model.ByEntitlement || rule == model.ByGuarantee) || !within && reachOf(rule) == sparingOwners && rule != model.ByEntitlement {
			sim.failf("%s fails the victim's check under %s: its owner is left %v, and is due %v; its receipt is %+v", c.id, rule, after, due, c.mark.receipt)
		}

		holder, ceiling := standard(claimant, rule, within)
		ends := ref.expected(holder)
		if rule != model.ByPriority && rule != model.ByNodeShare && !slices.ContainsFunc(asked, func(kinds vec.Set) bool { return vec.EndsWithin(ends, &ceiling, kinds) }) {
			sim.failf("%s fails the claimant's check under %s: it ends with %v, and is due %v", claimant.id, rule, ends, ceiling)
		}
	}
	for _, ns := range s.promises.claimants.Items() {
		claims, _ := promised(ns.node, nil)
		soon := coming(ns.node, ns.ask.app.leaf)
		if room := plus(ref.usable(ns.node, ns.ask.app.leaf), &soon); ns.ask.app == claimant && vec.Lacking(&claims, &room) != 0 &&
			slices.ContainsFunc(marked, func(c *container) bool { return c.node == ns.node }) {
			sim.failf("the marks on %s will not make room for the claims there", ns.node.Spec.ID)
		}
	}
}

// exceeds reports whether a party to a receipt held more of something than it was entitled to.
func exceeds(party model.Party) bool {
	for kind, held := range party.Held {
		if held > party.Entitled[kind] {
			return true
		}
	}
	return false
}

// expected returns what a group will hold once its marks have gone and its claims are granted.
func (r *reference) expected(g group) vector {
	marked, _, _ := r.total(g, func(c *container) bool { return c.marked })
	total := minus(r.allocated(g), &marked)
	for _, ns := range r.s.promises.claimants.Items() {
		if g(ns.ask.app) {
			if total.AddTimes(&ns.ask.size, ns.claims); !hasExecutorOn(ns.ask, ns.node, unmarked) {
				total.Add(&ns.ask.executor)
			}
		}
	}
	return total
}

func near(x, y portion) bool {
	return slices.EqualFunc(x[:], y[:], func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(a, b, 1e6) })
}

// checkDivision holds shares to the reference, and entitlements, which are kept from batch to
// batch, to what they come to afresh.
func (sim *simulation) checkDivision(batchBegins bool) {
	s, ref := sim.s, newReference(sim.s)
	queues := s.tree.root.subtree()
	s.tree.entitle()
	kept, entitlements := make([]divisionCache, len(queues)), make([]portion, len(queues))
	for i, q := range queues {
		kept[i], entitlements[i], q.measuredAt, q.entitledAt = q.divisionCache, q.Entitlement, 0, 0
	}
	s.tree.entitle()
	for i, q := range queues {
		if !near(q.Share, ref.share[q]) || !near(q.Max, ref.max[q]) || !near(q.Guarantee, ref.guarantee[q]) {
			sim.failf("%s has share %v, max %v and guarantee %v; the reference %v, %v and %v",
				q.path(), q.Share, q.Max, q.Guarantee, ref.share[q], ref.max[q], ref.guarantee[q])
		}
		if entitlements[i] != q.Entitlement {
			sim.failf("%s has kept the entitlement %v, which is now %v", q.path(), entitlements[i], q.Entitlement)
		}
		if batchBegins && q.Spec.IsLeaf() && q.Spec.Users.MinShare > 0 && q.userBasis != q.Entitlement {
			sim.failf("%s divides %v among its users, and is entitled to %v", q.path(), q.userBasis, q.Entitlement)
		}
		q.usersDivided, q.appsDivided = kept[i].usersDivided, kept[i].appsDivided
		if len(q.children) == 0 && !q.limited && q.masters.count == 0 && q.reserved.IsZero() {
			sim.checkDemand(ref, q)
		}
	}
}

func (sim *simulation) checkDemand(ref *reference, leaf *queue) {
	demand := ref.allocated(under(leaf))
	for a := range leaf.apps.All() {
		for _, k := range a.asks {
			if k.pending == 0 {
				continue
			}
			fits := slices.ContainsFunc(ref.nodes, func(n *node) bool {
				return k.workload&n.Spec.Workload != 0 && k.pool.Selects(&n.Node) && k.cost.Fits(&n.Capacity)
			})
			if !a.gang && fits != k.need().feasible || !fits && k.need().feasible {
				sim.failf("the core is wrong about whether %s of %s could ever fit", k.name(), a.id)
			}
			if wish := k.wish(k.pending); k.need().feasible {
				demand.Add(&wish)
			}
		}
	}
	want := vec.PortionOf(&demand)
	for k := range want {
		want[k] = min(want[k], ref.max[leaf][k])
	}
	if !near(want, leaf.Demand) {
		sim.failf("%s has demand %v, and the reference %v", leaf.path(), leaf.Demand, want)
	}
}

// checkState runs once the core has nothing left to do.
func (sim *simulation) checkState() {
	s := sim.s
	if report := s.Audit(); len(report.Problems) > 0 {
		sim.failf("audit: %q", report.Problems)
	}
	totals := s.Totals()
	for _, q := range totals.Queues {
		for _, figures := range []model.Figures{q.Pending, q.Allocated, q.Available, q.Entitlement, q.Marked, q.Held, q.Reserved, q.UsedSeconds} {
			if slices.ContainsFunc(figures[:], func(x float64) bool { return !(x >= 0) }) {
				sim.failf("%s has a figure that is negative: %+v", q.Path, q)
			}
		}
		sim.checkCounters(q.Path, q.Counters)
	}
	for _, status := range s.Apps(0, 100) {
		if (status.Pending > 0) != (status.Reason != "") || (status.Reason == "") != (status.Message == "") {
			sim.failf("%s has %d tasks pending, and the reason %q: %q", status.ID, status.Pending, status.Reason, status.Message)
		}
		if status.Reason != "" && sim.IntN(60) == 0 {
			sim.checkHarmless("an explanation of "+status.ID.String(), func() {
				if e, err := s.Explain(status.ID); err != nil || e.Reason != status.Reason || len(e.Remedies) == 0 {
					sim.failf("%s waits for %s, and is told %+v, %v", status.ID, status.Reason, e, err)
				}
			})
		}
	}
	maps.DeleteFunc(sim.counters, func(q *queue, _ model.Counters) bool { return s.tree.queues[q.path()] != q })
}

func (sim *simulation) checkCounters(path config.Path, now model.Counters) {
	q := sim.s.tree.queues[path]
	before := sim.counters[q]
	if now.ContainersAllocated < before.ContainersAllocated || now.ContainersReleased < before.ContainersReleased ||
		now.ContainersPreempted < before.ContainersPreempted || now.AppsSubmitted < before.AppsSubmitted ||
		now.AppsSucceeded < before.AppsSucceeded || now.AppsFailed < before.AppsFailed || now.AppsKilled < before.AppsKilled {
		sim.failf("a counter of %s fell: from %+v to %+v", path, before, now)
	}
	sim.counters[q] = now
}

func (sim *simulation) checkHarmless(what string, query func()) {
	before := sim.fingerprint()
	sim.tell("%s", what)
	query()
	if after := sim.fingerprint(); !slices.Equal(before, after) {
		sim.failf("%s changed the state:\n%s", what, cmp.Diff(strings.Split(string(before), `,"`), strings.Split(string(after), `,"`)))
	}
}
