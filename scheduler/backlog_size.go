package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
)

// Only so many classes have a bit. The request groups of the rest are found by size: they are in a second
// set of orderings, in which every subtree knows the least that any group in it needs. So room that comes
// free wakes none of them, and a search passes over all that are too large for it.

// sizeOrder is a queue's part of those orderings.
type sizeOrder struct {
	sizedGroups   ordered.Ranking[leastNeeds, *leastNeeds, requestGroup]
	sizedChildren ordered.Ranking[leastNeeds, *leastNeeds, queue]
	sizedPlace    ordered.Place
	// refusals counts a leaf's request groups that have been tried for the latest offer, and did not fit.
	refusals int
}

// least is the least of each kind in some vectors. It is kept upside down, so that its zero value is more
// than anything.
type least vector

func leastOf(v *vector) (l least) {
	for k := range l {
		l[k] = math.MaxInt64 - v[k]
	}
	return l
}

func (l *least) fits(room *vector) bool {
	for k := range l {
		if l[k] == 0 || math.MaxInt64-l[k] > room[k] {
			return false
		}
	}
	return true
}

// leastNeeds sums up request groups.
type leastNeeds struct {
	// untried is for those that may fit on any node. The rest have found no room, and need a node that has
	// gained enough for a task, and enough in the cluster for their total.
	untried, task, total least
}

func (n *leastNeeds) Absorb(other *leastNeeds) {
	(*vector)(&n.untried).RaiseTo((*vector)(&other.untried))
	(*vector)(&n.task).RaiseTo((*vector)(&other.task))
	(*vector)(&n.total).RaiseTo((*vector)(&other.total))
}

func (n *leastNeeds) Covers(other *leastNeeds) bool {
	both := *n
	both.Absorb(other)
	return both == *n
}

// roomBounds are upper bounds on the room that a sized request group could have.
type roomBounds struct {
	// onNode is the most on any node that has gained room, and underMax is inCluster within each max.
	onNode, inCluster, underMax vector
}

func (b *roomBounds) admit(n *leastNeeds) bool {
	return n.untried.fits(&b.underMax) || n.task.fits(&b.onNode) && n.total.fits(&b.inCluster)
}

func (b roomBounds) within(q *queue) *roomBounds {
	if q.refusals >= mostRefusals {
		b.onNode = vector{}
	}
	if q.Spec.Max.IsSet() {
		b.underMax.LowerTo(new(atLeastZero(minus(minus(q.Limit, q.Allocated()), new(q.limitHold.kept())))))
	}
	return &b
}

// roomOffer is the room that has come free since the sized request groups last had their turn.
type roomOffer struct {
	nodes []*node
	// most is the most that any of the nodes has, and unheld what is idle in the cluster and not held.
	// Grants may have lowered either since.
	most, unheld vector
	unheldKnown  bool
	// most was last measured after so many changes, with so much idle.
	measuredAt   uint64
	measuredIdle vector
	// refusedBy has the request groups that its bounds let through, and that did not fit.
	refusedBy waitlist
	// refusers are their leaves. An offer goes only so far into each, unless it is a full one.
	refusers  ordered.Set[*queue]
	isFull    bool
	fullOffer *timer
}

func (rg *requestGroup) isSized() bool { return !rg.class.hasBit() && rg.solo == nil }

func (rg *requestGroup) leastNeeds() (n leastNeeds) {
	if !rg.foundNoRoom {
		return leastNeeds{untried: leastOf(&rg.need.total)}
	}
	return leastNeeds{task: leastOf(&rg.need.smallest), total: leastOf(&rg.need.total)}
}

func (q *queue) leastNeeds() leastNeeds {
	needs := q.sizedGroups.Sum()
	needs.Absorb(new(q.sizedChildren.Sum()))
	return needs
}

func (q *queue) hasSized() bool { return q.sizedGroups.Len()+q.sizedChildren.Len() > 0 }

// offer tells the sized request groups of nodes that may have gained room.
func (bl *backlog) offer(nodes []*node) {
	o := &bl.roomOffer
	o.unheldKnown = false
	for _, leaf := range o.refusers.Items() {
		leaf.refusals = 0
	}
	o.refusers = ordered.Set[*queue]{}
	if bl.sizedGroups == 0 {
		o.nodes, o.most, o.isFull = nil, vector{}, false
		return
	}
	bl.wake(&o.refusedBy)
	o.nodes = append(o.nodes, nodes...)
	o.most.RaiseTo(new(bl.cluster.mostRoomOf(nodes)))
}

