package usage

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/dates"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// rig is a history to which closed periods are added by hand.
type rig struct {
	*History
	tb       testing.TB
	recorder *Recorder
	now      time.Time
}

func newRig(tb testing.TB, records Store, now string) *rig {
	r := &rig{tb: tb, now: at(now)}
	r.History = New(Options{Store: records, Age: DefaultAge, Now: func() time.Time { return r.now }, Flush: func(context.Context) error { return nil }})
	var err error
	r.recorder, _, err = Open(tb.Context(), records, 1)
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

func at(text string) time.Time {
	span, err := dates.Parse(text, time.Time{})
	if err != nil {
		panic(err)
	}
	return span.Start
}

// oneCore returns a period in which a user held one core.
func oneCore(queue config.Path, user config.User, from, to time.Time) *metrics.Period {
	p := &metrics.Period{Key: metrics.Key{Queue: queue, User: user}, Kinds: vec.BuiltInKinds(), From: model.Time(from.UnixNano()), To: model.Time(to.UnixNano())}
	p.Used.Accrue(&resource.Vector{resource.Core}, to.Sub(from))
	return p
}

func (r *rig) add(entry metrics.LogEntry) {
	r.must(r.options.Store.Commit(r.tb.Context(), r.recorder.Append(nil, &metrics.Changes{Log: []metrics.LogEntry{entry}})))
}

func (r *rig) run(queue config.Path, user config.User, from, to string) {
	r.add(metrics.LogEntry{Closed: []*metrics.Period{oneCore(queue, user, at(from), at(to))}})
}

// expect checks each row's labels and core-hours, before the log is compacted and after.
func (r *rig) expect(query Query, want ...string) {
	r.tb.Helper()
	for _, when := range []string{"before", "after"} {
		report, err := r.Report(r.tb.Context(), query)
		r.must(err)
		var got []string
		for row := range report.Rows() {
			labels := strings.Join([]string{row.GetDay(), row.GetMonth(), row.GetQueue(), row.GetUser()}, " ")
			got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s %.6g", labels, row.GetUsedSeconds().GetCpuCores()/3600)), " "))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			r.tb.Errorf("%+v, %s compaction (-want +got):\n%s", query, when, diff)
		}
		r.must(r.Compact(r.tb.Context()))
	}
}

func zone(tb testing.TB, name string) *time.Location {
	location, err := dates.Zone(name)
	if err != nil {
		tb.Fatal(err)
	}
	return location
}

func TestUsageIsSplitAndFiltered(t *testing.T) {
	r := newRig(t, &statetest.Memory{}, "2026-04-10 12:30")
	r.run("root.eng.etl", "bob", "2026-03-31 22:00", "2026-04-01 01:00")
	r.run("root.eng.web", "ann", "2026-04-02 00:00", "2026-04-02 04:00")
	r.run("root.engine", "ann", "2026-04-10 12:00", "2026-04-10 12:30")
	r.expect(Query{}, "7.5")
	r.expect(Query{ByUser: true}, "ann 4.5", "bob 3")
	r.expect(Query{ByQueue: true, Queue: "root.eng"}, "root.eng.etl 3", "root.eng.web 4")
	r.expect(Query{ByQueue: true, ByUser: true, User: "ann"}, "root.eng.web ann 4", "root.engine ann 0.5")
	r.expect(Query{ByMonth: true}, "2026-03 2", "2026-04 5.5")
	r.expect(Query{ByDay: true, Since: at("2026-03-31 23:00"), Until: at("2026-04-02 01:00")}, "2026-03-31 1", "2026-04-01 1", "2026-04-02 1")
	r.expect(Query{Since: at("2026-04-10 12:10"), Until: at("2026-04-10 12:20")}, "0.5")
	r.expect(Query{Since: at("2026-05")})
	r.expect(Query{ByDay: true, Until: at("2020")})
}

func TestDaysAreThoseOfTheTimeZone(t *testing.T) {
	r := newRig(t, &statetest.Memory{}, "2026-04-10 12:30")
	r.run("root.a", "ann", "2026-03-28 00:00", "2026-03-31 00:00")
	r.expect(Query{ByDay: true, Zone: zone(t, "Europe/Paris")}, "2026-03-28 23", "2026-03-29 23", "2026-03-30 24", "2026-03-31 2")
	r.expect(Query{ByDay: true, Zone: zone(t, "America/Los_Angeles")}, "2026-03-27 7", "2026-03-28 24", "2026-03-29 24", "2026-03-30 17")
	r.expect(Query{ByDay: true, Zone: zone(t, "Asia/Kolkata")}, "2026-03-28 18", "2026-03-29 24", "2026-03-30 24", "2026-03-31 6")
}

func TestHistoryFollowsARenameAndNotTheName(t *testing.T) {
	r := newRig(t, &statetest.Memory{}, "2026-04-10 12:30")
	r.run("root.eng.etl", "ann", "2026-04-01 00:00", "2026-04-01 01:00")
	r.must(r.Compact(t.Context()))
	r.run("root.eng.etl", "ann", "2026-04-01 01:00", "2026-04-01 03:00")
	r.add(metrics.LogEntry{Renames: metrics.Renames{"root.eng": "root.tech"}})
	r.run("root.eng.etl", "ann", "2026-04-01 03:00", "2026-04-01 07:00")
	r.expect(Query{ByQueue: true}, "root.eng.etl 4", "root.tech.etl 3")
	r.add(metrics.LogEntry{Renames: metrics.Renames{"root.tech.etl": "root.data"}})
	r.expect(Query{ByQueue: true, ByDay: true}, "2026-04-01 root.data 3", "2026-04-01 root.eng.etl 4")
}

func TestOldUsageGetsCoarserToFitAndThenGoes(t *testing.T) {
	records := &statetest.Memory{}
	r := newRig(t, records, "2026-04-10 12:00")
	r.room = [grains]int{hourly: 4000, daily: 4000, monthly: 4000}
	r.run("root.a", "ann", "2025-12-01 00:00", "2026-04-10 12:00")
	r.expect(Query{ByMonth: true}, "2025-12 744", "2026-01 744", "2026-02 672", "2026-03 744", "2026-04 228")
	for g := range grains {
		size := 0
		r.must(records.Load(t.Context(), g.prefix(), func(_ store.Key, value []byte) error { size += len(value); return nil }))
		if size == 0 || size > r.room[g] {
			t.Errorf("%s has %d bytes, and room for %d", g.prefix(), size, r.room[g])
		}
	}
	tokyo := zone(t, "Asia/Tokyo")
	r.expect(Query{ByDay: true, Zone: tokyo, Since: at("2026-03-01T00:00+09:00"), Until: at("2026-03-03T00:00+09:00")}, "2026-03-01 24", "2026-03-02 24")
	r.expect(Query{ByMonth: true, Zone: tokyo}, "2025-12 744", "2026-01 744", "2026-02 672", "2026-03 744", "2026-04 228")
	if _, err := r.Report(t.Context(), Query{ByDay: true}); err == nil || !strings.Contains(err.Error(), "only by the month") {
		t.Errorf("days that are gone give %v", err)
	}

	r.now = at("2028-03-15")
	r.must(r.Compact(t.Context()))
	r.expect(Query{ByMonth: true}, "2026-03 744", "2026-04 228")
}

func TestWaitsAddUpAcrossPeriods(t *testing.T) {
	r := newRig(t, &statetest.Memory{}, "2026-04-10 12:00")
	for i := range 200 {
		from := at("2026-03-28").Add(time.Duration(i) * time.Hour)
		p := oneCore("root.a", "ann", from, from)
		p.Waits.Observe(time.Duration(i+1) * time.Second)
		r.add(metrics.LogEntry{Closed: []*metrics.Period{p}})
	}
	r.must(r.Compact(t.Context()))
	report, err := r.Report(t.Context(), Query{})
	r.must(err)
	rows := 0
	for row := range report.Rows() {
		rows++
		if mean, p95 := row.GetMeanWait().AsDuration().Seconds(), row.GetP95Wait().AsDuration().Seconds(); mean != 100.5 || math.Abs(p95/190-1) > 0.05 {
			t.Errorf("waits of 1 to 200 s have the mean %g and the 95th percentile %g", mean, p95)
		}
	}
	if rows != 1 {
		t.Errorf("got %d rows", rows)
	}
}

func TestASegmentThatIsCutShortIsNamed(t *testing.T) {
	const key = "usage/month/2026-03"
	records := &statetest.Memory{}
	r := newRig(t, records, "2026-04-10 12:00")
	r.run("root.a", "ann", "2026-03-01 00:00", "2026-03-01 01:00")
	r.must(r.Compact(t.Context()))
	whole := records.Records()[key]
	r.must(records.Commit(t.Context(), []store.Change{{Key: key, Value: whole[:len(whole)-3]}}))
	if _, err := r.Report(t.Context(), Query{}); err == nil || !strings.Contains(err.Error(), key) {
		t.Errorf("got %v", err)
	}
}
