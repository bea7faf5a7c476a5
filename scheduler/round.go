package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The work that a plan counts for, and the most plans that observe-only mode makes at one look.
const (
	workPerPlan      = 10
	mostObservations = 1000
)

// round is one pass over the work that may claim. It can stop when its budget is spent, and go on
// after other commands: all that it remembers is only a hint, and is checked again before use.
type round struct {
	// queue has the leaves in the order of service. Each makes one plan and goes to the back.
	queue []*claimants

	// owners has the leaves that run something, the furthest over its entitlement first.
	owners      ordered.Tree[excess, *owner]
	ownerOf     map[*queue]*owner
	ownersKnown bool
	// spare lists the nodes that may have room coming which nobody has claimed.
	spare []*node
	hunts map[huntKey]*hunt
	// work counts the nodes and containers looked at.
	work int
}

// claimants are the asks of one leaf that have yet to fail.
type claimants struct {
	asks ordered.Tree[ordered.Rank, *ask]
}

// remaining returns the containers, less those at the front that are marked for good or gone.
func (b *band) remaining() []*container {
	for b.taken < len(b.containers) {
		if c := b.containers[b.taken]; !c.ended && (c.mark == nil || !c.mark.due.Linked()) {
			break
		}
		b.taken++
	}
	return b.containers[b.taken:]
}

// excess orders holders, the one furthest over what it is due first.
type excess float64

func (e excess) Less(other excess) bool { return e > other }

// owner is a leaf as a source of victims.
type owner struct {
	leaf  *queue
	place ordered.Entry[excess, *owner]
	// bands has one band for each app of a fair leaf, or each user under users.minShare, or else
	// just one. It is filled on first use.
	bands  ordered.Tree[excess, *band]
	bandOf map[*account]*band
	// smallest is the least of each kind in any of its containers.
	smallest vector
}

// band is containers in the order in which they are taken.
type band struct {
	containers []*container
	taken      int
	place      ordered.Entry[excess, *band]
}

type huntKey struct {
	grounds
	need  *need
	scope *queue
	// solo is set if the ask's cost differs from node to node.
	solo *ask
}

// hunt remembers how far the search for like claims has come. Taking a victim never makes another
// easier to take, so what was of no use once is skipped from then on.
type hunt struct {
	failed    bool
	spareSeen int
	stages    [lastStage + 1]struct {
		skip map[*band]int
		// fewest is the number of victims that the last seat took; the next will take no fewer.
		fewest    int
		exhausted bool
	}
}

func newHunt() *hunt { return &hunt{} }

func (r *round) huntFor(k *ask, g grounds) *hunt {
	key := huntKey{grounds: g, need: k.need(), scope: k.app.leaf.scope}
	if k.hasExecutor && len(k.footholds) > 0 {
		key.solo = k
	}
	if r.hunts[key] == nil {
		r.hunts[key] = newHunt()
	}
	return r.hunts[key]
}

// newRound returns nil if nobody could claim.
func (s *Scheduler) newRound(waiting []*queue) *round {
	settings := &s.config.Preemption
	if !settings.Enabled || s.missing > 0 || settings.ObserveOnly && len(waiting) > 0 && !s.matured(s.observeAt, 0) {
		return nil
	}
	r := &round{ownerOf: map[*queue]*owner{}, hunts: map[huntKey]*hunt{}}
	for _, leaf := range waiting {
		if !leaf.overdue && !leaf.claimsWithin() {
			continue
		}
		c := &claimants{}
		for l := range leaf.lines.All() {
			for k := range l.asks.All() {
				if s.barsClaim(k) {
					break
				}
				if g := s.groundsFor(k); g.any() {
					c.asks.Put(&ordered.Entry[ordered.Rank, *ask]{Value: k}, s.claimPlace(k))
				}
			}
		}
		if c.asks.Len() > 0 {
			r.queue = append(r.queue, c)
		}
	}
	if len(r.queue) == 0 {
		return nil
	}
	r.spare = s.heldNodes.snapshot()
	for c := range s.marks.All() {
		r.addSpare(c.node)
	}
	return r
}

// claimPlace is an ask's place in its leaf as it will be once its claims are granted.
func (s *Scheduler) claimPlace(k *ask) ordered.Rank {
	return deferredIf(k.app.member.yields, s.placeInLine(k, new(k.app.expected())))
}

func (r *round) addSpare(n *node) {
	if len(r.spare) == 0 || r.spare[len(r.spare)-1] != n {
		r.spare = append(r.spare, n)
	}
}

