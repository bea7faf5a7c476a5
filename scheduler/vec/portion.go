package vec

import (
	"math"

	"github.com/heddle-sched/heddle/resource"
)

// Portion is a resource.Vector with fractions: one GPU shared by two queues is a half each.
type Portion [resource.MaxKinds]float64

// PortionOf converts a vector.
func PortionOf(v *resource.Vector) (p Portion) {
	for k, quantity := range v {
		p[k] = float64(quantity)
	}
	return p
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

// Snap removes the error that floating point leaves on a whole number, so that "at its share"
// can be tested exactly.
func Snap(x float64) float64 {
	if whole := math.Round(x); math.Abs(x-whole) <= 1e-12*max(whole, 1000) {
		return whole
	}
	return x
}

// Remainder returns what taken leaves of whole. A trace that is only the error of floating point
// is none, or a queue with no share would seem to have one.
func Remainder(whole, taken float64) float64 {
	if left := whole - taken; left > 1e-12*whole {
		return left
	}
	return 0
}

// WholePart rounds a portion down, after scaling it.
func WholePart(p *Portion, scale float64) (v resource.Vector) {
	for k, amount := range p {
		if amount != 0 {
			v[k] = resource.Quantity(min(Snap(amount*scale), float64(MaxInLedger)))
		}
	}
	return v
}

// EndsWithin reports whether held is at most the ceiling on all the given kinds.
func EndsWithin(held resource.Vector, ceiling *Portion, kinds Set) bool {
	for k := range held {
		if kinds.Has(k) && float64(held[k]) > ceiling[k] {
			return false
		}
	}
	return true
}

// KindsUnder returns the kinds of which less is held than the bar.
func KindsUnder(held resource.Vector, bar *Portion) (set Set) {
	for k := range held {
		if float64(held[k]) < bar[k] {
			set |= 1 << k
		}
	}
	return set
}

// Scaled returns a portion times a factor.
func Scaled(p Portion, factor float64) Portion {
	for k, amount := range p {
		if amount != 0 {
			p[k] = Snap(amount * factor)
		}
	}
	return p
}
