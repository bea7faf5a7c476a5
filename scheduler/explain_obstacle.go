package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/packing"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// obstacle is what keeps one ask, or one gang, waiting. The zero value is none.
type obstacle struct {
	reason model.Reason
	ask    *ask
	limit  limit
	// node is one that would do but for the reason.
	node *node
	// hasRoom is set if nothing does but that placement has not yet come to it.
	hasRoom bool
	// gaveUp says that the search for a packing of its gang ran out of budget.
	gaveUp bool
	// lasts says that the reason would hold even if nothing ran.
	lasts bool
	// waitsFor is the app whose end its estimated start waits for, once that is known.
	waitsFor model.AppID
}

// classObstacles, if not nil, lets a listing of many apps look at the nodes once for each class.
type classObstacles map[*class]obstacle

// precedence puts what can never change by itself first, then limits, then the more specific.
func precedence(r model.Reason) int {
	return slices.Index([]model.Reason{
		model.NeverFits, model.QueueMax, model.UserMax, model.RunningAppsLimit, model.MasterLimit, model.BehindStrictHead, model.Preempting, model.Recovering,
		model.UserShare, model.LocalityWait, model.AvoidingNodes, model.TasksPerNode, model.Reserved, model.Held, model.NodesUnavailable, model.NoRoom, "",
	}, r)
}

// obstacleOf returns the foremost obstacle among an app's waiting asks. Reasons are worked out
// when somebody asks and never stored, so they cannot go stale.
func (ex *explainer) obstacleOf(a *app, known classObstacles) (foremost obstacle) {
	for _, k := range a.asks {
		if k.pending > 0 && k.leader() == k && !k.awaitsMaster() && !a.isEnding {
			if o := ex.obstacle(k, known); precedence(o.reason) < precedence(foremost.reason) {
				foremost = o
			}
		}
	}
	return foremost
}

func (ex *explainer) obstacle(k *ask, known classObstacles) obstacle {
	a := k.app
	if !k.need().feasible {
		return obstacle{reason: model.NeverFits, ask: k}
	}
	l := k.binding()
	if !l.binds() && k.requestGroup != nil && k.costVaries() {
		// Whether a limit binds depends on the node, so only an attempt can tell.
		var result attempt
		ex.placer.attempt(k, &result)
		ex.placer.undo(result.placed)
		l = result.ruledOut
	}
	switch {
	case k.claims > 0 && (!l.binds() || l.setting == model.SettingMax):
		return obstacle{reason: model.Preempting, ask: k}
	case l.binds():
		return obstacle{reason: l.reason(), ask: k, limit: l}
	case k.requestGroup == nil:
		return obstacle{reason: model.BehindStrictHead, ask: k}
	case ex.backlog.nextRequestGroup() != nil && ex.placer.fitsNow(k, nodeSearch{}):
		return obstacle{reason: model.NoRoom, ask: k, hasRoom: true}
	case ex.cluster.missing > 0:
		return obstacle{reason: model.Recovering, ask: k}
	case a.userUsage.yields && a.userUsage.othersWait():
		return obstacle{reason: model.UserShare, ask: k, limit: k.shareLimit()}
	}
	if known == nil || k.requestGroup.solo != nil {
		return ex.nodeObstacle(k)
	}
	o, found := known[k.requestGroup.class]
	if !found {
		o = ex.nodeObstacle(k)
		known[k.requestGroup.class] = o
	}
	o.ask = k
	return o
}

func (u *userUsage) othersWait() bool {
	for rg := range u.queue.firstRequestGroups() {
		if rg.userUsage != u && !rg.userUsage.yields && !rg.first().binding().binds() {
			return true
		}
	}
	return false
}

func (k *ask) shareLimit() limit {
	u := k.app.userUsage
	share := u.share()
	l := limit{setting: model.SettingUserMinShare, queue: u.queue, userUsage: u}
	for kind, held := range slices.Backward(u.Allocated()[:]) {
		if held > 0 && float64(held) >= share[kind] {
			l.kind, l.value, l.used, l.wanted = kind, vec.WholePart(&share, 1)[kind], held, k.need().total[kind]
		}
	}
	return l
}

