package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/packing"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// stepsPerWork is how many steps of a search, or nodes and containers looked at, make one unit of work.
const stepsPerWork = 16

// mostPassedOver bounds the nodes that a gang may fill to its tasksPerNode and still be placed task by
// task, each of which has to pass over them.
const mostPassedOver = 256

// attemptGang places a gang's groups one after another. If they differ, and that fails, it searches.
func (pl *placer) attemptGang(a *app, result *attempt) (work int) {
	need := a.gangNeed
	uniform := len(need.parts) == 1
	if !need.total.Fits(&pl.cluster.idle) {
		result.short = 1
		if uniform {
			result.short = need.tasks - need.parts[0].timesFits(pl.cluster.idle)
		}
		return 1
	}
	if result.short = pl.slotsShort(a, result.borrower != nil); result.short > 0 {
		return 1
	}
	asks := pl.cluster.hardestFirst(a)
	if slices.ContainsFunc(asks, func(k *ask) bool { return k.perNode > 0 && k.pending/k.perNode > mostPassedOver }) {
		result.short = 1
		return 1 + pl.placeBySearch(asks, result)
	}
	work = pl.placeInTurn(asks, result)
	if result.short == 0 || !result.mayPack {
		return work
	}
	return work + pl.placeBySearch(asks, result)
}

// slotsShort counts the room for each of a gang's groups by itself, which rules most gangs out for far less
// than it costs to place them and undo it. It returns 0 if the gang may fit.
func (pl *placer) slotsShort(a *app, lent bool) (short int) {
	v, parts := a.lead.view(lent), a.gangNeed.parts
	if v.scope != nil || a.lead.isHolder || a.Claims() > 0 { // The index does not have all its room.
		return 0
	}
	for _, p := range parts[:min(len(parts), mostGroupsCounted)] {
		short = p.slots
		p.pool.Subpool("", v).Find(&p.cost, func(n *node) bool {
			short -= p.slotsIn(pl.cluster.room(n, v, nil))
			return short <= 0
		})
		if short > 0 {
			return short
		}
	}
	return 0
}

func (pl *placer) placeInTurn(asks []*ask, result *attempt) (work int) {
	var placed []*container
	for _, k := range asks {
		k.listCandidates()
		for k.pending > 0 {
			n, near := pl.findNode(k, &result.nodeSearch)
			if n == nil {
				lacking := k.pending - k.displacedBy(placed)
				result.short, result.mayPack = max(lacking, 1), lacking <= 0
				pl.undo(placed)
				return 1 + 2*len(placed)
			}
			placed = append(placed, pl.allocate(k, n, near))
		}
	}
	result.placed = placed
	return len(placed)
}

// displacedBy returns the most of the ask's tasks that could fit in the room that other groups have taken
// or have been promised.
func (k *ask) displacedBy(placed []*container) (tasks int) {
	if k.app.lead.isHolder || k.app.Claims() > 0 || k.costVaries() {
		tasks = k.pending * min(len(k.app.gangNeed.parts)-1, 1)
	}
	for _, c := range placed {
		most := 0
		for kind, size := range k.size {
			if size > 0 && c.ask != k {
				most = max(most, int((c.ask.cost[kind]+size-1)/size))
			}
		}
		if c.ask != k && k.hasExecutor {
			return k.pending // It may have taken the room of an executor.
		}
		tasks += most
	}
	return tasks
}

func (pl *placer) placeBySearch(asks []*ask, result *attempt) (work int) {
	how, all := &result.nodeSearch, pl.cluster.sortedNodes()
	if !how.anyNode && pl.cluster.waitsForLocality(asks[0]) {
		return 0
	}
	var nodes []*node
	for _, n := range all {
		if need := asks[0].need(); need.smallest.Fits(&n.counted) && need.fitsAnyOn(n, new(pl.roomForGang(asks, n, how.borrower))) {
			nodes = append(nodes, n)
		}
	}
	pl.cluster.sortOrdinaryFirst(nodes)
	rooms := make([]vector, len(nodes))
	for i, n := range nodes {
		rooms[i] = pl.roomForGang(asks, n, how.borrower)
	}
	found := pack(asks, nodes, rooms)
	work, result.gaveUp = (len(all)+found.Work)/stepsPerWork, found.Outcome == packing.GaveUp
	var placed []*container
	for _, at := range found.Assignments {
		k, n := asks[at.Group], nodes[at.Node]
		for range at.Count {
			if l := k.limitOn(n, how.borrower); l.binds() {
				result.ruledOut = l
				pl.undo(placed)
				return work
			}
			placed = append(placed, pl.allocate(k, n, pl.cluster.nearness(k, n)))
		}
	}
	if found.Outcome == packing.Packed {
		result.placed, result.short = placed, 0
	}
	return work + len(placed)
}

// roomForGang returns what a gang may take on a node, with all that is promised to any of its groups.
func (pl *placer) roomForGang(asks []*ask, n *node, b *borrower) vector {
	var own askNodeState
	for _, ns := range n.askStates {
		if ns.ask.app == asks[0].app {
			own.claims, own.holds = own.claims+ns.claims, own.holds+ns.holds
			own.stated.Claimed.Add(&ns.stated.Claimed)
		}
	}
	return pl.cluster.room(n, asks[0].view(b != nil && pl.backlog.lendsTo(n.holder(), n.plannedStart, b)), &own)
}

// pack searches for a packing of the asks' waiting tasks into the nodes' rooms.
func pack(asks []*ask, nodes []*node, rooms []vector) packing.Result {
	groups := make([]packing.Group, len(asks))
	for i, k := range asks {
		suits := func(at int) bool { return nodes[at].isIn(k.pool) && !k.avoids(nodes[at]) }
		groups[i] = packing.Group{Size: k.size, Overhead: k.executor, Count: k.pending, PerNode: k.perNode, Suits: suits}
	}
	return packing.Pack(groups, rooms)
}

func (cl *cluster) sortOrdinaryFirst(nodes []*node) {
	slices.SortStableFunc(nodes, func(x, y *node) int { return cmp.Compare(cl.index.Tier(&x.Node), cl.index.Tier(&y.Node)) })
}

// hardestFirst returns the waiting asks of a gang in the order in which they are placed: those that
// the fewest nodes could hold first, and then the largest.
func (cl *cluster) hardestFirst(a *app) []*ask {
	asks := slices.DeleteFunc(slices.Clone(a.asks), func(k *ask) bool { return k.pending == 0 })
	slices.SortStableFunc(asks, func(x, y *ask) int {
		first, _ := vec.Dominant(x.cost[:], &cl.total, 1)
		second, _ := vec.Dominant(y.cost[:], &cl.total, 1)
		return cmp.Or(cmp.Compare(x.hosts(), y.hosts()), cmp.Compare(second, first))
	})
	return asks
}

// hosts counts the nodes that could hold a container of the shape, if they were empty.
func (sh *shape) hosts() (hosts int) {
	for capacity, nodes := range sh.pool.Sizes() {
		if sh.cost.Fits(&capacity) {
			hosts += nodes
		}
	}
	return hosts
}
