// Package fifo is the policy that serves apps by priority and then age, whichever child they
// are in.
//
// This package is not an API: it may change in any release.
package fifo

import (
	"slices"

	"github.com/heddle-sched/heddle/scheduler/policy"
)

// Policy implements policy.Policy.
type Policy struct{ Leaf }

// Share gives every child the whole, since whoever comes first may take it all.
func (Policy) Share(whole float64, children []policy.Child) {
	for i := range children {
		children[i].Share = min(whole, children[i].Max)
	}
}

// Entitle goes app by app, and gives each its demand while there is any left.
func (Policy) Entitle(whole float64, children []policy.Child, apps policy.AppsBelow) {
	parts := make([]policy.Part, len(children))
	var demand float64
	rivals := 0
	for i, child := range children {
		parts[i] = policy.Part{Weight: 1, Floor: child.Floor, Cap: child.Demand}
		demand += child.Demand
		if child.Demand > child.Floor {
			rivals++
		}
	}
	// Order matters only if there is too little, and more than one child to give it to.
	if demand > whole && rivals > 1 {
		raiseFloorsInOrder(whole, parts, apps)
	}
	policy.Fill(whole, parts)
	for i := range children {
		children[i].Entitlement = parts[i].Got
	}
}

func raiseFloorsInOrder(left float64, parts []policy.Part, below policy.AppsBelow) {
	for _, part := range parts {
		left -= part.Floor
	}
	apps := below.List()
	slices.SortFunc(apps, func(x, y policy.App) int { return x.Compare(y.Seniority) })
	asked := make([]float64, len(parts))
	for _, app := range apps {
		if left <= 0 {
			return
		}
		part := &parts[app.Child]
		asked[app.Child] += float64(app.Demand[below.Kind])
		more := min(max(min(asked[app.Child], part.Cap)-part.Floor, 0), left)
		part.Floor += more
		left -= more
	}
}

// Rank serves the child whose first waiting app comes first.
func (Policy) Rank(child *policy.Usage) policy.Rank { return policy.Rank{Seniority: child.First} }

// Reclaimable is all that the child is entitled to.
func (Policy) Reclaimable(child *policy.Child) float64 { return child.Entitlement }

// WeighChild ignores history, since apps go by seniority alone.
func (Policy) WeighChild(policy.Past) (policy.Discount, bool) { return 0, false }
