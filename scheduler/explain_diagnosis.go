package scheduler

import (
	"iter"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// diagnose gathers the facts of an obstacle, for package explain to put into words.
func (ex *explainer) diagnose(o obstacle) *explain.Diagnosis {
	k := o.ask
	if k == nil {
		return &explain.Diagnosis{}
	}
	need, hardest := k.need(), ex.cluster.hardestOf(k)
	d := &explain.Diagnosis{
		Reason: o.reason, Queue: k.app.leaf.path(), Tasks: need.tasks, Total: ex.kinds.List(&need.total),
		Task: explain.Task{
			Cost: ex.kinds.List(&hardest.cost), Selector: hardest.group.Selector, Workload: hardest.pool.Workload(),
			PerNode: hardest.perNode, Fits: hardest.alone.feasible, Selects: len(hardest.pool.Sizes()) > 0,
		},
		HasRoom: o.hasRoom, GaveUp: o.gaveUp, Lasts: o.lasts, Missing: ex.cluster.missing, Registered: ex.cluster.nodesByID.Len(),
	}
	if n := o.node; n != nil {
		d.Node.ID, d.App = n.Spec.ID, n.promisedTo(k.app)
		d.Node.State, d.Node.Problem = n.state()
		d.Excluded = k.excludes(n)
		if n.hasPlannedDrain() {
			d.Left = n.drainAt.Sub(ex.now)
		}
	}
	switch o.reason {
	case model.NeverFits:
		d.Misfit = ex.misfit(need, hardest.shape)
	case model.BehindStrictHead:
		head := k.app.leaf.head()
		d.App, d.Stuck = head.id, head.feasibleAsks == 0
	case model.Preempting:
		d.Nodes = k.promisedNodes(claimed)
		for c := range ex.marks.marksFor(k) {
			d.Marked, d.Left = d.Marked+1, model.Time(c.mark.due.Key()).Sub(ex.now)
		}
	case model.LocalityWait:
		d.Left = ex.cluster.localityLeft(k)
	case model.NoRoom:
		d.Nodes = k.promisedNodes(held)
	default:
		if o.limit.binds() {
			d.Limit = o.limit.facts(&ex.kinds)
		}
	}
	return d
}

// misfit compares a task with the largest node, or if that would do, its gang with the cluster.
func (ex *explainer) misfit(need *need, hardest *shape) explain.Misfit {
	needed, available := need.total, ex.cluster.registered
	if !hardest.alone.feasible {
		needed, available = hardest.cost, vector{}
		for capacity := range hardest.pool.Sizes() {
			available.RaiseTo(&capacity)
		}
	}
	short := vec.Lacking(&needed, &available)
	return explain.Misfit{Needed: ex.kinds.Only(&needed, short), Available: ex.kinds.Only(&available, short)}
}

func (cl *cluster) localityLeft(k *ask) (left time.Duration) {
	for _, member := range k.unit() {
		reach, until := cl.reachUntil(member)
		if reach == onNode {
			until = until.Add(cl.config.Locality.RackWait)
		}
		if reach != anywhere {
			left = max(left, until.Sub(cl.now))
		}
	}
	return left
}

// promisedTo returns the oldest app with a promise on the node, or 0. It names the given app only
// if there is no other.
func (n *node) promisedTo(other *app) model.AppID {
	var oldest model.AppID
	for _, ns := range n.askStates {
		if a := ns.ask.app; ns.claims+ns.holds > 0 && a != other && (oldest == 0 || a.id < oldest) {
			oldest = a.id
		}
	}
	if oldest == 0 && other != nil {
		return other.id
	}
	return oldest
}

func (k *ask) promisedNodes(kind promise) (nodes []model.NodeID) {
	for _, member := range k.unit() {
		for _, ns := range member.nodeStateList {
			if kind == held && ns.holds > 0 || kind == claimed && ns.claims > 0 {
				nodes = append(nodes, ns.node.Spec.ID)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// marksFor yields the containers that the ask waits to see preempted, by deadline.
func (mk *markSet) marksFor(k *ask) iter.Seq[*container] {
	return func(yield func(*container) bool) {
		for c := range mk.byDeadline.All() {
			if ns := k.nodeStates[c.node]; (c.mark.claimant == k.app || ns != nil && ns.claims > 0) && !yield(c) {
				return
			}
		}
	}
}
