// Package policy is what the scheduler asks of a policy, and the arithmetic that policies share.
// A policy only orders and divides among one queue's direct children. Limits, fit, holds and
// preemption are the scheduler's.
//
// This package is not an API: it may change in any release.
package policy

import (
	"iter"
	"math"

	"github.com/heddle-sched/heddle/resource"
)

// Policy orders and divides. The tests of this package hold every policy to the same laws.
type Policy interface {
	// Share sets each child's Share of one resource: what it gets when all of them are busy.
	Share(whole float64, children []Child)
	// Entitle sets each child's Entitlement to one resource: what it should hold now. Apps
	// yields the child and the demand of every app below, by priority and then age; it is costly.
	Entitle(whole float64, children []Child, apps iter.Seq2[int, float64])
	// Rank says when a child with waiting work is served.
	Rank(child *Standing) Rank
	// AppsShare reports whether a leaf's apps share it equally, rather than go by seniority.
	AppsShare() bool
}

// Child is one queue's part in the division of one resource.
type Child struct {
	// Guaranteed says that the queue has a guarantee, though it may be 0 of this resource.
	Guaranteed             bool
	Guarantee, Weight, Max float64
	// Demand is what the queue could use, and Floor what cannot be taken from it.
	// Floor <= Demand <= Max.
	Floor, Demand      float64
	Share, Entitlement float64
}

// Portion is a resource.Vector with fractions: one GPU shared by two queues is a half each.
type Portion [resource.MaxKinds]float64

// PortionOf converts a vector.
func PortionOf(v *resource.Vector) (p Portion) {
	for k, quantity := range v {
		p[k] = float64(quantity)
	}
	return p
}

// Standing is what a child's rank may depend on.
type Standing struct {
	// Allocated ends with the last kind that is known. It may be 0 for those that the cluster has run
	// out of.
	Allocated                 []resource.Quantity
	Guarantee, Share, Cluster *Portion
	Weight                    float64
	// First is the child's first waiting app.
	First Seniority
}

// Seniority orders apps: higher priority first, then older.
type Seniority struct {
	Priority int32
	// Age is the order of admission.
	Age uint64
}

// Less reports whether s comes before other.
func (s Seniority) Less(other Seniority) bool {
	if s.Priority != other.Priority {
		return s.Priority > other.Priority
	}
	return s.Age < other.Age
}

// Rank is a place in line. Its fields are compared in order.
type Rank struct {
	// Deferred ranks come after all others.
	Deferred bool
	Load     float64
	Seniority
}

// Less reports whether r is served before other.
func (r Rank) Less(other Rank) bool {
	switch {
	case r.Deferred != other.Deferred:
		return other.Deferred
	case r.Load != other.Load:
		return r.Load < other.Load
	}
	return r.Seniority.Less(other.Seniority)
}

// Level rounds a load to 32 bits, so that loads which differ only by the error in a share tie, and
// the older app goes first.
func Level(load float64) float64 {
	const dropped = 1<<20 - 1
	return math.Float64frombits((math.Float64bits(load) + dropped/2) &^ dropped)
}

// Dominant returns the highest ratio of used to scale x of over the kinds in use, and its kind.
// The ratio is infinite for a kind in use of which there is none.
func Dominant(used []resource.Quantity, of *Portion, scale float64) (ratio float64, kind int) {
	for k, quantity := range used {
		// One division, so that equal fractions tie exactly.
		if quantity > 0 {
			if r := float64(quantity) / (of[k] * scale); r > ratio {
				ratio, kind = r, k
			}
		}
	}
	return ratio, kind
}
