package scheduler

import (
	"fmt"
	"iter"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/policy"
)

// version tells one state of a subtree's demand from the next.
type version uint64

// division is a queue's part of the cluster.
type division struct {
	// These follow from the config and the nodes alone.
	guarantee, share, max portion

	// These follow demand, and are worked out only when somebody asks: see entitle.
	demand, floor, entitlement portion
	measuredAt, entitledAt     version
	trimmed                    bool
	appsDivided, usersDivided  bool

	// The entitlement and the active users' total weight that a leaf's users' shares come from.
	userBasis   portion
	userWeights float64
}

// redivide works out every share and limit again, and forgets the verdicts that rested on them.
func (s *Scheduler) redivide() {
	s.sharesMoved, s.warnings = false, nil
	s.resolveMax(s.root, &s.total)
	s.root.share = s.root.max
	for _, q := range s.root.subtree() {
		s.resolveShareLimits(q)
		if len(q.children) > 0 {
			s.divide(q)
		}
	}
	s.forgetVerdicts()
	s.requestReview()
}

func (s *Scheduler) resolveShareLimits(q *queue) {
	q.userLimit = s.kinds.limit(q.spec.Users.Max)
	if multiple := q.spec.Users.MaxMultiple; multiple > 0 {
		q.userLimit = wholePart(&q.share, multiple)
	}
	q.masterLimit = wholePart(&q.share, q.spec.MaxMasterShare.Of(1))
}

func (s *Scheduler) resolveMax(q *queue, above *portion) {
	q.max = *above
	for k, name := range s.kinds {
		if q.limit[k] = unlimited; name == "" {
			continue
		}
		switch amount, set := q.spec.Max.Amount(name); {
		case !set || amount.Relative && amount.Percent >= 100:
		case amount.Relative:
			q.max[k] = policy.Snap(amount.Percent.Of(above[k]))
			q.limit[k] = wholePart(&q.max, 1)[k]
		default:
			q.max[k], q.limit[k] = min(above[k], float64(amount.Quantity)), amount.Quantity
		}
	}
}

func (s *Scheduler) divide(parent *queue) {
	for _, child := range parent.children {
		s.resolveMax(child, &parent.max)
		child.share = portion{}
	}
	s.resolveGuarantees(parent)
	children := make([]policy.Child, len(parent.children))
	for k, whole := range parent.share {
		if whole == 0 {
			continue
		}
		for i, child := range parent.children {
			children[i] = child.asChild(k)
		}
		parent.policy.Share(whole, children)
		for i, child := range parent.children {
			child.share[k] = children[i].Share
		}
	}
}

func (q *queue) asChild(k int) policy.Child {
	return policy.Child{
		Guaranteed: q.spec.Guarantee.IsSet(), Guarantee: q.guarantee[k], Weight: q.spec.Weight, Max: q.max[k],
		Floor: q.floor[k], Demand: q.demand[k], Share: q.share[k],
	}
}

// resolveGuarantees turns the children's guarantees into amounts that the parent's share covers.
func (s *Scheduler) resolveGuarantees(parent *queue) {
	whole := &parent.share
	var guaranteed []*queue
	for _, child := range parent.children {
		if child.guarantee = (portion{}); child.spec.Guarantee.IsSet() {
			guaranteed = append(guaranteed, child)
		}
	}
	if len(guaranteed) == 0 {
		return
	}
	named := make([]kindSet, len(guaranteed))
	fraction := make([]float64, len(guaranteed))
	var left portion
	for k, name := range s.kinds {
		var sum float64
		for i, child := range guaranteed {
			if amount, set := child.spec.Guarantee.Amount(name); set {
				named[i] |= 1 << k
				if child.guarantee[k] = float64(amount.Quantity); amount.Relative {
					child.guarantee[k] = policy.Snap(amount.Percent.Of(whole[k]))
				}
				sum += child.guarantee[k]
			}
		}
		left[k] = policy.Remainder(whole[k], sum)
		s.warnIfUncovered(parent, k, sum)
		for i, child := range guaranteed {
			if sum > whole[k] {
				child.guarantee[k] = policy.Snap(child.guarantee[k] * whole[k] / sum)
			}
			if whole[k] > 0 {
				fraction[i] = max(fraction[i], child.guarantee[k]/whole[k])
			}
		}
	}
	// A kind that a guarantee leaves out comes at the largest fraction that it names.
	for k := range whole {
		var sum float64
		for i := range guaranteed {
			if !named[i].has(k) {
				sum += fraction[i]
			}
		}
		for i, child := range guaranteed {
			if !named[i].has(k) && sum > 0 {
				child.guarantee[k] = policy.Snap(fraction[i] * min(whole[k], left[k]/sum))
			}
		}
	}
}

