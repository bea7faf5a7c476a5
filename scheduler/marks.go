package scheduler

import (
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// mark is a decision to preempt a container.
type mark struct {
	due ordered.Entry[instant, *container]
	// receipt is shared by the members of a gang, and completed for each when it ends.
	receipt   *model.Receipt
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
func (s *Scheduler) setMarked(c *container, marked bool) {
	if c.marked == marked {
		return
	}
	sign := -1
	if c.marked = marked; marked {
		sign = 1
	}
	k := c.ask
	change := outlook{marked: times(&k.size, sign)}
	k.marked += sign
	s.markedCount += sign
	c.node.add(&change, 1)
	s.postOutlook(k.app, change)
	if k.hasExecutor {
		f := k.footholds[c.node]
		f.markedTasks += sign
		s.restate(f)
	}
}

func (s *Scheduler) setAllMarked(containers []*container, marked bool) {
	for _, c := range containers {
		s.setMarked(c, marked)
	}
}

// announceMark starts the grace period of a container that a plan has marked.
func (s *Scheduler) announceMark(c *container, receipt *model.Receipt) {
	deadline := s.now.Add(s.config.Preemption.Grace)
	c.mark = &mark{receipt: receipt, signalled: c.mark != nil && c.mark.signalled}
	c.mark.due.Value = c
	s.marks.Put(&c.mark.due, instant(deadline))
	s.emit(Marked, c).Deadline = deadline
	s.noteChange(c.ask.app)
	s.free(c.node)
}

func isSignalled(c *container) bool { return c.marked && c.mark.signalled }

// announceLifted tells of marks that have been taken out of the ledger.
func (s *Scheduler) announceLifted(containers []*container) {
	for _, c := range containers {
		s.marks.Remove(&c.mark.due)
		s.emit(Unmarked, c)
		s.noteChange(c.ask.app)
		s.free(c.node)
	}
}

// liftMarks lifts those of an app's marks that still can be.
func (s *Scheduler) liftMarks(a *app) {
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
	s.setAllMarked(marked, false)
	s.announceLifted(marked)
}

// recheckVictims lifts the marks of queues that a reload has entitled to what they were to lose.
func (s *Scheduler) recheckVictims() {
	if s.marks.Len() == 0 {
		return
	}
	s.entitle()
	for _, c := range slices.Backward(slices.Collect(s.marks.All())) {
		leaf := c.ask.app.leaf
		if !c.marked || c.mark.receipt.Rule != model.ByEntitlement || leaf.spares(&vector{}, &leaf.entitlement, kindsOf(&c.ask.cost)) {
			continue
		}
		if unit := c.victims(); !slices.ContainsFunc(unit, isSignalled) {
			s.setAllMarked(unit, false)
			s.announceLifted(unit)
		}
	}
}

// doubtMarks adds to slack the marks whose claimant has gone, and those under a max.
func (s *Scheduler) doubtMarks() {
	s.marksInDoubt = false
	for c := range s.marks.All() {
		if s.isOrphan(c) || c.ask.app.leaf.nearestCapped() != nil {
			s.slack.add(c.node)
		}
	}
}

// isOrphan reports whether the app that a container was marked for has given its claims up. Others
// may be counting on the room that was left over, but they never passed a check against it.
func (s *Scheduler) isOrphan(c *container) bool {
	claimant := s.apps[c.mark.receipt.Claimant.App]
	return !c.mark.redeemed && (claimant == nil || claimant.claims == 0)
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
func (s *Scheduler) liftNeedlessMarks() {
	if s.marksInDoubt {
		s.doubtMarks()
	}
	nodes := s.slack.items
	if len(nodes) == 0 {
		return
	}
	s.slack = roster[*node]{}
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
			s.setAllMarked(unit, false)
			if !s.isOrphan(c) && s.isNeeded(unit) {
				s.setAllMarked(unit, true)
			} else {
				s.announceLifted(unit)
			}
		}
	}
}

// coversClaims reports whether a node's claims can all be met once its marked containers go.
func (s *Scheduler) coversClaims(n *node) bool {
	if n.claims == 0 {
		return true
	}
	available := plus(s.future(n, n.claimScope()), &n.claimed)
	return lacking(&n.claimed, &available) == 0
}

// claimScope returns the scope of the claims on a node. Where there are slices they share one.
func (n *node) claimScope() *queue {
	for i := 0; i < len(n.footholds) && len(n.slices) > 0; i++ {
		if f := n.footholds[i]; f.claims > 0 {
			return f.ask.app.leaf.scope
		}
	}
	return nil
}

// killOverdue ends the marked containers whose grace is over, and returns how many.
func (s *Scheduler) killOverdue(budget int) (kills int) {
	for ; kills < budget && s.marks.Len() > 0 && earliest(&s.marks) <= s.now; kills++ {
		c := s.marks.First().Value
		claimant := c.mark.receipt.Claimant
		s.end(c, model.Exit{Outcome: model.Preempted, Message: fmt.Sprintf("preempted for %s in %s", claimant.App, claimant.Queue)}, true)
	}
	return kills
}

func (s *Scheduler) receiptFor(c *container, decision *model.Receipt) (model.Receipt, portion) {
	size := policy.PortionOf(&c.ask.size)
	lost := scaled(size, s.now.Sub(c.granted).Seconds())
	receipt := *decision
	receipt.Container, receipt.Node = c.id, c.node.spec.ID
	receipt.Resources, receipt.LostSeconds = s.kinds.amounts(size), s.kinds.amounts(lost)
	return receipt, lost
}

func (s *Scheduler) writeReceipt(c *container) {
	a := c.ask.app
	receipt, lost := s.receiptFor(c, c.mark.receipt)
	receipt.Killed = s.now
	a.receipts = append(a.receipts[max(len(a.receipts)+1-model.KeptReceipts, 0):], receipt)
	s.output.Preempted = append(s.output.Preempted, receipt)
	for q := range a.leaf.upwards() {
		q.history.add(&history{lostSeconds: lost})
	}
}

// lull numbers the spells in which no app arrives or asks, no task ends but by preemption, and the
// config stands.
type lull uint32

// mostEvictions is how often one task may be preempted in one lull. The checks on victims and
// claimants settle by themselves while entitlements stand still. But demand under a limit is counted
// in whole containers, and so can shift with a kill; this bound makes sure that kills stop anyway.
const mostEvictions = 3

func (t task) evictionsIn(now lull) int32 {
	if t.lull != now {
		return 0
	}
	return t.evictions
}
