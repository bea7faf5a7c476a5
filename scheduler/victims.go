package scheduler

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// stage is how far a search for victims is prepared to go. Each is tried on every node before
// the next is tried on any.
type stage int

const (
	sparingMasters stage = iota
	takingMasters
	// lastStage allows one victim that leaves its owner under its entitlement: see ByGuarantee.
	lastStage
)

// lacks returns the kinds of which a node will have too little for one more of the ask's
// containers, even after its marked containers have gone.
func (s *Scheduler) lacks(k *ask, n *node) kindSet {
	future := s.future(n, k.app.leaf.scope)
	return lacking(k.claimCost(n), &future)
}

// claimCost is costOn, for a node where an earlier claim may have paid for the executor.
func (k *ask) claimCost(n *node) *vector {
	if f := k.footholds[n]; f != nil && f.claims > 0 {
		return &k.size
	}
	return k.costOn(n)
}

// loss returns what marking c takes from its owner: its whole gang, or itself with its executor
// if it is the last to use it.
func (c *container) loss() vector {
	k := c.ask
	if k.app.gang {
		return k.app.kept()
	}
	if f := k.footholds[c.node]; k.hasExecutor && f.tasks-f.markedTasks == 1 {
		return k.cost
	}
	return k.size
}

// yield returns what a claimant of the given scope stands to get from c, executor and all.
func (c *container) yield(scope *queue) vector {
	if len(c.node.slices) == 0 {
		return c.ask.cost
	}
	return withoutForeign(c.ask.cost, c.allDraws(), scope)
}

// spares is the victim's check. It reports whether
//
//	allocated - already marked - picked in this plan - this container
//
// leaves an account at or above what it is due, in at least one of the given kinds.
func (acc *account) spares(loss *vector, due *portion, kinds kindSet) bool {
	return kinds&^kindsUnder(minus(acc.kept(), loss), due) != 0
}

// ruleAgainst returns the rule that lets the plan take c, if any. The node lacked some kinds
// before the plan picked anything there, and still lacks some of them.
func (s *Scheduler) ruleAgainst(p *plan, c *container, lacked, lacks kindSet, mayBend bool) model.ClaimRule {
	g, claimant, victim := &p.grounds, p.leader.app, c.ask.app
	settings := &victim.leaf.spec.Preemption
	if c.marked || c.ended || victim == claimant || settings.Protected || c.evictionsIn(s.lull) >= mostEvictions {
		return ""
	}
	yield, loss := c.yield(claimant.leaf.scope), c.loss()
	useful := kindsOf(&yield) & lacks
	passes := func(rule model.ClaimRule) bool {
		acc, due := s.standard(victim, rule)
		return acc.spares(&loss, &due, useful)
	}
	var rule model.ClaimRule
	switch leaf := victim.leaf; {
	case useful == 0:
	case leaf != claimant.leaf:
		if !g.across || !lacked.within(g.queueUnder) {
			break
		}
		if passes(model.ByEntitlement) {
			rule = model.ByEntitlement
		} else if mayBend && g.guarantor != nil && !g.guarantor.contains(leaf) && !endsWithin(leaf.kept(), &leaf.entitlement, useful) {
			rule = model.ByGuarantee
		}
	case g.leaf == nil || leaf.strict && s.wouldOvertake(victim, &loss, p.leader):
	case leaf.appsShare:
		if lacked.within(g.appUnder) && passes(model.ByFairShare) {
			rule = model.ByFairShare
		}
	case g.member != nil && g.member != victim.member:
		if g.userUnder && passes(model.ByMinShare) {
			rule = model.ByMinShare
		}
	case g.byPriority && victim.priority < g.priority:
		rule = model.ByPriority
	}
	if rule != "" && !s.matured(c.granted, settings.MinRuntime) {
		return ""
	}
	return rule
}

// wouldOvertake reports whether a victim, once it waits again, would come before the claimant. In
// a strict leaf it would then take its room straight back.
func (s *Scheduler) wouldOvertake(victim *app, loss *vector, claimant *ask) bool {
	left, gained := minus(victim.kept(), loss), claimant.app.expected()
	return s.appRank(victim, &left).Less(s.appRank(claimant.app, &gained))
}

// findSeat returns the node where one more of the ask's containers costs the fewest victims, and
// those victims in the order in which they pass their checks. The node is nil if there is none.
func (s *Scheduler) findSeat(r *round, p *plan, k *ask, h *hunt) (*node, []*container) {
	if n := s.findFreeSeat(r, p, k, h); n != nil {
		return n, nil
	}
	for st := sparingMasters; st <= lastStage; st++ {
		if h.stages[st].exhausted || st == lastStage && (p.bent || p.grounds.guarantor == nil) {
			continue
		}
		if n, victims := s.findVictims(r, p, k, h, st); n != nil {
			return n, victims
		}
		h.stages[st].exhausted = true
	}
	return nil, nil
}

