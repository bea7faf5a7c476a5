// Package shares divides a cluster down a queue tree. Shares follow from the config and the nodes;
// entitlements also follow demand. It works on one parent at a time, so that the scheduler can pass
// over the subtrees where nothing has changed.
package shares

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/capacity"
	"github.com/heddle-sched/heddle/scheduler/fair"
	"github.com/heddle-sched/heddle/scheduler/fifo"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Division is one queue's settings, and its part of the cluster.
type Division struct {
	Spec   *config.Queue
	Policy policy.Policy
	// Discount follows from its history.
	Discount policy.Discount

	// Set by ResolveMax and Divide. Limit is the configured max, where Max is also within the parent's.
	Guarantee, Share, Max vec.Portion
	Limit                 resource.Vector

	// Set by Measure. Floor is what cannot be taken from the queue.
	Demand, Floor vec.Portion
	// guaranteedBelow is the part of allocated that descendants hold within their guarantees.
	allocated, guaranteedBelow vec.Portion
	// borrowedBelow has the kinds in which a descendant cannot be brought back to its share.
	borrowedBelow vec.Set
	// wanted is the demand beyond what is allocated, and protected the floor beyond what is reserved.
	wanted, protected vec.Portion

	Entitlement vec.Portion
	// Squeezed has the kinds of which a queue that cannot be preempted has borrowed, at this queue's expense.
	Squeezed vec.Set
}

// Configure puts a queue's settings in force.
func (q *Division) Configure(spec *config.Queue) {
	q.Spec = spec
	switch spec.Policy {
	case config.Fair:
		q.Policy = fair.Policy{}
	case config.FIFO:
		q.Policy = fifo.Policy{}
	case config.Capacity:
		q.Policy = capacity.Policy{}
	}
}

// ResolveMax works out the queue's max, given its parent's.
func (q *Division) ResolveMax(kinds *vec.Kinds, above *vec.Portion) {
	q.Max, q.Limit = *above, kinds.Limit(nil)
	for k, name := range kinds.Names() {
		switch amount, set := q.Spec.Max.Amount(name); {
		case !set || amount.Relative && amount.Percent >= 100:
		case amount.Relative:
			q.Max[k] = vec.Snap(amount.Percent.Of(above[k]))
			q.Limit[k] = vec.WholePart(&q.Max, 1)[k]
		default:
			q.Max[k], q.Limit[k] = min(above[k], float64(amount.Quantity)), amount.Quantity
		}
	}
}

// Divide works out the children's maxes, guarantees and shares. It returns what they were promised
// in all, which may be more than the parent has.
func (q *Division) Divide(kinds *vec.Kinds, children []*Division) (promised vec.Portion) {
	var guaranteed []*Division
	for _, child := range children {
		child.ResolveMax(kinds, &q.Max)
		child.Share, child.Guarantee = vec.Portion{}, vec.Portion{}
		if child.Spec.Guarantee.IsSet() {
			guaranteed = append(guaranteed, child)
		}
	}
	promised = resolveGuarantees(kinds, &q.Share, guaranteed)
	parts := make([]policy.Child, len(children))
	for k, whole := range q.Share {
		if whole == 0 {
			continue
		}
		for i, child := range children {
			parts[i] = child.asChild(k)
		}
		q.Policy.Share(whole, parts)
		for i, child := range children {
			child.Share[k] = parts[i].Share
		}
	}
	return promised
}

func (q *Division) asChild(k int) policy.Child {
	return policy.Child{
		Guaranteed: q.Spec.Guarantee.IsSet(), Guarantee: q.Guarantee[k], Weight: q.Spec.Weight, Discount: q.Discount, Max: q.Max[k],
		Floor: q.Floor[k], Demand: q.Demand[k], Share: q.Share[k], Entitlement: q.Entitlement[k],
	}
}

// resolveGuarantees turns guarantees into amounts that the whole covers.
func resolveGuarantees(kinds *vec.Kinds, whole *vec.Portion, children []*Division) (promised vec.Portion) {
	named := make([]vec.Set, len(children))
	fraction := make([]float64, len(children))
	for k, name := range kinds {
		for i, child := range children {
			amount, set := child.Spec.Guarantee.Amount(name)
			if !set {
				continue
			}
			named[i] |= 1 << k
			child.Guarantee[k] = float64(amount.Quantity)
			if amount.Relative {
				child.Guarantee[k] = vec.Snap(amount.Percent.Of(whole[k]))
			}
			promised[k] += child.Guarantee[k]
		}
		for i, child := range children {
			if promised[k] > whole[k] {
				child.Guarantee[k] = vec.Snap(child.Guarantee[k] * whole[k] / promised[k])
			}
			if whole[k] > 0 {
				fraction[i] = max(fraction[i], child.Guarantee[k]/whole[k])
			}
		}
	}
	// A kind that a guarantee leaves out comes at the largest fraction that it names.
	for k := range whole {
		var sum float64
		for i := range children {
			if !named[i].Has(k) {
				sum += fraction[i]
			}
		}
		for i, child := range children {
			if !named[i].Has(k) && sum > 0 {
				child.Guarantee[k] = vec.Snap(fraction[i] * min(whole[k], vec.Remainder(whole[k], promised[k])/sum))
			}
		}
	}
	return promised
}

// UserShare returns a user's part of an entitlement under users.minShare, given the total weight of
// the users who have apps.
func UserShare(users *config.Users, user config.User, weights float64, entitlement *vec.Portion) vec.Portion {
	part := users.Weight(user) * max(users.MinShare.Of(1), 1/weights)
	if !(part < 1) {
		return *entitlement
	}
	return vec.Scaled(*entitlement, part)
}
