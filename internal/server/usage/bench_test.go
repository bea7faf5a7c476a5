package usage

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	benchQueues = 1000
	benchUsers  = 10_000
	benchDays   = 365
)

// busyDay returns a period for each user, in which they all run apps, and a tenth use GPUs.
func busyDay(day time.Time, random *rand.Rand) []*metrics.Period {
	periods := make([]*metrics.Period, benchUsers)
	for u := range periods {
		q, from := u%benchQueues, day.Add(time.Duration(u%24)*time.Hour)
		p := oneCore(config.Path(fmt.Sprintf("root.d%d.t%d", q/100, q)), config.User(fmt.Sprintf("user%05d", u)), from, from.Add(time.Hour))
		periods[u] = p
		p.Used.Accrue(&resource.Vector{0, 4 * resource.GiB, resource.Quantity(max(1-u%10, 0))}, time.Duration(random.Int64N(int64(time.Hour))))
		p.MeasuredCPU, p.MeasuredMemory = model.IntegralOf(1, time.Minute), model.IntegralOf(1<<30, time.Minute)
		for range 1 + random.IntN(3) {
			p.AppsSucceeded++
			p.Waits.Observe(time.Duration(random.ExpFloat64() * float64(time.Minute)))
		}
	}
	return periods
}

// fillYear stores a year on bbolt. All but the last days go straight into the segments, which is quicker.
func fillYear(b *testing.B) *rig {
	opened, err := store.Open(b.Context(), store.Options{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { opened.Close() })
	term, err := opened.Lead(b.Context(), "")
	if err != nil {
		b.Fatal(err)
	}
	r, random := newRig(b, term, "2026-04-17 23:59"), rand.New(rand.NewPCG(1, 1))
	months := map[time.Time]*table{}
	day := daily.floor(r.now).AddDate(0, 0, 1-benchDays)
	for ; day.Before(daily.floor(r.now).AddDate(0, 0, -2)); day = daily.next(day) {
		all := grouping{byQueue: true, byUser: true}
		t := newTable(all, &names{})
		for _, p := range busyDay(day, random) {
			t.addPeriod(p, day, daily.next(day))
		}
		segment, month := t.encode(0), monthly.floor(day)
		if months[month] == nil {
			months[month] = newTable(all, &names{})
		}
		r.must(months[month].addSegment(&snapshot{}, segment))
		r.must(term.Commit(b.Context(), []store.Change{{Key: daily.key(day), Value: segment}}))
	}
	for month, t := range months {
		r.must(term.Commit(b.Context(), []store.Change{{Key: monthly.key(month), Value: t.encode(0)}}))
	}
	for ; day.Before(r.now); day = daily.next(day) {
		r.must(r.Compact(b.Context()))
		r.add(metrics.LogEntry{Closed: busyDay(day, random)})
	}
	return r
}

// BenchmarkYear reports a year in which each of 10,000 users works every day, in one of 1,000 queues.
func BenchmarkYear(b *testing.B) {
	r := fillYear(b)
	size := 0
	r.must(r.options.Store.Load(b.Context(), usagePrefix, func(_ store.Key, value []byte) error { size += len(value); return nil }))
	since := daily.floor(r.now).AddDate(0, 0, 1-benchDays)
	for _, report := range []struct {
		name  string
		query Query
		rows  int
	}{
		{"queue", Query{ByQueue: true}, benchQueues},
		{"queue,user", Query{ByQueue: true, ByUser: true}, benchUsers},
		{"user,month", Query{ByUser: true, ByMonth: true}, 13 * benchUsers},
		{"day", Query{ByDay: true}, benchDays},
		{"queue,day", Query{ByQueue: true, ByDay: true}, benchDays * benchQueues},
	} {
		report.query.Since = since
		b.Run(report.name, func(b *testing.B) {
			for b.Loop() {
				result, err := r.Report(b.Context(), report.query)
				r.must(err)
				rows, coreHours := 0, 0.0
				for row := range result.Rows() {
					rows, coreHours = rows+1, coreHours+row.GetUsedSeconds().GetCpuCores()/3600
				}
				if rows != report.rows || math.Abs(coreHours-benchDays*benchUsers) > 1 {
					b.Fatalf("got %d rows and %g core-hours; want %d and %d", rows, coreHours, report.rows, benchDays*benchUsers)
				}
			}
			b.ReportMetric(float64(size)/(1<<20), "stored-MiB")
		})
	}
}
