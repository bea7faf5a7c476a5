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
	r.Major &^= deferredBit
	if deferred {
		r.Major |= deferredBit
	}
	return r
}

func (qt *queueTree) appRank(a *app, holding *vector) policy.Rank {
	seniority := a.seniority()
	if a.leaf.shortestFirst {
		seniority.Age = a.shortestFirstAge
	}
	rank := a.leaf.Policy.RankApp(seniority, holding[:qt.width], &a.leaf.rankBasis)
	a.leaf.loadRanked = a.leaf.loadRanked || rank.Load != 0
	return rank
}

// askRank orders asks by app, and in an app as they are listed.
func (qt *queueTree) askRank(k *ask, holding *vector) ordered.Rank {
	return packed(qt.appRank(k.app, holding), k.index)
}

// placeOf returns where an ask stands among all those of its leaf.
func (qt *queueTree) placeOf(k *ask) ordered.Rank {
	return qt.userPlace(k.app.userUsage, k.app.userUsage.Allocated(), qt.askRank(k, k.app.Allocated()))
}

// groupPlace is placeOf for a rank within a request group.
func (qt *queueTree) groupPlace(rg *requestGroup, rank ordered.Rank) ordered.Rank {
	if rg.userUsage == nil {
		return deferredIf(false, rank)
	}
	return qt.userPlace(rg.userUsage, rg.userUsage.Allocated(), rank)
}

// userPlace turns an ask's rank among those of its user into one among all those of its leaf. With
// history the order is priority, the user's load, the app's load, and age.
func (qt *queueTree) userPlace(u *userUsage, holding *vector, rank ordered.Rank) ordered.Rank {
	if leaf := u.queue; leaf.ranksUsers {
		const loadBits = 31
		load := leaf.Policy.RankUser(holding[:qt.width], &qt.cluster.total, leaf.Spec.Users.Weight(u.user), u.discount)
		rank.Major, rank.Middle = rank.Middle<<loadBits|uint64(math.Float32bits(float32(load))), rank.Major
	}
	return deferredIf(u.yields, rank)
}

// rebaseRanks follows a change in the cluster's size, and reports whether the leaf's apps must be ranked
// again. Where there are many, that waits until some kind has moved by a tenth.
func (q *queue) rebaseRanks(total *portion) bool {
	isNear := q.loadRanked && q.members.running > mostWalked
	for k, basis := range q.rankBasis {
		isNear = isNear && math.Abs(total[k]-basis) <= basis/10
	}
	if isNear {
		return false
	}
	q.rankBasis = *total
	return q.loadRanked
}
