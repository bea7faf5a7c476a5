package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// freeSlips is how often a planned start may slip before its room stops being lent on guesses.
const freeSlips = 2

// startPlan is where and when a unit is to start.
type startPlan struct {
	nodes  []nodePlan
	limits []*supply
	// behindAHolder says that another unit holds the room under one of its limits, and may use it all.
	behindAHolder bool
}

// nodePlan is the part of a plan that is on one node. Its supply is as it will be at start.
type nodePlan struct {
	*supply
	start model.Time
	// tasks has a count for each ask of the unit.
	tasks []int
}

func (p *startPlan) start() model.Time { return p.nodes[0].start }

// plan returns the earliest start on at most so many nodes. It is nil if there is none, if the unit
// could start now, or if a hold would not help it.
func (tl *timeline) plan(mostNodes int) *startPlan {
	var p *startPlan
	if tl.unit.app.gang {
		p = tl.planGang()
	} else {
		p = tl.planTasks(mostNodes)
	}
	if p == nil || len(p.nodes) == 0 || len(p.nodes) > mostNodes {
		return nil
	}
	for i := range tl.limits {
		if s := &tl.limits[i]; !s.hold.isForOtherThan(tl.unit) {
			p.limits = append(p.limits, s)
		}
	}
	p.behindAHolder = len(p.limits) < len(tl.limits)
	return p
}

// planTasks holds a node for each of an ask's containers, as one comes free after another.
func (tl *timeline) planTasks(most int) *startPlan {
	k := tl.unit
	hasRoom := func(s *supply) bool { return k.claimCost(s.node).Fits(new(atLeastZero(s.room))) }
	// If the end of any one container makes room, the ask gets its turn in policy order, and a hold would
	// only let it go out of turn. But a start that has been promised is kept.
	needsHold := func(s *supply) bool { return k.isHolder && k.hold.firm || tl.passedOver || !k.cost.Fits(&s.smallest) }
	underLimit := slices.ContainsFunc(tl.limits, func(s supply) bool { return vec.Lacking(&k.cost, &s.room) != 0 && needsHold(&s) })
	if !underLimit && slices.ContainsFunc(tl.nodes, func(s supply) bool { return hasRoom(&s) }) {
		return nil
	}
	most = min(most, k.pending-k.claims)
	if len(tl.limits) > 0 || tl.passedOver && !slices.ContainsFunc(tl.nodes, func(s supply) bool { return !k.cost.Fits(&s.smallest) }) {
		most = min(most, 1)
	}
	p, chosen, all := &startPlan{}, map[*node]bool{}, true
	for len(p.nodes) < most && tl.advance() {
		if !tl.limitsAllow() {
			continue
		}
		var ready []*supply
		for s := range tl.changed(all) {
			if !chosen[s.node] && hasRoom(s) && (underLimit || needsHold(s)) {
				ready, chosen[s.node] = append(ready, s), true
			}
		}
		tl.sortBusyFirst(ready)
		for _, s := range ready[:min(len(ready), most-len(p.nodes))] {
			p.nodes = append(p.nodes, nodePlan{new(*s), tl.at, []int{1}})
		}
		all = false
	}
	return p
}

// mostGroupsCounted is how many groups a gang may have for each one's slots to be counted.
const mostGroupsCounted = 16

// planGang goes forward until the nodes have the gang's total, each group has enough slots and, if there
// are several, they can be packed.
func (tl *timeline) planGang() *startPlan {
	asks := tl.unit.unit()
	if len(asks) > mostGroupsCounted {
		asks = nil
	}
	slots, totals := make([]int, len(asks)*len(tl.nodes)), make([]int, len(asks))
	rooms, total := make([]vector, len(tl.nodes)), vector{}
	// After a search has failed, ever more ends go by before the next.
	for all, skip, skipped := true, 0, 0; all || tl.advance(); all = false {
		for s := range tl.changed(all) {
			room := atLeastZero(s.room)
			total, rooms[s.position] = plus(minus(total, &rooms[s.position]), &room), room
			for i, k := range asks {
				if counted := &slots[s.position*len(asks)+i]; s.node.admits(k) {
					now := k.slotsIn(room)
					totals[i], *counted = totals[i]+now-*counted, now
				}
			}
			tl.steps += 1 + len(asks)
		}
		enough := tl.limitsAllow() && tl.unit.need().total.Fits(&total)
		for i, k := range asks {
			enough = enough && totals[i] >= k.pending
		}
		if !enough {
			continue
		}
		if skipped < skip && !tl.isOver() {
			skipped++
			continue
		}
		if p := tl.packGang(); p != nil && all {
			return nil
		} else if p != nil {
			return p
		}
		skip, skipped = 2*skip+1, 0
	}
	return nil
}

// packGang packs the gang into the rooms as they are at this time. It takes room that is still to come
// free before room that is idle now, which other work can then go on using.
func (tl *timeline) packGang() *startPlan {
	asks := tl.unit.unit()
	supplies := slices.AppendSeq(make([]*supply, 0, len(tl.nodes)), tl.changed(true))
	tl.sortBusyFirst(supplies)
	tasks := make([]int, len(supplies)*len(asks))
	if k := asks[0]; len(asks) == 1 {
		left := k.pending
		for _, room := range []func(*supply) vector{(*supply).coming, func(s *supply) vector { return atLeastZero(s.room) }} {
			for i, s := range supplies {
				more := min(k.slotsIn(room(s))-tasks[i], left)
				tasks[i], left = tasks[i]+more, left-more
			}
		}
	} else {
		nodes, rooms := make([]*node, len(supplies)), make([]vector, len(supplies))
		for i, s := range supplies {
			nodes[i], rooms[i] = s.node, atLeastZero(s.room)
		}
		found := pack(asks, nodes, rooms)
		tl.steps += found.Work
		for _, at := range found.Assignments {
			tasks[at.Node*len(asks)+at.Group] = at.Count
		}
	}
	p := &startPlan{nodes: make([]nodePlan, 0, min(len(supplies), tl.unit.need().tasks))}
	for i, s := range supplies {
		if here := tasks[i*len(asks) : (i+1)*len(asks)]; slices.Max(here) > 0 {
			p.nodes = append(p.nodes, nodePlan{s, tl.at, here})
		}
	}
	if len(p.nodes) == 0 {
		return nil
	}
	return p
}

