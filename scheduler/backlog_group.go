package scheduler

import (
	"math"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// requestGroup is the asks of one leaf that share every verdict, in the order of the leaf's policy. Only
// its first ask is ever tried, and if that fails the request group is set aside whole.
type requestGroup struct {
	requestGroupKey
	leaf              *queue
	class             *class
	asks              ordered.List[ask]
	place, sizedPlace ordered.Place
	// foundNoRoom is for one that is found by size: only room that has come free since can suit it.
	foundNoRoom bool

	// retrying means that a solo ask may have room of its own, whatever its class says.
	retrying   bool
	parkedOn   *waitlist
	parkedSlot int
	userSlot   int
}

type requestGroupKey struct {
	classKey
	// userUsage is set where users have limits, or history.
	userUsage *userUsage
	// solo is set for an ask whose room differs from its class's, because of its executors, its
	// promises or the nodes that it waits for.
	solo *ask
}

func (rg *requestGroup) first() *ask { return rg.asks.First() }

// waitlist holds request groups that are not worth trying until one thing changes.
type waitlist []*requestGroup

func (bl *backlog) park(rg *requestGroup, on *waitlist) {
	rg.foundNoRoom = on == &bl.roomOffer.refusedBy // Elsewhere it misses the offers.
	rg.unpark()
	rg.parkedOn, rg.parkedSlot = on, len(*on)
	*on = append(*on, rg)
	bl.rerankRequestGroup(rg)
}

func (rg *requestGroup) unpark() {
	if rg.parkedOn != nil {
		ordered.SwapOut((*[]*requestGroup)(rg.parkedOn), rg.parkedSlot).parkedSlot = rg.parkedSlot
		rg.parkedOn = nil
	}
}

func (bl *backlog) wake(list *waitlist) {
	for len(*list) > 0 {
		rg := (*list)[len(*list)-1]
		rg.unpark()
		bl.rerankRequestGroup(rg)
	}
}

// retry has an ask tried again because of something that concerns it alone.
func (bl *backlog) retry(k *ask) {
	if k == nil || k.requestGroup == nil || k.requestGroup.solo == nil {
		return
	}
	k.requestGroup.retrying = true
	k.requestGroup.unpark()
	bl.rerankRequestGroup(k.requestGroup)
}

// rerankRequestGroup brings a request group's place in its leaf up to date.
func (bl *backlog) rerankRequestGroup(rg *requestGroup) {
	first := rg.asks.FirstRank()
	mask := rg.class.bit
	switch {
	case rg.parkedOn != nil:
		mask = classMask{}
	case rg.retrying || !rg.class.hasBit() && rg.solo != nil:
		mask.low |= alwaysOpen
	}
	rg.leaf.requestGroups.Put(rg, &rg.place, bl.tree.groupPlace(rg, first), mask)
	if rg.isSized() && rg.parkedOn == nil {
		rg.leaf.sizedGroups.Put(rg, &rg.sizedPlace, rg.place.Rank(), rg.leastNeeds())
	} else {
		rg.leaf.sizedGroups.Remove(rg, &rg.sizedPlace)
	}
	bl.tree.touch(rg.leaf)
}

// requestGroupKeyOf returns the request group that an ask belongs in, unless it is not to be tried at all.
func (bl *backlog) requestGroupKeyOf(k *ask) (key requestGroupKey, ok bool) {
	a, leaf := k.app, k.app.leaf
	if k.wanted == 0 || k.leader() != k || leaf.strict && leaf.head() != a && leaf.bypassApp != a || k.awaitsMaster() {
		return key, false
	}
	outlasts := bl.cluster.lastDrainOutlasted(k)
	key.classKey = classKey{need: k.need(), view: view{scope: leaf.scope, outlasts: outlasts}, starts: leaf.limitsApps && !a.hasRun(), master: k.master, holds: k.isHolder}
	if leaf.limitsUsers || leaf.sharesUsers || leaf.ranksUsers {
		key.userUsage = a.userUsage
	}
	for _, member := range k.unit() {
		member.outlasts = outlasts
		if len(member.nodeStateList) > 0 || member.avoidsNodes() || member.prefers && bl.cluster.reach(member) != anywhere {
			key.solo = k
		}
	}
	return key, true
}

func (k *ask) awaitsMaster() bool {
	master := k.app.master()
	return master != nil && master != k && master.pending > 0
}

// regroup puts an ask in its request group, at its place.
func (bl *backlog) regroup(k *ask) {
	key, ok := bl.requestGroupKeyOf(k)
	if k.requestGroup != nil && (!ok || k.requestGroup.requestGroupKey != key) {
		bl.leaveRequestGroup(k)
		if !ok {
			bl.plansChanged()
		}
	}
	if !ok {
		return
	}
	if k.requestGroup == nil {
		k.requestGroup = bl.useRequestGroup(k.app.leaf, key)
	}
	bl.rerankAsk(k, bl.tree.askRank(k, k.app.Allocated()))
}

func (bl *backlog) rerankAsk(k *ask, place ordered.Rank) {
	if k.app.alike != nil {
		bl.joinAlike(k)
		bl.rerankRequestGroup(k.requestGroup)
	} else if !k.place.Ranked() || place != k.place.Rank() {
		k.requestGroup.asks.Put(k, &k.place, place, ordered.None{})
		bl.rerankRequestGroup(k.requestGroup)
	}
}

func (bl *backlog) useRequestGroup(leaf *queue, key requestGroupKey) *requestGroup {
	if rg := leaf.requestGroupsByKey[key]; rg != nil {
		return rg
	}
	bl.plansInDoubt = true // Its class may be closed, so that it is never tried.
	rg := &requestGroup{requestGroupKey: key, leaf: leaf, class: bl.useClass(key.classKey), retrying: key.solo != nil}
	if leaf.requestGroupsByKey == nil {
		leaf.requestGroupsByKey = map[requestGroupKey]*requestGroup{}
	}
	leaf.requestGroupsByKey[key] = rg
	if rg.isSized() {
		bl.sizedGroups++
	}
	if u := key.userUsage; u != nil {
		rg.userSlot = len(u.requestGroups)
		u.requestGroups = append(u.requestGroups, rg)
	}
	return rg
}

func (bl *backlog) leaveRequestGroup(k *ask) {
	rg := k.requestGroup
	k.requestGroup = nil
	if k.app.alike != nil {
		bl.leaveAlike(k, rg)
	} else {
		rg.asks.Remove(k, &k.place)
	}
	if rg.asks.Len() > 0 {
		bl.rerankRequestGroup(rg)
		return
	}
	rg.unpark()
	rg.leaf.requestGroups.Remove(rg, &rg.place)
	if rg.isSized() {
		rg.leaf.sizedGroups.Remove(rg, &rg.sizedPlace)
		bl.sizedGroups--
	}
	delete(rg.leaf.requestGroupsByKey, rg.requestGroupKey)
	if rg.userUsage != nil {
		ordered.SwapOut(&rg.userUsage.requestGroups, rg.userSlot).userSlot = rg.userSlot
	}
	bl.releaseClass(rg.class)
	bl.tree.touch(rg.leaf)
}

// nextRequestGroup returns the request group to try next, or nil.
func (bl *backlog) nextRequestGroup() *requestGroup {
	next := bl.nextByMask()
	if bl.sizedGroups > 0 {
		if sized := bl.nextSized(); sized != nil && (next == nil || sized.comesBefore(next)) {
			return sized
		}
	}
	return next
}

// nextByMask goes straight down the tree: a queue is entered only if its mask shows a request group below
// that is open.
func (bl *backlog) nextByMask() *requestGroup {
	open := classMask{math.MaxUint64, math.MaxUint64}.without(bl.closed)
	q := bl.tree.root
	if !q.offered().overlaps(open) {
		return nil
	}
	for q.requestGroups.Len() == 0 {
		open = open.without(q.shut)
		q = firstOpen(&q.order, open)
	}
	return firstOpen(&q.requestGroups, open.without(q.shut))
}

func firstOpen[V any](r *ordered.Ranking[classMask, *classMask, V], open classMask) *V {
	if r.FirstSum().overlaps(open) {
		return r.First()
	}
	found, _ := r.Find(func(m *classMask) bool { return m.overlaps(open) }, nil)
	return found
}

// parkOnLimit sets a request group aside until something leaves the queue, or the user, whose limit binds.
func (bl *backlog) parkOnLimit(rg *requestGroup, binding limit) {
	rg.foundNoRoom = false
	switch q := binding.queue; {
	case rg.isSized() && !bl.mayFit(rg):
		bl.rerankRequestGroup(rg)
	case binding.userUsage != nil:
		bl.park(rg, &binding.userUsage.parked)
		bl.limitedUsers.Add(binding.userUsage)
	case rg.retrying || !rg.class.hasBit() || binding.setting == model.SettingMaxMasterShare: // That differs from leaf to leaf.
		bl.park(rg, &q.parked)
	default:
		q.shut = q.shut.with(rg.class.bit)
		rg.class.shutAt.Add(q)
		bl.tree.touch(rg.leaf)
	}
}

// relieveLimits wakes what may have been held back by something that the app has given up.
func (bl *backlog) relieveLimits(a *app) {
	for u := a.userUsage; u != nil && (a.leaf.limited || a.hasMaster); u = u.parent {
		u.queue.shut = classMask{}
		bl.wake(&u.queue.parked)
		bl.wake(&u.parked)
	}
	bl.wake(&bl.parked)
	if a.leaf.sharesUsers {
		bl.updateYield(a.userUsage)
	}
	bl.tree.touch(a.leaf)
}

// isOpen reports whether a request group is still to be tried.
func (bl *backlog) isOpen(rg *requestGroup) bool {
	if rg.parkedOn != nil || rg.retrying || !rg.class.hasBit() {
		return rg.parkedOn == nil && (!rg.isSized() || bl.mayFit(rg))
	}
	blocked := bl.closed
	for q := rg.leaf; q != nil; q = q.parent {
		blocked = blocked.with(q.shut)
	}
	return !blocked.overlaps(rg.class.bit)
}
