package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// holdPlanner keeps room for large work as it comes free, and lends that room out.
type holdPlanner struct {
	*env
	cluster  *cluster
	tree     *queueTree
	backlog  *backlog
	promises *promiseSet
	placer   *placer
	apps     *appSet
}

// nodesPerWork is how many nodes are looked over in one unit of work.
const nodesPerWork = 8

// hold is the record of a unit that keeps nodes for itself.
type hold struct {
	// The youngest app and container that there were when it was taken.
	lastApp       model.AppID
	lastContainer uint64
	// After patience, the holder looks at whether other nodes would have served it better.
	checked  model.Time
	patience time.Duration
}

func (hp *holdPlanner) mostHeldNodes() int {
	return int(hp.config.Holds.Max.Of(float64(hp.cluster.nodesByID.Len())) + 1e-9)
}

// uncovered returns how many of the unit's waiting containers have no promise.
func (k *ask) uncovered() (containers int) {
	for _, member := range k.unit() {
		containers += member.pending - member.claims - member.holds
	}
	return containers
}

// couldHost reports whether some container of the unit would fit on the node if it were empty.
func (n *node) couldHost(need *need, scope *queue) bool {
	return need.slotsOn(n, n.usableWhenEmpty(scope)) > 0
}

// needsOnlyRoom reports whether the unit would start on any nodes that had room for it.
func (hp *holdPlanner) needsOnlyRoom(k *ask) bool {
	if hp.cluster.waitsForLocality(k) || k.binding().binds() {
		return false
	}
	most := k.cost
	if k.app.gang {
		most = vector{}
		for _, member := range k.unit() {
			most.AddTimes(&member.cost, member.pending)
		}
	}
	for u := k.app.userUsage; u != nil && k.costVaries(); u = u.parent {
		q := u.queue
		if q.overMax(plus(*q.Allocated(), &q.reserved), &most).binds() ||
			u.overUserMax(*u.Allocated(), &most, u.AllocatedContainers()+k.need().tasks).binds() {
			return false
		}
	}
	return true
}

// revokeStaleHolds takes back the holds that could not be taken now.
func (hp *holdPlanner) revokeStaleHolds() {
	for i, k := range slices.Backward(slices.Clone(hp.promises.holders)) {
		overCap := hp.cluster.heldNodes.Len() > hp.mostHeldNodes() && i > 0
		if overCap || !hp.config.Holds.Enabled || k.requestGroup == nil || !hp.needsOnlyRoom(k) || !hp.holdStands(k) {
			hp.promises.revokeAll(k, held)
		}
	}
}

func (hp *holdPlanner) holdStands(leader *ask) bool {
	scope := leader.app.leaf.scope
	higherPriorityAsk := hp.higherPriorityAsk(leader)
	for _, k := range leader.unit() {
		for _, ns := range k.nodeStateList {
			n := ns.node
			if ns.holds == 0 {
				continue
			}
			if most := n.usableWhenEmpty(scope); !n.ready || !n.isIn(k.pool) || !n.held.Fits(&most) ||
				higherPriorityAsk != nil && n.couldHost(higherPriorityAsk.need(), scope) {
				return false
			}
		}
	}
	return true
}

// higherPriorityAsk returns an ask of higher priority that has come to the holder's leaf since it took its
// hold, and is waiting for room itself.
func (hp *holdPlanner) higherPriorityAsk(holder *ask) *ask {
	leaf := holder.app.leaf
	priority := func(a *app) int32 { return hp.tree.appRank(a, a.Allocated()).Priority } // The policy may ignore it.
	for rg := range leaf.requestGroups.All() {
		k := rg.first()
		if priority(k.app) > priority(holder.app) && k.app.id > holder.hold.lastApp &&
			k.uncovered() > 0 && hp.needsOnlyRoom(k) {
			return k
		}
	}
	return nil
}

