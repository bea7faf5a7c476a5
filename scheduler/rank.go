package scheduler

import (
	"math"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

const (
	// A load is never negative, so its bits sort as it does, and the sign's is free.
	deferredBit = 1 << 63
	// groupBits leaves room for MaxGroupsPerApp, and for a million apps a second for eight years.
	groupBits = 16
)

// packed returns numbers that sort as the rank does, and then by group.
func packed(r policy.Rank, group int) ordered.Rank {
	return deferredIf(r.Deferred, ordered.Rank{
		Major:  math.Float64bits(r.Load),
		Middle: uint64(math.MaxInt32 - int64(r.Priority)),
		Minor:  r.Age<<groupBits | uint64(group),
	})
}

func bySeniority(s policy.Seniority) ordered.Rank { return packed(policy.Rank{Seniority: s}, 0) }

func deferredIf(deferred bool, r ordered.Rank) ordered.Rank {
	if r.Major &^= deferredBit; deferred {
		r.Major |= deferredBit
	}
	return r
}
