package usage

import (
	"context"
	"maps"
	"slices"
	"time"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics"
)

// Compact moves the log into the segments, and drops those that are too old or for which there is no
// room. It is one commit, so nothing is ever counted twice. Only one may run at a time.
func (h *History) Compact(ctx context.Context) error {
	s, err := readSnapshot(ctx, h.options.Store)
	if err != nil {
		return err
	}
	closed, changed := s.closedPeriods(), map[store.Key][]byte{}
	for _, entry := range s.log {
		changed[entry.Key] = nil
	}
	now, keptBefore := h.options.Now(), s.kept
	oldest := monthly.floor(now.Add(-h.options.Age))
	for g := monthly; g >= hourly; g-- {
		for start, periods := range g.split(closed, s.kept[g]) {
			s.segments[g][start] = s.merge(g, start, periods)
			changed[g.key(start)] = s.segments[g][start]
		}
		for _, start := range s.trim(g, oldest, h.room[g], now) {
			changed[g.key(start)] = nil
		}
		oldest = later(oldest, s.kept[g])
	}
	if s.kept != keptBefore {
		changed[keptKey] = put(keptKey, &storedv1.UsageKept{
			HoursTime: s.kept[hourly].UnixNano(), DaysTime: s.kept[daily].UnixNano(), MonthsTime: s.kept[monthly].UnixNano(),
		}).Value
	}
	if err := s.err(); err != nil || len(changed) == 0 {
		return err
	}
	var commit []store.Change
	for key, value := range changed {
		commit = append(commit, store.Change{Key: key, Value: value})
	}
	return h.options.Store.Commit(ctx, commit)
}

// split returns the periods that touch each segment, but for the segments before a time.
func (g grain) split(periods []*metrics.Period, kept time.Time) map[time.Time][]*metrics.Period {
	segments := map[time.Time][]*metrics.Period{}
	for _, p := range periods {
		first := g.floor(timeOf(p.From))
		for start := later(first, kept); start.Equal(first) || start.Before(timeOf(p.To)); start = g.next(start) {
			segments[start] = append(segments[start], p)
		}
	}
	return segments
}

// merge returns a segment with more periods in it.
func (s *snapshot) merge(g grain, start time.Time, periods []*metrics.Period) []byte {
	t := newTable(grouping{byQueue: true, byUser: true}, &names{})
	if segment := s.segments[g][start]; segment != nil {
		s.check(g.key(start), t.addSegment(s, segment))
	}
	for _, p := range periods {
		t.addPeriod(p, start, g.next(start))
	}
	return t.encode(uint64(len(s.renames)))
}

// trim drops the segments of a grain that are before a time, and then the oldest until the rest fit.
// Hours go by whole days and days by whole months, so that a coarser segment takes their place exactly.
// Those of the present day or month stay.
func (s *snapshot) trim(g grain, oldest time.Time, room int, now time.Time) (dropped []time.Time) {
	unit := min(g+1, monthly)
	starts := slices.SortedFunc(maps.Keys(s.segments[g]), time.Time.Compare)
	for _, start := range slices.Backward(starts) {
		room -= len(s.segments[g][start])
		if room < 0 {
			oldest = later(oldest, earlier(unit.next(start), unit.floor(now)))
			break
		}
	}
	for _, start := range starts {
		if start.Before(oldest) {
			dropped, s.kept[g] = append(dropped, start), later(s.kept[g], oldest)
			delete(s.segments[g], start)
		}
	}
	if g < monthly {
		s.kept[g] = later(s.kept[g], s.kept[g+1])
	}
	return dropped
}