// sortBusyFirst puts first the ordinary nodes, and of those the ones that keep the least room idle.
func (tl *timeline) sortBusyFirst(supplies []*supply) {
	for _, s := range supplies {
		s.tier = tl.cluster.index.Tier(&s.node.Node)
		s.idle, _ = vec.Dominant(new(minus(s.room, &s.ending))[:tl.cluster.width], &tl.cluster.total, 1)
	}
	tl.steps += len(supplies)
	slices.SortFunc(supplies, func(x, y *supply) int {
		return cmp.Or(cmp.Compare(x.tier, y.tier), cmp.Compare(x.idle, y.idle), cmp.Compare(y.last.at, x.last.at), cmp.Compare(x.node.Serial, y.node.Serial))
	})
}

// isInForce reports whether the unit holds just what the plan says already.
func (p *startPlan) isInForce(leader *ask) bool {
	if free, _, _ := leader.placesOf(); !leader.isHolder || free > 0 {
		return false
	}
	for i, k := range leader.unit() {
		total := 0
		for j := range p.nodes {
			on := &p.nodes[j]
			if k.holdsOn(on.node) != on.tasks[i] || on.node.ending != on.ending {
				return false
			}
			total += on.tasks[i]
		}
		if total != k.holds {
			return false
		}
	}
	return !slices.ContainsFunc(p.limits, func(s *supply) bool { return *s.hold != s.holdFor(leader) })
}

func (k *ask) holdsOn(n *node) int {
	if ns := k.nodeStates[n]; ns != nil {
		return ns.holds
	}
	return 0
}

func (s *supply) holdFor(leader *ask) limitHold {
	return limitHold{leader.id(), leader.need().total, s.ending}
}

// putInForce makes the unit's holds those of the plan.
func (hp *holdPlanner) putInForce(leader *ask, p *startPlan) {
	if !leader.isHolder {
		if !leader.hold.displaced {
			leader.hold = hold{takenAt: hp.now, lastApp: hp.apps.lastApp, lastContainer: hp.apps.lastSerial}
		}
		leader.isHolder, leader.hold.displaced = true, false
		hp.promises.holders = append(hp.promises.holders, leader)
	}
	planned := make(map[*node]*nodePlan, len(p.nodes))
	for i := range p.nodes {
		planned[p.nodes[i].node] = &p.nodes[i]
	}
	for i, k := range leader.unit() {
		for _, ns := range slices.Backward(k.nodeStateList) {
			if planned[ns.node] == nil {
				hp.promises.revoke(ns, held, ns.holds)
			}
		}
		for j := range p.nodes {
			on := &p.nodes[j]
			if more := on.tasks[i] - k.holdsOn(on.node); more != 0 || on.node.ending != on.ending {
				on.node.ending = on.ending
				hp.promises.addPromise(k, on.node, held, more)
				hp.cluster.nodeChanged(on.node)
			}
		}
	}
	leader.dropLimitHolds()
	for _, s := range p.limits {
		*s.hold = s.holdFor(leader)
	}
	leader.takePlaces()
	hp.noteStart(leader, p)
	hp.backlog.relieveLimits(leader.app)
	hp.promises.promisesChanged(leader)
	hp.backlog.plansChanged()
	hp.backlog.refresh()
	leader.plannedFor, leader.plannedOverdue = hp.changes, true
}

// dropLimitHolds returns a function that undoes it.
func (k *ask) dropLimitHolds() (restore func()) {
	dropped := map[*limitHold]limitHold{}
	for u := k.app.userUsage; u != nil; u = u.parent {
		for _, h := range [...]*limitHold{&u.limitHold, &u.queue.limitHold} {
			if h.holder == k.id() {
				dropped[h], *h = *h, limitHold{}
			}
		}
	}
	return func() {
		for h, was := range dropped {
			*h = was
		}
	}
}

// noteStart writes down when a holder is now expected to start, and whether that is a slip.
func (hp *holdPlanner) noteStart(leader *ask, p *startPlan) {
	h := &leader.hold
	var waits awaited
	for i := range p.nodes {
		on := &p.nodes[i]
		on.node.plannedStart, h.until = on.start, on.start
		if on.start == p.start() || on.guessed {
			waits.add(&on.awaited)
		}
	}
	for _, s := range p.limits {
		waits.add(&s.awaited)
	}
	h.start, h.waitsFor, h.limited, h.overrun = p.start(), waits.last.app, !waits.guessed, waits.overrun
	h.firm = h.limited && !p.behindAHolder && (h.firm || hp.runtimes.untimedUntil <= hp.now)
	if waits.oldest > h.lastContainer {
		h.lastContainer = hp.apps.lastSerial
		h.slips++
		// Each time is longer than the last, so in the end it outlasts any task that ends at all.
		if h.slips > freeSlips && !h.limited {
			h.closedUntil = hp.now.Add(hp.now.Sub(h.takenAt))
		}
	}
}
