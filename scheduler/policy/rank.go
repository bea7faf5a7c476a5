package policy

import (
	"cmp"
	"math"
)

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

// Compare is Less for sorting.
func (s Seniority) Compare(other Seniority) int {
	return cmp.Or(cmp.Compare(other.Priority, s.Priority), cmp.Compare(s.Age, other.Age))
}

// Rank is a place in the order of service. Its fields are compared in order.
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
