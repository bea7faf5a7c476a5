package resource

import (
	"math"
	"math/bits"
)

// MaxKinds is how many kinds a Vector holds, and so how many one cluster can have, with cpu,
// memory and gpu among them. A later release may raise it.
const MaxKinds = 8

// Vector is a set of amounts by position, for arithmetic without allocation. Whoever holds
// vectors keeps the table of which kind is where.
//
// Methods take pointers because copying a vector costs as much as adding two.
type Vector [MaxKinds]Quantity

// Add adds other to v. It does not check for overflow: see CheckedAdd.
func (v *Vector) Add(other *Vector) {
	for k := range v {
		v[k] += other[k]
	}
}

// Sub takes other from v.
func (v *Vector) Sub(other *Vector) {
	for k := range v {
		v[k] -= other[k]
	}
}

// AddTimes adds other to v count times; a negative count takes it away.
func (v *Vector) AddTimes(other *Vector, count int) {
	for k := range v {
		v[k] += other[k] * Quantity(count)
	}
}

// CheckedAdd is AddTimes for amounts and counts that are not negative. If a kind would
// overflow, it leaves v alone and returns that kind's position and false.
func (v *Vector) CheckedAdd(other *Vector, count int) (kind int, ok bool) {
	for k := range v {
		high, low := bits.Mul64(uint64(other[k]), uint64(count))
		if high != 0 || low > uint64(math.MaxInt64-v[k]) {
			return k, false
		}
	}
	v.AddTimes(other, count)
	return 0, true
}

// Fits reports whether v is at most room in every kind.
func (v *Vector) Fits(room *Vector) bool {
	for k := range v {
		if v[k] > room[k] {
			return false
		}
	}
	return true
}

// LowerTo lowers each amount of v to at most that of limit.
func (v *Vector) LowerTo(limit *Vector) {
	for k := range v {
		v[k] = min(v[k], limit[k])
	}
}

// RaiseTo raises each amount of v to at least that of floor.
func (v *Vector) RaiseTo(floor *Vector) {
	for k := range v {
		v[k] = max(v[k], floor[k])
	}
}

// IsZero reports whether every amount is 0.
func (v *Vector) IsZero() bool {
	return *v == Vector{}
}