func (n *node) suitsClaim(k *ask) bool { return n.ready && n.isIn(k.pool) && n.takesClaimsOf(k) }

// findFreeSeat looks for room that is free, or is coming anyway.
func (s *Scheduler) findFreeSeat(r *round, p *plan, k *ask, h *hunt) *node {
	// Placement would have found free room by itself, unless a max stood in the way or the rest of
	// a gang had none. It comes first, so that no victim is needed for longer than it must be.
	if k.app.gang || p.grounds.capped != nil {
		if n := s.findIdleSeat(k); n != nil {
			r.addSpare(n)
			return n
		}
	}
	for ; h.spareSeen < len(r.spare); h.spareSeen++ {
		r.work++
		if n := r.spare[h.spareSeen]; n.suitsClaim(k) && s.lacks(k, n) == 0 && s.mayHaveSpare(p, k, n) {
			return n
		}
	}
	return nil
}

func (s *Scheduler) findIdleSeat(k *ask) *node {
	suits := func(n *node) bool { return n.takesClaimsOf(k) }
	if scope := k.app.leaf.scope; scope != nil {
		if n := s.find(s.subpool(k.pool, "", scope), &k.cost, suits); n != nil {
			return n
		}
	}
	return s.find(k.pool, &k.cost, suits)
}

// mayHaveSpare says whether a claimant may have room on a node for which it takes no victim, and
// so passes no victim's check.
func (s *Scheduler) mayHaveSpare(p *plan, k *ask, n *node) bool {
	g, scope := &p.grounds, k.app.leaf.scope
	if unheld := minus(s.future(n, scope), &n.held); lacking(k.claimCost(n), &unheld) != 0 {
		return s.lendsTo(n.holder(), borrowerFor(p.leader))
	}
	room := s.room(n, scope, k.footholds[n])
	// Priority alone gives a right only to what lower priorities leave.
	return g.mildestCeiling() != priorityRule || k.claimCost(n).Fits(&room) || slices.ContainsFunc(n.containers, func(c *container) bool {
		return c.marked && c.ask.app.leaf == g.leaf && c.ask.app.priority < g.priority
	})
}

// findVictims goes through containers in the order in which they should be taken, and tries the
// node of each. It stops as soon as no node can be expected to do better.
func (s *Scheduler) findVictims(r *round, p *plan, k *ask, h *hunt, st stage) (best *node, victims []*container) {
	progress := &h.stages[st]
	if progress.skip == nil {
		progress.skip = map[*band]int{}
	}
	fewest := math.MaxInt
	workable := map[*node]bool{}
	try := func(c *container) bool {
		r.work++
		n := c.node
		if works, tried := workable[n]; tried {
			return works
		}
		if c.marked || c.ended || c.ask.master && st == sparingMasters || !n.suitsClaim(k) {
			return false
		}
		if lacks := s.lacks(k, n); s.ruleAgainst(p, c, lacks, lacks, st == lastStage) == "" {
			return false
		}
		r.work += len(n.containers)
		picks, count := s.pickVictims(p, k, n, st, fewest)
		if picks != nil {
			best, victims, fewest = n, picks, count
		}
		// Once there is a plan to beat, a node that fails may only be dearer.
		workable[n] = best != nil
		return best != nil
	}
	for o := range r.sources(s, &p.grounds, p.leader.app.leaf) {
		o.fillBands(s, r)
		if r.work++; o.leaf != p.leader.app.leaf && st != lastStage &&
			!o.leaf.spares(&o.smallest, &o.leaf.entitlement, p.grounds.queueUnder&kindsOf(&k.cost)) {
			continue
		}
		for b := range o.bands.All() {
			for i := progress.skip[b]; i < len(b.containers); i++ {
				if !try(b.containers[i]) && best == nil {
					progress.skip[b] = i + 1
				}
				if fewest <= max(progress.fewest, 1) {
					return best, victims
				}
			}
		}
	}
	progress.fewest = fewest
	return best, victims
}

// sources yields the leaves that a claimant may take from: others first, then its own.
func (r *round) sources(s *Scheduler, g *grounds, own *queue) iter.Seq[*owner] {
	return func(yield func(*owner) bool) {
		if g.across {
			r.findOwners(s)
			for o := range r.owners.All() {
				if o.leaf != own && !endsWithin(o.leaf.kept(), &o.leaf.entitlement, g.queueUnder) && !yield(o) {
					return
				}
			}
		}
		if g.leaf != nil {
			yield(r.owner(s, own))
		}
	}
}

// candidate is a container that passes its check, with what makes it a better or worse pick.
type candidate struct {
	*container
	rule model.ClaimRule
	// worth is how much of the shortfall it makes up, for each container that goes.
	worth float64
}

// mostFalseStarts bounds how often the picking on one node begins again.
const mostFalseStarts = 4

