// Package dates reads dates and times as people type them.
package dates

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

const (
	maxLength = 64
	remedy    = "write a date such as 2026-03-31, 2026-03, 31 Mar 2026, '2026-03-31 14:00', yesterday or 'last month', or a time ago such as 30d"
)

// Span is the time that a date stands for: a whole day, month or year, or an instant if End is Start.
type Span struct{ Start, End time.Time }

var (
	calendarAgo = regexp.MustCompile(`^(\d{1,3}) ?(mo|months?|y|yrs?|years?)$`)
	yearLast    = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b`)
	ordinal     = regexp.MustCompile(`(\d)(ST|ND|RD|TH)\b`)
)

// Parse reads a date in the zone of now, unless it names an offset. One without a year is the latest
// that has begun.
func Parse(text string, now time.Time) (Span, error) {
	if len(text) <= maxLength {
		words := normalize(text)
		if span, ok := parseRelative(words, now); ok {
			return span, nil
		}
		if span, ok := parseAbsolute(ordinal.ReplaceAllString(strings.ToUpper(words), "$1"), now); ok {
			return span, nil
		}
		if yearLast.MatchString(words) {
			return Span{}, fmt.Errorf("%s could have the day or the month first; write the year first, as in 2026-03-31", yamldoc.Quote(text))
		}
	}
	return Span{}, fmt.Errorf("%s is not a date; %s", yamldoc.Quote(text), remedy)
}

func normalize(text string) string {
	return strings.Join(strings.Fields(strings.NewReplacer(",", " ", "–", "-", "‐", "-").Replace(norm.NFKC.String(text))), " ")
}

func instant(t time.Time) Span { return Span{t, t} }

// length is a calendar unit.
type length struct{ years, months, days int }

func (l length) from(year int, month time.Month, day int, zone *time.Location) Span {
	return Span{StartOfDay(year, month, day, zone), StartOfDay(year+l.years, month+time.Month(l.months), day+l.days, zone)}
}

func parseRelative(typed string, now time.Time) (Span, bool) {
	text := strings.ToLower(typed)
	year, month, day := now.Date()
	monday, zone := day-(int(now.Weekday())+6)%7, now.Location()
	named := map[string]Span{
		"now":        instant(now),
		"today":      length{days: 1}.from(year, month, day, zone),
		"yesterday":  length{days: 1}.from(year, month, day-1, zone),
		"this week":  length{days: 7}.from(year, month, monday, zone),
		"last week":  length{days: 7}.from(year, month, monday-7, zone),
		"this month": length{months: 1}.from(year, month, 1, zone),
		"last month": length{months: 1}.from(year, month-1, 1, zone),
		"this year":  length{years: 1}.from(year, 1, 1, zone),
		"last year":  length{years: 1}.from(year-1, 1, 1, zone),
	}
	if span, ok := named[strings.ReplaceAll(text, "-", " ")]; ok {
		return span, true
	}
	text = strings.TrimSuffix(text, " ago")
	if match := calendarAgo.FindStringSubmatch(text); match != nil {
		months, _ := strconv.Atoi(match[1]) // It has three digits at most.
		if match[2][0] == 'y' {
			months *= 12
		}
		then := now.AddDate(0, -months, 0)
		if then.Day() != day { // That month is too short to have this day.
			then = then.AddDate(0, 0, -then.Day())
		}
		return instant(then), true
	}
	ago, err := yamldoc.ParseDuration(typed[:min(len(text), len(typed))]) // It refuses 3M, which may be months.
	return instant(now.Add(-ago)), err == nil
}

func dayLayouts() []string {
	return []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}
}

func yearlessLayouts() []string { return []string{"2 Jan", "2 January", "Jan 2", "January 2"} }

func parseAbsolute(text string, now time.Time) (Span, bool) {
	days := dayLayouts()
	for _, form := range []struct {
		length  length
		layouts []string
	}{
		{length{days: 1}, append(days, yearlessLayouts()...)},
		{length{months: 1}, []string{"2006-1", "2006/1", "Jan 2006", "January 2006", "Jan", "January"}},
		{length{years: 1}, []string{"2006"}},
	} {
		for _, layout := range form.layouts {
			if t, err := time.Parse(layout, text); err == nil {
				return form.length.from(yearOf(t, now), t.Month(), t.Day(), now.Location()), true
			}
		}
	}
	if utc, named := strings.CutSuffix(text, " UTC"); named {
		text = utc + "Z"
	}
	for _, day := range days {
		for _, clock := range []string{" 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04PM", " 3:04 PM", " 3PM", " 3 PM"} {
			for _, offset := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700"} {
				if t, err := time.ParseInLocation(day+clock+offset, text, now.Location()); err == nil {
					return instant(t), true
				}
			}
		}
	}
	return Span{}, false
}

// yearOf supplies the year of a date that was written without one.
func yearOf(date, now time.Time) int {
	if date.Year() != 0 {
		return date.Year()
	}
	for year := now.Year(); ; year-- {
		if start := StartOfDay(year, date.Month(), date.Day(), now.Location()); start.Day() == date.Day() && !start.After(now) {
			return year
		}
	}
}
