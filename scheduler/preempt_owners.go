package scheduler

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// excess orders holders, the one furthest over what it is due first.
type excess float64

func (e excess) Less(other excess) bool { return e > other }

// owner is a leaf as a source of victims.
type owner struct {
	leaf  *queue
	place ordered.Entry[excess, *owner]
	// It is nil until groupVictims has begun.
	*victims
}

// victims are a leaf's containers. Those of a very large leaf serve for more than one pass.
type victims struct {
	// groups has one for each app of a fair leaf, or each user under users.minShare, or else just one.
	groups  ordered.Tree[excess, *victimGroup]
	groupOf map[*account]*victimGroup
	// ungrouped has the apps that have yet to be put in groups.
	ungrouped []*app
	// smallest is the least of each kind in any of its containers.
	smallest vector
}

// victimGroup is containers in the order in which they are taken.
type victimGroup struct {
	containers []*container
	sorted     bool
	taken      int
	place      ordered.Entry[excess, *victimGroup]
}

func (vg *victimGroup) inOrder(ps *pass) []*container {
	if !vg.sorted {
		vg.sorted, ps.work = true, ps.work+len(vg.containers)
		slices.SortFunc(vg.containers, compareVictims)
	}
	return vg.containers
}

// remaining returns the containers, less those at the front that are marked for good or gone.
func (vg *victimGroup) remaining(ps *pass) []*container {
	vg.inOrder(ps)
	for vg.taken < len(vg.containers) {
		if c := vg.containers[vg.taken]; !c.ended && (c.mark == nil || !c.mark.due.Linked()) {
			break
		}
		vg.taken++
	}
	return vg.containers[vg.taken:]
}

// excessOf returns how far an account is over what it is due, marks deducted, in the kind where
// that is the largest part of the cluster.
func (qt *queueTree) excessOf(acc *account, due *portion) excess {
	most := -1.0
	for k, quantity := range acc.Kept() {
		if quantity > 0 && qt.cluster.total[k] > 0 {
			most = max(most, (float64(quantity)-due[k])/qt.cluster.total[k])
		}
	}
	return excess(most)
}

func (pr *preemptor) owner(ps *pass, leaf *queue) *owner {
	o := ps.ownerOf[leaf]
	if o == nil {
		o = &owner{leaf: leaf, victims: pr.lasting[leaf]}
		if o.victims != nil {
			pr.cycleBy(pr.largeLeavesDue) // What has started since may be what a claim needs.
		}
		o.place.Value, ps.ownerOf[leaf] = o, o
		ps.owners.Put(&o.place, pr.tree.excessOf(&leaf.Account, &leaf.Entitlement))
	}
	return o
}

func (pr *preemptor) findOwners(ps *pass) {
	if ps.ownersKnown {
		return
	}
	ps.ownersKnown = true
	for _, q := range pr.tree.root.subtree() {
		if q.apps.Len() > 0 && !q.Spec.Preemption.Protected && q.AllocatedContainers() > 0 {
			pr.owner(ps, q)
		}
	}
}

// victimGroupOf returns the account by which an app's containers are grouped, and its excess.
func (pr *preemptor) victimGroupOf(a *app) (*account, excess) {
	rule := model.ByMinShare
	switch {
	case a.leaf.rules.FairShare:
		rule = model.ByFairShare
	case !a.leaf.rules.MinShare:
		return &a.leaf.Account, 0
	}
	acc, due := a.standard(rule)
	return acc, pr.tree.excessOf(acc, &due)
}

const (
	// mostGroupedAtOnce is how many apps are put in groups before the pass pauses.
	mostGroupedAtOnce = 200
	// workPerGrouped is what each costs, in containers looked at.
	workPerGrouped = 15
	// restPerVictim keeps the grouping of a very large leaf, and its apps' claims from each other, from filling the loop.
	restPerVictim = 50 * time.Microsecond
)

func (pr *preemptor) newVictims(leaf *queue) *victims {
	apps := slices.Clone(leaf.members.withContainers())
	if len(apps) <= mostWalked { // Of two groups that are equally far over, the younger goes first.
		slices.SortFunc(apps, func(x, y *app) int { return y.seniority().Compare(x.seniority()) })
	}
	return &victims{groupOf: map[*account]*victimGroup{}, smallest: pr.kinds.Limit(nil), ungrouped: apps}
}

// groupVictims fills an owner's groups. If it has many apps, this pauses the pass and reports false.
func (pr *preemptor) groupVictims(ps *pass, o *owner) (done bool) {
	if o.victims == nil {
		o.victims = pr.newVictims(o.leaf)
	}
	batch := o.ungrouped[:min(len(o.ungrouped), mostGroupedAtOnce)]
	o.ungrouped, ps.work = o.ungrouped[len(batch):], ps.work+workPerGrouped*len(batch)
	for _, a := range batch {
		if a.leaf != o.leaf || a.AllocatedContainers() == 0 {
			continue
		}
		acc, over := pr.victimGroupOf(a)
		vg := o.groupOf[acc]
		if vg == nil {
			vg = &victimGroup{}
			vg.place.Value, o.groupOf[acc] = vg, vg
			o.groups.Put(&vg.place, over)
		}
		for _, k := range a.asks {
			vg.containers = append(vg.containers, k.containers...)
			if k.running > 0 {
				o.smallest.LowerTo(&k.size)
			}
		}
	}
	if running := o.leaf.members.running; len(batch) > 0 && running > mostWalked {
		pr.lasting[o.leaf] = o.victims
		pr.largeLeavesDue = max(pr.largeLeavesDue, pr.now.Add(time.Duration(running)*restPerVictim))
	}
	ps.paused = ps.paused || len(o.ungrouped) > 0
	return !ps.paused
}

// noteMarks moves an owner to its new place, after a plan has picked its containers or given them back.
func (pr *preemptor) noteMarks(ps *pass, containers []*container) {
	a := containers[0].ask.app
	o := pr.owner(ps, a.leaf)
	ps.owners.Put(&o.place, pr.tree.excessOf(&a.leaf.Account, &a.leaf.Entitlement))
	if acc, over := pr.victimGroupOf(a); o.victims != nil && o.groupOf[acc] != nil {
		o.groups.Put(&o.groupOf[acc].place, over)
	}
	for _, c := range containers {
		ps.addSpare(c.node)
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

// sources yields the leaves that a claimant may take from: others first, then its own.
func (pr *preemptor) sources(ps *pass, p *plan, st stage) iter.Seq[*owner] {
	el, own := &p.eligibility, p.leader.app.leaf
	return func(yield func(*owner) bool) {
		if el.across || el.onSuitableOnly && st.reach() >= amongSuitable {
			pr.findOwners(ps)
			for o := range ps.owners.All() {
				if st.reach() <= crossing && o.place.Key() <= 0 {
					break
				}
				isOver := !vec.EndsWithin(o.leaf.Kept(), &o.leaf.Entitlement, el.queueUnder|el.plentiful)
				if o.leaf != own && (isOver || st.reach() > crossing) && !yield(o) {
					return
				}
			}
		}
		if el.leaf != nil {
			yield(pr.owner(ps, own))
		}
	}
}
