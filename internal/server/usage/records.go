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

// encoder builds messages in memory that it uses again, since a busy server writes a period for most grants.
// Each is valid until the next.
type encoder struct {
	period storedv1.Period
	tally  storedv1.Tally
	kinds  [resource.MaxKinds]storedv1.KindTally
}

func (e *encoder) fillTally(t *metrics.Tally, kinds *vec.Kinds, rate *resource.Vector) *storedv1.Tally {
	m := &e.tally
	m.AppsSubmitted, m.AppsSucceeded, m.AppsFailed, m.AppsKilled = t.AppsSubmitted, t.AppsSucceeded, t.AppsFailed, t.AppsKilled
	m.ContainersAllocated, m.ContainersReleased, m.ContainersPreempted = t.ContainersAllocated, t.ContainersReleased, t.ContainersPreempted
	m.MeasuredCpuHigh, m.MeasuredCpuLow = t.MeasuredCPU.High, t.MeasuredCPU.Low
	m.MeasuredMemoryHigh, m.MeasuredMemoryLow = t.MeasuredMemory.High, t.MeasuredMemory.Low
	m.Starved, m.StarvedTime, m.Grants, m.Kinds = int64(t.Starved), 0, m.GetGrants()[:0], m.GetKinds()[:0]
	if t.Grants != (metrics.History{}).Grants {
		m.Grants = append(m.Grants, t.Grants[:]...)
	}
	var none model.Integral
	for k, name := range kinds.Names() {
		if used, lost, kind := t.Used[k], t.Lost[k], &e.kinds[k]; used != none || lost != none || rate[k] != 0 {
			kind.Name, kind.Rate, kind.UsedHigh, kind.UsedLow, kind.LostHigh, kind.LostLow = string(name), int64(rate[k]), used.High, used.Low, lost.High, lost.Low
			m.Kinds = append(m.Kinds, kind)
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

func (e *encoder) fillRecord(r *metrics.Record) *storedv1.Tally {
	m := e.fillTally(&r.Tally, &r.Kinds, &resource.Vector{})
	m.StarvedTime = int64(r.StarvedAt)
	return m
}

func readRecord(key metrics.Key, m *storedv1.Tally) (metrics.Record, error) {
	r := metrics.Record{Key: key, StarvedAt: model.Time(m.GetStarvedTime())}
	err := readTally(m, &r.Tally, &r.Kinds, &resource.Vector{})
	return r, err
}

func (e *encoder) fillPeriod(p *metrics.Period) *storedv1.Period {
	m := &e.period
	m.Queue, m.User, m.StartTime, m.EndTime = string(p.Queue), string(p.User), int64(p.From), int64(p.To)
	m.Tally, m.WaitSeconds, m.WaitBuckets = e.fillTally(&p.Tally, &p.Kinds, &p.Rate), p.Waits.Seconds, m.GetWaitBuckets()[:0]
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
