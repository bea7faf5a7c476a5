package state

import (
	"cmp"
	"time"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
)

func queue(r *scheduler.QueueRecord) *storedv1.Queue {
	q := r.Spec
	m := &storedv1.Queue{
		Leaf: q.IsLeaf(), AutoCreated: r.AutoCreated, Policy: string(q.Policy), Order: string(q.Order), Strict: q.Strict, Weight: q.Weight,
		MaxPercent: converted[float64](q.Max.All), MaxPercents: map[string]float64{}, MaxAmounts: map[string]int64{},
		MaxContainer: rekeyed[string, int64](q.MaxContainer), MaxRunningApps: converted[int64](q.MaxRunningApps),
		MaxLifetime: int64(q.MaxLifetime), MaxMasterShare: float64(q.MaxMasterShare),
		UserMinShare: float64(q.Users.MinShare), UserWeights: rekeyed[string, float64](q.Users.Weights),
		UserMax: rekeyed[string, int64](q.Users.Max), UserMaxMultiple: q.Users.MaxMultiple,
		UserMaxRunningApps: converted[int64](q.Users.MaxRunningApps),
		Protected:          q.Preemption.Protected, ByPriority: q.Preemption.ByPriority, PreemptAfter: int64(q.Preemption.After),
		Threshold: float64(q.Preemption.Threshold), MinRuntime: int64(q.Preemption.MinRuntime),
		HalfLife: int64(q.History.HalfLife),
	}
	for name, amount := range q.Max.Kinds {
		if amount.Relative {
			m.MaxPercents[string(name)] = float64(amount.Percent)
		} else {
			m.MaxAmounts[string(name)] = int64(amount.Quantity)
		}
	}
	if admins := q.ACL.Admin; admins != nil {
		m.AdminUsers, m.AdminGroups = wire.Strings[string](admins.Users), wire.Strings[string](admins.Groups)
	}
	return m
}

func readQueue(path config.Path, m *storedv1.Queue) scheduler.QueueRecord {
	q := &config.Queue{
		Path: path, Policy: config.Policy(m.GetPolicy()), Strict: m.GetStrict(), Weight: m.GetWeight(),
		Order:          cmp.Or(config.Order(m.GetOrder()), config.Oldest),
		Max:            config.Size{All: converted[config.Percent](m.MaxPercent), Kinds: map[resource.Name]config.Amount{}},
		MaxContainer:   rekeyed[resource.Name, resource.Quantity](m.GetMaxContainer()),
		MaxRunningApps: converted[int](m.MaxRunningApps),
		MaxLifetime:    time.Duration(m.GetMaxLifetime()), MaxMasterShare: config.Percent(m.GetMaxMasterShare()),
		Users: config.Users{
			MinShare: config.Percent(m.GetUserMinShare()), Weights: rekeyed[config.User, float64](m.GetUserWeights()),
			Max: rekeyed[resource.Name, resource.Quantity](m.GetUserMax()), MaxMultiple: m.GetUserMaxMultiple(),
			MaxRunningApps: converted[int](m.UserMaxRunningApps),
		},
		History: config.History{HalfLife: time.Duration(m.GetHalfLife())},
		Preemption: config.QueuePreemption{
			Protected: m.GetProtected(), ByPriority: m.GetByPriority(), After: time.Duration(m.GetPreemptAfter()),
			Threshold: config.Percent(m.GetThreshold()), MinRuntime: time.Duration(m.GetMinRuntime()),
		},
	}
	for name, percent := range m.GetMaxPercents() {
		q.Max.Kinds[resource.Name(name)] = config.Amount{Relative: true, Percent: config.Percent(percent)}
	}
	for name, amount := range m.GetMaxAmounts() {
		q.Max.Kinds[resource.Name(name)] = config.Amount{Quantity: resource.Quantity(amount)}
	}
	if len(m.GetAdminUsers())+len(m.GetAdminGroups()) > 0 {
		q.ACL.Admin = &config.Access{Users: wire.Strings[config.User](m.GetAdminUsers()), Groups: wire.Strings[config.Group](m.GetAdminGroups())}
	}
	if !m.GetLeaf() {
		q.AutoCreate = &config.AutoCreate{} // This makes it a parent. A draining one creates nothing.
	}
	return scheduler.QueueRecord{Spec: q, Draining: true, AutoCreated: m.GetAutoCreated()}
}

type number interface{ ~int | ~int64 | ~float64 }

func converted[To, From number](from *From) *To {
	if from == nil {
		return nil
	}
	return new(To(*from))
}

func rekeyed[ToKey ~string, To number, FromKey ~string, From number](from map[FromKey]From) map[ToKey]To {
	to := make(map[ToKey]To, len(from))
	for key, value := range from {
		to[ToKey(key)] = To(value)
	}
	return to
}
