package usage

import (
	"errors"
	"time"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

func tally(t *metrics.Tally, kinds *vec.Kinds, rate *resource.Vector) *storedv1.Tally {
	m := &storedv1.Tally{
		AppsSubmitted: t.AppsSubmitted, AppsSucceeded: t.AppsSucceeded, AppsFailed: t.AppsFailed, AppsKilled: t.AppsKilled,
		ContainersAllocated: t.ContainersAllocated, ContainersReleased: t.ContainersReleased, ContainersPreempted: t.ContainersPreempted,
		MeasuredCpuHigh: t.MeasuredCPU.High, MeasuredCpuLow: t.MeasuredCPU.Low,
		MeasuredMemoryHigh: t.MeasuredMemory.High, MeasuredMemoryLow: t.MeasuredMemory.Low, Starved: int64(t.Starved),
	}
	if t.Grants != (metrics.History{}).Grants {
		m.Grants = t.Grants[:]
	}
	var none model.Integral
	for k, name := range kinds.Names() {
		if used, lost := t.Used[k], t.Lost[k]; used != none || lost != none || rate[k] != 0 {
			m.Kinds = append(m.Kinds, &storedv1.KindTally{
				Name: string(name), Rate: int64(rate[k]), UsedHigh: used.High, UsedLow: used.Low,
				LostHigh: lost.High, LostLow: lost.Low,
			})
		}
	}
	return m
}

func readTally(m *storedv1.Tally, t *metrics.Tally, kinds *vec.Kinds, rate *resource.Vector) error {
	if len(m.GetKinds()) > len(kinds) {
		return errors.New("it has more kinds of resource than a cluster can")
	}
	t.Counters = model.Counters{
		AppsSubmitted: m.GetAppsSubmitted(), AppsSucceeded: m.GetAppsSucceeded(), AppsFailed: m.GetAppsFailed(), AppsKilled: m.GetAppsKilled(),
		ContainersAllocated: m.GetContainersAllocated(), ContainersReleased: m.GetContainersReleased(), ContainersPreempted: m.GetContainersPreempted(),
		MeasuredCPU:    model.Integral{High: m.GetMeasuredCpuHigh(), Low: m.GetMeasuredCpuLow()},
		MeasuredMemory: model.Integral{High: m.GetMeasuredMemoryHigh(), Low: m.GetMeasuredMemoryLow()},
	}
	t.Starved = time.Duration(m.GetStarved())
	copy(t.Grants[:], m.GetGrants())
	for k, kind := range m.GetKinds() {
		kinds[k], rate[k] = resource.Name(kind.GetName()), resource.Quantity(kind.GetRate())
		t.Used[k] = model.Integral{High: kind.GetUsedHigh(), Low: kind.GetUsedLow()}
		t.Lost[k] = model.Integral{High: kind.GetLostHigh(), Low: kind.GetLostLow()}
	}
	return nil
}

func record(r *metrics.Record) *storedv1.Tally {
	m := tally(&r.Tally, &r.Kinds, &resource.Vector{})
	m.StarvedTime = int64(r.StarvedAt)
	return m
}

func readRecord(key metrics.Key, m *storedv1.Tally) (metrics.Record, error) {
	r := metrics.Record{Key: key, StarvedAt: model.Time(m.GetStarvedTime())}
	err := readTally(m, &r.Tally, &r.Kinds, &resource.Vector{})
	return r, err
}

func period(p *metrics.Period) *storedv1.Period {
	m := &storedv1.Period{
		Queue: string(p.Queue), User: string(p.User), StartTime: int64(p.From), EndTime: int64(p.To),
		Tally: tally(&p.Tally, &p.Kinds, &p.Rate), WaitSeconds: p.Waits.Seconds,
	}
	for _, b := range p.Waits.Buckets {
		m.WaitBuckets = append(m.WaitBuckets, uint64(b.Number), b.Count)
	}
	return m
}

func readPeriod(m *storedv1.Period) (metrics.Period, error) {
	p := metrics.Period{
		Key:  metrics.Key{Queue: config.Path(m.GetQueue()), User: config.User(m.GetUser())},
		From: model.Time(m.GetStartTime()), To: model.Time(m.GetEndTime()), Waits: metrics.Waits{Seconds: m.GetWaitSeconds()},
	}
	if !config.Root.Contains(p.Queue) {
		return p, errors.New("it names no queue")
	}
	for pairs := m.GetWaitBuckets(); len(pairs) >= 2; pairs = pairs[2:] {
		p.Waits.AddBucket(metrics.WaitBucket{Number: uint8(pairs[0]), Count: pairs[1]})
	}
	err := readTally(m.GetTally(), &p.Tally, &p.Kinds, &p.Rate)
	return p, err
}