// planClaims makes plans until none is left to make or the budget is spent, and returns the work.
func (s *Scheduler) planClaims(r *round, budget int) (work int) {
	settings := &s.config.Preemption
	var observed []*plan
	for len(r.queue) > 0 && (work < budget || settings.ObserveOnly) {
		leaf := r.queue[0]
		first := leaf.asks.First()
		p := s.claim(r, first.Value)
		work, r.work = work+1+r.work/workPerPlan, 0
		if p == nil {
			if leaf.asks.Remove(first); leaf.asks.Len() == 0 {
				r.queue = r.queue[1:]
			}
			continue
		}
		work += workPerPlan
		leaf.asks.Put(first, s.claimPlace(first.Value))
		r.queue = append(r.queue[1:], leaf)
		switch {
		case settings.ObserveOnly:
			if observed = append(observed, p); len(observed) == mostObservations {
				r.queue = nil
			}
		case s.withinKillCap(settings, p.count):
			s.commit(p)
		default:
			s.abandon(p)
			r.queue = nil
		}
	}
	if settings.ObserveOnly {
		s.observe(observed)
	}
	return work
}

// observe reports the victims of plans, each once, and takes the plans back.
func (s *Scheduler) observe(plans []*plan) {
	for _, p := range plans {
		for _, taken := range p.marks {
			for _, c := range taken.containers {
				if !c.observed {
					c.observed = true
					receipt, _ := s.receiptFor(c, taken.receipt)
					s.output.Observed = append(s.output.Observed, receipt)
				}
			}
		}
	}
	for _, p := range slices.Backward(plans) {
		s.abandon(p)
	}
	s.observeAt = s.now.Add(s.config.Preemption.Interval)
}

// excessOf returns how far an account is over what it is due, marks deducted, in the kind where
// that is the largest part of the cluster.
func (s *Scheduler) excessOf(acc *account, due *portion) excess {
	most := -1.0
	for k, quantity := range acc.kept() {
		if quantity > 0 && s.total[k] > 0 {
			most = max(most, (float64(quantity)-due[k])/s.total[k])
		}
	}
	return excess(most)
}

func (r *round) owner(s *Scheduler, leaf *queue) *owner {
	o := r.ownerOf[leaf]
	if o == nil {
		o = &owner{leaf: leaf}
		o.place.Value, r.ownerOf[leaf] = o, o
		r.owners.Put(&o.place, s.excessOf(&leaf.account, &leaf.entitlement))
	}
	return o
}

func (r *round) findOwners(s *Scheduler) {
	if r.ownersKnown {
		return
	}
	r.ownersKnown = true
	for _, q := range s.root.subtree() {
		if q.apps.Len() > 0 && !q.spec.Preemption.Protected && s.excessOf(&q.account, &q.entitlement) > 0 {
			r.owner(s, q)
		}
	}
}

// banding returns the account by which an app's containers are banded, and its excess.
func (s *Scheduler) banding(a *app) (*account, excess) {
	rule := model.ByMinShare
	switch {
	case a.leaf.appsShare:
		rule = model.ByFairShare
	case !a.leaf.sharesUsers:
		return &a.leaf.account, 0
	}
	acc, due := s.standard(a, rule)
	return acc, s.excessOf(acc, &due)
}

func (o *owner) fillBands(s *Scheduler, r *round) {
	if o.bandOf != nil {
		return
	}
	o.bandOf, o.smallest = map[*account]*band{}, s.kinds.limit(nil)
	// Of two bands that are equally far over, the younger goes first.
	for _, a := range slices.Backward(slices.Collect(o.leaf.apps.All())) {
		if a.books.AllocatedContainers == 0 {
			continue
		}
		acc, over := s.banding(a)
		b := o.bandOf[acc]
		if b == nil {
			b = &band{}
			b.place.Value, o.bandOf[acc] = b, b
			o.bands.Put(&b.place, over)
		}
		for _, k := range a.asks {
			if b.containers = append(b.containers, k.containers...); k.running > 0 {
				o.smallest.LowerTo(&k.size)
			}
		}
	}
	for b := range o.bands.All() {
		slices.SortFunc(b.containers, compareVictims)
		r.work += len(b.containers)
	}
}

// noteMarks moves an owner to its new place, after a plan has picked its containers or given them back.
func (r *round) noteMarks(s *Scheduler, containers []*container) {
	a := containers[0].ask.app
	o := r.owner(s, a.leaf)
	r.owners.Put(&o.place, s.excessOf(&a.leaf.account, &a.leaf.entitlement))
	if acc, over := s.banding(a); o.bandOf[acc] != nil {
		o.bands.Put(&o.bandOf[acc].place, over)
	}
	for _, c := range containers {
		r.addSpare(c.node)
		s.reindex(c.node)
	}
}

// compareVictims orders one owner's containers: masters last, lowest priority and youngest first.
func compareVictims(x, y *container) int {
	return cmp.Or(
		compareBools(x.ask.master, y.ask.master),
		cmp.Compare(x.ask.app.priority, y.ask.app.priority),
		cmp.Compare(y.id.Serial, x.id.Serial),
	)
}