// nodeObstacle finds what would have to give for the nodes to have room: the first of locality,
// reservations, promises to others and unavailable nodes that makes up the unit's number.
func (ex *explainer) nodeObstacle(k *ask) obstacle {
	need, scope := k.need(), k.app.leaf.scope
	if ex.cluster.waitsForLocality(k) && ex.placer.fitsNow(k, nodeSearch{anyNode: true}) {
		return obstacle{reason: model.LocalityWait, ask: k}
	}
	if o := ex.lastingObstacle(k, ex.cluster.lastDrainOutlasted(k)); o.reason != "" {
		return o
	}
	if len(ex.cluster.drainTimes) > 0 { // By the time that there is room, it may be too late for a drain.
		if o := ex.lastingObstacle(k, ex.cluster.lastDrainOutlastedFrom(k, ex.soonestRoom(k))); o.reason != "" {
			o.lasts = false
			return o
		}
	}
	if k.avoidsNodes() {
		for _, n := range ex.cluster.sortedNodes() {
			if k.avoids(n) && n.isIn(k.pool) && ex.cluster.fitsOn(k, n, false) {
				return obstacle{reason: model.AvoidingNodes, ask: k, node: n}
			}
		}
	}
	for _, ns := range k.nodeStateList {
		if k.fills(ns.node) && k.size.Fits(new(ex.cluster.roomFor(k, ns.node))) {
			return obstacle{reason: model.TasksPerNode, ask: k, node: ns.node}
		}
	}
	if len(need.parts) > 1 {
		var result attempt
		ex.placer.attempt(k, &result)
		ex.placer.undo(result.placed)
		if result.gaveUp {
			return obstacle{reason: model.NoRoom, ask: k, gaveUp: true}
		}
	}
	idle := ex.cluster.idle
	for _, n := range ex.cluster.restricted.Items() {
		if !n.ready {
			idle.Add(new(atLeastZero(n.idle)))
		}
	}
	if ex.cluster.restricted.Len() == 0 || !k.leastCost().Fits(&idle) {
		return obstacle{reason: model.NoRoom, ask: k}
	}
	nodes := slices.Values(ex.cluster.restricted.Items())
	if need.tasks > 1 {
		nodes = ex.cluster.nodesByID.All()
	}
	steps := []obstacle{{reason: model.NoRoom}, {reason: model.Reserved}, {reason: model.Held}, {reason: model.NodesUnavailable}}
	slots := make([][4]int, len(need.parts))
	for n := range nodes {
		rooms := [4]vector{ex.cluster.roomFor(k, n)}
		if n.ready && !n.drainsBy(k.outlasts) {
			usable := n.usable(scope)
			rooms[1], rooms[2] = minus(plus(rooms[0], &n.idle), &usable), n.idle
		}
		rooms[3] = n.idle
		for i, p := range need.parts {
			for step, before := 0, 0; step < len(rooms) && n.isIn(p.pool); step++ {
				fit := p.slotsIn(atLeastZero(rooms[step]))
				slots[i][step] += fit
				if fit > before && steps[step].node == nil {
					steps[step].node = n
				}
				before = fit
			}
		}
	}
	for step, o := range steps {
		enough := o.node != nil
		for i, p := range need.parts {
			enough = enough && slots[i][step] >= p.count
		}
		o.ask = k
		// A gang whose groups each have slots may still not pack.
		if enough && (step > 0 || len(need.parts) == 1 || ex.cluster.heldNodes.Len() == 0) {
			return o
		}
	}
	return obstacle{reason: model.NoRoom, ask: k}
}

// lastingObstacle finds what no wait can clear, though the nodes are large enough: a gang that cannot be
// packed, room that is reserved for others, or nodes that are to be drained by outlasts.
func (ex *explainer) lastingObstacle(k *ask, outlasts model.Time) obstacle {
	mixed := len(k.need().parts) > 1
	if !mixed && ex.tree.root.sliced.IsZero() && outlasts == 0 {
		return obstacle{}
	}
	nodes, scope := ex.cluster.sortedNodes(), k.app.leaf.scope
	cannotFit := func(room func(*node) vector) bool {
		rooms, slots := make([]vector, len(nodes)), 0
		for i, n := range nodes {
			rooms[i] = room(n)
			slots += k.need().slotsOn(n, rooms[i])
		}
		return slots < k.need().tasks || mixed && pack(ex.cluster.hardestFirst(k.app), nodes, rooms).Outcome == packing.Impossible
	}
	untilDrained := func(n *node) vector {
		if n.drainsBy(outlasts) {
			return vector{}
		}
		return n.usableWhenEmpty(scope)
	}
	switch {
	case !cannotFit(untilDrained):
		return obstacle{}
	case outlasts != 0 && !cannotFit(func(n *node) vector { return n.usableWhenEmpty(scope) }):
		at := slices.IndexFunc(nodes, func(n *node) bool { return n.drainsBy(outlasts) && n.couldHost(k.need(), scope) })
		return obstacle{reason: model.NodesUnavailable, ask: k, node: nodes[at], lasts: true}
	case cannotFit(func(n *node) vector { return n.Capacity }):
		return obstacle{reason: model.NeverFits, ask: k}
	}
	at := slices.IndexFunc(nodes, func(n *node) bool {
		return k.need().slotsOn(n, n.Capacity) > k.need().slotsOn(n, n.usableWhenEmpty(scope))
	})
	if at < 0 {
		at = slices.IndexFunc(nodes, func(n *node) bool { return n.usableWhenEmpty(scope) != n.Capacity })
	}
	return obstacle{reason: model.Reserved, ask: k, node: nodes[at], lasts: true}
}