func (s *Scheduler) warnIfUncovered(parent *queue, k int, promised float64) {
	// Percentages may pass 100 by the rounding of thirds.
	const tolerance = 1.001
	if promised > parent.share[k]*tolerance && s.nodesByID.Len() > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("the queues under %s are guaranteed %s, but it has %s: they shrink pro rata",
			parent.path(), spellPart(s.kinds[k], promised), spellPart(s.kinds[k], parent.share[k])))
	}
}

// entitle brings every entitlement up to date, and skips the subtrees where nothing has moved.
func (s *Scheduler) entitle() {
	s.measure(s.root)
	s.entitleBelow(s.root, &s.root.share)
}

func (s *Scheduler) entitleBelow(q *queue, entitlement *portion) {
	if q.entitledAt == q.measuredAt && q.entitlement == *entitlement {
		return
	}
	q.entitledAt, q.entitlement = q.measuredAt, *entitlement
	q.appsDivided, q.usersDivided = false, false
	if len(q.children) == 0 {
		return
	}
	children := make([]policy.Child, len(q.children))
	divided := make([]portion, len(q.children))
	var apps appsUnder
	for k, whole := range q.entitlement {
		if whole == 0 {
			continue
		}
		for i, child := range q.children {
			children[i] = child.asChild(k)
		}
		q.policy.Entitle(whole, children, s.demandsBySeniority(q, k, &apps))
		for i := range children {
			divided[i][k] = children[i].Entitlement
		}
	}
	s.appsWalked += len(apps.inOrder)
	for i, child := range q.children {
		s.entitleBelow(child, &divided[i])
	}
}

// appsUnder is the apps under a queue. Their demands lie apart, to keep sorting cheap.
type appsUnder struct {
	inOrder []appUnder
	// demands has width amounts for each app.
	demands []quantity
}

type appUnder struct {
	seniority     policy.Seniority
	child, demand int
}

// demandsBySeniority lists the apps under a queue only if a policy asks, and then only once.
func (s *Scheduler) demandsBySeniority(q *queue, k int, apps *appsUnder) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		if apps.inOrder == nil {
			*apps = s.listAppsUnder(q)
		}
		for _, a := range apps.inOrder {
			if !yield(a.child, float64(apps.demands[a.demand+k])) {
				return
			}
		}
	}
}

func (s *Scheduler) listAppsUnder(q *queue) appsUnder {
	apps := appsUnder{make([]appUnder, 0, q.books.Apps()), make([]quantity, 0, q.books.Apps()*s.width)}
	for i, child := range q.children {
		for _, below := range child.subtree() {
			for a := range below.apps.All() {
				demand := a.demand()
				apps.inOrder = append(apps.inOrder, appUnder{a.seniority(), i, len(apps.demands)})
				apps.demands = append(apps.demands, demand[:s.width]...)
			}
		}
	}
	slices.SortFunc(apps.inOrder, func(x, y appUnder) int { return compareBy(x.seniority, y.seniority) })
	return apps
}

// appEntitlement returns an app's part of its fair leaf's entitlement, as of the last entitle.
func (s *Scheduler) appEntitlement(a *app) *portion {
	if leaf := a.leaf; !leaf.appsDivided || a.entitlement == nil {
		leaf.appsDivided = true
		apps := slices.Collect(leaf.apps.All())
		demands := make([]vector, len(apps))
		for i, other := range apps {
			if demands[i] = other.demand(); other.entitlement == nil {
				other.entitlement = new(portion)
			}
		}
		parts := make([]policy.Part, len(apps))
		for k, whole := range leaf.entitlement {
			for i := range parts {
				parts[i] = policy.Part{Weight: 1, Cap: float64(demands[i][k])}
			}
			policy.Fill(whole, parts)
			for i, other := range apps {
				other.entitlement[k] = parts[i].Got
			}
		}
	}
	return a.entitlement
}
