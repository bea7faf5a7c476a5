package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// account is what one app, one user in a queue, or one queue has.
type account = metrics.Account

// usageChanged notes all that follows from a change in what an app holds or asks for.
func (qt *queueTree) usageChanged(a *app) {
	qt.touch(a.leaf)
	qt.touchHistory(a)
	a.leaf.moved, qt.demandMoved = true, true
	qt.requestCycle()
}

// addPending changes the number of an ask's containers that wait.
func (qt *queueTree) addPending(k *ask, containers int) {
	k.pending += containers
	k.app.AddPending(&k.size, containers)
	qt.usageChanged(k.app)
}

// countRunning follows a container that comes, or with a sign of -1 goes.
func (qt *queueTree) countRunning(k *ask, cost *vector, sign int) {
	k.running += sign
	if k.master {
		k.app.countMaster(cost, sign)
	}
	qt.usageChanged(k.app)
}

// Totals returns a copy of every QueueMetrics record, at a cost in proportion to their number.
func (s *Scheduler) Totals() *model.Totals {
	s.backlog.refresh()
	s.backlog.updateUserShares() // Half way through a batch of placements, they lag.
	s.tree.entitle()
	queues := s.tree.root.subtree()
	records := 0
	for _, q := range queues {
		records += len(q.users)
	}
	totals := &model.Totals{
		At: s.now, Kinds: s.kinds, Warnings: slices.Clone(s.tree.warnings),
		Queues: make([]model.QueueStatus, 0, len(queues)), Users: make([]model.UserStatus, records),
		Nodes: map[model.NodeState]int{model.NodeReady: s.cluster.nodesByID.Len()}, AvoidedNodes: len(s.cluster.avoidedBy),
	}
	for _, n := range s.cluster.restricted.Items() {
		state, _ := n.state()
		totals.Nodes[model.NodeReady]--
		totals.Nodes[state]++
	}
	held, units, users := s.cluster.heldByQueue(), s.kinds.Units(), totals.Users
	for _, q := range queues {
		status := s.tree.queueStatus(q, held[q], units)
		for j, u := range q.users {
			users[j].Queue, users[j].User = status.Path, u.user
			u.Report(&users[j].Usage, units, new(u.ceiling()))
			users[j].History = s.tree.historyStatus(q, u)
			status.ActiveUsers += min(u.Apps(), 1)
		}
		totals.Queues, users = append(totals.Queues, status), users[len(q.users):]
	}
	return totals
}

// heldByQueue returns the idle room that is kept for each queue's waiting work.
func (cl *cluster) heldByQueue() map[*queue]vector {
	held := map[*queue]vector{}
	for _, n := range cl.restricted.Items() {
		idle, ending := atLeastZero(n.idle), n.ending
		for _, ns := range slices.SortedFunc(slices.Values(n.askStates), func(x, y *askNodeState) int { return compareBy(x.ask.app.id, y.ask.app.id) }) {
			kept := plus(atLeastZero(minus(ns.held, &ending)), &ns.stated.Claimed)
			ending = atLeastZero(minus(ending, &ns.held))
			kept.LowerTo(&idle)
			idle.Sub(&kept)
			for q := ns.ask.app.leaf; q != nil && !kept.IsZero(); q = q.parent {
				held[q] = plus(held[q], &kept)
			}
		}
	}
	return held
}

func (qt *queueTree) queueStatus(q *queue, held vector, units vec.Units) model.QueueStatus {
	history := q.History(qt.now)
	status := model.QueueStatus{
		Path: q.path(), Policy: q.Spec.Policy, State: q.state(), Leaf: q.isLeaf(), AutoCreated: q.autoCreated,
		Share: units.Figures(&q.Share), Entitlement: units.Figures(&q.Entitlement), Max: units.Figures(&q.Max),
		Marked: units.Whole(q.Marked()), Held: units.Whole(&held), Reserved: units.Whole(&q.reserved),
		UsedSeconds: units.Figures(new(history.Used.Seconds())), LostSeconds: units.Figures(new(history.Lost.Seconds())),
		StarvedSeconds: history.Starved.Seconds(),
	}
	q.Report(&status.Usage, units, &q.Share)
	status.History = qt.historyStatus(q, nil)
	status.Grants.NodeLocal, status.Grants.RackLocal = history.Grants[onNode], history.Grants[inRack]
	status.Grants.OffRack, status.Grants.NoPreference = history.Grants[anywhere], history.Grants[noPreference]
	return status
}

// ceiling returns a user's limit in a leaf: the least of the leaf's max, their share under
// users.minShare, and what each users.max on the way up leaves for here. Elsewhere it is 0.
func (u *userUsage) ceiling() (ceiling portion) {
	leaf := u.queue
	if !leaf.isLeaf() {
		return ceiling
	}
	ceiling = leaf.Max
	if leaf.sharesUsers {
		ceiling = u.share()
	}
	for q := leaf; q != nil && q.limitsUsers; q = q.parent {
		var elsewhere vector
		if above := q.userUsage(u.user); above != nil {
			elsewhere = minus(*above.Allocated(), u.Allocated())
		}
		for k := range ceiling {
			ceiling[k] = min(ceiling[k], float64(q.userLimit[k]-elsewhere[k]))
		}
	}
	return ceiling
}
