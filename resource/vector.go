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

// The methods that every placement uses are written out, since the compiler unrolls no loop. This
// stops compiling if they fall behind MaxKinds.
var _ = [8]Quantity(Vector{})

// Add adds other to v. It does not check for overflow: see CheckedAdd.
func (v *Vector) Add(other *Vector) {
	v[0] += other[0]
	v[1] += other[1]
	v[2] += other[2]
	v[3] += other[3]
	v[4] += other[4]
	v[5] += other[5]
	v[6] += other[6]
	v[7] += other[7]
}

// Sub takes other from v.
func (v *Vector) Sub(other *Vector) {
	v[0] -= other[0]
	v[1] -= other[1]
	v[2] -= other[2]
	v[3] -= other[3]
	v[4] -= other[4]
	v[5] -= other[5]
	v[6] -= other[6]
	v[7] -= other[7]
}

// AddTimes adds other to v count times; a negative count takes it away.
func (v *Vector) AddTimes(other *Vector, count int) {
	v[0] += other[0] * Quantity(count)
	v[1] += other[1] * Quantity(count)
	v[2] += other[2] * Quantity(count)
	v[3] += other[3] * Quantity(count)
	v[4] += other[4] * Quantity(count)
	v[5] += other[5] * Quantity(count)
	v[6] += other[6] * Quantity(count)
	v[7] += other[7] * Quantity(count)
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
	return v[0] <= room[0] && v[1] <= room[1] && v[2] <= room[2] && v[3] <= room[3] &&
		v[4] <= room[4] && v[5] <= room[5] && v[6] <= room[6] && v[7] <= room[7]
}

// LowerTo lowers each amount of v to at most that of limit.
func (v *Vector) LowerTo(limit *Vector) {
	for k := range v {
		v[k] = min(v[k], limit[k])
	}
}

// RaiseTo raises each amount of v to at least that of floor.
func (v *Vector) RaiseTo(floor *Vector) {
	v[0] = max(v[0], floor[0])
	v[1] = max(v[1], floor[1])
	v[2] = max(v[2], floor[2])
	v[3] = max(v[3], floor[3])
	v[4] = max(v[4], floor[4])
	v[5] = max(v[5], floor[5])
	v[6] = max(v[6], floor[6])
	v[7] = max(v[7], floor[7])
}

// IsZero reports whether every amount is 0.
func (v *Vector) IsZero() bool {
	return v[0]|v[1]|v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0
}
