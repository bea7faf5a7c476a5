package scheduler

import (
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// markSet has the containers that are to be preempted.
type markSet struct {
	*env
	cluster  *cluster
	tree     *queueTree
	promises *promiseSet

	byDeadline ordered.Tree[instant, *container]
	// inDoubt says that something away from their nodes may have made marks needless.
	inDoubt bool
}

// mark is a decision to preempt a container.
type mark struct {
	due ordered.Entry[instant, *container]
	// receipt is shared by the members of a gang, and completed for each when it ends.
	receipt *model.Receipt
	// claimant is nil after a restart.
	claimant *app
	markTransient
}

type markTransient struct {
	signalled bool
	// redeemed says that its claimant has been served on this node, and so has had its worth of it.
	redeemed bool
}

// victims returns the containers that go if c does: all of its gang, or c alone.
func (c *container) victims() []*container {
	if !c.ask.app.gang {
		return c.ask.containers[c.askSlot : c.askSlot+1]
	}
	var gang []*container
	for _, k := range c.ask.app.asks {
		gang = append(gang, k.containers...)
	}
	return gang
}

// setMarked enters a mark in the ledger, or takes it out. Plans use it to count what they have
// picked, so a pick is deducted in just the way that a mark is.
func (mk *markSet) setMarked(c *container, marked bool) {
	if c.marked == marked {
		return
	}
	sign := -1
	c.marked = marked
	if marked {
		sign = 1
	}
	k := c.ask
	change := metrics.Preemption{Marked: times(&k.size, sign)}
	k.marked += sign
	c.node.Add(&change, 1)
	mk.cluster.roomChanged(c.node)
	k.app.AddPreemption(change)
	if k.hasExecutor {
		ns := k.nodeStates[c.node]
		ns.markedTasks += sign
		mk.promises.sync(ns)
	}
}

func (mk *markSet) setAllMarked(containers []*container, marked bool) {
	for _, c := range containers {
		mk.setMarked(c, marked)
	}
}

// announceMark starts the grace period of a container that a plan has marked.
func (mk *markSet) announceMark(c *container, claimant *app, receipt *model.Receipt) {
	deadline := mk.now.Add(mk.config.Preemption.Grace)
	c.mark = &mark{receipt: receipt, claimant: claimant, markTransient: markTransient{signalled: c.mark != nil && c.mark.signalled}}
	c.mark.due.Value = c
	mk.byDeadline.Put(&c.mark.due, instant(deadline))
	mk.emit(Marked, c).Deadline = deadline
	mk.noteChange(c.ask.app)
	mk.cluster.nodeChanged(c.node)
}

func isSignalled(c *container) bool { return c.marked && c.mark.signalled }

// announceLifted tells of marks that have been taken out of the ledger.
func (mk *markSet) announceLifted(containers []*container) {
	for _, c := range containers {
		mk.byDeadline.Remove(&c.mark.due)
		mk.emit(Unmarked, c)
		mk.noteChange(c.ask.app)
		mk.cluster.nodeChanged(c.node)
	}
}

// liftMarks lifts those of an app's marks that still can be.
func (mk *markSet) liftMarks(a *app) {
	var marked []*container
	for _, k := range a.asks {
		for _, c := range k.containers {
			if isSignalled(c) && a.gang {
				return
			}
			if c.marked && !isSignalled(c) {
				marked = append(marked, c)
			}
		}
	}
	mk.setAllMarked(marked, false)
	mk.announceLifted(marked)
}

// recheckVictims lifts the marks of queues that a reload has entitled to what they were to lose.
func (mk *markSet) recheckVictims() {
	if mk.byDeadline.Len() == 0 {
		return
	}
	mk.tree.entitle()
	for _, c := range slices.Backward(slices.Collect(mk.byDeadline.All())) {
		leaf := c.ask.app.leaf
		if !c.marked || c.mark.receipt.Rule != model.ByEntitlement || spares(&leaf.Account, &vector{}, &leaf.Entitlement, vec.KindsOf(&c.ask.cost)) {
			continue
		}
		if unit := c.victims(); !slices.ContainsFunc(unit, isSignalled) {
			mk.setAllMarked(unit, false)
			mk.announceLifted(unit)
		}
	}
}

// doubtMarks adds to freedWithMarks the marks whose claimant has gone, and those under a max.
func (mk *markSet) doubtMarks() {
	mk.inDoubt = false
	for c := range mk.byDeadline.All() {
		if c.isOrphan() || c.ask.app.leaf.nearestCapped() != nil {
			mk.cluster.freedWithMarks.Add(c.node)
		}
	}
}

// isOrphan reports whether the app that a container was marked for has given its claims up. Others
// may be counting on the room that was left over, but they never passed a check against it.
func (c *container) isOrphan() bool {
	claimant := c.mark.claimant
	return !c.mark.redeemed && (claimant == nil || claimant.Claims() == 0)
}

// redeemMarks follows a grant on a claim. If the room came from another claimant's victims, that
// one now counts on these in exchange.
func redeemMarks(granted *container) {
	for _, c := range granted.node.containers {
		if c.marked && c.mark.receipt.Claimant.App == granted.ask.app.id {
			c.mark.redeemed = true
		}
	}
}

// liftNeedlessMarks gives back every victim that the claims can do without.
func (mk *markSet) liftNeedlessMarks() {
	if mk.inDoubt {
		mk.doubtMarks()
	}
	nodes := mk.cluster.freedWithMarks.Items()
	if len(nodes) == 0 {
		return
	}
	mk.cluster.freedWithMarks = ordered.Set[*node]{}
	gangsTried := map[*app]bool{}
	for _, n := range nodes {
		marked := slices.DeleteFunc(slices.Clone(n.containers), func(c *container) bool { return !c.marked })
		// Those that would be picked last are given back first.
		slices.SortFunc(marked, func(x, y *container) int { return compareVictims(y, x) })
		for _, c := range marked {
			a := c.ask.app
			if !c.marked || gangsTried[a] {
				continue
			}
			gangsTried[a] = a.gang
			unit := c.victims()
			if slices.ContainsFunc(unit, isSignalled) {
				continue
			}
			mk.setAllMarked(unit, false)
			if !c.isOrphan() && (isNeeded(unit) || mk.upholdsClaims(c)) {
				mk.setAllMarked(unit, true)
			} else {
				mk.announceLifted(unit)
			}
		}
	}
}

// upholdsClaims reports whether claims of the container's own leaf, app or user count on its going.
func (mk *markSet) upholdsClaims(c *container) bool {
	if c.ask.app.leaf.Claims() == 0 {
		return false
	}
	mk.tree.entitle()
	return c.ask.app.upsetsClaims(c.ask.kinds)
}

// coversClaims reports whether a node's claims can all be met once its marked containers go.
func (n *node) coversClaims() bool {
	if n.Claims == 0 {
		return true
	}
	available := plus(n.future(n.claimScope()), &n.Claimed)
	return vec.Lacking(&n.Claimed, &available) == 0
}

// claimScope returns the scope of the claims on a node. Where there are slices they share one.
func (n *node) claimScope() *queue {
	for i := 0; i < len(n.askStates) && len(n.slices) > 0; i++ {
		if ns := n.askStates[i]; ns.claims > 0 {
			return ns.ask.app.leaf.scope
		}
	}
	return nil
}

func (mk *markSet) receiptFor(c *container, decision *model.Receipt) (model.Receipt, portion) {
	size := vec.PortionOf(&c.ask.size)
	lost := vec.Scaled(size, mk.now.Sub(c.granted).Seconds())
	receipt := *decision
	receipt.Container, receipt.Node = c.id, c.node.Spec.ID
	receipt.Resources, receipt.LostSeconds = mk.kinds.Amounts(size), mk.kinds.Amounts(lost)
	return receipt, lost
}

func (mk *markSet) writeReceipt(c *container) {
	a := c.ask.app
	receipt, lost := mk.receiptFor(c, c.mark.receipt)
	receipt.Killed = mk.now
	a.receipts = append(a.receipts[max(len(a.receipts)+1-model.KeptReceipts, 0):], receipt)
	mk.output.Preempted = append(mk.output.Preempted, receipt)
	a.CountPreemption(lost)
}

// containerEnded drops a container's mark. The room that it leaves under a max may make others needless.
func (mk *markSet) containerEnded(c *container) {
	if c.marked {
		mk.byDeadline.Remove(&c.mark.due)
		mk.setMarked(c, false)
	}
	for q := c.ask.app.leaf; q != nil && mk.byDeadline.Len() > 0; q = q.parent {
		mk.inDoubt = mk.inDoubt || q.Claims() > 0 && q.Spec.Max.IsSet()
	}
}
