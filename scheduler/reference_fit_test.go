package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// isGated reports whether an app cannot start until another has ended.
func (r *reference) isGated(a *app) bool {
	for q := a.leaf; q != nil && !a.granted; q = q.parent {
		_, _, running := r.total(under(q), every)
		_, _, own := r.total(ofUser(q, a.user), every)
		if most, ofOne := q.Spec.MaxRunningApps, q.Spec.Users.MaxRunningApps; most != nil && running >= *most || ofOne != nil && own >= *ofOne {
			return true
		}
	}
	master := a.master()
	return master != nil && master.pending > 0 && !r.allowsMaster(a, master.cost)
}

func (r *reference) allowsMaster(a *app, cost vector) bool {
	// over says whether the group's masters would pass a part of a whole, and whether it has any.
	over := func(g group, whole portion, part config.Percent) (passes, hasSome bool) {
		masters, _, _ := r.total(g, func(c *container) bool { return c.ask.master })
		return !vec.EndsWithin(plus(masters, &cost), new(vec.Scaled(whole, part.Of(1))), vec.KindsOf(&cost)), !masters.IsZero()
	}
	part := a.leaf.Spec.MaxMasterShare
	overOwn, _ := over(under(a.leaf), r.share[a.leaf], part)
	for q := range a.leaf.upwards() {
		if passes, hasSome := over(ofUser(q, a.user), vec.PortionOf(&q.userLimit), part); passes && hasSome {
			return false
		}
		applies := overOwn || q != a.leaf && r.childrenOverlap(q) && part <= q.Spec.MaxMasterShare
		if passes, hasSome := over(under(q), r.share[q], q.Spec.MaxMasterShare); passes && hasSome && applies {
			return false
		}
		if passes, hasSome := over(under(q), r.share[q], (100+q.Spec.MaxMasterShare)/2); passes && hasSome && q != a.leaf && part <= q.Spec.MaxMasterShare {
			return false
		}
	}
	return true
}

// allows reports whether every limit lets the app add so many containers, at this cost, of which
// the draws come out of reserved slices.
func (r *reference) allows(k *ask, containers int, cost vector, draws []draw) bool {
	a := k.app
	passes := func(used, added vector, limit func(kind int) float64) bool {
		for kind := range added {
			if added[kind] > 0 && float64(used[kind]+added[kind]) > limit(kind)*(1+1e-12) {
				return false
			}
		}
		return true
	}
	for q := a.leaf; q != nil; q = q.parent {
		used := r.allocated(under(q))
		own, ownContainers, _ := r.total(ofUser(q, a.user), every)
		reserved, beyondSlices := r.reserved(q), cost
		if q.Claims() > 0 {
			ends := r.expected(under(q))
			// What others have claimed under the max is theirs, if marked containers do not cover it.
			if k.claims > 0 || a.gang {
				ends.Sub(a.Claimed())
			}
			used.RaiseTo(&ends)
		}
		if k.claims == 0 {
			if h := &q.limitHold; h.isForOtherThan(k) {
				used.Add(new(h.kept()))
			}
			if h := &q.userUsage(a.user).limitHold; h.isForOtherThan(k) {
				own.Add(new(h.kept()))
			}
		}
		// The last place under a limit on apps may be held for another.
		isFull := func(most *int, g group, holder AskID) bool {
			_, _, running := r.total(g, every)
			return most != nil && holder.App != 0 && holder.App != a.id && running+1 >= *most
		}
		if !a.granted && k.claims == 0 && (isFull(q.Spec.MaxRunningApps, under(q), q.placeHolder) ||
			isFull(q.Spec.Users.MaxRunningApps, ofUser(q, a.user), q.userUsage(a.user).placeHolder)) {
			return false
		}
		for _, d := range draws {
			if q.contains(d.slice.owner()) {
				beyondSlices.Sub(&d.amount)
			}
		}
		queueMax := func(kind int) float64 {
			switch amount, set := q.Spec.Max.Amount(r.s.kinds[kind]); {
			case !set || amount.Percent >= 100:
				return math.Inf(1)
			case amount.Relative:
				return r.max[q][kind]
			default:
				return float64(amount.Quantity)
			}
		}
		users := &q.Spec.Users
		userMax := func(kind int) float64 {
			if most, set := users.Max[r.s.kinds[kind]]; set {
				return float64(most)
			} else if users.MaxMultiple > 0 && ownContainers+containers > 1 {
				return users.MaxMultiple * r.share[q][kind]
			}
			return math.Inf(1)
		}
		if !passes(used, cost, queueMax) || !passes(plus(used, &reserved), beyondSlices, queueMax) || !passes(own, cost, userMax) {
			return false
		}
	}
	return !r.isGated(a)
}

func (r *reference) suits(k *ask, n *node) bool {
	for key, value := range k.group.Selector {
		if n.Spec.Labels[key] != value {
			return false
		}
	}
	prefer, waited, waits := k.group.Prefer, r.s.now.Sub(k.since), r.s.config.Locality
	if len(prefer.Nodes) == 0 {
		waits.NodeWait = 0
	}
	inRack := slices.Contains(prefer.Racks, n.Spec.Rack) || slices.ContainsFunc(r.nodes, func(other *node) bool {
		return other.Spec.Rack == n.Spec.Rack && slices.Contains(prefer.Nodes, other.Spec.ID)
	})
	return n.ready && !k.avoids(n) && !r.outlastsDrain(k, n) && k.workload&n.Spec.Workload != 0 &&
		(len(prefer.Nodes)+len(prefer.Racks) == 0 || len(k.again) > 0 && k.again[0].failures > 0 || slices.Contains(prefer.Nodes, n.Spec.ID) ||
			inRack && waited >= waits.NodeWait || waited >= waits.NodeWait+waits.RackWait)
}

