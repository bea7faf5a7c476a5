// Package usage keeps the history of who used what, and makes reports of it.
//
// The scheduling loop stores one open period for each user at work in a leaf, and adds it to a log
// when its hour is over. All the rest happens off the loop, on the store's own copy of the records:
// Compact adds the log to a segment for the hour, one for the day and one for the month, and Report
// reads the fewest segments that cover a request, with the log and the open periods.
//
// The records are described in usage.proto.
package usage

import (
	"strconv"
	"time"

	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/metrics"
)

const (
	countersPrefix store.Key = "counters/"
	usagePrefix    store.Key = "usage/"
	clockKey                 = usagePrefix + "clock"
	keptKey                  = usagePrefix + "kept"
	openPrefix               = usagePrefix + "open/"
	logPrefix                = usagePrefix + "log/"
	renamePrefix             = usagePrefix + "rename/"
)

func accountKey(prefix store.Key, key metrics.Key) store.Key {
	if key.User == "" {
		return prefix + store.Key(key.Queue)
	}
	return prefix + store.Key(key.Queue) + "/" + store.Key(key.User)
}

func numbered(prefix store.Key, n uint64) store.Key {
	return prefix + store.Key(strconv.FormatUint(n, 10))
}

// grain is the length of time that a segment covers, in UTC.
type grain int

const (
	hourly grain = iota
	daily
	monthly
	grains
)

func (g grain) prefix() store.Key { return usagePrefix + [...]store.Key{"hour/", "day/", "month/"}[g] }
func (g grain) layout() string    { return [...]string{"2006-01-02T15", time.DateOnly, "2006-01"}[g] }

// floor returns the start of the segment that a time is in.
func (g grain) floor(t time.Time) time.Time {
	t = t.UTC()
	switch g {
	case hourly:
		return t.Truncate(time.Hour)
	case daily:
		return t.Truncate(24 * time.Hour)
	default:
		return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	}
}

// next returns the end of the segment that a time is in.
func (g grain) next(t time.Time) time.Time {
	switch start := g.floor(t); g {
	case hourly:
		return start.Add(time.Hour)
	case daily:
		return start.Add(24 * time.Hour)
	default:
		return start.AddDate(0, 1, 0)
	}
}

// round returns the nearest start of a segment.
func (g grain) round(t time.Time) time.Time {
	if start := g.floor(t); t.Sub(start) <= g.next(t).Sub(t) {
		return start
	}
	return g.next(t)
}

func (g grain) key(start time.Time) store.Key {
	return g.prefix() + store.Key(start.Format(g.layout()))
}