// takeHolds goes through the waiting work in the order of service. An ask is first in line for
// the nodes that no ask before it is still waiting for, and may hold those once it has waited long
// enough.
func (hp *holdPlanner) takeHolds(budget int) (work int) {
	if !hp.config.Holds.Enabled || hp.cluster.missing > 0 {
		return 0
	}
	hp.reconsiderHolds()
	var requestGroups []*requestGroup
	for _, leaf := range hp.tree.waitingLeaves() {
		requestGroups = slices.AppendSeq(requestGroups, leaf.requestGroups.All())
	}
	front := frontLine{seen: map[*class]bool{}}
	for _, rg := range requestGroups {
		if rg.asks.Len() == 0 || front.seen[rg.class] || !hp.needsOnlyRoom(rg.first()) {
			continue
		}
		// An ask that takes a hold leaves for a request group of its own.
		var place ordered.Rank
		for k := rg.first(); k != nil; k = rg.asks.After(place) {
			place = k.place.Rank()
			waits := k.uncovered() > 0
			if waits && hp.mayHoldMore(k) && hp.waited(k.servedAt, hp.config.Holds.After) {
				nodes := front.nodes(hp.cluster.sortedNodes())
				if len(nodes) == 0 {
					return work
				}
				uncovered := k.uncovered()
				waits, work = hp.holdFor(k, nodes), work+len(nodes)/nodesPerWork
				if work >= budget && k.uncovered() < uncovered {
					return work // A new hold brings a new cycle, which goes on from here.
				}
			}
			if waits {
				front.seen[rg.class], front.ahead = true, append(front.ahead, rg.classKey)
				break
			}
		}
	}
	return work
}

// mayHoldMore is false once the cap is reached. The oldest hold may pass it, by one node or by one
// gang.
func (hp *holdPlanner) mayHoldMore(k *ask) bool {
	return len(hp.promises.holders) == 0 || hp.cluster.heldNodes.Len() < hp.mostHeldNodes() && (!k.app.gang || !k.isHolder)
}

// frontLine tracks the nodes that nobody seen so far is waiting for. It looks at the nodes only
// when some ask is ready to hold one.
type frontLine struct {
	seen   map[*class]bool
	ahead  []classKey
	open   []*node
	listed bool
}

func (f *frontLine) nodes(all []*node) []*node {
	if !f.listed {
		f.listed, f.open = true, slices.Clone(all)
	}
	if len(f.ahead) > 0 {
		f.open = slices.DeleteFunc(f.open, func(n *node) bool {
			return slices.ContainsFunc(f.ahead, func(c classKey) bool { return n.couldHost(c.need, c.scope) })
		})
		f.ahead = nil
	}
	return f.open
}

// holdFor holds what it can for the ask among the given nodes, and reports whether the ask still
// waits for them.
func (hp *holdPlanner) holdFor(k *ask, nodes []*node) (waits bool) {
	scope := k.app.leaf.scope
	vacancies := hp.vacancies(k, nodes, func(n *node) vector { return n.usableWhenEmpty(scope) })
	allowance := hp.mostHeldNodes() - hp.cluster.heldNodes.Len()
	if !k.app.gang {
		if len(hp.promises.holders) == 0 {
			allowance = max(allowance, 1)
		}
		var placements []placement
		for _, v := range vacancies {
			if len(placements) < min(allowance, k.uncovered()) && v.node.held.IsZero() {
				placements = append(placements, placement{k, v.node})
			}
		}
		hp.keep(k, placements)
		return k.uncovered() > 0
	}
	placements, used := hp.packGang(k.app, vacancies)
	taken := slices.ContainsFunc(used, func(n *node) bool { return !n.held.IsZero() })
	if taken || len(hp.promises.holders) > 0 && len(used) > allowance {
		return true
	}
	hp.keep(k, placements)
	return false
}

// vacancy is a node that a hold could go on, with its room now and when it has emptied.
type vacancy struct {
	node      *node
	now, then vector
	shortfall float64
}

// vacancies returns the nodes that are worth holding for the unit, the nearest to fitting first.
func (hp *holdPlanner) vacancies(k *ask, nodes []*node, whenEmptied func(*node) vector) (vacancies []*vacancy) {
	need, largest := k.need(), k
	if k.app.gang {
		largest = hp.cluster.largestFirst(k.app)[0]
	}
	for _, n := range nodes {
		if !n.ready || need.tasks == 1 && !n.gainsFromHold(&k.cost) {
			continue
		}
		v := vacancy{node: n, now: atLeastZero(minus(n.usable(k.app.leaf.scope), &n.Claimed)), then: whenEmptied(n)}
		if need.slotsOn(n, v.then) == 0 {
			continue
		}
		for kind, wanted := range largest.cost {
			if wanted > v.now[kind] {
				v.shortfall = max(v.shortfall, float64(wanted-v.now[kind])/float64(wanted))
			}
		}
		vacancies = append(vacancies, &v)
	}
	slices.SortStableFunc(vacancies, func(x, y *vacancy) int {
		return cmp.Or(
			compareBools(!x.node.held.IsZero(), !y.node.held.IsZero()),
			cmp.Compare(x.node.Tier(), y.node.Tier()),
			cmp.Compare(x.shortfall, y.shortfall),
			cmp.Compare(len(x.node.containers), len(y.node.containers)),
		)
	})
	return vacancies
}

