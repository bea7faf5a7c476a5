package policy

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Past is how a queue stands among its siblings, or a user among those of a leaf.
type Past struct {
	// Used is its fraction of what they have all used lately, and Part its fraction of their weights.
	Used, Part float64
}

// Discount is the fraction of a weight that does not count, from 0 to less than 1.
type Discount float64

// Of returns what is left of a weight.
func (d Discount) Of(weight float64) float64 { return weight * float64(1-d) }

// Discount lowers the weight of one who has used more than their part, in proportion. More use only
// ever lowers a weight, so usage comes to rest at the parts and does not swing about them.
func (p Past) Discount() Discount {
	const tolerance = 1.02
	if p.Part == 0 || p.Used <= p.Part*tolerance {
		return 0
	}
	return Discount(1 - p.Part/p.Used)
}

// Load returns a dominant share for a weight. Of those who hold nothing, the discounted come later, or
// history would mean nothing where only one task fits at a time.
func (d Discount) Load(allocated []resource.Quantity, cluster *vec.Portion, weight float64) float64 {
	const lessThanAnyShare = 1e-30
	load, _ := vec.Dominant(allocated, cluster, d.Of(weight))
	return Level(max(load, float64(d)*lessThanAnyShare))
}

// FairAmongUsers is the part of Leaf that is for a leaf with history. It is the same under every policy.
type FairAmongUsers struct{}

// RankUser serves the user with the lowest dominant share for their discounted weight.
func (FairAmongUsers) RankUser(allocated []resource.Quantity, cluster *vec.Portion, weight float64, discount Discount) float64 {
	return discount.Load(allocated, cluster, weight)
}

// WeighUser discounts a user who has used more than their part.
func (FairAmongUsers) WeighUser(past Past) Discount { return past.Discount() }
