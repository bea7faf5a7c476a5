// Package capacity is the policy that promises each queue a part of its parent, and lends what
// is idle in proportion to those parts.
//
// This package is not an API: it may change in any release.
package capacity

import (
	"math"

	"github.com/heddle-sched/heddle/scheduler/fifo"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Policy implements policy.Policy.
type Policy struct{ fifo.Leaf }

// Share gives each child its guarantee. Those with none split the rest by weight.
func (Policy) Share(whole float64, children []policy.Child) {
	parts := make([]policy.Part, len(children))
	for i, child := range children {
		if child.Guaranteed {
			parts[i].Floor = min(child.Guarantee, child.Max)
			parts[i].Cap = parts[i].Floor
		} else {
			parts[i] = policy.Part{Weight: child.Weight, Cap: child.Max}
		}
	}
	policy.Fill(whole, parts)
	for i := range children {
		children[i].Share = parts[i].Got
	}
}

// Entitle divides in proportion to share. Children with no share split what is left.
func (Policy) Entitle(whole float64, children []policy.Child, _ policy.AppsBelow) {
	parts := make([]policy.Part, len(children))
	for i, child := range children {
		parts[i] = policy.Part{Weight: child.Share, Floor: child.Floor, Cap: child.Demand}
	}
	policy.FillThenSpill(whole, parts, func(i int) float64 { return children[i].Weight })
	for i := range children {
		children[i].Entitlement = parts[i].Got
	}
}

// Rank serves the child that has the least of its share. One that lives on what others leave,
// having no share of something that it holds, comes last.
func (Policy) Rank(child *policy.Usage) policy.Rank {
	rank := policy.Rank{Seniority: policy.Seniority{Age: child.First.Age}}
	rank.Load, _ = vec.Dominant(child.Allocated, child.Share, 1)
	if math.IsInf(rank.Load, 1) || *child.Share == (vec.Portion{}) {
		rank.Deferred = true
		rank.Load, _ = vec.Dominant(child.Allocated, child.Cluster, child.Weight)
	}
	rank.Load = policy.Level(rank.Load)
	return rank
}

// Reclaimable is the child's share. It may borrow up to its entitlement, but cannot preempt for that.
func (Policy) Reclaimable(child *policy.Child) float64 { return min(child.Share, child.Entitlement) }

// WeighChild ignores history, since each child is promised its part.
func (Policy) WeighChild(policy.Past) (policy.Discount, bool) { return 0, false }
