package scheduler

import (
	"math"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/recent"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

const (
	// historyBatch is how many histories are weighed, saved or forgotten at one instant, and
	// historyRest how long the rest then wait.
	historyBatch = 256
	historyRest  = 10 * time.Millisecond
	// A group is weighed a hundred times in a half-life, within these bounds.
	shortestWeighing, longestWeighing = time.Second, 10 * time.Minute
	// discountStep is the least change of a weight that is acted on, since each may move a container.
	discountStep = 0.02
	// After forgetAfter half-lives, a thousandth of an idle history is left.
	forgetAfter = 10
)

// history is the decayed usage of a queue among its siblings, or of a user in a leaf. It outlives the
// records of an idle user and of a created leaf, so it goes by name.
type history struct {
	key metrics.Key
	recent.Member
	discount policy.Discount

	// These are set while it has apps. User is nil for a queue's own.
	group *historyGroup
	queue *queue
	user  *userUsage

	stored        bool
	idle, unsaved ordered.Entry[instant, *history]
}

// historyGroup has the histories of a queue's children that have apps, or those of a leaf's users.
type historyGroup struct {
	recent.Group
	members ordered.Set[*history]
	// Weighing goes round the members from next, until none is left.
	next, left int
	// holding says that one of those weighed in this round holds something.
	holding bool
	due     ordered.Entry[instant, *historyGroup]
}

// histories has all the decayed usage, and what is still to be done for it.
type histories struct {
	// byQueue has a queue's own under the empty name.
	byQueue map[config.Path]map[config.User]*history
	// touched lists the users whose apps or allocation may have changed.
	touched []*userUsage
	due     ordered.Tree[instant, *historyGroup]
	// idle is by when each is forgotten.
	idle ordered.Tree[instant, *history]
	// weighed counts the histories that were weighed at weighedAt.
	weighed   int
	weighedAt model.Time
	historyChanges
}

// configureHistory needs the queue's parent to be configured.
func (q *queue) configureHistory() {
	q.ranksUsers = q.Spec.History.HalfLife > 0 && q.Spec.IsLeaf() && !q.Spec.Strict
	q.anyHistory = q.ranksUsers || q.hasHistory() || q.parent != nil && q.parent.anyHistory
}

// hasHistory reports whether the queue's usage counts among its siblings.
func (q *queue) hasHistory() bool {
	if q.parent == nil || q.parent.Spec.History.HalfLife == 0 {
		return false
	}
	_, weighs := q.parent.Policy.WeighChild(policy.Past{})
	return weighs
}

func (qt *queueTree) touchHistory(a *app) {
	if u := a.userUsage; a.leaf.anyHistory && !u.historyTouched {
		u.historyTouched, qt.histories.touched = true, append(qt.histories.touched, u)
	}
}

// followHistory takes in the changes of allocation, and weighs some of the histories that are due.
func (bl *backlog) followHistory() {
	hs := &bl.tree.histories
	for _, u := range hs.touched {
		u.historyTouched = false
		bl.updateHistory(u.queue, u)
		for q := range u.queue.upwards() {
			bl.updateHistory(q, nil)
		}
	}
	hs.touched = emptied(hs.touched)
	if hs.weighedAt != bl.now {
		hs.weighed, hs.weighedAt = 0, bl.now
	}
	for ; hs.weighed < historyBatch && earliest(&hs.due) <= bl.now; hs.weighed++ {
		bl.weighNext(hs.due.First().Value)
	}
}

func (qt *queueTree) nextHistoryWork() model.Time {
	hs := &qt.histories
	next := earliest(&hs.due)
	if hs.weighed == historyBatch {
		next = max(next, hs.weighedAt.Add(historyRest))
	}
	return min(next, earliest(&hs.unsaved))
}

// historyTerms is what the history of a queue, or of a user in it, should be given now.
type historyTerms struct {
	key     metrics.Key
	account *account
	// among is nil if history does not count there.
	among  *queue
	weight float64
}

func termsOf(q *queue, u *userUsage) historyTerms {
	t := historyTerms{key: metrics.Key{Queue: q.path()}, account: &q.Account, weight: q.Spec.Weight}
	switch {
	case u != nil:
		t.key.User, t.account, t.weight = u.user, &u.Account, q.Spec.Users.Weight(u.user)
		if q.ranksUsers {
			t.among = q
		}
	case q.hasHistory():
		t.among = q.parent
	}
	return t
}

// updateHistory brings that of a queue, or of a user in it, into line with its settings and its apps.
func (bl *backlog) updateHistory(q *queue, u *userUsage) {
	hs, terms := &bl.tree.histories, termsOf(q, u)
	h, busy := hs.byQueue[terms.key.Queue][terms.key.User], terms.among != nil && terms.account.Apps() > 0
	switch {
	case busy && h == nil:
		h = hs.add(terms.key)
	case !busy && (h == nil || h.group == nil || h.queue != q || h.user != u):
		return
	}
	before, from := h.Member, h.group
	if from != nil {
		from.Leave(&h.Member, bl.now)
	}
	h.Advance(bl.now)
	h.Held, h.group, h.queue, h.user = recent.Amount{}, nil, q, u
	if busy {
		share, _ := vec.Dominant(terms.account.Allocated()[:], &bl.cluster.total, 1)
		h.Held = recent.Amount{Resources: vec.PortionOf(terms.account.Allocated()), Share: min(share, 1)}
		h.group, h.HalfLife, h.Weight = &terms.among.historyGroup, terms.among.Spec.History.HalfLife, terms.weight
		h.group.Join(&h.Member, bl.now)
	}
	// A stored record goes on decaying at its own half-life, even if nothing is held.
	if h.HalfLife != before.HalfLife && h.stored {
		bl.tree.saveLater(h)
	}
	if h.Held != before.Held {
		bl.tree.saveLater(h)
		bl.tree.weighLater(h.group)
	}
	if h.group != from || h.Weight != before.Weight {
		bl.changeGroup(h, from)
	}
	if u != nil {
		bl.rerankUser(u)
	}
}

func (bl *backlog) changeGroup(h *history, from *historyGroup) {
	hs := &bl.tree.histories
	if from != nil {
		from.members.Remove(h)
		bl.tree.weighNow(from)
	}
	if h.group != nil {
		hs.idle.Remove(&h.idle)
		h.group.members.Add(h)
		bl.tree.weighNow(h.group)
		bl.applyDiscount(h, h.discount)
		return
	}
	bl.applyDiscount(h, 0)
	h.queue, h.user = nil, nil
	bl.tree.startForgetting(h)
}

// weighNow has all of a group weighed, since one has come or gone, or a weight has changed.
func (qt *queueTree) weighNow(g *historyGroup) {
	g.left, g.due.Value = g.members.Len(), g
	if g.left > 0 {
		qt.histories.due.Put(&g.due, instant(qt.now))
	} else {
		qt.histories.due.Remove(&g.due)
	}
}

// weighLater has a group weighed once its usage has had time to move. A copy that looks ahead must
// come to rest, so its weights stand.
func (qt *queueTree) weighLater(g *historyGroup) {
	if g != nil && g.members.Len() > 1 && !g.due.Linked() && !qt.options.NoDeadlines {
		pause := min(max(g.members.Items()[0].HalfLife/100, shortestWeighing), longestWeighing)
		g.left = g.members.Len()
		qt.histories.due.Put(&g.due, instant(qt.now.Add(pause)))
	}
}

func (bl *backlog) weighNext(g *historyGroup) {
	g.next, g.left = (g.next+1)%g.members.Len(), g.left-1
	h := g.members.Items()[g.next]
	if g.left == 0 {
		bl.tree.histories.due.Remove(&g.due)
	}
	bl.updateHistory(h.queue, h.user)
	if h.group != g {
		return
	}
	g.holding = g.holding || h.Held.Share > 0
	discount := weigh(h.queue, h.user, g.Past(h.Member, true, bl.now))
	if discount != h.discount && (discount == 0 || math.Abs(discount.Of(1)/h.discount.Of(1)-1) >= discountStep) {
		bl.applyDiscount(h, discount)
	}
	// While nobody holds anything, all of the usage decays alike.
	if !g.due.Linked() && g.holding {
		g.holding = false
		bl.tree.weighLater(g)
	}
}

func weigh(q *queue, u *userUsage, past policy.Past) policy.Discount {
	if u != nil {
		return q.Policy.WeighUser(past)
	}
	discount, _ := q.parent.Policy.WeighChild(past)
	return discount
}

// applyDiscount has the order and the entitlements follow. It starts no new idle period, so the bound
// on how often a task is preempted holds however the weights move.
func (bl *backlog) applyDiscount(h *history, discount policy.Discount) {
	inForce := &h.queue.Discount
	if h.user != nil {
		inForce = &h.user.discount
	}
	h.discount = discount
	if *inForce == discount {
		return
	}
	*inForce = discount
	if h.user != nil {
		bl.rerankUser(h.user)
	}
	if h.group != nil || h.queue.Apps() > 0 {
		bl.tree.touch(h.queue)
		h.queue.moved, bl.tree.demandMoved = true, true
		bl.plansChanged()
		bl.requestCycle()
	}
}

func (bl *backlog) rerankUser(u *userUsage) {
	for _, rg := range u.requestGroups {
		bl.rerankRequestGroup(rg)
	}
}

// reconfigureHistory follows a reload, for one queue.
func (bl *backlog) reconfigureHistory(q *queue, former *config.Queue) {
	bl.updateHistory(q, nil)
	bl.tree.weighNow(&q.historyGroup)
	if former.History != q.Spec.History || former.Strict != q.Spec.Strict {
		for _, u := range q.users {
			bl.updateHistory(q, u)
			bl.rerankUser(u)
		}
	}
}

// overOnlyByHistory reports whether an app in its leaf, or else its leaf, is discounted and yet keeps no more
// than its share. It may then be brought down to its entitlement, and no further: whoever got the odd task
// would be discounted next, and lose it in turn.
func (a *app) overOnlyByHistory(withinLeaf bool, kept vector, share *portion, kinds vec.Set) bool {
	discounted := withinLeaf && a.userUsage.discount > 0
	for q := a.leaf; q != nil && !withinLeaf; q = q.parent {
		discounted = discounted || q.Discount > 0
	}
	return discounted && vec.EndsWithin(kept, share, kinds)
}

// plainShare returns an app's equal part of its leaf, or else its leaf's share. History bears on neither.
func (a *app) plainShare(withinLeaf bool) *portion {
	if withinLeaf {
		return new(vec.Scaled(a.leaf.Entitlement, 1/float64(a.leaf.apps.Len())))
	}
	return &a.leaf.Share
}