// gainsFromHold is false if the end of any one container on the node makes room for cost. The ask
// then gets its turn in policy order, and a hold would only let it go out of turn.
func (n *node) gainsFromHold(cost *vector) bool {
	if len(n.containers) == 0 {
		return false
	}
	if !n.smallestKnown {
		n.smallest, n.smallestKnown = n.containers[0].ask.size, true
		for _, c := range n.containers {
			n.smallest.LowerTo(&c.ask.size)
		}
	}
	return !cost.Fits(&n.smallest)
}

// packGang finds a slot for every waiting task of a gang, or none: slots that are free now first.
func (hp *holdPlanner) packGang(a *app, vacancies []*vacancy) (placements []placement, used []*node) {
	inUse := map[*node]bool{}
	for _, k := range hp.cluster.largestFirst(a) {
		left := k.pending
		hasExecutor := map[*node]bool{}
		for _, onlyFree := range []bool{true, false} {
			for _, v := range vacancies {
				if n := v.node; !n.isIn(k.pool) || onlyFree && !n.held.IsZero() {
					continue
				}
				for ; left > 0; left-- {
					cost := &k.cost
					if hasExecutor[v.node] {
						cost = &k.size
					}
					if !cost.Fits(&v.then) || onlyFree && !cost.Fits(&v.now) {
						break
					}
					v.then.Sub(cost)
					v.now = atLeastZero(minus(v.now, cost))
					placements, hasExecutor[v.node] = append(placements, placement{k, v.node}), true
					if !inUse[v.node] {
						used, inUse[v.node] = append(used, v.node), true
					}
				}
			}
		}
		if left > 0 {
			return nil, nil
		}
	}
	return placements, used
}

// keep turns slots into holds.
func (hp *holdPlanner) keep(leader *ask, placements []placement) {
	if len(placements) == 0 {
		return
	}
	if !leader.isHolder {
		leader.isHolder, leader.hold = true, hold{lastApp: hp.apps.lastApp, lastContainer: hp.apps.lastSerial, checked: hp.now, patience: max(hp.config.Holds.After, time.Second)}
		hp.promises.holders = append(hp.promises.holders, leader)
	}
	for _, kept := range placements {
		hp.promises.addPromise(kept.ask, kept.node, held, 1)
	}
	hp.promises.promisesChanged(leader)
}

// reconsiderHolds moves one hold that waits on containers which may never end to nodes that have
// turned over since it was taken: had it held those, it would have started.
func (hp *holdPlanner) reconsiderHolds() {
	for _, k := range hp.promises.holders {
		h := &k.hold
		// Only grants show turnover, and each brings a cycle, so there is no need to wake for this.
		if hp.apps.lastSerial == h.lastContainer || hp.now < h.checked.Add(h.patience) {
			continue
		}
		h.checked = hp.now
		if placements := hp.betterPlacements(k); len(placements) > 0 {
			for _, member := range k.unit() {
				hp.promises.revokeSome(member, held, len(placements))
			}
			h.lastContainer, h.patience = hp.apps.lastSerial, 2*min(h.patience, math.MaxInt64/4)
			hp.keep(k, placements)
		}
		return
	}
}

func (hp *holdPlanner) betterPlacements(k *ask) []placement {
	ownsHold := func(ns *askNodeState) bool { return ns.holds > 0 && ns.ask.leader() == k }
	var nodes []*node
	own := 0
	for n := range hp.cluster.nodesByID.All() {
		if n.held.IsZero() {
			nodes = append(nodes, n)
		} else if k.app.gang && slices.ContainsFunc(n.askStates, ownsHold) {
			nodes, own = append(nodes, n), own+1
		}
	}
	vacancies := hp.vacancies(k, nodes, func(n *node) vector {
		room := n.usableWhenEmpty(k.app.leaf.scope)
		for _, c := range n.containers {
			if c.id.Serial <= k.hold.lastContainer {
				room.Sub(&c.ask.cost)
			}
		}
		return atLeastZero(room)
	})
	if len(vacancies) == 0 {
		return nil
	}
	if !k.app.gang {
		return []placement{{k, vacancies[0].node}}
	}
	placements, used := hp.packGang(k.app, vacancies)
	if len(hp.promises.holders) > 1 && hp.cluster.heldNodes.Len()-own+len(used) > hp.mostHeldNodes() {
		return nil
	}
	return placements
}
