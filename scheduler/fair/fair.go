// Package fair is the policy of weighted dominant-resource fairness, with guarantees as floors.
//
// This package is not an API: it may change in any release.
package fair

import (
	"math"

	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Policy implements policy.Policy.
type Policy struct{ policy.FairAmongUsers }

// Share divides by weight, holding each child between its guarantee and its max.
func (Policy) Share(whole float64, children []policy.Child) {
	parts := make([]policy.Part, len(children))
	for i, child := range children {
		parts[i] = policy.Part{Weight: child.Weight, Floor: min(child.Guarantee, child.Max), Cap: child.Max}
	}
	policy.Fill(whole, parts)
	for i := range children {
		children[i].Share = parts[i].Got
	}
}

// Entitle is Share with demand in the place of max, and discounted weights.
func (Policy) Entitle(whole float64, children []policy.Child, _ policy.AppsBelow) {
	parts := make([]policy.Part, len(children))
	// Guarantees first: if they cannot all be met, they give way and the floors do not.
	for i, child := range children {
		promised := max(child.Floor, min(child.Guarantee, child.Demand))
		parts[i] = policy.Part{Weight: child.Guarantee, Floor: child.Floor, Cap: promised}
	}
	if policy.Fill(whole, parts) > 0 {
		for i, child := range children {
			parts[i] = policy.Part{Weight: child.Discount.Of(child.Weight), Floor: parts[i].Got, Cap: child.Demand}
		}
		policy.FillThenSpill(whole, parts, func(int) float64 { return 1 })
	}
	for i := range children {
		children[i].Entitlement = parts[i].Got
	}
}

// Rank serves the children under their guarantee, the furthest under first, and then the one
// with the lowest dominant share for its weight.
func (Policy) Rank(child *policy.Usage) policy.Rank {
	rank := policy.Rank{Seniority: policy.Seniority{Age: child.First.Age}}
	if met, under := underGuarantee(child); under {
		rank.Load = policy.Level(met)
		return rank
	}
	rank.Deferred, rank.Load = true, math.Inf(1)
	if child.Weight > 0 {
		rank.Load = child.Discount.Load(child.Allocated, child.Cluster, child.Weight)
	}
	return rank
}

// underGuarantee reports whether a child is under its guarantee of its dominant resource and of
// every other that it is guaranteed, and how much of the first it has.
func underGuarantee(child *policy.Usage) (met float64, under bool) {
	for k, allocated := range child.Allocated {
		if guarantee := child.Guarantee[k]; guarantee > 0 {
			under = float64(allocated) < guarantee
			if !under {
				break
			}
		}
	}
	if !under {
		return 0, false
	}
	most, kind := vec.Dominant(child.Allocated, child.Cluster, 1)
	if most == 0 {
		return 0, true
	}
	met = float64(child.Allocated[kind]) / child.Guarantee[kind]
	return met, met < 1
}

// Reclaimable is all that the child is entitled to.
func (Policy) Reclaimable(child *policy.Child) float64 { return child.Entitlement }

// WeighChild discounts a child that has used more than its part.
func (Policy) WeighChild(past policy.Past) (policy.Discount, bool) { return past.Discount(), true }