func hasExecutorOn(k *ask, n *node, test func(*container) bool) bool {
	return slices.ContainsFunc(n.containers, func(c *container) bool { return c.ask == k && test(c) })
}

func unmarked(c *container) bool { return !c.marked }

// coming returns what the marked containers on a node will give back that the leaf may use.
func coming(n *node, leaf *queue) vector {
	total := sum(n.containers, func(c *container) bool { return c.marked })
	for _, c := range n.containers {
		if c.marked {
			total = withoutForeign(total, c.draws, leaf)
		}
	}
	for _, ns := range n.askStates {
		if !hasExecutorOn(ns.ask, n, unmarked) {
			total = withoutForeign(total, ns.draws, leaf)
		}
	}
	return total
}

// promised returns the room that is claimed and held on a node for asks other than k.
func promised(n *node, k *ask) (claimed, held vector) {
	for _, ns := range n.askStates {
		if ns.ask == k {
			continue
		}
		claimed.AddTimes(&ns.ask.size, ns.claims)
		held.AddTimes(&ns.ask.size, ns.holds)
		if first := !hasExecutorOn(ns.ask, n, unmarked); first && ns.claims > 0 {
			claimed.Add(&ns.ask.executor)
		} else if first && ns.holds > 0 {
			held.Add(&ns.ask.executor)
		}
	}
	return claimed, held
}

func (r *reference) usable(n *node, leaf *queue) vector {
	usable := r.free(n)
	for _, sl := range n.slices {
		if !sl.owner().contains(leaf) {
			usable.Sub(&sl.idle)
		}
	}
	return usable
}

// slots returns how many of the ask's containers go on a node now, limits aside, and what the
// first would cost.
func (r *reference) seats(k *ask, n *node) (seats int, cost vector) {
	if cost = k.cost; hasExecutorOn(k, n, unmarked) {
		cost = k.size
	}
	claimed, held := promised(n, k)
	room, soon := r.usable(n, k.app.leaf), coming(n, k.app.leaf)
	unclaimed := minus(plus(room, &soon), &claimed)
	room.LowerTo(&unclaimed)
	// Those who cannot use its slices must be left enough of the rest.
	for _, ns := range n.askStates {
		if other := ns.ask.app.leaf; ns.claims > 0 && other.scope != k.app.leaf.scope && len(n.slices) > 0 {
			left := atLeastZero(minus(plus(r.usable(n, other), new(coming(n, other))), &claimed))
			for _, sl := range n.slices {
				if sl.owner().contains(k.app.leaf) && !sl.owner().contains(other) {
					left.Add(&sl.idle)
				}
			}
			room.LowerTo(&left)
		}
	}
	own := 0
	if ns := k.nodeStates[n]; ns != nil {
		own = ns.claims + ns.holds
	}
	for next := cost; r.suits(k, n); next = k.size {
		left := room
		if seats >= own {
			left.Sub(new(atLeastZero(minus(held, &n.ending))))
		}
		if left = atLeastZero(left); !next.Fits(&left) {
			break
		}
		room, seats = minus(room, &next), seats+1
	}
	return seats, cost
}

func (r *reference) takes(k *ask, n *node) bool {
	seats, cost := r.seats(k, n)
	return seats > 0 && r.allows(k, 1, cost, n.draws(k.app.leaf, cost))
}

// holdsMasterOf reports whether one app holds the node on which another's master runs.
func holdsMasterOf(holder, a *app) bool {
	return a.master() != nil && slices.ContainsFunc(a.master().containers, func(c *container) bool {
		return slices.ContainsFunc(c.node.askStates, func(ns *askNodeState) bool { return ns.holds > 0 && ns.ask.app == holder })
	})
}

// outlastsDrain reports whether any task of the unit might still run when the node is drained.
func (r *reference) outlastsDrain(k *ask, n *node) bool {
	return n.drainAt != 0 && slices.ContainsFunc(k.unit(), func(member *ask) bool {
		end := model.Never
		if member.group.Timeout > 0 {
			end = r.s.now.Add(member.group.Timeout)
		}
		if lifetime := k.app.leaf.Spec.MaxLifetime; lifetime > 0 {
			end = min(end, k.app.submitted.Add(lifetime))
		}
		if end == model.Never {
			end = r.s.now.Add(drainMargin * member.firstGuess)
		}
		return end > n.drainAt
	})
}

// suitsOnlySome reports whether some node could never hold one of the app's claimed containers.
func (r *reference) suitsOnlySome(a *app) bool {
	return slices.ContainsFunc(a.asks, func(k *ask) bool {
		return k.claims > 0 && slices.ContainsFunc(r.nodes, func(n *node) bool {
			return !k.pool.Selects(&n.Node) || !k.cost.Fits(&n.Capacity) || n.drainAt != 0 || !n.ready
		})
	})
}

func (r *reference) childrenOverlap(q *queue) bool {
	left := vec.Scaled(r.share[q], roundingTolerance)
	for _, child := range q.children {
		for k := range left {
			left[k] -= r.share[child][k]
		}
	}
	return slices.Min(left[:]) < 0
}
