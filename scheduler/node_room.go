package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/nodeindex"
)

// view is how some work sees the nodes' room.
type view struct {
	// scope decides which reserved slices it may use.
	scope *queue
	// outlasts rules out the nodes that are to be drained by then.
	outlasts model.Time
	// lent counts held room as free.
	lent bool
}

func (k *ask) view(lent bool) view {
	return view{scope: k.app.leaf.scope, outlasts: k.outlasts, lent: lent}
}

// admits reports whether the ask may use the node at all, as things stand.
func (n *node) admits(k *ask) bool {
	return n.ready && n.isIn(k.pool) && !n.drainsBy(k.outlasts) && !k.avoids(n)
}

// kept returns the idle room that a node's holder needs: what will not come free by its planned start.
func (n *node) kept() vector { return atLeastZero(minus(n.held, &n.ending)) }

// pool is an index of the nodes that some ask may go on.
type pool = nodeindex.Pool[node, view]

func (n *node) isIn(p *pool) bool { return p.Contains(&n.Node) }

// isVisibleIn leaves only the nodes with a slice for it in the view of a scope.
func (n *node) isVisibleIn(v view) bool {
	return v.scope == nil || slices.ContainsFunc(n.slices, func(sl *slice) bool { return sl.serves(v.scope) })
}

// room returns what work may take on a node now. Own, if not nil, has promises that the work may use.
func (cl *cluster) room(n *node, v view, own *askNodeState) vector {
	if !n.ready || n.drainsBy(v.outlasts) {
		return vector{}
	}
	room := n.usable(v.scope)
	if n.isPromised() {
		// Others' claims are met from marked containers first, and only then from what is free.
		spare := n.future(v.scope)
		if own != nil {
			spare.Add(&own.stated.Claimed)
		}
		room.LowerTo(&spare)
		if claimScope := n.claimScope(); n.Claims > 0 && len(n.slices) > 0 && claimScope != v.scope {
			room.LowerTo(new(n.beyondClaims(v.scope, claimScope)))
		}
		if !v.lent && cl.config.Holds.Enabled && (own == nil || own.claims+own.holds == 0) {
			room.Sub(new(n.kept()))
		}
	}
	return atLeastZero(room)
}

// beyondClaims returns what a scope may take now that the claims of another do not count on. What is yet to
// come free in its own slices is no help, since it would be taking unreserved room meanwhile.
func (n *node) beyondClaims(scope, claimScope *queue) vector {
	room := atLeastZero(n.future(claimScope))
	for _, sl := range n.slices {
		if sl.serves(scope) && !sl.serves(claimScope) {
			room.Add(&sl.idle)
		}
	}
	return room
}

// roomFor returns what the ask may take on a node now.
func (cl *cluster) roomFor(k *ask, n *node) vector {
	return cl.room(n, k.view(false), k.nodeStates[n])
}

// future returns what will be unclaimed on a node once its marked containers have gone.
func (n *node) future(scope *queue) vector {
	future := minus(plus(n.usable(scope), &n.Marked), &n.Claimed)
	if len(n.slices) == 0 || n.Marked.IsZero() {
		return future
	}
	for _, c := range n.containers {
		if c.marked {
			future = withoutForeign(future, c.draws, scope)
		}
	}
	for _, ns := range n.askStates {
		if !ns.stated.Marked.IsZero() {
			future = withoutForeign(future, ns.draws, scope)
		}
	}
	return future
}

func (n *node) isPromised() bool { return len(n.askStates) > 0 && (n.Claims > 0 || !n.held.IsZero()) }

// roomChanged keeps the index, and the cluster's total of idle room, in step with a node.
func (cl *cluster) roomChanged(n *node) {
	cl.index.Changed(&n.Node)
	for k, idle := range n.idle[:cl.width] {
		if idle < 0 || !n.ready {
			idle = 0
		}
		cl.idle[k], n.counted[k] = cl.idle[k]+idle-n.counted[k], idle
	}
}

// costOn returns the room that one more container needs on a node. An executor whose tasks are
// all marked is as good as gone, since its room may be claimed.
func (k *ask) costOn(n *node) *vector {
	if ns := k.nodeStates[n]; ns != nil && ns.tasks > ns.markedTasks {
		return &k.size
	}
	return &k.cost
}

func (cl *cluster) fitsOn(k *ask, n *node, lent bool) bool {
	room := cl.room(n, k.view(lent), k.nodeStates[n])
	return k.costOn(n).Fits(&room) && !k.fills(n)
}

// fills reports whether the ask has as many tasks on a node as it may.
func (k *ask) fills(n *node) bool {
	return k.perNode > 0 && k.nodeStates[n] != nil && k.nodeStates[n].tasks >= k.perNode
}

// willFill is fills, once its claims there have been granted.
func (k *ask) willFill(n *node) bool {
	return k.perNode > 0 && k.nodeStates[n] != nil && k.nodeStates[n].tasks+k.nodeStates[n].claims >= k.perNode
}
