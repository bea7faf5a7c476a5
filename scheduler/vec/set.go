package vec

import (
	"math"
	"math/bits"

	"github.com/heddle-sched/heddle/resource"
)

// Set is a set of kinds, with one bit for each position.
type Set uint32

// Has reports whether the kind at a position is in the set.
func (set Set) Has(k int) bool { return set&(1<<k) != 0 }

// Len returns the number of kinds.
func (set Set) Len() int { return bits.OnesCount32(uint32(set)) }

// Within reports whether other has every kind that set has.
func (set Set) Within(other Set) bool { return set&^other == 0 }

// KindsOf returns the kinds of which v has some.
func KindsOf(v *resource.Vector) (set Set) {
	for k, amount := range v {
		if amount > 0 {
			set |= 1 << k
		}
	}
	return set
}

// Lacking returns the kinds that are wanted, and of which room has too little.
func Lacking(want, room *resource.Vector) (set Set) {
	for k := range want {
		if want[k] > 0 && want[k] > room[k] {
			set |= 1 << k
		}
	}
	return set
}

// TimesFits returns how many of size go into room.
func TimesFits(size, room *resource.Vector) int {
	times := resource.Quantity(math.MaxInt32)
	for k := range size {
		if size[k] > 0 {
			times = min(times, max(room[k], 0)/size[k])
		}
	}
	return int(times)
}
