package usage

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/dates"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/metrics"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// MaxRows is the most that one report may have.
const MaxRows = 500_000

// Query asks for a report. Its zero value asks for the total of all that is kept.
type Query struct {
	// Since is included, and Until is not. The zero Until is now.
	Since, Until                    time.Time
	ByQueue, ByUser, ByDay, ByMonth bool
	// Zone is what days and months are in. Nil is UTC.
	Zone *time.Location
	// Queue, with all that is under it, and User leave out all others unless they are empty.
	Queue config.Path
	User  config.User
}

// Report is the answer to a Query.
type Report struct {
	// Since and Until are those of the query, moved to where the history can be cut.
	Since, Until time.Time

	query     Query
	names     names
	intervals []interval
}

// interval is one day or month of a report, or all of it.
type interval struct {
	// date is in the query's zone, and in the day or month that the interval stands for.
	date     time.Time
	from, to time.Time
	*table
}

// Report sums the usage that a query asks for. It covers all that happened before the call.
func (h *History) Report(ctx context.Context, query Query) (*Report, error) {
	select {
	case h.reports <- struct{}{}:
		defer func() { <-h.reports }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s, recent, err := h.read(ctx)
	if err != nil {
		return nil, err
	}
	query.Zone = cmp.Or(query.Zone, time.UTC)
	r := &Report{query: query}
	if err := r.divide(s, recent, h.options.Now()); err != nil {
		return nil, err
	}
	for i := range recent {
		r.addPeriod(&recent[i])
	}
	rows := 0
	for _, in := range r.intervals {
		in.addSegments(s)
		rows += len(in.cells)
		if rows > MaxRows {
			return nil, wire.Invalid("by", "gives more than %d rows: ask for a shorter time, one queue or user, or a split by fewer things", MaxRows)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return r, s.err()
}

// read returns the records as they are now, and all the periods that are in no segment.
func (h *History) read(ctx context.Context) (*snapshot, []metrics.Period, error) {
	if err := h.options.Flush(ctx); err != nil {
		return nil, nil, err
	}
	s, err := readSnapshot(ctx, h.options.Store)
	if err != nil {
		return nil, nil, err
	}
	recent := s.openPeriods()
	for i := range recent {
		// What has run on since it was stored may reach into a later hour, so it is a period of its own.
		if open := &recent[i]; !open.Rate.IsZero() {
			since := metrics.Period{Key: open.Key, Kinds: open.Kinds, From: open.To, To: s.clock}
			since.Used.Accrue(&open.Rate, since.To.Sub(since.From))
			recent = append(recent, since)
		}
	}
	for _, p := range s.closedPeriods() {
		recent = append(recent, *p)
	}
	return s, recent, nil
}

// Queues returns the present paths of all the leaves that have any usage, removed ones too.
func (h *History) Queues(ctx context.Context) ([]config.Path, error) {
	r, err := h.Report(ctx, Query{ByQueue: true})
	if err != nil {
		return nil, err
	}
	return r.names.queues.names, nil
}

// cut moves a time to where the history can be cut: back to its hour, or where hours are no longer
// kept, to the nearest day or month. Both ends of a report move alike, so that reports in a row add up.
func (s *snapshot) cut(t time.Time) time.Time {
	switch {
	case !t.Before(s.kept[hourly]):
		return hourly.floor(t)
	case !t.Before(s.kept[daily]):
		return daily.round(t)
	}
	return later(monthly.round(t), s.kept[monthly])
}

// earliest returns a time before which there is no usage.
func (s *snapshot) earliest(recent []metrics.Period, now time.Time) time.Time {
	first := now
	for start := range s.segments[monthly] {
		first = earlier(first, start)
	}
	for i := range recent {
		first = earlier(first, timeOf(recent[i].From))
	}
	return first
}

// divide works out the report's intervals.
func (r *Report) divide(s *snapshot, recent []metrics.Period, now time.Time) error {
	q := &r.query
	first := s.earliest(recent, now)
	since, until := q.Since, q.Until
	if since.IsZero() {
		since = first
	}
	// A report that reaches into this hour has all of it, and so may use the segments of this day and month.
	r.Since, r.Until = s.cut(since), now
	end := monthly.next(now)
	if !until.IsZero() && !until.After(hourly.floor(now)) {
		r.Until = s.cut(until)
		end = r.Until
	} else {
		until = now
	}
	r.Since = earlier(r.Since, r.Until)
	if since.After(now) {
		return nil
	}
	date, from := later(since, first).In(q.Zone), later(r.Since, s.cut(first))
	if q.ByDay && from.Before(s.kept[daily]) {
		return wire.Invalid("by", "cannot be day for so long ago: before %s, usage is kept only by the month", s.kept[daily].Format(time.DateOnly))
	}
	for g := (grouping{q.ByQueue, q.ByUser, q.Queue, q.User}); from.Before(end); {
		next, to := q.nextDate(date), end
		if next.Before(until) {
			to = later(from, s.cut(next))
		}
		r.intervals = append(r.intervals, interval{date, from, to, newTable(g, &r.names)})
		date, from = next, to
	}
	return nil
}

// nextDate returns the start of the next day or month, or if the query is by neither, the end of time.
func (q *Query) nextDate(date time.Time) time.Time {
	year, month, day := date.Date()
	switch {
	case q.ByDay:
		day++
	case q.ByMonth:
		month, day = month+1, 1
	default:
		return timeOf(model.Never)
	}
	return dates.StartOfDay(year, month, day, q.Zone)
}

// addPeriod adds a period to the intervals that it touches.
func (r *Report) addPeriod(p *metrics.Period) {
	start, end := timeOf(p.From), timeOf(p.To)
	first := sort.Search(len(r.intervals), func(i int) bool { return r.intervals[i].to.After(start) })
	for _, in := range r.intervals[first:] {
		if in.from.After(end) {
			return
		}
		in.addPeriod(p, in.from, in.to)
	}
}

// addSegments covers the interval with the fewest segments.
func (in *interval) addSegments(s *snapshot) {
	for at := in.from; at.Before(in.to); {
		g := monthly
		for g > hourly && (!g.floor(at).Equal(at) || g.next(at).After(in.to)) {
			g--
		}
		if segment := s.segments[g][at]; segment != nil {
			s.check(g.key(at), in.addSegment(s, segment))
		}
		at = g.next(at)
	}
}

// Rows yields the rows in order of time, then queue, then user.
func (r *Report) Rows() iter.Seq[*heddlev1.UsageRow] {
	return func(yield func(*heddlev1.UsageRow) bool) {
		queues, users := r.names.queues.ranks(), r.names.users.ranks()
		inOrder := func(a, b rowKey) int {
			return cmp.Or(cmp.Compare(queues[a.queue], queues[b.queue]), cmp.Compare(users[a.user], users[b.user]))
		}
		for _, in := range r.intervals {
			var day, month string
			if r.query.ByDay {
				day = in.date.Format(daily.layout())
			}
			if r.query.ByMonth {
				month = in.date.Format(monthly.layout())
			}
			for _, key := range slices.SortedFunc(maps.Keys(in.cells), inOrder) {
				row := in.row(key)
				row.Day, row.Month = day, month
				if !yield(row) {
					return
				}
			}
		}
	}
}

// ranks returns the place of each name in their sorted order. It has at least the number 0.
func (d *dictionary[Name]) ranks() []int {
	ranks := make([]int, max(len(d.names), 1))
	for rank, name := range slices.Sorted(slices.Values(d.names)) {
		ranks[d.numbers[name]] = rank
	}
	return ranks
}

func (t *table) row(key rowKey) *heddlev1.UsageRow {
	c := t.cells[key]
	row := &heddlev1.UsageRow{
		UsedSeconds: t.amounts(c, used), MeasuredSeconds: t.amounts(c, measured), LostSeconds: t.amounts(c, lost),
		AppsSucceeded: c.succeeded, AppsFailed: c.failed, AppsKilled: c.killed, AppsStarted: c.waits.Count(),
		MeanWait: duration(c.waits.Mean()), P95Wait: duration(c.waits.Quantile(0.95)),
	}
	if t.byQueue {
		row.Queue = string(t.queues.names[key.queue])
	}
	if t.byUser {
		row.User = string(t.users.names[key.user])
	}
	return row
}

func (t *table) amounts(c *cell, m measure) *heddlev1.Amounts {
	amounts := model.Amounts{}
	for k, name := range t.kinds.names {
		if slot := k*int(measures) + int(m); slot < len(c.sums) && c.sums[slot] != 0 {
			amounts[name] = c.sums[slot] / float64(name.Unit())
		}
	}
	return wire.Amounts(amounts)
}

func duration(seconds float64) *durationpb.Duration {
	return durationpb.New(time.Duration(seconds * float64(time.Second)))
}
