package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
)

// promiseSet has the claims and the holds: room on a node that is kept for one ask.
type promiseSet struct {
	*env
	cluster *cluster
	backlog *backlog

	claimants ordered.Set[*askNodeState]
	// holders has the oldest hold first.
	holders []*ask
}

// promise is a kind of right to a node's room.
type promise uint8

const (
	noPromise promise = iota
	// claimed room is free, or will be once the marked containers have gone.
	claimed
	// held room is kept as it comes free by itself.
	held
)

// askNodeState is what sets one node apart from the rest for one ask: the ask's executor runs there,
// or room there is promised to it.
type askNodeState struct {
	ask  *ask
	node *node

	// tasks counts the containers that share the executor or a tasksPerNode, and markedTasks those that will go.
	tasks, markedTasks int
	draws              []draw
	claims, holds      int

	// What sync last entered for it on the node and in the ledger. Marked is the executor, once
	// all its tasks are.
	stated metrics.Preemption
	held   vector

	candidate         ordered.Entry[candidateRank, *askNodeState]
	nodeSlot, askSlot int
}

// askNodes has an ask's state on each node that it has one on.
type askNodes struct {
	claims, holds int
	// nodeStateList has them in an order that is the same in every run.
	nodeStateList []*askNodeState
	executors     int
	nodeStates    map[*node]*askNodeState
	// candidates are the nodes that may have room, so that the rest need not be looked at.
	candidates ordered.Tree[candidateRank, *askNodeState]
}

// candidateRank puts promised room first: left unused, it would have been kept from others for nothing.
type candidateRank struct {
	promised bool
	node     uint64
}

func (p candidateRank) Less(other candidateRank) bool {
	if p.promised != other.promised {
		return p.promised
	}
	return p.node < other.node
}

// stateOn returns the ask's state on a node, making it if need be. It lasts until sync
// finds it empty.
func (k *ask) stateOn(n *node) *askNodeState {
	ns := k.nodeStates[n]
	if ns == nil {
		ns = &askNodeState{ask: k, node: n, nodeSlot: len(n.askStates), askSlot: len(k.nodeStateList)}
		if k.nodeStates == nil {
			k.nodeStates = map[*node]*askNodeState{}
		}
		k.nodeStates[n], ns.candidate.Value = ns, ns
		k.nodeStateList = append(k.nodeStateList, ns)
		n.askStates = append(n.askStates, ns)
	}
	return ns
}

func (ns *askNodeState) promise(kind promise, slots int) {
	ns.ask.app.promised += slots
	if kind == claimed {
		ns.claims += slots
		ns.ask.claims += slots
	} else {
		ns.holds += slots
		ns.ask.holds += slots
	}
}

// redeem uses up one promised slot, if there is one.
func (ns *askNodeState) redeem() promise {
	kind := claimed
	if ns.claims == 0 {
		kind = held
		if ns.holds == 0 {
			return noPromise
		}
	}
	ns.promise(kind, -1)
	return kind
}

// sync brings the node and the ledger into step with the state's counts.
func (pm *promiseSet) sync(ns *askNodeState) {
	k, n := ns.ask, ns.node
	now, held := metrics.Preemption{Claims: ns.claims, Claimed: times(&k.size, ns.claims)}, times(&k.size, ns.holds)
	if ns.tasks == ns.markedTasks {
		switch {
		case ns.claims > 0:
			now.Claimed.Add(&k.executor)
		case ns.holds > 0:
			held.Add(&k.executor)
		}
		if ns.tasks > 0 {
			now.Marked = k.executor
		}
	}
	if now != ns.stated || held != ns.held {
		change := now
		change.Add(&ns.stated, -1)
		n.Add(&change, 1)
		n.held = plus(minus(n.held, &ns.held), &held)
		ns.stated, ns.held = now, held
		k.app.AddPreemption(change)
		pm.claimants.Put(ns, ns.claims > 0)
		pm.cluster.heldNodes.Put(n, !n.held.IsZero())
		pm.cluster.trackRestricted(n)
		pm.cluster.roomChanged(n)
	}
	if ns.tasks+ns.claims+ns.holds > 0 {
		ns.list()
	} else if k.nodeStates[n] == ns {
		k.candidates.Remove(&ns.candidate)
		delete(k.nodeStates, n)
		ordered.SwapOut(&k.nodeStateList, ns.askSlot).askSlot = ns.askSlot
		ordered.SwapOut(&n.askStates, ns.nodeSlot).nodeSlot = ns.nodeSlot
	}
}

