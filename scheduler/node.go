package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/nodeindex"
)

// cluster has the nodes, and knows what room they have.
type cluster struct {
	*env

	// nodes includes absent ones whose reservations or drain must be remembered.
	nodes     map[model.NodeID]*node
	nodesByID ordered.Tree[model.NodeID, *node]
	// sorted is nodesByID as a list, which is far quicker to walk, or nil if that has changed.
	sorted    []*node
	index     *nodeindex.Index[node, view]
	lastNode  uint64
	lastSlice SliceID
	// missing counts the nodes that have yet to report after a restart.
	missing int

	// registered is the capacity of all nodes. inService, which is what queues share, has only what
	// still runs on those that are draining or unhealthy. total is inService as of the last refresh.
	registered, inService vector
	total                 portion
	// idle is what is free on ready nodes, reserved and promised room included.
	idle         vector
	clusterMoved bool

	// freed lists the nodes that may have gained room since the last refresh.
	freed []*node
	// freedWithMarks has those whose marks may no longer all be needed.
	freedWithMarks ordered.Set[*node]
	// restricted has the nodes whose room is less than what is free on them, and heldNodes those with holds.
	restricted, heldNodes ordered.Set[*node]

	// toBeDrained has the nodes with a planned drain, and drainTimes their times in order.
	toBeDrained ordered.Set[*node]
	drainTimes  []model.Time
	drainsMoved bool
	// avoidedBy counts, for each node, the apps that have stopped using it.
	avoidedBy map[model.NodeID]int
}

func newCluster(e *env) *cluster {
	cl := &cluster{env: e, nodes: map[model.NodeID]*node{}, avoidedBy: map[model.NodeID]int{}}
	cl.index = nodeindex.New(func(n *node, v view) vector { return cl.room(n, v, nil) }, (*node).isVisibleIn)
	return cl
}

type node struct {
	nodeindex.Node[node, view]
	nodeTransient
	present, draining, ready bool
	freed                    bool
	containers               []*container
	slices                   []*slice
	// idle is negative on a node that came back smaller than its containers.
	idle vector
	// These are what the node last added to the cluster's idle, and to its inService.
	counted, inService vector
	askStates          []*askNodeState

	metrics.Preemption
	held vector

	// drainAt is when its containers are killed, or 0.
	drainAt                  model.Time
	drainReason              string
	drainTimer, backoffTimer *timer
	// uncountedSince, unless 0, is since when its containers have added no resource-seconds.
	uncountedSince model.Time

	listed ordered.Entry[model.NodeID, *node]
}

// nodeTransient is what a node must tell again after a restart, and what is planned for it.
type nodeTransient struct {
	connected, missing bool
	problem            string
	// rejections counts the pauses since a container last started here.
	rejections    int
	lastRejection string
	// If it is held, its holder is to start at plannedStart, and by then ending is to have come free.
	plannedStart model.Time
	ending       vector
}

func (n *node) state() (model.NodeState, string) {
	switch {
	case n.missing:
		return model.NodeDisconnected, "it has not reported since the manager started"
	case !n.connected:
		return model.NodeDisconnected, "its stream to the manager is down"
	case n.problem != "":
		return model.NodeUnhealthy, n.problem
	case n.draining && len(n.containers) > 0:
		return model.NodeDraining, ""
	case n.draining:
		return model.NodeDrained, ""
	case n.backoffTimer != nil && n.backoffTimer.Linked():
		return model.NodeBackingOff, n.lastRejection
	}
	return model.NodeReady, ""
}

func (cl *cluster) newNode(id model.NodeID) *node {
	cl.lastNode++
	n := &node{}
	n.Owner, n.Serial, n.listed.Value, cl.nodes[id] = n, cl.lastNode, n, n
	return n
}

func (cl *cluster) register(n *node) {
	n.present, cl.clusterMoved, cl.sorted = true, true, nil
	cl.registered.Add(&n.Capacity)
	cl.nodesByID.Put(&n.listed, n.Spec.ID)
	cl.countSlices(n, 1)
	cl.index.Add(&n.Node)
}

func (cl *cluster) unregister(n *node) {
	n.present, cl.clusterMoved, cl.sorted = false, true, nil
	cl.registered.Sub(&n.Capacity)
	cl.nodesByID.Remove(&n.listed)
	cl.countSlices(n, -1)
	cl.index.Remove(&n.Node)
	cl.updateNode(n)
}

func (cl *cluster) sortedNodes() []*node {
	if cl.sorted == nil {
		cl.sorted = slices.AppendSeq(make([]*node, 0, cl.nodesByID.Len()), cl.nodesByID.All())
	}
	return cl.sorted
}

// updateNode follows a change in whether a node takes work.
func (cl *cluster) updateNode(n *node) {
	state, _ := n.state()
	n.ready = n.present && state == model.NodeReady
	var inService vector
	if n.present {
		inService = n.Capacity
		if n.draining || n.problem != "" {
			inService.Sub(new(atLeastZero(n.idle)))
		}
	}
	if inService != n.inService {
		cl.inService = plus(minus(cl.inService, &n.inService), &inService)
		n.inService, cl.clusterMoved = inService, true
	}
	n.doubtPlan()
	cl.trackRestricted(n)
	cl.nodeChanged(n)
}

func (cl *cluster) trackRestricted(n *node) {
	cl.restricted.Put(n, n.present && (!n.ready || len(n.slices) > 0 || n.isPromised() || n.hasPlannedDrain()))
}

// nodeChanged follows any change that may have given a node more room.
func (cl *cluster) nodeChanged(n *node) {
	cl.roomChanged(n)
	if !n.freed {
		n.freed = true
		cl.freed = append(cl.freed, n)
	}
	if !n.Marked.IsZero() {
		cl.freedWithMarks.Add(n)
	}
	cl.requestCycle()
}

func (cl *cluster) findNodeByID(id model.NodeID) (*node, error) {
	if n := cl.nodes[id]; n != nil && n.present {
		return n, nil
	}
	return nil, model.Refuse(model.NotFound, "node", "no node is registered as %q", id)
}

func (cl *cluster) forgetIfAbsent(n *node) {
	if !n.present && !n.draining && n.drainAt == 0 && len(n.slices) == 0 {
		delete(cl.nodes, n.Spec.ID)
	}
}

// backOff pauses grants to a node that could not start a container, for twice as long each time.
// Being empty, it would otherwise attract all the work.
func (cl *cluster) backOff(n *node, why string) {
	const shortest, doublings = time.Second, 8
	if n.backoffTimer != nil && n.backoffTimer.Linked() {
		return
	}
	pause := shortest << min(n.rejections, doublings)
	n.rejections++
	n.lastRejection = fmt.Sprintf("paused for %s after a failed launch: %s", pause, why)
	cl.arm(&n.backoffTimer, cl.now.Add(pause), func() { cl.updateNode(n) })
	cl.updateNode(n)
}

// setMissing notes whether a node has yet to report after a restart. While any has, nothing is
// claimed or held, since the room that looks short may be about to come back.
func (cl *cluster) setMissing(n *node, missing bool) {
	if n.missing == missing {
		return
	}
	n.missing = missing
	if missing {
		cl.missing++
	} else {
		cl.missing--
	}
}
