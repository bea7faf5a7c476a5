package shares

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Holding is what a queue has now.
type Holding struct {
	// Reserved is idle, and reserved for the queue.
	Allocated, Reserved *resource.Vector
}

// MeasureLeaf sets a leaf's demand and floor, given the pending work that it could start.
func (q *Division) MeasureLeaf(has Holding, pending *resource.Vector) {
	q.guaranteedBelow, q.borrowedBelow = vec.Portion{}, 0
	q.measure(has, vec.PortionOf(has.Reserved), vec.PortionOf(pending))
}

// MeasureParent sets a parent's demand and floor, from those of its children.
func (q *Division) MeasureParent(has Holding, children []*Division) {
	floor := vec.PortionOf(has.Reserved)
	var wanted vec.Portion
	q.guaranteedBelow, q.borrowedBelow = vec.Portion{}, 0
	for _, child := range children {
		q.borrowedBelow |= child.borrowedBelow
		for k := range wanted {
			wanted[k] += child.wanted[k]
			floor[k] += child.protected[k]
			q.guaranteedBelow[k] += max(child.Floor[k], min(child.allocated[k], child.promised(k)))
			if child.Floor[k] > child.Share[k] {
				q.borrowedBelow |= 1 << k
			}
		}
	}
	// A max on one kind also bounds the kinds that are asked for with it. Which child gets the room
	// is not known, so take the one that asks for the most of each.
	bounded := wanted
	for capped, limit := range q.Limit {
		room := float64(max(limit-has.Allocated[capped], 0))
		for k := 0; k < len(wanted) && wanted[capped] > room; k++ {
			var free, ratio float64
			for _, child := range children {
				if with := child.wanted[capped]; with > 0 {
					ratio = max(ratio, child.wanted[k]/with)
				} else {
					free += child.wanted[k]
				}
			}
			bounded[k] = min(bounded[k], vec.Snap(free+room*ratio))
		}
	}
	q.measure(has, floor, bounded)
}

func (q *Division) measure(has Holding, floor, wanted vec.Portion) {
	for k := range wanted {
		allocated, reserved := float64(has.Allocated[k]), float64(has.Reserved[k])
		if q.Spec.Preemption.Protected {
			floor[k] = allocated + reserved
		}
		q.allocated[k], q.Floor[k] = allocated, min(floor[k], q.Max[k])
		q.Demand[k] = min(allocated+max(wanted[k], reserved), q.Max[k])
		q.wanted[k], q.protected[k] = max(q.Demand[k]-allocated, 0), max(q.Floor[k]-reserved, 0)
	}
}

// Entitle divides the queue's entitlement among its children, which must have been measured. Apps
// lists the apps below, and is called only if the policy needs them.
func (q *Division) Entitle(children []*Division, apps func() []policy.App) (entitlements []vec.Portion, squeezed vec.Set) {
	squeezed = q.Squeezed | q.borrowedBelow
	parts := make([]policy.Child, len(children))
	entitlements = make([]vec.Portion, len(children))
	for k, whole := range q.Entitlement {
		if whole == 0 {
			continue
		}
		for i, child := range children {
			parts[i] = child.asChild(k)
		}
		if squeezed.Has(k) {
			protectGuarantees(whole, parts, children, k)
		}
		q.Policy.Entitle(whole, parts, policy.AppsBelow{List: apps, Kind: k})
		for i := range parts {
			entitlements[i][k] = parts[i].Entitlement
		}
	}
	return entitlements, squeezed
}

// protectGuarantees keeps what each child holds within its guarantee from being divided. Those who come
// later then go short because of what a protected queue borrowed, and nothing is killed for it.
func protectGuarantees(whole float64, parts []policy.Child, children []*Division, k int) {
	raised := make([]policy.Part, len(parts))
	for i, part := range parts {
		held := min(children[i].allocated[k], children[i].promised(k), part.Demand)
		raised[i] = policy.Part{Weight: held, Floor: part.Floor, Cap: max(part.Floor, held)}
	}
	policy.Fill(whole, raised)
	for i := range parts {
		parts[i].Floor = max(parts[i].Floor, raised[i].Got)
	}
}

// promised returns the queue's guarantee of one kind, or what its descendants hold within theirs.
func (q *Division) promised(k int) float64 { return max(q.Guarantee[k], q.guaranteedBelow[k]) }

// OnNodes returns the queue's settings as they apply to some of the nodes, which have the given part of
// each kind. It has yet to be measured.
func (q *Division) OnNodes(part *vec.Portion) *Division {
	d := &Division{Spec: q.Spec, Policy: q.Policy, Discount: q.Discount, Max: q.Max, Limit: q.Limit}
	for k := range part {
		d.Guarantee[k], d.Share[k] = vec.Snap(q.Guarantee[k]*part[k]), vec.Snap(q.Share[k]*part[k])
	}
	return d
}

// EntitleApps divides a leaf's entitlement among its apps, given their demands in order of seniority.
func (q *Division) EntitleApps(demands []resource.Vector) []vec.Portion {
	parts := make([]policy.Part, len(demands))
	entitlements := make([]vec.Portion, len(demands))
	for k, whole := range q.Entitlement {
		for i := range parts {
			parts[i] = policy.Part{Cap: float64(demands[i][k])}
		}
		q.Policy.EntitleApps(whole, parts)
		for i := range parts {
			entitlements[i][k] = parts[i].Got
		}
	}
	return entitlements
}

// ClaimThreshold returns what a child must be under in order to preempt.
func (q *Division) ClaimThreshold(child *Division) vec.Portion {
	threshold := vec.Scaled(child.Entitlement, child.Spec.Preemption.Threshold.Of(1))
	for k := range threshold {
		if threshold[k] > 0 {
			threshold[k] = min(threshold[k], q.Policy.Reclaimable(new(child.asChild(k))))
		}
	}
	return threshold
}