func (cl *cluster) mostRoomOf(nodes []*node) (most vector) {
	for _, n := range nodes {
		most.RaiseTo(new(cl.roomInAnyView(n)))
	}
	return most
}

func (cl *cluster) roomInAnyView(n *node) vector {
	if n.ready && len(n.slices) > 0 {
		return atLeastZero(n.idle)
	}
	return cl.room(n, view{}, nil)
}

func (bl *backlog) roomBounds() *roomBounds {
	o, cl := &bl.roomOffer, bl.cluster
	if !o.unheldKnown {
		o.unheld, o.unheldKnown = cl.idle, true
		for _, n := range cl.heldNodes.Items() {
			o.unheld = plus(minus(o.unheld, &n.counted), new(cl.roomInAnyView(n)))
		}
	}
	o.unheld.LowerTo(&cl.idle)
	return &roomBounds{o.most, o.unheld, o.unheld}
}

// nextSized returns the first sized request group that may fit, or nil.
func (bl *backlog) nextSized() *requestGroup {
	rg := bl.tree.root.firstSized(bl.roomBounds())
	if rg == nil {
		o := &bl.roomOffer
		o.nodes, o.most, o.isFull = o.nodes[:0], vector{}, false
	}
	return rg
}

func (q *queue) firstSized(above *roomBounds) (rg *requestGroup) {
	bounds := above.within(q)
	if q.sizedGroups.Len() > 0 {
		rg, _ = q.sizedGroups.Find(bounds.admit, nil)
		return rg
	}
	q.sizedChildren.Find(bounds.admit, func(child *queue) bool {
		rg = child.firstSized(bounds)
		return rg != nil
	})
	return rg
}

func (bl *backlog) mayFit(rg *requestGroup) bool {
	bounds := bl.roomBounds()
	for q := range rg.leaf.upwards() {
		bounds = bounds.within(q)
	}
	return bounds.admit(new(rg.leastNeeds()))
}

// setAsideSized follows an attempt that found no room. The offer has probably been used up, so it is
// measured again, which spares the rest an attempt each.
func (bl *backlog) setAsideSized(rg *requestGroup) {
	o := &bl.roomOffer
	rg.foundNoRoom = true
	if bl.changes != o.measuredAt || bl.cluster.idle != o.measuredIdle {
		o.nodes = slices.DeleteFunc(o.nodes, func(n *node) bool { return !bl.shapes.smallest().Fits(&n.counted) })
		o.most, o.measuredAt, o.measuredIdle = bl.cluster.mostRoomOf(o.nodes), bl.changes, bl.cluster.idle
	}
	if bl.mayFit(rg) {
		bl.park(rg, &o.refusedBy)
		bl.countRefusal(rg.leaf)
	} else {
		bl.rerankRequestGroup(rg)
	}
}

// mostRefusals is how far an offer goes into a leaf.
const mostRefusals = 50

// countRefusal keeps a leaf with thousands of gangs from having them all tried whenever a task ends. Those
// that it passes over are offered all the nodes a little later.
func (bl *backlog) countRefusal(leaf *queue) {
	const restPerGroup, longestRest = 10 * time.Millisecond, time.Minute
	o := &bl.roomOffer
	if o.isFull {
		return
	}
	o.refusers.Add(leaf)
	leaf.refusals++
	if leaf.refusals == mostRefusals && dueAt(o.fullOffer) == 0 {
		bl.arm(&o.fullOffer, bl.now.Add(min(time.Duration(leaf.requestGroups.Len())*restPerGroup, longestRest)), func() {
			o.isFull = true
			bl.offer(bl.cluster.sortedNodes())
		})
	}
}

// comesBefore reports whether a request group is before another in the order of service.
func (rg *requestGroup) comesBefore(other *requestGroup) bool {
	if rg.leaf == other.leaf {
		return rg.place.Rank().Less(other.place.Rank())
	}
	own, others := rg.leaf, other.leaf
	for !own.parent.contains(others) {
		own = own.parent
	}
	for others.parent != own.parent {
		others = others.parent
	}
	return own.place.Rank().Less(others.place.Rank())
}