// pickVictims returns victims that make room for the ask on a node, and how many containers they
// come to, if that is fewer than beat. It leaves the ledger as it found it.
func (s *Scheduler) pickVictims(p *plan, k *ask, n *node, st stage, beat int) (picks []*container, count int) {
	if !s.couldMakeRoom(p, k, n, s.lacks(k, n), st == lastStage) {
		return nil, 0
	}
	// A large first pick can leave its owner nothing more to spare, where two smaller would do.
	var avoid []vector
	for range mostFalseStarts {
		picks, enough := s.pickGreedily(p, k, n, st, beat, avoid)
		for _, c := range picks {
			s.setAllMarked(c.victims(), false)
			count += c.toll()
		}
		switch {
		case enough && count < beat:
			return picks, count
		case enough || len(picks) == 0:
			return nil, 0
		}
		avoid, count = append(avoid, picks[0].ask.size), 0
	}
	return nil, 0
}

// pickGreedily marks the best victim, again and again, and says whether that made enough room.
func (s *Scheduler) pickGreedily(p *plan, k *ask, n *node, st stage, beat int, avoid []vector) (picks []*container, enough bool) {
	lacked, mayBend := s.lacks(k, n), st == lastStage
	for lacks := lacked; lacks != 0; lacks = s.lacks(k, n) {
		var best *candidate
		for _, c := range n.containers {
			if c.ask.master && st == sparingMasters || c.toll() >= beat || slices.Contains(avoid, c.ask.size) {
				continue
			}
			if rule := s.ruleAgainst(p, c, lacked, lacks, mayBend); rule != "" {
				if next := (&candidate{c, rule, s.worth(c, k, lacks)}); best == nil || s.compareCandidates(p, next, best) < 0 {
					best = next
				}
			}
		}
		if best == nil {
			return picks, false
		}
		s.setAllMarked(best.victims(), true)
		picks, mayBend = append(picks, best.container), mayBend && best.rule != model.ByGuarantee
	}
	// Give back those that later picks made needless. Each that is left then passes its check all
	// the more, with fewer picked before it.
	for i := len(picks) - 2; i >= 0; i-- {
		if s.setAllMarked(picks[i].victims(), false); s.lacks(k, n) == 0 {
			picks = slices.Delete(picks, i, i+1)
		} else {
			s.setAllMarked(picks[i].victims(), true)
		}
	}
	return picks, true
}

// toll is the number of containers that go if c does.
func (c *container) toll() int {
	if a := c.ask.app; a.gang {
		return a.books.AllocatedContainers
	}
	return 1
}

// couldMakeRoom spares the cost of picking on a node where all that may be taken is too little.
func (s *Scheduler) couldMakeRoom(p *plan, k *ask, n *node, lacked kindSet, mayBend bool) bool {
	scope := k.app.leaf.scope
	most := s.future(n, scope)
	for _, c := range n.containers {
		// A gang's other members come along, whatever their own checks say.
		if c.ask.app.gang && !c.marked || s.ruleAgainst(p, c, lacked, lacked, mayBend) != "" {
			yield := c.yield(scope)
			most.Add(&yield)
		}
	}
	return lacking(k.claimCost(n), &most) == 0
}

func (s *Scheduler) worth(c *container, k *ask, lacks kindSet) float64 {
	scope := k.app.leaf.scope
	future := s.future(c.node, scope)
	short, yield := minus(*k.claimCost(c.node), &future), c.yield(scope)
	if a := c.ask.app; a.gang {
		for _, other := range c.node.containers {
			if other != c && other.ask.app == a {
				yield.Add(&other.ask.size)
			}
		}
	}
	return coverage(yield, &short, lacks) / float64(c.toll())
}

// coverage adds up, over the kinds that are lacking, the part of the shortfall that is made up.
func coverage(yield vector, short *vector, lacks kindSet) (total float64) {
	for kind := range short {
		if lacks.has(kind) {
			total += min(float64(yield[kind])/float64(short[kind]), 1)
		}
	}
	return total
}

func (s *Scheduler) compareCandidates(p *plan, x, y *candidate) int {
	if order := cmp.Or(
		compareBools(x.rule == model.ByGuarantee, y.rule == model.ByGuarantee),
		compareBools(x.ask.master, y.ask.master),
		cmp.Compare(y.worth, x.worth),
	); order != 0 {
		return order
	}
	own, first, second := p.leader.app.leaf, x.ask.app, y.ask.app
	order := 0
	if first.leaf != second.leaf {
		order = cmp.Or(compareBools(first.leaf == own, second.leaf == own), compareBy(
			s.excessOf(&first.leaf.account, &first.leaf.entitlement), s.excessOf(&second.leaf.account, &second.leaf.entitlement)))
	} else if first != second {
		_, firstOver := s.banding(first)
		_, secondOver := s.banding(second)
		order = compareBy(firstOver, secondOver)
	}
	return cmp.Or(order, compareVictims(x.container, y.container))
}
