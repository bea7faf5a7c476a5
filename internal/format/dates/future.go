package dates

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

const futureRemedy = "write a time such as 22:00, 'tomorrow 6am', 'sat 06:00', '2026-03-31 14:00' or 'in 2h', " +
	"and if you like a zone such as UTC, +02:00 or Europe/Paris"

var (
	namedZone = regexp.MustCompile(`^(.+) ((?i:UTC)|[A-Za-z]+/[A-Za-z_/+-]+\d*)$`)
	dayClock  = regexp.MustCompile(`^(?:(.*?)[ T])?(?:AT )?(\d{1,2}:\d\d(?::\d\d)?(?: ?[AP]M)?|\d{1,2} ?[AP]M)(?: ?(Z|[+-]\d\d:?\d\d))?$`)
)

// ParseFuture reads a time to come, in the zone of now unless it names another. A time without a
// day, or a day without a year, is the next such. A day alone stands for its start.
func ParseFuture(text string, now time.Time) (time.Time, error) {
	notATime := fmt.Errorf("%s is not a time; %s", yamldoc.Quote(text), futureRemedy)
	if len(text) > maxLength {
		return time.Time{}, notATime
	}
	words := normalize(text)
	if match := namedZone.FindStringSubmatch(words); match != nil {
		zone, err := Zone(match[2])
		if err != nil {
			return time.Time{}, err
		}
		words, now = match[1], now.In(zone)
	}
	t, ok := parseFuture(words, now)
	switch {
	case !ok && yearLast.MatchString(words):
		return t, fmt.Errorf("%s could have the day or the month first; write the year first, as in 2026-03-31", yamldoc.Quote(text))
	case !ok:
		return t, notATime
	case !t.After(now):
		return t, fmt.Errorf("%s has passed: it is now %s", yamldoc.Quote(text), now.In(t.Location()).Format("2006-01-02 15:04 MST"))
	}
	return t, nil
}

func parseFuture(words string, now time.Time) (time.Time, bool) {
	if wait, err := yamldoc.ParseDuration(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(words, "in "), "now"), "+")); err == nil {
		return now.Add(wait), true
	}
	day := ordinal.ReplaceAllString(strings.ToUpper(words), "$1")
	var clock time.Time
	if match := dayClock.FindStringSubmatch(day); match != nil {
		var ok bool
		clock, ok = parseAny(strings.ReplaceAll(match[2], " ", ""), "15:04", "15:04:05", "3:04PM", "3:04:05PM", "3PM")
		if !ok {
			return clock, false
		}
		if offset, given := parseAny(match[3], "Z07:00", "Z0700"); given {
			now = now.In(offset.Location())
		}
		day = strings.TrimSpace(strings.TrimSuffix(" "+match[1], " AT"))
	} else if day == "" {
		return clock, false
	}
	on := func(year int, month time.Month, day int) time.Time {
		t := time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
		if start := StartOfDay(year, month, day, now.Location()); t.Before(start) {
			return start
		}
		return t
	}
	year, month, today := now.Date()
	if days, named := map[string]int{"TODAY": 0, "TOMORROW": 1}[day]; named {
		return on(year, month, today+days), true
	}
	if date, ok := parseAny(day, dayLayouts()...); ok {
		return on(date.Date()), true
	}
	const daysToALeapDay = 8 * 366
	matches := dayMatcher(day)
	for days := range daysToALeapDay {
		if t := on(year, month, today+days); t.After(now) && matches(t) {
			return t, true
		}
	}
	return time.Time{}, false
}

// dayMatcher tells the days that a weekday, a date without a year, or the empty text stands for.
func dayMatcher(day string) func(time.Time) bool {
	if date, ok := parseAny(day, yearlessLayouts()...); ok {
		return func(t time.Time) bool { return t.Month() == date.Month() && t.Day() == date.Day() }
	}
	return func(t time.Time) bool {
		return day == "" || len(day) >= 3 && strings.HasPrefix(strings.ToUpper(t.Weekday().String()), day)
	}
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