func (ns *askNodeState) list() {
	ns.ask.candidates.Put(&ns.candidate, candidateRank{ns.claims+ns.holds > 0, ns.node.Serial})
}

func (k *ask) listCandidates() {
	for _, ns := range k.nodeStateList {
		ns.list()
	}
}

// revoke takes back promised slots. The caller tells the ask's request group, with promisesChanged.
func (pm *promiseSet) revoke(ns *askNodeState, kind promise, slots int) {
	if slots > 0 {
		ns.promise(kind, -slots)
		pm.sync(ns)
		pm.cluster.nodeChanged(ns.node)
		pm.backlog.relieveLimits(ns.ask.app)
	}
}

// revokeAll takes back every promise of one kind that the ask's unit has.
func (pm *promiseSet) revokeAll(k *ask, kind promise) {
	for _, member := range k.unit() {
		pm.revokeSome(member, kind, member.claims+member.holds)
	}
	pm.promisesChanged(k)
}

func (pm *promiseSet) revokeSome(k *ask, kind promise, slots int) {
	for i := len(k.nodeStateList) - 1; i >= 0 && slots > 0; i-- {
		ns := k.nodeStateList[i]
		taken := min(slots, ns.claims)
		if kind == held {
			taken = min(slots, ns.holds)
		}
		pm.revoke(ns, kind, taken)
		slots -= taken
	}
}

// trimPromises leaves the ask no more promises than it has waiting containers.
func (pm *promiseSet) trimPromises(k *ask) {
	if k.claims+k.holds > k.pending {
		pm.revokeSome(k, held, k.claims+k.holds-k.pending)
		pm.revokeSome(k, claimed, k.claims-k.pending)
	}
	pm.trackPromises(k)
}

func (pm *promiseSet) dropPromises(k *ask) {
	pm.revokeSome(k, held, k.holds)
	pm.revokeSome(k, claimed, k.claims)
	pm.trackPromises(k)
}

// trackPromises keeps the lists of those who have promises.
func (pm *promiseSet) trackPromises(k *ask) {
	leader := k.leader()
	if leader == nil || !leader.isHolder && !k.app.gang {
		return
	}
	if leader.isHolder && !slices.ContainsFunc(k.unit(), func(member *ask) bool { return member.holds > 0 }) {
		pm.holders = slices.DeleteFunc(pm.holders, func(holder *ask) bool { return holder == leader })
		leader.isHolder, leader.plannedFor, leader.planAgainAt = false, 0, 0
		leader.dropLimitHolds()
		leader.app.dropPlaces(func(holder AskID) bool { return holder == leader.id() })
		pm.backlog.relieveLimits(leader.app)
		pm.backlog.plansChanged()
	}
	if k.app.gang {
		pm.backlog.promisedGangs.Put(k.app, leader.isHolder || k.app.Claims() > 0)
	}
}

// promisesChanged moves the unit to the request group that its promises now call for, and has it tried.
func (pm *promiseSet) promisesChanged(k *ask) {
	pm.trackPromises(k)
	if leader := k.leader(); leader != nil {
		pm.backlog.regroup(leader)
		pm.backlog.retry(leader)
	}
	pm.requestCycle()
}

// addPromise promises the ask room on a node for so many containers, or with fewer than 0 takes it back.
func (pm *promiseSet) addPromise(k *ask, n *node, kind promise, slots int) {
	ns := k.stateOn(n)
	ns.promise(kind, slots)
	pm.sync(ns)
}

// hasClaimingMaster keeps a leaf's masters to one claim at a time, since each counts against
// maxMasterShare only once it runs.
func (pm *promiseSet) hasClaimingMaster(leaf *queue) bool {
	return leaf.Claims() > 0 && slices.ContainsFunc(pm.claimants.Items(), func(ns *askNodeState) bool { return ns.ask.master && ns.ask.app.leaf == leaf })
}
